/*
 * loose.h - JSON from servers whose text may be broken.
 *
 * Runs in:   agentd and bridges.
 * Distrusts: every text parsed.
 */
#pragma once

#include "lib/json.h"

/* Turns escapes for NUL and for half a surrogate pair into U+FFFD. */
void loose_mend(char *text, size_t len);
/*
 * Mends and parses. NULL if it is not JSON. Strings may still be invalid UTF-8
 * and keys may repeat, so this is not for anything that a decision rests on.
 */
cJSON *loose_parse(char *text, size_t len);
