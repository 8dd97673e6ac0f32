/*
 * executor.c - the main loop of every executor.
 *
 * Runs in:   executors.
 * Distrusts: the workspace; requests carry the model's text.
 */

#include "toolexec/executor.h"

#include <signal.h>

#include "lib/chan.h"
#include "lib/fiber.h"
#include "lib/proto.h"
#include "sandbox/guards.h"
#include "sandbox/os.h"
#include "toolexec/zygote.h"

extern char **environ;

struct serving {
	struct request request;
	struct serving *next;
	cJSON *args;
};

static const struct op *table;
static size_t table_size;
static struct grant grant;
static char *failure; /* why it is not confined; then nothing is served */
static struct chan *monitor;
static struct serving *serving;
static void (*last_act)(void);

static void
send_json(unsigned type, uint32_t id, cJSON *value)
{
	scoped_free char *text = json_print(value);

	chan_send(monitor, type, id, text, NULL);
	stream_flush(&monitor->stream);
	cJSON_Delete(value);
}

void
executor_event(struct request *r, cJSON *event)
{
	send_json(JOB_EVENT, r->id, event);
}

static void
serve(void *arg)
{
	struct serving *s = arg;
	cJSON *reply = NULL;

	for (size_t i = 0; i < table_size && !failure; i++)
		if (json_is(s->args, "op", table[i].name))
			reply = table[i].serve(&s->request);
	if (failure)
		reply =
		    json_failure("The sandbox cannot be applied: %s", failure);
	send_json(JOB_REPLY, s->request.id,
	    reply ? reply
	          : json_failure("unknown op %s", json_text(s->args, "op")));
	list_remove(serving, s);
	cJSON_Delete(s->args);
	free(s);
}

static int
on_request(UNUSED void *arg, struct frame *f)
{
	struct serving *s = xalloc(sizeof(*s));

	s->args = json_parse(f->str[0], f->len[0], NULL);
	s->request = (struct request){ .args = s->args, .id = f->id };
	s->next = serving;
	serving = s;
	fiber_start(serve, s, &s->request.cancelled);
	return 0;
}

static int
on_cancel(UNUSED void *arg, struct frame *f)
{
	list_each (s, serving)
		if (s->request.id == f->id)
			s->request.cancelled = true;
	return 0;
}

static void
leave(UNUSED int signo)
{
	os_kill_children(NULL);
	_exit(0);
}

static void
on_ended(UNUSED void *arg, UNUSED int err)
{
	if (last_act)
		last_act();
	leave(0);
}

void
executor_at_end(void (*fn)(void))
{
	last_act = fn;
}

static void
take_grant(void)
{
	scoped_buf struct buf store = {};
	struct frame f;

	if (getenv(ZYGOTE_VARIABLE))
		os_inherit(getenv(ZYGOTE_VARIABLE));
	int err = frame_receive(MONITOR_FD, &store, &f);
	if (err == 0 && f.type == ZYGOTE_START) {
		zygote_serve(&f);
		os_warm();
		err = frame_receive(MONITOR_FD, &store, &f);
	}
	if (err < 0 || f.type != JOB_GRANT || f.count != 1)
		_exit(0);
	scoped_json cJSON *object = json_parse(f.str[0], f.len[0], NULL);
	if (!object)
		die("the grant does not parse");
	grant_read(&grant, object);
	grant.network_fd = f.fd;
}

void
executor_main(const struct op *ops, size_t count)
{
	static const struct chan_rule rules[] = {
		[JOB_REQUEST] = { ANY_STATE, 1, FRAME_MAX, on_request },
		[JOB_CANCEL] = { ANY_STATE, 0, 0, on_cancel },
	};
	static char *no_variables[1];

	table = ops;
	table_size = count;
	take_grant();
	environ = no_variables;
	strv_each (pair, &grant.env)
		putenv(pair);
	os_adopt();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (getpid() != 1) /* which its commands must not be able to end */
		sigaction(
		    SIGTERM, &(struct sigaction){ .sa_handler = leave }, NULL);
	if (grant.foreign)
		os_prefer_oom_kill();
	if (!grant.unconfined && os_confine(&grant, &failure) < 0 && !failure)
		die("cannot confine");
	/* The old directory may lie under the new mounts. */
	if (!(grant.cwd && chdir(grant.cwd) == 0) && chdir("/") < 0)
		die("cannot change directory: %s", strerror(errno));
	monitor = chan_open(MONITOR_FD, rules, COUNT(rules), on_ended, NULL);
	for (;;)
		fiber_yield();
}

const struct grant *
executor_grant(void)
{
	return &grant;
}

const char *
executor_program(const char *name)
{
	size_t n = strlen(name);

	strv_each (pair, &grant.programs)
		if (str_starts(pair, name) && pair[n] == '=')
			return pair + n + 1;
	return NULL;
}

bool
executor_hides(const char *path)
{
	return grant_hides(&grant, path);
}

char *
executor_guards(const char *path)
{
	if (!grant_guards(&grant, path))
		return NULL;
	return xformat("The sandbox guards %s: it decides what git, a shell or "
	               "bulkhead runs without asking.",
	    path);
}

void
executor_before_exec(void)
{
	os_before_exec();
	os_close_from(MONITOR_FD);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
}
