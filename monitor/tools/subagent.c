/*
 * subagent.c - start a child agent and bring back its answer.
 *
 * Runs in:   monitor.
 * Distrusts: the model's arguments.
 */

#include "monitor/tools/subagent.h"

#include <sys/stat.h>

#include "lib/path.h"
#include "monitor/acp/client.h"
#include "monitor/config/cli.h"
#include "monitor/config/config.h"
#include "monitor/policy/hooks.h"
#include "monitor/session/lifetime.h"
#include "monitor/session/turn.h"
#include "monitor/store/db.h"
#include "monitor/tools/shell.h"
#include "monitor/tools/table.h"
#include "monitor/tools/tasks.h"
#include "monitor/tools/worktree.h"

#define KEPT "A subagent's changes are kept in %s"

struct errand {
	struct session *child;
	struct task *task; /* in the background */
	char *prompt;
	char *worktree, *cwd; /* its name, and the child's place in it */
	char *folder;         /* where it works, if it was given one */
	struct turn turn;
	bool begun, done;
};

static void
errand_free(struct errand *e)
{
	turn_free(&e->turn);
	free(e->prompt);
	free(e->worktree);
	free(e->cwd);
	free(e->folder);
	free(e);
}

const char *
subagent_cwd(const struct session *s)
{
	const char *folder = s->parent ? json_str(s->state, "folder") : NULL;

	return folder ? folder : s->ws->cwd;
}

static void
announce(struct session *child, const char *state)
{
	session_event(child->parent, "subagent",
	    json_obj("id", json_s(child->id), "label", json_s(child->label),
	        "state", json_s(state), NULL));
}

static void
work(void *arg)
{
	struct errand *e = arg;
	struct session *s = e->child;
	const char *type = json_text(s->role, "name");

	if (turn_begin(s, &e->turn)) {
		e->begun = true;
		hooks_run(s, "SubagentStart", type,
		    json_obj("subagentId", json_s(s->id), "subagentType",
		        json_s(type), "description", json_s(s->label), NULL),
		    NULL);
		session_chunk(s, "user_message_chunk", e->prompt);
		turn_prompt(
		    s, json_one(text_block(e->prompt)), e->prompt, NULL);
		turn_end(s);
	}
	e->begun = e->done = true;
}

/* Why an answer is less than was asked for, or NULL. */
static const char *
shortfall(const struct turn *t)
{
	return json_get(t->report, "limit") ? "stopped at its limit"
	    : str_eq(t->stop, "max_tokens") ? "cut off at its output limit"
	    : str_eq(t->stop, "refusal")    ? "refused by the model"
	                                    : NULL;
}

/* Runs the child to its end, reports into `out`, and returns how it ended. */
static const char *
supervise(struct errand *e, struct buf *out)
{
	struct session *child = e->child, *parent = child->parent;
	const struct turn *t = &e->turn;

	announce(child, "running");
	fiber_start(work, e, NULL);
	await(e->done || (e->begun && fiber_stopped()));
	child->stop = true;
	await(e->done);
	const char *state = t->error       ? "failed"
	    : str_eq(t->stop, "cancelled") ? "cancelled"
	                                   : "completed";
	if (e->task)
		e->task->poll = NULL;
	buf_cut(out, 0);
	buf_printf(out, "%s\n\nSubagent %s: %s%s%s.",
	    t->answer ? t->answer : "", child->id,
	    shortfall(t) ? shortfall(t) : state, t->error ? ": " : "",
	    t->error ? t->error : "");
	announce(child, state);
	session_close(child);
	const bool *stop = fiber_obey(NULL);
	if (e->worktree && worktree_finish(parent->ws, e->worktree)) {
		buf_printf(
		    out, "\nIts changes are kept in the worktree %s", e->cwd);
		if (parent->client && !parent->client->gone)
			session_notice(parent, KEPT, e->cwd);
		else
			say(KEPT, e->cwd);
	}
	fiber_obey(stop);
	errand_free(e);
	return state;
}

