/*
 * brokered.c - serve the connections that a job's seccomp broker intercepts.
 *
 * Runs in:   netproxy.
 * Distrusts: the broker, and the command behind it.
 */

#include "netproxy/brokered.h"

#include <sys/socket.h>

#include "lib/fiber.h"
#include "netproxy/connect.h"
#include "netproxy/dns.h"
#include "netproxy/loopback.h"
#include "netproxy/proxy.h"
#include "netproxy/publish.h"
#include "netproxy/relay.h"
#include "netproxy/route.h"
#include "netproxy/uplink.h"

/* Each holds a descriptor, beside two for each of PROXY_CLIENTS_MAX. */
#define REQUESTS_MAX 400
#define RESOLVER_IDLE_MS 30000
#define HOSTS_FILE_MAX MIB

struct request {
	void (*serve)(struct request *request);
	int sock;
	uint32_t inode; /* BROKER_LISTEN */
	struct host to; /* BROKER_CONNECT */
};

static size_t request_count, handshake_count;
static bool has_namespace, has_ended;

static void
begin_handshake(void)
{
	await(handshake_count + relay_count() < PROXY_CLIENTS_MAX);
	handshake_count++;
}

static void
serve_proxy(struct request *request)
{
	begin_handshake();
	wire_tune(request->sock);
	proxy_serve(fd_move(&request->sock));
	handshake_count--;
}

static void
serve_resolver(struct request *request)
{
	uint8_t query[DNS_QUERY_MAX];
	ssize_t length;

	while (wire_wait(
	           &(struct wire){ request->sock, now_ms() + RESOLVER_IDLE_MS },
	           POLLIN) &&
	    (length = recv(request->sock, query, sizeof(query), 0)) > 0) {
		scoped_buf struct buf response = {};

		if (dns_answer(
		        query, (size_t)length, route_is_closed(), &response))
			send(request->sock, response.data, response.len, 0);
	}
}

/*
 * The command read /etc/hosts itself, so we see the address of such a name.
 * Replaces it with an allowed name. For this machine's own name, returns true
 * if the session listens on the port, and then `to` leads to that listener.
 */
static bool
apply_hosts_file(struct host *to)
{
	scoped_buf struct buf text = {};
	scoped_strv struct strv names = {};
	struct host alias, own = *to;
	struct loopback_target target;

	if (has_namespace)
		own = (struct host){ "127.0.0.1", to->port, true };
	if (buf_load(&text, "/etc/hosts", HOSTS_FILE_MAX) == 0)
		dns_find_aliases(buf_str(&text), to, &names);
	strv_each (name, &names) {
		if (!host_parse(&alias, name, strlen(name)))
			continue;
		alias.port = to->port;
		if (dns_is_this_machine(&alias) &&
		    loopback_find_owner(&own, &target) == OWNER_SESSION) {
			*to = own;
			return true;
		}
		if (!route_is_preapproved(to) && route_is_preapproved(&alias))
			*to = alias;
	}
	return false;
}

static void
send_answer(const struct request *request, uint8_t answer)
{
	send(request->sock, &answer, 1, 0);
}

static void
relay_connection(struct request *request)
{
	scoped_free char *error = NULL;
	scoped_fd int server = route_open(&request->to, NULL, &error);

	/* A test suite that polls a port expects no other error. */
	if (server == -EACCES && host_is_loopback(&request->to))
		server = -ECONNREFUSED;
	if (server < 0) {
		send_answer(request,
		    (uint8_t)(server == -EINVAL || server == -EPROTO
		            ? EHOSTUNREACH
		            : -server));
		return;
	}
	send_answer(request, 0);
	int client = wire_receive_fd(
	    &(struct wire){ request->sock, now_ms() + CONNECT_MS });
	if (client >= 0) {
		wire_tune(client);
		relay_start(client, fd_move(&server), NULL);
	}
}

static void
serve_connect(struct request *request)
{
	struct host *to = &request->to;
	struct loopback_target target;

	dns_restore_name(to);
	bool is_own = host_is_loopback(to)
	    ? !has_namespace &&
	        loopback_find_owner(to, &target) == OWNER_SESSION
	    : to->literal && apply_hosts_file(to);
	if (is_own && !has_namespace) {
		send_answer(request, BROKER_CONNECT_DIRECTLY);
		return;
	}
	begin_handshake();
	relay_connection(request);
	handshake_count--;
}

static void
serve_listen(struct request *request)
{
	scoped_free char *inode = xformat("%u", request->inode);

	publish_add_listener(request->inode);
	if (!has_namespace)
		uplink_ask(NET_ADD_LISTENER, NULL, inode, NULL, NULL);
	send_answer(request, 0);
}

static void
run_request(void *arg)
{
	scoped_free struct request *request = arg;

	request->serve(request);
	fd_drop(&request->sock);
	request_count--;
}

static int
on_request(UNUSED void *arg, struct frame *f)
{
	static void (*const handlers[])(struct request *) = {
		[BROKER_PROXY] = serve_proxy,
		[BROKER_RESOLVE] = serve_resolver,
		[BROKER_CONNECT] = serve_connect,
		[BROKER_LISTEN] = serve_listen,
	};
	struct host to = {};

	if (f->count && (!host_parse(&to, f->str[0], f->len[0]) || !to.port))
		return -EPROTO;
	if (request_count >= REQUESTS_MAX)
		return 0; /* closing its socket fails the command's call */
	struct request *request = xalloc(sizeof(*request));
	*request = (struct request){ .serve = handlers[f->type],
		.sock = fd_move(&f->fd),
		.inode = f->id,
		.to = to };
	fd_nonblock(request->sock);
	request_count++;
	fiber_start(run_request, request, NULL);
	return 0;
}

static void
on_end(UNUSED void *arg, UNUSED int error)
{
	has_ended = true;
}

void
brokered_serve(int sock, bool is_isolated)
{
	static const struct chan_rule rules[] = {
		[BROKER_PROXY] = { ANY_STATE, 0, 0, on_request, .fd = true },
		[BROKER_RESOLVE] = { ANY_STATE, 0, 0, on_request, .fd = true },
		[BROKER_CONNECT] = { ANY_STATE, 1, KIB, on_request,
		    .fd = true },
		[BROKER_LISTEN] = { ANY_STATE, 0, 0, on_request, .fd = true },
	};

	has_namespace = is_isolated;
	loopback_setup(
	    chan_open(sock, rules, COUNT(rules), on_end, NULL), is_isolated);
	await(has_ended);
	publish_stop();
	/* The monitor ends this wait after NET_DRAIN_MS. */
	await(!request_count && !relay_count_uploads());
	_exit(0);
}
