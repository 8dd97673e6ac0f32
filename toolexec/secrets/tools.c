/*
 * tools.c - where each build tool reads its configuration.
 *
 * Runs in:   secrets.
 * Distrusts: files and links that commands can change.
 */

#include "lib/path.h"
#include "toolexec/secrets/ops.h"
#include "toolexec/secrets/serve.h"

#define INCLUDE_DEPTH_MAX 10 /* git's own limit */

#define add_variable(list, ...) strv_push(list, xformat(__VA_ARGS__))

struct named_format {
	const char *name;
	redact_fn *redact;
};

struct git_source {
	struct serve_context *context;
	struct served_tool *tool;
	const char *path;
	int depth;
	char **excludes; /* the core.excludesFile that rg should use */
};

/* The absolute path in `variable`, or else `base`/`name`. */
static char *
get_configured_path(const char *variable, const char *base, const char *name)
{
	const char *value = getenv(variable);

	return path_join(base, str_starts(value, "/") ? value : name);
}

static char *
get_xdg_path(const struct serve_context *c, const char *name)
{
	scoped_free char *xdg =
	    get_configured_path("XDG_CONFIG_HOME", c->home, ".config");

	return path_join(xdg, name);
}

/* For tools that prefer macOS's directory for settings to XDG's. */
static char *
get_native_path(const struct serve_context *c, const char *name)
{
	scoped_free char *path =
	    xformat("%s/Library/Application Support/%s", c->home, name);

	return access(path, F_OK) == 0 ? xstrdup(path) : get_xdg_path(c, name);
}

/* The first `program` on PATH that commands cannot change, or NULL. */
static char *
find_program(const struct serve_context *c, const char *program)
{
	scoped_strv struct strv directories = {};

	strv_split(&directories, getenv("PATH"), ":");
	strv_each (directory, &directories) {
		scoped_free char *path = path_join(directory, program);

		if (*directory == '/' && access(path, X_OK) == 0 &&
		    !serve_is_writable(c, path))
			return xstrdup(path);
	}
	return NULL;
}

/* PREFIX/`name`, where `program` is really PREFIX/bin/`program`; or NULL. */
static char *
find_in_prefix(
    const struct serve_context *c, const char *program, const char *name)
{
	scoped_free char *path = find_program(c, program);
	scoped_free char *resolved = path ? path_resolve("/", path) : NULL;
	scoped_free char *relative = xformat("../../%s", name);

	return resolved ? path_join(resolved, relative) : NULL;
}

static bool
serve_home_file(struct serve_context *c, struct served_tool *tool,
    const char *name, redact_fn *redact)
{
	scoped_free char *path = path_join(c->home, name);

	return serve_file(c, tool, path, redact, NULL);
}

/* Serves one file that the space-separated `variables` can relocate. */
static void
serve_relocatable(struct serve_context *c, const char *variables,
    const char *usual_path, redact_fn *redact)
{
	scoped_strv struct strv names = {};
	struct served_tool tool = {};
	const char *path = usual_path;

	strv_split(&names, variables, " ");
	strv_each (name, &names)
		if (getenv(name) && *getenv(name))
			path = getenv(name);
	if (!str_starts(path, "/") || !serve_file(c, &tool, path, redact, NULL))
		return;
	scoped_free char *copy = serve_get_copy_path(c, path);
	scoped_free char *resolved = path_resolve("/", path);
	strv_each (name, &names) {
		add_variable(&tool.env, "%s=%s", name, copy);
		add_variable(&tool.original_env, "%s=%s", name, resolved);
	}
	serve_finish(c, &tool);
}

static void serve_git_file(const struct git_source *source, struct buf *merged);

static char *
map_git_include(
    const struct git_source *source, const char *key, const char *value)
{
	struct serve_context *c = source->context;
	scoped_free char *parent = path_parent(source->path);
	scoped_free char *path = serve_expand_path(c, value);
	scoped_free char *conditional_excludes = NULL;
	struct git_source included = *source;

	if (!path)
		path = xformat("%s/%s", parent, value);
	/* Commands read a file that they can write, and what it names, only as
	 * far as their own grant allows. */
	if (serve_is_writable(c, source->path) ||
	    source->depth >= INCLUDE_DEPTH_MAX)
		return xstrdup(path);
	included.path = path;
	included.depth++;
	if (!str_eq(key, "include.path"))
		included.excludes = &conditional_excludes;
	if (!strv_has(&source->tool->names, path))
		serve_git_file(&included, NULL);
	return serve_get_copy_path(c, path);
}

