/*
 * job.h - requests to one confined executor.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the executor and all that it runs.
 */
#pragma once

#include "monitor/exec/jail.h"

struct job;

/* Gets each event of a request, borrowed. It may not await. */
typedef void job_event_fn(void *arg, const cJSON *event);

/*
 * Starts `program`, a name in libexec, under `access`. `jail` may be NULL for
 * ACCESS_OWN and ACCESS_WEB. NULL, with *err set, on failure. May await.
 */
struct job *job_start(struct jail *jail, const char *program,
    const struct access *access, char **err);
/*
 * Takes `request` and awaits the reply, which is always an object: a failure is
 * {"error": why}. If the fiber is stopped, the executor is asked to cancel and
 * ended if it does not. Several fibers may call at once. `fn` may be NULL.
 */
NEVER_NULL cJSON *job_call(
    struct job *job, cJSON *request, job_event_fn *fn, void *arg);
/* Marks it as a background task, whose listening ports are then published. */
void job_publish_ports(struct job *job);
bool job_alive(const struct job *job);
/* Ends it and all it started; calls in progress fail. Clears the handle. */
void job_end(struct job **job);
/* Start, one call, end. */
NEVER_NULL cJSON *job_run(struct jail *jail, const char *program,
    const struct access *access, cJSON *request);
