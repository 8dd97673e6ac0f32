/*
 * workspace.c - a directory with its settings and its sandbox.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the project.
 */

#include "monitor/workspace.h"

#include <sys/stat.h>

#include "lib/path.h"
#include "monitor/discover.h"
#include "monitor/policy/retained_rules.h"
#include "monitor/policy/trust.h"
#include "monitor/store/db.h"
#include "monitor/tools/worktree.h"

/* discover(), plus the rules that a tool may have removed from the files. */
static cJSON *
discover_settings(const char *cwd, char **err)
{
	scoped_json cJSON *found = discover(cwd, err);

	if (found && retained_rules_restore(cwd, found) < 0) {
		fail(err, "%s", db_error());
		return NULL;
	}
	return json_move(&found);
}

/* Leaves *policy NULL unless `w` is one of bulkhead's worktrees. Awaits. */
static int
load_checkout_policy(
    const struct workspace *w, struct policy **policy, char **err)
{
	scoped_free char *cwd = worktree_checkout(w);

	if (!cwd)
		return 0;
	scoped_json cJSON *found = discover_settings(cwd, err);
	const char *root = json_text(found, "root");
	if (found)
		*policy = policy_open(
		    cwd, root, found, trust_check(root, found), err);
	return *policy ? 0 : -EINVAL;
}

/* Every policy of a workspace is built here, so none lacks inherited rules. */
static struct policy *
build_policy(
    const struct workspace *w, const cJSON *found, bool trusted, char **err)
{
	struct policy *policy =
	    policy_open(w->cwd, w->root, found, trusted, err);

	if (policy && w->checkout_policy)
		policy_inherit(policy, w->checkout_policy, false);
	if (policy && w->parent)
		policy_inherit(policy, w->parent->policy, true);
	return policy;
}

static cJSON *
list_relative_scripts(const struct workspace *w, const char *key)
{
	cJSON *scripts = json_list();

	json_each (script, json_get(w->found, key))
		if (path_within(script->valuestring, w->root))
			json_push(scripts,
			    json_f(
			        ".%s", script->valuestring + strlen(w->root)));
	return scripts;
}

/* Scripts are relative, so that a child's jail guards its worktree's copies. */
static cJSON *
build_child_jail_settings(const struct workspace *parent)
{
	return json_obj("scripts", list_relative_scripts(parent, "scripts"),
	    "ownScripts", list_relative_scripts(parent, "ownScripts"),
	    "readable", json_copy(json_get(parent->found, "readable")), NULL);
}

/* The only function that changes `found`, `trusted` or `policy`. */
static int
apply_settings(struct workspace *w, cJSON *found, bool trusted, char **err)
{
	struct policy *policy = build_policy(w, found, trusted, err);
	bool is_new = w->found != found;
	int error = 0;

	if (!policy)
		return -EINVAL;
	policy_close(&w->policy);
	w->policy = policy;
	w->trusted = trusted;
	w->found = found;
	if (w->jail) {
		scoped_json cJSON *inherited =
		    w->parent ? build_child_jail_settings(w->parent) : NULL;

		jail_refresh(w->jail, inherited ? inherited : found, trusted);
		if (is_new && !w->parent)
			discover_settle(w);
	}
	list_each (child, w->children)
		if (apply_settings(child, found, trusted, err) < 0)
			error = -EINVAL;
	if (w->on_change)
		w->on_change(w->arg);
	return error;
}

int
workspace_set_trust(struct workspace *w, bool trusted, char **err)
{
	return apply_settings(w, w->found, trusted, err);
}

static int
record_rules(struct workspace *w, const cJSON *found, char **err)
{
	int rule_count = retained_rules_record(w->rule_owner, w->cwd, found);

	w->has_recorded_rules |= rule_count > 0;
	return rule_count < 0 ? fail(err, "%s", db_error()) : 0;
}

int
workspace_retain_rules(struct workspace *w, char **err)
{
	uuid_new(w->rule_owner);
	return record_rules(w, w->found, err);
}

