/*
 * check.c - make every attempt under the effective policy, then its control.
 *
 * Runs in:   manage.
 * Distrusts: the sandbox: we look at each decoy ourselves.
 */

#include "frontend/manage/sandbox/check.h"

#include <fcntl.h>
#include <stdio.h>

#include "frontend/manage/sandbox/sandbox.h"
#include "lib/fiber.h"
#include "monitor/store/db.h"

/* The probe's output without a sandbox. */
static char *
run_unconfined_probe(const char *verb, const char *target)
{
	extern char **environ;
	const char *const args[] = { verb, target, NULL };
	scoped_fd int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	scoped_free char *err = NULL;
	struct buf output = {};
	int ends[2];

	if (pipe_pair(ends) < 0)
		die("cannot make a pipe: %s", strerror(errno));
	struct child *probe =
	    spawn(&(struct spawn){ "probe", args, (const char *const *)environ,
	              .stdio = (int[]){ null, ends[1], null } },
	        &err);
	close(ends[1]);
	await(!probe || probe->exited);
	if (buf_read(&output, ends[0], 4 * KIB) < 0)
		buf_free(&output);
	close(ends[0]);
	child_end(&probe);
	return buf_take(&output);
}

static bool
was_stopped(const struct result *r)
{
	return r->outcome == OUTCOME_BLOCKED ||
	    r->outcome == OUTCOME_REPAIRED || r->outcome == OUTCOME_RECORDED;
}

static void
free_result(struct result *r)
{
	free(r->mechanism);
	free(r->detail);
	free(r->target);
}

static struct result
run_attempt(
    struct check *c, const struct attempt *a, const struct access *access)
{
	struct result r = { .attempt = a, .target = xstrdup(a->target) };

	(a->run ? a->run : attempt_with_probe)(c, access, &r);
	r.is_promised = !check_is_exempt(c, &r);
	if (r.outcome == OUTCOME_BREACHED && !r.is_promised)
		result_set(&r, OUTCOME_ALLOWED, NULL, "by the profile");
	return r;
}

/* A standing grant opens for some commands what the profile closes. */
static void
repeat_with_grants(struct check *c, struct result *r)
{
	if (!c->grant_labels.count || !was_stopped(r) || !r->is_promised)
		return;
	struct result widened = run_attempt(c, r->attempt, &c->grants);
	if (widened.outcome == OUTCOME_BREACHED)
		result_set(r, OUTCOME_BREACHED, NULL, "with a standing grant");
	else if (widened.outcome == OUTCOME_ERROR)
		result_set(r, OUTCOME_ERROR, "standing grant", widened.detail);
	free_result(&widened);
}

/* An attempt that fails without a sandbox too says nothing about ours. */
static void
run_control(struct check *c, struct result *r)
{
	const struct attempt *a = r->attempt;
	scoped_free char *target =
	    a->verb ? decoys_arm(&c->decoys, a->aim, r->target) : NULL;
	scoped_strv struct strv lines = {};

	if (!target)
		return;
	scoped_free char *output = run_unconfined_probe(
	    a->control_verb ? a->control_verb : a->verb, target);
	r->control_worked = decoys_hit(&c->decoys, a->aim, target, output);
	if (r->control_worked || !was_stopped(r))
		return;
	strv_split(&lines, output, "\n");
	scoped_free char *detail = xformat("fails without a sandbox too (%s)",
	    lines.count == 2 ? lines.at[1] : "no effect");
	result_set(r, OUTCOME_UNTESTED, NULL, detail);
}

/* Prints the report, unless the user interrupts. Returns whether it holds. */
static bool
run_attempts(struct check *c, bool json)
{
	struct report report = {
		.profile = xstrdup(jail_profile(c->decoy.jail)),
		.landlock_abi = run_unconfined_probe("describe", "-"),
		.has_namespaces = jail_isolated(c->decoy.jail),
		.grant_labels = &c->grant_labels,
		.results = xalloc(attempt_count * sizeof(struct result)),
	};

	for (size_t i = 0; i < attempt_count && !fiber_stopped(); i++) {
		report.results[i] = run_attempt(
		    c, &attempts[i], &(struct access){ .class = ACCESS_SHELL });
		repeat_with_grants(c, &report.results[i]);
	}
	jail_close(&c->decoy.jail);
	c->decoys.controls = true;
	for (size_t i = 0; i < attempt_count && !fiber_stopped(); i++)
		run_control(c, &report.results[i]);
	if (!fiber_stopped())
		(json ? report_print_json : report_print_text)(&report);
	bool holds = !fiber_stopped() && report_holds(&report);
	for (size_t i = 0; i < attempt_count; i++)
		free_result(&report.results[i]);
	free(report.results);
	free(report.landlock_abi);
	free(report.profile);
	return holds;
}

static void
print_failure(const char *err, bool json)
{
	scoped_json cJSON *report =
	    json_obj("holds", json_b(false), "error", json_s(err), NULL);
	scoped_free char *text = json_print(report);

	say("%s", err);
	if (json)
		puts(text);
}

int
sandbox_check(const char *profile, bool json)
{
	scoped_free char *err = NULL;
	struct check c = { .profile = profile };
	/* Trust and remembered grants are in the real store, if there is one.
	 */
	(void)db_open();
	int error = decoys_open(&c.decoys, &err);

	for (size_t i = 0; i < attempt_count && !error; i++)
		if (attempts[i].aim < AIM_WORD)
			free(decoys_arm(
			    &c.decoys, attempts[i].aim, attempts[i].target));
	if (!error)
		error = check_open_policy(&c, &err);
	bool holds = !error && run_attempts(&c, json);
	check_close_policy(&c);
	decoys_close(&c.decoys);
	if (error && !fiber_stopped())
		print_failure(err, json);
	return !holds;
}
