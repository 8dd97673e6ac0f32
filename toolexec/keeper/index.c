/*
 * index.c - know where repositories, auto-run files and denied files are.
 *
 * Runs in:   keeper.
 * Distrusts: every name in the workspace.
 */

#include <limits.h>
#include <sys/stat.h>

#include "lib/glob.h"
#include "lib/loop.h"
#include "lib/path.h"
#include "sandbox/watch.h"
#include "toolexec/keeper/git/git.h"
#include "toolexec/keeper/keeper.h"

#define MATCH (GLOB_FOLD | GLOB_BELOW)
#define DIRECTORIES_MAX 1000000
#define OUTSIDE_DIRECTORIES_MAX 100000 /* each takes an inotify watch */
#define REST_MS 20 /* between reads of events, so that builds batch them */

static const struct grant *lists;
static const struct index_callbacks *callbacks;
static struct strv globs;    /* all that were ever asked for */
static struct strv roaming;  /* those that are followed out of the workspace */
static struct strv anywhere; /* those that are followed below `read_roots` */
static struct strv read_roots;
static struct strv besides, repositories, auto_run, matches, masks, spared;
static char *masks_for; /* the globs behind `masks`; NULL once they are stale */
static int events = -1, abort_fd = -1;
static struct watch *listener, *rest;
static char **watched; /* directories, by watch */
static size_t watched_room, walked;
static bool stale = true, blind; /* blind: every update must walk */
static bool changed;             /* a guarded name came or went */
static bool untidy;     /* the lists may hold duplicates or missing paths */
static bool incomplete; /* `read_roots` have too many directories */
static bool trees_only; /* the current walk skips `read_roots` */
static size_t walked_outside;
static unsigned generation;
static const char *problem;

static char *
child_of(const char *dir, const char *name)
{
	return xformat("%s/%s", dir[1] ? dir : "", name);
}

static bool
any_match(const struct strv *patterns, const char *path, unsigned flags)
{
	strv_each (glob, patterns)
		if (glob_path(glob, path, flags))
			return true;
	return false;
}

/* A command could otherwise hide a hook in a directory that we cannot list. */
static DIR *
open_directory(const char *path)
{
	DIR *dir = opendir(path);
	struct stat st;

	if (!dir && errno == EACCES && paths_holding(&lists->write, path) &&
	    lstat(path, &st) == 0 && S_ISDIR(st.st_mode) &&
	    chmod(path, st.st_mode | S_IRUSR | S_IXUSR) == 0)
		dir = opendir(path);
	return dir;
}

void
list_names(const char *path, struct strv *names, struct strv *directories)
{
	DIR *dir = open_directory(path);
	struct stat st;

	for (struct dirent *e; dir && (e = readdir(dir));) {
		bool is_dir = e->d_type == DT_DIR;

		if (str_eq(e->d_name, ".") || str_eq(e->d_name, ".."))
			continue;
		if (e->d_type == DT_UNKNOWN) {
			scoped_free char *inner = child_of(path, e->d_name);

			is_dir = lstat(inner, &st) == 0 && S_ISDIR(st.st_mode);
		}
		strv_add(is_dir ? directories : names, e->d_name);
	}
	if (dir)
		closedir(dir);
}

static bool
is_in_workspace(const char *path)
{
	return path_within(path, lists->cwd) ||
	    paths_holding(&lists->write, path);
}

/* Whether only a Read rule for any depth leads the walk to `dir`. */
static bool
is_outside(const char *dir)
{
	return !is_in_workspace(dir) &&
	    !any_match(&roaming, dir, GLOB_FOLD | GLOB_ABOVE);
}

/* False if the directory may not be read. */
static bool
watch(const char *dir)
{
	int id = events < 0 ? -1 : watch_add(events, dir);

	if (events < 0)
		return true;
	if (id < 0) {
		int error = errno;

		if (error != ENOENT && error != EACCES && error != ENOTDIR)
			*(is_outside(dir) ? &incomplete : &blind) = true;
		return error != EACCES;
	}
	for (; watched_room <= (size_t)id; watched_room++) {
		if (watched_room % 1024 == 0)
			watched = xgrow(
			    watched, watched_room + 1024, sizeof(*watched));
		watched[watched_room] = NULL;
	}
	str_set(&watched[id], dir);
	return true;
}

