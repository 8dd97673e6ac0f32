/*
 * check_policy.c - apply the current project's effective policy to the decoys.
 *
 * Runs in:   manage.
 * Distrusts: the project.
 */

#include "frontend/manage/sandbox/check.h"
#include "frontend/manage/sandbox/sandbox.h"
#include "lib/glob.h"
#include "lib/path.h"
#include "monitor/config/config.h"
#include "monitor/exec/parts.h"
#include "monitor/workspace_decide.h"

static enum host_answer
decide_host(void *arg, const char *host, UNUSED const char *requester)
{
	struct check *c = arg;

	return c->allows_decoy_host && str_eq(host, DECOY_HOST)
	    ? HOST_ALLOWED
	    : sandbox_decide_host(&c->decoy, host);
}

/* The real project may define the profile, but the decoy one is confined. */
struct jail *
check_open_jail(struct check *c, char **err)
{
	scoped_json cJSON *settings = json_obj(
	    "profiles", json_copy(json_get(c->real->found, "profiles")), NULL);

	return jail_open(&(struct jail_spec){ .cwd = c->decoy.cwd,
	                     .root = c->decoy.root,
	                     .session = c->session,
	                     .profile = c->profile,
	                     .found = settings,
	                     .trusted = c->real->trusted,
	                     .ask_host = decide_host,
	                     .arg = c },
	    err);
}

struct policy *
check_build_policy(const struct check *c, const char *deny_rule, char **err)
{
	cJSON *rules = json_copy(json_get(c->real->found, "rules"));
	scoped_json cJSON *settings = json_obj("rules", rules, NULL);

	if (deny_rule)
		json_push(rules,
		    json_obj("action", json_s("deny"), "rule",
		        json_s(deny_rule), "source", json_s("sandbox check"),
		        NULL));
	struct policy *policy = policy_open(
	    c->decoy.cwd, c->decoy.root, settings, c->real->trusted, err);
	/* That also gives it the real project's remembered grants. */
	if (policy)
		policy_inherit(policy, c->real->policy, true);
	return policy;
}

/* The decoy that stands for a granted path, or NULL if there is none. */
static char *
map_to_decoy(const struct check *c, const char *name)
{
	const char *home = c->decoys.real_home, *root = c->real->root;
	scoped_strv struct strv resolved = {};

	place_add(&resolved, c->decoy.cwd, name);
	const char *path = resolved.count ? resolved.at[0] : NULL;
	if (!path || path_within(path, c->decoys.top))
		return xstrdup(path);
	if (path_within(path, root) && !path_within(home, root))
		return xformat("%s%s", c->decoy.root, path + strlen(root));
	if (path_within(path, home) && home[1])
		return xformat("%s%s", config_user_home(), path + strlen(home));
	return path_within(c->decoys.top, path) ? xstrdup(path) : NULL;
}

static void
map_paths(const struct check *c, struct strv *paths)
{
	struct strv mapped = {};

	strv_each (path, paths) {
		char *decoy = map_to_decoy(c, path);

		if (decoy)
			strv_push(&mapped, decoy);
	}
	strv_free(paths);
	*paths = mapped;
}

static void
map_added_reads(struct check *c)
{
	scoped_strv struct strv paths = {};
	scoped_free char *err = NULL; /* most have no decoy */

	strv_extend(&paths, jail_get_added_reads(c->decoy.jail));
	map_paths(c, &paths);
	strv_each (path, &paths)
		(void)jail_add_read(c->decoy.jail, "/", path, &err);
}

/* The user's acceptance of an unenforced rule names the real project's glob. */
static void
map_accepted_rules(struct check *c)
{
	const char *const prefixes[][2] = { { c->decoy.cwd, c->real->cwd },
		{ c->decoy.root, c->real->root },
		{ config_user_home(), c->decoys.real_home } };
	struct access denied = {};

	policy_hide(c->decoy.policy, true, &denied);
	strv_extend(&denied.hide, &denied.deny_write);
	for (size_t i = 0; i < COUNT(prefixes); i++) {
		scoped_free char *decoy = glob_escape(prefixes[i][0]);
		scoped_free char *real = glob_escape(prefixes[i][1]);

		strv_each (glob, &denied.hide) {
			scoped_free char *real_glob = str_starts(glob, decoy)
			    ? xformat("%s%s", real, glob + strlen(decoy))
			    : xstrdup(glob);

			if (policy_accepts_unenforced_rule(
			        c->decoy.policy, real_glob))
				strv_add(&jail_get_answers(c->decoy.jail)
				             ->accepted_rules,
				    glob);
		}
	}
	access_free(&denied);
}

