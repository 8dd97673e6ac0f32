/*
 * stale_files.h - report files that git could not update.
 *
 * Runs in:   toolexec.
 * Distrusts: the repository and git's output.
 */
#pragma once

#include "lib/strv.h"

/* Starts zeroed. */
struct stale_check {
	char *root; /* of the repository; NULL if git can write all of it */
	struct strv
	    before; /* what differed from the index before the command */
	bool has_listing;
};

/* Before a command runs. Awaits. */
void stale_check_begin(struct stale_check *check, const char *command);
/* After it: a warning that names the remedy, or NULL. Awaits. */
char *stale_check_finish(struct stale_check *check, const char *output);