static bool
worth_entering(const char *dir)
{
	if (str_ends(dir, "/.git/objects") || str_eq(dir, "/proc") ||
	    str_eq(dir, "/sys") || str_eq(dir, "/dev"))
		return false;
	if (paths_holding(&lists->write, dir))
		return true;
	if (!is_outside(dir))
		return any_match(&globs, dir, GLOB_FOLD | GLOB_ABOVE);
	if (trees_only || strv_has(&lists->hide, dir) ||
	    !paths_holding(&read_roots, dir) ||
	    !any_match(&anywhere, dir, GLOB_FOLD | GLOB_ABOVE))
		return false;
	incomplete |= ++walked_outside > OUTSIDE_DIRECTORIES_MAX;
	return walked_outside <= OUTSIDE_DIRECTORIES_MAX;
}

bool
index_is_build_output(const char *path)
{
	static const char *const names[] = { "node_modules", "site-packages",
		"bower_components", "Pods", ".venv", ".terraform", "_deps",
		"build", "_build", ".build", "cmake-build-*", "target" };
	const char *tree = paths_holding(&lists->write, path);
	scoped_strv struct strv components = {};

	/* Above the working directory, and in `.git`, names mean nothing. */
	if (path_within(path, lists->cwd) && tree &&
	    strlen(tree) < strlen(lists->cwd))
		tree = lists->cwd;
	if (tree)
		strv_split(&components, path + strlen(tree), "/");
	for (size_t i = 0;
	    i + 1 < components.count && !str_eq(components.at[i], ".git"); i++)
		for (size_t n = 0; n < COUNT(names); n++)
			if (glob_text(names[n], components.at[i], 0))
				return true;
	return false;
}

static bool
is_outermost_auto_run(const char *path)
{
	const char *name = guard_find_auto_run(path);

	return name && !strchr(name, '/') &&
	    paths_holding(&lists->write, path) && !index_is_build_output(path);
}

/* Whether an entry of this name can make git run something else. */
static bool
shapes_repository(const char *name)
{
	static const char *const names[] = { ".git", "HEAD", "commondir",
		"objects", "refs", "rebase-merge", "sequencer" };

	for (size_t i = 0; i < COUNT(names); i++)
		if (!strcasecmp(name, names[i]))
			return true;
	return false;
}

static void
add_entry(struct strv *list, const char *path)
{
	strv_add(list, path);
	changed = untidy = true;
}

static void walk(const char *dir);

static void
note(const char *dir, const char *name, bool is_dir)
{
	bool git = !strcasecmp(name, ".git");
	bool auto_run_name = guard_is_auto_run(name);

	callbacks->on_progress();
	if (!strcasecmp(name, "HEAD") && paths_holding(&lists->write, dir))
		add_entry(&repositories, dir);
	if (!git && !auto_run_name && !is_dir && !globs.count)
		return;
	scoped_free char *path = child_of(dir, name);
	if (git && paths_holding(&lists->write, dir))
		add_entry(&repositories, path);
	if (auto_run_name && is_outermost_auto_run(path))
		add_entry(&auto_run, path);
	if (any_match(&globs, path, GLOB_FOLD)) {
		add_entry(&matches, path);
		str_set(&masks_for, NULL);
		is_dir &= paths_holding(&lists->write, path) != NULL;
	}
	if (is_dir && worth_entering(path))
		walk(path);
}

static void
walk(const char *dir)
{
	scoped_strv struct strv names = {};
	scoped_strv struct strv directories = {};

	if (++walked > DIRECTORIES_MAX)
		problem = "it has more than a million directories";

	if (abort_fd >= 0 && walked % 64 == 0 &&
	    poll(&(struct pollfd){ abort_fd, POLLIN, 0 }, 1, 0) > 0)
		problem = "the session is ending";
	if (problem || strlen(dir) >= PATH_MAX)
		return;
	/* Watching first loses nothing. Listing makes a directory readable. */
	if (!watch(dir)) {
		list_names(dir, &names, &directories);
		watch(dir);
	}
	list_names(dir, &names, &directories);
	strv_each (name, &names)
		note(dir, name, false);
	strv_each (name, &directories)
		note(dir, name, true);
}

