/*
 * naming_rule.c - find the allow rule that names a file.
 *
 * Runs in:   monitor.
 * Distrusts: a project's rules.
 */

#include "monitor/policy/naming_rule.h"

#include "lib/glob.h"
#include "lib/path.h"
#include "monitor/policy/state.h"

const char *
policy_find_naming_rule(const struct policy *p, const char *path)
{
	scoped_free char *name = glob_escape(path_name(path));

	rules_each (r, &p->rules[VERDICT_ALLOW])
		if (r->pattern && !r->tool && !r->from_project &&
		    (r->actions & ACTS(ACT_READ)) &&
		    str_eq(path_name(r->pattern), name) &&
		    rule_matches(r, ACT_READ, path))
			return r->label;
	return NULL;
}
