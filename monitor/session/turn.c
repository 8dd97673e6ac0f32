/*
 * turn.c - from a prompt to the model's last word.
 *
 * Runs in:   monitor.
 * Distrusts: agentd and the client's prompt.
 */

#include "monitor/session/turn.h"

#include "lib/mask.h"
#include "lib/text.h"
#include "monitor/config/cli.h"
#include "monitor/exec/secret_scan.h"
#include "monitor/exec/tool_config.h"
#include "monitor/policy/events.h"
#include "monitor/session/agent.h"
#include "monitor/session/lifetime.h"
#include "monitor/session/spend.h"
#include "monitor/session/transcript.h"
#include "monitor/store/audit.h"
#include "monitor/store/db.h"
#include "monitor/tools/call.h"
#include "monitor/tools/masking.h"
#include "monitor/tools/memory.h"
#include "monitor/tools/rewind.h"
#include "monitor/tools/sandbox_access.h"
#include "monitor/tools/tasks.h"

#define TITLE_MAX 80
#define COMPACTIONS_MAX 3 /* in a row, for one request */

/* The sandbox gets ready while the model thinks, once the request has left. */
#define PREPARE_MS 30

/* What one prompt's loop remembers. */
struct progress {
	const cJSON *schema;
	int64_t rounds, api_ms;
	int compactions, continuations;
	bool stuck; /* compaction gains nothing: go on while requests fit */
};

bool
turn_begin(struct session *s, struct turn *t)
{
	char id[37];

	await(!s->turn);
	uuid_new(id);
	*t = (struct turn){ .report = json_obj("requestId", json_s(id), NULL) };
	if (s->closing) {
		t->stop = "cancelled";
		return false;
	}
	s->turn = t;
	s->stop = false;
	fiber_obey(&s->stop);
	session_status(s);
	return true;
}

static bool
store_reminders(struct session *s)
{
	scoped_buf struct buf text = {};
	scoped_free char *err = NULL;

	if (s->reminders.count == 0)
		return true;
	if (masking_learn_secrets(s, NULL, &err) < 0) {
		turn_fail(s, "%s", err);
		return false;
	}
	strv_each (reminder, &s->reminders)
		buf_printf(&text, "%s%s", text.data ? "\n\n" : "", reminder);
	mask_apply(&known_secrets, &text, 0);
	/* Nothing may come between a call and its result. */
	if (s->row && transcript_mend(s) < 0) {
		turn_fail(s, "%s", db_error());
		return false;
	}
	if (!turn_store(s,
	        json_obj("type", json_s("reminder"), "text", json_s(text.data),
	            NULL),
	        NULL))
		return false;
	strv_free(&s->reminders);
	return true;
}

/* The next prompt may come from another process, or after a power cut. */
static void
preserve(struct session *s)
{
	if (s->row && !s->turn->error && store_reminders(s) &&
	    transcript_save(s) < 0)
		turn_fail(s, "%s", db_error());
	if (s->row && !s->parent && db_sync() < 0)
		turn_fail(s, "%s", db_error());
}

void
turn_end(struct session *s)
{
	struct turn *t = s->turn;
	scoped_free char *hidden = policy_hidden(s->ws->policy);

	fiber_obey(&s->closing);
	preserve(s);
	if (!t->stop)
		t->stop = s->stop ? "cancelled" : "end_turn";
	json_set(t->report, "hidden", json_s(hidden));
	json_set(t->report, "auditHead", json_s(audit_head()));
	strv_free(&s->only);
	s->turn = NULL;
	session_status(s);
}

void
turn_free(struct turn *t)
{
	cJSON_Delete(t->report);
	free(t->error);
	free(t->answer);
}

void
turn_fail(struct session *s, const char *fmt, ...)
{
	struct buf text = {};
	va_list ap;

	if (s->turn->error)
		return;
	va_start(ap, fmt);
	buf_vprintf(&text, fmt, ap);
	va_end(ap);
	s->turn->error = buf_take(&text);
}

bool
turn_store(struct session *s, cJSON *item, cJSON *view)
{
	if (transcript_append(s, item, view) == 0)
		return true;
	turn_fail(s, "%s", db_error());
	return false;
}