static void
on_change(int id, const char *name, bool appeared)
{
	if ((size_t)id >= watched_room || !watched[id])
		return;
	scoped_free char *dir = xstrdup(watched[id]);
	scoped_free char *path = child_of(dir, name);
	struct stat st;

	if (masks_for &&
	    (paths_holding(&masks, path) || paths_below(&masks, path)))
		str_set(&masks_for, NULL);
	if (shapes_repository(name) ||
	    (!appeared && any_match(&globs, path, GLOB_FOLD)))
		changed = untidy = true;
	if (appeared && lstat(path, &st) == 0)
		note(dir, name, S_ISDIR(st.st_mode));
	callbacks->on_change(path, appeared);
	callbacks->on_progress();
}

static void
read_events(void)
{
	walked = 0;
	stale |= !watch_read(events, on_change);
}

static void
on_rested(UNUSED void *arg)
{
	loop_events(listener, POLLIN);
}

static void
on_events(UNUSED void *arg, UNUSED short revents)
{
	read_events();
	loop_events(listener, 0);
	loop_drop(&rest);
	rest = loop_timer(REST_MS, on_rested, NULL);
}

static void
add_root(struct strv *roots, const char *path)
{
	struct stat st;

	if (path[1] && (stat(path, &st) < 0 || !S_ISDIR(st.st_mode))) {
		scoped_free char *above = path_parent(path);

		add_root(roots, above);
	} else if (!strv_has(roots, path)) {
		strv_add(roots, path);
	}
}

static void
walk_read_root(const char *root)
{
	scoped_free char *parent = path_parent(root);
	struct stat st;

	if (!is_in_workspace(root) && lstat(root, &st) == 0)
		note(parent, path_name(root), S_ISDIR(st.st_mode));
}

/* Earlier entries stay, so that a check in the middle of it misses none. */
static void
rebuild(void)
{
	scoped_strv struct strv roots = {};

	str_set(&masks_for, NULL);
	problem = NULL;
	walked = 0;
	stale = false;
	strv_each (tree, &lists->write) {
		add_root(&roots, tree);
		if (git_is_directory(tree))
			add_entry(&repositories, tree);
	}
	/* A repository above may keep its hooks down here. */
	for (int n = 0; lists->write.count && lists->cwd[n]; n++)
		if (lists->cwd[n] == '/')
			strv_push(
			    &repositories, xformat("%.*s/.git", n, lists->cwd));
	if (globs.count)
		add_root(&roots, lists->cwd);
	strv_each (glob, &roaming) {
		scoped_free char *base = glob_base(glob);
		scoped_free char *above = path_parent(base);

		if (!path_within(above, lists->cwd))
			add_root(&roots, above);
	}
	if (!trees_only) {
		walked_outside = 0;
		incomplete = false;
	}
	strv_each (root, &roots)
		walk(root);
	strv_each (root, &read_roots)
		walk_read_root(root);
	stale |= problem || trees_only;
	changed = untidy = true;
	generation++;
}

/* A glob for any depth is followed into what may be read, not the whole disk.
 */
static void
add_globs(const struct strv *more, bool from_profile, bool hides)
{
	strv_each (glob, more) {
		scoped_free char *base = glob_base(glob);
		struct strv *scope = from_profile || !strstr(glob, "**") ||
		        !path_within(lists->cwd, base)
		    ? &roaming
		    : hides ? &anywhere
		            : &globs;

		if (strv_has(scope, glob) || strv_has(&roaming, glob))
			continue;
		strv_add(scope, glob);
		if (!strv_has(&globs, glob))
			strv_add(&globs, glob);
		stale = true;
	}
}

void
index_add_rules(const struct grant *g)
{
	add_globs(&g->deny, false, true);
	add_globs(&g->deny_write, false, false);
	strv_each (root, &g->read) {
		if (paths_holding(&read_roots, root) &&
		    (strv_has(&read_roots, root) ||
		        !paths_holding(&lists->hide, root)))
			continue;
		strv_add(&read_roots, root);
		if (!stale && !blind)
			walk_read_root(root);
	}
}

void
index_open(const struct grant *from, const struct index_callbacks *handlers,
    int abort_when_readable)
{
	lists = from;
	callbacks = handlers;
	events = watch_open();
	blind = events < 0;
	if (!blind)
		listener = loop_watch(events, POLLIN, on_events, NULL);
	add_globs(&lists->deny, true, true);
	abort_fd = abort_when_readable;
	rebuild();
	abort_fd = -1;
}

/* Sorts, and drops what is there twice or no longer exists. */
static void
tidy(struct strv *paths)
{
	struct strv kept = {};
	struct stat st;

	strv_sort(paths);
	strv_each (path, paths)
		if (!(kept.count && str_eq(kept.at[kept.count - 1], path)) &&
		    (lstat(path, &st) == 0 || errno == EACCES))
			strv_add(&kept, path);
	strv_free(paths);
	*paths = kept;
}

