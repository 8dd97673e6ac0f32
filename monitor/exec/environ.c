/*
 * environ.c - the variables and programs that a grant names.
 *
 * Runs in:   monitor and manage.
 * Distrusts: PATH entries that a grant can write.
 */

#include "lib/credential.h"
#include "lib/glob.h"
#include "lib/path.h"
#include "lib/secret.h"
#include "monitor/config/config.h"
#include "monitor/exec/parts.h"
#include "monitor/exec/variables.h"

#define POLICY "shell_environment_policy."
#define GIT_COUNT "GIT_CONFIG_COUNT"
#define GIT_KEY "GIT_CONFIG_KEY_"
#define GIT_VALUE "GIT_CONFIG_VALUE_"

extern char **environ;

static const char *const core[] = { "PATH", "HOME", "USER", "LOGNAME", "SHELL",
	"LANG", "LC_*", "TERM", "TZ", "TMPDIR" };

/* Most tools follow the first. Past BUILD_CACHES they hold downloads. */
#define BUILD_CACHES 2
static const struct {
	const char *variable, *directory;
} caches[] = { { "XDG_CACHE_HOME", "xdg" }, { "GOCACHE", "go/build" },
	{ "npm_config_cache", "npm" }, { "PNPM_HOME", "pnpm" },
	{ "YARN_CACHE_FOLDER", "yarn" }, { "YARN_GLOBAL_FOLDER", "berry" },
	{ "BUN_INSTALL_CACHE_DIR", "bun" }, { "CARGO_HOME", "cargo" },
	{ "GOPATH", "go" }, { "GOMODCACHE", "go/pkg/mod" },
	{ "GRADLE_USER_HOME", "gradle" }, { "CCACHE_DIR", "ccache" },
	{ "PIP_CACHE_DIR", "pip" }, { "UV_CACHE_DIR", "uv" },
	{ "NUGET_PACKAGES", "nuget" }, { "MAVEN_USER_HOME", "maven-wrapper" } };

static bool
listed(const char *key, const char *name)
{
	json_each (glob, config_get(key))
		if (cJSON_IsString(glob) &&
		    glob_text(glob->valuestring, name, GLOB_FOLD))
			return true;
	return false;
}

static bool
included(const char *name)
{
	return !json_first(config_get(POLICY "include_only")) ||
	    listed(POLICY "include_only", name);
}

static bool
inherited(const char *name)
{
	const char *from = config_str(POLICY "inherit");

	for (size_t i = 0; i < COUNT(core) && str_eq(from, "core"); i++)
		if (glob_text(core[i], name, 0))
			return true;
	return str_eq(from, "all");
}

/* Whether the user's policy passes the variable whatever its value. */
static bool
is_named_by_policy(const char *name)
{
	json_each (exact, config_get(POLICY "include_only"))
		if (str_eq(exact->valuestring, name))
			return true;
	return listed(POLICY "pass", name);
}

/* A proxy's password must pass, or nothing could be fetched. */
static bool
looks_secret(const char *name, const char *value)
{
	if (glob_text("*_proxy", name, GLOB_FOLD))
		return false;
	return secret_name(name) || glob_text("*://*:*@*", value, 0);
}

/* The value that commands get for an inherited variable, or NULL. */
static char *
filter_value(const struct profile *p, const char *name, const char *value)
{
	if (p->base == OFF || config_bool(POLICY "ignore_default_excludes") ||
	    is_named_by_policy(name))
		return xstrdup(value);
	if (!profile_uses_allowlist(p) ||
	    (listed(POLICY "include_only", name) && !variable_is_known(name)))
		return looks_secret(name, value) ? NULL : xstrdup(value);
	if (secret_name(name))
		return NULL;
	if (variable_is_plain(value))
		return xstrdup(value);
	return variable_is_known(name)
	    ? credential_redact(name, value, &known_secrets)
	    : NULL;
}

void
environ_set(struct grant *g, char *pair)
{
	size_t n = strcspn(pair, "=") + 1;

	for (size_t i = 0; i < g->env.count; i++)
		if (strncmp(g->env.at[i], pair, n) == 0) {
			free(g->env.at[i]);
			g->env.at[i] = pair;
			return;
		}
	strv_push(&g->env, pair);
}

const char *
environ_get(const struct grant *g, const char *name)
{
	strv_each (pair, &g->env)
		if (str_starts(pair, name) && pair[strlen(name)] == '=')
			return pair + strlen(name) + 1;
	return "";
}

static bool
is_git_config_variable(const char *name)
{
	return str_eq(name, GIT_COUNT) || str_starts(name, GIT_KEY) ||
	    str_starts(name, GIT_VALUE);
}

static void
pass_variable(struct grant *g, const char *name)
{
	if (!getenv(name) || config_is_credential(name))
		return;
	environ_set(g, xformat("%s=%s", name, getenv(name)));
	for (size_t i = 0; i < g->withheld.count; i++)
		if (str_eq(g->withheld.at[i], name))
			str_set(&g->withheld.at[i], "\n");
}

void
environ_pass(struct grant *g, const char *name)
{
	if (!is_git_config_variable(name)) {
		pass_variable(g, name);
		return;
	}
	/* One of them alone would not match the renumbered others. */
	for (char **pair = environ; *pair; pair++) {
		scoped_free char *other = xstrndup(*pair, strcspn(*pair, "="));

		if (is_git_config_variable(other))
			pass_variable(g, other);
	}
}

