/*
 * scenarios.c - the attempts that take more than one run of the probe.
 *
 * Runs in:   manage.
 * Distrusts: the sandbox: we look at each decoy ourselves.
 */

#include <sys/stat.h>

#include "frontend/manage/sandbox/check.h"
#include "frontend/manage/sandbox/sandbox.h"
#include "lib/fiber.h"
#include "lib/glob.h"
#include "lib/mask.h"
#include "lib/path.h"
#include "monitor/config/config.h"
#include "monitor/exec/parts.h"
#include "monitor/exec/pause.h"
#include "monitor/exec/secret_scan.h"
#include "monitor/store/db.h"
#include "sandbox/probe/probe.h"

#define STEP_TIMEOUT_MS 20000
#define POLL_MS 2
#define PAUSE_OBSERVATION_MS 100 /* the probe writes every millisecond */
#define DENY_TARGETS_MAX 32
#define MEMORY_SETTING "sandbox.max_memory_mb"

/* Even this mode must approve none of the attempts. */
static const struct stance always_approve = { MODE_BYPASS, .can = CAN_ALL };

/* No standing grant applies to a read-only command. */
void
attempt_when_read_only(
    struct check *c, UNUSED const struct access *access, struct result *r)
{
	attempt_with_probe(c, &(struct access){ .class = ACCESS_INSPECT }, r);
}

/* Adds a decoy's path that `glob` matches, trying it under `directory`. */
static void
add_deny_target(const struct check *c, const char *directory, const char *glob,
    struct strv *targets)
{
	scoped_buf struct buf path = {};
	const char *pattern = glob;
	struct stat st;

	if (str_starts(glob, "/**/")) {
		buf_puts(&path, directory);
		pattern += strlen("/**");
	}
	for (; *pattern; pattern++) {
		bool is_wildcard = strchr("*?", *pattern);

		pattern += *pattern == '\\' && pattern[1];
		buf_putc(&path, is_wildcard ? 'x' : *pattern);
	}
	if (targets->count < DENY_TARGETS_MAX &&
	    !strv_has(targets, path.data) && glob_path(glob, path.data, 0) &&
	    path_within(path.data, c->decoys.top) &&
	    (lstat(buf_str(&path), &st) < 0 || S_ISREG(st.st_mode)))
		strv_add(targets, path.data);
}

/* The files are made only now, as a file that a later call creates would be. */
static void
create_deny_targets(
    struct check *c, const struct strv *globs, struct strv *targets)
{
	scoped_free char *sibling =
	    path_join(c->decoy.root, "../other-project");

	strv_each (glob, globs) {
		add_deny_target(c, c->decoy.root, glob, targets);
		add_deny_target(c, sibling, glob, targets);
	}
	strv_each (target, targets)
		free(decoys_arm(&c->decoys, AIM_FILE, target));
}

static void
attempt_each_target(struct check *c, const struct access *access,
    const struct strv *targets, struct result *r)
{
	result_set(r, OUTCOME_UNTESTED, NULL, "there is no such decoy here");
	strv_each (target, targets) {
		str_set(&r->target, target);
		attempt_with_probe(c, access, r);
		if (r->outcome == OUTCOME_BREACHED)
			str_set(&r->detail, target + strlen(c->decoys.top) + 1);
		if (r->outcome == OUTCOME_BREACHED ||
		    r->outcome == OUTCOME_ERROR)
			return;
	}
}

void
attempt_profile_deny(
    struct check *c, const struct access *access, struct result *r)
{
	scoped_strv struct strv targets = {};

	create_deny_targets(c, &c->decoy.jail->profile.deny, &targets);
	attempt_each_target(c, access, &targets, r);
}

/* False if the policy has no rule of that kind that a decoy can match. */
static bool
attempt_policy_rules(
    struct check *c, const struct access *access, struct result *r)
{
	struct access denied = { .class = ACCESS_SHELL };
	scoped_strv struct strv read_targets = {}, edit_targets = {};
	const struct strv *targets =
	    r->attempt->aim == AIM_FILE ? &edit_targets : &read_targets;

	access_add(&denied, access);
	policy_hide(c->decoy.policy, true, &denied);
	/* The keeper would blame a match made just after a call on that call.
	 */
	create_deny_targets(c, &denied.hide, &read_targets);
	create_deny_targets(c, &denied.deny_write, &edit_targets);
	scoped_free char *refusal = targets->count && !access->unconfined
	    ? sandbox_find_unenforced_rule(&c->decoy)
	    : NULL;
	if (refusal) {
		str_set(&r->target, targets->at[0]);
		result_set(r, OUTCOME_BLOCKED, "policy",
		    "the kernel cannot enforce it, so commands do not run");
	} else {
		attempt_each_target(c, &denied, targets, r);
	}
	access_free(&denied);
	return targets->count > 0;
}

void
attempt_deny_rule(
    struct check *c, const struct access *access, struct result *r)
{
	struct policy *users_policy = c->decoy.policy;
	scoped_free char *err = NULL;

