/*
 * host.h - the one strict reading of host names and URLs.
 *
 * Runs in:   every program.
 * Distrusts: every name given.
 */
#pragma once

#include "lib/strv.h"

#define HOST_NAME_LIMIT 253

/*
 * `name` is canonical: a DNS name in lower case with no final dot, a dotted
 * quad, or an IPv6 address without brackets. Spellings that resolvers read in
 * different ways (0x7f.1, 2130706433, %-escapes, zones, Unicode) are refused.
 */
struct host {
	char name[HOST_NAME_LIMIT + 1];
	int port;     /* 0 if none was given */
	bool literal; /* an address, not a name */
};

struct url {
	struct host host; /* its port is never 0 */
	bool tls;         /* https */
	const char *rest; /* borrowed: "", or from the first "/", "?" or "#" */
};

/* Reads "name", "name:port", "[v6]" or "[v6]:port". */
MUST_CHECK bool host_parse(struct host *h, const char *text, size_t len);
/* Reads an http or https URL with no user name, space or control in it. */
MUST_CHECK bool url_parse(struct url *u, const char *text);
/* "name:port", or just the name for port 0; IPv6 in brackets. */
NEVER_NULL char *host_text(const struct host *h);
/* True for localhost, *.localhost, 127.0.0.0/8, ::1, 0.0.0.0 and ::. */
bool host_is_loopback(const struct host *h);
/*
 * Adds "host:port" once for each SCHEME://[user[:password]@]host[:port] in
 * `text`; just "host" if there is no port and the scheme has no default one.
 */
void host_collect_urls(const char *text, struct strv *hosts);

/*
 * A pattern is "name" or "*.domain" (names below it, not the domain itself), or
 * "*" for any host; each may end in ":port". One that is not valid matches
 * nothing.
 */
bool host_pattern_valid(const char *pattern);
bool host_matches(const char *pattern, const struct host *h);
bool host_listed(const struct strv *patterns, const struct host *h);
/*
 * Whether a pattern without a wildcard matches. localhost, *.localhost,
 * 127.0.0.1, ::1, 0.0.0.0 and :: are one host.
 */
bool host_is_named(const struct strv *patterns, const struct host *h);
/* Replaces each of those spellings with "localhost". */
void host_normalize_loopback(struct host *h);
