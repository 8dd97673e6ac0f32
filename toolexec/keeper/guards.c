/*
 * guards.c - undo changes to what git or a shell would run unasked.
 *
 * Runs in:   keeper.
 * Distrusts: every guarded file, and the directories above them.
 */

#include "lib/glob.h"
#include "lib/path.h"
#include "toolexec/executor.h"
#include "toolexec/keeper/git/git.h"
#include "toolexec/keeper/saved.h"

#define MOUNTS_MAX 256 /* the guards past these are repaired instead */
#define AUTO_RUN_MOUNTS_MAX 32
#define DEPTH_MAX 8 /* of directories, links and includes */

static struct check *check;

static struct saved *guard(const char *path, struct way w);
static void guard_repository(const char *named, struct way w);

/* git never runs its samples, nor anything a name that we gave. */
static bool
never_runs(const struct saved *directory, const char *path)
{
	struct stat st;

	if (directory->kind != AUTO_RUN)
		return str_ends(path, ".sample") || repair_is_aside(path);
	if (guard_is_auto_run(directory->path) && !guard_is_auto_run(path))
		return true;
	/* The second is the temporary file of an edit. */
	return (repair_is_aside(path) ||
	           glob_path("/**/.bulkhead-????????????", path, 0)) &&
	    lstat(path, &st) == 0 && !S_ISDIR(st.st_mode);
}

static void
follow_config(const struct saved *s, struct way w)
{
	struct git_config_references named = {};

	git_config_find_references(&s->data, s->path, w.worktree, &named);
	w.kind = PLAIN;
	w.source = s->path;
	w.accept |= grant_frees(&check->freed, s->path);
	strv_each (path, &named.includes)
		guard(path, w);
	w.worktree = NULL;
	strv_each (path, &named.programs)
		guard(path, w);
	strv_free(&named.includes);
	strv_free(&named.programs);
}

static void
visit(struct saved *s, struct way w)
{
	scoped_strv struct strv names = {};
	struct way on = w;

	checks_run_if_due();
	/* A script that a trusted hook names keeps its stricter guard. */
	if (w.kind == AUTO_RUN && s->met)
		return;
	/* What a newly approved file names is approved with it. */
	on.accept = saved_update(s, &w, check);
	on.depth++;
	if (S_ISLNK(s->st.st_mode) ||
	    (w.kind == POINTER && S_ISREG(s->st.st_mode))) {
		/* A deferred version has not been accepted. */
		scoped_free char *to =
		    s->deferred_ms ? NULL : git_pointer(s->path);

		if (to && w.kind == POINTER)
			guard_repository(to, on);
		else if (to)
			guard(to, on);
	} else if (S_ISREG(s->st.st_mode) && w.worktree) {
		follow_config(s, on);
	} else if (S_ISDIR(s->st.st_mode) && !s->deferred_ms &&
	    (w.kind == AUTO_RUN
	            ? paths_holding(&check->lists->write, s->path) != NULL
	            : w.kind == PLAIN && w.depth < DEPTH_MAX)) {
		list_names(s->path, &names, &names);
	}
	on.worktree = NULL;
	strv_each (name, &names) {
		scoped_free char *inner = path_join(s->path, name);

		if (never_runs(s, inner))
			continue;
		/* Only links count towards DEPTH_MAX here. */
		on.depth = w.kind == AUTO_RUN ? w.depth : on.depth;
		on.accept = w.accept ||
		    (w.kind != AUTO_RUN && grant_frees(&check->freed, inner));
		visit(saved_find_or_add(inner), on);
	}
}

/* Guards the links on the way to `path`, then says where it leads. */
static char *
follow(const char *path, const struct way *w)
{
	scoped_free char *dir = path_parent(path);
	scoped_free char *real = path_resolve("/", dir);

	if (!str_eq(real, dir) && dir[1]) {
		scoped_free char *step = follow(dir, w);
		struct way plain = { .live = w->live, .accept = w->accept };
		char link;

		if (step && readlink(step, &link, 1) >= 0 &&
		    paths_holding(&executor_grant()->write, step))
			saved_update(saved_find_or_add(step), &plain, check);
		free(real);
		real = path_resolve("/", dir);
	}
	return real ? path_join(real, path_name(path)) : NULL;
}