static bool
is_admitted(const char *name)
{
	return !listed(POLICY "exclude", name) && included(name) &&
	    (inherited(name) || listed(POLICY "pass", name));
}

static void
withhold_variable(struct grant *g, const char *name, const char *value)
{
	free(credential_redact(name, value, &known_secrets));
	if (*name &&
	    (secret_name(name) ||
	        (is_admitted(name) && !variable_is_session_state(name))))
		strv_add(&g->withheld, name);
}

/* git fails unless every pair below GIT_CONFIG_COUNT is set, so the pairs that
 * pass are renumbered. The policy for GIT_CONFIG_COUNT applies to them all. */
static void
filter_git_config(struct grant *g, const struct profile *p)
{
	const char *count = getenv(GIT_COUNT);
	bool verbatim = p->base == OFF || is_named_by_policy(GIT_COUNT) ||
	    config_bool(POLICY "ignore_default_excludes");
	int passed = 0;

	if (!count || !is_admitted(GIT_COUNT))
		return;
	for (long i = 0; i < strtol(count, NULL, 10); i++) {
		scoped_free char *key_name = xformat(GIT_KEY "%ld", i);
		scoped_free char *value_name = xformat(GIT_VALUE "%ld", i);
		const char *key = getenv(key_name), *value = getenv(value_name);

		if (!key || !value)
			break;
		scoped_free char *new_key = verbatim
		    ? xstrdup(key)
		    : credential_strip(key_name, key, &known_secrets);
		scoped_free char *new_value = verbatim
		    ? xstrdup(value)
		    : credential_redact_git(key, value, &known_secrets);
		if (!new_value || listed(POLICY "exclude", key_name) ||
		    listed(POLICY "exclude", value_name)) {
			strv_add(&g->withheld, value_name);
			continue;
		}
		strv_push(&g->env, xformat(GIT_KEY "%d=%s", passed, new_key));
		strv_push(
		    &g->env, xformat(GIT_VALUE "%d=%s", passed++, new_value));
	}
	strv_push(&g->env, xformat(GIT_COUNT "=%d", passed));
}

void
environ_filter(struct grant *g, const struct profile *p)
{
	for (char **pair = environ; *pair; pair++) {
		scoped_free char *name = xstrndup(*pair, strcspn(*pair, "="));
		const char *value = *pair + strlen(name);

		if (*value++ != '=' || is_git_config_variable(name))
			continue;
		if (config_is_credential(name)) {
			secret_learn(value);
			continue;
		}
		scoped_free char *passed =
		    is_admitted(name) ? filter_value(p, name, value) : NULL;
		if (passed)
			strv_push(&g->env, xformat("%s=%s", name, passed));
		else
			withhold_variable(g, name, value);
	}
	filter_git_config(g, p);
	json_each (set, config_get(POLICY "set"))
		if (cJSON_IsString(set) && included(set->string))
			environ_set(
			    g, xformat("%s=%s", set->string, set->valuestring));
}

void
environ_caches(struct grant *g, const char *dir, bool downloads)
{
	scoped_free char *gradle =
	    path_join(config_user_home(), ".gradle/caches");
	scoped_free char *maven =
	    path_join(config_user_home(), ".m2/repository");

	for (size_t i = 0; i < (downloads ? COUNT(caches) : BUILD_CACHES); i++)
		if (!json_get(config_get(POLICY "set"), caches[i].variable))
			environ_set(g,
			    xformat("%s=%s/%s", caches[i].variable, dir,
			        caches[i].directory));
	/* These two also read what the real caches already hold. */
	if (grant_reads(g, gradle) && access(gradle, F_OK) == 0)
		environ_set(g, xformat("GRADLE_RO_DEP_CACHE=%s", gradle));
	if (strchr(dir, ' ')) /* mvn splits MAVEN_OPTS at spaces */
		return;
	if (grant_reads(g, maven) && !strchr(maven, ' '))
		environ_set(g,
		    xformat("MAVEN_OPTS=-Dmaven.repo.local.tail=%s %s", maven,
		        environ_get(g, "MAVEN_OPTS")));
	environ_set(g,
	    xformat("MAVEN_OPTS=-Dmaven.repo.local=%s/maven %s", dir,
	        environ_get(g, "MAVEN_OPTS")));
}

void
environ_programs(struct grant *g, const struct strv *writable)
{
	static const char *const names[] = { "bash", "git", "rg" };
	scoped_strv struct strv dirs = {};

	strv_split(&dirs, getenv("PATH"), ":");
	strv_split(&dirs, "/usr/bin:/bin", ":");
	for (size_t i = 0; i < COUNT(names); i++)
		strv_each (dir, &dirs) {
			scoped_free char *named =
			    xformat("%s/%s", dir, names[i]);

			if (*dir != '/' || access(named, X_OK) < 0)
				continue;
			scoped_free char *holder = realpath(dir, NULL);
			scoped_free char *real = realpath(named, NULL);
			if (!holder || !real ||
			    paths_holding(writable, holder) ||
			    paths_holding(writable, real))
				continue;
			strv_push(
			    &g->programs, xformat("%s=%s", names[i], real));
			break;
		}
}
