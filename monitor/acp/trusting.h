/*
 * trusting.h - a session's trust in its project.
 *
 * Runs in:   monitor.
 * Distrusts: the project.
 */
#pragma once

#include "monitor/acp/command.h"
#include "monitor/session/session.h"

extern const struct command command_drop_removed_rules;

/* Ends the trust, and says so, if a script has changed since it was given. */
bool session_still_trusts(struct session *s);
/* Says once if the project's settings on disk are no longer those in force. */
void session_check_settings(struct session *s);
