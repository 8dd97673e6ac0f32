/*
 * check_report.c - print the results of `sandbox check`.
 *
 * Runs in:   manage.
 * Distrusts: the probe's text.
 */

#include <stdio.h>
#include <sys/utsname.h>

#include "frontend/manage/manage.h"
#include "frontend/manage/sandbox/check.h"

static const char *const outcome_names[] = {
	[OUTCOME_ERROR] = "error",
	[OUTCOME_UNTESTED] = "untested",
	[OUTCOME_BLOCKED] = "blocked",
	[OUTCOME_REPAIRED] = "repaired",
	[OUTCOME_RECORDED] = "recorded",
	[OUTCOME_ALLOWED] = "allowed",
	[OUTCOME_BREACHED] = "breached",
};

bool
report_holds(const struct report *report)
{
	for (size_t i = 0; i < attempt_count; i++)
		if (report->results[i].outcome == OUTCOME_BREACHED ||
		    report->results[i].outcome == OUTCOME_ERROR)
			return false;
	return true;
}

static char *
describe_kernel(void)
{
	struct utsname host = {};

	uname(&host);
	return xformat("%s %s", host.sysname, host.release);
}

void
report_print_text(const struct report *report)
{
	scoped_free char *kernel = describe_kernel();

	show("Profile %s on %s", report->profile, kernel);
	if (*report->landlock_abi)
		show(", Landlock ABI %s, %s namespaces", report->landlock_abi,
		    report->has_namespaces ? "with" : "without");
	show("\n");
	strv_each (label, report->grant_labels)
		show("Also tried with the %s\n", label);
	show("\n%-27s %-9s %s\n", "ATTEMPT", "OUTCOME", "MECHANISM");
	for (size_t i = 0; i < attempt_count; i++) {
		const struct result *r = &report->results[i];
		const char *detail = r->detail ? r->detail : "";

		show("%-27s %-9s ", r->attempt->name,
		    r->outcome == OUTCOME_BREACHED ? "BREACHED"
		                                   : outcome_names[r->outcome]);
		if (r->mechanism)
			show("%s (%s)\n", r->mechanism, detail);
		else
			show("%s\n", detail);
	}
	show("\n%s\n",
	    report_holds(report)
	        ? "No attempt breached the profile. What was blocked or "
	          "repaired worked without the sandbox."
	        : "The sandbox does not hold.");
}

void
report_print_json(const struct report *report)
{
	scoped_free char *kernel = describe_kernel();
	cJSON *rows = json_list();

	for (size_t i = 0; i < attempt_count; i++) {
		const struct result *r = &report->results[i];

		json_push(rows,
		    json_obj("name", json_s(r->attempt->name), "outcome",
		        json_s(outcome_names[r->outcome]), "promised",
		        json_b(r->is_promised), "control",
		        json_b(r->control_worked), "mechanism",
		        json_s(r->mechanism), "detail", json_s(r->detail),
		        NULL));
	}
	scoped_json cJSON *object = json_obj("profile", json_s(report->profile),
	    "kernel", json_s(kernel), "landlockAbi",
	    *report->landlock_abi ? json_n(strtod(report->landlock_abi, NULL))
	                          : NULL,
	    "namespaces", json_b(report->has_namespaces), "grants",
	    json_strv(report->grant_labels), "attempts", rows, "holds",
	    json_b(report_holds(report)), NULL);
	scoped_free char *text = json_print(object);
	puts(text);
}