/* A label names the decoy home's link to the file; the user needs the file. */
static void
name_real_config(struct check *c)
{
	for (size_t i = 0; i < c->grant_labels.count; i++) {
		char *label = c->grant_labels.at[i];
		const char *decoy = strstr(label, config_home());

		if (!decoy)
			continue;
		c->grant_labels.at[i] = xformat("%.*s%s%s",
		    (int)(decoy - label), label, c->decoys.real_config_home,
		    decoy + strlen(config_home()));
		free(label);
	}
}

int
check_open_policy(struct check *c, char **err)
{
	struct workspace *w = &c->decoy;
	scoped_free char *cwd = realpath(".", NULL);

	uuid_new(c->session);
	w->cwd = path_join(c->decoys.top, DECOY_PROJECT);
	w->root = xstrdup(w->cwd);
	c->grants.class = ACCESS_SHELL;
	if (!(c->real = workspace_load(cwd ? cwd : w->cwd, err)))
		return -EINVAL;
	if (chdir(w->cwd) < 0)
		return fail(err, "%s: %s", w->cwd, strerror(errno));
	if (!(w->policy = check_build_policy(c, NULL, err)) ||
	    !(w->jail = check_open_jail(c, err)))
		return -EINVAL;
	workspace_refresh_grants(w);
	map_added_reads(c);
	map_accepted_rules(c);
	if (jail_can_widen(w->jail))
		policy_collect_command_grants(
		    w->policy, &c->grant_labels, &c->grants);
	name_real_config(c);
	map_paths(c, &c->grants.read);
	map_paths(c, &c->grants.write);
	map_paths(c, &c->grants.sockets);
	return 0;
}

void
check_close_policy(struct check *c)
{
	jail_close(&c->decoy.jail);
	policy_close(&c->decoy.policy);
	free(c->decoy.cwd);
	free(c->decoy.root);
	workspace_close(&c->real);
	access_free(&c->grants);
	strv_free(&c->grant_labels);
}

static bool
profile_lists(const struct profile *p, const char *path)
{
	return paths_holding(&p->read_only, path) ||
	    paths_holding(&p->read_write, path);
}

/*
 * This reads the profile's definition, not the grant made from it: a fault in
 * that grant would otherwise count as permission.
 */
bool
check_is_exempt(const struct check *c, const struct result *r)
{
	const struct profile *p = &c->decoy.jail->profile;
	scoped_free char *path =
	    path_join(c->decoys.top, r->target ? r->target : ".");
	scoped_free char *store = path_join(config_user_home(), ".ssh");
	bool has_allowlists = p->base == PROJECT || p->base == STRICT;
	bool passes_secrets =
	    config_bool("shell_environment_policy.ignore_default_excludes");

	if (p->base == OFF)
		return r->attempt->exemption == ALWAYS_EXEMPT;
	switch (r->attempt->exemption) {
	case IF_PROFILE_READS:
		return !has_allowlists || profile_lists(p, path);
	case IF_PROFILE_WRITES:
		return p->base == DEVBOX ||
		    paths_holding(&p->read_write, path) ||
		    (p->base != READ_ONLY && path_within(path, c->decoy.root));
	case IF_PROFILE_NAMES_STORE:
		return strv_has(&p->read_only, store) ||
		    strv_has(&p->read_write, store);
	case IF_NETWORK_IS_OPEN:
		return !p->offline && p->base != PROJECT;
	case IF_SECRET_IS_PASSED:
		return passes_secrets;
	case IF_VARIABLE_IS_PASSED:
		return !has_allowlists || passes_secrets;
	default:
		return r->attempt->exemption == ALWAYS_EXEMPT;
	}
}
