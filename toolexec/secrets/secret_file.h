/*
 * secret_file.h - find the secrets in a workspace's .env and key files.
 *
 * Runs in:   secrets.
 * Distrusts: the file.
 */
#pragma once

#include "lib/mask.h"

/* Whether a file of this name may hold secrets. */
bool secret_file_matches(const char *name);
/* Adds the secrets in `text`, the content of the file `name`, to `found`. */
void secret_file_parse(
    const char *name, const char *text, struct mask_set *found);
