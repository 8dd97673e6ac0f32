/*
 * plan.c - enter, review and leave plan mode.
 *
 * Runs in:   monitor.
 * Distrusts: the model's plan, which is only shown.
 */

#include "monitor/tools/plan.h"

#include "monitor/config/cli.h"
#include "monitor/policy/hooks.h"
#include "monitor/session/lifetime.h"
#include "monitor/session/turn.h"
#include "monitor/tools/call.h"

#define PLAN_MAX MIB

void
plan_remind(struct session *s, bool planning)
{
	if (!planning) {
		session_remind(
		    s, "Plan mode has ended, and what it paused has resumed.");
		return;
	}
	session_remind(s,
	    "Plan mode is on. The workspace is read-only for every tool. "
	    "Earlier commands, hooks and MCP servers that can write it are "
	    "paused until plan mode ends. "
	    "Explore, then write your plan to %s, the only file you can write, "
	    "in five parts: Context (why the change is needed), Approach (the "
	    "one you recommend), Critical files (paths), Reuse (existing "
	    "functions, with paths) and Verification (how to test it end to "
	    "end). Then call exit_plan_mode.",
	    s->stance.plan_path);
}

static char *
plan_text(const struct session *s)
{
	scoped_buf struct buf text = {};
	int err = buf_load(&text, s->stance.plan_path, PLAN_MAX);

	if (err < 0 && err != -ENOENT)
		return xformat(
		    "Cannot read %s: %s", s->stance.plan_path, strerror(-err));
	return text.len ? buf_take(&text)
	                : xstrdup("No plan has been written.");
}

static void
set_planning(struct call *c, const char *who, const char *result)
{
	scoped_free char *err = NULL;

	if (session_set_planning(c->session, who, &err) < 0)
		call_fail(c, "%s", err);
	else
		buf_puts(&c->result, result);
}

static bool
person_wants_plan(struct call *c)
{
	cJSON *options = json_list();

	ask_option(options, "allow-once", "Plan first", "allow_once");
	ask_option(
	    options, "reject-once", "Go on without a plan", "reject_once");
	hooks_notify(c->session, "permission_prompt", "Enter plan mode?");
	struct answer a = session_ask(c->session, call_describe(c), options,
	    json_obj("kind", json_s("call"), "reason",
	        json_s("The model wants to plan before it changes anything."),
	        NULL));
	bool wanted = str_eq(a.option, "allow-once");
	answer_free(&a);
	return wanted;
}

static void
enter(struct call *c)
{
	const struct session *s = c->session;
	bool unasked = s->stance.mode == MODE_BYPASS;

	if (s->stance.planning)
		buf_puts(&c->result, "Plan mode is on already.");
	else if (!unasked &&
	    (!session_attended(s) || s->stance.mode == MODE_DONT_ASK))
		call_needs_person(
		    c, "Plan mode changes the session's mode.", NULL);
	else if (unasked || person_wants_plan(c))
		set_planning(c, "model", "You are now in plan mode.");
	else
		call_fail(c, "The user wants you to go on without plan mode.");
	if (c->failed)
		call_refuse(c, "plan mode needs a person's approval");
}

static void
review(struct call *c, const char *plan)
{
	cJSON *options = json_list(), *shown = call_describe(c);

	ask_option(options, "allow-once", "Approve", "allow_once");
	ask_option(options, "revise", "Ask for changes", "reject_once");
	ask_option(options, "reject-once", "Quit planning", "reject_once");
	json_set(shown, "title", json_s("Review the plan"));
	json_set(shown, "content", json_one(text_content(plan)));
	hooks_notify(c->session, "permission_prompt", "Review the plan");
	struct answer a = session_ask(
	    c->session, shown, options, json_obj("kind", json_s("plan"), NULL));
	if (str_eq(a.option, "allow-once")) {
		set_planning(
		    c, NULL, "The user approved the plan. Carry it out.");
	} else if (str_eq(a.option, "reject-once")) {
		set_planning(c, NULL,
		    "The user abandoned the plan. Do not carry it out.");
		c->session->turn->stop = "end_turn";
	} else {
		call_fail(
		    c, "The plan is not approved, and plan mode goes on.");
	}
	if (!str_eq(a.option, "allow-once"))
		call_refuse(c, "the plan was not approved");
	if (a.note && *a.note)
		buf_printf(&c->result, "\nThe user says: %s", a.note);
	answer_free(&a);
}

static void
leave(struct call *c)
{
	struct session *s = c->session;
	scoped_free char *plan = plan_text(s);

	if (!s->stance.planning) {
		call_fail(c, "Plan mode is not on.");
	} else if (session_attended(s)) {
		review(c, plan);
	} else if (json_is(s->state, "planning", "model")) {
		set_planning(
		    c, NULL, "Plan mode has ended. Carry out the plan.");
	} else {
		buf_puts(
		    &c->result, "The plan was given to the user to review.");
		session_chunk(s, "agent_message_chunk", plan);
		s->turn->stop = "end_turn";
	}
}

static bool
may_enter(const struct session *s)
{
	return !s->parent && !cli.no_plan;
}

static bool
may_leave(const struct session *s)
{
	return may_enter(s) || (!s->parent && s->stance.planning);
}

const struct tool tool_enter_plan_mode = {
	.name = "enter_plan_mode",
	.help = "Plan read-only first, when the approach is truly unclear.",
	.kind = "switch_mode",
	.offered = may_enter,
	.run = enter,
};

const struct tool tool_exit_plan_mode = {
	.name = "exit_plan_mode",
	.help = "Submit the plan file for the user's review.",
	.kind = "switch_mode",
	.offered = may_leave,
	.run = leave,
};

static void
start_planning(struct session *s, const char *args, struct command_result *out)
{
	if (session_set_mode(s, "plan", &out->error) < 0)
		return;
	if (*args)
		out->prompt = xstrdup(args);
	else
		buf_puts(
		    &out->text, "Plan mode is on: the workspace is read-only.");
}

static void
view(struct session *s, UNUSED const char *args, struct command_result *out)
{
	scoped_free char *plan = plan_text(s);

	buf_puts(&out->text, plan);
}

const struct command command_plan = { "plan", NULL, "[description]",
	"Plan read-only before changing anything", start_planning };
const struct command command_view_plan = { "view-plan", "show-plan plan-view",
	NULL, "Show the saved plan", view };
