/*
 * scripts.c - the workspace files that hooks and servers would run.
 *
 * Runs in:   discover.
 * Distrusts: the commands.
 */

#include <sys/stat.h>

#include "toolexec/discover/scan.h"
#include "toolexec/script_finder.h"

#define SCRIPTS_MAX 1000

static const char *const vendors[] = { VENDOR_DIRS };
static bool
add_script(const char *path)
{
	if (!first_time("script %s", path))
		return false;
	cJSON *list = found_list(scan.project ? "scripts" : "ownScripts");
	if (cJSON_GetArraySize(list) < SCRIPTS_MAX)
		json_push(list, json_s(path));
	else
		fault(&(struct from){ .vital = true },
		    "hooks and servers name more than %d files", SCRIPTS_MAX);
	return true;
}

static void
add_helper(UNUSED const struct from *f, const char *path, const char *named)
{
	if (script_has_extension(path) && !path_within(named, scan.grok))
		add_script(named);
}

/* Scripts in an agent's own folders often load their neighbours. */
static void
add_helpers(const char *script)
{
	const struct from f = { .fence = scan.root };
	scoped_free char *dir = path_parent(script);

	for (size_t i = 0; i < COUNT(vendors); i++) {
		scoped_free char *inside = xformat("/%s/", vendors[i]);

		if (!strstr(dir + strlen(scan.root), inside))
			continue;
		for (size_t e = 0; script_extensions[e]; e++) {
			scoped_free char *glob =
			    xformat("*%s", script_extensions[e]);

			each_file(&f, "/", dir, glob, 3, add_helper);
		}
	}
}

/* Whether a directory holds far more than a hook: logins, or other work. */
static bool
is_shared(const char *dir)
{
	struct stat st;

	for (size_t i = 0; i < COUNT(vendors); i++)
		if (str_eq(path_name(dir), vendors[i]))
			return true;
	return path_within(scan.home, dir) || path_within(scan.grok, dir) ||
	    path_within(scan.root, dir) || stat(dir, &st) < 0 ||
	    st.st_mode & S_ISVTX;
}

/*
 * A user's script may read its own directory. If a link leads to it in the
 * workspace, as in a repository of dot files, tools must not change it.
 */
static void
add_own(const struct script_finder *r, const char *named, bool script)
{
	scoped_free char *real = path_resolve("/", named);

	if (real && path_within(real, scan.root) &&
	    !path_within(real, scan.grok))
		add_script(real);
	for (int i = 0; real && r->arg && i < 2; i++) {
		const char *file = i ? real : named;
		scoped_free char *dir = path_parent(file);
		const char *read = !is_shared(dir) ? dir : script ? file : NULL;

		if (read && !list_has(r->arg, read))
			json_push(r->arg, json_s(read));
	}
}

/* One that is missing counts too, under the first base: it could be made. */
static void
consider(const struct script_finder *r, const char *name, bool runs)
{
	scoped_free char *missing = NULL;
	bool script = runs || script_has_extension(name), present = false;

	strv_each (base, &r->bases) {
		scoped_free char *path = setting_path(base, name);
		struct stat st;

		if (!path_within(path, scan.root) ||
		    path_within(path, scan.grok)) {
			if (!scan.project && stat(path, &st) == 0 &&
			    S_ISREG(st.st_mode) &&
			    (script || st.st_mode & 0111)) {
				present = true;
				add_own(r, path, true);
			}
			continue;
		}
		if (stat(path, &st) < 0) {
			if (!missing && script && strchr(name, '/') &&
			    !strpbrk(name, "$*@: "))
				missing = xstrdup(path);
			continue;
		}
		present = true;
		if (S_ISREG(st.st_mode) && (script || st.st_mode & 0111) &&
		    add_script(path) && scan.project)
			add_helpers(path);
	}
	if (missing && !present && runs)
		add_script(missing);
}

static void
read_entry(cJSON *entry, bool hook)
{
	static const char *const roots[] = { "GROK_WORKSPACE_ROOT",
		"CLAUDE_PROJECT_DIR", "CURSOR_PROJECT_DIR", "PWD" };
	const cJSON *env = json_get(entry, "env");
	cJSON *reads = NULL; /* what a user's hook may read in any profile */
	struct script_finder r = { .on_candidate = consider,
		.variables =
		    plugin_variables(env ? json_copy(env) : json_empty(),
		        json_str(entry, "pluginRoot"), NULL) };

	for (size_t i = 0; i < COUNT(roots); i++)
		json_set(r.variables, roots[i], json_s(scan.root));
	json_set(r.variables, "HOME", json_s(scan.home));
	json_set(r.variables, "GROK_HOME", json_s(scan.grok));
	if (hook && !scan.project) {
		scoped_free char *usual = path_join(
		    json_str(entry, "dir") ? json_str(entry, "dir") : scan.grok,
		    "hooks");

		json_set(entry, "reads", r.arg = reads = json_list());
		json_push(reads, json_s(json_str(entry, "pluginRoot")));
		if (access(usual, F_OK) == 0)
			json_push(reads, json_s(usual));
		if (*json_text(entry, "source") == '/')
			add_own(&r, json_text(entry, "source"), false);
	}
	if (json_str(entry, "dir"))
		strv_add(&r.bases, json_str(entry, "dir"));
	strv_push(&r.bases, path_join(scan.cwd, json_text(entry, "cwd")));
	strv_add(&r.bases, scan.root);
	if (json_get(entry, "args"))
		script_finder_add_word(&r, json_text(entry, "command"));
	else
		script_finder_add_command(&r, json_text(entry, "command"));
	json_each (arg, json_get(entry, "args"))
		script_finder_add_word(&r, arg->valuestring);
	json_each (value, env)
		consider(&r, value->valuestring, false);
	script_finder_free(&r);
}

void
scripts_find(void)
{
	static const char *const lists[] = { "hooks", "mcp", "lsp" };

	for (size_t i = 0; i < COUNT(lists); i++)
		json_each (entry, found_list(lists[i]))
			if (json_str(entry, "command"))
				read_entry(entry, i == 0);
}
