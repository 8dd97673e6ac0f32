/*
 * main.c - hand out connected sockets, or be a proxy for commands.
 *
 * Runs in:   netproxy.
 * Distrusts: its clients: agentd, a web executor or a command.
 */

#include "lib/chan.h"
#include "lib/dial.h"
#include "lib/fiber.h"
#include "netproxy/brokered.h"
#include "netproxy/proxy.h"
#include "netproxy/relay.h"
#include "netproxy/route.h"
#include "netproxy/uplink.h"

#define BACKLOG_MAX MIB

struct dial {
	uint32_t id;
	bool plain, valid;
	struct host to;
};

static struct chan *client;
static size_t handshakes;

static bool
full(void)
{
	return handshakes + relay_count() >= PROXY_CLIENTS_MAX;
}

static void
answer(uint32_t id, int fd)
{
	if (chan_send_fd(client, DIAL_SOCKET, id, fd, NULL) < 0)
		chan_send(client, DIAL_FAILED, id, strerror(errno), NULL);
	stream_flush(&client->stream);
	close(fd);
}

static void
serve_dial(void *arg)
{
	scoped_free struct dial *d = arg;
	scoped_free char *err = NULL;
	const struct upstream *via = NULL;
	int fd = -EACCES, pair[2];

	if (d->valid)
		fd = route_open(&d->to, d->plain ? &via : NULL, &err);
	else
		route_malformed(&err);
	if (fd < 0) {
		chan_send(client, fd == -EACCES ? DIAL_REFUSED : DIAL_FAILED,
		    d->id, err, NULL);
	} else if (!via) {
		answer(d->id, fd);
	} else if (socket_pair(pair) < 0) {
		chan_send(client, DIAL_FAILED, d->id, strerror(errno), NULL);
		close(fd);
	} else {
		/* Given the proxy's socket, it could ask for any host. */
		fd_nonblock(pair[0]);
		fd_nonblock(pair[1]);
		answer(d->id, pair[1]);
		proxy_forward(pair[0], fd, &d->to, via);
	}
	handshakes--;
}

static int
on_dial(UNUSED void *arg, struct frame *f)
{
	if (full() || stream_backlog(&client->stream) > BACKLOG_MAX)
		return -EPROTO;
	struct dial *d = xalloc(sizeof(*d));
	d->id = f->id;
	d->plain = f->type == DIAL_PLAIN;
	d->valid = host_parse(&d->to, f->str[0], f->len[0]) && d->to.port;
	handshakes++;
	fiber_start(serve_dial, d, NULL);
	return 0;
}

static void
on_end(UNUSED void *arg, int err)
{
	_exit(err < 0);
}

static const struct chan_rule rules[] = {
	[DIAL_TLS] = { ANY_STATE, 1, KIB, on_dial },
	[DIAL_PLAIN] = { ANY_STATE, 1, KIB, on_dial },
};

static void
serve_proxy(void *arg)
{
	scoped_free int *sock = arg;

	proxy_serve(*sock);
	handshakes--;
}

int
main(void)
{
	const cJSON *setup = uplink_open();

	route_setup(setup);
	if (json_bool(setup, "brokered", false))
		brokered_serve(CLIENT_FD, json_bool(setup, "isolated", false));
	if (!json_bool(setup, "proxy", false)) {
		client =
		    chan_open(CLIENT_FD, rules, COUNT(rules), on_end, NULL);
		for (;;)
			fiber_yield();
	}
	fd_nonblock(CLIENT_FD);
	for (;;) {
		int *sock = xalloc(sizeof(*sock));

		await(!full());
		*sock = wire_accept(CLIENT_FD);
		handshakes++;
		fiber_start(serve_proxy, sock, NULL);
	}
}
