/*
 * mcp.h - a session's MCP servers, and the two tools that reach them.
 *
 * Runs in:   monitor.
 * Distrusts: the servers.
 */
#pragma once

#include "monitor/tools/tool.h"

extern const struct tool tool_search_tool, tool_use_tool;

/* Starts the servers soon, without waiting. A call starts its own at once. */
void mcp_start(struct session *s);
/* After a change of settings or trust: ends servers that may no longer run. */
void mcp_refresh(struct session *s);
/* Awaits. */
void mcp_close(struct session *s);
/*
 * [{name, status, source, detail}]; a status is pending, connected, failed,
 * untrusted or disabled.
 */
cJSON *mcp_status(struct session *s);
