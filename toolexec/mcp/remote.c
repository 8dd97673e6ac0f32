/*
 * remote.c - the bridge to an MCP server over HTTP.
 *
 * Runs in:   mcp-http.
 * Distrusts: the server.
 */

#include <mbedtls/base64.h>

#include "lib/http.h"
#include "lib/sse.h"
#include "toolexec/mcp/client.h"
#include "toolexec/mcp/locality.h"

#define NOTICE_MS 10000 /* for a message that gets no answer */
#define LINGER_MS 50
#define RETRY_MS 1000
#define RESUMES_MAX 100
#define REDIRECTS_MAX 3
#define FOREVER_MS INT32_MAX

/* One reply, which is JSON or a stream of events. */
struct inflow {
	const struct pending *awaited;
	struct sse sse;
	struct buf json;
	int status; /* HTTP's */
};

static char *session;
static char *home;     /* the URL, or where it has moved on the same origin */
static char *endpoint; /* where an HTTP+SSE server of 2024 takes messages */
static bool listening, closing, legacy;

/* Takes the link only if it stays on this origin, where the headers may go. */
static bool
follow(char **url, const char *link)
{
	scoped_free char *root = http_resolve(home, "/");
	scoped_free char *target = http_resolve(home, link);
	bool near = root && str_starts(target, root);

	if (near)
		str_set(url, target);
	return near;
}

static bool
on_event(UNUSED void *arg, struct buf *data)
{
	if (legacy && !endpoint)
		follow(&endpoint, data->data);
	else
		peer_receive(data->data, data->len);
	fiber_progress();
	return true;
}

static bool
on_data(struct http *h, const char *bytes, size_t len)
{
	struct inflow *in = h->arg;

	if (!strcasestr(http_header(h, "content-type"), "event-stream")) {
		buf_add(&in->json, bytes, len);
		return in->json.len <= MESSAGE_MAX;
	}
	bool more = sse_feed(&in->sse, bytes, len) == 0;
	if (in->awaited && in->awaited->answer)
		h->idle_ms = LINGER_MS;
	return more;
}

/* What is not plain ASCII travels as base64. */
static cJSON *
header_value(const cJSON *value)
{
	scoped_free char *text = cJSON_IsString(value)
	    ? xstrdup(value->valuestring)
	    : json_print(value);
	size_t len = strlen(text), room = len / 3 * 4 + 8;
	bool plain = *text != ' ' && !str_ends(text, " ") &&
	    !str_starts(text, "=?base64?");

	for (const char *c = text; *c; c++)
		plain &= *c >= ' ' && *c <= '~';
	if (plain)
		return json_s(text);
	scoped_free uint8_t *coded = xalloc(room);
	mbedtls_base64_encode(coded, room, &room, (uint8_t *)text, len);
	return json_f("=?base64?%s?=", (char *)coded);
}

static void
add_parameters(cJSON *headers, const cJSON *schema, const cJSON *input)
{
	json_each (field, json_get(schema, "properties")) {
		const cJSON *value =
		    field->string ? json_get(input, field->string) : NULL;
		scoped_free char *name =
		    xformat("Mcp-Param-%s", json_text(field, "x-mcp-header"));

		if (value && !cJSON_IsNull(value) &&
		    json_str(field, "x-mcp-header"))
			json_set(headers, name, header_value(value));
		add_parameters(headers, field, value);
	}
}

static cJSON *
with_session_id(const char *text)
{
	static const char mark[] = "{{session_id}}";
	scoped_buf struct buf out = {};

	for (const char *at; (at = strstr(text, mark));
	    text = at + strlen(mark))
		buf_printf(&out, "%.*s%s", (int)(at - text), text,
		    json_get(peer.spec, "session")
		        ? json_text(peer.spec, "session")
		        : "none");
	return json_f("%s%s", buf_str(&out), text);
}

