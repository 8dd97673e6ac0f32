/*
 * tool_config.c - serve tools' configuration without its secrets.
 *
 * Runs in:   monitor and manage.
 * Distrusts: nobody; the secrets executor parses the files.
 */

#include <inttypes.h>

#include "lib/credential.h"
#include "lib/fiber.h"
#include "lib/path.h"
#include "monitor/config/config.h"
#include "monitor/exec/secrets_state.h"

extern char **environ;

/* toolexec/secrets/serve.h describes the members. */
struct configured_tool {
	struct configured_tool *next;
	struct strv names, hidden, clean, env, original_env;
	char *directory;
	bool always;
};

struct tool_config {
	struct configured_tool *tools;
	struct strv reads, warnings;
	struct strv hidden; /* what was added to the ceiling's `hide` */
	struct strv inputs;
	uint64_t *stamps; /* of `inputs`, when they were read */
	char *directory, *search_home, *write_error;
};

static void
config_free(struct tool_config *config)
{
	if (!config)
		return;
	for (struct configured_tool *tool; (tool = config->tools); free(tool)) {
		config->tools = tool->next;
		strv_free(&tool->names);
		strv_free(&tool->hidden);
		strv_free(&tool->clean);
		strv_free(&tool->env);
		strv_free(&tool->original_env);
		free(tool->directory);
	}
	strv_free(&config->reads);
	strv_free(&config->warnings);
	strv_free(&config->hidden);
	strv_free(&config->inputs);
	free(config->stamps);
	free(config->directory);
	free(config->search_home);
	free(config->write_error);
	free(config);
}

static struct tool_config *
decode_config(const cJSON *reply, const char *directory)
{
	struct tool_config *config = xalloc(sizeof(*config));
	const cJSON *inputs = json_get(reply, "inputs");

	json_each (entry, json_get(reply, "tools")) {
		struct configured_tool *tool = xalloc(sizeof(*tool));

		json_strings(json_get(entry, "names"), &tool->names);
		json_strings(json_get(entry, "hidden"), &tool->hidden);
		json_strings(json_get(entry, "clean"), &tool->clean);
		json_strings(json_get(entry, "env"), &tool->env);
		json_strings(
		    json_get(entry, "originalEnv"), &tool->original_env);
		tool->directory = xstrdup(json_str(entry, "directory"));
		tool->always = json_bool(entry, "always", false);
		tool->next = config->tools;
		config->tools = tool;
	}
	/* A setting does not open a credential store, or all of HOME. */
	json_each (path, json_get(reply, "reads"))
		if (cJSON_IsString(path) && !jail_secret(path->valuestring) &&
		    !place_too_wide(path->valuestring) &&
		    !path_within(path->valuestring, config_home()))
			strv_add(&config->reads, path->valuestring);
	config->stamps = xgrow(NULL, (size_t)cJSON_GetArraySize(inputs) + 1,
	    sizeof(*config->stamps));
	json_each (input, inputs)
		if (cJSON_IsString(input) && input->string) {
			config->stamps[config->inputs.count] =
			    strtoumax(input->valuestring, NULL, 16);
			strv_add(&config->inputs, input->string);
		}
	json_strings(json_get(reply, "warnings"), &config->warnings);
	config->directory = xstrdup(directory);
	config->search_home = xstrdup(json_str(reply, "searchHome"));
	config->write_error = xstrdup(json_str(reply, "writeError"));
	return config;
}

static bool
is_current(const struct tool_config *config)
{
	for (size_t i = 0; config && i < config->inputs.count; i++)
		if (path_get_stamp(config->inputs.at[i]) != config->stamps[i])
			return false;
	return config && !config->write_error;
}

/* The variables that may relocate a file, with the policy's values on top. */
static cJSON *
list_path_variables(const struct jail *j)
{
	scoped_strv struct strv pairs = {};
	cJSON *variables = json_empty();

	for (char **pair = environ; *pair; pair++)
		strv_add(&pairs, *pair);
	strv_extend(&pairs, &j->ceiling.env);
	strv_each (pair, &pairs) {
		char *value = strchr(pair, '=');

		if (value && (*value++ = '\0', credential_is_path(value)))
			json_set(variables, pair, json_s(value));
	}
	return variables;
}

static cJSON *
run_executor(struct jail *j, const char *directory)
{
	struct access access = { .class = ACCESS_OWN };
	scoped_strv struct strv caches = {}, writable = {};

	strv_push(&caches, path_join(j->cache, "commands"));
	strv_push(&caches, path_join(j->cache, "servers"));
	strv_add(&access.read, "/");
	strv_add(&access.write, directory);
	strv_extend(&access.write, &caches);
	strv_each (path, &access.write)
		(void)path_mkdirs(path, 0700); /* or the executor reports it */
	/* Read-only commands keep their cache in the temp, once that exists. */
	bool has_temp = path_get_stamp(j->temp) != 0;
	if (has_temp) {
		strv_add(&access.write, j->temp);
		strv_push(&caches, path_join(j->temp, ".cache"));
	}
	jail_list_writable(j, &writable);
	const bool *stop = fiber_obey(NULL);
	cJSON *reply = job_run(j, "secrets", &access,
	    json_obj("op", json_s("serve"), "directory", json_s(directory),
	        "caches", json_strv(&caches), "futureCache",
	        has_temp ? NULL : json_s(j->temp), "env",
	        list_path_variables(j), "home", json_s(config_user_home()),
	        "cwd", json_s(j->cwd), "readable", json_strv(&j->ceiling.read),
	        "writable", json_strv(&writable), NULL));
	fiber_obey(stop);
	access_free(&access);
	return reply;
}