/* A warning is shown when a session starts; a later one needs a notice. */
static void
report_retained_rules(const struct workspace *w, cJSON *found)
{
	scoped_free char *rules = retained_rules_list(found);
	scoped_free char *reported = retained_rules_list(w->found);

	if (!rules)
		return;
	scoped_free char *text = xformat(
	    "These rules were removed from the project's settings during a "
	    "session. They stay in force until you run "
	    "/drop-removed-rules:\n%s",
	    rules);
	json_push(json_get(found, "warnings"), json_s(text));
	if (w->notify && !str_eq(rules, reported))
		w->notify(w->arg, text);
}

int
workspace_reload(struct workspace *w, char **err)
{
	cJSON *found = discover_settings(w->cwd, err);
	struct policy *checkout_policy = NULL;

	if (!found)
		return -EINVAL;
	json_push(w->findings, found);
	if (!w->root)
		w->root = xstrdup(json_text(found, "root"));
	trust_watch(found);
	if ((*w->rule_owner && record_rules(w, found, err) < 0) ||
	    load_checkout_policy(w, &checkout_policy, err) < 0)
		return -EINVAL;
	policy_close(&w->checkout_policy);
	w->checkout_policy = checkout_policy;
	report_retained_rules(w, found);
	return apply_settings(w, found, trust_check(w->root, found), err);
}

static void
open_jail(struct workspace *w, struct jail_spec spec, const cJSON *settings,
    char **err)
{
	w->notify = spec.notify;
	w->arg = spec.arg;
	spec.cwd = w->cwd;
	spec.root = w->root;
	spec.found = settings;
	spec.trusted = w->trusted;
	w->jail = jail_open(&spec, err);
}

struct workspace *
workspace_load(const char *cwd, char **err)
{
	struct workspace *w = xalloc(sizeof(*w));
	struct stat st;

	w->findings = json_list();
	w->cwd = realpath(cwd, NULL);
	if (!w->cwd || stat(w->cwd, &st) < 0 || !S_ISDIR(st.st_mode))
		fail(err, "cannot work in %s: %s", cwd,
		    strerror(w->cwd ? ENOTDIR : errno));
	else if (workspace_reload(w, err) == 0)
		return w;
	workspace_close(&w);
	return NULL;
}

struct workspace *
workspace_open(const struct jail_spec *spec, char **err)
{
	struct workspace *w = workspace_load(spec->cwd, err);
	struct jail_spec with_checkout = *spec;

	if (!w)
		return NULL;
	scoped_free char *checkout = worktree_checkout(w);
	with_checkout.checkout = checkout;
	open_jail(w, with_checkout, w->found, err);
	if (w->jail)
		discover_settle(w);
	else
		workspace_close(&w);
	return w;
}

struct workspace *
workspace_open_child(
    struct workspace *parent, const struct jail_spec *spec, char **err)
{
	struct workspace *w = xalloc(sizeof(*w));
	size_t suffix_length = strlen(parent->cwd) - strlen(parent->root);
	scoped_json cJSON *settings = build_child_jail_settings(parent);

	w->cwd = xstrdup(spec->cwd);
	w->root = xstrndup(w->cwd, strlen(w->cwd) - suffix_length);
	w->parent = parent;
	w->next = parent->children;
	parent->children = w;
	if (apply_settings(w, parent->found, parent->trusted, err) == 0)
		open_jail(w, *spec, settings, err);
	if (!w->jail)
		workspace_close(&w);
	return w;
}

bool
workspace_allows(const struct workspace *w, const cJSON *entry)
{
	return w->trusted || !json_is(entry, "scope", "project");
}

/* If the settings cannot be read, every recorded rule stays. Awaits. */
static void
release_rules(const struct workspace *w)
{
	scoped_free char *err = NULL;
	scoped_json cJSON *found = discover(w->cwd, &err);

	if (retained_rules_release(w->rule_owner, w->cwd, found) < 0)
		say("%s", db_error());
}

void
workspace_close(struct workspace **handle)
{
	struct workspace *w = *handle;

	if (!w)
		return;
	*handle = NULL;
	if (w->parent)
		list_remove(w->parent->children, w);
	jail_close(&w->jail);
	if (w->has_recorded_rules)
		release_rules(w);
	policy_close(&w->policy);
	policy_close(&w->checkout_policy);
	cJSON_Delete(w->findings);
	free(w->cwd);
	free(w->root);
	free(w);
}
