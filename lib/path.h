/*
 * path.h - file names.
 *
 * Runs in:   every program.
 * Distrusts: every name given.
 */
#pragma once

#include "lib/buf.h"
#include "lib/strv.h"

/* `name` made absolute under `base`, with ".", ".." and "//" folded as text. */
NEVER_NULL char *path_join(const char *base, const char *name);
/*
 * The file that opening `name` under `base` would reach or create: symbolic
 * links are followed, dangling ones too. NULL for a loop of links.
 */
char *path_resolve(const char *base, const char *name);
/* The same for an absolute `path`; NULL also for a link inside `untrusted`. */
char *path_resolve_trusted(const struct strv *untrusted, const char *path);
/* On Linux, an O_PATH descriptor reached through no symbolic link; else -errno.
 */
int open_exact(const char *path);
/* Whether `path` is `dir` or lies below it. Both are absolute and folded. */
bool path_within(const char *path, const char *dir);
/* The part after the last slash; borrowed. */
const char *path_name(const char *path);
/* The part before it; "/" at the top. The caller frees it. */
NEVER_NULL char *path_parent(const char *path);
/* Makes the directory and its parents. 0 or a negative errno. */
MUST_CHECK int path_mkdirs(const char *path, unsigned mode);
/* Replaces a file of our own in one step. 0 or a negative errno. */
MUST_CHECK int path_save(
    const char *path, const char *data, size_t len, unsigned mode);
/* Adds the names in `directory`; none if it cannot be read. */
void path_list(const char *directory, struct strv *names);
/* A number that changes whenever the file does; 0 if it is missing. */
uint64_t path_get_stamp(const char *path);