static struct saved *
guard(const char *named, struct way w)
{
	scoped_free char *path = follow(named, &w);

	if (!path || w.depth > DEPTH_MAX ||
	    strv_has(&check->lists->write, path) ||
	    (paths_below(&check->lists->write, path) &&
	        !guard_is_auto_run(path)))
		return NULL;
	struct saved *s = saved_find_or_add(path);
	if (s->met && s->top && w.depth > 0 && (s->live || !w.live) &&
	    (!w.worktree || str_eq(s->worktree, w.worktree)))
		return s;
	if (w.kind == AUTO_RUN && s->met)
		return s;
	s->top = true;
	str_set(&s->worktree, w.worktree);
	w.accept |= w.kind != AUTO_RUN && grant_frees(&check->freed, path);
	visit(s, w);
	return s;
}

/* Adds the worktrees that its settings name in place of the usual one. */
static void
guard_members(const char *gitdir, struct way w, struct strv *worktrees)
{
	static const struct {
		const char *name;
		enum kind kind;
	} members[] = { { "commondir", POINTER }, { "hooks", PLAIN },
		{ "config", CONFIG }, { "config.worktree", CONFIG } };
	const char *home = getenv("HOME"), *xdg = getenv("XDG_CONFIG_HOME");

	for (size_t i = 0; i < COUNT(members); i++) {
		scoped_free char *path = path_join(gitdir, members[i].name);
		struct way to = w;

		to.kind = members[i].kind;
		to.worktree = to.kind == PLAIN ? NULL : w.worktree;
		const struct saved *s = guard(path, to);
		if (s && worktrees && to.kind == CONFIG)
			git_config_worktrees(&s->data, gitdir, worktrees);
	}
	/* The user's own settings may name a path in every worktree. */
	scoped_free char *global = xformat("%s/.gitconfig", home);
	scoped_free char *other =
	    xformat("%s%s/git/config", xdg ? xdg : home, xdg ? "" : "/.config");
	w.kind = PLAIN;
	guard(global, w);
	guard(other, w);
	guard("/etc/gitconfig", w);
	if (getenv("GIT_CONFIG_GLOBAL"))
		guard(getenv("GIT_CONFIG_GLOBAL"), w);
	if (getenv("GIT_CONFIG_SYSTEM"))
		guard(getenv("GIT_CONFIG_SYSTEM"), w);
}

static void
guard_sequencer(const char *gitdir, struct way w)
{
	static const char *const names[] = { "rebase-merge/git-rebase-todo",
		"rebase-merge/strategy", "sequencer/opts" };

	w.kind = SEQUENCER;
	w.worktree = NULL;
	for (size_t i = 0; i < COUNT(names); i++) {
		scoped_free char *path = path_join(gitdir, names[i]);
		scoped_free char *dir = path_parent(path);
		struct stat st;

		if (lstat(dir, &st) == 0)
			guard(path, w);
	}
}

/* A relative core.hooksPath means another directory in each worktree. */
static void
guard_repository(const char *named, struct way w)
{
	scoped_strv struct strv others = {};
	scoped_free char *inner = xformat("%s/HEAD", named);

	w.accept = false;
	scoped_free char *head = follow(inner, &w);
	if (!head || w.depth > DEPTH_MAX)
		return;
	scoped_free char *gitdir = path_parent(head);
	const char *usual = w.worktree = w.worktree ? w.worktree : gitdir;
	guard_members(gitdir, w, &others);
	guard_sequencer(gitdir, w);
	if (w.live)
		history_add_repository(gitdir);
	strv_each (other, &others)
		if (!str_eq(w.worktree = other, usual))
			guard_members(gitdir, w, NULL);
}

/* A session that was killed may have left one; git itself never does. */
static void
remove_stray_commondir(const char *gitdir)
{
	scoped_free char *path = path_join(gitdir, "commondir");
	struct stat st;

	if (lstat(path, &st) == 0)
		repair_path(path, 0, NULL, REPAIR_GUARD, check);
}

static void
guard_auto_run_files(void)
{
	const struct way way = { .kind = AUTO_RUN, .live = true };

	/* Unlike a config, these name no paths that could have appeared. */
	if (check->unchanged) {
		list_each (s, saved_all())
			s->met |= s->kind == AUTO_RUN;
		return;
	}
	strv_each (path, index_get_auto_run())
		guard(path, way);
	/* No listing shows those that were removed. */
	list_each (s, saved_all()) {
		struct stat st;

		if (s->met || s->kind != AUTO_RUN || !s->st.st_mode)
			continue;
		saved_look(s->path, &st);
		if (!st.st_mode)
			saved_update(s, &way, check);
	}
}

