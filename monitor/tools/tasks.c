/*
 * tasks.c - work that goes on in the background.
 *
 * Runs in:   monitor.
 * Distrusts: the model's arguments.
 */

#include "monitor/tools/tasks.h"

#include "lib/text.h"
#include "monitor/acp/client.h"
#include "monitor/config/cli.h"
#include "monitor/policy/hooks.h"
#include "monitor/session/turn.h"

#define LABEL_BYTES 120
#define NOTICE_BYTES 2000 /* output this short comes with the notice */
#define WAIT_MS 30000
#define WAIT_MAX_MS 3600000
#define LAST_WAIT_S 600

struct task *
task_add(struct session *s, const char *kind, const char *id, const char *label)
{
	struct task *t = xalloc(sizeof(*t)), **end = &s->tasks;
	size_t line = strcspn(label, "\n");
	size_t n = utf8_fit(label, line, LABEL_BYTES);
	char made[37];

	/* Not a counter: a resumed transcript names earlier runs' tasks. */
	uuid_new(made);
	t->id = id ? xstrdup(id) : xformat("task-%s", made + 30);
	t->label = xformat("%.*s%s", (int)n, label, label[n] ? " ..." : "");
	t->kind = kind;
	while (*end)
		end = &(*end)->next;
	return *end = t;
}

static bool
task_is_paused(const struct task *t)
{
	return t->poll && t->is_paused(t);
}

static bool
has_news(const struct session *s)
{
	list_each (t, s->tasks)
		if (t->awaited && t->done && !t->announced && !t->stop)
			return true;
	return false;
}

static void
wake(void *arg)
{
	struct session *s = arg;
	bool was_busy = s->turn != NULL;
	struct turn t = {};

	await(!s->turn);
	/* A person who has just cancelled wants quiet. */
	if (has_news(s) && !(was_busy && s->stop) && turn_begin(s, &t)) {
		turn_prompt(s, NULL, NULL, NULL);
		turn_end(s);
	}
	if (t.error)
		session_notice(s, "%s", t.error);
	turn_free(&t);
	s->holds--;
}

void
task_finish(struct session *s, struct task *t, const char *status)
{
	t->done = true;
	str_set(&t->status, status);
	if (t->stop)
		return;
	session_notice(s, "Task \"%s\": %s", t->label, status);
	hooks_notify(s, "task_complete", t->label);
	/* Other clients could neither show nor cancel a turn not their own. */
	if (!s->parent && session_attended(s) && s->client->ours) {
		s->holds++;
		fiber_start(wake, s, NULL);
	}
}

void
tasks_report(struct session *s)
{
	list_each (t, s->tasks) {
		if (t->done && !t->announced)
			session_remind(s,
			    "Background task %s (%s) ended: %s.\n%s", t->id,
			    t->label, t->status,
			    t->output.len <= NOTICE_BYTES
			        ? buf_str(&t->output)
			        : "get_command_or_subagent_output has its "
			          "output.");
		t->announced = t->done;
	}
}

/* A command may never end; children do, and one request serves for them all. */
static bool
worth_waiting(const struct session *s)
{
	bool news = has_news(s);

	list_each (t, s->tasks)
		if (t->awaited && !t->done &&
		    (s->parent || !task_is_paused(t)) &&
		    (!news || str_eq(t->kind, "subagent")))
			return true;
	return false;
}

bool
tasks_want_more(struct session *s)
{
	int64_t most = cli.background_wait ? cli.background_wait : LAST_WAIT_S;

	if ((session_attended(s) && !s->parent) || cli.no_wait_for_background)
		return has_news(s);
	await_for(most * 1000, !worth_waiting(s) || s->stop);
	if (!has_news(s) && !s->stop && worth_waiting(s))
		session_notice(s,
		    "Background work is still running after %lld s, and is "
		    "ended.",
		    (long long)most);
	return has_news(s);
}

void
tasks_close(struct session *s)
{
	list_each (t, s->tasks)
		t->stop = true;
	for (struct task *t; (t = s->tasks);) {
		t->stop = true;
		await(t->done);
		s->tasks = t->next;
		free(t->id);
		free(t->label);
		free(t->status);
		buf_free(&t->output);
		free(t);
	}
}

/* The latest of that id: a resumed subagent keeps its own. */
static struct task *
task_find(const struct session *s, const char *id)
{
	struct task *found = NULL;

	list_each (t, s->tasks)
		if (str_eq(t->id, id))
			found = t;
	return found;
}

