/*
 * server.h - one MCP or language server behind its bridge.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the bridge and the server.
 */
#pragma once

#include "monitor/exec/job.h"
#include "monitor/workspace.h"

struct server {
	struct server *next;
	const char *name;
	cJSON *entry; /* of found.mcp or found.lsp */
	struct job *job;
	bool starting, retired;
	bool is_remote; /* its bridge has connected to another machine */
	int users;
	const char *status; /* pending, connected or failed */
	char *detail;
};

/*
 * Makes the list match the entries that may run. A server whose entry changed
 * or went is ended, and stays on the list as `retired`. Nothing starts.
 */
void servers_match(
    struct server **list, const struct workspace *w, const cJSON *entries);
/* Why the administrator's lists forbid this MCP server, or NULL. */
const char *server_barred(const cJSON *entry);
/* Takes `request`, starts the bridge if need be, and awaits its reply. */
NEVER_NULL cJSON *server_call(
    struct server *s, const struct workspace *w, cJSON *request);
/* Gives each a moment to leave, then ends and frees them all. Awaits. */
void servers_close(struct server **list);
/* Starts and ends one: {detail, tools[names], version} or {error}. Awaits. */
NEVER_NULL cJSON *server_probe(const struct workspace *w, const cJSON *entry);
/* Names the private CA in a request to a web executor, and grants it. */
void server_trust(cJSON *request, struct access *a);
