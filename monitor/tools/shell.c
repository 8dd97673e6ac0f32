/*
 * shell.c - run_terminal_command.
 *
 * Runs in:   monitor; toolexec supervises the command.
 * Distrusts: the model's arguments and the executor's replies.
 */

#include "monitor/tools/shell.h"

#include "monitor/config/config.h"
#include "monitor/exec/pause.h"
#include "monitor/tools/subagent.h"
#include "monitor/tools/tasks.h"

#define TIMEOUT_MAX_MS 36000000

struct running_command {
	struct running_command *next;
	struct session *session;
	struct task *task; /* NULL unless it outlasts its call */
	struct job *job;
};

static struct running_command *running_commands;

bool
shell_has_paused_command(const struct session *s)
{
	list_each (command, running_commands)
		if (command->session == s && job_is_paused(command->job))
			return true;
	return false;
}

static bool
is_task_paused(const struct task *t)
{
	const struct running_command *command = t->arg;

	return job_is_paused(command->job);
}

static void
end_command(struct running_command *command)
{
	list_remove(running_commands, command);
	job_end(&command->job);
	free(command);
}

static cJSON *
fetch_output(struct task *t, const char *op)
{
	const struct running_command *r = t->arg;
	cJSON *reply =
	    job_call(r->job, json_obj("op", json_s(op), NULL), NULL, NULL);

	if (json_str(reply, "text") && !t->done) {
		buf_cut(&t->output, 0);
		buf_puts(&t->output, json_str(reply, "text"));
	}
	return reply;
}

static void
poll_output(struct task *t)
{
	cJSON_Delete(fetch_output(t, "output"));
}

static void
supervise(void *arg)
{
	struct running_command *command = arg;
	struct session *s = command->session;
	struct task *t = command->task;
	scoped_json cJSON *reply = fetch_output(t, "wait");
	const char *status = json_str(reply, "status");

	t->poll = NULL;
	end_command(command);
	fiber_obey(NULL);
	scoped_free char *report = jail_report(s->ws->jail);
	if (report)
		buf_printf(&t->output, "\n%s", report);
	task_finish(s, t, status ? status : "killed");
}

static void
keep_running(struct call *c, struct running_command *command, bool background)
{
	struct task *t =
	    task_add(c->session, "shell", NULL, json_text(c->args, "command"));

	job_publish_ports(command->job);
	command->task = t;
	t->awaited = background;
	t->poll = poll_output;
	t->is_paused = is_task_paused;
	t->arg = command;
	fiber_start(supervise, command, &t->stop);
	buf_printf(&c->result,
	    background ? "Started as task %s. You will be told when it ends."
	               : "\n[what it left running is task %s]",
	    t->id);
}

static void
show_output(void *call, const cJSON *event)
{
	call_progress(call, json_text(event, "text"));
}

static void
run(struct call *c)
{
	struct jail *jail = c->session->ws->jail;
	bool background = json_bool(c->args, "background", false);
	int64_t ms = json_int(c->args, "timeout", 0);
	scoped_free char *err = NULL;

	c->access.command = json_text(c->args, "command");
	c->access.background = background;
	struct job *job = job_start(jail, "toolexec", &c->access, &err);
	if (!job) {
		call_fail(c, "%s", err);
		return;
	}
	struct running_command *command = xalloc(sizeof(*command));
	*command = (struct running_command){
		.next = running_commands, .session = c->session, .job = job
	};
	running_commands = command;
	if (ms <= 0 && !background)
		ms = config_int("toolset.bash.timeout_secs") * 1000;
	cJSON *reply = job_call(job,
	    json_obj("op", json_s("shell"), "command",
	        json_s(json_text(c->args, "command")), "cwd",
	        json_s(subagent_cwd(c->session)), "timeoutMs",
	        json_n(ms > TIMEOUT_MAX_MS ? TIMEOUT_MAX_MS : (double)ms),
	        "limit",
	        json_n((double)config_int("toolset.bash.output_byte_limit")),
	        "temp", json_s(jail_temp(jail)), "background",
	        json_b(background), NULL),
	    show_output, c);
	bool left = json_bool(reply, "left", false);
	call_take(c, reply);
	if (left)
		keep_running(c, command, background);
	else
		end_command(command);
	scoped_free char *report = jail_report(jail);
	if (report)
		buf_printf(&c->result, "\n%s", report);
}

static void
examine(struct call *c)
{
	access_read(&c->question.wants, json_get(c->args, "grant"));
}

#define STRINGS "{\"type\":\"array\",\"items\":{\"type\":\"string\"}}"
#define FLAG "{\"type\":\"boolean\"}"

const struct tool tool_shell = {
	.name = "run_terminal_command",
	.help = "Run a bash command in the workspace, sandboxed, with no "
	        "terminal or input. cd and export do not carry over. Use the "
	        "file tools to read, search and edit.",
	.kind = "execute",
	.params = (const struct param[]){ { "command", P_STRING, true, NULL,
	                                      NULL },
	    { "description", P_STRING, false, "Why, in a few words", NULL },
	    { "timeout", P_INTEGER, false,
	        "ms until it is killed; default 120000", NULL },
	    { "background", P_BOOLEAN, false,
	        "Return a task id at once; for servers and long jobs", NULL },
	    { "grant", P_OBJECT, false,
	        "Only after the sandbox blocked it: the least extra access "
	        "to ask the user for",
	        "\"properties\":{\"read\":" STRINGS ",\"write\":" STRINGS
	        ",\"sockets\":" STRINGS ",\"hosts\":" STRINGS
	        ",\"env\":" STRINGS ",\"hostNetwork\":" FLAG
	        ",\"unconfined\":" FLAG "}" },
	    {} },
	.action = ACT_SHELL,
	.subject = "command",
	.examine = examine,
	.run = run,
};
