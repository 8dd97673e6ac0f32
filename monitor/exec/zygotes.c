/*
 * zygotes.c - have executors forked before they are needed.
 *
 * Runs in:   monitor and manage.
 * Distrusts: nobody: a zygote reads only what we send.
 */

#include <stdio.h>

#include "lib/fiber.h"
#include "monitor/config/config.h"
#include "monitor/exec/parts.h"
#include "toolexec/zygote.h"

static int
on_ready(void *arg, struct frame *f)
{
	struct zygote *z = arg;

	z->ready = true;
	z->isolated = str_eq(f->str[0], "isolated");
	return 0;
}

static int
on_gone(void *arg, struct frame *f)
{
	struct zygote *z = arg;

	if (z->spare && z->spare_id == f->id) {
		close(z->spare);
		z->spare = 0;
	}
	keeper_gone(z->jail, f->id);
	return 0;
}

static int
on_forked(void *arg, struct frame *f)
{
	struct zygote *z = arg;

	keeper_set_pid(z->jail, f->id, (pid_t)strtol(f->str[0], NULL, 10));
	return 0;
}

static void
on_ended(void *arg, UNUSED int err)
{
	zygote_end(arg);
}

static int
start(struct zygote *z, char **err)
{
	static const struct chan_rule rules[] = {
		[ZYGOTE_READY] = { IN(0), 1, 16, on_ready, .next = 1 },
		[ZYGOTE_GONE] = { IN(1), 0, 0, on_gone },
		[ZYGOTE_FORKED] = { IN(1), 1, 16, on_forked },
	};
	bool commands = z == &z->jail->commands;
	int pair[2];

	if (socket_pair(pair) < 0)
		return fail(err, "cannot make a socket: %s", strerror(errno));
	scoped_fd int ours = pair[0];
	scoped_fd int theirs = pair[1];
	z->child =
	    spawn(&(struct spawn){ .program = "toolexec",
	              .fds = { theirs, commands ? z->jail->lifeline[1] : 0 },
	              .ending = SPAWN_TIDIES },
	        err);
	if (!z->child)
		return -ECHILD;
	scoped_free char *most =
	    xformat("%lld", (long long)config_int("sandbox.max_processes"));
	z->chan = chan_open(fd_move(&ours), rules, COUNT(rules), on_ended, z);
	chan_send(z->chan, ZYGOTE_START, 0, commands ? "commands" : "files",
	    most, NULL);
	return 0;
}

static int
order(struct zygote *z, int program, uint32_t *id, char **err)
{
	static uint32_t last;
	int pair[2];

	if (socket_pair(pair) < 0)
		return fail(err, "cannot make a socket: %s", strerror(errno));
	scoped_fd int ours = pair[0];
	scoped_fd int theirs = pair[1];
	*id = ++last;
	if ((program >= 0 &&
	        chan_send_fd(z->chan, ZYGOTE_PROGRAM, *id, program, NULL) <
	            0) ||
	    chan_send_fd(z->chan, ZYGOTE_FORK, *id, theirs, NULL) < 0)
		return fail(err, "too many open files");
	return fd_move(&ours);
}

int
zygote_warm(struct zygote *z, char **err)
{
	if (!z->chan && start(z, err) < 0)
		return -ECHILD;
	int sock = z->spare ? z->spare : order(z, -1, &z->spare_id, err);
	z->spare = sock > 0 ? sock : 0;
	return sock < 0 ? sock : 0;
}

bool
zygote_isolated(struct zygote *z)
{
	scoped_free char *err = NULL;

	if (z->chan || zygote_warm(z, &err) == 0)
		await(z->ready || !z->chan);
	return z->isolated;
}

int
zygote_take(struct zygote *z, const char *program, uint32_t *id, char **err)
{
	if (zygote_warm(z, err) < 0)
		return -ECHILD;
	if (str_eq(program, "toolexec")) {
		int sock = z->spare;

		*id = z->spare_id;
		z->spare = 0;
		return sock;
	}
	scoped_fd int fd = spawn_open(program);
	if (fd < 0)
		return fail(err, "cannot start %s/%s: %s", spawn_directory(),
		    program, strerror(-fd));
	return order(z, fd, id, err);
}

void
zygote_end(struct zygote *z)
{
	chan_close(&z->chan);
	child_end(&z->child);
	if (z->spare)
		close(z->spare);
	z->spare = 0;
	z->ready = false;
}
