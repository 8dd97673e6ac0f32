/*
 * lsp.c - language servers: the lsp tool, and diagnostics after an edit.
 *
 * Runs in:   monitor.
 * Distrusts: the servers.
 */

#include "monitor/tools/lsp.h"

#include "monitor/acp/trusting.h"
#include "monitor/config/config.h"
#include "monitor/tools/server.h"

struct lsp {
	struct server *servers;
};

void
lsp_refresh(struct session *s)
{
	if (s->lsp && !s->closing)
		servers_match(
		    &s->lsp->servers, s->ws, json_get(s->ws->found, "lsp"));
}

/* The first by name that owns the file's extension. */
static struct server *
server_for(struct session *s, const char *path)
{
	struct server *best = NULL;

	if (s->parent && s->parent->ws == s->ws)
		s = s->parent;
	if (s->closing)
		return NULL;
	if (!s->lsp)
		s->lsp = xalloc(sizeof(*s->lsp));
	if (json_first(json_get(s->ws->found, "lsp")))
		session_still_trusts(s);
	lsp_refresh(s);
	list_each (server, s->lsp->servers)
		json_each (e, json_get(server->entry, "extensions"))
			if (!server->retired &&
			    (!path || str_ends(path, e->string)) &&
			    (!best || strcmp(server->name, best->name) < 0))
				best = server;
	return best;
}

static cJSON *
ask(struct call *c, struct server *server, const char *op, const cJSON *args)
{
	return server_call(server, c->session->ws,
	    json_obj("op", json_s(op), "path", json_s(c->subject), "args",
	        json_copy(args), NULL));
}

void
lsp_after_edit(struct call *c)
{
	struct server *server = server_for(c->session, c->subject);

	if (!server)
		return;
	bool known = str_eq(server->status, "failed");
	scoped_json cJSON *reply = ask(c, server, "check", NULL);
	if (*json_text(reply, "text"))
		buf_printf(&c->result, "\n\n%s", json_text(reply, "text"));
	if (json_str(reply, "error") && !known && !fiber_stopped())
		session_notice(c->session, "Language server: %s",
		    json_str(reply, "error"));
}

void
lsp_close(struct session *s)
{
	if (s->lsp)
		servers_close(&s->lsp->servers);
	free(s->lsp);
	s->lsp = NULL;
}

static bool
offered(const struct session *s)
{
	return config_bool("features.lsp_tools") &&
	    server_for((struct session *)s, NULL);
}

static void
run(struct call *c)
{
	struct server *server = server_for(
	    c->session, json_str(c->args, "file_path") ? c->subject : NULL);

	if (server)
		call_take(c, ask(c, server, "query", c->args));
	else
		call_fail(
		    c, "No language server is set up for this kind of file.");
	json_drop(&c->diff);
}

const struct tool tool_lsp = {
	.name = "lsp",
	.help = "Ask the language server. Give `line` and, as `query`, the "
	        "name on it.",
	.kind = "search",
	.params =
	    (const struct param[]){
	        { "operation", P_STRING, true, NULL,
	            "\"enum\":[\"goToDefinition\",\"findReferences\",\"hover\","
	            "\"goToImplementation\",\"documentSymbol\","
	            "\"workspaceSymbol\",\"diagnostics\"]" },
	        { "file_path", P_STRING, false, NULL, NULL },
	        { "line", P_INTEGER, false, "From 1", NULL },
	        { "character", P_INTEGER, false, "From 1", NULL },
	        { "query", P_STRING, false, NULL, NULL }, {} },
	.action = ACT_READ,
	.subject = "file_path",
	.parallel = true,
	.offered = offered,
	.absent = "it has no language server",
	.run = run,
};
