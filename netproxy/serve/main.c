/*
 * main.c - the listener of `agent serve`.
 *
 * Runs in:   netserve. It never learns the secret: the monitor checks it.
 * Distrusts: everyone who can reach the port.
 */

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "lib/fiber.h"
#include "netproxy/address.h"
#include "netproxy/serve/bridge.h"
#include "netproxy/serve/upgrade.h"
#include "netproxy/uplink.h"

#define LOGIN_MS 10000
#define STRANGERS_MAX 128
#define CLIENTS_MAX 128

/* A connection that has not logged in. */
struct stranger {
	struct stranger *next;
	int fd;
	bool evicted, judged;
};

static struct stranger *strangers;
static size_t stranger_count, client_count;

/* One end of a socket: getsockname() or getpeername() filled `where`. */
static struct host
endpoint(const struct sockaddr_storage *where, socklen_t len)
{
	char name[NI_MAXHOST], port[NI_MAXSERV];
	struct address a;

	if (getnameinfo((const struct sockaddr *)where, len, name, sizeof(name),
	        port, sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV) ||
	    !address_parse(&a, name))
		return (struct host){ "unknown", 0, false };
	return address_host(&a, (int)strtol(port, NULL, 10));
}

/* The client's socket to the monitor, or -1 once it has been refused. */
static int
log_in(struct stranger *s, struct link *l)
{
	scoped_buf struct buf head = {}, secret = {};
	scoped_free char *answer = NULL;
	scoped_fd int acp = -1;
	struct sockaddr_storage peer;
	socklen_t len = sizeof(peer);

	if (getpeername(s->fd, (struct sockaddr *)&peer, &len) < 0 ||
	    !link_head(l, &head))
		return -1;
	if (upgrade_judge(&head, &secret, &answer)) {
		struct host from = endpoint(&peer, len);
		scoped_free char *where = host_text(&from);

		s->judged = true;
		uplink_pace(); /* this bounds guessing too */
		if (!uplink_ask(NET_LOGIN, &acp, secret.data, where, NULL)) {
			free(answer);
			answer = upgrade_unauthorized();
		}
		s->judged = false;
		l->wire.deadline = now_ms() + LOGIN_MS;
	}
	return link_write(l, answer) ? fd_move(&acp) : -1;
}

static void
serve(void *arg)
{
	scoped_free struct stranger *s = arg;
	struct link l;
	int acp =
	    link_open(&l, s->fd, now_ms() + LOGIN_MS) ? log_in(s, &l) : -1;

	if (acp < 0)
		link_close(&l);
	list_remove(strangers, s);
	stranger_count--;
	if (acp < 0)
		return;
	client_count++;
	bridge_run(&l, acp);
	link_close(&l);
	client_count--;
}

/* Idle connections must not keep a real client out: the oldest makes room. */
static bool
has_room(void)
{
	struct stranger *oldest = NULL;

	if (stranger_count < STRANGERS_MAX)
		return client_count < CLIENTS_MAX;
	list_each (s, strangers)
		if (!s->judged)
			oldest = s;
	if (oldest && !oldest->evicted) {
		oldest->evicted = true;
		fiber_progress();
	}
	return false;
}

/* A vanished client is noticed in minutes, not hours. Its socket inherits this.
 */
static void
probe_early(UNUSED int listener)
{
#ifdef TCP_KEEPIDLE
	int seconds = 15;

	setsockopt(
	    listener, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof(seconds));
	setsockopt(
	    listener, IPPROTO_TCP, TCP_KEEPINTVL, &seconds, sizeof(seconds));
#endif
}

/* Port 0 asks the kernel for a free one. */
static int
listen_on(const char *text, struct host *bound, char **err)
{
	const struct addrinfo hints = { .ai_flags =
		                            AI_NUMERICHOST | AI_NUMERICSERV,
		.ai_socktype = SOCK_STREAM };
	bool any_port = str_ends(text, ":0");
	struct sockaddr_storage where;
	socklen_t len = sizeof(where);
	struct addrinfo *ai;
	int on = 1;

	if (!host_parse(bound, text, strlen(text) - (any_port ? 2 : 0)) ||
	    any_port == (bound->port != 0) ||
	    getaddrinfo(!bound->literal && host_is_loopback(bound)
	            ? "127.0.0.1"
	            : bound->name,
	        strrchr(text, ':') + 1, &hints, &ai))
		return fail(err,
		    "--bind takes an address and a port, as in "
		    "127.0.0.1:2419 or [::1]:2419, not '%s'",
		    text);
	scoped_fd int fd = socket(ai->ai_family, SOCK_STREAM, 0);
	if (fd < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) < 0 ||
	    bind(fd, ai->ai_addr, ai->ai_addrlen) < 0 ||
	    listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, (struct sockaddr *)&where, &len) < 0)
		fail(err, "cannot listen on %s: %s", text, strerror(errno));
	freeaddrinfo(ai);
	if (*err)
		return -EINVAL;
	*bound = endpoint(&where, len);
	probe_early(fd);
	fd_nonblock(fd);
	return fd_move(&fd);
}

/* The URL to connect to; or NULL if it is not safe to serve there. */
static char *
secure(const struct host *bound, const cJSON *setup, char **err)
{
	const char *cert = json_str(setup, "cert"),
	           *key = json_str(setup, "key");
	scoped_free char *where = host_text(bound);
	bool local =
	    str_starts(bound->name, "127.") || str_eq(bound->name, "::1");

	if (!cert != !key)
		fail(err, "--tls-cert and --tls-key go together");
	else if (!local && !cert)
		fail(err,
		    "%s is not a loopback address, so it needs --tls-cert and "
		    "--tls-key",
		    where);
	else if (!local && json_bool(setup, "weak", true))
		fail(err,
		    "%s is not a loopback address, so the secret needs at "
		    "least %d characters",
		    where, NET_SECRET_MIN);
	else if (!cert || link_use_tls(cert, key, err) == 0)
		return xformat("%s://%s/ws", cert ? "wss" : "ws", where);
	return NULL;
}

int
main(int argc, char **argv)
{
	scoped_free char *err = NULL, *url = NULL;
	struct host bound;
	/* Before confinement, which takes bind() away; only the user chose it.
	 */
	int listener = listen_on(argc > 1 ? argv[1] : "", &bound, &err);
	const cJSON *setup = uplink_open();

	if (listener >= 0)
		url = secure(&bound, setup, &err);
	if (!uplink_ask(
	        NET_READY, NULL, url ? url : "", url ? "" : err, NULL) ||
	    !url)
		return 1;
	for (;;) {
		struct stranger *s = xalloc(sizeof(*s));

		await(has_room());
		s->fd = wire_accept(listener);
		s->next = strangers;
		strangers = s;
		stranger_count++;
		fiber_start(serve, s, &s->evicted);
	}
}
