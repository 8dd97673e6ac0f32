/*
 * process.c - run a program inside the grant.
 *
 * Runs in:   executors.
 * Distrusts: the program and its output.
 */

#include "toolexec/process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "lib/text.h"
#include "sandbox/os.h"
#include "toolexec/memory_limit.h"

#define GRACE_MS 200    /* from SIGTERM to SIGKILL: time to drop lock files */
#define DRAIN_BLOCKS 32 /* more than a pipe holds; a writer may never stop */
#define LABEL_BYTES 120

extern char **environ;

static struct process *running;
static bool remain;
static struct {
	bool is_active;
	bool awaits_user; /* stops the clock, but not the processes */
	int64_t start_ms, total_ms;
	char *label; /* of the process that was started last */
} pause_state;

/* Orphans come to this process too. */
static void
reap(UNUSED int signo)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (WIFSTOPPED(status)) {
			if (!pause_state.is_active)
				os_resume_thread(pid);
			continue;
		}
		list_each (p, running)
			if (p->pid == pid) {
				p->status = status;
				p->exited = true;
			}
	}
	remain = pid == 0;
	if (!remain)
		memory_limit_stop();
}

static void
kill_descendants(const char *reason)
{
	/* Reaping a large process takes long; the others must not run on. */
	if (getpid() == 1)
		kill(-1, SIGKILL);
	os_kill_children(NULL);
	list_each (p, running) {
		if (!p->exited)
			p->status = SIGKILL;
		p->exited = true;
		str_set(&p->kill_reason, reason);
	}
	reap(SIGCHLD);
}

bool
processes_are_paused(void)
{
	return pause_state.is_active;
}

bool
processes_clock_is_stopped(void)
{
	return pause_state.is_active || pause_state.awaits_user;
}

int64_t
processes_get_clock_ms(void)
{
	return (processes_clock_is_stopped() ? pause_state.start_ms
	                                     : now_ms()) -
	    pause_state.total_ms;
}

/* Call it before a change to what stops the clock. */
static void
update_clock(void)
{
	if (processes_clock_is_stopped())
		pause_state.total_ms += now_ms() - pause_state.start_ms;
	pause_state.start_ms = now_ms();
}

cJSON *
op_set_awaiting_user(struct request *r)
{
	update_clock();
	pause_state.awaits_user = json_bool(r->args, "awaiting", false);
	return json_empty();
}

/* False if they were killed. */
static bool
pause_or_kill_descendants(void)
{
	int error = os_pause_descendants();

	if (!error)
		return true;
	scoped_free char *reason = xformat(
	    "it could not be paused for plan mode: %s", strerror(-error));
	kill_descendants(reason);
	return false;
}

cJSON *
op_set_paused(struct request *r)
{
	bool is_paused = json_bool(r->args, "paused", true);

	update_clock();
	pause_state.is_active = is_paused;
	bool was_killed = is_paused && remain && !pause_or_kill_descendants();
	if (!is_paused)
		os_resume_descendants();
	executor_event(r,
	    json_obj("label",
	        json_s(remain || was_killed ? pause_state.label : NULL),
	        "killed", json_b(was_killed), NULL));
	return json_empty();
}

bool
processes_remain(void)
{
	return remain;
}

static void
hang_up(struct process *p, int stream)
{
	loop_drop(&p->watches[stream]);
	fd_drop(&p->fds[stream]);
}

static bool
take(struct process *p, int stream)
{
	static char block[64 * KIB];
	struct buf *into = stream == STDOUT_FILENO ? &p->out : &p->err;

	if (p->fds[stream] < 0)
		return false;
	ssize_t got = read(p->fds[stream], block, sizeof(block));
	if (got == 0)
		hang_up(p, stream);
	if (got <= 0)
		return false;
	size_t n = (size_t)got, room = p->max - into->len;
	if (p->sink) {
		p->sink(p->arg, block, n);
	} else {
		buf_add(into, block, n < room ? n : room);
		p->full |= n > room;
	}
	return true;
}

static void
on_stdin(void *arg, UNUSED short revents)
{
	struct process *p = arg;
	ssize_t n = write(p->fds[STDIN_FILENO], p->input, p->input_len);

	if (n > 0) {
		p->input += n;
		p->input_len -= (size_t)n;
	}
	if (!p->input_len || (n < 0 && errno != EAGAIN))
		hang_up(p, STDIN_FILENO);
}

static void
on_stdout(void *arg, UNUSED short revents)
{
	take(arg, STDOUT_FILENO);
}

