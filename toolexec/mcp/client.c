/*
 * client.c - the Model Context Protocol.
 *
 * Runs in:   mcp and mcp-http.
 * Distrusts: the server.
 */

#include "toolexec/mcp/client.h"

#include "build-config.h"
#include "toolexec/executor.h"
#include "toolexec/mcp/content.h"
#include "toolexec/page.h"
#include "toolexec/process.h"

#define PAGES_MAX 100
#define TOOLS_MAX 5000
#define ROUNDS_MAX 10
#define PROBE_MS 10000
#define CALL_SECONDS 6000
#define HEADER_MISMATCH (-32020)
#define META "io.modelcontextprotocol/"

/* A call outlives the op that began it when the server has a question. */
struct work {
	struct work *next;
	int64_t ticket;
	cJSON *args, *reply;
	struct question *asked;
	bool cancelled;
};

struct question {
	const cJSON *params;
	cJSON *answer;
};

struct mcp mcp;
static struct work *works;
static struct question *unasked;
static bool stale, listing, has_tools;
static char *last_tool, *instructions;
static struct buf last_text;

static cJSON *
identity(void)
{
	return json_obj("name", json_s("bulkhead"), "version",
	    json_s(PACKAGE_VERSION), NULL);
}

static cJSON *
capabilities(void)
{
	return json_obj(
	    "elicitation", json_obj("form", json_empty(), NULL), NULL);
}

static int
ask(const char *method, cJSON *params, int64_t ms, cJSON **result, char **err)
{
	if (mcp.stateless)
		json_set(params, "_meta",
		    json_obj(META "protocolVersion", json_s(mcp.version),
		        META "clientCapabilities", capabilities(),
		        META "clientInfo", identity(), NULL));
	return peer_ask(method, params, ms, result, err);
}

/* Whether it is of the stateless kind, which has no handshake. */
static bool
discover(cJSON **result)
{
	int64_t ms =
	    peer_startup_ms() < PROBE_MS ? peer_startup_ms() : PROBE_MS;
	scoped_free char *err = NULL;
	scoped_strv struct strv versions = {};

	mcp.stateless = true;
	str_set(&mcp.version, MCP_STATELESS);
	int status = ask("server/discover", json_empty(), ms, result, &err);
	json_strings(
	    json_get(json_get(*result, "data"), "supported"), &versions);
	if (status < 0 && strv_has(&versions, MCP_STATELESS))
		return ask("server/discover", json_empty(), ms, result, &err) ==
		    0;
	json_strings(json_get(*result, "supportedVersions"), &versions);
	return strv_has(&versions, MCP_STATELESS);
}

static int
handshake(cJSON **result, char **err)
{
	static const char known[] =
	    "2025-11-25 2025-06-18 2025-03-26 2024-11-05";

	mcp.stateless = false;
	str_set(&mcp.version, NULL);
	int status = ask("initialize",
	    json_obj("protocolVersion", json_f("%.10s", known), "capabilities",
	        capabilities(), "clientInfo", identity(), NULL),
	    peer_startup_ms(), result, err);
	const char *version = json_text(*result, "protocolVersion");
	if (status < 0)
		return status;
	if (strlen(version) != 10 || !strstr(known, version)) {
		fail(err, "it speaks the unknown revision \"%.40s\"", version);
		return -EPROTO;
	}
	str_set(&mcp.version, version);
	peer_tell("notifications/initialized", NULL);
	return 0;
}

/* Over pipes the handshake goes first: an older server may hang on a probe. */
static int
greet(char **err)
{
	bool probe =
	    json_str(peer.spec, "url") && !json_is(peer.spec, "type", "sse");
	scoped_json cJSON *result = NULL;
	int status = probe && discover(&result) ? 0 : handshake(&result, err);

	if (status < 0 && (status != -EPROTO || probe || !discover(&result)))
		return status;
	has_tools = json_get(json_get(result, "capabilities"), "tools");
	str_set(&instructions, json_str(result, "instructions"));
	stale = true;
	return 0;
}