static struct task *
task_kill(struct session *s, const char *id)
{
	struct task *t = task_find(s, id);

	if (t) {
		t->stop = true;
		fiber_progress();
		await(t->done);
	}
	return t;
}

static void
describe(struct call *c, struct task *t, bool with_output)
{
	if (with_output && t->poll && !t->done)
		t->poll(t);
	buf_printf(&c->result, "%s%s (%s): %s\n", c->result.len ? "\n" : "",
	    t->id, t->label,
	    t->done                 ? t->status
	        : task_is_paused(t) ? "paused until plan mode ends"
	                            : "running");
	if (with_output)
		buf_puts(&c->result, buf_str(&t->output));
	t->announced |= t->done && with_output;
}

/* Fails the call if one of the tasks that it names does not exist. */
static bool
named(struct call *c, struct strv *ids)
{
	json_strings(json_get(c->args, "task_ids"), ids);
	json_strings(json_get(c->args, "task_id"), ids);
	strv_each (id, ids)
		if (!task_find(c->session, id))
			call_fail(c,
			    "There is no task %s. Tasks end with the session.",
			    id);
	return !c->failed;
}

/* Waiting for a paused task could only time out. */
static bool
is_wait_over(const struct session *s, const struct strv *ids, bool any)
{
	bool has_running_task = false;

	strv_each (id, ids) {
		const struct task *t = task_find(s, id);

		if (t->done && any)
			return true;
		has_running_task |= !t->done && !task_is_paused(t);
	}
	return !has_running_task;
}

static void
show_when_done(struct call *c, int64_t ms, bool any)
{
	struct session *s = c->session;
	scoped_strv struct strv ids = {};

	if (!named(c, &ids))
		return;
	ms = json_int(c->args, "timeout_ms", ms);
	await_for(ms > WAIT_MAX_MS ? WAIT_MAX_MS : ms,
	    is_wait_over(s, &ids, any) || fiber_stopped());
	strv_each (id, &ids)
		describe(c, task_find(s, id), true);
	list_each (t, ids.count ? NULL : s->tasks)
		describe(c, t, false);
	if (!s->tasks)
		buf_puts(&c->result, "There are no tasks.");
}

static void
run_output(struct call *c)
{
	show_when_done(c, 0, false);
}

static void
run_wait(struct call *c)
{
	show_when_done(c, WAIT_MS, json_is(c->args, "mode", "wait_any"));
}

static void
run_kill(struct call *c)
{
	scoped_strv struct strv ids = {};

	if (named(c, &ids))
		strv_each (id, &ids)
			describe(c, task_kill(c->session, id), true);
}

static void
kill_by_person(struct session *s, const char *id, struct command_result *out)
{
	const struct task *t = task_kill(s, id);

	if (t)
		buf_printf(&out->text, "%s: %s", t->id, t->status);
	else
		fail(&out->error,
		    "usage: /kill ID, with an ID that /tasks lists");
}

const struct command command_kill = { "kill", NULL, "ID",
	"Stop a background task", kill_by_person };

#define IDS "\"items\":{\"type\":\"string\"}"

const struct tool tool_task_output = {
	.name = "get_command_or_subagent_output",
	.help = "Get the state and output of background tasks. With no ids, "
	        "list them.",
	.kind = "other",
	.params =
	    (const struct param[]){ { "task_ids", P_ARRAY, false, NULL, IDS },
	        { "timeout_ms", P_INTEGER, false,
	            "Wait up to this long for them to end", NULL },
	        {} },
	.action = ACT_NONE,
	.run = run_output,
};

const struct tool tool_task_wait = {
	.name = "wait_commands_or_subagents",
	.help = "Wait for tasks to end, 30 s by default, and get their output.",
	.kind = "other",
	.params =
	    (const struct param[]){ { "task_ids", P_ARRAY, true, NULL, IDS },
	        { "mode", P_STRING, false, NULL,
	            "\"enum\":[\"wait_all\",\"wait_any\"]" },
	        { "timeout_ms", P_INTEGER, false, NULL, NULL }, {} },
	.action = ACT_NONE,
	.run = run_wait,
};

const struct tool tool_task_kill = {
	.name = "kill_command_or_subagent",
	.help = "Stop a background task.",
	.kind = "other",
	.params =
	    (const struct param[]){
	        { "task_id", P_STRING, true, NULL, NULL }, {} },
	.action = ACT_NONE,
	.run = run_kill,
};
