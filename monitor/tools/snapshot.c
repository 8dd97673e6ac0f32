/*
 * snapshot.c - follow what each turn changes.
 *
 * Runs in:   monitor; the state program reads and writes the files.
 * Distrusts: the state program, which runs git on the workspace.
 */

#include <sys/stat.h>
#include <time.h>

#include "lib/path.h"
#include "monitor/exec/job.h"
#include "monitor/tools/rewind.h"
#include "monitor/tools/state.h"
#include "monitor/tools/tasks.h"

#define QUIET_MS 400 /* without a call for so long, the model is thinking */
#define SLOW_MS 150  /* so slow a tree is not scanned between calls */
#define PRUNE_SECONDS 3600

/* Of the turn in progress. */
struct snapshots {
	int64_t seq;
	struct job *job;
	struct strv kept; /* saved since the journal was last settled */
	int busy;         /* fibers that use the job */
	int writers;      /* calls that may be writing now */
	int64_t calls;    /* and how many there have been */
	bool open, thinking, starting, scanned, armed, settling, slow, failed;
};

static struct job *
start_job(struct session *s, bool writes, char **err)
{
	scoped_free char *base = state_snapshots();
	scoped_free char *dir = path_join(base, s->id);
	struct access access;

	state_access(s->ws, dir, &access);
	if (writes)
		access.class = ACCESS_SERVER;
	access.restores = writes;
	struct job *job = job_start(s->ws->jail, "state", &access, err);
	access_free(&access);
	return job;
}

static cJSON *
request(const struct session *s, const char *op, int64_t seq, cJSON *more)
{
	scoped_free char *base = state_snapshots();
	cJSON *all = more ? more : json_empty();

	json_set(all, "op", json_s(op));
	json_set(all, "dir", json_f("%s/%s", base, s->id));
	json_set(all, "root", json_s(s->ws->root));
	json_set(all, "cwd", json_s(s->ws->cwd));
	json_set(all, "seq", json_n((double)seq));
	return all;
}

/* One request to the turn's job. A failure is told once, and stops no work. */
static void
tell_job(struct session *s, const char *op, cJSON *more)
{
	struct snapshots *p = s->snapshots;
	scoped_json cJSON *asked = request(s, op, p->seq, more);
	scoped_free char *err = NULL;

	p->busy++;
	await(!p->starting);
	if (!job_alive(p->job) && p->open) {
		job_end(&p->job);
		p->starting = true;
		p->job = start_job(s, false, &err);
		p->starting = false;
	}
	scoped_json cJSON *reply =
	    p->job ? job_call(p->job, json_move(&asked), NULL, NULL) : NULL;
	const char *why = err ? err : json_str(reply, "error");
	if (why && !p->failed && p->open && !fiber_stopped())
		session_notice(
		    s, "/rewind may miss this turn's changes: %s", why);
	p->failed |= why != NULL;
	p->busy--;
}

static bool
unsettled(const struct snapshots *p)
{
	return p->armed || p->kept.count;
}

static void
settle(struct session *s)
{
	struct snapshots *p = s->snapshots;
	int64_t began = now_ms();

	p->settling = true;
	tell_job(s, "settle", NULL);
	strv_free(&p->kept);
	p->slow = now_ms() - began > SLOW_MS;
	p->armed = p->settling = false;
}

static bool
at_rest(const struct session *s)
{
	list_each (t, s->tasks)
		if (!t->done)
			return false;
	return !s->snapshots->writers;
}

/*
 * Scans while the model thinks, and settles the journal between calls, so that
 * what the user changes meanwhile is not taken for the turn's doing.
 */
