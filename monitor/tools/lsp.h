/*
 * lsp.h - language servers: the lsp tool, and diagnostics after an edit.
 *
 * Runs in:   monitor.
 * Distrusts: the servers.
 */
#pragma once

#include "monitor/tools/tool.h"

extern const struct tool tool_lsp;

/* Appends the edited file's errors to the result, if a server owns it. Awaits.
 */
void lsp_after_edit(struct call *c);
/* After a change of settings or trust: ends servers that may no longer run. */
void lsp_refresh(struct session *s);
/* Awaits. */
void lsp_close(struct session *s);
