/*
 * address.c - which addresses are not on the public Internet.
 *
 * Runs in:   netproxy.
 * Distrusts: the resolver.
 */

#include "netproxy/address.h"

#include <arpa/inet.h>

#define V4_AT 12
#define V4_MAPPED { [10] = 0xff, [11] = 0xff }

/* The first row that matches decides. */
static const struct {
	const char *range, *kind;
	int v4_at; /* where it embeds an IPv4 address, which then decides */
} ranges[] = {
	{ "0.0.0.0/8", "loopback", 0 }, /* reaches this host */
	{ "10.0.0.0/8", "private", 0 },
	{ "100.64.0.0/10", "private", 0 },
	{ "127.0.0.0/8", "loopback", 0 },
	{ "168.63.129.16/32", "link-local", 0 }, /* Azure's host agent */
	{ "169.254.0.0/16", "link-local", 0 },
	{ "172.16.0.0/12", "private", 0 },
	{ "192.0.0.0/24", "reserved", 0 },
	{ "192.168.0.0/16", "private", 0 },
	{ "198.18.0.0/15", "reserved", 0 },
	{ "224.0.0.0/3", "reserved", 0 }, /* multicast and broadcast too */
	{ "0.0.0.0/0", NULL, 0 },
	{ "::/127", "loopback", 0 },
	{ "64:ff9b::/96", NULL, V4_AT }, /* NAT64 */
	{ "2001::/32", "reserved", 0 },  /* Teredo */
	{ "2002::/16", NULL, 2 },        /* 6to4 */
	{ "2000::/3", NULL, 0 },
	{ "fc00::/7", "private", 0 },
	{ "fe80::/10", "link-local", 0 },
};

bool
address_parse(struct address *a, const char *text)
{
	*a = (struct address){ V4_MAPPED };
	return inet_pton(AF_INET, text, a->bytes + V4_AT) == 1 ||
	    inet_pton(AF_INET6, text, a->bytes) == 1;
}

bool
address_is_v4(const struct address *a)
{
	static const struct address mapped = { V4_MAPPED };

	return memcmp(a->bytes, mapped.bytes, V4_AT) == 0;
}

struct host
address_host(const struct address *a, int port)
{
	struct host h = { .port = port, .literal = true };
	bool v4 = address_is_v4(a);

	inet_ntop(v4 ? AF_INET : AF_INET6, a->bytes + (v4 ? V4_AT : 0), h.name,
	    sizeof(h.name));
	return h;
}

bool
address_within(const struct address *a, const char *range)
{
	size_t len = strcspn(range, "/");
	scoped_free char *first = xstrndup(range, len);
	struct address base;
	long bits = 128;
	char *end = NULL;

	if (!address_parse(&base, first))
		return false;
	if (range[len]) {
		long most = strchr(first, ':') ? 128 : 32;

		bits = strtol(range + len + 1, &end, 10);
		if (*end || end == range + len + 1 || bits < 0 || bits > most)
			return false;
		bits += 128 - most;
	}
	for (long i = 0; i < bits; i++)
		if ((a->bytes[i / 8] ^ base.bytes[i / 8]) & (0x80 >> i % 8))
			return false;
	return true;
}

const char *
address_kind(const struct address *a)
{
	for (size_t i = 0; i < COUNT(ranges); i++) {
		struct address inner = { V4_MAPPED };

		if (!address_within(a, ranges[i].range))
			continue;
		if (!ranges[i].v4_at)
			return ranges[i].kind;
		memcpy(inner.bytes + V4_AT, a->bytes + ranges[i].v4_at, 4);
		return address_kind(&inner);
	}
	return "reserved";
}

struct address
address_get_loopback(bool is_v4)
{
	return is_v4 ? (struct address){ { [10] = 0xff, 0xff, 127, 0, 0, 1 } }
	             : (struct address){ { [15] = 1 } };
}

bool
address_is_unspecified(const struct address *a)
{
	return address_within(a, address_is_v4(a) ? "0.0.0.0" : "::");
}

struct address
address_replace_unspecified(const struct address *a)
{
	return address_is_unspecified(a)
	    ? address_get_loopback(address_is_v4(a))
	    : *a;
}