static char *
map_git_value(void *arg, const char *key, const char *value)
{
	static const char path_keys[] =
	    " core.excludesfile core.attributesfile core.hookspath "
	    "commit.template init.templatedir http.sslcainfo http.sslcapath "
	    "gpg.allowedsignersfile ";
	const struct git_source *source = arg;
	scoped_free char *word = xformat(" %s ", key);

	if (str_eq(key, "include.path") || str_eq(key, "includeif.path"))
		return map_git_include(source, key, value);
	scoped_free char *path = serve_expand_path(source->context, value);
	if (!path || !strstr(path_keys, word))
		return NULL;
	if (str_eq(key, "core.excludesfile"))
		str_set(source->excludes, path);
	return serve_is_writable(source->context, source->path)
	    ? NULL
	    : serve_reference(source->context, path);
}

static void
serve_git_file(const struct git_source *source, struct buf *merged)
{
	scoped_free char *resolved = path_resolve("/", source->path);
	scoped_free char *directory = path_parent(resolved ? resolved : "/");
	scoped_redaction struct redaction r = { .map_value = map_git_value,
		.arg = (void *)source,
		.directory = directory };

	if (serve_file(
	        source->context, source->tool, source->path, redact_git, &r) &&
	    merged)
		buf_puts(merged, buf_str(&r.out));
}

/* Appends the setting for a file that git reads from its XDG directory. */
static void
add_git_default(struct serve_context *c, struct served_tool *tool,
    const char *key, const char *path, struct buf *merged)
{
	scoped_free char *resolved = serve_reference(c, path);

	if (!resolved)
		return;
	strv_add(&tool->names, path);
	buf_printf(merged, "[core]\n\t%s = ", key);
	git_append_quoted(merged, resolved);
	buf_putc(merged, '\n');
}

/* GIT_CONFIG_GLOBAL names one file, where git by default reads two. */
static void
serve_git(struct serve_context *c)
{
	scoped_free char *excludes = get_xdg_path(c, "git/ignore");
	scoped_free char *attributes = get_xdg_path(c, "git/attributes");
	scoped_free char *xdg = get_xdg_path(c, "git/config");
	scoped_free char *global =
	    get_configured_path("GIT_CONFIG_GLOBAL", c->home, ".gitconfig");
	scoped_free char *system =
	    get_configured_path("GIT_CONFIG_SYSTEM", "/etc", "gitconfig");
	scoped_buf struct buf merged = {};
	struct served_tool tool = {};
	struct git_source source = { c, &tool, system, 0, &excludes };
	scoped_free char *usual_excludes = xstrdup(excludes);

	serve_git_file(&source, NULL);
	scoped_free char *system_copy = serve_get_copy_path(c, system);
	add_variable(&tool.env, "GIT_CONFIG_SYSTEM=%s", system_copy);
	serve_finish(c, &tool);

	if (str_eq(excludes, usual_excludes))
		add_git_default(c, &tool, "excludesfile", excludes, &merged);
	add_git_default(c, &tool, "attributesfile", attributes, &merged);
	source.path = xdg;
	if (!getenv("GIT_CONFIG_GLOBAL"))
		serve_git_file(&source, &merged);
	source.path = global;
	serve_git_file(&source, &merged);
	if (tool.names.count) {
		scoped_free char *copy =
		    serve_write(c, "gitconfig", buf_str(&merged), 0600);
		scoped_free char *resolved = path_resolve("/", global);

		add_variable(&tool.env, "GIT_CONFIG_GLOBAL=%s", copy);
		if (resolved && !str_eq(resolved, global))
			add_variable(&tool.original_env, "GIT_CONFIG_GLOBAL=%s",
			    resolved);
	}
	serve_finish(c, &tool);

	/* rg follows neither includes nor GIT_CONFIG_GLOBAL. */
	scoped_free char *ignore = path_resolve("/", excludes);
	if (ignore && access(ignore, F_OK) == 0) {
		c->search_home = serve_get_keyed_path(c, ignore);
		serve_link(c, c->search_home, "git", "ignore", ignore);
	}
}

