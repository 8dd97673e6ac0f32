/*
 * mcp.c - a session's MCP servers, and the two tools that reach them.
 *
 * Runs in:   monitor.
 * Distrusts: the servers.
 */

#include "monitor/tools/mcp.h"

#include "monitor/acp/trusting.h"
#include "monitor/config/config.h"
#include "monitor/exec/pause.h"
#include "monitor/tools/server.h"

#define HEAD_START_MS 250 /* for the first request */
#define FOUND_MAX 50

struct mcp {
	struct server *servers;
	char id[37]; /* the conversation that they were matched for, or "" */
};

/* One request to every server at once. */
struct poll {
	struct session *session;
	struct server *next;
	const cJSON *request;
	cJSON *replies; /* by server */
	int left;
};

static cJSON *
pairs(const cJSON *list)
{
	cJSON *map = json_empty();

	json_each (pair, list)
		json_set(map, json_text(pair, "name"),
		    json_s(json_text(pair, "value")));
	return map;
}

/* Whose servers it uses. In a worktree it needs its own, in its own sandbox. */
static struct session *
owner_of(struct session *s)
{
	return s->parent && s->parent->ws == s->ws ? s->parent : s;
}

static bool
inherited(const struct session *s, const char *name)
{
	const cJSON *rule = json_get(s->role, "mcpInheritance");
	const cJSON *named = json_get(rule, "named");
	scoped_strv struct strv names = {};

	json_strings(named ? named : json_get(rule, "except"), &names);
	return !json_is(s->role, "mcpInheritance", "none") &&
	    strv_has(&names, name) == (named != NULL) &&
	    (!s->parent || inherited(s->parent, name));
}

/* The client's servers, then those of the settings that they do not replace. */
static cJSON *
entries(const struct session *s)
{
	scoped_strv struct strv given = {};
	const cJSON *found = s->ws->found;
	cJSON *all = json_list();

	while (s->parent)
		s = s->parent;
	json_each (e, json_get(s->options, "mcpServers")) {
		cJSON *entry = json_obj("source", json_s("client"), "env",
		    pairs(json_get(e, "env")), "headers",
		    pairs(json_get(e, "headers")), NULL);
		static const char *const same[] = { "name", "command", "args",
			"url", "type" };

		for (size_t i = 0; i < COUNT(same); i++)
			json_set(
			    entry, same[i], json_copy(json_get(e, same[i])));
		strv_add(&given, json_text(e, "name"));
		json_push(all, entry);
	}
	json_each (e, json_get(found, "mcp"))
		if (!strv_has(&given, json_text(e, "name")))
			json_push(all, json_copy(e));
	json_each (e, all)
		if (json_first(json_get(e, "headers")))
			json_set(e, "session", json_s(s->id));
	return all;
}

static struct server *
servers(struct session *s)
{
	struct session *owner = owner_of(s);

	if (owner->closing)
		return NULL;
	if (!owner->mcp)
		owner->mcp = xalloc(sizeof(*owner->mcp));
	if (str_eq(owner->mcp->id, owner->id))
		return owner->mcp->servers;
	memcpy(owner->mcp->id, owner->id, sizeof(owner->id));
	scoped_json cJSON *all = entries(s), *allowed = json_list();
	json_each (entry, all)
		if (!server_barred(entry))
			json_push(allowed, json_copy(entry));
	servers_match(&owner->mcp->servers, owner->ws, allowed);
	return owner->mcp->servers;
}

void
mcp_refresh(struct session *s)
{
	if (!s->mcp)
		return;
	s->mcp->id[0] = '\0';
	servers(s);
}

/* A server on this machine that is reached over HTTP is outside the sandbox. */
static bool
can_write_workspace(const struct workspace *w, const struct server *server)
{
	if (json_get(server->entry, "url"))
		return !server->is_remote;
	scoped_free char *refusal = jail_forbids(w->jail, w->cwd, true);
	return !refusal;
}

/* Whether it is paused, or may not start, because the workspace is read-only.
 */
static bool
is_suspended(const struct workspace *w, const struct server *server)
{
	return jail_is_paused(w->jail) && !json_get(server->entry, "url") &&
	    can_write_workspace(w, server);
}

