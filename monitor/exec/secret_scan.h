/*
 * secret_scan.h - learn the secrets in a workspace's files.
 *
 * Runs in:   monitor.
 * Distrusts: the secrets executor, which reads the workspace.
 */
#pragma once

#include "monitor/exec/jail.h"

/* Starts the jail's scanner unless it runs, and does not wait for it. */
void secret_scan_start(struct jail *j);
/*
 * Adds the secrets that the workspace holds now to `known_secrets`. `path`, a
 * resolved file or NULL, is scanned even in a skipped directory. Awaits.
 */
MUST_CHECK int secret_scan_update(struct jail *j, const char *path, char **err);
