/*
 * retained_rules.h - keep a project's deny and ask rules that a tool removed.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the project.
 */
#pragma once

/*
 * A session records the project's deny and ask rules, and releases those that
 * the files still contain once its last tool has ended. A rule that was never
 * released stays in force until the user drops it, so a crash loses none.
 *
 * `found` is the result of discover() in `cwd`. On failure each function
 * returns a negative errno and db_error() has the reason.
 */
#include "lib/json.h"

/* Adds to `found` the recorded rules that it lacks. */
MUST_CHECK int retained_rules_restore(const char *cwd, cJSON *found);
/* The rules that were added so, one to a line, or NULL. The caller frees it. */
char *retained_rules_list(const cJSON *found);
/* `owner` is a UUID. Returns the number of rules in `found` that need it. */
MUST_CHECK int retained_rules_record(
    const char *owner, const char *cwd, const cJSON *found);
/* `found` must be newer than the last tool call, and have nothing restored. */
MUST_CHECK int retained_rules_release(
    const char *owner, const char *cwd, const cJSON *found);
/* Forgets the rules that retained_rules_restore() added to `found`. */
MUST_CHECK int retained_rules_drop(const char *cwd, const cJSON *found);
