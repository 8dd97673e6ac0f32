/*
 * rule.h - one permission rule, and what it matches.
 *
 * Runs in:   monitor and manage.
 * Distrusts: a project's rules, and every subject.
 */
#pragma once

#include "monitor/policy/policy.h"
#include "monitor/policy/shell/script.h"

#define ACTS(action) (1u << (action))
#define RULE_DOMAIN "domain:"

struct rule {
	enum verdict verdict;
	unsigned actions; /* a set of ACTS() */
	char *tool;       /* a rule for one tool by name, or NULL */
	char *pattern;    /* NULL matches all; for paths it is absolute */
	char *label;      /* as written, and where */
	uint64_t pairs;   /* see rule_pairs() */
	bool wild;        /* it has wildcards or escapes */
	bool untrusted;
	bool required; /* the administrator wrote it */
	bool from_project;
};

/* Starts zeroed. */
struct rules {
	struct rule *at;
	size_t count;
	unsigned actions; /* of all its rules */
};

#define rules_each(r, list) \
	for (const struct rule *r = (list)->at; \
	    (r) && (r) < (list)->at + (list)->count; (r)++)

/* Where a rule was written, and what its relative paths are under. */
struct origin {
	const char *source, *cwd, *root;
	int line;
	bool untrusted;
	bool required; /* the administrator wrote it */
	bool from_project;
};

/* Reads "Tool(pattern)", which may become several rules. */
MUST_CHECK int rules_add(struct rules *list, enum verdict verdict,
    const char *text, const struct origin *from, char **err);
/* Copies the rules that have a path pattern; as trusted, if `reported`. */
void rules_add_paths(
    struct rules *list, const struct rules *more, bool reported);
void rules_free(struct rules *list);

/*
 * A digest of the neighbouring characters in `text`. A subject can only match a
 * rule whose bits it has, which spares most rules a comparison.
 */
uint64_t rule_pairs(enum action action, const char *text);
/* Whether the pattern accepts a path, a segment's text or another subject. */
bool rule_matches(
    const struct rule *r, enum action action, const char *subject);
/* Whether it could, once the shell has filled the holes in the segment. */
bool rule_might_match(const struct rule *r, const struct segment *g);