void
guards_check(struct check *c)
{
	check = c;
	strv_each (path, c->fixed)
		guard(path,
		    (struct way){ .live = true,
		        .accept =
		            !saved_find(path) && strv_has(c->new, path) });
	strv_each (path, index_repositories()) {
		bool dot_git = !strcasecmp(path_name(path), ".git");
		scoped_free char *top = dot_git ? path_parent(path) : NULL;
		struct way w = { .kind = POINTER,
			.worktree = top,
			.live = glob_path(
			    "/**/.git", path, GLOB_BELOW | GLOB_FOLD) };
		struct stat st;

		saved_look(path, &st);
		if (!S_ISDIR(st.st_mode) && dot_git) {
			guard(path, w);
		} else if (S_ISDIR(st.st_mode) && git_is_directory(path)) {
			if (c->first && dot_git &&
			    paths_holding(&c->lists->write, path))
				remove_stray_commondir(path);
			guard_repository(path, w);
		}
	}
	guard_auto_run_files();
	/* A partial index or a deferred link leaves accepted paths unvisited.
	 */
	if (c->index_complete && !c->deferred)
		saved_forget_unmet();
	list_each (s, saved_all())
		s->met = false;
}

void
guards_recheck_git_files(struct check *c)
{
	list_each (s, saved_all()) {
		const struct way way = { .kind = s->kind, .live = true };
		bool met = s->met;

		/* What a grant or the user changed is left to the check itself.
		 */
		if (!s->top || !s->live || !s->checked_ms ||
		    (s->kind != POINTER && s->kind != CONFIG) ||
		    grant_frees(&c->freed, s->path) || !saved_is_stale(s) ||
		    !writers_find_suspects(s->path, wall_ms() - TICK_MS).count)
			continue;
		saved_update(s, &way, c);
		s->met = met;
		index_note_change();
	}
}

bool
guards_need_check(void)
{
	list_each (s, saved_all())
		if (saved_is_stale(s))
			return true;
	return false;
}

/* A mount on a dependency's config would make `rm -rf build` fail. */
static bool
is_in_disposable_repository(const struct saved *s)
{
	return !s->source && grant_guards(&(struct grant){ 0 }, s->path) &&
	    index_is_build_output(s->path);
}

static void
list_guard(const struct saved *s, struct grant *g)
{
	if (grant_frees(&g->freed, s->path) ||
	    (s->source && grant_frees(&g->freed, s->source)))
		return;
	if (s->st.st_mode && !S_ISLNK(s->st.st_mode) && !s->born &&
	    !is_in_disposable_repository(s) && g->guard.count < MOUNTS_MAX)
		strv_add(&g->guard, s->path);
	else if (!grant_guards(&(struct grant){ 0 }, s->path))
		strv_add(&g->watched, s->path);
}

/*
 * A mount would stop a checkout, so only tasks and servers get them. A change
 * made while they run is then known to be the user's.
 */
static void
list_auto_run_files(struct grant *g, struct writer_traits traits, bool mounts)
{
	int mount_count = 0;

	mounts &= traits.long_lived && !traits.names_git;
	list_each (s, traits.restores ? NULL : saved_all()) {
		if (s->kind != AUTO_RUN || !(s->top || mounts) ||
		    paths_holding(&g->freed, s->path))
			continue;
		const char *name = guard_find_auto_run(s->path);
		if (!name && s->top) /* the target of a link */
			strv_add(&g->watched, s->path);
		else if (mounts && name && S_ISREG(s->st.st_mode) &&
		    strchr(name, '/') == strrchr(name, '/') &&
		    mount_count++ < AUTO_RUN_MOUNTS_MAX)
			strv_add(&g->guard, s->path);
	}
}

void
guards_list(struct grant *g, struct writer *writer, bool mounts)
{
	/* What a checkout brings along must not use up the mounts. */
	for (int live = 1; live >= 0; live--)
		list_each (s, saved_all())
			if (s->top && s->live == live && s->kind != AUTO_RUN &&
			    s->kind != SEQUENCER &&
			    paths_holding(&executor_grant()->write, s->path))
				list_guard(s, g);
	list_auto_run_files(g, writer->status.traits, mounts);
	/* Our own executors refuse to write these. */
	if (mounts || !writer->status.traits.foreign)
		strv_extend(&writer->blocked, &g->guard);
	/* A mount does not cover the file's other names. */
	list_each (s, saved_all())
		if (S_ISREG(s->st.st_mode) && s->st.st_nlink > 1 &&
		    paths_holding(&g->guard, s->path))
			writers_unblock(paths_holding(&g->guard, s->path));
}

bool
guards_is_config(const char *path)
{
	const struct saved *s = saved_find(path);

	return s && s->live && s->kind == CONFIG;
}
