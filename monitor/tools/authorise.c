/*
 * authorise.c - decide a call, ask the person, and record it.
 *
 * Runs in:   monitor.
 * Distrusts: the model's arguments.
 */

#include "lib/path.h"
#include "monitor/config/config.h"
#include "monitor/policy/events.h"
#include "monitor/session/lifetime.h"
#include "monitor/session/turn.h"
#include "monitor/store/audit.h"
#include "monitor/store/db.h"
#include "monitor/tools/call.h"
#include "monitor/tools/sandbox_access.h"
#include "monitor/tools/subagent.h"
#include "sandbox/guards.h"

#define PATH_LEN_MAX 4096

void
call_aim(struct call *c, const char *given)
{
	const char *base = subagent_cwd(c->session);

	if (!action_on_file(c->question.action)) {
		str_set(&c->subject, given ? given : "");
		return;
	}
	if (!given)
		given = ".";
	if (str_eq(given, "~") || str_starts(given, "~/")) {
		base = config_user_home();
		given += strspn(given + 1, "/") + 1;
	}
	char *named = path_join(base, given);
	char *resolved =
	    strlen(given) < PATH_LEN_MAX ? path_resolve(base, given) : NULL;
	if (!resolved)
		call_fail(c, "The path is too long, or its links form a loop.");
	free(c->named);
	free(c->subject);
	c->question.named = c->named = named;
	c->subject = resolved;
}

bool
call_record(struct call *c, const char *rule, const char *answer,
    const struct access *granted)
{
	const struct session *s = c->session;

	if (audit_record(s->id, "decision",
	        json_obj("tool", json_s(c->name), "call", json_s(c->id),
	            "subject", json_s(c->subject), "verdict",
	            json_s(granted ? "allow" : "deny"), "rule", json_s(rule),
	            "answer", json_s(answer), "mode",
	            json_s(mode_name(s->stance.mode)), "profile",
	            json_s(jail_profile(s->ws->jail)), "grant",
	            granted ? access_json(granted) : NULL, NULL)) == 0)
		return granted != NULL;
	call_fail(
	    c, "Not run, because it could not be recorded: %s", db_error());
	if (s->turn)
		turn_fail(c->session, "%s", db_error());
	return false;
}

void
call_refuse(struct call *c, const char *rule)
{
	call_record(c, rule, NULL, NULL);
}

static void
describe_list(struct buf *out, const char *verb, const struct strv *list)
{
	scoped_free char *joined = strv_join(list, ", ");

	if (list->count)
		buf_printf(out, "; also %s %s", verb, joined);
}

static char *
describe_grant(const struct call *c, const struct access *a)
{
	static const char *const classes[] = {
		[ACCESS_OWN] = "no workspace access",
		[ACCESS_READ] = "reads only; no network",
		[ACCESS_EDIT] = "writes this file; no network",
		[ACCESS_WEB] = "no files",
		[ACCESS_SERVER] = "the server's own sandbox",
		[ACCESS_LSP] = "reads only; no network",
	};
	const char *profile = jail_profile(c->session->ws->jail);
	struct buf out = {};

	if (a->unconfined ||
	    (a->class == ACCESS_SHELL && str_eq(profile, "off")))
		return xstrdup("NO SANDBOX: everything that you can do");
	scoped_free char *command_access =
	    classes[a->class] ? NULL : sandbox_describe_command(c->session, a);
	buf_printf(&out, "%s sandbox: %s", profile,
	    command_access ? command_access : classes[a->class]);
	if (a->class != ACCESS_EDIT && a->class != ACCESS_READ) {
		describe_list(&out, "reads", &a->read);
		describe_list(&out, "writes", &a->write);
	}
	describe_list(&out, "connects to", &a->sockets);
	describe_list(&out, "reaches", &a->hosts);
	describe_list(&out, "sees the variables", &a->env);
	if (a->host_network)
		buf_puts(&out, "; also uses this machine's own network");
	return buf_take(&out);
}

static struct answer
ask(struct call *c, const struct decision *d)
{
	scoped_free char *grant = describe_grant(c, &d->access);
	cJSON *options = json_list();

	ask_option(options, "allow-once", "Allow once", "allow_once");
	if (d->remember) {
		scoped_free char *name =
		    xformat("Always allow %s", d->remember);

		ask_option(options, "always-allow", name, "allow_always");
	}
	if (c->question.action == ACT_EDIT && d->suggest &&
	    !guard_is_auto_run(c->subject) &&
	    c->session->stance.mode == MODE_DEFAULT &&
	    path_within(c->subject, c->session->ws->root))
		ask_option(options, "allow-edits-session",
		    "Allow all edits in this session", "allow_always");
	ask_option(options, "reject-once", "Reject", "reject_once");
	if (c->tool->preview)
		c->tool->preview(c);
	cJSON *shown = call_describe(c);
	json_drop(&c->diff);
	/* Editors show neither `_meta` nor, always, the whole input. */
	if (!json_get(shown, "content")) {
		scoped_free char *text = xformat(
		    "%s\n\n%s\nGrant: %s", c->subject, d->reason, grant);

		json_set(shown, "content", json_one(text_content(text)));
	}
	if (d->widens)
		json_set(shown, "title",
		    json_f("Widen the sandbox: %s", json_text(shown, "title")));
	hooks_notify(c->session, "permission_prompt", json_str(shown, "title"));
	return session_ask(c->session, shown, options,
	    json_obj("kind", json_s(d->widens ? "widen" : "call"), "reason",
	        json_s(d->reason), "grant", json_s(grant), "subject",
	        json_s(c->subject), NULL));
}

