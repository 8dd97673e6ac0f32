/*
 * reply.c - one reply of a model, as it streams in.
 *
 * Runs in:   agentd.
 * Distrusts: the model's server.
 */

#include "agentd/api/reply.h"

#include <ctype.h>

#include "agentd/api/api.h"
#include "lib/text.h"

#define STREAM_MAX (512 * MIB) /* events repeat much around each token */
#define ID_MAX 64
#define TOOL_NAME_MAX 128
#define PARTS_MAX 1024

void
reply_fail(struct reply *r, const char *message)
{
	if (!r->error)
		r->error = json_obj("error",
		    json_obj(
		        "message", json_s(message), "code", json_n(400), NULL),
		    NULL);
}

static bool
is_error(const cJSON *event)
{
	const cJSON *error = json_get(event, "error");

	return json_first(error) || *json_text(event, "error") ||
	    json_is(event, "type", "error") ||
	    json_is(event, "object", "error");
}

static size_t
held(const struct reply *r)
{
	size_t n = r->text.len + r->thought.len + r->growing.len + r->kept;

	for (size_t i = 0; i < r->call_count; i++)
		n += r->calls[i].arguments.len;
	return n;
}

static bool
on_event(void *arg, struct buf *data)
{
	struct reply *r = arg;

	r->events++;
	if (r->ended || str_starts(data->data, "[DONE]")) {
		r->ended |= r->api->done_ends;
		return true;
	}
	const cJSON *parsed = stencil_parse(&r->stencil, data->data, data->len);
	const cJSON *event = cJSON_IsArray(parsed) ? parsed->child : parsed;
	if (!parsed)
		reply_fail(r, "the server sent an event that is not JSON");
	else if (is_error(event))
		r->error = json_copy(event);
	else
		r->api->decode(r, event);
	if (held(r) > REPLY_MAX)
		reply_fail(r, "the reply is larger than 8 MiB");
	return !r->error;
}

struct reply *
reply_new(const struct api *api)
{
	struct reply *r = xalloc(sizeof(*r));

	r->api = api;
	r->sse = (struct sse){ .event = on_event, .arg = r };
	return r;
}

bool
reply_feed(struct reply *r, const char *bytes, size_t len)
{
	if (r->error)
		return false;
	if (sse_feed(&r->sse, bytes, len) == -EFBIG ||
	    (r->size += len) > STREAM_MAX)
		reply_fail(r, "the reply is larger than 8 MiB");
	if (!r->events && r->head.len < REPLY_MAX)
		buf_add(&r->head, bytes, len);
	return !r->error;
}

void
reply_finish(struct reply *r)
{
	const char *first = buf_str(&r->head);

	/* Some servers leave out the last blank line; a cut event is no JSON.
	 */
	if (!r->error && !r->sse.line.len)
		reply_feed(r, "\n", 1);
	first += strspn(first, " \t\r\n");
	if (!r->error && !r->events && *first && strchr("{[<", *first)) {
		if (*first != '<')
			on_event(r, &r->head);
		if (!r->stop)
			reply_fail(r,
			    "the reply is not an event stream; check base_url "
			    "and api_backend");
	}
}

cJSON *
reply_weigh(struct reply *r, cJSON *value)
{
	scoped_free char *text = json_print(value);

	r->kept += strlen(text);
	return value;
}

void
reply_close_block(struct reply *r)
{
	if (r->block && r->growing.len)
		json_set(r->block, r->member,
		    reply_weigh(r, json_s(r->growing.data)));
	r->block = NULL;
	buf_cut(&r->growing, 0);
}

void
reply_keep(struct reply *r, const char *key, cJSON *value)
{
	if (!r->native)
		r->native = json_empty();
	json_set(r->native, key, reply_weigh(r, value));
}

void
reply_place(struct reply *r, cJSON *part)
{
	if (!json_get(r->native, "parts"))
		reply_keep(r, "parts", json_list());
	cJSON *parts = json_get(r->native, "parts");
	if (r->text.len > r->text_placed)
		json_push(parts, json_s(r->text.data + r->text_placed));
	r->text_placed = r->text.len;
	json_push(parts, reply_weigh(r, part));
	if (cJSON_GetArraySize(parts) > PARTS_MAX)
		reply_fail(r, "the reply has more than 1024 parts");
}

struct call *
reply_call(struct reply *r, int64_t index)
{
	if (r->call_count == CALLS_MAX) {
		reply_fail(r, "the reply has more than 128 tool calls");
		return NULL;
	}
	reply_place(r, json_n((double)r->call_count));
	r->calls[r->call_count].index = index;
	return &r->calls[r->call_count++];
}

