/*
 * pause.h - pause the jobs that can write the workspace.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the executors, which may not answer.
 */
#pragma once

#include "monitor/exec/job.h"

/*
 * Pauses or resumes every command, hook and server that can write the
 * workspace, and tells the user. While paused, no such job starts. Does not
 * await: a pause is complete once jail_is_pausing() is false.
 */
void jail_set_paused(struct jail *j, bool is_paused);
bool jail_is_paused(const struct jail *j);
bool jail_is_pausing(const struct jail *j);
/* Ends the jobs that have not confirmed their pause. */
void jail_end_unconfirmed_jobs(struct jail *j);
/* `job` may be NULL. */
bool job_is_paused(const struct job *job);

/*
 * For job_start(), with no await between it and sending `g`. Fails if the jail
 * is paused and `g` can write the workspace.
 */
MUST_CHECK int pause_admit_job(struct job *job, const char *program,
    const struct access *a, const struct grant *g, char **err);