static cJSON *
headers_for(const cJSON *message, const char *last_id)
{
	const cJSON *params = json_get(message, "params");
	const cJSON *tool = json_get(mcp.tools, json_text(params, "name"));
	const char *bearer = json_str(peer.spec, "bearer");
	cJSON *h = json_obj("Accept",
	    json_s(message ? "application/json, text/event-stream"
	                   : "text/event-stream"),
	    "Content-Type", json_s(message ? "application/json" : NULL),
	    "Authorization", bearer ? json_f("Bearer %s", bearer) : NULL,
	    "Mcp-Session-Id", json_s(session), "MCP-Protocol-Version",
	    json_s(mcp.version), "Last-Event-ID", json_s(last_id), NULL);

	json_each (own, json_get(peer.spec, "headers"))
		if (own->valuestring && !cJSON_GetObjectItem(h, own->string))
			json_set(
			    h, own->string, with_session_id(own->valuestring));
	json_set(h, "Mcp-Method", json_s(json_str(message, "method")));
	if (json_str(params, "name")) {
		json_set(h, "Mcp-Name", header_value(json_get(params, "name")));
		add_parameters(h,
		    mcp.stateless ? json_get(tool, "inputSchema") : NULL,
		    json_get(params, "arguments"));
	}
	return h;
}

/* The specification says 404; servers built on its SDK's examples say 400. */
static bool
session_lost(const struct http *h)
{
	return session &&
	    (h->status == 404 ||
	        (h->status == 400 && strcasestr(buf_str(&h->text), "session")));
}

static int
refusal(const struct http *h, char **err)
{
	if (session_lost(h)) {
		str_set(&session, NULL);
		peer.ready = false;
		fail(err, "its session has ended");
		return -ESTALE;
	}
	if (h->status == 401 || h->status == 403)
		return fail(err,
		    "HTTP %d: it needs a token in `headers` or "
		    "`bearer_token_env_var`; OAuth is not supported",
		    h->status);
	fail(err, "HTTP %d %.300s", h->status,
	    h->status < 400 ? http_header(h, "location") : buf_str(&h->text));
	return h->status / 100 == 4 ? -EPROTO : -EIO;
}

/* Plan mode calls a remote server, so its name must not turn local later. */
static bool
accept_socket(int fd, char **err)
{
	static bool has_connected;
	bool is_remote =
	    socket_is_remote(fd, json_get(peer.spec, "hostAddresses"));

	if (!is_remote &&
	    (mcp.is_remote || json_bool(peer.spec, "remote", false))) {
		fail(err,
		    "its address was on another machine and is now on this "
		    "one; start a new session to use it");
		return false;
	}
	if (!has_connected)
		mcp.is_remote = is_remote;
	has_connected = true;
	return true;
}

/* POST with a message, else `method`. */
static int
request_once(const char *method, const cJSON *message, struct inflow *in,
    int64_t ms, char **err)
{
	scoped_json cJSON *headers = headers_for(message, in->sse.last_id);
	scoped_free char *text = json_print(message);
	scoped_free char *url = xstrdup(message && endpoint ? endpoint : home);
	struct iovec body = { text, strlen(text) };
	scoped_http struct http h = { .method = method,
		.url = url,
		.headers = headers,
		.body = message ? &body : NULL,
		.parts = message != NULL,
		.idle_ms = ms > 0 ? ms : 1,
		.total_ms = ms > 0 ? ms : 1,
		.data = on_data,
		.accept_socket = accept_socket,
		.arg = in,
		.max = MIB };

	in->sse.event = on_event;
	int status = http_run(&h, err);
	in->status = h.status;
	if ((h.status == 307 || h.status == 308) &&
	    follow(message && endpoint ? &endpoint : &home,
	        http_header(&h, "location"))) {
		fail(err, "it redirects in a circle");
		return -ELOOP;
	}
	if (json_is(message, "method", "initialize") &&
	    *http_header(&h, "mcp-session-id"))
		str_set(&session, http_header(&h, "mcp-session-id"));
	if (in->json.len > MESSAGE_MAX)
		status = fail(err, "it sent a message larger than 32 MiB");
	else if (in->json.len)
		peer_receive(in->json.data, in->json.len);
	else if (h.text.len && h.status == 400 && !session_lost(&h))
		peer_receive(h.text.data, h.text.len);
	buf_free(&in->json);
	sse_reset(&in->sse);
	return h.status >= 300 ? refusal(&h, err) : status;
}