static struct server *
next_usable(const struct session *s, struct server *from)
{
	while (from && (from->retired || !inherited(s, from->name)))
		from = from->next;
	return from;
}

static void
poll_one(void *arg)
{
	struct poll *p = arg;
	const struct session *owner = owner_of(p->session);
	struct server *server =
	    owner->closing ? NULL : next_usable(p->session, p->next);

	p->next = server ? server->next : NULL;
	if (server) {
		scoped_free char *name = xstrdup(server->name);

		json_set(p->replies, name,
		    is_suspended(owner->ws, server)
		        ? json_obj("detail",
		              json_s("unavailable while the workspace is "
		                     "read-only"),
		              NULL)
		        : server_call(
		              server, owner->ws, json_copy(p->request)));
	}
	p->left--;
}

static cJSON *
poll_all(struct session *s, cJSON *request, const bool *stop)
{
	session_still_trusts(s);
	struct poll p = { s, servers(s), request, json_empty(), 0 };

	list_each (server, p.next) {
		p.left++;
		fiber_start(poll_one, &p, stop);
	}
	await(!p.left);
	cJSON_Delete(request);
	return p.replies;
}

static void
warm(void *arg)
{
	struct session *s = arg;

	await_for(HEAD_START_MS, s->closing);
	scoped_json cJSON *replies =
	    poll_all(s, json_obj("op", json_s("start"), NULL), &s->closing);
	json_each (r, replies)
		if (json_str(r, "error") && !s->closing)
			session_notice(s, "MCP server %s: %s", r->string,
			    json_str(r, "error"));
	s->holds--;
}

void
mcp_start(struct session *s)
{
	if (servers(s) && ++s->holds)
		fiber_start(warm, s, &s->closing);
}

void
mcp_close(struct session *s)
{
	if (s->mcp)
		servers_close(&s->mcp->servers);
	free(s->mcp);
	s->mcp = NULL;
}

cJSON *
mcp_status(struct session *s)
{
	scoped_json cJSON *all = entries(s);
	struct server *live = servers(s);
	cJSON *rows = json_list();

	json_each (e, all) {
		const char *name = json_text(e, "name"),
		           *why = server_barred(e);
		const char *status = why ? "disabled" : "untrusted";

		list_each (server, live)
			if (!server->retired && str_eq(server->name, name) &&
			    cJSON_Compare(server->entry, e, true)) {
				status = server->status;
				why = server->detail;
			}
		if (inherited(s, name))
			json_push(rows,
			    json_obj("name", json_s(name), "status",
			        json_s(status), "source",
			        json_s(json_text(e, "source")), "detail",
			        json_s(why ? why : ""), NULL));
	}
	return rows;
}

static bool
offered(const struct session *s)
{
	return next_usable(s, servers((struct session *)s));
}

/* Each bridge ranks its own tools; the best of their first entries is next. */
static void
search(struct call *c)
{
	int64_t limit = json_int(c->args, "limit", 5);
	scoped_json cJSON *replies = poll_all(c->session,
	    json_obj("op", json_s("search"), "query",
	        json_s(json_text(c->args, "query")), NULL),
	    &c->session->stop);

	for (int n = 0; n < FOUND_MAX && (n < limit || !n); n++) {
		cJSON *best = NULL;

		json_each (r, replies) {
			cJSON *found = json_get(r, "found");

			if (json_real(json_first(found), "score", 0) >
			    json_real(json_first(best), "score", 0))
				best = found;
		}
		if (!best)
			break;
		buf_printf(&c->result, "%s\n", json_text(best->child, "text"));
		cJSON_DeleteItemFromArray(best, 0);
	}
	if (!c->result.len)
		buf_puts(&c->result, "No tool matches.\n");
	json_each (r, replies)
		buf_printf(&c->result, "[%s: %s]\n", r->string,
		    json_text(r, json_str(r, "error") ? "error" : "detail"));
}