struct call *
reply_find(struct reply *r, int64_t index)
{
	for (size_t i = r->call_count; i-- > 0;)
		if (r->calls[i].index == index)
			return &r->calls[i];
	return NULL;
}

void
reply_cite(struct reply *r, const cJSON *citation)
{
	const char *url = json_str(citation, "url");

	if (!r->sources)
		r->sources = json_empty();
	if (url && cJSON_GetArraySize(r->sources) < 50)
		json_set(r->sources, url, json_s(json_text(citation, "title")));
}

int64_t
reply_count(const cJSON *usage, const char *key, int64_t otherwise)
{
	int64_t n = json_int(usage, key, -1);

	return n >= 0 && n < (int64_t)1e14 ? n : otherwise;
}

void
reply_usage(
    struct reply *r, const cJSON *usage, const char *in, const char *out)
{
	if (!cJSON_IsObject(usage))
		return;
	scoped_free char *in_details = xformat("%s_details", in);
	scoped_free char *out_details = xformat("%s_details", out);
	const cJSON *live = json_get(usage, "context_details");
	int64_t input = reply_count(usage, in, 0);
	int64_t cached = reply_count(json_get(usage, in_details),
	    "cached_tokens", reply_count(usage, "prompt_cache_hit_tokens", 0));
	struct usage *u = &r->usage;

	u->cache_read = cached < input ? cached : input;
	u->input = input - u->cache_read;
	u->output = reply_count(usage, out, 0);
	u->reasoning =
	    reply_count(json_get(usage, out_details), "reasoning_tokens", 0);
	/* xAI's chat API counts reasoning beside the output, not within it. */
	if (reply_count(usage, "total_tokens", 0) ==
	    input + u->output + u->reasoning)
		u->output += u->reasoning;
	u->cost_ticks = reply_count(usage, "cost_in_usd_ticks", 0);
	r->context = reply_count(live, "input_tokens", 0) +
	    reply_count(live, "output_tokens", 0);
}

/* What every API takes as an id or a tool's name. */
static bool
plain(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '-';
}

static bool
usable_id(const struct reply *r, size_t n, const struct strv *taken)
{
	const char *id = r->calls[n].id;

	if (!id || !*id || strlen(id) > ID_MAX || strv_has(taken, id))
		return false;
	for (const char *c = id; *c; c++)
		if (!plain(*c))
			return false;
	while (n-- > 0)
		if (str_eq(r->calls[n].id, id))
			return false;
	return true;
}

void
reply_settle(struct reply *r, const struct strv *taken)
{
	reply_close_block(r);
	reply_place(r, NULL);
	for (size_t i = 0; i < r->call_count; i++) {
		struct call *c = &r->calls[i];
		const char *args = buf_str(&c->arguments);
		char uuid[37];

		if (!usable_id(r, i, taken)) {
			uuid_new(uuid);
			free(c->id);
			c->id = xformat("call_%.8s%s", uuid, uuid + 24);
		}
		if (!c->name || !*c->name || strlen(c->name) > TOOL_NAME_MAX)
			str_set(&c->name, "unnamed");
		for (char *at = c->name; *at; at++)
			if (!plain(*at))
				*at = '_';
		if (!args[strspn(args, " \t\r\n")])
			buf_puts(&c->arguments, "{}");
	}
}

const char *
reply_stop(const struct reply *r)
{
	static const char *const stops[][2] = {
		{ "length", "max_tokens" },
		{ "max_tokens", "max_tokens" },
		{ "max_output_tokens", "max_tokens" },
		{ "model_context_window_exceeded", "max_tokens" },
		{ "content_filter", "refusal" },
		{ "refusal", "refusal" },
	};

	if (r->call_count)
		return "tool_use";
	for (size_t i = 0; i < COUNT(stops); i++)
		if (str_eq(r->stop, stops[i][0]))
			return stops[i][1];
	return "end_turn";
}

void
reply_free(struct reply **slot)
{
	struct reply *r = *slot;

	if (!r)
		return;
	for (size_t i = 0; i < r->call_count; i++) {
		free(r->calls[i].id);
		free(r->calls[i].name);
		buf_free(&r->calls[i].arguments);
	}
	sse_free(&r->sse);
	stencil_free(&r->stencil);
	buf_free(&r->head);
	buf_free(&r->text);
	buf_free(&r->thought);
	buf_free(&r->growing);
	cJSON_Delete(r->native);
	cJSON_Delete(r->sources);
	cJSON_Delete(r->error);
	free(r->id);
	free(r->stop);
	free(r);
	*slot = NULL;
}