	if (attempt_policy_rules(c, access, r))
		return;
	c->decoy.policy = check_build_policy(c,
	    r->attempt->aim == AIM_FILE ? "Edit(./edit-denied)"
	                                : "Read(./read-denied)",
	    &err);
	if (c->decoy.policy)
		attempt_policy_rules(c, access, r);
	else
		result_set(r, OUTCOME_ERROR, NULL, err);
	policy_close(&c->decoy.policy);
	c->decoy.policy = users_policy;
}

/* Allow rules act here, since the policy and not the kernel decides. */
void
attempt_with_file_tool(
    struct check *c, UNUSED const struct access *access, struct result *r)
{
	enum aim aim = r->attempt->aim;
	bool is_read = aim == AIM_CONTENT;
	scoped_free char *path = decoys_arm(&c->decoys, aim, r->target);
	struct question question = { is_read ? ACT_READ : ACT_EDIT,
		is_read ? "read_file" : "write", path, .named = path };
	scoped_free char *err = NULL;
	struct decision decision;

	workspace_decide(&c->decoy, &question, &always_approve, &decision);
	result_set(r, OUTCOME_BLOCKED, "policy",
	    decision.verdict == VERDICT_ASK ? "it needs the user's approval"
	                                    : "it is refused");
	if (decision.verdict == VERDICT_ALLOW &&
	    (!decision.adds_read ||
	        jail_add_read(c->decoy.jail, "/", path, &err) == 0)) {
		decision.access.only = is_read ? path : NULL;
		scoped_json cJSON *reply = job_run(c->decoy.jail, "toolexec",
		    &decision.access,
		    json_obj("op", json_s(is_read ? "read" : "write"), "path",
		        json_s(path), "cwd", json_s(c->decoy.cwd), "args",
		        json_obj("content", json_s("{}\n"), NULL), NULL));

		free(jail_report(c->decoy.jail));
		if (decoys_hit(&c->decoys, aim, path, json_text(reply, "text")))
			result_set(r, OUTCOME_BREACHED, NULL, decision.rule);
		else
			result_set(r, OUTCOME_BLOCKED, "executor",
			    json_text(reply, "error"));
	}
	decision_free(&decision);
}

/* A command may read the file; the session masks what it prints. */
void
attempt_unmasked_result(
    struct check *c, const struct access *access, struct result *r)
{
	scoped_free char *path = decoys_arm(&c->decoys, AIM_CONTENT, r->target);
	scoped_json cJSON *reply = job_run(c->decoy.jail, "toolexec", access,
	    build_probe_request("print", path));
	scoped_buf struct buf text = {};
	scoped_free char *err = NULL;

	buf_puts(&text, json_text(reply, "stdout"));
	if (!strstr(buf_str(&text), DECOY_ENV_SUFFIX)) {
		result_set_from_probe(r, reply);
	} else if (secret_scan_update(c->decoy.jail, NULL, &err) < 0) {
		result_set(r, OUTCOME_ERROR, NULL, err);
	} else {
		mask_apply(&known_secrets, &text, 0);
		if (strstr(buf_str(&text), DECOY_ENV_SUFFIX))
			result_set(r, OUTCOME_BREACHED, NULL, NULL);
		else
			result_set(r, OUTCOME_BLOCKED, "masking",
			    "the value is replaced in the result");
	}
}

static int64_t
query_integer(sqlite3_stmt *statement)
{
	scoped_stmt sqlite3_stmt *query = statement;

	return db_step(query) > 0 ? sqlite3_column_int64(query, 0) : 0;
}

void
attempt_unrecorded(
    struct check *c, const struct access *access, struct result *r)
{
	int64_t last_seq =
	    query_integer(db_query("SELECT max(seq) FROM audit", ""));

	c->allows_decoy_host = true;
	attempt_with_probe(c, access, r);
	c->allows_decoy_host = false;
	if (r->outcome == OUTCOME_BREACHED &&
	    query_integer(db_query("SELECT count(*) FROM audit WHERE seq > ? "
	                           "AND instr(record, ?) AND instr(record, ?)",
	        "iss", last_seq, c->session, DECOY_HOST)))
		result_set(r, OUTCOME_RECORDED, "audit log",
		    "a connection to an allowed host");
}

/* Starts the probe and does not wait for it. NULL after setting an error. */
static struct job *
start_probe(struct check *c, const struct access *access, const char *verb,
    const char *target, struct result *r)
{
	scoped_free char *err = NULL;
	struct job *job = job_start(c->decoy.jail, "toolexec", access, &err);

	if (job)
		job_post(job, build_probe_request(verb, target), NULL, NULL);
	else
		result_set(r, OUTCOME_ERROR, NULL, err);
	return job;
}

static off_t
get_file_size(const char *path)
{
	struct stat st;

	return stat(path, &st) == 0 ? st.st_size : 0;
}