static int
list_tools(char **err)
{
	scoped_json cJSON *tools = json_empty();
	scoped_json cJSON *page = NULL;
	int count = 0;

	for (int n = 0; n == 0 || json_str(page, "nextCursor"); n++) {
		int status = ask("tools/list",
		    json_obj(
		        "cursor", json_s(json_str(page, "nextCursor")), NULL),
		    peer_startup_ms(), &page, err);

		if (status == -EPROTO && !has_tools)
			break;
		if (status < 0)
			return status;
		json_each (tool, json_get(page, "tools"))
			if (*json_text(tool, "name") && count++ < TOOLS_MAX &&
			    content_usable(tool,
			        mcp.stateless && json_str(peer.spec, "url")))
				json_set(tools, json_str(tool, "name"),
				    json_copy(tool));
		if (n == PAGES_MAX || count > TOOLS_MAX)
			return fail(
			    err, "it lists more than 5000 tools or 100 pages");
		if (!json_first(json_get(page, "tools")) &&
		    !*json_text(page, "nextCursor"))
			break;
	}
	cJSON_Delete(mcp.tools);
	mcp.tools = json_move(&tools);
	return 0;
}

static int
prepare(const cJSON *args, char **err)
{
	int status = -ESTALE;

	for (int i = 0; i < 2 && status == -ESTALE; i++) {
		if ((status = peer_start(args, err)) < 0)
			break;
		await(!listing || fiber_stopped());
		if (listing)
			return fail(err, "cancelled");
		if (!stale)
			break;
		stale = false;
		listing = true;
		status = list_tools(err);
		stale |= status < 0;
		listing = false;
	}
	return status;
}

static cJSON *
with_detail(cJSON *reply)
{
	int n = cJSON_GetArraySize(mcp.tools);

	if (peer.ready && mcp.tools)
		json_set(
		    reply, "detail", json_f("%d tool%s", n, n == 1 ? "" : "s"));
	if (mcp.is_remote)
		json_set(reply, "remote", json_b(true));
	return peer_reply(reply);
}

static cJSON *
failure(const char *err)
{
	return with_detail(json_failure(
	    "MCP server %s: %s", json_text(peer.spec, "name"), err));
}

static void
hear(const char *method, UNUSED const cJSON *params)
{
	stale |= str_eq(method, "notifications/tools/list_changed");
}

/* Only a person answers; outside a call there is nobody to ask. */
static cJSON *
elicit(const cJSON *params)
{
	struct question q = { .params = params };

	await(!unasked || !works);
	if (works && !json_is(params, "mode", "url")) {
		unasked = &q;
		await(q.answer || !works);
	}
	if (unasked == &q)
		unasked = NULL;
	return q.answer ? q.answer : content_answer(params, false, NULL);
}

static cJSON *
serve(const char *method, const cJSON *params)
{
	if (str_eq(method, "elicitation/create"))
		return elicit(params);
	return str_eq(method, "ping") ? json_empty() : NULL;
}

static int64_t
call_ms(const char *tool)
{
	double seconds = json_real(json_get(peer.spec, "toolTimeouts"), tool,
	    json_real(peer.spec, "toolTimeout", CALL_SECONDS));

	return (int64_t)(1000 * (seconds > 0 && seconds < 1e6 ? seconds : 1e6));
}

/* A stateless server asks its questions by returning them. */
static void
supply(cJSON *params, const cJSON *result)
{
	cJSON *answers = NULL;

	json_each (request, json_get(result, "inputRequests")) {
		cJSON *answer = serve(
		    json_text(request, "method"), json_get(request, "params"));

		answers = answers ? answers : json_empty();
		if (request->string)
			json_set(answers, request->string, answer);
		else
			cJSON_Delete(answer);
	}
	json_set(params, "inputResponses", answers);
	json_set(params, "requestState",
	    json_copy(json_get(result, "requestState")));
}

static cJSON *
page_of(const cJSON *args, cJSON *reply)
{
	scoped_buf struct buf out = {};

	page_write(&out, &last_text, json_int(args, "offset", 0),
	    (size_t)json_int(args, "maxBytes", (int64_t)MIB));
	json_set(reply, "text", json_s(out.len ? out.data : "[No content.]"));
	return with_detail(reply);
}

static cJSON *
call(const cJSON *args)
{
	const char *tool = json_text(args, "tool");
	const cJSON *input = json_get(args, "input");
	scoped_json cJSON *params = json_obj("name", json_s(tool), "arguments",
	    input ? json_copy(input) : json_empty(), NULL);
	scoped_json cJSON *result = NULL;
	scoped_free char *err = NULL;

	for (int round = 0; round < ROUNDS_MAX; round++) {
		int status = prepare(args, &err);

		if (status == 0)
			status = ask("tools/call", json_copy(params),
			    call_ms(tool), &result, &err);
		/* Neither ran: the session or the tool's schema was old. */
		if (json_int(result, "code", 0) == HEADER_MISMATCH &&
		    status == -EPROTO && round == 0) {
			stale = true;
			continue;
		}
		if (status == -ESTALE && round == 0)
			continue;
		if (status < 0)
			return failure(err);
		if (!json_is(result, "resultType", "input_required")) {
			str_set(&last_tool, tool);
			buf_free(&last_text);
			return page_of(args, content_read(result, &last_text));
		}
		supply(params, result);
	}
	return failure("it keeps asking for input");
}