void
call_needs_person(struct call *c, const char *reason, const char *allow)
{
	const struct turn *t = session_top(c->session)->turn;

	call_fail(c,
	    "Not run: %s It needs a person's approval and none can be had. "
	    "Go on without it if you can, and say what was left undone.",
	    reason);
	if (!t)
		return;
	if (!json_get(t->report, "refusals"))
		json_set(t->report, "refusals", json_list());
	json_push(json_get(t->report, "refusals"),
	    json_obj("tool", json_s(c->name), "subject", json_s(c->subject),
	        "reason", json_s(reason), "allow", json_s(allow), NULL));
}

/* Returns the person's answer for the record; fails the call unless it is yes.
 */
static const char *
consult(struct call *c, const struct decision *d)
{
	struct session *s = c->session;
	scoped_free char *err = NULL;
	const char *said = "rejected";

	if (!sandbox_can_ask(s)) {
		call_needs_person(c, d->reason, d->suggest);
		return "nobody";
	}
	struct stance before = s->stance;
	struct answer a = ask(c, d);
	if (c->failed) {
		said = "not asked";
	} else if (!a.option) {
		said = "cancelled";
		call_fail(c, "Cancelled before it ran.");
	} else if (str_eq(a.option, "reject-once")) {
		call_fail(c, "The user rejected this call%s%s",
		    a.note && *a.note ? ": " : ".", a.note ? a.note : "");
	} else if (s->stance.planning && !before.planning) {
		call_fail(
		    c, "Not run: plan mode began while the user decided.");
	} else if (str_eq(a.option, "allow-edits-session")) {
		struct session *top = session_top(s);

		said = "all edits";
		/* A mode chosen while the prompt was open stays. */
		if (top->stance.mode == MODE_DEFAULT && !top->stance.planning &&
		    session_set_mode(top, mode_name(MODE_ACCEPT_EDITS), &err) <
		        0)
			session_notice(s, "Allowed only once: %s", err);
	} else {
		said = str_eq(a.option, "always-allow") ? "always" : "once";
		if (str_eq(said, "always") &&
		    policy_remember(s->ws->policy, d, &err) < 0)
			session_notice(s, "Allowed only once: %s", err);
	}
	answer_free(&a);
	return said;
}

bool
call_decide(struct call *c, const struct hook_outcome *hooks)
{
	struct session *s = c->session;
	struct stance stance = s->stance;
	struct decision d = {};
	const char *answer = c->by_person ? "typed" : NULL;

	/* Typing a command approves it; deny rules and the profile still hold.
	 */
	if (c->by_person)
		stance.mode = MODE_BYPASS;
	c->question.subject = c->subject;
	c->question.cwd = subagent_cwd(s);
	workspace_decide(s->ws, &c->question, &stance, &d);
	/* An answer about the sandbox changes the decision, so it is made
	 * again. */
	while (d.verdict == VERDICT_ASK && (d.adds_read || d.unenforced_rule) &&
	    sandbox_resolve_question(c, &d, &answer)) {
		decision_free(&d);
		stance.planning = s->stance.planning;
		workspace_decide(s->ws, &c->question, &stance, &d);
	}
	if (c->failed) {
		d.verdict = VERDICT_DENY;
	} else if (hooks && hooks->ask && d.verdict == VERDICT_ALLOW) {
		d.verdict = VERDICT_ASK;
		fail(&d.rule, "hook %s", hooks->hook);
		fail(&d.reason, "The hook %s wants it confirmed: %s",
		    hooks->hook, hooks->reason);
		str_set(&d.remember, NULL);
	}
	if (d.verdict == VERDICT_DENY && d.unasked)
		call_needs_person(c, d.reason, d.suggest);
	else if (d.verdict == VERDICT_DENY && !c->failed)
		call_fail(c, "Denied: %s", d.reason);
	else if (d.verdict == VERDICT_ASK && !c->by_person)
		answer = consult(c, &d);
	bool go = call_record(c, d.rule, answer, c->failed ? NULL : &d.access);
	if (go && d.adds_read)
		go = sandbox_add_allowed_read(c);
	if (go) {
		access_free(&c->access);
		c->access = d.access;
		d.access = (struct access){};
	} else {
		hooks_call_denied(c);
	}
	decision_free(&d);
	return go;
}

bool
call_authorise(struct call *c, const char *subject)
{
	struct hook_outcome out = { .again = true };

	json_set(c->args, c->tool->subject, json_s(subject));
	call_aim(c, subject);
	if (!c->failed)
		hooks_before_call(c, &out);
	bool go = !c->failed && call_decide(c, &out);
	hook_outcome_free(&out);
	return go;
}
