/*
 * wire.c - exact reads and writes on a socket, with a deadline.
 *
 * Runs in:   netproxy and netserve, in a fiber.
 * Distrusts: the peer.
 */

#include "netproxy/wire.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "lib/fiber.h"
#include "lib/stream.h"
#include "netproxy/http.h"

#define LINGER_MS 1000
#define ACCEPT_PAUSE_MS 100

static void
on_ready(void *arg, UNUSED short revents)
{
	*(bool *)arg = true;
}

bool
wire_wait(const struct wire *w, short events)
{
	bool ready = false;
	int64_t left = w->deadline - now_ms();

	if (left <= 0)
		return false;
	struct watch *watch = loop_watch(w->fd, events, on_ready, &ready);
	await_for(left, ready || fiber_stopped());
	loop_drop(&watch);
	return ready && !fiber_stopped();
}

static bool
again(const struct wire *w, short events)
{
	return errno == EINTR || (errno == EAGAIN && wire_wait(w, events));
}

/* At least one byte, or 0. */
static size_t
receive(const struct wire *w, void *data, size_t len, int flags)
{
	ssize_t n;

	while ((n = recv(w->fd, data, len, flags)) < 0)
		if (!again(w, POLLIN))
			return 0;
	return (size_t)n;
}

bool
wire_peek(const struct wire *w, unsigned char *byte)
{
	return receive(w, byte, 1, MSG_PEEK) == 1;
}

bool
wire_read(const struct wire *w, void *data, size_t len)
{
	for (size_t at = 0, n; at < len; at += n)
		if (!(n = receive(w, (char *)data + at, len - at, 0)))
			return false;
	return true;
}

bool
wire_write(const struct wire *w, const void *data, size_t len)
{
	for (size_t at = 0; at < len;) {
		ssize_t n = send(
		    w->fd, (const char *)data + at, len - at, MSG_NOSIGNAL);

		if (n >= 0)
			at += (size_t)n;
		else if (!again(w, POLLOUT))
			return false;
	}
	return true;
}

bool
wire_head(const struct wire *w, struct buf *head)
{
	size_t end = 0;

	while (!end && head->len < HTTP_HEAD_MAX) {
		size_t had = head->len, room = HTTP_HEAD_MAX - had;
		char *at = buf_room(head, room);
		size_t n = receive(w, at, room, MSG_PEEK);

		end = http_head_end(head->data, had, had + n);
		n = end ? end - had : n;
		if (n == 0 || !wire_read(w, at, n))
			return false;
		buf_cut(head, had + n);
	}
	return end != 0;
}

int
wire_receive_fd(const struct wire *w)
{
	char byte;
	int fd;

	if (!wire_wait(w, POLLIN))
		return -ETIMEDOUT;
	return recv_with_fd(w->fd, &byte, 1, &fd) == 1 && fd >= 0 ? fd : -EPIPE;
}

void
wire_linger(const struct wire *w)
{
	struct wire rest = { w->fd, now_ms() + LINGER_MS };
	char unread[16 * KIB];

	shutdown(w->fd, SHUT_WR);
	while (wire_wait(&rest, POLLIN) &&
	    receive(&rest, unread, sizeof(unread), 0))
		continue;
}

void
wire_tune(int fd)
{
	int on = 1;

	fd_nonblock(fd);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
}

int
wire_accept(int listener)
{
	for (;;) {
		struct wire w = { listener, now_ms() + INT32_MAX };

		if (!wire_wait(&w, POLLIN))
			continue;
		int fd = accept(listener, NULL, NULL);
		if (fd >= 0) {
			wire_tune(fd);
			return fd;
		}
		/* Out of descriptors, the listener stays readable. */
		if (errno != EAGAIN && errno != ECONNABORTED)
			await_for(ACCEPT_PAUSE_MS, false);
	}
}
