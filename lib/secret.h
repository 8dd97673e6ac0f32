/*
 * secret.h - recognise secrets and keep them out of records.
 *
 * Runs in:   every program.
 * Distrusts: every text given.
 */
#pragma once

#include "lib/json.h"

#define SECRET_MASK "[masked]"

/* Whether a variable, header, option or key of this name would hold one. */
bool secret_name(const char *name);
/* Whether `value` is too long or irregular to be an ordinary word or number. */
bool secret_is_distinctive(const char *value);
/* The length of the token of a well-known format that starts `s`, or 0. */
size_t secret_token_length(const char *s);
/* The first secret in `text` that its format or name shows, or NULL. */
const char *secret_find(const char *text, size_t *length);
/* Masks a model credential in records and tool results, unless it is short. */
void secret_learn(const char *value);
/*
 * A copy of `text` without learnt values, the values of secret names in the
 * environment or in the text, passwords in URLs, and tokens of well-known
 * shapes. Shell syntax is never masked, so a command cannot hide behind it.
 */
NEVER_NULL char *secret_mask(const char *text);
/* The same for each string in a tree, and for members with secret names. */
void secret_mask_json(cJSON *tree);
