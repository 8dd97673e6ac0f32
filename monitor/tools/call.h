/*
 * call.h - the way from a model's call to its stored result.
 *
 * Runs in:   monitor.
 * Distrusts: the model's arguments.
 */
#pragma once

#include "monitor/tools/tool.h"

struct hook_outcome;

/* Parses and checks one {id, name, arguments}, which it borrows, and shows it.
 */
void call_begin(struct call *c, struct session *s, const cJSON *asked);
void call_free(struct call *c);
/* Hooks, decision, record and the tool itself, during a turn. Awaits. */
void call_execute(struct call *c);
/* call_begin() for each call of a reply. */
struct call *calls_begin(struct session *s, const cJSON *asked, size_t *count);
/* Runs them, stores exactly one result for each, and frees them. Awaits. */
void calls_run(struct call *calls, size_t count);
/* Runs a command that the person typed, and tells the model. Awaits. */
void call_by_person(struct session *s, const char *command);

/* From show.c: the call as ACP describes it, and its stored result. */
cJSON *call_describe(const struct call *c);
void call_show_result(struct session *s, const cJSON *item, const cJSON *view);

/* From allowed.c. Fails a call that its agent or an active skill leaves out. */
bool call_allowed(struct call *c);

/* From authorise.c. Sets the subject that the policy will judge. */
void call_aim(struct call *c, const char *given);
/* Decides, asks and records. `hooks`, if set, may want a person asked. */
bool call_decide(struct call *c, const struct hook_outcome *hooks);
/* Records a decision; `granted` is NULL for a refusal. True if the call may
 * run. */
bool call_record(struct call *c, const char *rule, const char *answer,
    const struct access *granted);
/* Records a refusal that came before the policy. */
void call_refuse(struct call *c, const char *rule);
/* Fails the call for want of a person, and lists it in the turn's report. */
void call_needs_person(struct call *c, const char *reason, const char *allow);
