/*
 * lsp.c - the bridge to a language server.
 *
 * Runs in:   lsp.
 * Distrusts: the server and the workspace.
 */

#include "lib/text.h"
#include "toolexec/executor.h"
#include "toolexec/mcp/pipes.h"
#include "toolexec/mcp/places.h"
#include "toolexec/process.h"

#define SOURCE_MAX (4 * MIB)
#define OPEN_MAX_FILES 64
#define QUERY_MS 60000
#define EDIT_MS 3000   /* the longest that an edit waits for diagnostics */
#define INDEX_MS 20000 /* and a search for the index */
#define MISSES_MAX 3
#define SILENT_MS 200 /* after that many misses in a row */

struct document {
	struct document *next;
	char *path, *uri, *text; /* `text` is NULL while it is not open */
	int64_t version;
	cJSON *diagnostics; /* of this version; NULL until they come */
};

static struct document *documents; /* the last one used is first */
static bool pulls, starting;
static char *start_error;
static int misses;
static int chores; /* such as indexing: begun and not ended */

static const struct operation {
	const char *name, *method;
	bool positioned;
	place_writer *write;
} operations[] = {
	{ "goToDefinition", "textDocument/definition", true, place_locations },
	{ "goToImplementation", "textDocument/implementation", true,
	    place_locations },
	{ "findReferences", "textDocument/references", true, place_locations },
	{ "hover", "textDocument/hover", true, place_hover },
	{ "documentSymbol", "textDocument/documentSymbol", false,
	    place_symbols },
	{ "workspaceSymbol", "workspace/symbol", false, place_symbols },
};

static cJSON *
folders(void)
{
	scoped_free char *uri = place_uri(json_text(peer.spec, "workspace"));

	return json_one(
	    json_obj("uri", json_s(uri), "name", json_s("workspace"), NULL));
}

static int
greet(char **err)
{
	static const char capabilities[] =
	    "{\"window\":{\"workDoneProgress\":true},"
	    "\"workspace\":{\"configuration\":true,\"workspaceFolders\":true},"
	    "\"textDocument\":{\"synchronization\":{\"didSave\":true},"
	    "\"publishDiagnostics\":{\"versionSupport\":true},\"diagnostic\":{}"
	    ","
	    "\"documentSymbol\":{\"hierarchicalDocumentSymbolSupport\":true}}}";
	scoped_free char *root = place_uri(json_text(peer.spec, "workspace"));
	const cJSON *settings = json_get(peer.spec, "settings");
	scoped_json cJSON *result = NULL;

	chores = 0;
	list_each (d, documents)
		str_set(&d->text, NULL);
	if (peer_ask("initialize",
	        json_obj("processId", cJSON_CreateNull(), "rootUri",
	            json_s(root), "workspaceFolders", folders(), "capabilities",
	            cJSON_CreateRaw(capabilities), "initializationOptions",
	            json_copy(json_get(peer.spec, "initializationOptions")),
	            NULL),
	        peer_startup_ms(), &result, err) < 0)
		return -EIO;
	pulls = cJSON_IsObject(
	    json_get(json_get(result, "capabilities"), "diagnosticProvider"));
	peer_tell("initialized", json_empty());
	if (settings)
		peer_tell("workspace/didChangeConfiguration",
		    json_obj("settings", json_copy(settings), NULL));
	return 0;
}

static void
hear(const char *method, const cJSON *params)
{
	const cJSON *step =
	    str_eq(method, "$/progress") ? json_get(params, "value") : NULL;

	chores += json_is(step, "kind", "begin") -
	    (chores && json_is(step, "kind", "end"));
	if (!str_eq(method, "textDocument/publishDiagnostics"))
		return;
	scoped_free char *path = place_path(json_text(params, "uri"));
	misses = 0;
	list_each (d, documents) {
		if (!str_eq(d->path, path) ||
		    json_int(params, "version", d->version) != d->version)
			continue;
		cJSON_Delete(d->diagnostics);
		d->diagnostics = json_copy(json_get(params, "diagnostics"));
	}
}

