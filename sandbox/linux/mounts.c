/*
 * mounts.c - turn a grant into a mount namespace.
 *
 * Runs in:   executors, before they read input.
 * Distrusts: the file system, which earlier calls may still be changing.
 */

#include <fcntl.h>
#include <linux/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/path.h"
#include "sandbox/guards.h"
#include "sandbox/linux/linux.h"

#ifndef AT_RECURSIVE
#define AT_RECURSIVE 0x8000
#endif

/*
 * For one path, a later kind covers an earlier one. EMPTY is HIDE for a
 * directory that must be created first.
 */
enum kind { EMPTY, SHOW, WRITABLE, READ_ONLY, HIDE };

struct step {
	char *path;
	enum kind kind;
	int tree; /* what goes there, taken before anything was covered */
};

struct plan {
	struct step *at;
	size_t count;
	int sealed_covers[2]; /* the first for a file and for a directory, or -1
	                       */
};

static const char *const temps[] = { "/tmp", "/var/tmp" };
static bool tmp_shared;

static int
outcome(long result)
{
	return result < 0 ? -errno : (int)result;
}

static bool
is_a(int fd, mode_t type)
{
	struct stat st;

	return fstat(fd, &st) == 0 && (st.st_mode & S_IFMT) == type;
}

/* The helpers below pass a negative errno through in place of a descriptor. */
static int
copy_of(const char *path)
{
	scoped_fd int fd = open_exact(path);

	return fd < 0
	    ? fd
	    : outcome(syscall(SYS_open_tree, fd, "",
	          OPEN_TREE_CLONE | O_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE));
}

static int
change(int tree, unsigned set, unsigned clear, unsigned depth)
{
	struct mount_attr attr = { .attr_set = set, .attr_clr = clear };

	return tree < 0 ? tree
	                : outcome(syscall(SYS_mount_setattr, tree, "",
	                      AT_EMPTY_PATH | depth, &attr, sizeof(attr)));
}