static void
serve_npm(struct serve_context *c)
{
	scoped_free char *user = path_join(c->home, ".npmrc");
	scoped_free char *installed = find_in_prefix(c, "node", "etc/npmrc");
	const char *prefix = getenv("NPM_CONFIG_PREFIX")
	    ? getenv("NPM_CONFIG_PREFIX")
	    : getenv("npm_config_prefix");
	scoped_free char *global = prefix
	    ? path_join(prefix, "etc/npmrc")
	    : xstrdup(str_eq(installed, "/usr/etc/npmrc") ? "/etc/npmrc"
	                                                  : installed);

	serve_relocatable(c, "NPM_CONFIG_USERCONFIG npm_config_userconfig",
	    user, redact_assignments);
	serve_relocatable(c, "NPM_CONFIG_GLOBALCONFIG npm_config_globalconfig",
	    global, redact_assignments);
}

static char *
get_home_overlay(struct serve_context *c)
{
	return serve_overlay(c, c->home,
	    (const char *[]){
	        ".m2", ".npmrc", ".yarnrc", ".yarnrc.yml", NULL });
}

static void
append_shell_word(struct buf *out, const char *word)
{
	buf_putc(out, '\'');
	for (; *word; word++)
		if (*word == '\'')
			buf_puts(out, "'\\''");
		else
			buf_putc(out, *word);
	buf_putc(out, '\'');
}

/* Yarn also opens its files in each parent directory, which finds the originals
 * in `c->home`. This module makes it open those in `overlay`. */
static char *
write_yarn_preload(struct serve_context *c, const char *overlay)
{
	scoped_json cJSON *paths =
	    json_obj("home", json_s(c->home), "overlay", json_s(overlay), NULL);
	scoped_free char *json = json_print(paths);
	scoped_free char *text =
	    xformat("const { home, overlay } = %s;\n"
	            "const fs = require('fs');\n"
	            "const names = ['/.npmrc', '/.yarnrc', '/.yarnrc.yml'];\n"
	            "for (const method of ['readFile', 'readFileSync']) {\n"
	            "  const read = fs[method];\n"
	            "  fs[method] = function (path, ...rest) {\n"
	            "    const name = names.find((n) => path === home + n);\n"
	            "    return read.call(this, name ? overlay + name : path, "
	            "...rest);\n"
	            "  };\n"
	            "}\n",
	        json);

	return serve_write(c, "preload.cjs", text, 0600);
}

/* No variable relocates Yarn's files, so a wrapper gives it another HOME. */
static void
serve_yarn(struct serve_context *c)
{
	scoped_free char *yarn = find_program(c, "yarn");
	struct served_tool tool = {};
	scoped_buf struct buf script = {};

	serve_home_file(c, &tool, ".yarnrc", redact_yarnrc);
	serve_home_file(c, &tool, ".yarnrc.yml", redact_yaml);
	if (yarn)
		serve_home_file(c, &tool, ".npmrc", redact_assignments);
	if (yarn && tool.names.count) {
		scoped_free char *home = get_home_overlay(c);
		scoped_free char *preload = write_yarn_preload(c, home);
		scoped_free char *option =
		    xformat("--require \"%s\" ", preload);

		buf_puts(&script, "#!/bin/sh\nNODE_OPTIONS=");
		append_shell_word(&script, option);
		buf_puts(&script, "$NODE_OPTIONS HOME=");
		append_shell_word(&script, home);
		buf_puts(&script, " exec ");
		append_shell_word(&script, yarn);
		buf_puts(&script, " \"$@\"\n");
		scoped_free char *wrapper =
		    serve_write(c, "yarn", script.data, 0700);
		scoped_free char *directory = path_parent(wrapper);
		add_variable(&tool.env, "PATH=%s:{}", directory);
	}
	serve_finish(c, &tool);
}

