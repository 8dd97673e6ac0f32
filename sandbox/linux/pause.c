/*
 * pause.c - stop and restart every descendant with ptrace(2).
 *
 * Runs in:   executors.
 * Distrusts: the descendants, which may try to keep running.
 */

/*
 * A timer or another process can undo SIGSTOP with SIGCONT. Only the tracer
 * or SIGKILL ends a ptrace stop.
 */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "sandbox/linux/descendants.h"
#include "sandbox/os.h"

#define PAUSE_TIMEOUT_MS 2000
#define RESCAN_DELAY_US 1000
#define REFUSALS_MAX 20 /* ptrace(2) also refuses a thread that is exiting */

/*
 * These calls can block for as long as the pause lasts: a parent waits for its
 * vfork(2) child, and connect(2) for the broker. Neither writes a file, and the
 * pending interrupt stops the thread before it returns to user space.
 */
static bool
is_in_blocking_call(pid_t tid)
{
	scoped_free char *text = read_kernel_file("/proc/%d/syscall", tid);
	long number = strtol(text, NULL, 10);

#ifdef SYS_vfork
	if (number == SYS_vfork)
		return true;
#endif
	return number == SYS_clone || number == SYS_clone3 ||
	    number == SYS_connect;
}

/* 0 once the thread has stopped, -EAGAIN until then, or -EPERM. */
static int
interrupt_thread(pid_t tid)
{
	/* PTRACE_SEIZE fails for a thread that an earlier scan attached. */
	bool is_new = ptrace(PTRACE_SEIZE, tid, NULL, PTRACE_O_EXITKILL) == 0;
	scoped_free char *status = read_kernel_file("/proc/%d/status", tid);
	bool is_traced = parse_kernel_field(status, "TracerPid:") == getpid();

	if (strstr(status, "\nState:\tZ"))
		return 0;
	if (!is_new && is_traced && strstr(status, "\nState:\tt"))
		return 0;
	if (ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) < 0)
		return *status ? -EPERM : -EAGAIN;
	return !is_new && is_in_blocking_call(tid) ? 0 : -EAGAIN;
}

/* 0 if every thread has stopped, -EAGAIN if one may still run, or -EPERM. */
static int
interrupt_descendants(size_t *thread_count)
{
	scoped_descendants struct descendants list = {};
	int error = descendants_scan(&list) ? 0 : -EAGAIN;

	descendants_each (thread, &list) {
		int thread_error = interrupt_thread(thread->tid);

		if (thread_error && error != -EPERM)
			error = thread_error;
	}
	*thread_count = list.count;
	return error;
}

int
os_pause_descendants(void)
{
	int64_t deadline = now_ms() + PAUSE_TIMEOUT_MS;
	size_t count = 0, previous_count = 0;
	int previous_error = -EAGAIN, refusal_count = 0;

	while (now_ms() < deadline) {
		int error = interrupt_descendants(&count);

		/* A scan can miss a new child, so two must agree. */
		if (!error && !previous_error && count == previous_count)
			return 0;
		if (error == -EPERM && ++refusal_count == REFUSALS_MAX)
			return error;
		previous_error = error;
		previous_count = count;
		usleep(RESCAN_DELAY_US);
	}
	return -ETIMEDOUT;
}

void
os_resume_thread(pid_t tid)
{
	siginfo_t info;

	if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) < 0)
		return;
	/* A thread that stopped for a signal must still receive it. */
	long signo = info.si_code >> 8 == PTRACE_EVENT_STOP ? 0 : info.si_signo;
	ptrace(PTRACE_DETACH, tid, NULL, signo);
}

void
os_resume_descendants(void)
{
	scoped_descendants struct descendants list = {};

	descendants_scan(&list);
	descendants_each (thread, &list)
		os_resume_thread(thread->tid);
}
