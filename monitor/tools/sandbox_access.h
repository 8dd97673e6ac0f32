/*
 * sandbox_access.h - ask the user to extend a session's sandbox.
 *
 * Runs in:   monitor.
 * Distrusts: the model's arguments, and hosts that commands name.
 */
#pragma once

#include "monitor/acp/command.h"
#include "monitor/tools/tool.h"

/* Whether a user is present and the mode allows questions. */
bool sandbox_can_ask(const struct session *s);

/* Takes `options`. Returns the id of the chosen one, or NULL. Fails `c` unless
 * it allows. */
char *sandbox_ask_to_widen(
    struct call *c, const char *title, const char *text, cJSON *options);

/* The callbacks of a session's jail_spec. */
enum host_answer sandbox_ask_host(
    void *session, const char *host, const char *requester);
void sandbox_notify(void *session, const char *text);

/*
 * Puts a decision's `adds_read` or `unenforced_rule` to the user, and sets
 * *answer for the record. True if the call must be decided again; otherwise it
 * has failed. Awaits.
 */
bool sandbox_resolve_question(
    struct call *c, const struct decision *d, const char **answer);
/* Makes the subject readable, which an allow rule names. Fails the call if it
 * cannot. */
bool sandbox_add_allowed_read(struct call *c);
/* Makes a path that the user's prompt names with @ readable, where that is
 * safe. */
void sandbox_add_mentioned_path(
    struct session *s, const char *name, const char *path);

/* From sandbox_report.c. */

/* What a command with this access reads, writes and reaches. */
char *sandbox_describe_command(struct session *s, const struct access *a);
/* Tells the model which paths and hosts are allowed, if they changed. */
void sandbox_report_changes(struct session *s);
/* Adds to a call's result where the host has the private files that it names.
 */
void sandbox_annotate_result(struct call *c);

extern const struct command command_add_dir;