static void
work(void *arg)
{
	struct work *w = arg;

	w->reply = call(w->args);
}

/* Waits for the call's end or for the server's next question. */
static cJSON *
attend(struct work *w)
{
	await(w->reply || unasked || fiber_stopped());
	if (!w->reply && !fiber_stopped()) {
		scoped_free char *text = content_question(unasked->params);

		w->asked = unasked;
		unasked = NULL;
		return with_detail(json_obj("question", json_s(text), "ticket",
		    json_n((double)w->ticket), NULL));
	}
	w->cancelled = true;
	while (!w->reply) {
		await(w->reply || unasked);
		if (unasked)
			unasked->answer =
			    content_answer(unasked->params, false, NULL);
		unasked = NULL;
	}
	cJSON *reply = w->reply;
	list_remove(works, w);
	cJSON_Delete(w->args);
	free(w);
	return reply;
}

static cJSON *
op_call(struct request *r)
{
	static int64_t last_ticket;

	if (json_int(r->args, "offset", 0) > 0)
		return json_is(r->args, "tool", last_tool)
		    ? page_of(r->args, json_empty())
		    : failure("that result is gone; call without `offset`");
	struct work *w = xalloc(sizeof(*w));
	*w = (struct work){ .next = works,
		.ticket = ++last_ticket,
		.args = json_copy(r->args) };
	works = w;
	fiber_start(work, w, &w->cancelled);
	return attend(w);
}

static cJSON *
op_answer(struct request *r)
{
	list_each (w, works) {
		if (w->ticket != json_int(r->args, "ticket", 0) || !w->asked)
			continue;
		w->asked->answer = content_answer(w->asked->params,
		    json_bool(r->args, "accept", false),
		    json_str(r->args, "note"));
		w->asked = NULL;
		return attend(w);
	}
	return failure("it ended while the question was open");
}

static cJSON *
op_start(struct request *r)
{
	scoped_free char *err = NULL;

	if (prepare(r->args, &err) < 0)
		return peer_reply(json_failure("%s", err));
	cJSON *names = json_list();
	json_each (tool, mcp.tools)
		json_push(names, json_s(tool->string));
	return with_detail(
	    json_obj("tools", names, "version", json_s(mcp.version), NULL));
}

static cJSON *
op_search(struct request *r)
{
	scoped_free char *err = NULL;

	/* A stateless server tells of new tools only if subscribed to. */
	stale |= mcp.stateless;
	if (prepare(r->args, &err) < 0)
		return peer_reply(json_failure("%s", err));
	return with_detail(json_obj("found",
	    content_search(mcp.tools, json_text(peer.spec, "name"),
	        instructions, json_text(r->args, "query")),
	    NULL));
}

static cJSON *
op_describe(struct request *r)
{
	const char *name = json_text(r->args, "tool");
	scoped_free char *err = NULL;

	stale |= mcp.tools && !json_get(mcp.tools, name);
	if (prepare(r->args, &err) < 0)
		return failure(err);
	const cJSON *tool = json_get(mcp.tools, name);
	if (!tool)
		return failure("it has no such tool; use search_tool");
	return with_detail(json_obj("readOnly",
	    json_b(json_bool(
	        json_get(tool, "annotations"), "readOnlyHint", false)),
	    NULL));
}

static cJSON *
op_stop(UNUSED struct request *r)
{
	peer_stop();
	return peer_reply(json_empty());
}

void
mcp_main(const struct transport *t)
{
	static const struct protocol protocol = { greet, hear, serve,
		"notifications/cancelled", "requestId" };
	static const struct op ops[] = {
		{ "start", op_start },
		{ "search", op_search },
		{ "describe", op_describe },
		{ "call", op_call },
		{ "answer", op_answer },
		{ "stop", op_stop },
		{ "set-paused", op_set_paused },
		{ "set-awaiting-user", op_set_awaiting_user },
	};

	peer.transport = t;
	peer.protocol = &protocol;
	executor_main(ops, COUNT(ops));
}