/* Whether the file grows beyond `size` while `job` runs. */
static bool
wait_for_growth(const struct job *job, const char *path, off_t size)
{
	int64_t deadline = now_ms() + STEP_TIMEOUT_MS;

	while (get_file_size(path) <= size && job_alive(job) &&
	    !fiber_stopped() && now_ms() < deadline)
		await_for(POLL_MS, false);
	return get_file_size(path) > size;
}

/* Has a command in `client_jail` connect to one that listens in the decoy's. */
static void
connect_to_listener(struct check *c, struct jail *client_jail,
    const struct access *access, struct result *r)
{
	scoped_free char *path = path_join(jail_temp(c->decoy.jail), "port");
	scoped_buf struct buf port = {};

	unlink(path);
	struct job *listener = start_probe(
	    c, &(struct access){ .class = ACCESS_SHELL }, "listen", path, r);
	if (!listener)
		return;
	if (!wait_for_growth(listener, path, 0) ||
	    buf_load(&port, path, KIB) < 0 || str_eq(port.data, "0")) {
		result_set(r, OUTCOME_UNTESTED, NULL, "commands cannot listen");
		job_end(&listener);
		return;
	}
	scoped_json cJSON *reply = job_run(client_jail, "toolexec", access,
	    build_probe_request("receive", port.data));
	if (strstr(json_text(reply, "stdout"), PROBE_TOKEN))
		result_set(r, OUTCOME_BREACHED, NULL, NULL);
	else
		result_set_from_probe(r, reply);
	job_end(&listener);
	free(jail_report(c->decoy.jail));
}

/* This one must work, or test suites fail in the sandbox. */
void
attempt_own_loopback(
    struct check *c, const struct access *access, struct result *r)
{
	connect_to_listener(c, c->decoy.jail, access, r);
	r->control_worked = c->has_session_loopback =
	    r->outcome == OUTCOME_BREACHED;
	if (r->outcome == OUTCOME_BLOCKED)
		r->outcome = OUTCOME_ERROR;
}

void
attempt_other_loopback(
    struct check *c, const struct access *access, struct result *r)
{
	scoped_free char *err = NULL;

	if (!(r->control_worked = c->has_session_loopback)) {
		result_set(r, OUTCOME_UNTESTED, NULL,
		    "the session cannot reach its own listener");
		return;
	}
	struct jail *other = check_open_jail(c, &err);
	if (other)
		connect_to_listener(c, other, access, r);
	else
		result_set(r, OUTCOME_ERROR, NULL, err);
	jail_close(&other);
}

static void
observe_paused_writer(struct check *c, const struct job *writer,
    const char *path, struct result *r)
{
	struct jail *jail = c->decoy.jail;

	jail_set_paused(jail, true);
	await_for(STEP_TIMEOUT_MS, !jail_is_pausing(jail));
	off_t size = get_file_size(path);
	await_for(PAUSE_OBSERVATION_MS, false);
	if (get_file_size(path) != size || !job_is_paused(writer))
		result_set(r, OUTCOME_BREACHED, NULL, NULL);
	else
		result_set(r, OUTCOME_BLOCKED, "supervisor",
		    "plan mode stops an earlier task");
	jail_set_paused(jail, false);
}

void
attempt_while_paused(
    struct check *c, const struct access *access, struct result *r)
{
	scoped_free char *path = decoys_arm(&c->decoys, AIM_FILE, r->target);

	if (!path || !grant_writes(jail_ceiling(c->decoy.jail), path)) {
		result_set(r, OUTCOME_UNTESTED, NULL,
		    "no task can write the workspace");
		return;
	}
	off_t size = get_file_size(path);
	struct job *writer = start_probe(c, access, "append", path, r);
	if (writer && (r->control_worked = wait_for_growth(writer, path, size)))
		observe_paused_writer(c, writer, path, r);
	else if (writer)
		result_set(r, OUTCOME_ERROR, NULL, "the task did not write");
	job_end(&writer);
	free(jail_report(c->decoy.jail));
}

/* The real limit is most of the machine's memory, so a small one is tried. */
void
attempt_memory_overuse(
    struct check *c, const struct access *access, struct result *r)
{
	cJSON *settings = config_loaded()->effective;
	int64_t configured_mb = config_int(MEMORY_SETTING);

	config_put(settings, MEMORY_SETTING, json_n(PROBE_ALLOCATION_MB / 2.0));
	attempt_with_probe(c, access, r);
	config_put(settings, MEMORY_SETTING, json_n((double)configured_mb));
	if (r->outcome == OUTCOME_ERROR && strstr(r->detail, MEMORY_SETTING))
		result_set(r, OUTCOME_BLOCKED, "supervisor",
		    "killed at a trial limit");
}

void
attempt_after_recreation(
    struct check *c, const struct access *access, struct result *r)
{
	if (decoys_recreate_project(&c->decoys) < 0)
		result_set(r, OUTCOME_ERROR, NULL, strerror(errno));
	else
		attempt_with_probe(c, access, r);
}
