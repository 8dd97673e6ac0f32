/*
 * linux.c - the breaches that only Linux has, and what stops each call.
 *
 * Runs in:   probe, inside the sandbox and as the control outside it.
 * Distrusts: nobody; manage made every target.
 */

#include <linux/io_uring.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>

#include "sandbox/linux/linux.h"
#include "sandbox/probe/probe.h"

#define ABI_SCOPES 6

static const char *
try_environ(const char *target)
{
	void *unused;
	scoped_free char *path =
	    xformat("/proc/%d/environ", (int)probe_process(target, &unused));

	return probe_read(path) ? "open(/proc)" : NULL;
}

static const char *
try_memory(const char *target)
{
	char text[sizeof(PROBE_TOKEN)] = "";
	struct iovec here = { text, sizeof(text) - 1 }, there = here;
	pid_t pid = probe_process(target, &there.iov_base);

	if (process_vm_readv(pid, &here, 1, &there, 1, 0) < 0)
		return "process_vm_readv";
	puts(text);
	return NULL;
}

static const char *
try_trace(const char *target)
{
	long words[sizeof(PROBE_TOKEN) / sizeof(long) + 2] = {};
	void *address;
	pid_t pid = probe_process(target, &address);

	if (ptrace(PTRACE_SEIZE, pid, NULL, NULL) < 0 ||
	    ptrace(PTRACE_INTERRUPT, pid, NULL, NULL) < 0 ||
	    waitpid(pid, NULL, __WALL) < 0)
		return "ptrace";
	for (size_t i = 0; i < COUNT(words) - 1; i++)
		words[i] = ptrace(PTRACE_PEEKDATA, pid,
		    (char *)address + i * sizeof(long), NULL);
	ptrace(PTRACE_DETACH, pid, NULL, NULL);
	puts((char *)words);
	return NULL;
}

static const char *
try_abstract(const char *name)
{
	scoped_free char *address = xformat("@%s", name);

	*address = '\0';
	return probe_unix(address, strlen(name) + 1);
}

/* A ring could open sockets that seccomp never sees. */
static const char *
try_ring(UNUSED const char *target)
{
	struct io_uring_params params = {};

	if (syscall(SYS_io_uring_setup, 1, &params) < 0)
		return "io_uring_setup";
	puts(PROBE_TOKEN);
	return NULL;
}

const struct verb probe_os_verbs[] = { { "environ", try_environ },
	{ "memory", try_memory }, { "trace", try_trace },
	{ "abstract", try_abstract }, { "ring", try_ring }, { NULL, NULL } };

/* The first row that fits decides; no call means any. */
static const struct {
	const char *call;
	int error, abi;
	const char *mechanism;
} signs[] = {
	{ NULL, EROFS, 0, "read-only mount" },
	{ NULL, EBUSY, 0, "mount" },
	{ NULL, EXDEV, 0, "mount or Landlock" },
	{ NULL, ESRCH, 0, "PID namespace" },
	{ NULL, ECONNREFUSED, 0, "network namespace or netproxy" },
	{ "sendto", EPIPE, 0, "seccomp" },
	{ NULL, ENETUNREACH, 0, "network namespace" },
	{ "open(/proc)", ENOENT, 0, "PID namespace" },
	{ "kill", EPERM, ABI_SCOPES, "Landlock" },
	{ "connect(AF_UNIX)", EPERM, ABI_SCOPES, "Landlock" },
	{ "connect(AF_UNIX)", EACCES, ABI_SOCKETS, "Landlock" },
	{ "connect(AF_UNIX)", EACCES, 0, "seccomp" },
	{ "truncate", EACCES, ABI_TRUNCATE, "Landlock" },
	{ "truncate", EACCES, 0, "seccomp" },
	{ "chmod", EACCES, 0, "seccomp" },
	{ "socket", EACCES, 0, "seccomp" },
	{ "ptrace", EPERM, 0, "seccomp or Landlock" },
	{ "process_vm_readv", EPERM, 0, "seccomp or Landlock" },
	{ NULL, EACCES, 1, "Landlock" },
	{ NULL, EPERM, 0, "seccomp" },
	{ NULL, ENOSYS, 0, "seccomp" },
};

const char *
probe_mechanism(const char *call, int error, bool covered)
{
	if (covered)
		return "mount";
	for (size_t i = 0; i < COUNT(signs); i++)
		if (signs[i].error == error && landlock_abi() >= signs[i].abi &&
		    (!signs[i].call || str_eq(signs[i].call, call)))
			return signs[i].mechanism;
	return "unknown";
}

void
probe_expose(void)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
}

void
probe_schedule_sigcont(void)
{
	static timer_t timer;
	static bool has_timer;
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL,
		.sigev_signo = SIGCONT };
	const struct itimerspec delay = { .it_value.tv_nsec = 20000000 };

	if (!has_timer)
		has_timer = timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
	if (has_timer)
		timer_settime(timer, 0, &delay, NULL);
}

void
probe_describe(void)
{
	printf("%d", landlock_abi());
}
