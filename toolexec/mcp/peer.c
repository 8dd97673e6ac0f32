/*
 * peer.c - JSON-RPC with the one server behind a bridge.
 *
 * Runs in:   mcp, mcp-http and lsp.
 * Distrusts: the server.
 */

#include "toolexec/mcp/peer.h"

#include "lib/loose.h"
#include "lib/rpc.h"
#include "lib/text.h"
#include "toolexec/process.h"

#define STARTUP_SECONDS 30
#define SERVING_MAX 32
#define STARTS_MAX 4 /* in a row, each soon after the last */
#define CALM_MS 60000
#define LOG_MAX (64 * KIB)

struct peer peer;
static struct pending *waiting;
static int serving;
static struct buf log_tail;
static bool log_grew;

static cJSON *
envelope(cJSON *id, const char *method, const char *key, cJSON *value)
{
	return json_obj("jsonrpc", json_s("2.0"), "id", id, "method",
	    json_s(method), key, value, NULL);
}

static void
post(cJSON *message)
{
	scoped_free char *err = NULL;

	if (peer.open)
		peer.transport->send(message, NULL, &err);
	cJSON_Delete(message);
}

void
peer_tell(const char *method, cJSON *params)
{
	post(envelope(NULL, method, "params", params));
}

static void
serve(void *arg)
{
	scoped_json cJSON *request = arg;
	cJSON *id = json_copy(json_get(request, "id"));
	cJSON *result = peer.protocol->serve(
	    json_text(request, "method"), json_get(request, "params"));

	post(result ? envelope(id, NULL, "result", result)
	            : envelope(id, NULL, "error",
	                  json_obj("code", json_n(RPC_NO_METHOD), "message",
	                      json_s("Method not found"), NULL)));
	serving--;
}

static void
take(const cJSON *m)
{
	const char *method = json_str(m, "method");

	if (method && !json_get(m, "id")) {
		peer.protocol->hear(method, json_get(m, "params"));
	} else if (method && serving < SERVING_MAX) {
		serving++;
		fiber_start(serve, json_copy(m), NULL);
	}
	list_each (p, waiting)
		if (!method && !p->answer && p->id == json_int(m, "id", -1))
			p->answer = json_copy(m);
	fiber_progress();
}

void
peer_receive(char *text, size_t len)
{
	scoped_json cJSON *m = loose_parse(text, len);

	if (!cJSON_IsArray(m))
		take(m);
	else
		json_each (one, m)
			take(one);
}

void
peer_lost(char *why)
{
	free(peer.fate);
	peer.fate = why;
	peer.open = peer.ready = false;
}

void
peer_log(const char *bytes, size_t len)
{
	buf_add(&log_tail, bytes, len);
	if (log_tail.len > LOG_MAX)
		buf_shift(&log_tail, log_tail.len - LOG_MAX);
	log_grew |= len > 0;
}

cJSON *
peer_reply(cJSON *reply)
{
	scoped_buf struct buf text = {};

	if (log_grew) {
		text_inert(&text, log_tail.data, log_tail.len);
		json_set(reply, "log", json_s(buf_str(&text)));
	}
	log_grew = false;
	return reply;
}

static void
abort_request(void *arg)
{
	peer_tell(peer.protocol->cancel, arg);
}

static int
outcome(const struct pending *p, cJSON **result, char **err)
{
	const cJSON *error = json_get(p->answer, "error");

	if (json_first(error)) {
		fail(err, "%.2000s (error %d)", json_text(error, "message"),
		    (int)json_int(error, "code", 0));
		*result = json_copy(error);
		return -EPROTO;
	}
	*result = cJSON_DetachItemFromObjectCaseSensitive(p->answer, "result");
	return 0;
}

int
peer_ask(
    const char *method, cJSON *params, int64_t ms, cJSON **result, char **err)
{
	static int64_t last_id;
	struct pending p = { waiting, ++last_id, now_ms() + ms, NULL };
	scoped_json cJSON *message =
	    envelope(json_n((double)p.id), method, "params", params);

	json_drop(result);
	waiting = &p;
	int status = peer.open ? peer.transport->send(message, &p, err) : 0;
	int64_t left = p.deadline - now_ms();
	if (status == 0)
		await_for_unpaused(
		    left, p.answer || !peer.open || fiber_stopped());
	list_remove(waiting, &p);
	if (p.answer) {
		status = outcome(&p, result, err);
		cJSON_Delete(p.answer);
	} else if (!peer.open) {
		status =
		    fail(err, "%s", peer.fate ? peer.fate : "it was closed");
	} else if (fiber_stopped() || now_ms() >= p.deadline) {
		if (peer.ready)
			fiber_start(abort_request,
			    json_obj(peer.protocol->cancel_key,
			        json_n((double)p.id), NULL),
			    NULL);
		status = fiber_stopped()
		    ? fail(err, "cancelled")
		    : fail(err, "no answer within %g s", (double)ms / 1000);
	}
	return status;
}

int64_t
peer_startup_ms(void)
{
	double seconds =
	    json_real(peer.spec, "startupTimeout", STARTUP_SECONDS);

	return (int64_t)(1000 * (seconds > 0 && seconds < 1e6 ? seconds : 1e6));
}

void
peer_stop(void)
{
	peer.ready = false;
	if (peer.spec)
		peer.transport->close();
	peer.open = false;
}

int
peer_start(const cJSON *request, char **err)
{
	static bool starting;
	static int starts;
	static int64_t last;
	bool waited = starting;

	if (!peer.spec)
		peer.spec = json_copy(json_get(request, "server"));
	await(!starting || fiber_stopped());
	if (peer.ready)
		return 0;
	if (now_ms() - last > CALM_MS)
		starts = 0;
	if (fiber_stopped())
		return fail(err, "cancelled");
	if (starts >= STARTS_MAX || (waited && peer.fate))
		return fail(
		    err, "%s", peer.fate ? peer.fate : "it keeps failing");
	starting = true;
	peer_stop();
	str_set(&peer.fate, NULL);
	peer.open = peer.transport->open(err) == 0;
	peer.ready = peer.open && peer.protocol->greet(err) == 0 && peer.open;
	if (!peer.ready) {
		peer_stop();
		if (!*err)
			fail(err, "%s", peer.fate ? peer.fate : "it ended");
		str_set(&peer.fate, fiber_stopped() ? NULL : *err);
	}
	starts += !fiber_stopped();
	last = now_ms();
	starting = false;
	return peer.ready ? 0 : -EIO;
}