static int
new_tree(const char *type, const char *key, const char *value, unsigned attrs)
{
	scoped_fd int fs = outcome(syscall(SYS_fsopen, type, FSOPEN_CLOEXEC));

	if (fs < 0)
		return fs;
	if ((key &&
	        syscall(SYS_fsconfig, fs, FSCONFIG_SET_STRING, key, value, 0) <
	            0) ||
	    syscall(SYS_fsconfig, fs, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -errno;
	return outcome(syscall(
	    SYS_fsmount, fs, FSMOUNT_CLOEXEC, attrs | MOUNT_ATTR_NOSUID));
}

static int
attach(int tree, int where)
{
	if (tree < 0 || where < 0)
		return tree < 0 ? tree : where;
	return outcome(syscall(SYS_move_mount, tree, "", where, "",
	    MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH));
}

/* Takes `tree`. A path that is missing or a link needs no cover. */
static int
put(int tree, const char *path)
{
	scoped_fd int taken = tree;
	scoped_fd int where = open_exact(path);

	return where == -ENOENT || where == -ELOOP ? 0 : attach(taken, where);
}

/* Opens a mount point, making it if it is in the temp or a hidden directory. */
static int
make_point(const char *path, bool directory)
{
	int fd = open_exact(path);

	if (fd != -ENOENT)
		return fd;
	scoped_free char *above = path_parent(path);
	scoped_fd int parent = make_point(above, true);
	if (parent < 0)
		return parent;
	if ((directory ? mkdirat(parent, path_name(path), 0755)
	               : mknodat(parent, path_name(path), S_IFREG, 0)) < 0 &&
	    errno != EEXIST)
		return -errno;
	return open_exact(path);
}

int
mounts_session(void)
{
	struct mount_attr slave = { .attr_set = MOUNT_ATTR_NODEV,
		.propagation = MS_SLAVE };
	int err = outcome(syscall(SYS_mount_setattr, AT_FDCWD, "/",
	    AT_RECURSIVE, &slave, sizeof(slave)));

	for (const char *const *d = grant_devices; *d && !err; d++) {
		scoped_fd int device = copy_of(*d);

		if (device != -ENOENT &&
		    !(err = change(device, 0, MOUNT_ATTR_NODEV, 0)))
			err = put(fd_move(&device), *d);
	}
	if (!err)
		err = put(new_tree("devpts", "ptmxmode", "666", 0), "/dev/pts");
	if (!err)
		err = put(copy_of("/dev/pts/ptmx"), "/dev/ptmx");
	if (!err)
		err = put(new_tree("tmpfs", "mode", "1777", MOUNT_ATTR_NODEV),
		    "/dev/shm");
	/* In a user namespace root's files are nobody's, and ssh rejects these.
	 */
	if (!err && geteuid() != 0)
		err = mounts_cover("/etc/ssh/ssh_config.d", true);
	return err;
}

int
mounts_proc(void)
{
	return put(
	    new_tree("proc", NULL, NULL, MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC),
	    "/proc");
}

/*
 * Returns the new mount, still writable, or 0 if there is nothing to cover. A
 * file is hidden by a device on a mount without devices: not even root opens
 * it.
 */
static int
cover(const char *path, bool hide, const char *mode)
{
	scoped_fd int where = open_exact(path);

	if (where == -ENOENT || where == -ENOTDIR || where == -ELOOP)
		return 0;
	if (where == -EACCES) /* the command could undo that with chmod */
		return where;
	scoped_fd int tree = !hide ? copy_of(path)
	    : is_a(where, S_IFDIR) ? new_tree("tmpfs", "mode", mode, 0)
	                           : copy_of("/dev/null");
	int err = attach(tree, where);
	return err < 0 ? err : fd_move(&tree);
}

static int
seal(int tree, unsigned depth)
{
	return change(tree, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV, 0, depth);
}

int
mounts_cover(const char *path, bool hide)
{
	int tree = cover(path, hide, "111");

	if (tree <= 0)
		return tree;
	int err = seal(tree, AT_RECURSIVE);
	close(tree);
	return err;
}

bool
mounts_own_tmp(const struct grant *g)
{
	return g->temp && !paths_holding(&g->write, "/tmp") &&
	    !strv_has(&g->read, "/tmp");
}

bool
mounts_share_tmp(void)
{
	return tmp_shared;
}

static void
plan_add(struct plan *p, const char *path, enum kind kind, int tree)
{
	if (p->count % 64 == 0)
		p->at = xgrow(p->at, p->count + 64, sizeof(*p->at));
	p->at[p->count++] = (struct step){ xstrdup(path), kind, tree };
}

static void
plan_copy(struct plan *p, const char *path, enum kind kind)
{
	for (size_t i = 0; i < p->count; i++)
		if (p->at[i].kind >= kind && str_eq(p->at[i].path, path))
			return;
	int tree = copy_of(path);
	if (tree == -ENOENT || tree == -ENOTDIR || tree == -ELOOP ||
	    tree == -EACCES)
		return;
	int err = kind == SHOW
	    ? change(tree, MOUNT_ATTR_RDONLY, 0, AT_RECURSIVE)
	    : is_a(tree, S_IFCHR) ||
	        (str_starts(path, "/dev/") && !path_within(path, "/dev/shm"))
	    ? change(tree, MOUNT_ATTR_RDONLY, MOUNT_ATTR_NODEV, 0)
	    : 0;
	plan_add(p, path, kind, err < 0 ? err : tree);
}

/* The entry of the host's /tmp or /var/tmp that holds `path`, or NULL. */
static char *
host_temp_entry(const struct grant *g, const char *path)
{
	for (size_t i = 0; i < COUNT(temps) && mounts_own_tmp(g); i++) {
		size_t n = strlen(temps[i]);

		if (path_within(path, temps[i]) && path[n])
			return xstrndup(
			    path, n + 1 + strcspn(path + n + 1, "/"));
	}
	return NULL;
}

/* Otherwise the directories above a granted path would be writable in temp. */
static void
plan_empty(struct plan *p, const char *path)
{
	for (size_t i = 0; i < p->count; i++)
		if (p->at[i].kind == EMPTY && str_eq(p->at[i].path, path))
			return;
	plan_add(p, path, EMPTY, -1);
}

/* Keeps `path` in view, although the temp or a hidden directory covers it. */
static void
plan_show(struct plan *p, const struct grant *g, const char *path, bool always)
{
	scoped_free char *entry = host_temp_entry(g, path);

	struct stat st;
	/* A linked worktree's `.git` file is shown alone, and is no socket. */
	bool is_git_file = entry && str_ends(path, "/.git") &&
	    lstat(path, &st) == 0 && S_ISREG(st.st_mode);
	bool shows_entry = entry && !is_git_file && grant_reads(g, entry);

	tmp_shared |= entry && !is_git_file;
	if (shows_entry)
		plan_copy(p, entry, SHOW);
	else if (entry)
		always = true;
	if (entry && !shows_entry && !str_eq(entry, path))
		plan_empty(p, entry);
	if ((always || paths_holding(&g->hide, path)) && !grant_writes(g, path))
		plan_copy(p, path, SHOW);
}

static void
plan_trees(struct plan *p, const struct grant *g, bool new_root)
{
	strv_each (path, &g->write) {
		plan_copy(p, path, WRITABLE);
		plan_show(p, g, path, false);
	}
	strv_each (path, &g->read)
		plan_show(p, g, path, new_root);
	strv_each (path, &g->sockets)
		plan_show(p, g, path, new_root);
	strv_each (path, &g->spared)
		if (grant_reads(g, path))
			plan_copy(p, path,
			    grant_writes(g, path) && !grant_guards(g, path)
			        ? WRITABLE
			        : SHOW);
	if (new_root) {
		plan_copy(p, "/dev", SHOW);
		plan_copy(p, "/proc", SHOW);
	}
	if (!g->temp)
		return;
	plan_copy(p, g->temp, WRITABLE);
	plan_copy(p, "/dev/shm", WRITABLE);
	for (size_t i = 0; i < COUNT(temps) && mounts_own_tmp(g); i++)
		if (new_root || access(temps[i], F_OK) == 0)
			plan_add(p, temps[i], WRITABLE, copy_of(g->temp));
	strv_each (path, &g->temp_aliases)
		plan_add(p, path, WRITABLE, copy_of(g->temp));
	plan_show(p, g, g->temp, false);
}

/* Also lists the directories that could be renamed to carry a cover away. */
static void
plan_covers(struct plan *p, const struct grant *g, const struct strv *paths,
    enum kind kind, struct strv *pins)
{
	strv_each (path, paths) {
		const char *top = paths_holding(&g->write, path);
		struct stat st = {};

		/* What cannot be reached now stays so, unless it is writable.
		 */
		if ((kind == READ_ONLY && !top) ||
		    (lstat(path, &st) < 0 && !(top && errno == EACCES)))
			continue;
		if (!S_ISLNK(st.st_mode))
			plan_add(p, path, kind, -1);
		else if (top)
			strv_add(pins, path);
		for (size_t n = top ? strlen(top) + 1 : strlen(path);
		    n < strlen(path); n++)
			if (path[n] == '/')
				strv_push(pins, xstrndup(path, n));
	}
}

static int
pin_one(const char *path)
{
	scoped_free char *above = path_parent(path);
	scoped_fd int dir = open_exact(above);
	scoped_fd int where =
	    openat(dir, path_name(path), O_PATH | O_NOFOLLOW | O_CLOEXEC);
	scoped_fd int any =
	    copy_of(is_a(where, S_IFDIR) ? "/dev/pts" : "/dev/null");

	return where < 0 ? 0 : attach(any, where);
}

/*
 * A directory or link that is a mount point anywhere in the namespace cannot be
 * renamed. These mounts end up under the writable trees, so no rename crosses
 * them.
 */
static int
pin(struct strv *pins)
{
	strv_sort(pins);
	for (size_t i = pins->count; i-- > 0;) {
		int err = str_eq(pins->at[i], pins->at[i + 1])
		    ? 0
		    : pin_one(pins->at[i]);

		if (err < 0)
			return err;
	}
	return 0;
}

/* Without Landlock, what may not be read must not be there. */
static int
enter_empty_root(void)
{
	static const char *const links[] = { "/bin", "/sbin", "/lib", "/lib32",
		"/lib64" };
	scoped_fd int root = new_tree("tmpfs", "mode", "755", MOUNT_ATTR_NODEV);
	scoped_fd int old = open_exact("/");
	int err = attach(root, old);

	for (size_t i = 0; i < COUNT(links) && !err; i++) {
		char to[256] = "";

		if (readlink(links[i], to, sizeof(to) - 1) > 0)
			err = outcome(symlinkat(to, root, links[i] + 1));
	}
	if (!err && (fchdir(root) < 0 || chroot(".") < 0))
		err = -errno;
	return err;
}

static int
outer_first(const void *a, const void *b)
{
	const struct step *x = a, *y = b;
	int order = strcmp(x->path, y->path);

	return order ? order : (int)x->kind - (int)y->kind;
}

/* Cloning a sealed cover is much cheaper than making one, above all a tmpfs. */
static int
hide_with_shared_cover(struct plan *p, const char *path)
{
	scoped_fd int where = open_exact(path);

	if (where < 0)
		return mounts_cover(path, true);
	int *first = &p->sealed_covers[is_a(where, S_IFDIR)];
	if (*first < 0) {
		int tree = cover(path, true, "111");

		return tree <= 0 ? tree : seal(*first = tree, AT_RECURSIVE);
	}
	scoped_fd int clone = outcome(syscall(SYS_open_tree, *first, "",
	    OPEN_TREE_CLONE | O_CLOEXEC | AT_EMPTY_PATH));
	return attach(clone, where);
}

/* Whether the innermost earlier step over this one's path is a cover, which
 * then serves both. */
static bool
is_inside_cover(const struct plan *p, const struct step *s)
{
	for (const struct step *outer = s; outer-- > p->at;)
		if (path_within(s->path, outer->path))
			return outer->kind == HIDE &&
			    (outer->tree >= 0 || is_inside_cover(p, outer));
	return false;
}

static int
apply(struct plan *p, struct step *s, const struct grant *g)
{
	if (s->kind == SHOW || s->kind == WRITABLE) {
		scoped_fd int where =
		    make_point(s->path, is_a(s->tree, S_IFDIR));

		return attach(s->tree, where);
	}
	if (s->kind == EMPTY) {
		scoped_fd int where = make_point(s->path, true);

		if (where < 0)
			return where;
		s->kind = HIDE;
	}
	bool spares =
	    paths_below(&g->spared, s->path) && !strv_has(&g->hide, s->path);
	/* A hidden directory is sealed last, once its mount points exist. */
	if (s->kind == HIDE &&
	    (spares || paths_below(&g->read, s->path) ||
	        paths_below(&g->write, s->path) ||
	        paths_below(&g->sockets, s->path) ||
	        (g->temp && path_within(g->temp, s->path)))) {
		if (!spares && is_inside_cover(p, s))
			return 0;
		int tree = cover(s->path, true, spares ? "555" : "111");

		s->tree = tree > 0 ? tree : -1;
		return tree < 0 ? tree : 0;
	}
	return s->kind == HIDE ? hide_with_shared_cover(p, s->path)
	                       : mounts_cover(s->path, false);
}

/* The link is looked up in the command's own view, so it can reveal nothing. */
static void
show_drafts(const struct strv *drafts)
{
	for (size_t i = 0; i + 1 < drafts->count; i += 2)
		put(outcome(syscall(SYS_open_tree, AT_FDCWD, drafts->at[i + 1],
		        OPEN_TREE_CLONE | O_CLOEXEC | AT_SYMLINK_NOFOLLOW)),
		    drafts->at[i]);
}

int
mounts_apply(const struct grant *g, bool new_root, char **err)
{
	scoped_strv struct strv pins = {};
	scoped_fd int root = open_exact("/");
	struct plan p = { .sealed_covers = { -1, -1 } };
	const char *path = "/";

	plan_trees(&p, g, new_root);
	plan_covers(&p, g, &g->readonly, READ_ONLY, &pins);
	plan_covers(&p, g, &g->guard, READ_ONLY, &pins);
	plan_covers(&p, g, &g->hide, HIDE, &pins);
	plan_covers(&p, g, &g->mask, HIDE, &pins);
	if (p.count)
		qsort(p.at, p.count, sizeof(*p.at), outer_first);

	int e = change(root, MOUNT_ATTR_RDONLY, 0, AT_RECURSIVE);
	if (!e)
		e = pin(&pins);
	if (!e && new_root)
		e = enter_empty_root();
	for (size_t i = 0; i < p.count && !e; i++) {
		path = p.at[i].path;
		e = apply(&p, &p.at[i], g);
	}
	if (!e && new_root) {
		scoped_fd int empty = open_exact("/");

		e = seal(empty, 0);
	}
	if (e < 0)
		fail(err, "cannot mount %s: %s", path, strerror(-e));
	for (size_t i = 0; i < p.count; i++) {
		if (!e && p.at[i].kind == HIDE && p.at[i].tree >= 0 &&
		    (e = seal(p.at[i].tree, 0)) < 0)
			fail(err, "cannot seal %s", p.at[i].path);
		fd_drop(&p.at[i].tree);
		free(p.at[i].path);
	}
	free(p.at);
	fd_drop(&p.sealed_covers[0]);
	fd_drop(&p.sealed_covers[1]);
	if (!e)
		show_drafts(&g->drafts);
	return e;
}
