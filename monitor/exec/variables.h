/*
 * variables.h - the allowlist of environment variables.
 *
 * Runs in:   monitor and manage.
 * Distrusts: nobody.
 */
#pragma once

/* Whether build tools read it. The caller still checks for a secret name. */
bool variable_is_known(const char *name);
/* Whether `value` is empty, a boolean, a number or a list of paths. */
bool variable_is_plain(const char *value);
/* Whether a desktop, terminal or shell set it, so that no build misses it. */
bool variable_is_session_state(const char *name);
