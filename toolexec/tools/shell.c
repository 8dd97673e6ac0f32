/*
 * shell.c - supervise one shell command, or one hook.
 *
 * Runs in:   toolexec, which reaps all that the command starts.
 * Distrusts: the command and its output.
 */

#include <sys/wait.h>

#include "lib/path.h"
#include "lib/text.h"
#include "sandbox/os.h"
#include "toolexec/process.h"
#include "toolexec/tools/capture.h"
#include "toolexec/tools/ops.h"
#include "toolexec/tools/stale_files.h"

#define LIVE_MS 50
#define LIVE_BYTES (8 * KIB)
#define STRAGGLER_MS 25 /* for the likes of >(tee log) to finish */
#define COMMAND_BYTES (128 * KIB - 1) /* the kernel's, for one argument */
#define HOOK_BYTES (4 * MIB)

/* Nobody is there to page, type a password or close an editor. */
static const char *const unattended[][2] = { { "PAGER", "cat" },
	{ "GIT_PAGER", "cat" }, { "MANPAGER", "cat" }, { "GIT_EDITOR", "true" },
	{ "GIT_TERMINAL_PROMPT", "0" }, { "TERM", "dumb" },
	{ "DEBIAN_FRONTEND", "noninteractive" } };

/* An executor runs one command in its life. */
static struct {
	cJSON *args;
	struct process process;
	struct capture output;
	struct stale_check stale;
	struct request *watcher;
	struct watch *timer;
	struct buf live;
	bool skipped;
} shell;

static void
send_live(UNUSED void *arg)
{
	scoped_buf struct buf text = {};
	size_t n = shell.live.len;
	uint32_t code;

	/* Half a character waits for its other half. */
	size_t last = n ? utf8_fit(shell.live.data, n, n - 1) : 0;
	if (!utf8_next(buf_str(&shell.live) + last, n - last, &code))
		n = last;
	loop_drop(&shell.timer);
	buf_puts(&text, shell.skipped ? "\n[...]\n" : "");
	text_scrub(&text, shell.live.data, n);
	buf_shift(&shell.live, n);
	shell.skipped = false;
	if (shell.watcher)
		executor_event(
		    shell.watcher, json_obj("text", json_s(text.data), NULL));
}

static void
on_output(UNUSED void *arg, const char *data, size_t len)
{
	capture_add(&shell.output, data, len);
	if (!shell.watcher)
		return;
	if (shell.live.len + len > LIVE_BYTES) {
		size_t skip = len > LIVE_BYTES ? len - LIVE_BYTES : 0;

		buf_cut(&shell.live, 0);
		data += skip;
		len -= skip;
		shell.skipped = true;
	}
	buf_add(&shell.live, data, len);
	if (!shell.timer)
		shell.timer = loop_timer(LIVE_MS, send_live, NULL);
}

static int
start_shell(void)
{
	scoped_json cJSON *env = json_empty();
	const char *argv[] = { executor_program("bash"), "-c", "--",
		json_text(shell.args, "command"), NULL };

	for (size_t i = 0; i < COUNT(unattended); i++)
		json_set(env, unattended[i][0], json_s(unattended[i][1]));
	shell.output.limit = (size_t)json_int(shell.args, "limit", 0);
	shell.output.temp = json_text(shell.args, "temp");
	shell.process = (struct process){ .argv = argv,
		.label = json_text(shell.args, "command"),
		.cwd = json_str(shell.args, "cwd"),
		.env = env,
		.sink = on_output };
	int err = process_start(&shell.process);
	shell.process.argv = NULL;
	shell.process.env = NULL;
	return err;
}

/* Awaits the shell, and says how it ended. */
static char *
await_shell(bool *in_time)
{
	int64_t ms = json_int(shell.args, "timeoutMs", 0);

	*in_time = process_wait(&shell.process, ms);
	if (shell.process.kill_reason) {
		*in_time = false;
		return xformat("killed (%s)", shell.process.kill_reason);
	}
	if (!*in_time && fiber_stopped())
		return xstrdup("killed (cancelled)");
	if (!*in_time)
		return xformat(
		    "killed (timed out after %lld ms)", (long long)ms);
	if (WIFSIGNALED(shell.process.status))
		return xformat(
		    "killed (signal %d)", WTERMSIG(shell.process.status));
	return xformat("%d", WEXITSTATUS(shell.process.status));
}

