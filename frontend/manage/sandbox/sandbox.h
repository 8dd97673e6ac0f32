/*
 * sandbox.h - the two halves of `bulkhead sandbox`.
 *
 * Runs in:   manage.
 * Distrusts: nobody.
 */
#pragma once

#include "monitor/workspace.h"

/* `profile` may be NULL for the configured one. Both return the exit status. */
int sandbox_check(const char *profile, bool json);
int sandbox_run(const char *profile, char **command);

/* What an unattended session would decide about "host:port". */
enum host_answer sandbox_decide_host(struct workspace *w, const char *host);

/*
 * Why a session would run no command until the user accepts a deny rule that
 * the kernel cannot enforce, or NULL. Also loads remembered grants. Awaits.
 */
char *sandbox_find_unenforced_rule(struct workspace *w);

/* Stops the running half, which tidies up; we then exit as if by that signal.
 */
void sandbox_stop(int signo);
