/*
 * lifetime.c - open and close sessions.
 *
 * Runs in:   monitor.
 * Distrusts: nobody.
 */

#include "monitor/session/lifetime.h"

#include "monitor/acp/client.h"
#include "monitor/config/cli.h"
#include "monitor/config/config.h"
#include "monitor/policy/events.h"
#include "monitor/policy/trust.h"
#include "monitor/session/agent.h"
#include "monitor/session/transcript.h"
#include "monitor/store/db.h"
#include "monitor/store/lock.h"
#include "monitor/store/lookup.h"
#include "monitor/tools/files.h"
#include "monitor/tools/lsp.h"
#include "monitor/tools/mcp.h"
#include "monitor/tools/plan.h"
#include "monitor/tools/rewind.h"
#include "monitor/tools/sandbox_access.h"
#include "monitor/tools/state.h"
#include "monitor/tools/tasks.h"
#include "monitor/tools/worktree.h"

struct session *sessions;

/* A session that session_open() has listed but not yet set up. */
static struct opening {
	struct opening *next;
	const struct session *session;
} *openings;

struct session *
session_top(struct session *s)
{
	return s->parent ? s->parent : s;
}

static bool
is_opening(const char *id)
{
	list_each (opening, openings)
		if (!opening->session->parent &&
		    str_eq(opening->session->id, id))
			return true;
	return false;
}

struct session *
session_find(const char *handle)
{
	await(!is_opening(handle));
	list_each (s, sessions)
		if (!s->parent && !s->closing &&
		    (str_eq(s->handle, handle) || str_eq(s->id, handle)))
			return s;
	return NULL;
}

char *
session_dir(const struct session *s)
{
	return lookup_dir(s->ws->cwd, s->id);
}

static void
on_workspace_change(void *session)
{
	mcp_refresh(session);
	lsp_refresh(session);
}

static int
enter(struct session *s, const char *cwd, char **err)
{
	struct jail_spec spec = { .cwd = cwd,
		.session = s->id,
		.profile = s->parent ? jail_profile(s->parent->ws->jail)
		                     : json_str(s->state, "profile"),
		.parent = s->parent ? s->parent->ws->jail : NULL,
		.ask_host = sandbox_ask_host,
		.notify = sandbox_notify,
		.arg = s };
	struct workspace *ws = s->parent
	    ? workspace_open_child(s->parent->ws, &spec, err)
	    : workspace_open(&spec, err);

	if (!ws)
		return -EINVAL;
	workspace_close(&s->ws);
	s->ws = ws;
	ws->on_change = on_workspace_change;
	return 0;
}

/* Other clients cannot be asked before they know the session. */
static int
offer_trust(struct session *s, char **err)
{
	if (s->ws->trusted || s->parent || (trust_forbidden() && !cli.trust) ||
	    !(cli.trust || (s->client->front && s->client->attended)))
		return 0;
	scoped_free char *what = trust_describe(s->ws->found);
	if (cli.trust && !s->client->attended)
		say("trusting this project's settings:\n%s", what);
	else if (!cli.trust && !session_ask_trust(s))
		return 0;
	if (trust_grant(s->ws->root, s->ws->found, err) < 0)
		return -EINVAL;
	/* Its sandbox profiles count now, so the jail is made anew too. */
	return enter(s, s->ws->cwd, err);
}

static int
place(struct session *s, const struct session_spec *spec, const char *cwd,
    char **err)
{
	const char *stored = json_str(s->state, "profile");
	const char *asked = cli.sandbox ? cli.sandbox : getenv("GROK_SANDBOX");

	if (s->parent && (!cwd || str_eq(cwd, s->parent->ws->cwd))) {
		s->ws = s->parent->ws;
		return 0;
	}
	if (stored && asked && *asked && strcasecmp(stored, asked) != 0)
		return fail(err,
		    "that session keeps its sandbox profile, %s; start a new "
		    "session to use %s",
		    stored, asked);
	if (enter(s, cwd, err) < 0)
		return -EINVAL;
	if (spec->worktree) {
		scoped_free char *path = worktree_create(s->ws,
		    *spec->worktree ? spec->worktree : s->id + 24,
		    cli.worktree_ref, err);

		if (!path || enter(s, path, err) < 0)
			return -EINVAL;
	}
	return offer_trust(s, err);
}

static void
name_plan(struct session *s)
{
	scoped_free char *dir = session_dir(s);

	free((char *)s->stance.plan_path);
	s->stance.plan_path = s->parent ? NULL : xformat("%s/plan.md", dir);
}

/* Makes `s` a fork of the session `id`, which worked in `cwd`. Awaits. */
static int
branch(struct session *s, const char *id, const char *cwd, char **err)
{
	scoped_free char *from = lookup_dir(cwd, id), *to = session_dir(s);

	if (transcript_copy(s, id) < 0)
		return fail(err, "%s", db_error());
	lookup_copy_plan(from, to);
	/* Anywhere else they would name the files of the old checkout. */
	scoped_free char *why =
	    str_eq(cwd, s->ws->cwd) ? snapshots_copy(id, s->id) : NULL;
	if (why)
		session_notice(s, "/rewind may miss earlier changes: %s", why);
	return 0;
}

