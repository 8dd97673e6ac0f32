/*
 * watch.c - hear of changes to directories, and of processes that run.
 *
 * Runs in:   the keeper.
 * Distrusts: nobody.
 */

#include "sandbox/watch.h"

#ifdef __linux__
#include <dirent.h>
#include <signal.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>

#include "lib/buf.h"
#include "lib/strv.h"

#define THREADS_MAX 256

int
watch_open(void)
{
	return inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
}

int
watch_add(int fd, const char *directory)
{
	return inotify_add_watch(fd, directory,
	    IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR | IN_DONT_FOLLOW);
}

bool
watch_read(int fd, watch_fn *fn)
{
	static alignas(struct inotify_event) char events[64 * KIB];
	const struct inotify_event *e;
	bool whole = true;
	int pending;

	/* A flood of new events must not keep the caller here. */
	if (ioctl(fd, FIONREAD, &pending) < 0)
		return false;
	for (ssize_t n;
	    pending > 0 && (n = read(fd, events, sizeof(events))) > 0;
	    pending -= (int)n)
		for (char *at = events; at < events + n;
		    at += sizeof(*e) + e->len) {
			e = (const struct inotify_event *)at;
			if (e->mask & IN_Q_OVERFLOW)
				whole = false;
			else if (e->len)
				fn(e->wd, e->name,
				    e->mask & (IN_CREATE | IN_MOVED_TO));
		}
	return whole;
}

struct activity {
	uint64_t hash;
	int thread_count;
};

/* A thread that ran and went back to sleep has more context switches. */
static bool
add_sleeping_thread(struct activity *activity, const char *task)
{
	scoped_free char *path = xformat("%s/status", task);
	scoped_buf struct buf status = {};

	if (++activity->thread_count > THREADS_MAX ||
	    buf_load(&status, path, 64 * KIB) < 0)
		return false;
	const char *state = strstr(buf_str(&status), "\nState:\t");
	const char *switches = strstr(buf_str(&status), "\nvoluntary_ctxt");
	if (!state || !switches || !strchr("STZ", state[strlen("\nState:\t")]))
		return false;
	scoped_free char *text = xformat("%s%s", task, switches);
	for (const char *c = text; *c; c++) /* FNV-1a */
		activity->hash =
		    (activity->hash ^ (unsigned char)*c) * 0x100000001b3;
	return true;
}

static bool
add_sleeping_tree(struct activity *activity, const char *pid, bool is_root)
{
	scoped_free char *tasks = xformat("/proc/%s/task", pid);
	scoped_strv struct strv children = {};
	DIR *dir = opendir(tasks);
	bool asleep = dir != NULL;

	for (struct dirent *entry; asleep && (entry = readdir(dir));) {
		if (*entry->d_name == '.')
			continue;
		scoped_free char *task = xformat("%s/%s", tasks, entry->d_name);
		scoped_free char *list = xformat("%s/children", task);
		scoped_buf struct buf text = {};
		asleep = buf_load(&text, list, 64 * KIB) == 0 &&
		    (is_root || add_sleeping_thread(activity, task));
		strv_split(&children, buf_str(&text), " ");
	}
	if (dir)
		closedir(dir);
	strv_each (child, &children)
		asleep = asleep && add_sleeping_tree(activity, child, false);
	return asleep;
}

uint64_t
watch_get_activity(pid_t pid)
{
	scoped_free char *name = xformat("%d", pid);
	struct activity activity = {};

	return add_sleeping_tree(&activity, name, true) ? activity.hash : 0;
}

bool
watch_is_childless(pid_t pid)
{
	scoped_free char *name = xformat("%d", pid);
	struct activity activity = {};

	return add_sleeping_tree(&activity, name, true)
	    ? !activity.thread_count
	    : kill(pid, 0) < 0 && errno == ESRCH;
}
#else
bool
watch_is_childless(UNUSED pid_t pid)
{
	return false;
}

uint64_t
watch_get_activity(UNUSED pid_t pid)
{
	return 0;
}

int
watch_open(void)
{
	return -1;
}

int
watch_add(UNUSED int fd, UNUSED const char *directory)
{
	return -1;
}

bool
watch_read(UNUSED int fd, UNUSED watch_fn *fn)
{
	return false;
}
#endif
