/*
 * shell.h - run_terminal_command.
 *
 * Runs in:   monitor.
 * Distrusts: the model's arguments.
 */
#pragma once

#include "monitor/tools/tool.h"

extern const struct tool tool_shell;

/* Whether one of the commands of `s`, in the foreground or not, is paused. */
bool shell_has_paused_command(const struct session *s);