static void
follow(void *session)
{
	struct session *s = session;
	struct snapshots *p = s->snapshots;

	while (p->open && !p->slow) {
		await(!p->open || (p->thinking && !p->scanned) ||
		    (unsettled(p) && at_rest(s)));
		if (p->open && p->thinking && !p->scanned) {
			p->scanned = true;
			if (!session_read_only(s) &&
			    json_bool(s->ws->found, "git", false))
				tell_job(s, "scan", NULL);
			continue;
		}
		int64_t calls = p->calls;
		await_for(QUIET_MS, !p->open || p->calls != calls);
		if (p->open && p->calls == calls && !p->settling)
			settle(s);
	}
	p->busy--;
}

void
snapshot_begin(struct session *s, int64_t seq)
{
	if (!s->snapshots)
		s->snapshots = xalloc(sizeof(*s->snapshots));
	*s->snapshots =
	    (struct snapshots){ .seq = seq, .open = true, .busy = 1 };
	json_set(s->state, "rewound", NULL);
	fiber_start(follow, s, NULL);
}

static void
on_thinking(void *session)
{
	struct session *top = session;

	if (top->snapshots)
		top->snapshots->thinking = true;
}

struct watch *
snapshot_timer(struct session *s, int64_t waited)
{
	return loop_timer(QUIET_MS - waited, on_thinking, session_top(s));
}

/* Whether a turn is open; if so, a call that writes has begun in it. */
static bool
enter(struct snapshots *p)
{
	if (!p)
		return false;
	p->calls++;
	await(!p->settling);
	p->writers += p->open;
	return p->open;
}

void
snapshot_await(struct session *s)
{
	struct snapshots *p = s->snapshots;

	if (!enter(p) || p->armed || !json_bool(s->ws->found, "git", false))
		return;
	p->scanned = p->settling = true;
	tell_job(s, "arm", NULL);
	p->armed = true;
	p->settling = false;
}

void
snapshot_file(struct session *s, const char *path)
{
	struct session *top = session_top(s);
	struct snapshots *p = top->snapshots;

	if (!enter(p) || top->ws != s->ws || strv_has(&p->kept, path) ||
	    str_eq(path, s->stance.plan_path))
		return;
	const bool *stop = fiber_obey(NULL);
	strv_add(&p->kept, path);
	tell_job(top, "keep", json_obj("path", json_s(path), NULL));
	fiber_obey(stop);
}

void
snapshot_done(struct session *s)
{
	struct snapshots *p = session_top(s)->snapshots;

	if (p && p->writers)
		p->writers--;
	fiber_progress();
}

/* Bounds the disk that all sessions' snapshots take. */
static void
prune(const struct session *s)
{
	scoped_free char *dir = state_snapshots();
	scoped_free char *last = path_join(dir, ".pruned");
	struct stat st;

	if (mkdir(last, 0700) == 0 || stat(last, &st) < 0 ||
	    time(NULL) - st.st_mtime < PRUNE_SECONDS || rmdir(last) < 0 ||
	    mkdir(last, 0700) < 0)
		return;
	cJSON_Delete(state_run(
	    dir, json_obj("op", json_s("prune"), "keep", json_s(s->id), NULL)));
}

void
snapshot_end(struct session *s)
{
	struct snapshots *p = s->snapshots;

	if (!p || !p->open)
		return;
	const bool *stop = fiber_obey(NULL);
	await(!p->settling);
	if (unsettled(p))
		settle(s);
	p->open = false;
	fiber_progress();
	await(!p->starting);
	job_end(&p->job);
	await(!p->busy);
	strv_free(&p->kept);
	if (p->calls)
		prune(s);
	fiber_obey(stop);
}

void
snapshots_close(struct session *s)
{
	snapshot_end(s);
	free(s->snapshots);
	s->snapshots = NULL;
}

cJSON *
snapshot_request(struct session *s, const char *op, const cJSON *span)
{
	scoped_free char *err = NULL;
	struct job *job = start_job(s, str_eq(op, "restore"), &err);

	if (!job)
		return json_failure("%s", err);
	cJSON *reply =
	    job_call(job, request(s, op, s->seq, json_copy(span)), NULL, NULL);
	job_end(&job);
	return reply;
}
