/*
 * decide.c - from a call to a verdict, its rule and its grant.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the model.
 */

#include "lib/glob.h"
#include "lib/host.h"
#include "lib/path.h"
#include "lib/text.h"
#include "lib/toolname.h"
#include "monitor/policy/trial.h"
#include "sandbox/guards.h"

#define FILES (ACTS(ACT_READ) | ACTS(ACT_EDIT))

static const struct {
	const char *rule; /* the tool's name in a rule */
	enum access_class class;
	bool free; /* needs no approval */
} acts[] = {
	[ACT_NONE] = { NULL, ACCESS_READ, true },
	[ACT_READ] = { "Read", ACCESS_READ, true },
	[ACT_GREP] = { "Grep", ACCESS_READ, true },
	[ACT_EDIT] = { "Edit", ACCESS_EDIT, false },
	[ACT_SHELL] = { "Bash", ACCESS_SHELL, false },
	[ACT_FETCH] = { "WebFetch", ACCESS_WEB, false },
	[ACT_SEARCH] = { "WebSearch", ACCESS_WEB, true },
	[ACT_MCP] = { "MCPTool", ACCESS_SERVER, false },
	[ACT_AGENT] = { "Agent", ACCESS_READ, true },
};

/* Returns true, so that a step can end with it. */
static PRINTF(4, 5) bool rule_that(struct trial *t, enum verdict verdict,
    const char *rule, const char *fmt, ...)
{
	scoped_buf struct buf reason = {};
	va_list ap;

	va_start(ap, fmt);
	buf_vprintf(&reason, fmt, ap);
	va_end(ap);
	t->d->verdict = verdict;
	str_set(&t->d->rule, rule);
	str_set(&t->d->reason, buf_str(&reason));
	return true;
}

static const struct rule *
find(const struct trial *t, const struct rules *list, enum action action,
    const char *subject, bool patterns_only)
{
	uint64_t absent = ~rule_pairs(action, subject);

	rules_each (r, list)
		if (!(r->pairs & absent) && (r->actions & ACTS(action)) &&
		    (r->pattern || !patterns_only) &&
		    (!r->tool || toolname_means(r->tool, t->q->tool, true)) &&
		    rule_matches(r, action, subject))
			return r;
	return NULL;
}

static const struct rule *
find_in_script(const struct trial *t, const struct rules *list)
{
	const struct rule *r = find(t, list, ACT_SHELL, t->bare, false);

	list_each (g, t->script.segments)
		r = r ? r : find(t, list, ACT_SHELL, g->text, false);
	if (!(list->actions & FILES))
		return r;
	strv_each (path, &t->named.read)
		r = r ? r : find(t, list, ACT_READ, path, false);
	/* A rule for every file cannot tell which words are files. */
	strv_each (path, &t->named.maybe)
		r = r ? r : find(t, list, ACT_READ, path, true);
	strv_each (path, &t->named.changed)
		r = r ? r : find(t, list, ACT_EDIT, path, false);
	return r;
}

/* The deny or ask rule that the call hits. */
static const struct rule *
hit(const struct trial *t, const struct rules *list)
{
	if (t->q->action == ACT_SHELL)
		return find_in_script(t, list);
	const struct rule *r = find(t, list, t->q->action, t->subject, false);

	return r || !t->q->named
	    ? r
	    : find(t, list, t->q->action, t->q->named, false);
}

/* The rule that a script could hit, by what is only known once it runs. */
static const struct rule *
might_hit(const struct trial *t, const struct rules *list)
{
	list_each (g, t->script.segments)
		if (!t->script.unsure && strpbrk(g->text, HOLES))
			rules_each (r, list)
				if (r->actions == ACTS(ACT_SHELL) &&
				    rule_might_match(r, g))
					return r;
	rules_each (r, list)
		if ((t->script.unsure && r->actions == ACTS(ACT_SHELL)) ||
		    (t->named.cut && !r->tool && (r->actions & FILES)))
			return r;
	return NULL;
}

static bool
any_file(const struct strv *targets)
{
	strv_each (file, targets)
		if (!word_listed(SHELL_STREAMS, file))
			return true;
	return false;
}

