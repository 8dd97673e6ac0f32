/*
 * connect.c - look a name up and connect to one of its addresses.
 *
 * Runs in:   netproxy, in a fiber.
 * Distrusts: the resolver.
 */

#include "netproxy/connect.h"

#include <netdb.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sys/socket.h>

#include "lib/fiber.h"
#include "netproxy/wire.h"

/* The head start of each address over the next (RFC 8305). */
#define STAGGER_MS 250

struct lookup {
	const char *name;
	struct addrinfo *list;
	int status, done[2];
};

struct attempt {
	struct watch *watch;
	int fd;
	bool *woken;
	bool ready;
};

static void *
look_up(void *arg)
{
	struct lookup *l = arg;
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };

	l->status = getaddrinfo(l->name, NULL, &hints, &l->list);
	close(l->done[1]);
	return NULL;
}

static const struct addrinfo *
take(struct addresses *found, const struct addrinfo *ai, bool same, int family)
{
	char text[NI_MAXHOST];

	while (ai && (ai->ai_family == family) != same)
		ai = ai->ai_next;
	if (ai && found->count < ADDRESSES_MAX &&
	    getnameinfo(ai->ai_addr, ai->ai_addrlen, text, sizeof(text), NULL,
	        0, NI_NUMERICHOST) == 0 &&
	    address_parse(&found->at[found->count], text))
		found->count++;
	return ai ? ai->ai_next : NULL;
}

int
connect_lookup(const struct host *h, struct addresses *found, char **err)
{
	struct lookup l = { .name = h->name };
	pthread_t thread;

	found->count = 0;
	if (h->literal || host_is_loopback(h)) {
		found->count += address_parse(
		    found->at, h->literal ? h->name : "127.0.0.1");
		found->count +=
		    !h->literal && address_parse(found->at + 1, "::1");
		return 0;
	}
	int status = -pipe_pair(l.done);
	if (status == 0 &&
	    (status = pthread_create(&thread, NULL, look_up, &l))) {
		close(l.done[0]);
		close(l.done[1]);
	}
	if (status)
		return fail(err, "cannot start a lookup: %s", strerror(status));
	/* The thread borrows `l`, and the resolver has its own time limit. */
	while (!wire_wait(
	    &(struct wire){ l.done[0], now_ms() + CONNECT_MS }, POLLIN))
		continue;
	pthread_join(thread, NULL);
	close(l.done[0]);
	if (l.status)
		return fail(err, "%s", gai_strerror(l.status));

	/* Families alternate, so that one without a route costs one turn. */
	for (const struct addrinfo *a = l.list, *b = l.list; a || b;) {
		a = take(found, a, true, l.list->ai_family);
		b = take(found, b, false, l.list->ai_family);
	}
	freeaddrinfo(l.list);
	return found->count ? 0 : fail(err, "the name has no address");
}

static void
on_connected(void *arg, UNUSED short revents)
{
	struct attempt *a = arg;

	a->ready = *a->woken = true;
}

int
connect_create_socket(const struct address *to)
{
	int sock =
	    socket(address_is_v4(to) ? AF_INET : AF_INET6, SOCK_STREAM, 0);

	return sock < 0 ? -errno : sock;
}

/* Takes the result of connect_create_socket(). 0 while under way, or an errno.
 */
static int
begin(struct attempt *a, int sock, const struct address *to, int port)
{
	struct sockaddr_in in = { .sin_family = AF_INET,
		.sin_port = htons((uint16_t)port) };
	struct sockaddr_in6 in6 = { .sin6_family = AF_INET6,
		.sin6_port = in.sin_port };
	bool v4 = address_is_v4(to);

	memcpy(&in.sin_addr, to->bytes + 12, sizeof(in.sin_addr));
	memcpy(&in6.sin6_addr, to->bytes, sizeof(in6.sin6_addr));
	if ((a->fd = sock) < 0)
		return -sock;
	wire_tune(a->fd);
	if (connect(a->fd,
	        v4 ? (struct sockaddr *)&in : (struct sockaddr *)&in6,
	        v4 ? sizeof(in) : sizeof(in6)) < 0 &&
	    errno != EINPROGRESS)
		return errno;
	a->watch = loop_watch(a->fd, POLLOUT, on_connected, a);
	return 0;
}

/* 0 if it connected; else an errno. */
static int
finish(struct attempt *a)
{
	int status;
	socklen_t len = sizeof(status);

	loop_drop(&a->watch);
	a->ready = false;
	return getsockopt(a->fd, SOL_SOCKET, SO_ERROR, &status, &len) < 0
	    ? errno
	    : status;
}

int
connect_socket(int sock, const struct address *to, int port)
{
	bool woken = false;
	struct attempt a = { .woken = &woken };
	int error = begin(&a, sock, to, port);

	if (!error) {
		await_for(CONNECT_MS, woken);
		error = finish(&a);
	}
	if (!error && woken)
		return a.fd;
	fd_drop(&a.fd);
	return error ? -error : -ETIMEDOUT;
}

int
connect_any(
    const struct addresses *list, int port, struct address *used, char **err)
{
	struct attempt attempts[ADDRESSES_MAX];
	size_t started = 0, running = 0;
	int64_t deadline = now_ms() + CONNECT_MS;
	int fd = -1, why = 0;
	bool woken;

	while (fd < 0 && (running || started < list->count) &&
	    now_ms() < deadline) {
		woken = false;
		if (started < list->count) {
			struct attempt *a = &attempts[started];

			*a = (struct attempt){ .woken = &woken };
			const struct address *to = &list->at[started++];
			int status =
			    begin(a, connect_create_socket(to), to, port);
			if (status) {
				why = why ? why : status;
				continue;
			}
			running++;
		}
		await_for(
		    started < list->count ? STAGGER_MS : deadline - now_ms(),
		    woken);
		for (size_t i = 0; i < started && fd < 0; i++) {
			if (!attempts[i].ready)
				continue;
			running--;
			if ((why = finish(&attempts[i])) == 0) {
				fd = fd_move(&attempts[i].fd);
				*used = list->at[i];
			}
		}
	}
	for (size_t i = 0; i < started; i++) {
		loop_drop(&attempts[i].watch);
		fd_drop(&attempts[i].fd);
	}
	if (fd >= 0)
		return fd;
	why = running || !why ? ETIMEDOUT : why;
	fail(err, "%s", strerror(why));
	return why == EACCES ? -EPERM : -why; /* -EACCES means our refusal */
}