static int
begin(struct session *s, const struct session_spec *spec, char **err)
{
	scoped_free char *cwd = xstrdup(spec->cwd);

	if (spec->id && !uuid_valid(spec->id))
		return fail(err, "a session's id is a UUID, not %s", spec->id);
	if (spec->id && transcript_exists(spec->id))
		return fail(err, "session %s exists already; resume it with -r",
		    spec->id);
	if (db_open() < 0 ||
	    (spec->resume &&
	        transcript_load(s, spec->resume, spec->fork, &cwd, err) < 0))
		return *err ? -EIO : fail(err, "%s", db_error());
	bool moved = spec->resume && !s->parent && access(cwd, F_OK) < 0;
	if (moved && !spec->fork)
		return fail(err,
		    "that session worked in %s, which is gone; add "
		    "--fork-session to go on here",
		    cwd);
	if (moved)
		session_remind(s, "The workspace is no longer at %s.", cwd);
	if (place(s, spec, s->parent || moved ? spec->cwd : cwd, err) < 0 ||
	    (!s->parent && workspace_retain_rules(s->ws, err) < 0))
		return -EINVAL;
	json_set(s->state, "profile", json_s(jail_profile(s->ws->jail)));
	name_plan(s);
	if (session_configure(s, spec, err) < 0)
		return -EINVAL;
	if (spec->fork && branch(s, spec->resume, cwd, err) < 0)
		return -EIO;
	/* The plan of a fork or an import has a new path. */
	if (spec->resume && s->stance.planning && !s->parent)
		plan_remind(s, true);
	if (s->row && transcript_mend(s) < 0)
		return fail(err, "%s", db_error());
	return 0;
}

struct session *
session_open(const struct session_spec *spec, char **err)
{
	struct session *s = xalloc(sizeof(*s));
	const char *id = spec->resume && !spec->fork ? spec->resume : spec->id;

	*s = (struct session){ .client = spec->client,
		.parent = spec->parent,
		.role = json_copy(spec->role),
		.state = json_empty(),
		.options =
		    spec->options ? json_copy(spec->options) : json_empty(),
		.holds = 1,
		.next = sessions };
	uuid_new(s->id);
	if (id && uuid_valid(id))
		memcpy(s->id, id, sizeof(s->id));
	memcpy(s->handle, s->id, sizeof(s->id));
	sessions = s;
	struct opening opening = { openings, s };
	openings = &opening;
	int failed = begin(s, spec, err);
	if (!failed && !s->parent) {
		mcp_start(s);
		hooks_session_start(s, spec->resume ? "load" : "new");
	}
	list_remove(openings, &opening);
	s->holds--;
	if (!failed && s->closing)
		failed = fail(err, "the session was closed");
	else if (failed && !s->closing)
		session_close(s);
	return failed ? NULL : s;
}

/* Ends what belongs to the conversation rather than to the workspace. */
static void
leave_conversation(struct session *s)
{
	tasks_close(s);
	snapshots_close(s);
	files_close(s);
	agent_end(&s->agent);
	transcript_unexport(s);
	transcript_release(s);
	strv_free(&s->reminders);
}

int
session_renew(struct session *s, bool copy, char **err)
{
	static const char *const ended[] = { "todos", "spend", "named",
		"rewound", "recalled", "told", "planned" };
	scoped_free char *old = xstrdup(s->id);
	int64_t row = s->row;

	if (!copy)
		hooks_session_end(s, "clear");
	/* The old one stays ours until the copy is made. */
	s->row = 0;
	leave_conversation(s);
	uuid_new(s->id);
	if (copy && row && branch(s, old, s->ws->cwd, err) < 0) {
		memcpy(s->id, old, sizeof(s->id));
		s->row = row;
		return -EIO;
	}
	store_unlock(row);
	name_plan(s);
	if (copy && s->stance.planning)
		plan_remind(s, true);
	if (copy)
		return 0;
	s->seq = s->context = 0;
	str_set(&s->title, NULL);
	if (session_set_planning(s, NULL, err) < 0)
		return -EIO;
	strv_free(&s->reminders);
	for (size_t i = 0; i < COUNT(ended); i++)
		json_set(s->state, ended[i], NULL);
	hooks_session_start(s, "new");
	return 0;
}

void
session_close(struct session *s)
{
	const bool *stop = fiber_obey(NULL);

	s->closing = s->stop = true;
	await(!s->turn);
	tasks_close(s);
	if (s->announced)
		hooks_session_end(s, "shutdown");
	mcp_close(s);
	lsp_close(s);
	leave_conversation(s);
	await(s->holds == 0);
	list_remove(sessions, s);
	if (!s->parent || s->ws != s->parent->ws)
		workspace_close(&s->ws);
	cJSON_Delete(s->state);
	cJSON_Delete(s->options);
	cJSON_Delete(s->role);
	strv_free(&s->only);
	strv_free(&s->reminders);
	free((char *)s->stance.plan_path);
	free(s->effort);
	free(s->title);
	free(s->label);
	free(s);
	fiber_obey(stop);
}