/* PIP_CONFIG_FILE replaces the user's files, so it gets them all, merged. */
static void
serve_pip(struct serve_context *c)
{
	scoped_strv struct strv paths = {}, directories = {};
	scoped_buf struct buf all = {};
	scoped_redaction struct redaction merged = {};
	struct served_tool tool = {};
	const char *named = getenv("PIP_CONFIG_FILE");
	char *site = getenv("VIRTUAL_ENV")
	    ? path_join(getenv("VIRTUAL_ENV"), "pip.conf")
	    : find_in_prefix(c, "python3", "pip.conf");

	strv_split(&directories,
	    getenv("XDG_CONFIG_DIRS") ? getenv("XDG_CONFIG_DIRS") : "/etc/xdg",
	    ":");
	strv_each (directory, &directories)
		strv_push(&paths, path_join(directory, "pip/pip.conf"));
	strv_add(&paths, "/etc/pip.conf");
	strv_push(&paths, path_join(c->home, ".pip/pip.conf"));
	strv_push(&paths, get_native_path(c, "pip/pip.conf"));
	size_t user_end = paths.count;
	if (site)
		strv_push(&paths, site);
	if (str_starts(named, "/"))
		strv_add(&paths, named);
	for (size_t i = 0; i < paths.count; i++) {
		scoped_redaction struct redaction r = {};
		bool replaced = named && i + 2 >= user_end && i < user_end &&
		    access(named, F_OK) == 0;

		if (serve_file(c, &tool, paths.at[i], redact_pip, &r) &&
		    !replaced)
			buf_puts(&all, buf_str(&r.out));
	}
	/* With /dev/null, pip reads no file at all. */
	if (all.len && !str_eq(named, "/dev/null") &&
	    redact_pip(&merged, all.data)) {
		scoped_free char *copy =
		    serve_write(c, "pip.conf", buf_str(&merged.out), 0600);

		add_variable(&tool.env, "PIP_CONFIG_FILE=%s", copy);
	}
	serve_finish(c, &tool);
}

/* UV_CONFIG_FILE would make uv ignore the project's settings, and pnpm has no
 * such variable, so these get an XDG directory of their own. */
static void
serve_xdg_tools(struct serve_context *c)
{
	static const struct named_format files[] = { { "uv/uv.toml",
		                                         redact_toml },
		{ "pnpm/rc", redact_assignments },
		{ "pnpm/config.yaml", redact_yaml } };
	scoped_free char *xdg = get_xdg_path(c, ".");
	scoped_free char *system = serve_get_copy_path(c, "/etc");
	struct served_tool tool = { .directory = xdg };

	for (size_t i = 0; i < COUNT(files); i++) {
		scoped_free char *path = path_join(xdg, files[i].name);

		serve_file(c, &tool, path, files[i].redact, NULL);
	}
	if (tool.names.count) {
		scoped_free char *overlay = serve_overlay(
		    c, xdg, (const char *[]){ "uv", "pnpm", NULL });

		add_variable(&tool.env, "XDG_CONFIG_HOME=%s", overlay);
	}
	serve_finish(c, &tool);
	serve_file(c, &tool, "/etc/uv/uv.toml", redact_toml, NULL);
	add_variable(&tool.env, "XDG_CONFIG_DIRS=%s:{}:/etc/xdg", system);
	serve_finish(c, &tool);
	serve_relocatable(c, "UV_CONFIG_FILE", NULL, redact_toml);
}

static void
add_maven_option(struct serve_context *c, struct strv *env, const char *name,
    const char *path)
{
	if (!strchr(path, ' '))
		add_variable(env, "MAVEN_OPTS={} -D%s=%s", name, path);
	else
		add_variable(&c->warnings,
		    "Maven runs without its settings.xml in the sandbox: "
		    "MAVEN_OPTS cannot hold the path %s.",
		    path);
}