static bool
store_news(struct session *s)
{
	sandbox_report_changes(s);
	tasks_report(s);
	return store_reminders(s);
}

static bool
within_limits(struct session *s, const struct progress *p)
{
	int64_t most = json_int(s->role, "maxTurns", 0);
	scoped_free char *over = spend_exhausted();

	if (cli.max_turns && (!most || !s->parent))
		most = cli.max_turns;
	if (over)
		session_notice(s, "Stopped: %s.", over);
	else if (most <= 0 || p->rounds < most)
		return true;
	json_set(
	    s->turn->report, "limit", json_s(over ? "budget" : "max_turns"));
	s->turn->stop = "max_turn_requests";
	return false;
}

/* Compacts if that can cure the failure; otherwise ends the turn with it. */
static void
recover(struct session *s, struct progress *p, const cJSON *done)
{
	static const char *const kinds[][2] = { { "auth",
		                                    "authentication_failed" },
		{ "rate_limit", "rate_limit" },
		{ "invalid_request", "invalid_request" },
		{ "server_error", "server_error" } };
	bool full = json_is(done, "errorKind", "full") && !p->stuck;
	scoped_free char *err = NULL;

	if (!json_get(done, "errorKind") && transcript_heal(s))
		return;
	if (full || json_is(done, "errorKind", "overflow")) {
		if (++p->compactions <= COMPACTIONS_MAX &&
		    turn_compact(s, "auto", NULL, &err) == 0) {
			p->stuck = full;
			return;
		}
		if ((p->stuck = full) || s->stop)
			return;
	}
	for (size_t i = 0; i < COUNT(kinds); i++)
		if (json_is(done, "errorKind", kinds[i][0]))
			s->turn->error_kind = kinds[i][1];
	turn_fail(s, "%s%s%s", json_str(done, "error"), err ? "; " : "",
	    err ? err : "");
}

static bool
store_reply(struct session *s, const struct reply *r)
{
	if (!r->text.len && !r->thought.len && !json_first(r->calls) &&
	    !r->native)
		return true;
	return turn_store(s,
	    json_obj("type", json_s("assistant"), "text",
	        json_s(buf_str(&r->text)), "thought", json_s(r->thought.data),
	        "calls", json_first(r->calls) ? json_copy(r->calls) : NULL,
	        "model", json_s(s->model->id), "native", json_s(r->native),
	        NULL),
	    NULL);
}

static void
show_response(struct session *s, const cJSON *done)
{
	static const char *const shown[] = { "messageId", "stop",
		"providerStop", "usage" };
	cJSON *fields = json_obj("model", json_s(s->model->id), NULL);

	for (size_t i = 0; i < COUNT(shown); i++)
		json_set(fields, shown[i], json_copy(json_get(done, shown[i])));
	session_event(s, "response", fields);
	if (json_str(done, "notice"))
		session_notice(s, "%.200s", json_str(done, "notice"));
	s->context = json_int(done, "context", s->context);
	if (s->context < 0)
		s->context = 0;
	double cost = spend_total(json_get(s->state, "spend"), &(bool){});
	session_update(s, "usage_update",
	    json_obj("used", json_n((double)s->context), "size",
	        json_n((double)s->model->window), "cost",
	        cost < 0 ? NULL
	                 : json_obj("amount", json_n(cost), "currency",
	                       json_s("USD"), NULL),
	        NULL));
	if (session_attended(s))
		session_status(s);
}

