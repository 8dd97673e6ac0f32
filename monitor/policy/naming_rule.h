/*
 * naming_rule.h - find the allow rule that names a file.
 *
 * Runs in:   monitor.
 * Distrusts: a project's rules.
 */
#pragma once

struct policy;

/*
 * The label of the user's Read allow rule that matches the resolved `path` and
 * ends in its literal name, or NULL.
 */
const char *policy_find_naming_rule(const struct policy *p, const char *path);
