/*
 * workspace_decide.c - bound the policy's decision by the sandbox.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the model and the repository.
 */

#include "monitor/workspace_decide.h"

#include "lib/glob.h"
#include "lib/host.h"
#include "monitor/config/cli.h"
#include "monitor/exec/job.h"
#include "monitor/exec/keeper.h"

#define HISTORY_TIMEOUT_MS 3000

static void
set_verdict(struct decision *d, enum verdict verdict, char *rule, char *reason)
{
	free(d->rule);
	free(d->reason);
	str_set(&d->suggest, NULL);
	str_set(&d->remember, NULL);
	d->verdict = verdict;
	d->rule = rule;
	d->reason = reason;
}

/* Adds the git pathspecs for an absolute `glob`. False if none can express it.
 */
static bool
add_pathspecs(struct strv *pathspecs, const char *root, const char *glob)
{
	scoped_free char *escaped_root = glob_escape(root);
	size_t root_length = strlen(escaped_root);

	if (!glob_path(glob, root, GLOB_ABOVE | GLOB_BELOW | GLOB_FOLD))
		return true;
	bool is_below_root =
	    str_starts(glob, escaped_root) && glob[root_length] == '/';
	if (!is_below_root && !str_starts(glob, "/**/"))
		return false;
	const char *relative = glob + (is_below_root ? root_length : 0) + 1;
	strv_push(pathspecs, xformat(":(top,glob,icase)%s", relative));
	strv_push(pathspecs, xformat(":(top,glob,icase)%s/**", relative));
	return true;
}

/* Whether git, confined, finds no match of the `globs` in the index or in any
 * commit. */
static bool
is_history_clean(struct workspace *w, const struct strv *globs)
{
	static const char script[] =
	    "git ls-files -- \"$@\" && git log --all --reflog --full-history "
	    "--no-show-signature -1 --format=%H -- \"$@\"";
	scoped_strv struct strv argv = {};

	if (!json_bool(w->found, "git", false))
		return true;
	strv_split(&argv, "/bin/sh -c", " ");
	strv_add(&argv, script);
	strv_add(&argv, "sh");
	strv_each (glob, globs)
		if (!add_pathspecs(&argv, w->root, glob))
			return false;
	scoped_json cJSON *reply = job_run(w->jail, "toolexec",
	    &(struct access){ .class = ACCESS_INSPECT },
	    json_obj("op", json_s("command"), "argv", json_strv(&argv),
	        "timeoutMs", json_n(HISTORY_TIMEOUT_MS), NULL));
	return json_int(reply, "exit", -1) == 0 && json_is(reply, "stdout", "");
}

static bool
is_accepted_unenforced(struct workspace *w, const char *glob)
{
	return cli.accept_unenforced_rules ||
	    policy_accepts_unenforced_rule(w->policy, glob) ||
	    strv_has(&jail_get_answers(w->jail)->accepted_rules, glob);
}

/* Asks or denies if one of the deny `globs` would not bind the command. */
static void
check_rules_enforced(struct workspace *w, const struct strv *globs, bool write,
    struct decision *d)
{
	scoped_strv struct strv required = {}, unaccepted = {};
	bool is_required;

	strv_each (glob, globs) {
		policy_find_deny_rule(w->policy, glob, &is_required);
		if (is_required || !is_accepted_unenforced(w, glob))
			strv_add(is_required ? &required : &unaccepted, glob);
	}
	const char *glob = required.count
	    ? keeper_find_unenforced(w->jail, &required, write)
	    : NULL;
	if (!glob && unaccepted.count && !d->unenforced_rule)
		glob = keeper_find_unenforced(w->jail, &unaccepted, write);
	if (!glob)
		return;
	const char *label =
	    policy_find_deny_rule(w->policy, glob, &is_required);
	set_verdict(d, is_required ? VERDICT_DENY : VERDICT_ASK, xstrdup(label),
	    xformat("On this host the kernel cannot hold commands to the rule "
	            "%s. %s",
	        label,
	        is_required ? "The administrator requires it, so only "
	                      "read-only commands run."
	                    : "They run only if the user accepts that, at the "
	                      "prompt or with --accept-unenforced-rules."));
	str_set(&d->unenforced_rule, glob);
}

static void
bound_command(struct workspace *w, const struct question *q, struct decision *d)
{
	const struct access *a = &d->access;

	if (q->sandbox_off || a->unconfined ||
	    (!a->hide.count && !a->deny_write.count))
		return;
	bool writes = a->class != ACCESS_INSPECT;
	/* With no writable tree, Landlock alone leaves out the denied files. */
	if (writes || jail_isolated(w->jail))
		check_rules_enforced(w, &a->hide, false, d);
	if (writes && d->verdict != VERDICT_DENY)
		check_rules_enforced(w, &a->deny_write, true, d);
}

