/*
 * process.c - start and end processes on macOS.
 *
 * Runs in:   every program.
 * Distrusts: nobody.
 */

#ifdef __APPLE__ /* the linters read it everywhere */
#include <fcntl.h>
#include <libproc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/sysctl.h>
#include <sys/wait.h>

#include "sandbox/os.h"

#define CHILDREN_MAX 1024
#define DEPTH_MAX 16

/* macOS has neither. Our children end when their socket to us closes. */
void
os_tie(UNUSED int signo)
{
}

void
os_adopt(void)
{
}

/* Nothing adopts orphans, so a process is stopped and its children go first. */
static void
kill_below(pid_t parent, bool (*spared)(pid_t), int depth)
{
	pid_t pids[CHILDREN_MAX];
	int bytes =
	    proc_listpids(PROC_PPID_ONLY, (uint32_t)parent, pids, sizeof(pids));

	for (int i = 0; i < bytes / (int)sizeof(*pids); i++) {
		if (pids[i] <= 1 || (spared && spared(pids[i])))
			continue;
		if (depth < DEPTH_MAX && kill(pids[i], SIGSTOP) == 0)
			kill_below(pids[i], NULL, depth + 1);
		kill(-pids[i], SIGKILL);
		if (kill(pids[i], SIGKILL) == 0 && depth == 0)
			waitpid(pids[i], NULL, 0);
	}
}

void
os_kill_children(bool (*spared)(pid_t))
{
	kill_below(getpid(), spared, 0);
}

/* SIGCONT would undo SIGSTOP, and nothing stronger is available here. */
int
os_pause_descendants(void)
{
	return -ENOTSUP;
}

void
os_resume_descendants(void)
{
}

void
os_resume_thread(UNUSED pid_t tid)
{
}

/* Swap grows on demand, so only the total is a usable bound. */
bool
os_get_host_memory(struct host_memory *memory)
{
	size_t size = sizeof(memory->total);

	if (sysctlbyname("hw.memsize", &memory->total, &size, NULL, 0) < 0)
		return false;
	memory->available = memory->total;
	return true;
}

void
os_prefer_oom_kill(void)
{
}

void
os_start_memory_accounting(void)
{
}

static int64_t
measure_children(pid_t parent, int depth)
{
	pid_t pids[CHILDREN_MAX];
	int size =
	    proc_listpids(PROC_PPID_ONLY, (uint32_t)parent, pids, sizeof(pids));
	int64_t bytes = 0;

	for (int i = 0; i < size / (int)sizeof(*pids); i++) {
		struct rusage_info_v2 usage;

		if (pids[i] <= 1 ||
		    proc_pid_rusage(
		        pids[i], RUSAGE_INFO_V2, (rusage_info_t *)&usage) < 0)
			continue;
		bytes += (int64_t)usage.ri_phys_footprint;
		if (depth < DEPTH_MAX)
			bytes += measure_children(pids[i], depth + 1);
	}
	return bytes;
}

int64_t
os_measure_descendants(UNUSED int64_t threshold)
{
	return measure_children(getpid(), 0);
}

void
os_close_from(int fd)
{
	struct proc_fdinfo list[256];

	/* The list is in order, and what is kept comes first. */
	for (bool closed = true; closed;) {
		int bytes = proc_pidinfo(
		    getpid(), PROC_PIDLISTFDS, 0, list, sizeof(list));

		if (bytes <= 0)
			_exit(127);
		closed = false;
		for (int i = 0; i < bytes / (int)sizeof(*list); i++)
			closed |= list[i].proc_fd >= fd &&
			    close(list[i].proc_fd) == 0;
	}
}

char *
os_own_path(void)
{
	char path[PROC_PIDPATHINFO_MAXSIZE];

	return proc_pidpath(getpid(), path, sizeof(path)) > 0
	    ? realpath(path, NULL)
	    : NULL;
}

/* A program runs only by its name here, so no copy would be out of reach. */
int
os_seal(UNUSED int fd)
{
	return -ENOTSUP;
}

pid_t
os_start(void (*fn)(const void *), const void *arg)
{
	pid_t pid = fork();

	if (pid == 0) {
		fn(arg);
		_exit(127);
	}
	return pid;
}

void
os_warm(void)
{
}

void
os_exec(int fd, char *const argv[], char *const env[])
{
	char path[MAXPATHLEN];

	if (fcntl(fd, F_GETPATH, path) == 0)
		execve(path, argv, env);
}
#endif
