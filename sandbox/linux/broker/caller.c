/*
 * caller.c - reach into the thread that made a call.
 *
 * Runs in:   a thread of an executor, inside its Landlock domain.
 * Distrusts: the command, which may change its memory and descriptors at any
 * time.
 */

#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include "sandbox/linux/broker/broker.h"

static int listener;

void
caller_setup(int fd)
{
	listener = fd;
}

/* Once it has gone, its process id may be another's. */
static bool
still_waits(call_t n)
{
	return ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &n->id) == 0;
}

static ssize_t
peek(call_t n, uint64_t from, void *to, size_t size)
{
	struct iovec local = { to, size };
	// NOLINTNEXTLINE(performance-no-int-to-ptr): an address over there
	struct iovec remote = { (void *)(uintptr_t)from, size };
	ssize_t got = process_vm_readv((pid_t)n->pid, &local, 1, &remote, 1, 0);

	return still_waits(n) ? got : -1;
}

bool
caller_read(call_t n, uint64_t from, void *to, size_t size)
{
	return peek(n, from, to, size) == (ssize_t)size;
}

char *
caller_string(call_t n, uint64_t from)
{
	char text[PATH_MAX];
	ssize_t got = peek(n, from, text, sizeof(text));

	return got > 0 && memchr(text, '\0', (size_t)got) ? xstrdup(text)
	                                                  : NULL;
}

int
caller_open(call_t n, int dir, const char *name, int flags)
{
	scoped_free char *base = dir == AT_FDCWD
	    ? xformat("/proc/%u/cwd", n->pid)
	    : xformat("/proc/%u/fd/%d", n->pid, dir);
	scoped_free char *path = str_starts(name, "/proc/self/")
	    ? xformat("/proc/%u/%s", n->pid, name + strlen("/proc/self/"))
	    : str_starts(name, "/dev/fd/")
	    ? xformat("/proc/%u/%s", n->pid, name + strlen("/dev/"))
	    : *name == '/' ? xstrdup(name)
	                   : xformat("%s%s%s", base, *name ? "/" : "", name);
	scoped_fd int fd = open(path, O_PATH | O_CLOEXEC | (*name ? flags : 0));

	return fd < 0 ? -errno : still_waits(n) ? fd_move(&fd) : -ESRCH;
}

static int
add_fd(call_t n, int fd, int as, bool cloexec)
{
	struct seccomp_notif_addfd add = { .id = n->id,
		.flags = as < 0 ? 0 : SECCOMP_ADDFD_FLAG_SETFD,
		.srcfd = (unsigned)fd,
		.newfd = as < 0 ? 0 : (unsigned)as,
		.newfd_flags = cloexec ? O_CLOEXEC : 0 };
	int theirs = ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &add);

	return theirs < 0 ? -errno : theirs;
}

int
caller_give(call_t n, int fd, bool cloexec)
{
	return add_fd(n, fd, -1, cloexec);
}

int
caller_get_flags(call_t n, int theirs)
{
	scoped_free char *info = xformat("fdinfo/%d", theirs);

	return (int)proc_number((pid_t)n->pid, info, "\nflags:");
}

int
caller_replace(call_t n, int theirs, int fd)
{
	int flags = caller_get_flags(n, theirs);
	int result = fcntl(fd, F_SETFL, flags & O_NONBLOCK) < 0
	    ? -errno
	    : add_fd(n, fd, theirs, flags & O_CLOEXEC);

	return result < 0 ? result : 0;
}

long
proc_number(pid_t pid, const char *file, const char *label)
{
	scoped_free char *path = xformat("/proc/%d/%s", pid, file);
	scoped_buf struct buf text = {};
	const char *line = buf_load(&text, path, 64 * KIB) < 0
	    ? NULL
	    : strstr(buf_str(&text), label);

	return line ? strtol(line + strlen(label), NULL, 0) : 0;
}

char *
true_name(int fd)
{
	scoped_free char *handle = xformat("/proc/self/fd/%d", fd);
	char *path = xalloc(PATH_MAX + 1);

	if (readlink(handle, path, PATH_MAX) >= PATH_MAX)
		*path = '\0';
	return path;
}