static void
bound_file_tool(
    struct workspace *w, const struct question *q, struct decision *d)
{
	bool write = q->action == ACT_EDIT;

	if (!write && jail_needs_read_approval(w->jail, q->subject)) {
		const char *label =
		    policy_find_read_rule(w->policy, q->subject);

		d->adds_read = true;
		if (label && d->verdict == VERDICT_ALLOW) {
			set_verdict(d, VERDICT_ALLOW, xstrdup(label),
			    xformat("Allowed by %s.", label));
			return;
		}
		set_verdict(d, VERDICT_ASK,
		    xformat("sandbox profile %s", jail_profile(w->jail)),
		    xformat("%s is outside what the sandbox reads; --add-dir "
		            "or /add-dir adds it.",
		        q->subject));
		d->widens = true;
		return;
	}
	/* No rule and no answer reaches further past the profile with a file
	 * tool. */
	char *reason = jail_forbids(w->jail, q->subject, write);
	if (reason) {
		decision_free(d);
		set_verdict(d, VERDICT_DENY,
		    xformat("sandbox profile %s", jail_profile(w->jail)),
		    reason);
	}
}

void
workspace_refresh_grants(struct workspace *w)
{
	struct access remembered = {};

	policy_refresh(w->policy);
	policy_collect_remembered_access(w->policy, &remembered);
	jail_set_remembered_reads(w->jail, &remembered.read);
	access_free(&remembered);
}

void
workspace_decide(struct workspace *w, struct question *q,
    const struct stance *stance, struct decision *d)
{
	q->can_widen = jail_can_widen(w->jail);
	q->sandbox_off = str_eq(jail_profile(w->jail), "off");
	q->history_is_clean = false;
	workspace_refresh_grants(w);
	policy_decide(w->policy, q, stance, d);
	if (d->depends_on_history && is_history_clean(w, &d->access.hide)) {
		q->history_is_clean = true;
		decision_free(d);
		policy_decide(w->policy, q, stance, d);
	}
	if (d->verdict == VERDICT_DENY)
		return;
	if (q->action == ACT_SHELL)
		bound_command(w, q, d);
	else if (action_on_file(q->action) &&
	    !str_eq(q->subject, stance->plan_path))
		bound_file_tool(w, q, d);
}

/* Decides "host:port" as a fetch. A deny rule for one spelling of loopback
 * covers all. */
static void
decide_host_by_rules(struct workspace *w, const char *text, struct decision *d)
{
	scoped_strv struct strv urls = {};
	struct host host;

	if (host_parse(&host, text, strlen(text)) && host_is_loopback(&host)) {
		strv_push(&urls, xformat("https://localhost:%d/", host.port));
		strv_push(&urls, xformat("https://127.0.0.1:%d/", host.port));
		strv_push(&urls, xformat("https://[::1]:%d/", host.port));
	}
	strv_push(&urls, xformat("https://%s/", text));
	*d = (struct decision){};
	strv_each (url, &urls) {
		struct question question = {
			.action = ACT_FETCH, .tool = "connect", .subject = url
		};

		decision_free(d);
		workspace_decide(
		    w, &question, &(struct stance){ .mode = MODE_DEFAULT }, d);
		if (d->verdict == VERDICT_DENY)
			return;
	}
}

char *
workspace_find_host_decision(struct workspace *w,
    const struct jail_answers *answers, const char *host, bool *is_denied)
{
	struct access remembered = {};
	struct decision decision;
	const char *source = NULL;

	decide_host_by_rules(w, host, &decision);
	policy_collect_remembered_access(w->policy, &remembered);
	/* Under project, allowing a page to be fetched does not let builds send
	 * data there. */
	if (decision.verdict == VERDICT_DENY ||
	    (decision.verdict == VERDICT_ALLOW &&
	        !jail_asks_for_hosts(w->jail)))
		source = decision.rule;
	else if (jail_host_is_configured(w->jail, host))
		source = "allowed hosts";
	else if (jail_host_matches(&remembered.hosts, host))
		source = "remembered host";
	else if (jail_host_matches(&answers->allowed_hosts, host))
		source = "an earlier answer";
	*is_denied = decision.verdict == VERDICT_DENY;
	if (!source &&
	    (*is_denied = jail_host_matches(&answers->rejected_hosts, host)))
		source = "an earlier answer";
	char *copy = xstrdup(source);
	access_free(&remembered);
	decision_free(&decision);
	return copy;
}
