/*
 * shm.c - keep /dev/shm in the temp, on a host without mounts.
 *
 * Runs in:   a thread of an executor, inside its Landlock domain.
 * Distrusts: the command, which may change its memory and descriptors at any
 * time.
 */

/*
 * These are the calls behind sem_open(3), shm_open(3) and tmpfile(3). Nothing
 * is judged here: Landlock binds us as it binds a call that proceeds.
 */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "sandbox/linux/broker/broker.h"

#define SHM "/dev/shm/"
#define TMPFILE "/tmp/tmpf" /* glibc's tmpfile(3) ignores TMPDIR */

enum act { OPEN, LINK, UNLINK };

/* `other` is the argument with the flags, or with the new name. */
static const struct call {
	int number;
	enum act act;
	int path, other;
} calls[] = {
#ifdef SYS_open
	{ SYS_open, OPEN, 0, 1 },
	{ SYS_link, LINK, 0, 1 },
	{ SYS_unlink, UNLINK, 0, 0 },
#endif
	{ SYS_openat, OPEN, 1, 2 },
	{ SYS_linkat, LINK, 1, 3 },
	{ SYS_unlinkat, UNLINK, 1, 0 },
};

/* Where we keep the file that this argument names, or NULL. */
static char *
relocated(call_t n, int arg, const struct grant *g)
{
	scoped_free char *path = caller_string(n, n->data.args[arg]);
	const char *name = str_starts(path, SHM) ? path + strlen(SHM)
	    : str_starts(path, TMPFILE)          ? path + strlen("/tmp/")
	                                         : NULL;

	if (!name || !g->temp || strchr(name, '/') || grant_writes(g, path))
		return NULL;
	return xformat("%s/.shm.%s", g->temp, name);
}

static int
act(call_t n, const struct call *c, const struct grant *g)
{
	const __u64 *other = &n->data.args[c->other];
	scoped_free char *path = relocated(n, c->path, g);

	if (!path)
		return PROCEED;
	if (c->act == UNLINK)
		return unlink(path) < 0 ? -errno : 0;
	if (c->act == LINK) {
		scoped_free char *to = relocated(n, c->other, g);

		return !to ? -EXDEV : link(path, to) < 0 ? -errno : 0;
	}
	/* No seccomp filter binds this thread, so only plain flags pass. */
	int flags = (int)*other & (O_RDWR | O_CREAT | O_EXCL | O_TRUNC);
	scoped_fd int fd =
	    open(path, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
	        (mode_t)other[1] & 0777);
	return fd < 0 ? -errno : caller_give(n, fd, *other & O_CLOEXEC);
}

int
shm_answer(call_t n, const struct grant *g)
{
	for (size_t i = 0; i < COUNT(calls); i++)
		if (n->data.nr == calls[i].number)
			return act(n, &calls[i], g);
	return NOT_MINE;
}
