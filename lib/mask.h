/*
 * mask.h - replace known secret values in text.
 *
 * Runs in:   monitor, manage and the secrets executor.
 * Distrusts: the values and the text.
 */
#pragma once

#include "lib/json.h"

struct mask_value {
	const char *name; /* shown in the mask */
	const char *value;
	/*
	 * A value that could be an ordinary word or number is masked only
	 * between these two, as in "PIN=" and "". NULL `before` ignores it.
	 */
	const char *before, *after;
	bool permanent; /* MASK_PERMANENT_ONLY does not reveal it */
};

enum {
	MASK_PERMANENT_ONLY = 1, /* the user approved showing the rest */
	MASK_PAGED = 2,          /* the text may start inside a value */
};

/* Starts zeroed, and only grows. */
struct mask_set {
	struct mask_entry *entries;
	struct mask_anchor *anchors;
	uint32_t *buckets;
	size_t entry_count, anchor_count;
};

/* The values that this process keeps from the model. */
extern struct mask_set known_secrets;

/* Copies `v` into `set`, which may be NULL. */
void mask_add(struct mask_set *set, struct mask_value v);
void mask_set_free(struct mask_set *set);
/* The entries from index `first` on, as a list for mask_import(). */
NEVER_NULL cJSON *mask_export(const struct mask_set *set, size_t first);
void mask_import(struct mask_set *set, const cJSON *list);

/*
 * Replaces each value in `text` with "[masked secret " NAME "]". Also replaces
 * 20 or more consecutive bytes of a value, and the part of a value that touches
 * a tool's truncation notice. Returns whether `text` changed.
 */
bool mask_apply(struct mask_set *set, struct buf *text, unsigned flags);
/* The first mask in `text`, with its size in *length; or NULL. */
const char *mask_find(const char *text, size_t *length);