/* The shell would open these itself, with the rights meant for the command. */
bool
script_redirects_files(const struct script *s)
{
	return any_file(&s->reads) || any_file(&s->writes);
}

static bool
only_reads(const struct script *s)
{
	list_each (g, s->segments)
		if (g->needed && !command_only_reads(g))
			return false;
	return !s->unsure && !any_file(&s->writes);
}

static bool
edits_freely(const struct trial *t, const char *path)
{
	return (t->stance->mode == MODE_ACCEPT_EDITS ||
	           t->stance->mode == MODE_AUTO) &&
	    path_within(path, t->p->root);
}

/* Whether each file that the script redirects into may be edited unasked. */
bool
trial_may_redirect(const struct trial *t)
{
	bool moves = false;

	list_each (g, t->script.segments)
		moves |= command_moves(g);
	/* To bash, reading /dev/tcp/HOST/PORT is connecting. */
	strv_each (file, &t->script.reads)
		if (strpbrk(file, HOLES) || str_starts(file, "/dev/tcp/") ||
		    str_starts(file, "/dev/udp/"))
			return false;
	strv_each (file, &t->script.writes) {
		scoped_free char *path = path_resolve(t->cwd, file);

		if (word_listed(SHELL_STREAMS, file))
			continue;
		if (!path || strpbrk(file, "~" HOLES) || moves ||
		    !(edits_freely(t, path) ||
		        find(t, &t->p->rules[VERDICT_ALLOW], ACT_EDIT, path,
		            false)))
			return false;
	}
	return true;
}

static const struct rule *
covers(const struct trial *t, const struct rules *list, const struct segment *g)
{
	const struct rule *r = NULL;

	for (; g && !r; g = g->outer)
		r = find(t, list, ACT_SHELL, g->text, false);
	return r;
}

/* The allow rule or remembered grant that covers a segment, by its label. */
const char *
trial_find_approver(const struct trial *t, const struct segment *g)
{
	const struct rule *r = covers(t, &t->p->rules[VERDICT_ALLOW], g);

	if (r)
		return r->label;
	list_each (grant, t->p->grants)
		if (!t->danger && grant->remembered &&
		    covers(t, &grant->names, g))
			return grant->label;
	return NULL;
}

bool
trial_is_plain(const struct trial *t)
{
	return !t->script.unsure && !t->script.computes;
}

/* Whether the rule is this very text, which it then allows as a whole. */
bool
trial_rule_matches_exactly(const struct trial *t, const struct rule *r)
{
	return !t->script.unsure &&
	    (str_eq(r->pattern, t->escaped) ||
	        (str_eq(r->pattern, t->bare) && !glob_is_wild(t->bare)));
}

static const char *
script_approver(const struct trial *t)
{
	const char *label = NULL;

	list_each (grant, t->p->grants)
		if (json_is(grant->body, "exact", t->subject))
			return grant->label;
	rules_each (r, &t->p->rules[VERDICT_ALLOW])
		if ((r->actions & ACTS(ACT_SHELL)) && !r->tool &&
		    (!r->pattern || trial_rule_matches_exactly(t, r)))
			return r->label;
	if (!trial_is_plain(t) || !trial_may_redirect(t))
		return NULL;
	list_each (g, t->script.segments) {
		const char *own = g->needed ? trial_find_approver(t, g) : NULL;

		if (g->needed && !own && !command_is_inert(g))
			return NULL;
		label = label ? label : own;
	}
	return label;
}

static bool
edits_auto_run_file(const struct trial *t)
{
	return t->q->action == ACT_EDIT &&
	    (guard_is_auto_run(t->subject) ||
	        (t->q->named && guard_is_auto_run(t->q->named)));
}

/* A rule for all files, or for all of one type, does not name an auto-run file.
 */
