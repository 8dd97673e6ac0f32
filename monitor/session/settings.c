/*
 * settings.c - a session's model, mode and role.
 *
 * Runs in:   monitor.
 * Distrusts: nobody.
 */

#include "monitor/acp/methods.h"
#include "monitor/config/cli.h"
#include "monitor/config/config.h"
#include "monitor/exec/pause.h"
#include "monitor/session/lifetime.h"
#include "monitor/session/transcript.h"
#include "monitor/store/audit.h"
#include "monitor/store/db.h"
#include "monitor/tools/plan.h"
#include "monitor/tools/subagent.h"

#define PAUSE_TIMEOUT_MS 5000

const char *
session_mode(const struct session *s)
{
	return mode_name(s->stance.planning ? MODE_PLAN : s->stance.mode);
}

bool
session_read_only(const struct session *s)
{
	return s->stance.planning || !(s->stance.can & CAN_WRITE);
}

int
session_set_model(
    struct session *s, const char *name, const char *effort, char **err)
{
	const struct model *m =
	    name || !s->model ? model_find(name, err) : s->model;

	if (!m || (effort && model_check_effort(m, effort, err) < 0))
		return -EINVAL;
	if (effort || m != s->model)
		str_set(&s->effort, effort);
	s->model = m;
	json_set(s->state, "model", json_s(m->id));
	json_set(s->state, "effort", json_s(s->effort));
	offer_changed(s);
	session_status(s);
	return transcript_save(s) < 0 ? fail(err, "%s", db_error()) : 0;
}

/* The jail of `s`, or NULL if it has none yet or uses its parent's. */
static struct jail *
get_own_jail(const struct session *s)
{
	return s->ws && (!s->parent || s->ws != s->parent->ws) ? s->ws->jail
	                                                       : NULL;
}

static void
update_pause(const struct session *s)
{
	if (get_own_jail(s))
		jail_set_paused(get_own_jail(s), session_read_only(s));
}

static bool
is_pausing(const struct session *top)
{
	list_each (s, sessions)
		if (session_top(s) == top && get_own_jail(s) &&
		    jail_is_pausing(get_own_jail(s)))
			return true;
	return false;
}

static void
await_pause(const struct session *top)
{
	await_for(PAUSE_TIMEOUT_MS, !is_pausing(top));
	list_each (s, sessions)
		if (session_top(s) == top && get_own_jail(s))
			jail_end_unconfirmed_jobs(get_own_jail(s));
}

/* A change that cannot be recorded does not happen. */
static int
change(struct session *s, enum mode mode, const char *planner, char **err)
{
	bool planning = planner != NULL;

	/* A plan mode that the user asks for is no longer the model's to end.
	 */
	if (mode == s->stance.mode && planning == s->stance.planning &&
	    (!planning || json_is(s->state, "planning", planner)))
		return 0;
	if (audit_record(s->id, "mode",
	        json_obj("mode", json_s(mode_name(mode)), "planning",
	            json_b(planning), NULL)) < 0)
		return fail(err, "%s", db_error());
	if (planning != s->stance.planning)
		plan_remind(s, planning);
	json_set(s->state, "planning", json_s(planner));
	if (planning)
		json_set(s->state, "planned", json_b(true));
	list_each (each, sessions) {
		if (session_top(each) != s)
			continue;
		each->stance.mode = mode;
		each->stance.planning = planning;
		update_pause(each);
	}
	if (planning)
		await_pause(s);
	if (s->announced)
		session_update(s, "current_mode_update",
		    json_obj("currentModeId", json_s(session_mode(s)), NULL));
	offer_changed(s);
	session_status(s);
	return transcript_save(s) < 0 ? fail(err, "%s", db_error()) : 0;
}

int
session_set_planning(struct session *s, const char *who, char **err)
{
	return change(s, s->stance.mode, who, err);
}

int
session_set_mode(struct session *s, const char *name, char **err)
{
	int mode = mode_find(name, err);

	if (mode < 0)
		return -EINVAL;
	return mode == MODE_PLAN ? session_set_planning(s, "user", err)
	                         : change(s, (enum mode)mode, NULL, err);
}

static const char *
first_of(const char *a, const char *b)
{
	return a && !str_eq(a, "inherit") ? a : b;
}

static int
choose_model(struct session *s, const struct session_spec *spec, char **err)
{
	const struct session *p = s->parent;
	const char *name = first_of(p ? spec->model : cli.model,
	    first_of(json_str(s->state, "model"),
	        first_of(json_str(s->role, "model"), NULL)));
	const char *effort = first_of(
	    p ? NULL : cli.effort, first_of(json_str(s->role, "effort"), NULL));
	scoped_free char *unknown = NULL;

	if (name && name == json_str(s->state, "model") &&
	    !model_find(name, &unknown))
		return fail(err,
		    "that session's model, %s, is no longer configured; choose "
		    "another with -m",
		    name);
	/* A role written for another vendor's agent names its models. */
	if (name && name == json_str(s->role, "model") &&
	    !model_find(name, &unknown))
		name = effort = NULL;
	if (!name && p) {
		name = p->model->id;
		effort = first_of(effort, p->effort);
	}
	if (!effort && json_is(s->state, "model", name))
		effort = json_str(s->state, "effort");
	return session_set_model(s, name, effort, err);
}

int
session_configure(
    struct session *s, const struct session_spec *spec, char **err)
{
	const struct session *p = s->parent;

	if (!p && cli.agent && !(s->role = role_find(s, cli.agent, err)))
		return -EINVAL;
	s->stance.can = role_can(s->role) & (p ? p->stance.can : CAN_ALL);
	s->memory = p ? p->memory : config_bool("memory.enabled");
	if (choose_model(s, spec, err) < 0)
		return -EINVAL;
	if (p) {
		s->stance.mode = p->stance.mode;
		s->stance.planning = p->stance.planning;
		update_pause(s);
		return 0;
	}
	int mode = mode_initial(s->ws->found, s->ws->trusted, err);
	if (mode < 0)
		return -EINVAL;
	s->stance.planning = json_str(s->state, "planning") != NULL;
	update_pause(s);
	if (mode == MODE_PLAN)
		return session_set_planning(s, "user", err);
	s->stance.mode = (enum mode)mode;
	return 0;
}