static void
act_on(struct session *s, struct progress *p, struct reply *r)
{
	static const char *const structured[] = { "structured",
		"structuredError" };
	const char *stop = json_text(r->done, "stop");
	bool cancelled = s->stop || str_eq(stop, "cancelled");
	size_t count;

	p->compactions = 0;
	p->stuck &= json_int(r->done, "context", 0) >= s->model->compact_at;
	json_set(s->turn->report, "rounds", json_n((double)++p->rounds));
	if (!store_reply(s, r))
		return;
	if (r->text.len)
		str_set(&s->turn->answer, r->text.data);
	struct call *calls = calls_begin(s, r->calls, &count);
	show_response(s, r->done);
	for (size_t i = 0; i < COUNT(structured); i++)
		json_set(s->turn->report, structured[i],
		    json_copy(json_get(r->done, structured[i])));
	calls_run(calls, count);
	if (cancelled)
		s->turn->stop = "cancelled";
	else if (count)
		return;
	else if (str_eq(stop, "max_tokens"))
		s->turn->stop = "max_tokens";
	else if (str_eq(stop, "refusal"))
		s->turn->stop = "refusal";
	else if (!tasks_want_more(s) &&
	    !hooks_want_more(s, &p->continuations) && !s->stop)
		s->turn->stop = "end_turn";
}

static void
converse(struct session *s, const cJSON *schema)
{
	struct progress p = { .schema = schema };
	const struct turn *t = s->turn;

	while (!t->stop && !t->error && !s->stop && within_limits(s, &p) &&
	    store_news(s)) {
		struct watch *idle = snapshot_timer(s, p.api_ms);
		int64_t began = now_ms();
		struct reply r;

		agent_ask(s,
		    json_obj("purpose", json_s("turn"), "compactAt",
		        json_n(p.stuck ? 0 : (double)s->model->compact_at),
		        "schema", json_copy(schema), NULL),
		    &r);
		loop_drop(&idle);
		p.api_ms += now_ms() - began;
		json_set(t->report, "apiMs", json_n((double)p.api_ms));
		if (json_str(r.done, "error"))
			recover(s, &p, r.done);
		else
			act_on(s, &p, &r);
		reply_free(&r);
	}
}

char *
turn_title(const char *typed)
{
	typed += strspn(typed, " \t\r\n");
	return text_trim(
	    xstrndup(typed, utf8_fit(typed, strcspn(typed, "\n"), TITLE_MAX)));
}

struct preparation {
	struct jail *jail;
	bool is_running;
};

static void
prepare_sandbox(void *arg)
{
	struct preparation *p = arg;
	scoped_free char *err = NULL; /* the first call meets it again */

	secret_scan_start(p->jail);
	jail_prepare(p->jail);
	(void)tool_config_refresh(p->jail, &err);
	p->is_running = false;
	fiber_progress();
}

static void
start_preparation(void *arg)
{
	struct preparation *p = arg;

	p->is_running = true;
	fiber_start(prepare_sandbox, p, NULL);
}

void
turn_prompt(
    struct session *s, cJSON *blocks, const char *typed, const cJSON *meta)
{
	scoped_json cJSON *item = json_obj("type", json_s("user"), "content",
	    blocks, "verbatim", json_copy(json_get(meta, "verbatim")), NULL);

	if (agent_ready(s, false, &s->turn->error) < 0) {
		s->turn->error_kind = "authentication_failed";
		return;
	}
	if (s->row && transcript_mend(s) < 0)
		turn_fail(s, "%s", db_error());
	if (s->turn->error || (blocks && !hooks_accept_prompt(s, typed)))
		return;
	memory_recall(s);
	if (!store_news(s))
		return;
	if (blocks && !s->title)
		s->title = turn_title(typed);
	if (blocks &&
	    !turn_store(
	        s, json_move(&item), json_obj("text", json_s(typed), NULL)))
		return;
	if (!s->parent)
		snapshot_begin(s, s->seq);
	struct preparation preparation = { .jail = s->ws->jail };
	struct watch *thinking =
	    loop_timer(PREPARE_MS, start_preparation, &preparation);
	int64_t prompt = s->seq;
	converse(s, json_get(meta, "schema"));
	loop_drop(&thinking);
	await(!preparation.is_running);
	/* Sent again, it would only be refused again. Work done is kept. */
	if (blocks && str_eq(s->turn->stop, "refusal") &&
	    json_int(s->turn->report, "rounds", 0) == 1 &&
	    transcript_drop(s, prompt) < 0)
		turn_fail(s, "%s", db_error());

	fiber_obey(&s->closing);
	if (!s->parent)
		snapshot_end(s);
	hooks_turn_over(s);
}
