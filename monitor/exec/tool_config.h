/*
 * tool_config.h - serve tools' configuration without its secrets.
 *
 * Runs in:   monitor and manage.
 * Distrusts: nobody.
 */
#pragma once

#include "sandbox/grant.h"

struct access;
struct jail;

/*
 * Renews the copies if an original changed, and puts the originals that hold
 * secrets in the `hide` list of the jail's ceiling. May await.
 */
MUST_CHECK int tool_config_refresh(struct jail *j, char **err);
/* Completes the grant of a command, server or search. May await. */
MUST_CHECK int tool_config_apply(
    struct jail *j, const struct access *a, struct grant *g, char **err);
void tool_config_close(struct jail *j);