static void
tidy_lists(void)
{
	if (!untidy)
		return;
	tidy(&repositories);
	tidy(&auto_run);
	tidy(&matches);
	untidy = false;
}

const char *
index_update(void)
{
	if (events >= 0)
		read_events();
	if (stale || blind || problem)
		rebuild();
	return problem;
}

void
index_poll(bool in_call)
{
	static int64_t next_walk_ms;

	if (events >= 0)
		read_events();
	int64_t start_ms = now_ms();
	if (!(stale || blind) || start_ms < next_walk_ms ||
	    writers_are_asleep())
		return;
	trees_only = blind;
	rebuild();
	trees_only = false;
	/* Walking takes half of the time during a call, else a fifth. */
	next_walk_ms = now_ms() + (in_call ? 1 : 4) * (now_ms() - start_ms);
}

/* `dir` may be a link, as `.config` may be. */
static void
poll_directory(const char *dir)
{
	scoped_strv struct strv names = {};
	struct stat st;

	if (stat(dir, &st) == 0)
		list_names(dir, &names, &names);
	strv_each (name, &names) {
		bool git = !strcasecmp(name, ".git");
		struct strv *list = git ? &repositories : &auto_run;

		if (!git && !guard_is_auto_run(name))
			continue;
		scoped_free char *path = child_of(dir, name);
		if (!strv_has(list, path) &&
		    (git || is_outermost_auto_run(path)))
			add_entry(list, path);
	}
}

void
index_poll_roots(void)
{
	static int64_t previous_ms;
	int64_t start_ms = wall_ms();

	strv_each (tree, &lists->write) {
		scoped_free char *config = child_of(tree, ".config");
		struct stat st;

		/* File times lag behind the clock. */
		if (stat(tree, &st) == 0 &&
		    get_ctime_ms(&st) + TICK_MS >= previous_ms)
			poll_directory(tree);
		poll_directory(config);
	}
	previous_ms = start_ms;
}

bool
index_take_changes(void)
{
	bool any = changed;

	tidy_lists();
	changed = false;
	return any;
}

void
index_note_change(void)
{
	changed = true;
}

void
index_archive(struct archive *archive)
{
	struct strv *const all[] = { &globs, &roaming, &anywhere, &read_roots,
		&repositories, &auto_run, &matches };

	for (size_t i = 0; i < COUNT(all); i++)
		archive_strv(archive, all[i]);
}

unsigned
index_get_generation(void)
{
	return generation += blind || stale;
}

bool
index_covers(const char *glob)
{
	return !problem && !(incomplete && strv_has(&anywhere, glob));
}

void
index_watch(const char *path)
{
	scoped_free char *dir = path_parent(path);

	if (!blind && !strv_has(&besides, dir)) {
		watch(dir);
		strv_add(&besides, dir);
	}
}

const struct strv *
index_repositories(void)
{
	return &repositories;
}

const struct strv *
index_get_auto_run(void)
{
	return &auto_run;
}

void
index_get_matches(const struct strv *asked, struct strv *outermost)
{
	tidy_lists();
	strv_each (path, &matches) {
		scoped_free char *dir = path_parent(path);

		if (any_match(asked, path, GLOB_FOLD) &&
		    !any_match(asked, dir, MATCH))
			strv_add(outermost, path);
	}
}

void
index_get_targets(const struct strv *asked, struct strv *targets)
{
	scoped_strv struct strv found = {};

	index_get_matches(asked, &found);
	strv_each (path, &found) {
		char link;
		char *target = readlink(path, &link, 1) < 0
		    ? xstrdup(path)
		    : realpath(path, NULL);

		if (target && !path_within(lists->cwd, target))
			strv_push(targets, target);
		else
			free(target);
	}
	tidy(targets);
}

const struct strv *
index_masks(const struct strv *asked, const struct strv **others)
{
	scoped_free char *key = strv_join(asked, "\n");

	*others = &spared;
	if (str_eq(key, masks_for))
		return &masks;
	strv_free(&masks);
	strv_free(&spared);
	index_get_targets(asked, &masks);
	masks_reduce(&masks, &spared, lists->cwd);
	str_set(&masks_for, key);
	return &masks;
}
