/*
 * zygote.c - fork executors from a process that has read nothing.
 *
 * Runs in:   toolexec, with the session's namespaces and no grant.
 * Distrusts: nobody: it hears only the monitor.
 */

#include "toolexec/zygote.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "lib/child.h"
#include "lib/loop.h"
#include "lib/proto.h"
#include "sandbox/os.h"

struct executor {
	struct executor *next;
	uint32_t id;
	pid_t pid;
};

static struct executor *executors;
static struct frame asked; /* a ZYGOTE_FORK to serve outside the loop */
static int program = -1;
static uint32_t program_for;
static bool isolated;

static bool
is_executor(pid_t pid)
{
	list_each (e, executors)
		if (e->pid == pid)
			return true;
	return false;
}

static void
reap(UNUSED int signo)
{
	for (struct executor **at = &executors, *e; (e = *at);) {
		if (!child_poll(e->pid, &(int){})) {
			at = &e->next;
			continue;
		}
		*at = e->next;
		if (!isolated) /* its orphans are ours now */
			os_kill_children(is_executor);
		frame_send(MONITOR_FD, ZYGOTE_GONE, e->id, -1, NULL);
		free(e);
	}
}

static void
end(const struct executor *e)
{
	kill(-e->pid, SIGKILL);
	kill(e->pid, SIGKILL);
}

[[noreturn]] static void
finish(void)
{
	list_each (e, executors)
		end(e);
	list_each (e, executors)
		waitpid(e->pid, NULL, 0);
	os_kill_children(NULL);
	_exit(0);
}

static void
on_frame(UNUSED void *arg, UNUSED short revents)
{
	static struct buf store;
	struct frame f;

	if (frame_receive(MONITOR_FD, &store, &f) < 0)
		finish();
	/* Its fork may never have been sent. */
	if (f.id != program_for)
		fd_drop(&program);
	if (f.type == ZYGOTE_PROGRAM) {
		program = f.fd;
		program_for = f.id;
	}
	if (f.type == ZYGOTE_FORK)
		asked = f;
	list_each (e, executors)
		if (e->id == f.id &&
		    (f.type == ZYGOTE_KILL ||
		        (f.type == ZYGOTE_REMASK &&
		            os_remask(e->pid, f.str[1],
		                str_eq(f.str[0], "hide")) < 0)))
			end(e);
}

static void
become_executor(void)
{
	os_tie(SIGKILL);
	setsid();
	signal(SIGCHLD, SIG_DFL);
	loop_reset();
	dup2(asked.fd, MONITOR_FD);
	close(asked.fd);
	dup2(STDIN_FILENO, DIALER_FD);
	if (program < 0)
		return;
	char *env[] = { xformat(ZYGOTE_VARIABLE "=%s", os_bequeath()), NULL };
	os_exec(program, (char *[]){ "bulkhead-executor", NULL }, env);
	die("cannot start an executor: %s", strerror(errno));
}

void
zygote_serve(const struct frame *start)
{
	for (int fd = DIALER_FD + 1; fd < OS_FIRST_FREE_FD; fd++)
		dup2(STDIN_FILENO, fd);
	isolated = os_zygote(str_eq(start->str[0], "commands"),
	    strtoll(start->str[1], NULL, 10));
	os_adopt();
	loop_signal(SIGCHLD, reap);
	loop_watch(MONITOR_FD, POLLIN, on_frame, NULL);
	frame_send(MONITOR_FD, ZYGOTE_READY, 0, -1,
	    isolated ? "isolated" : "bare", NULL);
	for (;; asked.type = 0) {
		while (!asked.type)
			loop_step();
		pid_t pid = os_fork();
		if (pid == 0) {
			become_executor();
			return;
		}
		close(asked.fd);
		fd_drop(&program);
		if (pid < 0) {
			frame_send(MONITOR_FD, ZYGOTE_GONE, asked.id, -1, NULL);
			continue;
		}
		struct executor *e = xalloc(sizeof(*e));
		*e = (struct executor){ executors, asked.id, pid };
		executors = e;
		scoped_free char *text = xformat("%d", pid);
		frame_send(MONITOR_FD, ZYGOTE_FORKED, asked.id, -1, text, NULL);
	}
}
