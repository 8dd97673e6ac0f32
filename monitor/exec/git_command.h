/*
 * git_command.h - recognise shell text that runs nothing but git.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the text, which the model wrote.
 */
#pragma once

#include "lib/strv.h"

struct git_command {
	/* Only git, with options that run nothing, and read-only commands. */
	bool only_git;
	/* That, and what git writes in FETCH_HEAD or a clone is genuine. */
	bool fetches;
	/* That, and nothing in it prints or copies an unmodified file. */
	bool skips_unmodified;
};

/* `text` may be NULL. It starts in `cwd` and must stay within `trees`. */
struct git_command git_command_classify(
    const char *text, const char *cwd, const struct strv *trees);
