/*
 * script_finder.h - find the files that a configured command would run.
 *
 * Runs in:   discover and keeper.
 * Distrusts: the command.
 */
#pragma once

#include "lib/json.h"

struct script_finder {
	/* `runs`: it is the command, or the first operand of an interpreter. */
	void (*on_candidate)(
	    const struct script_finder *finder, const char *name, bool runs);
	void *arg;
	struct strv bases; /* directories for relative names; at least one */
	cJSON *variables;  /* owned; expanded in each word */
	char *previous; /* the last word that was no option; NULL at a start */
	bool module;    /* the last word was -m */
};

/* Ends with NULL. */
extern const char *const script_extensions[];
bool script_has_extension(const char *name);

/* Calls `on_candidate` for each word of shell text that may name a file. */
void script_finder_add_command(
    struct script_finder *finder, const char *command);
/* The same for one element of an argument vector. */
void script_finder_add_word(struct script_finder *finder, const char *word);
void script_finder_free(struct script_finder *finder);