static void
supervise_aside(void *arg)
{
	struct errand *e = arg;
	struct session *parent = e->child->parent;
	struct task *task = e->task;

	task_finish(parent, task, supervise(e, &task->output));
}

static void
show_progress(struct task *t)
{
	const struct errand *e = t->arg;

	buf_cut(&t->output, 0);
	if (e->turn.answer)
		buf_printf(&t->output, "Its last words: %s", e->turn.answer);
}

static bool
is_child_paused(const struct task *t)
{
	const struct errand *e = t->arg;

	return shell_has_paused_command(e->child);
}

/* The stored state of a finished child of this session, or NULL. */
static cJSON *
recall(const struct session *s, const char *id)
{
	scoped_stmt sqlite3_stmt *q =
	    db_query("SELECT state FROM sessions "
	             "WHERE id = ? AND parent = ? AND "
	             "subagent",
	        "ss", id, s->id);

	list_each (each, sessions)
		if (str_eq(each->id, id))
			return NULL;
	return db_step(q) > 0
	    ? json_parse(db_text(q, 0), strlen(db_text(q, 0)), NULL)
	    : NULL;
}

/* The policy judges the type that will really run, by its one true name. */
static void
examine(struct call *c)
{
	const char *from = json_text(c->args, "resume_from");
	scoped_json cJSON *past = *from ? recall(c->session, from) : NULL;
	const char *type = json_str(past, "type");
	const char *asked = json_text(c->args, "subagent_type");
	scoped_free char *err = NULL;
	scoped_json cJSON *role = role_find(c->session,
	    *asked     ? asked
	        : type ? type
	               : "general-purpose",
	    &err);

	if (role)
		str_set(&c->subject, json_text(role, "name"));
	scoped_free char *name = xformat("Agent(%s)", json_text(role, "name"));
	if (*from && !type)
		call_fail(c, "This session has no finished subagent %s.", from);
	else if (!role)
		call_fail(c, "The subagent did not start: %s", err);
	else if (type && !str_eq(type, c->subject))
		call_fail(c, "Subagent %s is of type %s.", from, type);
	else if (!tool_listed(c->session, name))
		call_fail(c, "%s is not among this session's tools.", name);
}

static bool
room_for_child(const struct session *s)
{
	int64_t running = 0;

	list_each (each, sessions)
		running += each->parent == s;
	return running < config_int("subagents.max_concurrent");
}

static const char *
chosen(const struct call *c, const cJSON *role, const char *key)
{
	return *json_text(c->args, key) ? json_text(c->args, key)
	                                : json_str(role, key);
}

/* A resumed child gets its worktree back, or a new one if that has gone. */
static int
place(struct call *c, const cJSON *role, const cJSON *past, struct errand *e,
    char **err)
{
	struct session *s = c->session;
	const char *isolation = chosen(c, role, "isolation");
	const char *dir = json_str(past, "folder") ? json_str(past, "folder")
	                                           : json_text(c->args, "cwd");
	struct stat st;
	char id[37];

	uuid_new(id);
	if (isolation && !str_eq(isolation, "none") &&
	    !str_eq(isolation, "worktree"))
		return fail(err, "isolation is none or worktree");
	if (json_str(past, "worktree"))
		e->worktree = xstrdup(json_str(past, "worktree"));
	else if (str_eq(isolation, "worktree"))
		e->worktree = xformat("subagent-%s", id + 24);
	/* Another directory would be another, wider, sandbox. */
	scoped_free char *path = path_resolve(s->ws->cwd, dir);
	if (!path || !path_within(path, s->ws->cwd) || stat(path, &st) < 0 ||
	    !S_ISDIR(st.st_mode))
		return fail(
		    err, "cwd must be a directory within %s", s->ws->cwd);
	if (!str_eq(path, s->ws->cwd)) {
		if (e->worktree)
			return fail(err, "give either cwd or a worktree");
		e->folder = xstrdup(path);
	}
	if (!e->worktree)
		return 0;
	if (session_read_only(s))
		return fail(err, "a read-only session makes no worktree");
	e->cwd = worktree_create(s->ws, e->worktree, NULL, err);
	return e->cwd ? 0 : -EIO;
}

