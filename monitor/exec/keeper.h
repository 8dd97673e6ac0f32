/*
 * keeper.h - talk to the process that indexes and repairs a workspace.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the keeper's reports, which quote file names.
 */
#pragma once

#include <sys/types.h>

#include "sandbox/grant.h"

struct access;
struct jail;
struct job;

MUST_CHECK int keeper_start(struct jail *j, char **err);
/* Completes the grant from the index, and notes that a writer begins. Awaits.
 */
MUST_CHECK int keeper_begin(
    struct job *job, const struct access *a, struct grant *g, char **err);
/* A zygote has forked the executor `id`. */
void keeper_set_pid(struct jail *j, uint32_t id, pid_t pid);
/* Awaits the repairs, and their reports, that the calls so far need. */
void keeper_check(struct jail *j);
/* That executor and all that it started have ended. */
void keeper_gone(struct jail *j, uint32_t id);
/* Waits for the last repair and the removal of the temp. */
void keeper_end(struct jail *j);
/*
 * The first of the deny `globs` (Edit rules if `write`, else Read rules) that
 * would not bind commands on this host, or NULL. May await.
 */
const char *keeper_find_unenforced(
    struct jail *j, const struct strv *globs, bool write);
