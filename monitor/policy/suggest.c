/*
 * suggest.c - word the rule that would allow a call.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the model.
 */

#include "lib/glob.h"
#include "monitor/config/cli.h"
#include "monitor/config/config.h"
#include "monitor/policy/trial.h"

/* Rules for the segments that lack approval; false if no prefix will do. */
static bool
list_prefix_rules(const struct trial *t, struct strv *out)
{
	bool widens = t->d->widens;

	if (!trial_is_plain(t) || !trial_may_redirect(t) ||
	    t->q->wants.unconfined ||
	    (widens && script_redirects_files(&t->script)))
		return false;
	list_each (g, t->script.segments) {
		if (!g->needed ||
		    (!widens &&
		        (command_is_inert(g) || trial_find_approver(t, g))))
			continue;
		scoped_free char *prefix = command_prefix(g);
		scoped_free char *rule =
		    xformat("Bash(%s *)", prefix ? prefix : "");

		if (!prefix)
			return false;
		if (!strv_has(out, rule))
			strv_add(out, rule);
	}
	return widens ? out->count == 1 : out->count > 0;
}

/* The rule for just this text, where a rule can spell it; else any text. */
static char *
build_exact_rule(const struct trial *t)
{
	scoped_free char *text = xformat("Bash(%s)", t->escaped), *why = NULL;
	struct origin from = { "", t->p->cwd, t->p->root, .line = 0 };
	scoped_strv struct strv pieces = {};
	struct rules read = {};

	cli_split(&pieces, text);
	bool spelt = pieces.count == 1 &&
	    rules_add(&read, VERDICT_ALLOW, text, &from, &why) == 0 &&
	    trial_rule_matches_exactly(t, read.at);

	rules_free(&read);
	return xstrdup(spelt ? text : "Bash");
}

/* The rule that would allow the call, and what "always" would store. */
void
trial_suggest_rule(struct trial *t, const char *tool_name)
{
	struct decision *d = t->d;
	enum action action = t->q->action;
	scoped_strv struct strv rules = {};
	scoped_free char *escaped = glob_escape(t->subject);
	bool exact =
	    action == ACT_SHELL && (!list_prefix_rules(t, &rules) || t->danger);

	if (action == ACT_FETCH && d->access.hosts.count)
		strv_push(&rules,
		    xformat("WebFetch(domain:%s)", d->access.hosts.at[0]));
	else if (action != ACT_SHELL)
		strv_push(&rules, xformat("%s(%s)", tool_name, escaped));
	if (exact && (!d->widens || rules.count != 1 || !t->danger))
		strv_free(&rules);
	if (!d->widens && exact)
		d->suggest = build_exact_rule(t);
	else if (!d->widens)
		d->suggest = strv_join(&rules, ",");
	if (!config_bool("ui.remember_tool_approvals"))
		return;
	d->remember = rules.count ? strv_join(&rules, ", ")
	                          : xstrdup("exactly this command");
	d->always = json_obj("rules", json_strv(&rules), "exact",
	    json_s(exact ? t->subject : NULL), "grant",
	    d->widens ? access_json(&t->q->wants) : NULL, NULL);
}
