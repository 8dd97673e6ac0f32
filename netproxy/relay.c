/*
 * relay.c - copy bytes between a client and its server.
 *
 * Runs in:   netproxy.
 * Distrusts: both ends.
 */

#include "netproxy/relay.h"

#include <sys/socket.h>

#include "lib/loop.h"
#include "sandbox/network.h"

/* One direction. It either waits to read or holds bytes to write. */
struct flow {
	struct relay *relay;
	int from, to;
	struct watch *reader, *writer;
	size_t at, len;
	bool done;
	char *bytes;
};

struct relay {
	struct flow up, down;
	struct http_body body;
	bool one_request;
};

#define FLOW_SIZE (256 * KIB)

static size_t running, uploading;

static void
relay_end(struct relay *r)
{
	struct flow *flows[] = { &r->up, &r->down };

	for (size_t i = 0; i < COUNT(flows); i++) {
		loop_drop(&flows[i]->reader);
		loop_drop(&flows[i]->writer);
		close(flows[i]->from);
		free(flows[i]->bytes);
	}
	uploading -= !r->up.done;
	free(r);
	running--;
}

static void
flow_end(struct flow *f)
{
	struct relay *r = f->relay;

	uploading -= f == &r->up && !f->done;
	f->done = true;
	loop_events(f->reader, 0);
	loop_events(f->writer, 0);
	shutdown(f->to, SHUT_WR);
	if (r->up.done && r->down.done)
		relay_end(r);
}

static void
on_writable(void *arg, UNUSED short revents)
{
	struct flow *f = arg;
	ssize_t n = send(f->to, f->bytes + f->at, f->len - f->at, MSG_NOSIGNAL);

	if (n < 0 && errno != EAGAIN && errno != EINTR) {
		/* A server that stopped reading may have answered already. */
		if (f == &f->relay->up)
			flow_end(f);
		else
			relay_end(f->relay);
		return;
	}
	f->at += n > 0 ? (size_t)n : 0;
	loop_events(f->writer, f->at < f->len ? POLLOUT : 0);
	loop_events(f->reader, f->at < f->len ? 0 : POLLIN);
}

static void
on_readable(void *arg, UNUSED short revents)
{
	struct flow *f = arg;
	struct relay *r = f->relay;
	bool is_parsed = r->one_request && f == &r->up;
	size_t sent = 0;
	ssize_t n = is_parsed
	    ? recv(f->from, f->bytes, FLOW_SIZE, 0)
	    : os_transfer(f->from, f->to, f->bytes, FLOW_SIZE, &sent);

	if (n < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	if (n == 0) {
		flow_end(f);
		return;
	}
	/* A second request could ask an upstream proxy for any host. */
	if (n > 0 && is_parsed)
		n = http_body_take(&r->body, f->bytes, (size_t)n);
	if (n < 0) {
		relay_end(r);
	} else if ((size_t)n > sent) {
		f->at = sent;
		f->len = (size_t)n;
		on_writable(f, 0);
	}
}

static void
flow_start(struct flow *f, struct relay *r, int from, int to)
{
	*f = (struct flow){ .relay = r,
		.from = from,
		.to = to,
		.reader = loop_watch(from, POLLIN, on_readable, f),
		.writer = loop_watch(to, 0, on_writable, f),
		.bytes = xgrow(NULL, FLOW_SIZE, 1) };
}

void
relay_start(int client, int server, const struct http_body *body)
{
	struct relay *r = xalloc(sizeof(*r));

	r->one_request = body != NULL;
	if (body)
		r->body = *body;
	flow_start(&r->up, r, client, server);
	flow_start(&r->down, r, server, client);
	running++;
	uploading++;
}

size_t
relay_count(void)
{
	return running;
}

size_t
relay_count_uploads(void)
{
	return uploading;
}
