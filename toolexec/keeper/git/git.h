/*
 * git.h - git's files, read without running git.
 *
 * Runs in:   keeper.
 * Distrusts: every byte of them; commands can write all that is read here.
 */
#pragma once

#include <sys/stat.h>

#include "sandbox/grant.h"

/* layout.c */

bool git_is_directory(const char *path);
/* Where a `.git` file, a link or a commondir points, unresolved; or NULL. */
char *git_pointer(const char *path);
/* The same, resolved. */
char *git_resolve_pointer(const char *pointer);
/* The writable git directory for a root whose `.git` is a file, or NULL. */
char *git_locate(const char *root);
/* The `.git` file of the worktree that `gitdir` records, if it points back; or
 * NULL. */
char *git_find_linked_worktree(const char *gitdir);
/* The git directory that `worktree`/.git is or names, or NULL. */
char *git_find_directory(const char *worktree);
/* The directory that holds the objects and shared refs of `gitdir`. */
NEVER_NULL char *git_find_common_directory(const char *gitdir);

/* config.c: reads a config as git does. */

/* `key` is in lower case, with "*" for a subsection: "remote.*.url". */
typedef void git_setting_fn(void *arg, const char *key, const char *value);
void git_config_parse(const struct buf *text, git_setting_fn *fn, void *arg);

struct git_config_references {
	struct strv includes; /* further config files */
	struct strv programs; /* scripts, and directories of hooks */
};

/* Adds what the config at `path` names when git runs in `worktree`. */
void git_config_find_references(const struct buf *text, const char *path,
    const char *worktree, struct git_config_references *references);
/* Adds the scripts that shell text would run in `directory`. */
void command_find_scripts(
    const char *command, const char *directory, struct strv *scripts);
/* Adds the values of `key`. */
void git_config_get_values(
    const struct buf *text, const char *key, struct strv *values);
/* Adds each core.worktree, resolved. */
void git_config_worktrees(
    const struct buf *text, const char *gitdir, struct strv *worktrees);

/* config_filter.c: accepts only lines that git cannot read differently. */

/* Whether the two differ only in what branches and submodules track. */
bool git_config_tracks(const struct buf *before, const struct buf *after);
/*
 * Copies the lines of `text` that run nothing or were in `before` already.
 * True if that is all of them.
 */
bool git_config_filter(const struct buf *text, const struct buf *before,
    const char *gitdir, const struct strv *trees, struct buf *out);

/* lfs.c */

/* Whether the hook `name` does nothing but call `git lfs NAME`. */
bool git_lfs_is_stock_hook(const char *name, const struct buf *hook);
/* Whether `gitdir` has LFS objects, and no hook that would push them. */
bool git_lfs_lacks_hook(const char *gitdir);

/* sequencer.c */

/* git_config_filter() for the file `name` of an unfinished rebase or pick. */
bool git_sequencer_filter(const char *name, const struct buf *text,
    const struct buf *before, struct buf *out);

/* refs.c */

struct git_ref {
	const char *name;      /* "refs/heads/main", "HEAD" or "FETCH_HEAD" */
	const char *id;        /* in hexadecimal; NULL for a symbolic ref */
	const char *target;    /* of a symbolic ref; for FETCH_HEAD, the URL */
	const char *file;      /* that holds it */
	const struct stat *st; /* of `file`, taken after it was read */
};

typedef void git_ref_fn(void *arg, const struct git_ref *ref);
/* Reports the refs stored in `gitdir`, in files changed since `min_ctime`. */
void git_refs_list(
    const char *gitdir, time_t min_ctime, git_ref_fn *fn, void *arg);
/* The same for the bytes of one reftable; `source` gives `file` and `st`. */
void git_reftable_list(const struct buf *table, const struct git_ref *source,
    git_ref_fn *fn, void *arg);
/* The commit id that HEAD names, or NULL. */
char *git_resolve_head(const char *gitdir);

/* objects.c: ids are in hexadecimal, and their length selects the hash. */

struct git_store;
enum git_type { GIT_NONE, GIT_COMMIT, GIT_TREE, GIT_BLOB, GIT_TAG };

NEVER_NULL struct git_store *git_store_open(void);
/* Adds the objects of a repository, and of its alternates. */
void git_store_add_repository(
    struct git_store *store, const char *common_directory);
void git_store_close(struct git_store **store);
/* Fills `content`. GIT_NONE unless the object exists and hashes to `id`. */
enum git_type git_store_read(
    struct git_store *store, const char *id, struct buf *content);
/* Fills `st` for the file that holds the commit. False if it is unreadable. */
bool git_store_stat_commit(
    struct git_store *store, const char *id, struct stat *st);
/* Whether `id` is the hash of this object. */
bool git_id_matches(
    const char *id, enum git_type type, const struct buf *content);
NEVER_NULL char *git_format_id(const void *hash, size_t size);
/* Applies a delta of the pack format. False if it is malformed. */
bool git_apply_delta(
    const struct buf *base, const struct buf *delta, struct buf *result);
/*
 * Looks up `path` in a commit. 1 with *id and *mode set, 0 if the commit has
 * no such path, -1 if an object is unreadable.
 */
int git_store_find_path(struct git_store *store, const char *commit_id,
    const char *path, char **id, mode_t *mode);
/* Adds the parents of a commit, or the object of a tag. */
void git_store_get_parents(
    struct git_store *store, const char *id, struct strv *parents);

/* cursor.c: bounds-checked reads. The first short read sets `failed`. */

struct cursor {
	const uint8_t *at;
	size_t remaining;
	bool failed;
};

/* The next `size` bytes; NULL after a failure. */
const uint8_t *cursor_get_bytes(struct cursor *cursor, size_t size);
/* A big-endian integer of `size` bytes; 0 after a failure. */
uint64_t cursor_get_integer(struct cursor *cursor, size_t size);
/* The variable-length integer of pack offsets and reftables. */
uint64_t cursor_get_offset(struct cursor *cursor);
/* A little-endian base-128 integer. */
uint64_t cursor_get_size(struct cursor *cursor);
