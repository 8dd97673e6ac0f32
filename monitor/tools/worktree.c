/*
 * worktree.c - git worktrees for subagents and for --worktree.
 *
 * Runs in:   monitor and manage; the state program runs git.
 * Distrusts: the repository.
 */

#include "monitor/tools/worktree.h"

#include "lib/glob.h"
#include "lib/path.h"
#include "monitor/config/config.h"
#include "monitor/exec/job.h"
#include "monitor/tools/state.h"

#define NAME_BYTES 64

static char *
directory(const struct workspace *w)
{
	scoped_free char *base = state_worktrees();
	scoped_free char *project = state_project(w->root);

	return path_join(base, project);
}

/* Names the checkout of a project's worktrees, where no tool can change it. */
static char *
note_path(const char *root)
{
	scoped_free char *project = state_project(root);

	return xformat("%s/bulkhead/checkouts/%s", config_home(), project);
}

static bool
is_worktree(const char *root)
{
	scoped_free char *project = state_project(root);
	scoped_free char *own = state_label(root);

	return !str_eq(project, own);
}

static int
note_checkout(const char *root, char **err)
{
	scoped_free char *path = note_path(root), *dir = path_parent(path);

	return !is_worktree(root) &&
	        (path_mkdirs(dir, 0700) < 0 ||
	            path_save(path, root, strlen(root), 0600) < 0)
	    ? fail(err, "cannot write %s", path)
	    : 0;
}

char *
worktree_checkout(const struct workspace *w)
{
	scoped_free char *path = note_path(w->root);
	scoped_buf struct buf there = {};

	if (!is_worktree(w->root) || buf_load(&there, path, 4 * KIB) != 0)
		return NULL;
	size_t top = there.len;
	buf_puts(&there, w->cwd + strlen(w->root));
	if (access(buf_str(&there), F_OK) < 0)
		buf_cut(&there, top);
	return buf_take(&there);
}

/* Git's record of a worktree is guarded; removing it takes a grant by name. */
static void
grant_record(struct workspace *w, const char *name, struct access *access)
{
	scoped_json cJSON *reply = job_run(w->jail, "state", access,
	    json_obj("op", json_s("git-dir"), "root", json_s(w->root), NULL));
	const char *git = json_text(reply, "path");
	scoped_free char *path = xformat("%s/worktrees/%s", git, name);
	scoped_free char *real = path_resolve("/", path);
	scoped_free char *why = jail_forbids(w->jail, path, true);

	if (*git && !why && str_eq(real, path))
		strv_add(&access->write, path);
}

cJSON *
worktree_request(struct workspace *w, cJSON *request)
{
	scoped_json cJSON *owned = request;
	scoped_free char *dir = directory(w);
	const char *name = json_str(request, "name");
	struct access access;

	if (!json_bool(w->found, "git", false))
		return json_failure("%s is not in a git repository", w->cwd);
	if (name &&
	    (!glob_text("[a-z0-9]*", name, GLOB_FOLD) ||
	        glob_text("*[!a-z0-9._-]*", name, GLOB_FOLD) ||
	        strlen(name) > NAME_BYTES))
		return json_failure("a worktree's name has up to %d letters, "
		                    "digits, dots, dashes and underscores",
		    NAME_BYTES);
	state_access(w, dir, &access);
	if (json_is(request, "op", "worktree-remove"))
		grant_record(w, name, &access);
	access.class = ACCESS_SERVER;
	json_set(request, "dir", json_s(dir));
	json_set(request, "root", json_s(w->root));
	cJSON *reply = job_run(w->jail, "state", &access, json_move(&owned));
	access_free(&access);
	return reply;
}

char *
worktree_create(
    struct workspace *w, const char *name, const char *ref, char **err)
{
	if (json_bool(w->found, "git", false) &&
	    note_checkout(w->root, err) < 0)
		return NULL;
	scoped_free char *dir = directory(w), *top = path_join(dir, name);
	scoped_free char *below = xformat(".%s", w->cwd + strlen(w->root));
	scoped_json cJSON *reply = worktree_request(w,
	    json_obj("op", json_s("worktree-add"), "name", json_s(name), "ref",
	        json_s(ref), "below", json_s(below), NULL));
	char *cwd = path_join(top, below);
	scoped_free char *real = path_resolve("/", cwd);

	if (!json_str(reply, "error") && str_eq(real, cwd))
		return cwd;
	fail(err, "cannot make the worktree: %s",
	    json_get(reply, "error") ? json_text(reply, "error")
	                             : "a link leads out of it");
	free(cwd);
	return NULL;
}

bool
worktree_finish(struct workspace *w, const char *name)
{
	scoped_json cJSON *reply = worktree_request(w,
	    json_obj(
	        "op", json_s("worktree-remove"), "name", json_s(name), NULL));

	return json_bool(reply, "kept", true);
}
