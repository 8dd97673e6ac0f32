/*
 * run.c - run one command as an approved shell call would run.
 *
 * Runs in:   manage.
 * Distrusts: the command and its output.
 */

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "frontend/manage/sandbox/sandbox.h"
#include "lib/fiber.h"
#include "lib/path.h"
#include "lib/text.h"
#include "monitor/exec/job.h"
#include "monitor/workspace.h"

#define CHUNK (64 * KIB)
#define OPEN_POLL_MS 2
#define NOT_RUN 125 /* as env(1) has it */

/*
 * A command never gets the terminal, so its three streams are FIFOs in the
 * session's temp, and we copy.
 */
static const char wrapper[] =
    "d=$1; shift; exec \"$@\" >\"$d/1\" 2>\"$d/2\" <\"$d/0\"";

struct output {
	int from, to;
	struct watch *watch;
	struct buf held; /* the start of a character */
	struct buf tail;
};

struct input {
	char *fifo;
	bool over, done;
};

/* Whether there may be more. */
static bool
copy_out(struct output *o)
{
	scoped_buf struct buf inert = {};
	struct buf *b = &o->held;
	ssize_t n = read(o->from, buf_room(b, CHUNK), CHUNK);

	buf_cut(b, b->len + (size_t)(n > 0 ? n : 0));
	size_t len = b->len;
	if (isatty(o->to)) {
		if (n > 0 && (b->data[len - 1] & 0x80))
			len = utf8_fit(b->data, len, len - 1);
		text_inert(&inert, b->data, len);
	}
	if (write_all(o->to, inert.len ? inert.data : b->data,
	        inert.len ? inert.len : len) < 0) {
		sandbox_stop(SIGPIPE);
		loop_drop(&o->watch);
	}
	buf_add(&o->tail, b->data, len);
	buf_shift(&o->tail, o->tail.len > CHUNK ? o->tail.len - CHUNK : 0);
	buf_shift(b, len);
	return n > 0;
}

static void
on_output(void *arg, UNUSED short revents)
{
	copy_out(arg);
}

static void
on_ready(void *arg, UNUSED short revents)
{
	*(bool *)arg = true;
}

static bool
ready_for(int fd, short events)
{
	bool ready = false;
	struct watch *w = loop_watch(fd, events, on_ready, &ready);

	await(ready || fiber_stopped());
	loop_drop(&w);
	return !fiber_stopped();
}

static void
copy_in(void *arg)
{
	struct input *in = arg;
	scoped_fd int to = -1;
	char data[4 * KIB];
	ssize_t n = 0, sent = 0;

	/* It opens once the command has opened the other end. */
	while (!in->over &&
	    (to = open(
	         in->fifo, O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC)) < 0)
		await_for(OPEN_POLL_MS, in->over);
	while (sent >= 0 && ready_for(STDIN_FILENO, POLLIN) &&
	    (n = read(STDIN_FILENO, data, sizeof(data))) > 0)
		for (ssize_t at = 0; at < n && sent >= 0; at += sent)
			sent = ready_for(to, POLLOUT)
			    ? write(to, data + at, (size_t)(n - at))
			    : -1;
	in->done = true;
}

static char *
make_fifo(const char *dir, int number)
{
	char *path = xformat("%s/%d", dir, number);

	if (mkfifo(path, 0600) < 0)
		die("cannot make %s: %s", path, strerror(errno));
	return path;
}

/* Opened for writing too, it reports no end before the command has started. */
static void
output_open(struct output *o, const char *dir, int to)
{
	scoped_free char *path = make_fifo(dir, to);

	*o = (struct output){
		.from = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC), .to = to
	};
	if (o->from < 0)
		die("cannot open %s: %s", path, strerror(errno));
	o->watch = loop_watch(o->from, POLLIN, on_output, o);
}

/* What runs on in the background could keep the FIFO full for ever. */
static void
output_close(struct output *o)
{
	for (size_t n = 0; n <= MIB / CHUNK && copy_out(o); n++)
		continue;
	loop_drop(&o->watch);
	fd_drop(&o->from);
	buf_free(&o->held);
}