/* The server that the call names; else NULL, and the call has failed. */
static struct server *
find_server(struct call *c)
{
	const char *separator = strstr(c->subject, "__");

	session_still_trusts(c->session);
	struct server *all = servers(c->session);
	list_each (s, all)
		if (next_usable(c->session, s) == s &&
		    str_starts(c->subject, s->name) &&
		    c->subject + strlen(s->name) == separator)
			return s;
	call_fail(c,
	    "No MCP server has that name. A tool_name is server__tool, as "
	    "search_tool gives it.");
	return NULL;
}

static cJSON *
ask_server(struct call *c, struct server *server, cJSON *request)
{
	json_set(request, "tool", json_s(strstr(c->subject, "__") + 2));
	json_set(request, "maxBytes",
	    json_n((double)config_int("mcp.max_output_bytes")));
	return server_call(server, c->session->ws, request);
}

static void
examine(struct call *c)
{
	struct server *server = find_server(c);

	c->question.server_writes = true;
	if (!server || is_suspended(c->session->ws, server))
		return;
	scoped_json cJSON *reply =
	    ask_server(c, server, json_obj("op", json_s("describe"), NULL));
	/* Only a connection shows where the server's name leads. */
	c->question.server_writes = can_write_workspace(c->session->ws, server);
	c->question.harmless = json_bool(reply, "readOnly", false);
	if (json_str(reply, "error"))
		call_fail(c, "%s", json_str(reply, "error"));
}

/* A server may put a question to the person in the middle of a call. */
static cJSON *
consult(struct call *c, const cJSON *reply)
{
	struct answer a = {};

	if (session_attended(c->session)) {
		cJSON *options = json_list();

		ask_option(options, "0", "Accept", "allow_once");
		ask_option(options, "reject-once", "Decline", "reject_once");
		a = session_ask(c->session,
		    json_obj("toolCallId", json_s(c->id), "title",
		        json_f("%s asks: %s", c->subject,
		            json_text(reply, "question")),
		        NULL),
		    options, json_obj("kind", json_s("question"), NULL));
	}
	cJSON *answer = json_obj("op", json_s("answer"), "ticket",
	    json_copy(json_get(reply, "ticket")), "accept",
	    json_b(str_eq(a.option, "0")), "note", json_s(a.note), NULL);
	answer_free(&a);
	return answer;
}

static void
use(struct call *c)
{
	scoped_json cJSON *request = json_obj("op", json_s("call"), "input",
	    json_copy(json_get(c->args, "tool_input")), "offset",
	    json_copy(json_get(c->args, "offset")), NULL);

	/* Trust and the mode can change during an approval or a question. */
	for (struct server *server; (server = find_server(c));) {
		if (session_read_only(c->session) &&
		    can_write_workspace(c->session->ws, server)) {
			call_fail(c,
			    "Not run: the server could write the workspace, "
			    "which is read-only now.");
			return;
		}
		scoped_json cJSON *reply =
		    ask_server(c, server, json_move(&request));
		if (!json_str(reply, "question")) {
			json_set(reply, "diff", NULL);
			call_take(c, json_move(&reply));
			return;
		}
		request = consult(c, reply);
	}
}

const struct tool tool_search_tool = {
	.name = "search_tool",
	.help = "Find MCP tools by keywords, with their input schemas.",
	.kind = "search",
	.params =
	    (const struct param[]){ { "query", P_STRING, true, NULL, NULL },
	        { "limit", P_INTEGER, false, NULL, NULL }, {} },
	.subject = "query",
	.parallel = true,
	.offered = offered,
	.absent = "it has no MCP server",
	.run = search,
};

const struct tool tool_use_tool = {
	.name = "use_tool",
	.help = "Call an MCP tool that search_tool found.",
	.kind = "other",
	.params = (const struct param[]){ { "tool_name", P_STRING, true,
	                                      "server__tool", NULL },
	    { "tool_input", P_OBJECT, false, NULL, NULL },
	    { "offset", P_INTEGER, false, "Only to read on in a cut result",
	        NULL },
	    {} },
	.action = ACT_MCP,
	.subject = "tool_name",
	.offered = offered,
	.absent = "it has no MCP server",
	.examine = examine,
	.run = use,
};
