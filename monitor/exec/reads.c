/*
 * reads.c - paths that the user adds to a profile's reads.
 *
 * Runs in:   monitor and manage.
 * Distrusts: links in the workspace.
 */

#include "lib/path.h"
#include "monitor/config/cli.h"
#include "monitor/config/config.h"
#include "monitor/exec/parts.h"

static void
append_read(struct jail *j, const char *path)
{
	if (strv_has(&j->added_reads, path))
		return;
	strv_add(&j->added_reads, path);
	strv_add(&j->ceiling.read, path);
}

static void
add_session_read(struct jail *j, const char *path)
{
	if (!strv_has(&j->session_reads, path))
		strv_add(&j->session_reads, path);
	append_read(j, path);
}

/* A path below a hidden one would be the longer match, and so open it. */
static bool
is_hidden(const struct jail *j, const char *path)
{
	return grant_hides(&j->ceiling, path) || path_within(path, "/dev");
}

static bool
is_readable(const struct jail *j, const char *path)
{
	return grant_reads(&j->ceiling, path) &&
	    !system_files_is_hidden(j, path);
}

bool
jail_needs_read_approval(struct jail *j, const char *path)
{
	if (j->profile.base != PROJECT || is_readable(j, path))
		return false;
	bool in_private_temp =
	    (jail_in_temp(j, path) || str_eq(path, "/tmp")) && jail_isolated(j);
	if (in_private_temp &&
	    (str_eq(path, "/tmp") || jail_temp_has_file(j, path)))
		return false;
	return !j->profile.fixed && !is_hidden(j, path) &&
	    !paths_holding(&j->readable, path) && access(path, F_OK) == 0;
}

bool
jail_is_broad_directory(const char *path)
{
	scoped_free char *parent = path_parent(path);

	return !parent[1] || place_too_wide(path) || str_eq(path, "/var/tmp") ||
	    (str_eq(parent, config_user_home()) && *path_name(path) == '.');
}

void
jail_list_writable(const struct jail *j, struct strv *paths)
{
	strv_extend(paths, &j->trees);
	if (!place_too_wide(j->cwd))
		strv_add(paths, place_too_wide(j->root) ? j->cwd : j->root);
	if (j->temp) {
		strv_add(paths, j->temp);
		strv_add(paths, j->cache);
	}
}

bool
jail_is_redirected(const struct jail *j, const char *name)
{
	scoped_strv struct strv writable = {};

	jail_list_writable(j, &writable);
	return place_redirected(&writable, j->cwd, name);
}

int
jail_add_read(struct jail *j, const char *base, const char *name, char **err)
{
	scoped_strv struct strv resolved = {};
	scoped_free char *named_path =
	    *name == '~' ? xstrdup(name) : path_join(base, name);

	place_add(&resolved, base, name);
	const char *path = resolved.count ? resolved.at[0] : NULL;
	if (!path || access(path, F_OK) < 0)
		return fail(
		    err, "%s: %s", name, strerror(path ? errno : ELOOP));
	if (is_hidden(j, path))
		return fail(err,
		    "%s is a credential store, a device, a denied path or part "
		    "of bulkhead's own state",
		    path);
	/* Commands see the host's /tmp only where a grant names it. */
	if (is_readable(j, path) && !jail_in_temp(j, path))
		return 0;
	if (j->profile.fixed && !is_readable(j, path))
		return fail(err,
		    "the sandbox profile %s cannot be widened to read %s",
		    j->profile.name, path);
	if (!str_eq(named_path, path) && jail_is_redirected(j, named_path))
		return fail(err,
		    "%s leads through a symbolic link in the workspace; name "
		    "its target, %s",
		    name, path);
	add_session_read(j, path);
	return 0;
}

int
jail_add_initial_reads(struct jail *j, const struct jail *parent, char **err)
{
	scoped_strv struct strv configured = {};
	scoped_free char *reason = NULL;

	if (parent) {
		if (j->profile.base == PROJECT && !place_too_wide(parent->root))
			add_session_read(j, parent->root);
		strv_each (path, &parent->session_reads)
			add_session_read(j, path);
		return 0;
	}
	scoped_free char *process_cwd = realpath(".", NULL);
	strv_each (name, &cli.add_dirs)
		if (jail_add_read(j, process_cwd ? process_cwd : j->cwd, name,
		        &reason) < 0)
			return fail(err, "--add-dir: %s", reason);
	if (!j->profile.fixed)
		json_strings(config_get("sandbox.add_dirs"), &configured);
	strv_each (name, &configured)
		if (*name != '/' && !str_starts(name, "~/"))
			say("sandbox.add_dirs: %s does not start with / or ~/; "
			    "it is ignored",
			    name);
		else if (jail_add_read(j, "/", name, &reason) < 0)
			say("sandbox.add_dirs: %s; it is ignored", reason);
	return 0;
}

static void
remove_last_match(struct strv *list, const char *item)
{
	for (size_t i = list->count; i-- > 0;)
		if (str_eq(list->at[i], item)) {
			free(list->at[i]);
			memmove(&list->at[i], &list->at[i + 1],
			    (list->count-- - i) * sizeof(*list->at));
			return;
		}
}

void
jail_set_remembered_reads(struct jail *j, const struct strv *paths)
{
	if (j->profile.fixed || j->profile.base != PROJECT)
		return;
	strv_each (path, &j->added_reads)
		remove_last_match(&j->ceiling.read, path);
	strv_free(&j->added_reads);
	strv_each (path, &j->session_reads)
		append_read(j, path);
	strv_each (path, paths)
		if (!is_hidden(j, path))
			append_read(j, path);
}

const struct strv *
jail_get_added_reads(const struct jail *j)
{
	return &j->added_reads;
}