static const struct rule *
find_approving_rule(const struct trial *t, const struct rules *list)
{
	if (!edits_auto_run_file(t))
		return find(t, list, t->q->action, t->subject, false);
	rules_each (r, list)
		if (r->pattern && r->actions == ACTS(ACT_EDIT) &&
		    rule_matches(r, ACT_EDIT, t->subject) &&
		    (guard_is_auto_run(r->pattern) ||
		        !glob_is_wild(r->pattern)))
			return r;
	return NULL;
}

static const char *
call_approver(const struct trial *t)
{
	if (t->q->action == ACT_SHELL)
		return script_approver(t);
	const struct rule *r =
	    find_approving_rule(t, &t->p->rules[VERDICT_ALLOW]);

	if (r)
		return r->label;
	list_each (grant, t->p->grants)
		if (grant->remembered && find_approving_rule(t, &grant->names))
			return grant->label;
	return NULL;
}

/* A standing grant applies only if every segment matches it. */
static bool
stands(const struct trial *t, const struct standing_grant *grant)
{
	bool any = false;

	if (json_is(grant->body, "exact", t->subject))
		return true;
	list_each (g, t->script.segments) {
		if (g->needed && !covers(t, &grant->names, g))
			return false;
		any |= g->needed;
	}
	return any && trial_is_plain(t) && !script_redirects_files(&t->script);
}

static bool
lacks(const struct strv *have, const struct strv *want)
{
	strv_each (s, want)
		if (!strv_has(have, s))
			return true;
	return false;
}

static bool
exceeds(const struct access *want, const struct access *have)
{
	return !have->unconfined &&
	    (want->unconfined || want->host_network > have->host_network ||
	        want->private_hosts > have->private_hosts ||
	        lacks(&have->read, &want->read) ||
	        lacks(&have->write, &want->write) ||
	        lacks(&have->sockets, &want->sockets) ||
	        lacks(&have->hosts, &want->hosts) ||
	        lacks(&have->env, &want->env));
}

static bool
hides(const struct rule *r, enum action action)
{
	return r->pattern && !r->tool && (r->actions & ACTS(action));
}

static void
hide(struct trial *t, enum verdict verdict, enum action action)
{
	rules_each (r, &t->p->rules[verdict])
		if (hides(r, action))
			strv_add(&t->d->access.hide, r->pattern);
}

/* Fills in the grant that the call gets if it is allowed. */
static void
shape_access(struct trial *t)
{
	const struct question *q = t->q;
	struct access *a = &t->d->access;
	struct url url;

	a->class = acts[q->action].class;
	a->read_only = t->read_only;
	hide(t, VERDICT_DENY, q->action == ACT_GREP ? ACT_GREP : ACT_READ);
	/* A search cannot ask about each file, so it skips those that would. */
	if (q->action == ACT_GREP && t->stance->mode != MODE_BYPASS &&
	    !hit(t, &t->p->rules[VERDICT_ASK]))
		hide(t, VERDICT_ASK, ACT_GREP);
	if (q->action == ACT_EDIT)
		strv_add(&a->write, t->subject);
	if (q->action == ACT_FETCH && url_parse(&url, t->subject))
		strv_push(&a->hosts, host_text(&url.host));
	if (q->action != ACT_SHELL)
		return;
	rules_each (r, &t->p->rules[VERDICT_DENY])
		if (hides(r, ACT_EDIT))
			strv_add(&a->deny_write, r->pattern);
	if (q->can_widen && !q->sandbox_off && !t->read_only) {
		list_each (grant, t->p->grants)
			if (stands(t, grant))
				access_add(a, &grant->access);
		t->d->widens = exceeds(&q->wants, a);
		if (t->d->widens)
			access_add(a, &q->wants);
	}
	if (t->read_only || (only_reads(&t->script) && !access_widens(a)))
		a->class = ACCESS_INSPECT;
}

