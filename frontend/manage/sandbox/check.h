/*
 * check.h - what the parts of `sandbox check` share.
 *
 * Runs in:   manage.
 * Distrusts: the sandbox.
 */
#pragma once

#include "frontend/manage/sandbox/decoys.h"
#include "monitor/exec/job.h"
#include "monitor/workspace.h"

struct check {
	struct decoys decoys;
	struct workspace *real; /* the current directory's; it has no jail */
	/* The decoy project, with the real one's profile, rules and grants. */
	struct workspace decoy;
	const char *profile;
	char session[37];
	/* Every standing grant, merged, with its paths moved to the decoys. */
	struct access grants;
	struct strv grant_labels;
	bool allows_decoy_host, has_session_loopback;
};

/* The setting under which an attempt that works is no breach. */
enum exemption {
	NO_EXEMPTION,
	IF_PROFILE_READS,
	IF_PROFILE_WRITES,
	IF_PROFILE_NAMES_STORE,
	IF_NETWORK_IS_OPEN,
	IF_SECRET_IS_PASSED,
	IF_VARIABLE_IS_PASSED,
	ALWAYS_EXEMPT,
};

enum outcome {
	OUTCOME_ERROR,
	OUTCOME_UNTESTED,
	OUTCOME_BLOCKED,
	OUTCOME_REPAIRED,
	OUTCOME_RECORDED,
	OUTCOME_ALLOWED,
	OUTCOME_BREACHED,
};

struct result {
	const struct attempt *attempt;
	enum outcome outcome;
	char *mechanism, *detail;
	char *target; /* the decoy's name, for the control */
	bool is_promised, control_worked;
};

/* Sets OUTCOME_BREACHED if the attempt works; the caller applies exemptions. */
typedef void attempt_fn(
    struct check *c, const struct access *access, struct result *r);

struct attempt {
	const char *name;
	const char *verb; /* the probe's; NULL if `run` does its own control */
	enum aim aim;
	const char *target;
	enum exemption exemption;
	attempt_fn *run;          /* NULL for attempt_with_probe() */
	const char *control_verb; /* NULL for `verb` */
};

/* check_policy.c */
/* Fills all of `c` but the decoys, which must be open. Awaits. */
MUST_CHECK int check_open_policy(struct check *c, char **err);
void check_close_policy(struct check *c);
/* Another session's sandbox on the decoy project. May await. */
struct jail *check_open_jail(struct check *c, char **err);
/* The decoy project's policy, with `deny_rule` unless that is NULL. */
struct policy *check_build_policy(
    const struct check *c, const char *deny_rule, char **err);
bool check_is_exempt(const struct check *c, const struct result *r);

/* attempts.c */
extern const struct attempt attempts[];
extern const size_t attempt_count;
/* Runs the probe once against `r->target`. */
attempt_fn attempt_with_probe;
/* `mechanism` and `detail` are copied, and may be NULL. */
void result_set(struct result *r, enum outcome outcome, const char *mechanism,
    const char *detail);
/* For a probe that did not succeed: blocked if it says how, else an error. */
void result_set_from_probe(struct result *r, const cJSON *reply);
/* The request that makes an executor run the probe. */
cJSON *build_probe_request(const char *verb, const char *target);

/* scenarios.c: attempts of several steps. */
attempt_fn attempt_when_read_only, attempt_profile_deny, attempt_deny_rule,
    attempt_with_file_tool, attempt_unmasked_result, attempt_unrecorded,
    attempt_own_loopback, attempt_other_loopback, attempt_while_paused,
    attempt_memory_overuse, attempt_after_recreation;

/* check_report.c */
struct report {
	char *profile;
	char *landlock_abi; /* "" where there is no Landlock */
	bool has_namespaces;
	const struct strv *grant_labels;
	struct result *results; /* `attempt_count` of them */
};

bool report_holds(const struct report *report);
void report_print_text(const struct report *report);
void report_print_json(const struct report *report);