/* Maven finds settings.xml by system properties in every version. */
static void
serve_maven(struct serve_context *c)
{
	scoped_free char *installed = find_in_prefix(c, "mvn", "conf");
	scoped_free char *rc = path_join(c->home, ".mavenrc");
	struct served_tool tool = { .always = true };

	serve_home_file(c, &tool, ".m2/settings.xml", redact_xml);
	serve_home_file(c, &tool, ".m2/toolchains.xml", redact_xml);
	if (tool.names.count) {
		scoped_free char *home = get_home_overlay(c);

		add_maven_option(c, &tool.env, "user.home", home);
		add_maven_option(c, &tool.original_env, "user.home", c->home);
	}
	serve_finish(c, &tool);

	tool.always = false;
	scoped_free char *conf =
	    installed ? path_resolve("/", installed) : NULL;
	scoped_free char *global =
	    conf ? path_join(conf, "settings.xml") : NULL;
	if (global && serve_file(c, &tool, global, redact_xml, NULL) &&
	    tool.hidden.count) {
		scoped_free char *overlay = serve_overlay(
		    c, conf, (const char *[]){ "settings.xml", NULL });

		add_maven_option(c, &tool.env, "maven.conf", overlay);
	}
	serve_finish(c, &tool);

	/* mvn sources this script, and exits if it exists but is unreadable. */
	if (serve_file(c, &tool, rc, redact_assignments, NULL) &&
	    tool.clean.count)
		free(serve_reference(c, rc));
	else if (tool.names.count)
		add_variable(&c->warnings,
		    "Maven runs without %s in the sandbox, since it holds a "
		    "secret.",
		    rc);
	strv_add(&tool.env, "MAVEN_SKIP_RC=1");
	serve_finish(c, &tool);
}

/*
 * Commands have a CARGO_HOME and a GRADLE_USER_HOME in their cache. `name` in
 * it leads to the copy; in its "-original" sibling, to the original.
 */
static void
link_into_caches(
    struct serve_context *c, const char *cache_name, const char *original)
{
	scoped_free char *copy = serve_get_copy_path(c, original);
	scoped_free char *resolved = path_resolve("/", original);
	scoped_free char *sibling = xformat("%s-original", cache_name);
	const char *name = path_name(original);
	bool exists = access(original, F_OK) == 0;

	if (exists && c->future_cache)
		json_set(c->inputs, c->future_cache, json_s("0"));
	strv_each (cache, &c->caches) {
		scoped_free char *link =
		    xformat("%s/%s/%s", cache, cache_name, name);

		serve_link(c, cache, cache_name, name, exists ? copy : NULL);
		serve_link(c, cache, sibling, name, exists ? resolved : NULL);
		if (exists)
			serve_add_input(c, link);
	}
}

static void
serve_cargo(struct serve_context *c, const char *cwd)
{
	static const char *const names[] = { "config", "config.toml" };
	scoped_free char *home =
	    get_configured_path("CARGO_HOME", c->home, ".cargo");
	struct served_tool tool = { .always = true };

	for (size_t i = 0; i < COUNT(names); i++) {
		scoped_free char *path = path_join(home, names[i]);

		serve_file(c, &tool, path, redact_toml, NULL);
		link_into_caches(c, "cargo", path);
	}
	strv_add(&tool.original_env, "CARGO_HOME={}-original");
	/*
	 * Cargo also reads .cargo/config.toml in each parent directory. In HOME
	 * that is the original, which is unreadable or would apply twice. Only
	 * this variable ends the search earlier.
	 */
	if (path_within(cwd, c->home) && !str_eq(cwd, c->home)) {
		size_t length = strlen(c->home) + 1;

		add_variable(&tool.env, "__CARGO_TEST_ROOT=%.*s",
		    (int)(length + strcspn(cwd + length, "/")), cwd);
		strv_extend(&tool.original_env, &tool.env);
	}
	serve_finish(c, &tool);
}

