/*
 * trial.h - the evaluation of one call; private to this directory.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the model.
 */
#pragma once

#include "monitor/policy/state.h"

/* One decision in the making. */
struct trial {
	const struct policy *p;
	const struct question *q;
	const struct stance *stance;
	struct decision *d;
	const char *subject;
	char *cwd;     /* where a command starts, resolved */
	char *bare;    /* shell text without the spaces around it */
	char *escaped; /* the same, as a pattern */
	struct script script;
	struct named named; /* only if a deny or ask rule is about files */
	const struct rule *danger;
	bool read_only, prints_denied_history;
};

/* decide.c */
bool trial_is_plain(const struct trial *t);
bool trial_may_redirect(const struct trial *t);
const char *trial_find_approver(const struct trial *t, const struct segment *g);
bool trial_rule_matches_exactly(const struct trial *t, const struct rule *r);
bool script_redirects_files(const struct script *s);

/* suggest.c */
/* Fills `suggest`, `remember` and `always`; `tool_name` is the tool's name in a
 * rule. */
void trial_suggest_rule(struct trial *t, const char *tool_name);
