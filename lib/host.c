/*
 * host.c - the one strict reading of host names and URLs.
 *
 * Runs in:   every program.
 * Distrusts: every name given.
 */

#include "lib/host.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#define LABEL_MAX 63
#define DIGITS "0123456789"
#define LABEL_BYTES "abcdefghijklmnopqrstuvwxyz-_" DIGITS

static bool
parse_port(struct host *h, const char *at, const char *end)
{
	if (at == end)
		return true;
	if (*at++ != ':' || end - at > 5)
		return false;
	for (; at < end; at++) {
		if (*at < '0' || *at > '9')
			return false;
		h->port = h->port * 10 + (*at - '0');
	}
	return h->port > 0 && h->port <= UINT16_MAX;
}

/* An IPv4 address in IPv6 clothes becomes itself, so that rules see it. */
static bool
canonical_v6(struct host *h)
{
	struct in6_addr a;

	if (inet_pton(AF_INET6, h->name, &a) != 1)
		return false;
	h->literal = true;
	if (IN6_IS_ADDR_V4MAPPED(&a))
		return inet_ntop(AF_INET, a.s6_addr + 12, h->name,
		           sizeof(h->name)) != NULL;
	return inet_ntop(AF_INET6, &a, h->name, sizeof(h->name)) != NULL;
}

static bool
dotted_quad(const char *s)
{
	for (int i = 0; i < 4; i++) {
		size_t n = strspn(s, DIGITS);

		if (n == 0 || n > 3 || (n > 1 && *s == '0') ||
		    strtol(s, NULL, 10) > UINT8_MAX ||
		    s[n] != (i < 3 ? '.' : 0))
			return false;
		s += n + 1;
	}
	return true;
}

static bool
valid_name(struct host *h)
{
	const char *label = h->name;

	for (;;) {
		size_t n = strspn(label, LABEL_BYTES);

		if (n == 0 || n > LABEL_MAX || *label == '-' ||
		    (label[n] && label[n] != '.'))
			return false;
		if (!label[n])
			break;
		label += n + 1;
	}
	/* Resolvers take a name that ends in a number for an address. */
	h->literal = !label[strspn(label, DIGITS)] ||
	    (str_starts(label, "0x") &&
	        !label[2 + strspn(label + 2, DIGITS "abcdef")]);
	return !h->literal || dotted_quad(h->name);
}

bool
host_parse(struct host *h, const char *text, size_t len)
{
	const char *end = text + len;
	bool v6 = len && *text == '[';
	const char *stop = memchr(text, v6 ? ']' : ':', len);

	*h = (struct host){};
	if ((v6 && !stop) || memchr(text, '\0', len))
		return false;
	stop = stop ? stop : end;
	if (!parse_port(h, stop + v6, end))
		return false;
	text += v6;
	if (!v6 && stop > text && stop[-1] == '.')
		stop--;
	if (stop - text > HOST_NAME_LIMIT)
		return false;
	for (char *out = h->name; text < stop; text++)
		*out++ =
		    (char)(*text >= 'A' && *text <= 'Z' ? *text + 32 : *text);
	return v6 ? !strchr(h->name, '%') && canonical_v6(h) : valid_name(h);
}

bool
url_parse(struct url *u, const char *text)
{
	*u = (struct url){ .tls = strncasecmp(text, "https://", 8) == 0 };
	if (!u->tls && strncasecmp(text, "http://", 7) != 0)
		return false;
	for (const char *at = text; *at; at++)
		if ((unsigned char)*at <= ' ' || *at == 0x7f)
			return false;
	text += u->tls ? 8 : 7;
	size_t len = strcspn(text, "/?#");
	if (!host_parse(&u->host, text, len))
		return false;
	if (u->host.port == 0)
		u->host.port = u->tls ? 443 : 80;
	u->rest = text + len;
	return true;
}

char *
host_text(const struct host *h)
{
	char port[16] = "";

	if (h->port)
		snprintf(port, sizeof(port), ":%d", h->port);
	return strchr(h->name, ':') ? xformat("[%s]%s", h->name, port)
	                            : xformat("%s%s", h->name, port);
}