static cJSON *
output_text(const char *heading)
{
	scoped_buf struct buf text = {};
	scoped_free char *blocked = NULL;

	process_drain(&shell.process);
	if (heading)
		buf_printf(&text, "exit: %s\n", heading);
	capture_show(&shell.output, &text);
	if (shell.process.exited)
		blocked = stale_check_finish(&shell.stale, buf_str(&text));
	if (shell.process.exited && !blocked)
		blocked =
		    (process_gave(&shell.process, 0) ? executor_explain_success
		                                     : executor_explain)(
		        json_text(shell.args, "command"), buf_str(&text));
	if (blocked)
		buf_printf(&text, "\n%s", blocked);
	return json_s(buf_str(&text));
}

cJSON *
op_shell(struct request *r)
{
	const char *workspace = executor_grant()->cwd;
	bool in_time;

	if (shell.args)
		return json_failure("this executor has run its command");
	if (strlen(json_text(r->args, "command")) > COMMAND_BYTES)
		return json_failure("The command is longer than 128 KiB. Write "
		                    "it to a file and run that.");
	if (os_isolated() && path_within(workspace, "/dev/shm"))
		return json_failure(
		    "Commands have a /dev/shm of their own, so they cannot see "
		    "%s. Move the workspace elsewhere.",
		    workspace);
	shell.args = json_copy(r->args);
	stale_check_begin(&shell.stale, json_text(shell.args, "command"));
	int err = start_shell();
	if (err < 0)
		return json_failure("cannot run bash: %s", strerror(-err));
	if (json_bool(r->args, "background", false))
		return json_obj("text", json_s(""), "left", json_b(true), NULL);
	shell.watcher = r;
	scoped_free char *status = await_shell(&in_time);
	if (in_time && processes_remain())
		await_for(STRAGGLER_MS, !processes_remain());
	shell.watcher = NULL;
	cJSON *text = output_text(status);
	capture_reset(&shell.output);
	return json_obj("text", text, "failed", json_b(!in_time), "left",
	    json_b(in_time && processes_remain()), NULL);
}

cJSON *
op_output(UNUSED struct request *r)
{
	if (!shell.process.pid)
		return json_failure("no command was started");
	return json_obj("text", output_text(NULL), NULL);
}

cJSON *
op_wait(UNUSED struct request *r)
{
	bool in_time;

	if (!shell.process.pid)
		return json_failure("no command was started");
	scoped_free char *status = await_shell(&in_time);
	if (in_time)
		await(!processes_remain() || fiber_stopped());
	cJSON *state = !in_time ? json_s(status)
	    : shell.process.kill_reason
	    ? json_f("killed (%s)", shell.process.kill_reason)
	    : fiber_stopped() ? json_s("killed (cancelled)")
	    : json_bool(shell.args, "background", false)
	    ? json_f("exit %s", status)
	    : json_s("completed");
	return json_obj("text", output_text(NULL), "status", state, NULL);
}

static cJSON *
scrubbed(const struct buf *b)
{
	scoped_buf struct buf text = {};

	text_scrub(&text, b->data, b->len);
	return json_s(buf_str(&text));
}

cJSON *
op_command(struct request *r)
{
	const char *text = json_str(r->args, "shell");
	const char *bash[] = { executor_program("bash"), "-c", "--", text,
		NULL };
	scoped_strv struct strv argv = {};

	json_strings(json_get(r->args, "argv"), &argv);
	scoped_process struct process p = {
		.argv = argv.count ? (const char *const *)argv.at : bash,
		.label = json_str(r->args, "label"),
		.cwd = json_str(r->args, "cwd"),
		.env = json_get(r->args, "env"),
		.input = json_str(r->args, "stdin"),
		.input_len = strlen(json_text(r->args, "stdin")),
		.max = HOOK_BYTES,
	};
	int err = process_start(&p);
	if (err < 0)
		return json_failure("cannot run it: %s", strerror(-err));
	bool in_time = process_wait(&p, json_int(r->args, "timeoutMs", 0));
	if (p.kill_reason)
		return json_failure("it was killed because %s", p.kill_reason);
	if (p.full)
		return json_failure("it printed more than 4 MiB");
	scoped_free char *blocked = process_gave(&p, 0)
	    ? NULL
	    : executor_explain(
	          argv.count ? argv.at[0] : json_text(r->args, "shell"),
	          buf_str(&p.err));
	bool exited = in_time && WIFEXITED(p.status);
	int signo = in_time ? WTERMSIG(p.status) : SIGKILL;
	return json_obj(exited ? "exit" : "signal",
	    json_n(exited ? WEXITSTATUS(p.status) : signo), "timedOut",
	    json_b(!in_time), "stdout", scrubbed(&p.out), "stderr",
	    scrubbed(&p.err), "blocked", json_s(blocked), NULL);
}

cJSON *
op_explain(struct request *r)
{
	scoped_free char *blocked = executor_explain(
	    json_text(r->args, "command"), json_text(r->args, "output"));

	return json_obj("blocked", json_s(blocked), NULL);
}
