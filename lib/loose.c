/*
 * loose.c - JSON from servers whose text may be broken.
 *
 * Runs in:   agentd and bridges.
 * Distrusts: every text parsed.
 */

#include "lib/loose.h"

#define ESCAPE 6 /* \uXXXX */

/* The code unit of the escape at `at`, or -1. */
static long
unit(const char *at, const char *end)
{
	char hex[5] = "";

	if (end - at < ESCAPE || at[0] != '\\' || at[1] != 'u')
		return -1;
	memcpy(hex, at + 2, 4);
	return strtol(hex, NULL, 16);
}

void
loose_mend(char *text, size_t len)
{
	static const char replacement[4] = { 'f', 'f', 'f', 'd' };
	const char *end = text + len;

	for (char *at = text;
	    at < end - 1 && (at = memchr(at, '\\', (size_t)(end - 1 - at)));
	    at += 2) {
		long u = unit(at, end);

		if (u >> 10 == 0x36 && unit(at + ESCAPE, end) >> 10 == 0x37)
			at += ESCAPE;
		else if (u == 0 || u >> 11 == 0x1b)
			memcpy(at + 2, replacement, sizeof(replacement));
	}
}

cJSON *
loose_parse(char *text, size_t len)
{
	loose_mend(text, len);
	return cJSON_ParseWithLength(text, len);
}