static int
request(const char *method, const cJSON *message, struct inflow *in, int64_t ms,
    char **err)
{
	int status = -ELOOP;

	for (int i = 0; i <= REDIRECTS_MAX && status == -ELOOP; i++)
		status = request_once(method, message, in, ms, err);
	return status;
}

static void
rest(const struct inflow *in, const bool *enough)
{
	await_for(in->sse.retry_ms > 0 ? in->sse.retry_ms : RETRY_MS,
	    *enough || fiber_stopped());
}

/* The stream on which a server speaks unasked. It need not have one. */
static void
hearken(UNUSED void *arg)
{
	struct inflow in = {};
	scoped_free char *err = NULL;

	for (int i = 0; i < RESUMES_MAX && !closing; i++) {
		if (request("GET", NULL, &in, FOREVER_MS, &err) < 0 || legacy ||
		    !in.sse.last_id)
			break;
		rest(&in, &closing);
	}
	if (endpoint && !closing)
		peer_lost(xstrdup("its event stream ended"));
	sse_free(&in.sse);
	listening = false;
}

static void
start_listening(void)
{
	listening = true;
	fiber_start(hearken, NULL, &closing);
}

/* Whether it is a server of 2024, which first names an endpoint in a stream. */
static bool
try_legacy(void)
{
	legacy = true;
	start_listening();
	await_for(peer_startup_ms(), endpoint || !listening || fiber_stopped());
	return legacy = endpoint != NULL;
}

static int
send_message(const cJSON *message, const struct pending *p, char **err)
{
	struct inflow in = { .awaited = p };
	int64_t end = p ? p->deadline : now_ms() + NOTICE_MS;

	/* Closing the connection is how a stateless request is cancelled. */
	if (mcp.stateless && !p)
		return 0;
	int status = request(NULL, message, &in, end - now_ms(), err);
	if (p && status == -EPROTO &&
	    json_is(message, "method", "initialize") && !p->answer &&
	    !listening && try_legacy())
		status = request(NULL, message, &in, end - now_ms(), err);
	for (int i = 0; p && !p->answer && in.sse.last_id && i < RESUMES_MAX &&
	    (status == 0 || status == -EIO) && now_ms() < end;
	    i++) {
		rest(&in, &closing);
		status = request("GET", NULL, &in, end - now_ms(), err);
		status = status == -ESTALE ? -EINVAL : status; /* it did run */
	}
	sse_free(&in.sse);
	if (status == 0 && p && !p->answer &&
	    !(listening && (legacy || in.status == 202)))
		return fail(err, "its reply held no answer");
	if (!listening &&
	    json_is(message, "method", "notifications/initialized"))
		start_listening();
	return status;
}

static int
connect_to(char **err)
{
	if (json_is(peer.spec, "bearer", ""))
		return fail(err, "%s is not set, or holds a model's key",
		    json_text(peer.spec, "bearerEnv"));
	if (http_init(json_str(peer.spec, "caFile"), err) < 0)
		return -EIO;
	closing = legacy = false;
	str_set(&home, json_text(peer.spec, "url"));
	if (json_is(peer.spec, "type", "sse"))
		try_legacy();
	return 0;
}

static void
disconnect(void)
{
	struct inflow in = {};
	scoped_free char *err = NULL;

	closing = true;
	fiber_progress();
	if (session)
		request("DELETE", NULL, &in, NOTICE_MS, &err);
	await(!listening);
	sse_free(&in.sse);
	str_set(&session, NULL);
	str_set(&endpoint, NULL);
}

int
main(void)
{
	static const struct transport http = { connect_to, send_message,
		disconnect };

	mcp_main(&http);
}
