/*
 * environ.h - the variables and programs that a grant names.
 *
 * Runs in:   monitor and manage.
 * Distrusts: PATH entries that a grant can write.
 */
#pragma once

#include "sandbox/grant.h"

struct profile;

/* Fills `env` and `withheld` from the environment policy. */
void environ_filter(struct grant *g, const struct profile *p);
/* Sets NAME=value; takes `pair`. */
void environ_set(struct grant *g, char *pair);
/* Its value in the grant, or "". */
const char *environ_get(const struct grant *g, const char *name);
/* Passes a variable of ours, unless it is a model credential. */
void environ_pass(struct grant *g, const char *name);
/* Points package managers at a private directory, for `downloads` too. */
void environ_caches(struct grant *g, const char *dir, bool downloads);
/* Finds bash, git and rg, outside the directories that a grant can write. */
void environ_programs(struct grant *g, const struct strv *writable);