static cJSON *
setting(const char *section)
{
	const cJSON *at = json_get(peer.spec, "settings");
	scoped_strv struct strv keys = {};

	strv_split(&keys, section, ".");
	strv_each (key, &keys)
		at = json_get(at, key);
	return at ? json_copy(at) : cJSON_CreateNull();
}

/* It may ask for its settings. It may not edit or open anything. */
static cJSON *
serve(const char *method, const cJSON *params)
{
	if (str_eq(method, "workspace/configuration")) {
		cJSON *values = json_list();

		json_each (item, json_get(params, "items"))
			json_push(values, setting(json_text(item, "section")));
		return values;
	}
	if (str_eq(method, "workspace/workspaceFolders"))
		return folders();
	return str_starts(method, "client/") || str_starts(method, "window/")
	    ? cJSON_CreateNull()
	    : NULL;
}

static cJSON *
about(const struct document *d)
{
	return json_obj(
	    "textDocument", json_obj("uri", json_s(d->uri), NULL), NULL);
}

static const char *
language(const char *path)
{
	json_each (e, json_get(peer.spec, "extensions"))
		if (str_ends(path, e->string))
			return e->valuestring;
	return "plaintext";
}

static void
document_close(struct document *d)
{
	if (d->text)
		peer_tell("textDocument/didClose", about(d));
	str_set(&d->text, NULL);
	json_drop(&d->diagnostics);
}

/* Tells the server what the file holds now. True if that is news. */
static bool
document_sync(struct document *d)
{
	scoped_buf struct buf file = {};

	if (buf_load(&file, d->path, SOURCE_MAX) < 0 ||
	    text_from_file(&file) < 0) {
		document_close(d);
		return true;
	}
	if (str_eq(d->text, buf_str(&file)))
		return false;
	cJSON *params = about(d), *item = json_get(params, "textDocument");
	json_set(item, "version", json_n((double)++d->version));
	if (d->text) {
		json_set(params, "contentChanges",
		    json_one(json_obj("text", json_s(buf_str(&file)), NULL)));
		peer_tell("textDocument/didChange", params);
		peer_tell("textDocument/didSave", about(d));
	} else {
		json_set(item, "languageId", json_s(language(d->path)));
		json_set(item, "text", json_s(buf_str(&file)));
		peer_tell("textDocument/didOpen", params);
	}
	str_set(&d->text, buf_str(&file));
	json_drop(&d->diagnostics);
	return true;
}

/* Commands change files too, so every open one is read again. */
static struct document *
document_open(const char *path)
{
	struct document *found = NULL;
	int n = 0;

	list_each (d, documents) {
		if (str_eq(d->path, path))
			found = d;
		else if (d->text && ++n < OPEN_MAX_FILES)
			document_sync(d);
		else
			document_close(d);
	}
	if (!path)
		return NULL;
	if (found) {
		list_remove(documents, found);
	} else {
		found = xalloc(sizeof(*found));
		found->path = xstrdup(path);
		found->uri = place_uri(path);
	}
	found->next = documents;
	documents = found;
	document_sync(found);
	return found;
}

/* False if they did not come in time. */
static bool
diagnose(struct buf *out, const struct document *d, int64_t ms)
{
	scoped_json cJSON *pulled = NULL;
	scoped_free char *err = NULL;
	bool have = pulls &&
	    peer_ask("textDocument/diagnostic", about(d), ms, &pulled, &err) ==
	        0;

	if (!pulls)
		await_for(ms, d->diagnostics || !peer.open || fiber_stopped());
	place_diagnostics(
	    out, have ? json_get(pulled, "items") : d->diagnostics, d->uri);
	return have || d->diagnostics;
}

static cJSON *
finish(cJSON *reply)
{
	json_set(reply, "detail", json_s(peer.ready ? "running" : NULL));
	return peer_reply(reply);
}

static cJSON *
failure(const char *err)
{
	return finish(
	    json_failure("%s: %s", json_text(peer.spec, "name"), err));
}

static void
start_aside(void *arg)
{
	scoped_json cJSON *args = arg;
	scoped_free char *err = NULL;

	str_set(&start_error, peer_start(args, &err) < 0 ? err : NULL);
	starting = false;
}