static void
on_stderr(void *arg, UNUSED short revents)
{
	take(arg, STDERR_FILENO);
}

struct launch {
	const struct process *p;
	int ends[3];
};

static void
become(const void *arg)
{
	const struct launch *l = arg;
	const struct process *p = l->p;
	const char *what = p->cwd;

	setsid();
	dup2(p->input ? l->ends[0] : open("/dev/null", O_RDONLY), STDIN_FILENO);
	dup2(l->ends[1], STDOUT_FILENO);
	dup2(l->ends[p->sink ? 1 : 2], STDERR_FILENO);
	if (!p->cwd || chdir(p->cwd) == 0) {
		executor_before_exec();
		execvp(what = p->argv[0], (char *const *)p->argv);
	}
	dprintf(STDERR_FILENO, "%s: %s\n", what, strerror(errno));
}

static bool
replaced(const cJSON *changes, const char *pair)
{
	size_t n = strcspn(pair, "=");

	json_each (variable, changes)
		if (!strncmp(variable->string, pair, n) && !variable->string[n])
			return true;
	return false;
}

/* The child shares our memory, so its environment is made and undone here. */
static pid_t
launch(const struct launch *l)
{
	scoped_strv struct strv env = {};
	char **ours = environ;

	for (char **pair = ours; *pair && l->p->env; pair++)
		if (!replaced(l->p->env, *pair))
			strv_add(&env, *pair);
	json_each (v, l->p->env)
		if (cJSON_IsString(v))
			strv_push(
			    &env, xformat("%s=%s", v->string, v->valuestring));
	if (l->p->env)
		environ = env.at;
	pid_t pid = os_start(become, l);
	environ = ours;
	return pid < 0 ? -errno : pid;
}

int
process_start(struct process *p)
{
	static void (*const ready[])(
	    void *, short) = { on_stdin, on_stdout, on_stderr };
	const bool wanted[] = { p->input != NULL, true, !p->sink };
	struct launch l = { .p = p };
	int err = p->argv[0] ? 0 : -ENOENT;

	await(!pause_state.is_active || fiber_stopped());
	if (pause_state.is_active)
		return -ECANCELED;
	loop_signal(SIGCHLD, reap);
	if (executor_grant()->foreign)
		memory_limit_start(kill_descendants);
	for (int i = 0; i < 3; i++) {
		int pair[2] = { -1, -1 };

		if (err == 0 && wanted[i])
			err = pipe_pair(pair);
		p->fds[i] = pair[i == 0];
		l.ends[i] = pair[i != 0];
	}
	pid_t pid = err < 0 ? err : launch(&l);
	err = pid < 0 ? pid : 0;
	for (int i = 0; i < 3; i++) {
		fd_drop(&l.ends[i]);
		if (err < 0)
			fd_drop(&p->fds[i]);
		if (p->fds[i] < 0)
			continue;
		fd_nonblock(p->fds[i]);
		p->watches[i] =
		    loop_watch(p->fds[i], i ? POLLIN : POLLOUT, ready[i], p);
	}
	if (err < 0)
		return err;
	p->pid = pid;
	p->next = running;
	running = p;
	remain = true;
	const char *label = p->label ? p->label : p->argv[0];
	free(pause_state.label);
	pause_state.label =
	    xstrndup(label, utf8_fit(label, strcspn(label, "\n"), LABEL_BYTES));
	return 0;
}

void
process_drain(struct process *p)
{
	for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
		for (int i = 0; i < DRAIN_BLOCKS && take(p, stream); i++)
			;
}

bool
process_wait(struct process *p, int64_t ms)
{
	if (ms > 0)
		await_for_unpaused(ms, p->exited || fiber_stopped());
	else
		await(p->exited || fiber_stopped());
	bool in_time = p->exited;
	if (!in_time) {
		kill(-p->pid, SIGTERM);
		/* A paused process must not run its handler, which could write.
		 */
		await_for(GRACE_MS, !remain || pause_state.is_active);
		kill(-p->pid, SIGKILL);
	}
	process_drain(p);
	return in_time;
}

bool
process_gave(const struct process *p, int code)
{
	return p->exited && WIFEXITED(p->status) &&
	    WEXITSTATUS(p->status) == code;
}

void
process_end(struct process *p)
{
	if (p->pid > 0) {
		if (!p->exited)
			kill(-p->pid, SIGKILL);
		for (int i = 0; i < 3; i++)
			hang_up(p, i);
		list_remove(running, p);
		p->pid = 0;
	}
	str_set(&p->kill_reason, NULL);
	buf_free(&p->out);
	buf_free(&p->err);
}
