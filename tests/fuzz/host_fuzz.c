/*
 * host_fuzz.c - a host that is accepted has one meaning.
 *
 * Runs in:   libFuzzer.
 * Distrusts: the input.
 */

#include <arpa/inet.h>

#include "netproxy/dns.h"
#include "netproxy/upstream.h"
#include "tests/fuzz/fuzz.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped_free char *text = xstrndup((const char *)data, size);
	struct host h, again;
	struct in_addr number;
	struct upstream proxy;
	struct url u;
	scoped_buf struct buf response = {};
	scoped_strv struct strv names = {};

	if (host_parse(&h, (const char *)data, size)) {
		scoped_free char *shown = host_text(&h);

		if (!host_parse(&again, shown, strlen(shown)) ||
		    !str_eq(h.name, again.name) || h.port != again.port ||
		    !host_matches(text, &h))
			abort();
		/* The resolver must not take a name for an address. */
		if (!h.literal && inet_aton(h.name, &number))
			abort();
	}
	if (url_parse(&u, text) && u.host.port == 0)
		abort();
	/* A response is the header, the question and at most one record. */
	if (dns_answer(data, size, false, &response) &&
	    response.len > size + 16)
		abort();
	dns_find_aliases(text, &(struct host){ "192.0.2.1", 80, true }, &names);
	host_collect_urls(text, &names);
	upstream_bypassed(text, &(struct host){ "192.0.2.1", 80, true });
	upstream_parse(&proxy, text);
	buf_free(&proxy.user);
	buf_free(&proxy.password);
	return 0;
}
