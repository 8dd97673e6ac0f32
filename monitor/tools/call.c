/*
 * call.c - the way from a model's call to its stored result.
 *
 * Runs in:   monitor.
 * Distrusts: the model's arguments.
 */

#include "monitor/tools/call.h"

#include <math.h>

#include "monitor/policy/events.h"
#include "monitor/session/turn.h"
#include "monitor/tools/files.h"
#include "monitor/tools/lsp.h"
#include "monitor/tools/masking.h"
#include "monitor/tools/rewind.h"
#include "monitor/tools/sandbox_access.h"
#include "monitor/tools/shell.h"
#include "monitor/tools/skills.h"
#include "monitor/tools/table.h"
#include "monitor/tools/todo.h"

#define PARALLEL_MAX 32

void
call_fail(struct call *c, const char *fmt, ...)
{
	struct buf text = {};
	va_list ap;

	va_start(ap, fmt);
	buf_vprintf(&text, fmt, ap);
	va_end(ap);
	buf_free(&c->result);
	c->result = text;
	c->failed = true;
}

void
call_take(struct call *c, cJSON *reply)
{
	if (json_str(reply, "error")) {
		call_fail(c, "%s", json_str(reply, "error"));
	} else {
		buf_puts(&c->result, json_text(reply, "text"));
		c->failed |= json_bool(reply, "failed", false);
		json_drop(&c->images);
		json_drop(&c->diff);
		c->images = cJSON_DetachItemFromObject(reply, "images");
		c->diff = cJSON_DetachItemFromObject(reply, "diff");
	}
	cJSON_Delete(reply);
}

static void
check(struct call *c)
{
	scoped_free char *why = NULL;

	if (tool_check(c->tool, c->args, &why) < 0)
		call_fail(c, "Bad arguments for %s: %s.", c->name, why);
}

/* Such as an id for an MCP server, which would get a neighbouring one. */
static bool
inexact(const cJSON *value)
{
	json_each (member, value)
		if (inexact(member))
			return true;
	return cJSON_IsNumber(value) && fabs(value->valuedouble) >= 0x1p53 &&
	    fabs(value->valuedouble) < 0x1p64;
}

void
call_begin(struct call *c, struct session *s, const cJSON *asked)
{
	const char *text = json_text(asked, "arguments"), *why = NULL;

	*c = (struct call){ .session = s,
		.id = json_text(asked, "id"),
		.name = json_text(asked, "name") };
	c->tool = tool_find(c->name);
	c->args = *text ? json_parse(text, strlen(text), &why) : json_empty();
	if (!c->tool)
		call_fail(c, "There is no tool named %s.", c->name);
	else if (!c->args)
		call_fail(c,
		    "Bad arguments for %s: %s. If your reply was cut off, send "
		    "less at a time.",
		    c->name, why);
	else if (inexact(c->args))
		call_fail(c,
		    "Bad arguments for %s: a whole number of 2^53 or more "
		    "would be rounded; quote it.",
		    c->name);
	else
		check(c);
	session_update(s, "tool_call", call_describe(c));
}

void
call_free(struct call *c)
{
	cJSON_Delete(c->args);
	cJSON_Delete(c->images);
	cJSON_Delete(c->diff);
	free(c->subject);
	free(c->named);
	access_free(&c->question.wants);
	access_free(&c->access);
	buf_free(&c->result);
}

static bool
available(struct call *c)
{
	const struct session *s = c->session;
	const char *why = c->tool->absent;

	if (!tool_offered(s, c->tool))
		call_fail(c, "%s is not available in this session%s%s.",
		    c->name, why ? ": " : "", why ? why : "");
	if (c->failed)
		call_refuse(c, "tool list");
	return !c->failed;
}

static bool
examine(struct call *c)
{
	const struct tool *t = c->tool;

	access_free(&c->question.wants);
	c->question = (struct question){ .action = t->action, .tool = t->name };
	call_aim(c, t->subject ? json_str(c->args, t->subject) : NULL);
	if (!c->failed && t->examine)
		t->examine(c);
	masking_check_arguments(c);
	return call_allowed(c);
}

static bool
approved(struct call *c)
{
	struct hook_outcome out = {};

	while (!c->failed && hooks_before_call(c, &out)) {
		check(c);
		if (!c->failed && examine(c))
			session_update(
			    c->session, "tool_call_update", call_describe(c));
		else
			call_refuse(c, "a hook's rewrite is not valid");
	}
	bool go = !c->failed && call_decide(c, &out);
	hook_outcome_free(&out);
	return go;
}

