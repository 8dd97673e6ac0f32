/*
 * workspace_decide.h - bound the policy's decision by the sandbox.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the model and the repository.
 */
#pragma once

#include "monitor/workspace.h"

/* Picks up the grants that any process added or revoked, in the policy and the
 * jail. */
void workspace_refresh_grants(struct workspace *w);
/* The source of an existing decision about "host:port", or NULL. The caller
 * frees it. */
char *workspace_find_host_decision(struct workspace *w,
    const struct jail_answers *answers, const char *host, bool *is_denied);
