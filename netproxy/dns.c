/*
 * dns.c - a stub resolver that gives each name a synthetic address.
 *
 * Runs in:   netproxy.
 * Distrusts: the queries.
 */

/*
 * A query never leaves this process. When the command connects to the address,
 * the name is checked like any other, and only then looked up.
 */
#include "netproxy/dns.h"

#include <arpa/inet.h>

#include "netproxy/address.h"

#define HEADER_SIZE 12
#define LABEL_MAX 63
#define TYPE_A 1
#define CLASS_IN 1
#define NAMES_MAX 4096
/* 198.18.0.0/15 is reserved for benchmarks (RFC 2544). */
#define SYNTHETIC_BASE 0xc6120000U
#define SYNTHETIC_COUNT (1U << 17)

enum response_code { NOERROR = 0, SERVFAIL = 2, NXDOMAIN = 3, REFUSED = 5 };

struct query {
	char name[HOST_NAME_LIMIT + 2];
	size_t name_length;
	size_t end; /* the offset after the question */
	bool is_host_name, is_type_a;
};

static struct mapping {
	char *name;
	uint32_t address;
} mappings[NAMES_MAX];
static size_t mapping_count;

static const char *
find_name(uint32_t address)
{
	for (size_t i = 0; i < mapping_count; i++)
		if (mappings[i].address == address)
			return mappings[i].name;
	return NULL;
}

/*
 * Returns 0 if the table is full. The address is a hash of the name, so one
 * saved by an earlier job is unlikely to mean another host in this one.
 */
static uint32_t
assign_address(const char *name)
{
	uint32_t hash = 2166136261U; /* FNV-1a */

	for (const char *c = name; *c; c++)
		hash = (hash ^ (uint8_t)*c) * 16777619U;
	for (;; hash++) {
		uint32_t address = SYNTHETIC_BASE + hash % SYNTHETIC_COUNT;
		const char *owner = find_name(address);

		if (str_eq(owner, name))
			return address;
		if (owner)
			continue;
		if (mapping_count == NAMES_MAX)
			return 0;
		mappings[mapping_count++] =
		    (struct mapping){ xstrdup(name), address };
		return address;
	}
}

static unsigned
get_u16(const uint8_t *bytes)
{
	return (unsigned)bytes[0] << 8 | bytes[1];
}

static bool
parse_query(struct query *query, const uint8_t *bytes, size_t length)
{
	size_t at = HEADER_SIZE;

	*query = (struct query){ .is_host_name = true };
	/* Not a response, opcode QUERY, one question. */
	if (length <= HEADER_SIZE || bytes[2] & 0xf8 || get_u16(bytes + 4) != 1)
		return false;
	for (size_t size; (size = bytes[at++]); at += size) {
		if (size > LABEL_MAX || size >= length - at ||
		    query->name_length + size >= sizeof(query->name) - 1)
			return false;
		if (memchr(bytes + at, '.', size))
			query->is_host_name = false;
		memcpy(query->name + query->name_length, bytes + at, size);
		query->name_length += size;
		query->name[query->name_length++] = '.';
	}
	if (length - at < 4)
		return false;
	query->is_type_a = get_u16(bytes + at) == TYPE_A &&
	    get_u16(bytes + at + 2) == CLASS_IN;
	query->end = at + 4;
	return true;
}

bool
dns_is_this_machine(const struct host *host)
{
	char name[HOST_NAME_LIMIT + 1] = "";

	return host_is_loopback(host) ||
	    (gethostname(name, sizeof(name) - 1) == 0 && *name != '*' &&
	        host_matches(name, host));
}

/* Sets *address if the response has an A record. */
static enum response_code
resolve_query(const struct query *query, uint32_t *address)
{
	struct host host;

	if (!query->is_host_name ||
	    !host_parse(&host, query->name, query->name_length) ||
	    host.literal || str_ends(host.name, ".invalid") ||
	    str_ends(host.name, ".in-addr.arpa") ||
	    str_ends(host.name, ".ip6.arpa"))
		return NXDOMAIN;
	if (!query->is_type_a)
		return NOERROR;
	*address = dns_is_this_machine(&host) ? INADDR_LOOPBACK
	                                      : assign_address(host.name);
	return *address ? NOERROR : SERVFAIL;
}

bool
dns_answer(
    const uint8_t *bytes, size_t length, bool refuses, struct buf *response)
{
	/* A pointer to the question's name, A, IN, a TTL of 60 s, 4 bytes. */
	static const uint8_t record[] = { 0xc0, HEADER_SIZE, 0, TYPE_A, 0,
		CLASS_IN, 0, 0, 0, 60, 0, 4 };
	struct query query;
	uint32_t address = 0;

	if (!parse_query(&query, bytes, length))
		return false;
	enum response_code code =
	    refuses ? REFUSED : resolve_query(&query, &address);
	/* QR and the query's RD; RA and the code; the counts. */
	const uint8_t header[HEADER_SIZE] = { bytes[0], bytes[1],
		0x80 | (bytes[2] & 1), 0x80 | code, 0, 1, 0, address != 0 };
	buf_add(response, header, sizeof(header));
	buf_add(response, bytes + HEADER_SIZE, query.end - HEADER_SIZE);
	if (address) {
		address = htonl(address);
		buf_add(response, record, sizeof(record));
		buf_add(response, &address, sizeof(address));
	}
	return true;
}

void
dns_restore_name(struct host *host)
{
	struct in_addr address;
	const char *name = inet_pton(AF_INET, host->name, &address) == 1
	    ? find_name(ntohl(address.s_addr))
	    : NULL;

	if (name) {
		memcpy(host->name, name, strlen(name) + 1);
		host->literal = false;
	}
}

void
dns_find_aliases(const char *text, const struct host *host, struct strv *names)
{
	scoped_strv struct strv lines = {};

	strv_split(&lines, text, "\n");
	strv_each (line, &lines) {
		scoped_strv struct strv fields = {};
		struct address address;

		line[strcspn(line, "#")] = '\0';
		strv_split(&fields, line, " \t");
		if (!fields.count || !address_parse(&address, fields.at[0]) ||
		    !address_within(&address, host->name))
			continue;
		for (size_t i = 1; i < fields.count; i++)
			strv_add(names, fields.at[i]);
	}
}
