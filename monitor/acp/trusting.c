/*
 * trusting.c - ask the person to trust a project's settings.
 *
 * Runs in:   monitor.
 * Distrusts: the project.
 */

#include "monitor/acp/trusting.h"

#include "monitor/acp/commands.h"
#include "monitor/config/config.h"
#include "monitor/policy/retained_rules.h"
#include "monitor/policy/trust.h"
#include "monitor/session/lifetime.h"
#include "monitor/store/db.h"

static bool
ask(struct session *s)
{
	scoped_free char *what = trust_describe(s->ws->found);
	cJSON *options = json_list();

	ask_option(options, "allow-once", "Trust these", "allow_once");
	ask_option(options, "reject-once", "Go on without them", "reject_once");
	return session_agrees(
	    s, "trust", "Trust this project's settings?", what, options);
}

bool
session_ask_trust(struct session *s)
{
	static struct strv declined;
	scoped_free char *what =
	    xformat("%s %s", json_text(s->ws->found, "digest"), s->ws->root);

	/* Without a digest nothing is waiting to run. */
	if (!json_get(s->ws->found, "digest") || strv_has(&declined, what))
		return false;
	if (ask(s))
		return true;
	strv_add(&declined, what);
	return false;
}

/* Nothing is read anew: a tool may have taken deny rules out of the files. */
bool
session_still_trusts(struct session *s)
{
	struct workspace *w = session_top(s)->ws;
	const char *script =
	    w->trusted ? trust_changed(w->found, "scripts") : NULL;
	scoped_free char *err = NULL;

	if (!script || !config_bool("folder_trust.enabled"))
		return w->trusted;
	if (workspace_set_trust(w, false, &err) < 0)
		die("%s", err);
	session_notice(s,
	    "%s has changed, so the session goes on without this project's "
	    "hooks, "
	    "servers, plugins and allow rules. To review and trust them, use "
	    "%s.",
	    script, session_attended(s) ? "/hooks-trust" : "--trust");
	return false;
}

void
session_check_settings(struct session *s)
{
	const char *file = trust_changed(s->ws->found, "settings");

	if (!file)
		return;
	session_notice(s,
	    "%s has changed. This session keeps the settings that it began "
	    "with. "
	    "Review the file: the next one will not trust it unasked.",
	    file);
	json_set(json_get(s->ws->found, "watched"), "settings", NULL);
}

static bool
reload(struct session *s, struct command_result *out)
{
	if (workspace_reload(s->ws, &out->error) < 0)
		return false;
	session_update(s, "available_commands_update",
	    json_obj("availableCommands", commands_list(s), NULL));
	return true;
}

static void
trust(struct session *s, UNUSED const char *args, struct command_result *out)
{
	/* What is shown must be what is there now, and what is then trusted. */
	if (workspace_reload(s->ws, &out->error) < 0)
		return;
	const cJSON *shown = s->ws->found;
	if (s->ws->trusted)
		buf_puts(&out->text, "Nothing here is waiting for trust.");
	else if (!session_attended(s))
		fail(&out->error, "nobody is present to ask; use --trust");
	else if (!trust_forbidden() && !ask(s))
		buf_puts(&out->text, "Not trusted.");
	else if (trust_grant(s->ws->root, shown, &out->error) == 0 &&
	    reload(s, out))
		buf_puts(&out->text,
		    s->ws->trusted ? "Trusted, until these settings or their "
		                     "scripts change."
		                   : "Not trusted: the settings changed while "
		                     "you read them.");
}

static void
untrust(struct session *s, UNUSED const char *args, struct command_result *out)
{
	/* Revoking must take effect even if the settings no longer load. */
	if (trust_revoke(s->ws->root, &out->error) == 0 &&
	    workspace_set_trust(s->ws, trust_check(s->ws->root, s->ws->found),
	        &out->error) == 0 &&
	    reload(s, out))
		buf_puts(&out->text,
		    config_bool("folder_trust.enabled")
		        ? "This project is no longer trusted."
		        : "Every project is trusted while folder_trust.enabled "
		          "is false.");
}

static bool
confirm_dropping_rules(struct session *s, const char *rules)
{
	cJSON *options = json_list();

	ask_option(options, "allow-once", "Drop these rules", "allow_once");
	ask_option(options, "reject-once", "Keep them", "reject_once");
	return session_agrees(s, "trust",
	    "Drop the rules that were removed from this project's settings?",
	    rules, options);
}

static void
drop_removed_rules(
    struct session *s, UNUSED const char *args, struct command_result *out)
{
	if (workspace_reload(s->ws, &out->error) < 0)
		return;
	const cJSON *shown = s->ws->found;
	scoped_free char *rules = retained_rules_list(shown);
	if (!rules)
		buf_puts(&out->text, "No removed rule is in force.");
	else if (session_attended(s) && !confirm_dropping_rules(s, rules))
		buf_puts(&out->text, "The rules stay in force.");
	else if (retained_rules_drop(s->ws->cwd, shown) < 0)
		fail(&out->error, "%s", db_error());
	else if (reload(s, out))
		buf_printf(&out->text, "Dropped:\n%s", rules);
}

const struct command command_drop_removed_rules = { "drop-removed-rules", NULL,
	NULL, "Stop enforcing rules that were removed from the project",
	drop_removed_rules };
const struct command command_hooks_trust = { "hooks-trust", "trust", NULL,
	"Review and trust this project's hooks, servers and rules", trust };
const struct command command_hooks_untrust = { "hooks-untrust", NULL, NULL,
	"Stop trusting this project", untrust };
