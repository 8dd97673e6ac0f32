/*
 * state.h - what a policy holds; private to this directory.
 *
 * Runs in:   monitor and manage.
 * Distrusts: nobody.
 */
#pragma once

#include "monitor/policy/rule.h"

/* A standing grant from the settings, or a person's "always". */
struct standing_grant {
	struct standing_grant *next;
	char *label;
	cJSON *body;        /* {rules[], exact, command, hook, server, allCalls,
	                       unenforcedRules[], grant} */
	struct rules names; /* the commands, or the calls, that it covers */
	struct access access;
	struct strv accepted_rules; /* deny globs that need not bind commands */
	bool remembered;
	bool covers_all_calls; /* `access` has paths to read or hosts */
};

struct policy {
	char *cwd, *root;
	char *project; /* whose remembered grants count; usually `root` */
	struct rules rules[3]; /* by verdict */
	struct rules dangerous;
	cJSON *listed; /* for policy_rules() */
	struct standing_grant *grants;
	int64_t stored[2]; /* the count and last id of remembered grants */
};

/* Adds the [[grant]] tables of the config layers. */
MUST_CHECK int grants_configure(struct policy *p, char **err);
void grants_free(struct policy *p);
