/*
 * job.c - requests to one confined executor.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the executor and all that it runs.
 */

#include <signal.h>

#include "lib/fiber.h"
#include "lib/proto.h"
#include "monitor/exec/parts.h"
#include "monitor/exec/pause.h"
#include "toolexec/zygote.h"

#define CANCEL_MS 2000 /* to answer a cancellation */

struct pending {
	struct pending *next;
	uint32_t id;
	job_event_fn *fn;
	void *arg;
	cJSON *reply;
	bool posted; /* nobody waits for it */
};

static int
on_message(void *arg, struct frame *f)
{
	struct job *job = arg;
	scoped_json cJSON *value = json_parse(f->str[0], f->len[0], NULL);
	struct pending *p = job->pending;

	while (p && (p->id != f->id || p->reply))
		p = p->next;
	if (!cJSON_IsObject(value))
		return -EPROTO;
	if (!p) /* a task may still be printing after its reply */
		return f->type == JOB_EVENT ? 0 : -EPROTO;
	if (f->type == JOB_EVENT) {
		if (p->fn)
			p->fn(p->arg, value);
	} else if (p->posted) {
		list_remove(job->pending, p);
		free(p);
	} else {
		p->reply = json_move(&value);
	}
	return 0;
}

static void
on_ended(void *arg, UNUSED int err)
{
	job_stop(arg);
}

static void
send_json(struct job *job, unsigned type, uint32_t id, cJSON *value)
{
	scoped_free char *text = json_print(value);

	if (job->chan) {
		chan_send(job->chan, type, id, text, NULL);
		stream_flush(&job->chan->stream);
	}
	cJSON_Delete(value);
}

/* Sends the grant, with the broker's socket to netproxy if the job has one. */
static int
send_grant(struct job *job, const struct grant *g, char **err)
{
	scoped_fd int broker = proxy_take_broker_socket(job);

	if (broker < 0 || !job->chan) {
		send_json(job, JOB_GRANT, 0, grant_json(g));
		return 0;
	}
	scoped_json cJSON *object = grant_json(g);
	scoped_free char *text = json_print(object);
	if (chan_send_fd(job->chan, JOB_GRANT, 0, broker, text, NULL) < 0)
		return fail(err, "cannot send the grant: %s", strerror(errno));
	stream_flush(&job->chan->stream);
	return 0;
}

static void
attach(struct job *job, int sock)
{
	static const struct chan_rule rules[] = {
		[JOB_EVENT] = { ANY_STATE, 1, FRAME_MAX, on_message },
		[JOB_REPLY] = { ANY_STATE, 1, FRAME_MAX, on_message },
	};

	job->chan = chan_open(sock, rules, COUNT(rules), on_ended, job);
}

static int
run_alone(struct job *job, const char *program, int ending, int fd, char **err)
{
	int pair[2];

	if (socket_pair(pair) < 0)
		return fail(err, "cannot make a socket: %s", strerror(errno));
	scoped_fd int theirs = pair[1];
	attach(job, pair[0]);
	job->child = spawn(
	    &(struct spawn){
	        .program = program, .fds = { theirs, fd }, .ending = ending },
	    err);
	return job->child ? 0 : -ECHILD;
}

static struct job *
job_new(struct jail *j)
{
	struct job *job = xalloc(sizeof(*job));

	*job = (struct job){ .jail = j, .users = 1 };
	if (j) {
		job->next = j->jobs;
		j->jobs = job;
	}
	return job;
}

struct job *
job_spawn(
    const char *program, const struct grant *g, int ending, int fd, char **err)
{
	struct job *job = job_new(NULL);

	if (run_alone(job, program, ending, fd, err) < 0)
		job_end(&job);
	else
		send_json(job, JOB_GRANT, 0, grant_json(g));
	return job;
}

static int
run_forked(struct job *job, struct zygote *z, const char *program,
    const struct access *a, struct grant *g, char **err)
{
	int sock = zygote_take(z, program, &job->id, err);

	if (sock < 0)
		return sock;
	job->zygote = z;
	attach(job, sock);
	if (g->net != NET_NONE && proxy_offer(job, a, g, err) < 0)
		return -EINVAL;
	return keeper_begin(job, a, g, err);
}

/* Nothing else could end an unconfined command's children, so it gets SIGTERM.
 */