static struct session *
open_child(struct call *c, struct errand *e, char **err)
{
	struct session *s = c->session;
	const char *from = json_text(c->args, "resume_from");
	const char *model = chosen(c, NULL, "model");
	scoped_json cJSON *past = *from ? recall(s, from) : NULL;
	scoped_json cJSON *role = role_find(s, c->subject, err);
	const char *persona = chosen(c, past ? past : role, "persona");

	if (!role ||
	    (persona && role_adopt_persona(s, role, persona, err) < 0) ||
	    place(c, role, past, e, err) < 0)
		return NULL;
	if (!model && !*from)
		model = json_str(config_get("subagents.models"), c->subject);
	await(room_for_child(s) || fiber_stopped());
	struct session *child = NULL;
	if (fiber_stopped())
		fail(err, "cancelled");
	else
		child = session_open(&(struct session_spec){ .parent = s,
		                         .role = role,
		                         .model = model,
		                         .cwd = e->cwd,
		                         .resume = *from ? from : NULL },
		    err);
	if (!child && e->cwd && !*from) {
		const bool *stop = fiber_obey(NULL);

		worktree_finish(s->ws, e->worktree);
		fiber_obey(stop);
	}
	return child;
}

static void
run(struct call *c)
{
	struct errand *e = xalloc(sizeof(*e));
	scoped_free char *err = NULL;

	e->prompt = xstrdup(json_text(c->args, "prompt"));
	struct session *child = e->child = open_child(c, e, &err);
	if (!child) {
		call_fail(c, "The subagent did not start: %s", err);
		errand_free(e);
		return;
	}
	child->label = xstrdup(json_text(c->args, "description"));
	strv_extend(&child->only, &c->session->only);
	json_set(child->state, "type", json_s(c->subject));
	json_set(child->state, "folder", json_s(e->folder));
	json_set(child->state, "worktree", json_s(e->worktree));
	json_set(
	    child->state, "persona", json_s(json_str(child->role, "persona")));
	if (!json_bool(c->args, "background",
	        json_bool(child->role, "background", true)) ||
	    !config_bool("workflows.enabled")) {
		c->failed = !str_eq(supervise(e, &c->result), "completed");
		return;
	}
	e->task = task_add(c->session, "subagent", child->id, child->label);
	e->task->awaited = true;
	e->task->poll = show_progress;
	e->task->is_paused = is_child_paused;
	e->task->arg = e;
	fiber_start(supervise_aside, e, &e->task->stop);
	buf_printf(&c->result,
	    "Subagent %s is running. You will be told when it ends; "
	    "get_command_or_subagent_output waits for its answer.",
	    child->id);
}

static bool
offered(const struct session *s)
{
	return !s->parent && !cli.no_subagents &&
	    config_bool("subagents.enabled");
}

const struct tool tool_spawn_subagent = {
	.name = "spawn_subagent",
	.help = "Give a self-contained task to a child agent with a fresh "
	        "context. Use worktrees when several children write.",
	.kind = "other",
	.params = (const struct param[]){ { "prompt", P_STRING, true, NULL,
	                                      NULL },
	    { "description", P_STRING, true, "3-5 words", NULL },
	    { "subagent_type", P_STRING, false,
	        "general-purpose (default), explore, plan or a listed one",
	        NULL },
	    { "background", P_BOOLEAN, false, "Return an id at once (default)",
	        NULL },
	    { "isolation", P_STRING, false, NULL,
	        "\"enum\":[\"none\",\"worktree\"]" },
	    { "resume_from", P_STRING, false, "Id of a finished child", NULL },
	    { "persona", P_STRING, false, NULL, NULL },
	    { "cwd", P_STRING, false, "Its folder; not with a worktree", NULL },
	    { "model", P_STRING, false, NULL, NULL }, {} },
	.action = ACT_AGENT,
	.subject = "subagent_type",
	.parallel = true,
	.offered = offered,
	.absent = "subagents are off, or this is one and the depth limit is 1",
	.examine = examine,
	.run = run,
};