bool
host_is_loopback(const struct host *h)
{
	if (!h->literal)
		return str_eq(h->name, "localhost") ||
		    str_ends(h->name, ".localhost");
	return str_starts(h->name, "127.") || str_eq(h->name, "0.0.0.0") ||
	    str_eq(h->name, "::1") || str_eq(h->name, "::");
}

/* Returns 0 if the scheme's default port is unknown. */
static int
get_default_port(const char *scheme, size_t length)
{
	static const struct {
		const char *scheme;
		int port;
	} defaults[] = { { "http", 80 }, { "https", 443 }, { "ws", 80 },
		{ "wss", 443 }, { "ssh", 22 }, { "git", 9418 },
		{ "postgres", 5432 }, { "postgresql", 5432 }, { "mysql", 3306 },
		{ "redis", 6379 }, { "mongodb", 27017 } };

	for (size_t i = 0; i < COUNT(defaults); i++)
		if (strlen(defaults[i].scheme) == length &&
		    strncasecmp(scheme, defaults[i].scheme, length) == 0)
			return defaults[i].port;
	return 0;
}

void
host_collect_urls(const char *text, struct strv *hosts)
{
	for (const char *at = text; (at = strstr(at, "://")); at += 3) {
		const char *scheme = at, *start = at + 3;
		const char *end = start + strcspn(start, "/?#\\\"'`<> \t\r\n");
		struct host h;

		while (scheme > text && isalnum((unsigned char)scheme[-1]))
			scheme--;
		for (const char *c = start; c < end; c++)
			if (*c == '@')
				start = c + 1;
		size_t length = strcspn(start, ",;)|&}");
		if (length > (size_t)(end - start))
			length = (size_t)(end - start);
		if (scheme == at || !host_parse(&h, start, length))
			continue;
		if (!h.port)
			h.port =
			    get_default_port(scheme, (size_t)(at - scheme));
		scoped_free char *host = host_text(&h);
		if (!strv_has(hosts, host))
			strv_add(hosts, host);
	}
}

enum reach { INVALID, EXACT, BELOW, ANY };

static enum reach
parse_pattern(struct host *h, const char *pattern)
{
	size_t len = strlen(pattern);

	*h = (struct host){};
	if (*pattern != '*')
		return host_parse(h, pattern, len) ? EXACT : INVALID;
	if (pattern[1] != '.')
		return parse_port(h, pattern + 1, pattern + len) ? ANY
		                                                 : INVALID;
	return host_parse(h, pattern + 2, len - 2) && !h->literal ? BELOW
	                                                          : INVALID;
}

bool
host_pattern_valid(const char *pattern)
{
	struct host h;

	return parse_pattern(&h, pattern) != INVALID;
}

bool
host_matches(const char *pattern, const struct host *h)
{
	struct host want;
	enum reach reach = parse_pattern(&want, pattern);
	size_t len = strlen(h->name), tail = strlen(want.name);

	if (reach == INVALID || (want.port && want.port != h->port))
		return false;
	if (reach == BELOW)
		return len > tail && h->name[len - tail - 1] == '.' &&
		    str_ends(h->name, want.name);
	return reach == ANY || str_eq(h->name, want.name);
}

bool
host_listed(const struct strv *patterns, const struct host *h)
{
	strv_each (pattern, patterns)
		if (host_matches(pattern, h))
			return true;
	return false;
}

void
host_normalize_loopback(struct host *h)
{
	bool is_other_address = h->literal && str_starts(h->name, "127.") &&
	    !str_eq(h->name, "127.0.0.1");

	if (host_is_loopback(h) && !is_other_address)
		*h = (struct host){ .name = "localhost", .port = h->port };
}

bool
host_is_named(const struct strv *patterns, const struct host *h)
{
	struct host actual = *h, named;

	host_normalize_loopback(&actual);
	strv_each (pattern, patterns) {
		if (parse_pattern(&named, pattern) != EXACT)
			continue;
		host_normalize_loopback(&named);
		if (str_eq(named.name, actual.name) &&
		    (!named.port || named.port == actual.port))
			return true;
	}
	return false;
}
