/*
 * pause.c - pause the jobs that can write the workspace.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the executors, which may not answer.
 */

#include "monitor/exec/pause.h"

#include "lib/path.h"
#include "monitor/config/config.h"
#include "monitor/exec/parts.h"

static bool
writes_workspace(const struct jail *j, const struct grant *g)
{
	/* A workspace at $HOME holds the plan file and the private caches. */
	strv_each (path, &g->write)
		if (path_within(j->cwd, path) ||
		    (path_within(path, j->root) &&
		        (!path_within(path, config_home()) ||
		            paths_holding(&j->trees, path))))
			return true;
	return g->unconfined;
}

int
pause_admit_job(struct job *job, const char *program, const struct access *a,
    const struct grant *g, char **err)
{
	/* `state` serves /rewind and worktrees, which the user controls. */
	if (!job->jail || a->read_only || a->class == ACCESS_OWN ||
	    str_eq(program, "state") || !writes_workspace(job->jail, g))
		return 0;
	if (job->jail->paused)
		return fail(err,
		    "Not started: it could write the workspace, which is "
		    "read-only now.");
	job->pausable = g->foreign || g->unconfined;
	return 0;
}

static void
notify_user(const struct job *job, const char *action, const cJSON *event)
{
	const struct jail *j = job->jail;
	const char *label = json_str(event, "label");

	if (!label || !j || !j->spec.notify)
		return;
	scoped_free char *text = xformat("%s: %.200s", action, label);
	j->spec.notify(j->spec.arg, text);
}

static void
on_paused(void *arg, const cJSON *event)
{
	struct job *job = arg;

	if (job->pause_pending > 0)
		job->pause_pending--;
	notify_user(job,
	    json_bool(event, "killed", false)
	        ? "Killed, since plan mode could not pause it"
	        : "Paused until plan mode ends",
	    event);
}

static void
on_resumed(void *job, const cJSON *event)
{
	notify_user(job, "Resumed", event);
}

void
jail_set_paused(struct jail *j, bool is_paused)
{
	j->paused = is_paused;
	list_each (job, j->jobs) {
		if (!job->pausable || job->paused == is_paused)
			continue;
		job->paused = is_paused;
		job->pause_pending += is_paused;
		job_post(job,
		    json_obj("op", json_s("set-paused"), "paused",
		        json_b(is_paused), NULL),
		    is_paused ? on_paused : on_resumed, job);
	}
}

bool
jail_is_paused(const struct jail *j)
{
	return j->paused;
}

bool
jail_is_pausing(const struct jail *j)
{
	list_each (job, j->jobs)
		if (job->pause_pending && job_alive(job))
			return true;
	return false;
}

void
jail_end_unconfirmed_jobs(struct jail *j)
{
	list_each (job, j->jobs)
		if (job->pause_pending && job_alive(job))
			job_stop(job);
}

bool
job_is_paused(const struct job *job)
{
	return job_alive(job) && job->paused;
}
