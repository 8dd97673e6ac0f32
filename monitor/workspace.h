/*
 * workspace.h - a directory with its settings and its sandbox.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the project.
 */
#pragma once

#include "monitor/exec/jail.h"
#include "monitor/policy/policy.h"

/* A session shares it with its subagents, unless they have a worktree. */
struct workspace {
	char *cwd, *root; /* resolved; `root` is the git root or `cwd` */
	cJSON *found;     /* from discovery; a reload replaces it */
	cJSON *findings;  /* owns every `found`, so that entries stay valid */
	bool trusted;
	struct policy *policy;
	struct jail *jail;

	/* A worktree also has the path rules of one of these two. */
	struct policy *checkout_policy;
	struct workspace *parent;
	struct workspace *children, *next; /* subagents' worktrees */
	/* See retained_rules.h; "" until workspace_retain_rules(). */
	char rule_owner[37];
	bool has_recorded_rules;
	/* Called after `found` or `trusted` is set. May not await; may be NULL.
	 */
	void (*on_change)(void *arg);
	void (*notify)(void *arg, const char *text); /* from the jail_spec */
	void *arg;                                   /* from the jail_spec */
};

/* The settings, trust and policy of `cwd`, with no jail. Awaits. */
struct workspace *workspace_load(const char *cwd, char **err);
/* Reads `cwd`, `profile`, `session`, `ask_host` and `arg` of `spec`. Awaits. */
struct workspace *workspace_open(const struct jail_spec *spec, char **err);
/*
 * A subagent's workspace at `spec->cwd`, from worktree_create(). It follows the
 * settings and trust of `parent`, whatever the worktree holds, and must be
 * closed first. Awaits.
 */
struct workspace *workspace_open_child(
    struct workspace *parent, const struct jail_spec *spec, char **err);
/* Sets the trust of `w` and its children. Reads no file and stores nothing. */
MUST_CHECK int workspace_set_trust(
    struct workspace *w, bool trusted, char **err);
/* Before the first tool call: keeps rules that tools remove from now on. */
MUST_CHECK int workspace_retain_rules(struct workspace *w, char **err);
/* Discovers again, as after trust or an install. Awaits. */
MUST_CHECK int workspace_reload(struct workspace *w, char **err);
/* Whether an entry of `found` may act: it is not the project's, or is trusted.
 */
bool workspace_allows(const struct workspace *w, const cJSON *entry);
/* The policy's decision, bounded by the profile. Sets what `q` says of it. */
void workspace_decide(struct workspace *w, struct question *q,
    const struct stance *stance, struct decision *d);
/* Clears the handle. May await. */
void workspace_close(struct workspace **w);
