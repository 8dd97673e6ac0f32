/*
 * verdict.c - decide whether a command's change to a guarded path may stay.
 *
 * Runs in:   keeper.
 * Distrusts: every guarded file, and the directories above them.
 */

#include "lib/glob.h"
#include "lib/path.h"
#include "toolexec/keeper/git/git.h"
#include "toolexec/keeper/saved.h"

#define PAGE_SIZE_MIN 4096

/* The user's own file: moved with its repository, or in a new worktree. */
static bool
is_known_file(const char *path, const struct way *w, const struct stat *st,
    const struct buf *data)
{
	list_each (s, saved_all())
		if ((s->live || !w->live) &&
		    ((s->st.st_ino == st->st_ino &&
		         s->st.st_dev == st->st_dev) ||
		        (w->source && str_eq(s->source, w->source))) &&
		    str_eq(path_name(s->path), path_name(path)) &&
		    saved_equals(s, st, data))
			return true;
	return false;
}

/* Whether a bare repository that no `.git` leads to holds code that would run.
 */
static bool
is_lure(const char *gitdir, const struct check *c)
{
	list_each (s, saved_all()) {
		scoped_buf struct buf inert = {};

		if (s->live || s->kind == POINTER || !s->st.st_mode ||
		    S_ISDIR(s->st.st_mode) || !path_within(s->path, gitdir))
			continue;
		scoped_free char *dir = path_parent(s->path);
		if (s->kind != CONFIG || !S_ISREG(s->st.st_mode) ||
		    (size_t)s->st.st_size != s->data.len ||
		    !git_config_filter(&s->data, &(struct buf){ 0 }, dir,
		        &c->lists->write, &inert))
			return true;
	}
	return false;
}

static bool
is_sound_pointer(const char *path, const struct stat *st, const struct check *c)
{
	scoped_free char *real = git_resolve_pointer(path);

	if (!real || is_lure(real, c))
		return false;
	if (str_eq(path_name(path), "commondir")) {
		scoped_free char *usual = path_join(path, "../../..");

		return S_ISREG(st->st_mode) && str_eq(real, usual) &&
		    glob_path("/**/worktrees/*/commondir", path, 0);
	}
	scoped_free char *next = path_join(real, "commondir");
	scoped_free char *common = git_resolve_pointer(next);
	return git_is_directory(real) && !(common && is_lure(common, c)) &&
	    (paths_holding(&c->lists->write, real) ||
	        paths_holding(&c->freed, real));
}

enum verdict
verdict_defer_for(const struct change *change, int64_t limit_ms)
{
	return change->suspects.running && change->age_ms < limit_ms
	    ? VERDICT_DEFER
	    : VERDICT_REFUSE;
}

/* A file that is being written grows by whole pages. An empty one runs nothing.
 */
enum verdict
verdict_for_partial(const struct change *change)
{
	const struct buf *data = change->data;

	if (!data || !S_ISREG(change->st->st_mode) || data->len % PAGE_SIZE_MIN)
		return VERDICT_REFUSE;
	bool harmless = !data->len &&
	    (change->saved->kind != PLAIN || !change->saved->st.st_mode);
	return verdict_defer_for(change,
	    harmless || change->suspects.only_git ? HARMLESS_MS : TICK_MS);
}

static enum verdict
get_pointer_verdict(const struct change *change, const struct check *c)
{
	const char *path = change->saved->path;

	if (change->data && is_sound_pointer(path, change->st, c))
		return VERDICT_ACCEPT;
	/* git writes a `.git` file before the directory that it names. */
	scoped_free char *target =
	    str_eq(path_name(path), ".git") ? git_resolve_pointer(path) : NULL;
	if (target && paths_holding(&c->lists->write, target) &&
	    !git_is_directory(target))
		return verdict_defer_for(change, HARMLESS_MS);
	return verdict_for_partial(change);
}

static enum verdict
filter_lines(struct change *change, const struct check *c)
{
	const struct saved *s = change->saved;
	scoped_free char *dir = path_parent(s->path);

	change->has_inert = true;
	return (s->kind == CONFIG ? git_config_filter(change->data, &s->data,
	                                dir, &c->lists->write, &change->inert)
	                          : git_sequencer_filter(path_name(s->path),
	                                change->data, &s->data, &change->inert))
	    ? VERDICT_ACCEPT
	    : VERDICT_REFUSE;
}

enum verdict
verdict_for_change(struct change *change, struct check *c)
{
	const struct saved *s = change->saved;
	mode_t mode = change->st->st_mode;

	if (s->kind == AUTO_RUN)
		return auto_run_get_verdict(change, c);
	/* These run nothing; the entries of a directory are judged one by one.
	 */
	if (!mode || S_ISDIR(mode))
		return VERDICT_ACCEPT;
	/* A pointer that was moved may lead somewhere else. */
	if (s->kind == POINTER)
		return get_pointer_verdict(change, c);
	if (s->kind == SEQUENCER && change->suspects.may_rebase)
		return VERDICT_DEFER;
	if (change->data &&
	    is_known_file(s->path, change->way, change->st, change->data))
		return VERDICT_ACCEPT;
	/* It must not replace a hook of the user's. */
	if (change->data && S_ISREG(mode) && (!s->st.st_mode || s->born) &&
	    git_lfs_is_stock_hook(path_name(s->path), change->data))
		return VERDICT_ACCEPT;
	if (s->kind != PLAIN && change->data && S_ISREG(mode))
		return filter_lines(change, c);
	return verdict_for_partial(change);
}