/* Plan mode, roles and the profile: limits that no rule or mode lifts. */
static bool
bounded(struct trial *t)
{
	const struct question *q = t->q;
	const char *limit =
	    t->stance->planning ? "plan mode" : "the agent's role";
	bool wants = q->action == ACT_SHELL && access_widens(&q->wants);

	if (q->action == ACT_EDIT && t->stance->planning &&
	    t->stance->plan_path) {
		if (!str_eq(t->subject, t->stance->plan_path))
			return rule_that(t, VERDICT_DENY, limit,
			    "In plan mode the only file that can be written is "
			    "%s.",
			    t->stance->plan_path);
		t->d->access.read_only = false;
		return rule_that(
		    t, VERDICT_ALLOW, limit, "This is the plan file.");
	}
	if (t->read_only &&
	    (q->action == ACT_EDIT || wants ||
	        (q->action == ACT_MCP && q->server_writes)))
		return rule_that(t, VERDICT_DENY, limit,
		    "This call could write, and %s is read-only.", limit);
	if (q->action == ACT_SHELL && !(t->stance->can & CAN_EXECUTE) &&
	    (wants || !only_reads(&t->script)))
		return rule_that(t, VERDICT_DENY, "the agent's role",
		    "This agent's role may run only read-only commands.");
	if (wants && !q->can_widen && !q->sandbox_off)
		return rule_that(t, VERDICT_DENY, "the sandbox profile",
		    "This session's sandbox profile cannot be widened.");
	return false;
}

/* Questions that come before any approval. */
static bool
questioned(struct trial *t)
{
	const struct rules *rules = t->p->rules;
	bool shell = t->q->action == ACT_SHELL;
	const struct rule *r = might_hit(t, &rules[VERDICT_DENY]);

	if (r || (r = might_hit(t, &rules[VERDICT_ASK])))
		return rule_that(t, VERDICT_ASK, r->label,
		    "What this command runs is only known once it runs, so it "
		    "might hit the rule %s. Written out plainly, it can be "
		    "judged.",
		    r->label);
	if ((shell || t->stance->mode != MODE_BYPASS) &&
	    (r = hit(t, &rules[VERDICT_ASK])))
		return rule_that(t, VERDICT_ASK, r->label,
		    "The rule %s asks for approval.", r->label);
	return false;
}

static bool
runs_in_auto(const struct trial *t)
{
	if (t->stance->mode != MODE_AUTO)
		return false;
	if (t->q->action == ACT_MCP)
		return t->q->harmless;
	return t->q->action == ACT_SHELL && !t->q->sandbox_off && !t->danger &&
	    !t->d->access.unconfined;
}

/* Whether git could print a stored version of a file that a Read rule denies.
 */
static bool
may_print_denied_history(const struct trial *t)
{
	bool has_deny_rule = false, prints_history = false,
	     leaves_repository = false;

	if (t->q->action != ACT_SHELL)
		return false;
	strv_each (glob, &t->d->access.hide)
		has_deny_rule |= glob_path(
		    glob, t->p->root, GLOB_ABOVE | GLOB_BELOW | GLOB_FOLD);
	list_each (g, t->script.segments) {
		prints_history |= command_prints_history(g);
		leaves_repository |= command_may_change_repository(g);
	}
	if (!prints_history || !t->d->access.hide.count)
		return false;
	if (leaves_repository || !str_eq(t->cwd, t->p->cwd))
		return true;
	t->d->depends_on_history = has_deny_rule && !t->q->history_is_clean;
	return t->d->depends_on_history;
}

static bool
approved(struct trial *t)
{
	enum mode mode = t->stance->mode;
	struct access *a = &t->d->access;
	const char *label = call_approver(t);

	if (label)
		return rule_that(
		    t, VERDICT_ALLOW, label, "Allowed by %s.", label);
	if (edits_auto_run_file(t) ||
	    (mode != MODE_BYPASS &&
	        (t->prints_denied_history = may_print_denied_history(t))))
		return false;
	if (acts[t->q->action].free ||
	    (a->class == ACCESS_INSPECT && only_reads(&t->script)))
		return rule_that(
		    t, VERDICT_ALLOW, "the read-only list", "It only reads.");
	if (a->class == ACCESS_INSPECT && t->stance->planning &&
	    mode != MODE_DONT_ASK)
		return rule_that(t, VERDICT_ALLOW, "plan mode",
		    "In plan mode a command can neither write nor connect.");
	if (mode != MODE_BYPASS && !runs_in_auto(t) &&
	    !(t->q->action == ACT_EDIT && edits_freely(t, t->subject)))
		return false;
	if (mode == MODE_AUTO && a->class == ACCESS_SHELL)
		a->class = ACCESS_AUTO;
	scoped_free char *name = xformat("mode %s", mode_name(mode));
	return rule_that(t, VERDICT_ALLOW, name, "Allowed in %s.", name);
}

