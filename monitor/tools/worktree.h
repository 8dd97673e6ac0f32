/*
 * worktree.h - git worktrees for subagents and for --worktree.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the repository.
 */
#pragma once

#include "monitor/workspace.h"

/*
 * Makes a worktree on the new branch bulkhead/NAME, or finds the one of that
 * name, and returns the place of `w->cwd` in it. Without `ref` it starts as a
 * copy of the checkout, uncommitted changes included. NULL, with *err set, on
 * failure. Awaits.
 */
char *worktree_create(
    struct workspace *w, const char *name, const char *ref, char **err);
/* If `w` is in one of these: the same place in its checkout. Else NULL. */
char *worktree_checkout(const struct workspace *w);
/* Removes it if it is as it was made. True if it is kept. Awaits. */
bool worktree_finish(struct workspace *w, const char *name);
/* Sends `request`, which it takes, about the worktrees of `w`. Awaits. */
NEVER_NULL cJSON *worktree_request(struct workspace *w, cJSON *request);