static void
serve_gradle(struct serve_context *c)
{
	static const char *const names[] = { "gradle.properties", "init.gradle",
		"init.gradle.kts", "init.d" };
	scoped_free char *home =
	    get_configured_path("GRADLE_USER_HOME", c->home, ".gradle");
	scoped_free char *init = path_join(home, "init.d");
	scoped_free char *init_copy = serve_get_copy_path(c, init);
	scoped_strv struct strv scripts = {};
	struct served_tool tool = {};

	/* serve_file() removes the copy of a script that was deleted. */
	path_list(init_copy, &scripts);
	path_list(init, &scripts);
	strv_each (script, &scripts) {
		scoped_free char *path = path_join(init, script);

		if ((str_ends(script, ".gradle") || str_ends(script, ".kts")) &&
		    !json_get(c->inputs, path))
			serve_file(c, &tool, path, redact_script, NULL);
	}
	for (size_t i = 0; i < COUNT(names); i++) {
		scoped_free char *path = path_join(home, names[i]);

		serve_file(c, &tool, path,
		    i ? redact_script : redact_properties, NULL);
		link_into_caches(c, "gradle", path);
	}
	strv_add(&tool.original_env, "GRADLE_USER_HOME={}-original");
	serve_finish(c, &tool);
}

/* A variable that relocates a file leaves the secrets in the usual one. */
static void
hide_unused_files(struct serve_context *c)
{
	static const struct named_format files[] = { { ".gitconfig",
		                                         redact_git },
		{ ".config/git/config", redact_git },
		{ ".npmrc", redact_assignments },
		{ ".config/pip/pip.conf", redact_pip },
		{ ".config/uv/uv.toml", redact_toml },
		{ ".config/go/env", redact_assignments },
		{ ".cargo/config.toml", redact_toml },
		{ ".cargo/config", redact_toml },
		{ ".gradle/gradle.properties", redact_properties },
		{ ".m2/settings-security.xml", redact_xml } };
	struct served_tool tool = {};

	for (size_t i = 0; i < COUNT(files); i++) {
		scoped_free char *path = path_join(c->home, files[i].name);

		if (!json_get(c->inputs, path))
			serve_file(c, &tool, path, files[i].redact, NULL);
		serve_finish(c, &tool);
	}
}

/* These variables pass as paths, which are of no use unless readable. */
static void
serve_ca_variables(struct serve_context *c)
{
	static const char *const variables[] = { "NODE_EXTRA_CA_CERTS",
		"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT",
		"CARGO_HTTP_CAINFO", "NPM_CONFIG_CAFILE" };

	for (size_t i = 0; i < COUNT(variables); i++)
		if (str_starts(getenv(variables[i]), "/"))
			free(serve_reference(c, getenv(variables[i])));
}

cJSON *
op_serve(struct request *r)
{
	struct serve_context c = { .directory = json_text(r->args, "directory"),
		.home = json_text(r->args, "home"),
		.future_cache = json_str(r->args, "futureCache"),
		.tools = json_list(),
		.inputs = json_empty() };

	json_each (variable, json_get(r->args, "env"))
		setenv(variable->string, variable->valuestring, 1);
	json_strings(json_get(r->args, "caches"), &c.caches);
	json_strings(json_get(r->args, "readable"), &c.readable);
	json_strings(json_get(r->args, "writable"), &c.writable);
	scoped_free char *go = get_native_path(&c, "go/env");

	serve_git(&c);
	serve_npm(&c);
	serve_yarn(&c);
	serve_pip(&c);
	serve_xdg_tools(&c);
	serve_maven(&c);
	serve_cargo(&c, json_text(r->args, "cwd"));
	serve_gradle(&c);
	serve_relocatable(&c, "GOENV", go, redact_assignments);
	hide_unused_files(&c);
	serve_ca_variables(&c);
	cJSON *reply = json_obj("tools", c.tools, "inputs", c.inputs, "reads",
	    json_strv(&c.reads), "searchHome", json_s(c.search_home), "secrets",
	    mask_export(&c.found, 0), "warnings", json_strv(&c.warnings),
	    "writeError", json_s(c.write_error), NULL);
	strv_free(&c.caches);
	strv_free(&c.readable);
	strv_free(&c.writable);
	strv_free(&c.reads);
	strv_free(&c.warnings);
	mask_set_free(&c.found);
	free(c.search_home);
	free(c.write_error);
	return reply;
}
