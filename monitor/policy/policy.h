/*
 * policy.h - from a call to a verdict, its rule and its grant.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the model and the project's rules.
 */
#pragma once

#include "monitor/exec/access.h"

enum mode {
	MODE_DEFAULT,
	MODE_ACCEPT_EDITS,
	MODE_AUTO,
	MODE_DONT_ASK,
	MODE_BYPASS,
	MODE_PLAN, /* only as a name: plan mode is `planning` below */
	MODE_COUNT
};

/* What a role may do; reading is always allowed. */
enum { CAN_WRITE = 1, CAN_EXECUTE = 2, CAN_ALL = 3 };

enum action {
	ACT_NONE,   /* touches only the session; rules name it by tool */
	ACT_READ,   /* subject: a resolved path */
	ACT_GREP,   /* the same */
	ACT_EDIT,   /* the same */
	ACT_SHELL,  /* shell text */
	ACT_FETCH,  /* a URL */
	ACT_SEARCH, /* a query */
	ACT_MCP,    /* server__tool */
	ACT_AGENT,  /* a subagent type */
};

static inline bool
action_on_file(enum action a)
{
	return a == ACT_READ || a == ACT_GREP || a == ACT_EDIT;
}

enum verdict { VERDICT_DENY, VERDICT_ASK, VERDICT_ALLOW };

struct stance {
	enum mode mode;
	bool planning;
	unsigned can;
	const char *plan_path; /* the one file that planning may write */
};

struct question {
	enum action action;
	const char *tool, *subject;
	const char
	    *named;      /* a path as given, made absolute, links unfollowed */
	const char *cwd; /* where a command starts; NULL for the policy's */
	struct access wants; /* a shell call's request to widen */
	bool can_widen;      /* from jail_can_widen() */
	bool sandbox_off;    /* the profile is "off" */
	bool harmless;       /* an MCP tool that says it only reads */
	bool
	    history_is_clean; /* no commit has a file that a Read rule denies */
	bool server_writes;   /* its server can write the workspace */
};

struct decision {
	enum verdict verdict;
	char *rule;    /* what decided, with its file and line if it has them */
	char *reason;  /* a sentence for the model and the person */
	char *suggest; /* the rule that would allow it, or NULL */
	char *remember; /* what "always" would cover, or NULL if not offered */
	cJSON *always;  /* the same, as policy_remember() stores it */
	bool unasked;   /* denied only because this mode asks nobody */
	bool widens;    /* only a person may answer, at the distinct prompt */
	bool depends_on_history; /* asked only for lack of `history_is_clean` */
	bool adds_read; /* once allowed, the subject becomes readable in the
	                   session */
	char *unenforced_rule; /* a deny glob that the user must first accept as
	                          not binding commands */
	struct access access;  /* if it is allowed, now or by the person */
};

struct policy;

/* Config, flags, remembered grants and `found` (docs/internals.md). */
struct policy *policy_open(const char *cwd, const char *root,
    const cJSON *found, bool trusted, char **err);
/* For a worktree: adds the deny and ask paths. A child also shares grants. */
void policy_inherit(struct policy *p, const struct policy *parent, bool child);
void policy_close(struct policy **p);
/* Picks up grants that other processes added or revoked. Cheap. */
void policy_refresh(struct policy *p);
/* Changes nothing and reads only links. Free `d` with decision_free(). */
void policy_decide(const struct policy *p, const struct question *q,
    const struct stance *stance, struct decision *d);
void decision_free(struct decision *d);
/* Adds what Read and Edit rules deny to `a`, for a job that no rule decides. */
void policy_hide(const struct policy *p, bool untrusted_too, struct access *a);
/* Stores the person's "always" for this decision. */
MUST_CHECK int policy_remember(
    struct policy *p, const struct decision *d, char **err);
/*
 * Adds the standing grants of a "hook" or "server" with this name to `a`. Call
 * it only if jail_can_widen().
 */
void policy_standing(const struct policy *p, const char *kind, const char *name,
    struct access *a);
/* Stores such a grant, which a person has just made, for this project. */
MUST_CHECK int policy_stand(struct policy *p, const char *kind,
    const char *name, const struct access *a, char **err);
/* Stores paths to read or hosts for every call in this project, or
 * `everywhere`. */
MUST_CHECK int policy_remember_access(
    struct policy *p, const struct access *a, bool everywhere, char **err);
void policy_collect_remembered_access(const struct policy *p, struct access *a);
/* Stores that commands may run in this project although these deny globs do not
 * bind them. */
MUST_CHECK int policy_accept_unenforced_rules(
    struct policy *p, const struct strv *globs, char **err);
bool policy_accepts_unenforced_rule(const struct policy *p, const char *glob);
/* Merges every standing grant for a command, hook or server into `all`, and
 * adds its label. */
void policy_collect_command_grants(
    const struct policy *p, struct strv *labels, struct access *all);
/* The label of the deny rule with this glob; an administrator's comes first. */
const char *policy_find_deny_rule(
    const struct policy *p, const char *glob, bool *is_required);
/* Adds every glob that the deny rule with this label expands to. */
void policy_list_deny_globs(
    const struct policy *p, const char *label, struct strv *globs);
/* The label of the user's own allow rule that names a directory or file holding
 * `path`, or NULL. */
const char *policy_find_read_rule(const struct policy *p, const char *path);
/* Each rule as written: [{action, rule, source, line, skipped: why}]. */
const cJSON *policy_rules(const struct policy *p);
/* The untrusted project rules that hide something, as lines; or NULL. */
char *policy_hidden(const struct policy *p);

/* "deny", "ask" or "allow". */
const char *verdict_name(enum verdict verdict);
/* The name as --permission-mode spells it. */
const char *mode_name(enum mode mode);
/* Whether the settings or the administrator have turned it off. */
bool mode_locked(enum mode mode);
/* By any of its spellings. -1, with *err set, if unknown or locked off. */
int mode_find(const char *name, char **err);
/* The mode a session starts in, from flags, config and `found`; or -1. */
int mode_initial(const cJSON *found, bool trusted, char **err);