/* An edit does not wait for a slow start, and waits at all only once. */
static cJSON *
op_check(struct request *r)
{
	scoped_buf struct buf out = {};

	if (!peer.ready && !starting) {
		starting = true;
		fiber_start(start_aside, json_copy(r->args), NULL);
		await_for(start_error ? SILENT_MS : EDIT_MS,
		    !starting || fiber_stopped());
	}
	if (starting)
		return json_obj("detail", json_s("starting"), NULL);
	if (!peer.ready)
		return failure(start_error ? start_error : "it ended");
	const struct document *d = document_open(json_text(r->args, "path"));
	if (d->text &&
	    !diagnose(&out, d, misses < MISSES_MAX ? EDIT_MS : SILENT_MS))
		misses++;
	return finish(json_obj("text",
	    out.len ? json_f("%s reports:\n%s", json_text(peer.spec, "name"),
	                  out.data)
	            : NULL,
	    NULL));
}

static int
query(const struct operation *op, const struct document *d, const cJSON *args,
    struct buf *out, char **err)
{
	bool global = str_starts(op->method, "workspace/");
	bool wide = global || op->write == place_locations;
	scoped_json cJSON *result = NULL;

	if (!global && !d)
		return fail(err, "Give `file_path`.");
	cJSON *place =
	    d && op->positioned ? place_find(d->text, args, err) : NULL;
	if (op->positioned && !place)
		return -EINVAL;
	/* It knows a file's symbols only once it has read the file. */
	if (wide && d && !pulls)
		await_for(
		    EDIT_MS, d->diagnostics || !peer.open || fiber_stopped());
	if (wide)
		await_for(INDEX_MS, !chores || !peer.open || fiber_stopped());
	cJSON *params = d && !global
	    ? about(d)
	    : json_obj("query", json_s(json_text(args, "query")), NULL);
	json_set(params, "position", place);
	if (str_ends(op->method, "references"))
		json_set(params, "context",
		    json_obj("includeDeclaration", json_b(true), NULL));
	if (peer_ask(op->method, params, QUERY_MS, &result, err) < 0)
		return -EIO;
	op->write(out, result, d ? d->uri : "");
	if (wide && chores)
		buf_puts(out,
		    "[The server is still indexing; there may be more.]\n");
	return 0;
}

static cJSON *
op_query(struct request *r)
{
	const cJSON *args = json_get(r->args, "args");
	const struct operation *op = NULL;
	scoped_free char *err = NULL;
	scoped_buf struct buf out = {};

	for (size_t i = 0; i < COUNT(operations); i++)
		if (json_is(args, "operation", operations[i].name))
			op = &operations[i];
	if (peer_start(r->args, &err) < 0)
		return failure(err);
	const struct document *d = document_open(
	    json_str(args, "file_path") ? json_text(r->args, "path") : NULL);
	if (d && !d->text)
		return failure(
		    "the file is missing, unreadable or larger than 4 MiB");
	if (!op && (!d || !json_is(args, "operation", "diagnostics")))
		return failure("give a listed `operation`, and `file_path`");
	if (op ? query(op, d, args, &out, &err) < 0
	       : !diagnose(&out, d, peer_startup_ms()))
		return failure(op ? err : "it sent no diagnostics in time");
	return finish(json_obj(
	    "text", json_s(out.len ? out.data : "Nothing found."), NULL));
}

static cJSON *
op_stop(UNUSED struct request *r)
{
	scoped_json cJSON *result = NULL;
	scoped_free char *err = NULL;

	if (peer.ready &&
	    peer_ask("shutdown", NULL, SILENT_MS, &result, &err) == 0)
		peer_tell("exit", NULL);
	peer_stop();
	return peer_reply(json_empty());
}

int
main(void)
{
	static const struct protocol protocol = { greet, hear, serve,
		"$/cancelRequest", "id" };
	static const struct op ops[] = {
		{ "check", op_check },
		{ "query", op_query },
		{ "stop", op_stop },
		{ "set-paused", op_set_paused },
	};

	peer.transport = &header_transport;
	peer.protocol = &protocol;
	executor_main(ops, COUNT(ops));
}
