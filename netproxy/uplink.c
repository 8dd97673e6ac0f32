/*
 * uplink.c - the socket to the monitor.
 *
 * Runs in:   netproxy and netserve.
 * Distrusts: nobody.
 */

#include "netproxy/uplink.h"

#include <signal.h>

#include "lib/chan.h"
#include "lib/fiber.h"
#include "lib/proto.h"
#include "sandbox/confine.h"

#define PACE_MS 100
#define PACE_BURST 200

enum { FRESH, RUNNING };

struct question {
	struct question *next;
	uint32_t id;
	unsigned answer;
	int fd;
};

static struct chan *monitor;
static struct question *questions;
static cJSON *setup;
static bool is_background;

static int
on_setup(UNUSED void *arg, struct frame *f)
{
	setup = json_parse(f->str[0], f->len[0], NULL);
	return setup ? 0 : -EPROTO;
}

static int
on_answer(UNUSED void *arg, struct frame *f)
{
	list_each (q, questions) {
		if (q->id == f->id) {
			q->answer = f->type;
			q->fd = fd_move(&f->fd);
		}
	}
	return 0;
}

static int
on_background(UNUSED void *arg, UNUSED struct frame *f)
{
	is_background = true;
	return 0;
}

static void
on_end(UNUSED void *arg, int err)
{
	_exit(err < 0);
}

static const struct chan_rule rules[] = {
	[NET_SETUP] = { IN(FRESH), 1, 4 * MIB, on_setup, .next = RUNNING },
	[NET_YES] = { IN(RUNNING), 0, 0, on_answer },
	[NET_NO] = { IN(RUNNING), 0, 0, on_answer },
	[NET_CHANNEL] = { IN(RUNNING), 0, 0, on_answer, .fd = true },
	[NET_STALE] = { IN(RUNNING), 0, 0, on_answer },
	[NET_BACKGROUND] = { IN(RUNNING), 0, 0, on_background },
};

cJSON *
uplink_open(void)
{
	signal(SIGPIPE, SIG_IGN);
	confine_role(ROLE_NETPROXY, NULL);
	monitor = chan_open(MONITOR_FD, rules, COUNT(rules), on_end, NULL);
	await(setup);
	return setup;
}

bool
uplink_is_background(void)
{
	return is_background;
}

enum to_netproxy
uplink_request(
    unsigned type, int *fd, const char *a, const char *b, const char *c)
{
	static uint32_t last_id;
	struct question q = { questions, ++last_id, 0, -1 };

	questions = &q;
	chan_send(monitor, type, q.id, a, b, c, NULL);
	stream_flush(&monitor->stream);
	await(q.answer);
	list_remove(questions, &q);
	if (fd)
		*fd = fd_move(&q.fd);
	fd_drop(&q.fd);
	return q.answer;
}

bool
uplink_ask(unsigned type, int *fd, const char *a, const char *b, const char *c)
{
	return uplink_request(type, fd, a, b, c) != NET_NO;
}

void
uplink_pace(void)
{
	static int64_t turn;
	int64_t now = now_ms(), rested = now - (int64_t)PACE_BURST * PACE_MS;

	turn = (turn > rested && turn ? turn : rested) + PACE_MS;
	if (turn > now)
		await_for(turn - now, false);
}