/* Replaces the entries of `old` in the ceiling by those of `config`. */
static void
update_ceiling(
    struct jail *j, const struct tool_config *old, struct tool_config *config)
{
	struct strv hide = {};

	strv_each (path, &j->ceiling.hide)
		if (!old || !strv_has(&old->hidden, path))
			strv_add(&hide, path);
	/* A profile may open one by naming it, as it may a credential store. */
	list_each (tool, config->tools)
		strv_each (path, &tool->hidden)
			if (!strv_has(&hide, path) &&
			    !strv_has(&j->profile.read_only, path) &&
			    !strv_has(&j->profile.read_write, path)) {
				strv_add(&hide, path);
				strv_add(&config->hidden, path);
			}
	strv_free(&j->ceiling.hide);
	j->ceiling.hide = hide;
}

int
tool_config_refresh(struct jail *j, char **err)
{
	struct jail_secrets *state = jail_get_secrets(j);

	if (state->is_refreshing)
		await(!state->is_refreshing);
	if (j->profile.base == OFF || is_current(state->config))
		return 0;
	scoped_free char *directory = path_join(j->cache, "config");
	state->is_refreshing = true;
	scoped_json cJSON *reply = run_executor(j, directory);
	state->is_refreshing = false;
	if (json_str(reply, "error"))
		return fail(err,
		    "The sandbox cannot read the tool configuration: %s",
		    json_str(reply, "error"));
	struct tool_config *config = decode_config(reply, directory);
	mask_import(&known_secrets, json_get(reply, "secrets"));
	update_ceiling(j, state->config, config);
	strv_each (warning, &config->warnings)
		if (!state->config ||
		    !strv_has(&state->config->warnings, warning))
			jail_add_report(j, "%s", warning);
	config_free(state->config);
	state->config = config;
	return 0;
}

static void
set_variables(struct grant *g, const struct strv *templates)
{
	strv_each (template, templates) {
		scoped_free char *name =
		    xstrndup(template, strcspn(template, "="));
		const char *slot = strstr(template, "{}");

		environ_set(g,
		    slot ? xformat("%.*s%s%s", (int)(slot - template), template,
		               environ_get(g, name), slot + 2)
		         : xstrdup(template));
	}
}

static bool
reads_all(const struct grant *g, const struct strv *paths)
{
	strv_each (path, paths)
		if (!grant_reads(g, path))
			return false;
	return true;
}

/* Whether the user opened one of the tool's files to this call. */
static bool
is_granted(const struct grant *g, const struct configured_tool *tool)
{
	strv_each (path, &tool->hidden)
		if (grant_reads(g, path))
			return true;
	strv_each (path, &tool->clean)
		if (strv_has(&g->freed, path))
			return true;
	return false;
}

static bool
grants_part_of(
    const struct jail *j, const struct access *a, const char *directory)
{
	scoped_strv struct strv paths = {};

	strv_each (name, &a->read)
		place_add(&paths, j->cwd, name);
	strv_each (name, &a->write)
		place_add(&paths, j->cwd, name);
	return paths_below(&paths, directory) != NULL;
}

static void
add_reads(struct grant *g, const struct strv *paths)
{
	strv_each (path, paths)
		if (!grant_reads(g, path))
			strv_add(&g->read, path);
}

static void
apply_tool(const struct jail *j, const struct access *a, struct grant *g,
    const struct configured_tool *tool)
{
	if (is_granted(g, tool)) {
		add_reads(g, &tool->clean);
		set_variables(g, &tool->original_env);
	} else if (tool->always || tool->hidden.count ||
	    !reads_all(g, &tool->names) || !reads_all(g, &tool->clean)) {
		if (!tool->directory || !grants_part_of(j, a, tool->directory))
			set_variables(g, &tool->env);
	}
}

int
tool_config_apply(
    struct jail *j, const struct access *a, struct grant *g, char **err)
{
	bool has_mounts = a->class == ACCESS_READ || jail_isolated(j);

	if (tool_config_refresh(j, err) < 0)
		return -EIO;
	const struct tool_config *config = j->secrets->config;
	if (!config)
		return 0;
	/* `g` was made from the ceiling as it was before the refresh. */
	strv_each (path, &config->hidden)
		if (!strv_has(&g->hide, path) && !strv_has(&g->read, path) &&
		    !strv_has(&g->write, path))
			strv_add(&g->hide, path);
	if (config->write_error)
		return fail(err,
		    "The sandbox cannot serve the tool configuration: %s",
		    config->write_error);
	if (config->tools)
		strv_add(&g->read, config->directory);
	add_reads(g, &config->reads);
	if (a->class == ACCESS_READ) {
		if (config->search_home) {
			environ_set(g, xformat("HOME=%s", config->search_home));
			environ_set(g,
			    xformat("XDG_CONFIG_HOME=%s", config->search_home));
		}
		return 0;
	}
	list_each (tool, config->tools)
		apply_tool(j, a, g, tool);
	/* Without mounts a hidden file gives EACCES, which stops programs such
	 * as Cargo that open it by name. */
	list_each (tool, config->tools)
		if (!has_mounts)
			add_reads(g, &tool->clean);
	return 0;
}

void
tool_config_close(struct jail *j)
{
	if (!j->secrets)
		return;
	job_end(&j->secrets->scanner);
	config_free(j->secrets->config);
	free(j->secrets);
}