static int
run_unforked(struct job *job, const char *program, const struct access *a,
    struct grant *g, char **err)
{
	scoped_fd int dialer = -1;

	if (a->class == ACCESS_WEB && (dialer = proxy_dialer(job, a, err)) < 0)
		return dialer;
	if ((g->net == NET_PROXY && proxy_offer(job, a, g, err) < 0) ||
	    (g->unconfined && keeper_begin(job, a, g, err) < 0))
		return -EINVAL;
	return run_alone(job, program,
	    g->unconfined || g->write.count ? SIGTERM : SIGKILL,
	    dialer < 0 ? 0 : dialer, err);
}

struct job *
job_start(
    struct jail *j, const char *program, const struct access *a, char **err)
{
	struct job *job = job_new(j);
	scoped_free char *why = NULL;
	struct grant g;
	bool light;
	int e = grant_compile(j, a, &g, &light, &why);

	if (!e &&
	    (g.unconfined || a->class == ACCESS_OWN || a->class == ACCESS_WEB))
		e = run_unforked(job, program, a, &g, &why);
	else if (!e)
		e = run_forked(job,
		    light && str_eq(program, "toolexec") ? &j->files
		                                         : &j->commands,
		    program, a, &g, &why);
	if (!e)
		e = pause_admit_job(job, program, a, &g, &why);
	if (e || send_grant(job, &g, &why) < 0) {
		fail(err, "%s", why);
		job_end(&job);
	}
	grant_free(&g);
	return job;
}

static struct pending *
ask(struct job *job, cJSON *request, job_event_fn *fn, void *arg)
{
	struct pending *p = xalloc(sizeof(*p));

	*p = (struct pending){ .next = job->pending,
		.id = ++job->last_request,
		.fn = fn,
		.arg = arg };
	job->pending = p;
	send_json(job, JOB_REQUEST, p->id, request);
	return p;
}

void
job_post(struct job *job, cJSON *request, job_event_fn *fn, void *arg)
{
	ask(job, request, fn, arg)->posted = true;
}

static void
release(struct job *job)
{
	if (--job->users)
		return;
	if (job->jail)
		list_remove(job->jail->jobs, job);
	for (struct pending *p; (p = job->pending); free(p))
		job->pending = p->next;
	strv_free(&job->freed);
	free(job);
}

cJSON *
job_call(struct job *job, cJSON *request, job_event_fn *fn, void *arg)
{
	scoped_free struct pending *p = ask(job, request, fn, arg);
	scoped_free char *ignored = NULL;

	/* The next executor is forked while this one works. */
	if (job->zygote && job->chan)
		(void)zygote_warm(job->zygote, &ignored);
	job->users++;
	await(p->reply || !job->chan || fiber_stopped());
	if (!p->reply && job->chan) {
		chan_send(job->chan, JOB_CANCEL, p->id, NULL);
		await_for(CANCEL_MS, p->reply || !job->chan);
		if (!p->reply)
			job_stop(job);
	}
	list_remove(job->pending, p);
	if (job->jail) {
		job->jail->unchecked |= job->writer;
		proxy_report(job);
	}
	release(job);
	return p->reply ? p->reply
	                : json_failure(fiber_stopped() ? "Cancelled."
	                                               : "The executor ended.");
}

bool
job_alive(const struct job *job)
{
	return job && job->chan;
}

void
job_stop(struct job *job)
{
	if (job->zygote && job->zygote->chan)
		chan_send(job->zygote->chan, ZYGOTE_KILL, job->id, NULL);
	else if (job->jail && job->chan && job->writer)
		keeper_gone(job->jail, job->id);
	job->zygote = NULL;
	chan_close(&job->chan);
	child_end(&job->child);
	proxy_stop(job);
}

void
job_end(struct job **job)
{
	if (!*job)
		return;
	job_stop(*job);
	release(*job);
	*job = NULL;
}

cJSON *
job_run(struct jail *jail, const char *program, const struct access *access,
    cJSON *request)
{
	scoped_free char *err = NULL;
	struct job *job = job_start(jail, program, access, &err);

	if (!job) {
		cJSON_Delete(request);
		return json_failure("%s", err);
	}
	cJSON *reply = job_call(job, request, NULL, NULL);
	job_end(&job);
	return reply;
}