static void
say_lines(const char *text)
{
	scoped_strv struct strv lines = {};

	strv_split(&lines, text, "\n");
	strv_each (line, &lines)
		say("%s", line);
}

static cJSON *
request_for(const char *dir, char **command)
{
	scoped_strv struct strv argv = {};
	const char *start[] = { "/bin/sh", "-c", wrapper, "bulkhead", dir };

	for (size_t i = 0; i < COUNT(start); i++)
		strv_add(&argv, start[i]);
	for (; *command; command++)
		strv_add(&argv, *command);
	return json_obj(
	    "op", json_s("command"), "argv", json_strv(&argv), NULL);
}

static int
conclude(
    struct job *job, const cJSON *reply, char **command, const char *errors)
{
	int64_t status =
	    json_int(reply, "exit", 128 + json_int(reply, "signal", 0));
	scoped_free char *text = strv_join(&(struct strv){ command, 0 }, " ");

	if (json_str(reply, "error") && !fiber_stopped())
		say("%s", json_str(reply, "error"));
	if (json_str(reply, "error"))
		return NOT_RUN;
	say_lines(json_str(reply, "stderr"));
	if (status == 0 || fiber_stopped())
		return (int)status;
	scoped_json cJSON *cause = job_call(job,
	    json_obj("op", json_s("explain"), "command", json_s(text), "output",
	        json_s(errors), NULL),
	    NULL, NULL);
	say_lines(json_str(cause, "blocked"));
	return (int)status;
}

static int
attend(struct job *job, const char *temp, char **command)
{
	scoped_free char *dir = path_join(temp, ".streams");
	struct output out, errors;

	if (mkdir(dir, 0700) < 0)
		die("cannot make %s: %s", dir, strerror(errno));
	struct input in = { .fifo = make_fifo(dir, STDIN_FILENO) };
	output_open(&out, dir, STDOUT_FILENO);
	output_open(&errors, dir, STDERR_FILENO);
	fiber_start(copy_in, &in, &in.over);
	scoped_json cJSON *reply =
	    job_call(job, request_for(dir, command), NULL, NULL);
	in.over = true;
	fiber_progress();
	await(in.done);
	free(in.fifo);
	output_close(&out);
	output_close(&errors);
	int status = conclude(job, reply, command, buf_str(&errors.tail));
	buf_free(&out.tail);
	buf_free(&errors.tail);
	return status;
}

static enum host_answer
decide_host(void *workspace, const char *host, UNUSED const char *requester)
{
	return sandbox_decide_host(*(struct workspace **)workspace, host);
}

/* Deny rules bind the command as in a session; no other rule applies. */
static struct job *
start_command(struct workspace *w, const char *text, char **err)
{
	struct access access = { .class = ACCESS_SHELL, .command = text };
	struct job *job = NULL;

	policy_hide(w->policy, true, &access);
	scoped_free char *refusal = sandbox_find_unenforced_rule(w);
	if (refusal)
		fail(err, "%s", refusal);
	else
		job = job_start(w->jail, "toolexec", &access, err);
	access_free(&access);
	return job;
}

int
sandbox_run(const char *profile, char **command)
{
	scoped_strv struct strv words = {};
	struct workspace *w = NULL;

	for (char **word = command; *word; word++)
		strv_add(&words, *word);
	scoped_free char *text = strv_join(&words, " "), *err = NULL;
	w = workspace_open(&(struct jail_spec){ .cwd = ".",
	                       .profile = profile,
	                       .ask_host = decide_host,
	                       .arg = &w },
	    &err);
	struct job *job = w ? start_command(w, text, &err) : NULL;
	int status = job ? attend(job, jail_temp(w->jail), command) : NOT_RUN;

	if (!job)
		say("%s", err);
	job_end(&job);
	scoped_free char *report = w ? jail_report(w->jail) : NULL;
	say_lines(report);
	workspace_close(&w);
	return status;
}
