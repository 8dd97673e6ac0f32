/*
 * guards.h - paths that another program runs or obeys unasked.
 *
 * Runs in:   monitor and executors.
 * Distrusts: nobody.
 */
#pragma once

#include "sandbox/grant.h"

/* Whether `path` is guarded, by the lists or by its name. */
bool grant_guards(const struct grant *g, const char *path);

/* Whether one of the `freed` paths names this guard, not just its project. */
bool grant_frees(const struct strv *freed, const char *guard);
/* Whether `path` is, or lies in, an agent's, editor's or hook manager's
 * settings. */
bool guard_is_auto_run(const char *path);
/* The tail of `path` that makes it one, such as ".vscode/tasks.json"; or NULL.
 */
const char *guard_find_auto_run(const char *path);
