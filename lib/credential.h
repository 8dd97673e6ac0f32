/*
 * credential.h - find and remove the credentials in a setting.
 *
 * Runs in:   monitor, manage and the secrets executor.
 * Distrusts: the setting's name and value.
 */
#pragma once

#include "lib/mask.h"

/*
 * Whether the whole `value` is a secret: `name` says so, or it is a token of a
 * well-known format. Booleans, paths and references to variables are not.
 */
bool credential_is_secret(const char *name, const char *value);
/* Whether `value` looks generated, and `name` is not that of an identifier. */
bool credential_is_random(const char *name, const char *value);
/*
 * A copy of `value` without the credentials embedded in it: the user and
 * password of a URL, and secret options or query parameters. Adds them to
 * `found`, which may be NULL.
 */
NEVER_NULL char *credential_strip(
    const char *name, const char *value, struct mask_set *found);
/* The same, but NULL if credential_is_secret(). */
char *credential_redact(
    const char *name, const char *value, struct mask_set *found);
/* credential_redact() for a git setting, whose `key` is "section.sub.name". */
char *credential_redact_git(
    const char *key, const char *value, struct mask_set *found);
/* Whether `value` is an absolute or "~/" path whose first component exists. */
bool credential_is_path(const char *value);
bool credential_is_boolean(const char *value);