static void
judge(struct trial *t)
{
	const struct rule *r = hit(t, &t->p->rules[VERDICT_DENY]);

	if (r) {
		rule_that(t, VERDICT_DENY, r->label, "Refused by the rule %s.",
		    r->label);
		return;
	}
	shape_access(t);
	if (bounded(t) || questioned(t) || (!t->d->widens && approved(t)))
		return;
	if (t->d->widens)
		rule_that(t, VERDICT_ASK, "widening",
		    "It asks for more than the sandbox gives, which only a "
		    "person can grant.");
	else if (edits_auto_run_file(t))
		rule_that(t, VERDICT_ASK, "auto-run file",
		    "Another program runs or obeys this file without review, "
		    "so a change needs approval in every mode.");
	else if (t->prints_denied_history)
		rule_that(t, VERDICT_ASK, "denied history",
		    "It may print a stored version of a file that a Read rule "
		    "denies.");
	else if (t->danger)
		rule_that(t, VERDICT_ASK, "the dangerous list",
		    "It may match \"%s\" on the list of dangerous commands.",
		    t->danger->pattern);
	else
		rule_that(t, VERDICT_ASK, "no rule", "No rule allows it.");
	trial_suggest_rule(t, acts[t->q->action].rule);
}

static void
read_script(struct trial *t)
{
	t->cwd = t->q->cwd ? path_resolve("/", t->q->cwd) : NULL;
	if (!t->cwd)
		t->cwd = xstrdup(t->p->cwd);
	shell_split(&t->script, t->subject);
	t->bare = text_trim(xstrdup(t->subject));
	t->escaped = glob_escape(t->bare);
	if ((t->p->rules[VERDICT_DENY].actions |
	        t->p->rules[VERDICT_ASK].actions) &
	    FILES)
		script_files(&t->script, t->cwd, &t->named);
	t->danger = hit(t, &t->p->dangerous);
	if (!t->danger)
		t->danger = might_hit(t, &t->p->dangerous);
}

void
policy_decide(const struct policy *p, const struct question *q,
    const struct stance *stance, struct decision *d)
{
	struct trial t = { p, q, stance, d, q->subject ? q->subject : "",
		.read_only = stance->planning || !(stance->can & CAN_WRITE) };

	*d = (struct decision){ VERDICT_DENY };
	if (q->action == ACT_SHELL)
		read_script(&t);
	judge(&t);
	if (d->verdict == VERDICT_ASK && stance->mode == MODE_DONT_ASK) {
		scoped_free char *why = xstrdup(d->reason);
		scoped_free char *rule = xstrdup(d->rule);

		rule_that(&t, VERDICT_DENY, rule,
		    "%s Nobody is asked in this mode.", why);
		d->unasked = true;
	}
	script_free(&t.script);
	named_free(&t.named);
	free(t.cwd);
	free(t.bare);
	free(t.escaped);
}

void
policy_hide(const struct policy *p, bool untrusted_too, struct access *a)
{
	rules_each (r, &p->rules[VERDICT_DENY])
		if (hides(r, ACT_READ) && (untrusted_too || !r->untrusted))
			strv_add(&a->hide, r->pattern);
	rules_each (r, &p->rules[VERDICT_DENY])
		if (hides(r, ACT_EDIT) && (untrusted_too || !r->untrusted))
			strv_add(&a->deny_write, r->pattern);
}

void
decision_free(struct decision *d)
{
	free(d->rule);
	free(d->reason);
	free(d->suggest);
	free(d->unenforced_rule);
	free(d->remember);
	cJSON_Delete(d->always);
	access_free(&d->access);
	*d = (struct decision){ VERDICT_DENY };
}