static bool
going(struct call *c)
{
	const struct turn *t = c->session->turn;

	if (!c->failed && (fiber_stopped() || t->stop || t->error))
		call_fail(c, "Cancelled before it ran.");
	return !c->failed;
}

/* Returns the length of the result's first part, which is masked already. */
static size_t
decide_and_run(struct call *c)
{
	if (!c->tool || !going(c) || !(c->by_person || available(c)) ||
	    !masking_prepare_call(c) || !examine(c) || !approved(c))
		return 0;
	enum action action = c->question.action;
	bool writes = action == ACT_MCP ||
	    (action == ACT_SHELL && c->access.class != ACCESS_INSPECT);
	if (writes)
		snapshot_await(session_top(c->session));
	int64_t began = now_ms();
	bool runs = going(c);
	if (runs) {
		session_update(c->session, "tool_call_update",
		    json_obj("toolCallId", json_s(c->id), "status",
		        json_s("in_progress"), NULL));
		c->tool->run(c);
	}
	if (writes)
		snapshot_done(session_top(c->session));
	if (!runs)
		return 0;
	sandbox_annotate_result(c);
	/* read_file fails unless the user approved `unmask`. */
	masking_filter_result(c, 0,
	    c->tool == &tool_read_file && !c->failed &&
	        json_bool(c->args, "unmask", false));
	size_t masked_length = c->result.len;
	if (!c->failed && action == ACT_EDIT)
		lsp_after_edit(c);
	if (!c->failed && (action == ACT_EDIT || action == ACT_READ))
		skills_touched(c);
	hooks_after_call(c, now_ms() - began);
	return masked_length;
}

void
call_execute(struct call *c)
{
	masking_filter_result(c, decide_and_run(c), false);
}

static void
execute_aside(void *arg)
{
	struct call *c = arg;

	call_execute(c);
	c->done = true;
}

static void
conclude(struct call *c, bool store)
{
	struct session *s = c->session;
	scoped_json cJSON *item = json_obj("type", json_s("result"), "id",
	    json_s(c->id), "text", json_s(buf_str(&c->result)), "failed",
	    c->failed ? json_b(true) : NULL, "images", json_move(&c->images),
	    NULL);
	scoped_json cJSON *view = json_obj("diff", json_move(&c->diff), "todos",
	    c->tool == &tool_todo_write ? json_copy(json_get(s->state, "todos"))
	                                : NULL,
	    NULL);

	if (!store ||
	    turn_store(
	        s, json_copy(item), json_first(view) ? json_copy(view) : NULL))
		call_show_result(s, item, view);
	call_free(c);
}

struct call *
calls_begin(struct session *s, const cJSON *asked, size_t *count)
{
	struct call *calls =
	    xgrow(NULL, (size_t)cJSON_GetArraySize(asked), sizeof(*calls));

	*count = 0;
	json_each (one, asked)
		call_begin(&calls[(*count)++], s, one);
	return calls;
}

void
calls_run(struct call *calls, size_t count)
{
	for (size_t i = 0, end; i < count;) {
		for (end = i; end < count && end - i < PARALLEL_MAX &&
		    calls[end].tool && calls[end].tool->parallel;)
			end++;
		if (end - i < 2) {
			call_execute(&calls[i]);
			conclude(&calls[i++], true);
			continue;
		}
		for (size_t k = i; k < end; k++)
			fiber_start(
			    execute_aside, &calls[k], &calls[k].session->stop);
		for (; i < end; i++) {
			await(calls[i].done);
			conclude(&calls[i], true);
		}
	}
	free(calls);
}

void
call_by_person(struct session *s, const char *command)
{
	scoped_json cJSON *args = json_obj("command", json_s(command), NULL);
	scoped_free char *text = json_print(args);
	scoped_json cJSON *asked = json_obj("id",
	    json_copy(json_get(s->turn->report, "requestId")), "name",
	    json_s(tool_shell.name), "arguments", json_s(text), NULL);
	struct call c;

	call_begin(&c, s, asked);
	c.by_person = true;
	call_execute(&c);
	session_remind(s, "The user ran this command:\n%s\n\nIts result:\n%s",
	    command, buf_str(&c.result));
	conclude(&c, false);
}
