/*
 * client.h - the Model Context Protocol.
 *
 * Runs in:   mcp and mcp-http.
 * Distrusts: the server.
 */
#pragma once

#include "toolexec/mcp/peer.h"

#define MCP_STATELESS "2026-07-28"

extern struct mcp {
	char *version; /* NULL until agreed */
	bool stateless;
	bool is_remote; /* every connection so far led to another machine */
	cJSON *tools;   /* by name */
} mcp;

/*
 * Serves these ops. While the server is up, each reply has `detail`, and
 * `remote` if it runs on another machine.
 *
 *   start                          {tools[names], version}
 *   search {query}                 {found[{score, text}]}, the best first
 *   describe {tool}                {readOnly}
 *   call {tool, input, maxBytes}   {text, failed, images} or {question, ticket}
 *   call {tool, offset, maxBytes}  more of that tool's last result
 *   answer {ticket, accept, note}  as call
 *   stop
 */
[[noreturn]] void mcp_main(const struct transport *t);
