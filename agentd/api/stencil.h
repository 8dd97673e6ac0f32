/*
 * stencil.h - parse only what one event of a stream changes in the last.
 *
 * Runs in:   agentd.
 * Distrusts: every text parsed.
 */
#pragma once

#include "lib/json.h"

/* An event, and where its strings and numbers stand. Starts zeroed. */
struct stencil {
	struct buf text; /* empty if the next event cannot use it */
	cJSON *tree;
	struct slot {
		size_t start, end; /* in `text` */
		cJSON *node;
		bool changed; /* the node no longer holds what `text` says */
	} slots[32];
	size_t count;
};

/* What loose_parse() would give. The stencil keeps it until the next call. */
const cJSON *stencil_parse(struct stencil *t, char *text, size_t len);
void stencil_free(struct stencil *t);
