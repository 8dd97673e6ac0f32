/*
 * net_test.c - host names, addresses and HTTP as netproxy reads them.
 *
 * Runs in:   tests.
 * Distrusts: nobody.
 */

#include "tests/unit/unit.h"

#include <arpa/inet.h>

#include "netproxy/address.h"
#include "netproxy/dns.h"
#include "netproxy/http.h"
#include "netproxy/upstream.h"

static struct host
host_of(const char *text)
{
	struct host h;

	assert_true(host_parse(&h, text, strlen(text)));
	return h;
}

TEST(hosts_have_one_spelling)
{
	static const char *const rows[][2] = {
		{ "Example.COM.:443", "example.com:443" },
		{ "a_b.test", "a_b.test" },
		{ "1e100.test", "1e100.test" },
		{ "192.0.2.1:80", "192.0.2.1:80" },
		{ "[0:0::1]:8080", "[::1]:8080" },
		{ "[::FFFF:7f00:1]", "127.0.0.1" },
	};

	for (size_t i = 0; i < COUNT(rows); i++) {
		struct host h = host_of(rows[i][0]);
		scoped_free char *text = host_text(&h);

		assert_string_equal(text, rows[i][1]);
	}
}

TEST(ambiguous_hosts_are_refused)
{
	static const char *const rows[] = { "", ".", "a..test", ".a.test",
		"a.test..", "-a.test", "a b.test", "a%2eb.test", "a.test/x",
		"u@a.test", "a.test\\b", "b\xc3\xbc.test",
		"a.test:", "a.test:0", "a.test:65536", "a.test:+80",
		"a.test:80:80", "a.test\r\n", "2130706433", "0x7f000001",
		"0x7f.1", "127.1", "0177.0.0.1", "1.2.3.256", "1.2.3.4.5",
		"a.0x", "::1", "[::1", "[::1]x", "[fe80::1%lo]", "[a.test]",
		"*.test" };
	char name[300];
	struct host h;

	for (size_t i = 0; i < COUNT(rows); i++)
		if (host_parse(&h, rows[i], strlen(rows[i])))
			die("accepted %s", rows[i]);
	assert_false(host_parse(&h, "a.test\0.b.test", 14));
	memset(name, 'a', sizeof(name));
	assert_true(host_parse(&h, name, 63));
	assert_false(host_parse(&h, name, 64));
	for (size_t i = 50; i < sizeof(name); i += 50)
		name[i] = '.';
	assert_true(host_parse(&h, name, HOST_NAME_LIMIT));
	assert_false(host_parse(&h, name, HOST_NAME_LIMIT + 1));
}

TEST(urls_name_one_host)
{
	static const char *const bad[] = { "a.test", "ftp://a.test", "http://",
		"http:///a.test", "http://a.test@b.test/",
		"http://a.test\\@b.test", "http://a.test/x y", " http://a.test",
		"http://a.test/\n" };
	struct url u;

	assert_true(url_parse(&u, "HTTPS://A.test?q=@b.test#x"));
	assert_string_equal(u.host.name, "a.test");
	assert_int_equal(u.host.port, 443);
	assert_string_equal(u.rest, "?q=@b.test#x");
	for (size_t i = 0; i < COUNT(bad); i++)
		if (url_parse(&u, bad[i]))
			die("accepted %s", bad[i]);
}

struct match {
	const char *pattern, *host;
	bool matches;
};

static void
check(bool (*fn)(const char *, const struct host *), const struct match *rows,
    size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct host h = host_of(rows[i].host);

		if (fn(rows[i].pattern, &h) != rows[i].matches)
			die("%s against %s", rows[i].pattern, rows[i].host);
	}
}

TEST(patterns_match_whole_labels)
{
	static const struct match rows[] = {
		{ "A.test", "a.test.:22", true },
		{ "a.test", "x.a.test:443", false },
		{ "a.test", "a.test.evil.test:443", false },
		{ "*.a.test", "x.y.a.test:443", true },
		{ "*.a.test", "a.test:443", false },
		{ "*.a.test", "xa.test:443", false },
		{ "a.test:443", "a.test:80", false },
		{ "*.a.test:443", "x.a.test:443", true },
		{ "*", "a.test:1", true },
		{ "*:443", "a.test:80", false },
		{ "*a.test", "xa.test:443", false },
		{ "*.0.0.1", "127.0.0.1:443", false },
		{ "", "a.test:443", false },
	};

	check(host_matches, rows, COUNT(rows));
}

TEST(no_proxy_is_read_as_curl_reads_it)
{
	static const struct match rows[] = {
		{ "", "a.test:443", false },
		{ "", "localhost:80", true },
		{ "", "127.0.0.9:80", true },
		{ "*", "a.test:443", true },
		{ "b.test, A.test", "x.a.test:443", true },
		{ ".a.test", "a.test:443", true },
		{ "*.a.test", "x.a.test:443", true },
		{ "a.test", "xa.test:443", false },
		{ "a.test:80", "a.test:443", false },
		{ "10.0.0.0/8", "10.9.8.7:443", true },
		{ "10.0.0.0/8", "11.0.0.0:443", false },
		{ "10.0.0.0/", "11.0.0.0:443", false },
		{ "fd00::1", "[fd00::1]:443", true },
	};

	check(upstream_bypassed, rows, COUNT(rows));
}

TEST(addresses_are_classed)
{
	static const char *const rows[][2] = {
		{ "0.0.0.0", "loopback" },
		{ "127.255.0.1", "loopback" },
		{ "::", "loopback" },
		{ "::1", "loopback" },
		{ "::ffff:127.0.0.1", "loopback" },
		{ "10.0.0.1", "private" },
		{ "172.15.255.255", NULL },
		{ "172.16.0.0", "private" },
		{ "172.31.255.255", "private" },
		{ "172.32.0.0", NULL },
		{ "192.168.1.1", "private" },
		{ "100.100.100.200", "private" },
		{ "fd00:ec2::254", "private" },
		{ "169.254.169.254", "link-local" },
		{ "fe80::1", "link-local" },
		{ "64:ff9b::a9fe:a9fe", "link-local" },
		{ "2002:a00:1::", "private" },
		{ "64:ff9b::c000:201", NULL },
		{ "::10.0.0.1", "reserved" },
		{ "ff02::1", "reserved" },
		{ "255.255.255.255", "reserved" },
		{ "192.0.2.1", NULL },
		{ "2001:db8::1", NULL },
	};

	for (size_t i = 0; i < COUNT(rows); i++) {
		struct address a;

		assert_true(address_parse(&a, rows[i][0]));
		const char *kind = address_kind(&a);
		if (kind != rows[i][1] && !str_eq(kind, rows[i][1]))
			die("%s is %s", rows[i][0], kind ? kind : "public");
	}
}

TEST(proxy_settings_carry_credentials)
{
	scoped_buf struct buf line = {};
	struct upstream u;

	upstream_parse(&u, " HTTP://me:p%40ss@Proxy.test:3128/ ");
	assert_null(u.fault);
	assert_string_equal(u.host.name, "proxy.test");
	assert_int_equal(u.host.port, 3128);
	upstream_authorize(&u, &line);
	assert_string_equal(
	    line.data, "Proxy-Authorization: Basic bWU6cEBzcw==\r\n");
	buf_free(&u.user);
	buf_free(&u.password);
	upstream_parse(&u, "https://proxy.test");
	assert_non_null(u.fault);
}

/* How much of `rest` is the body, fed `step` bytes at a time; -1 if refused. */
static ssize_t
body_length(const char *fields, const char *rest, size_t step)
{
	scoped_free char *head = xformat("POST / HTTP/1.1\r\n%s\r\n", fields);
	struct http_request r;
	struct http_body body;
	ssize_t total = 0;

	if (!http_parse(&r, head, strlen(head)) || !http_body_start(&body, &r))
		return -1;
	for (size_t at = 0, len = strlen(rest); at < len; at += step) {
		ssize_t n = http_body_take(
		    &body, rest + at, step < len - at ? step : len - at);

		if (n < 0)
			return -1;
		total += n;
	}
	return total;
}

TEST(a_body_ends_in_one_place)
{
#define CHUNKED "Transfer-Encoding: chunked\r\n"
	static const struct {
		const char *fields, *rest;
		ssize_t length;
	} rows[] = {
		{ "", "GET", 0 },
		{ "content-length: 2 \r\n", "abGET", 2 },
		{ CHUNKED, "A\r\n0123456789\r\n1\r\nx\r\n0\r\n\r\nGET", 26 },
		{ CHUNKED, "1\r\nxy\r\n", -1 },
		{ CHUNKED, "1;x\r\n", -1 },
		{ CHUNKED, "\r\n", -1 },
		{ CHUNKED, "10000000000000000\r\n", -1 },
		{ CHUNKED "Content-Length: 1\r\n", "", -1 },
		{ "Transfer-Encoding: gzip, chunked\r\n", "", -1 },
		{ "Content-Length: 1\r\nContent-Length: 1\r\n", "", -1 },
		{ "Content-Length: -1\r\n", "", -1 },
		{ "Content-Length : 1\r\n", "", -1 },
		{ "A: b\r\n Content-Length: 1\r\n", "", -1 },
		{ "A: b\nContent-Length: 1\r\n", "", -1 },
	};

	for (size_t i = 0; i < COUNT(rows); i++)
		for (size_t step = 1; step < 32; step++)
			if (body_length(rows[i].fields, rows[i].rest, step) !=
			    rows[i].length)
				die("row %zu, step %zu", i, step);
}

TEST(loopback_spellings_are_one_host)
{
	static const struct {
		const char *host;
		bool is_loopback, is_named;
	} rows[] = { { "localhost:80", true, true },
		{ "app.localhost:80", true, true },
		{ "0.0.0.0:80", true, true }, { "[::]:80", true, true },
		{ "[::1]:80", true, true },
		{ "[::ffff:0.0.0.0]:80", true, true },
		{ "127.0.0.2:80", true, false },
		{ "localhost:81", true, false },
		{ "127.0.0.1.example.com:80", false, false },
		{ "notlocalhost:80", false, false } };
	scoped_strv struct strv patterns = {};

	strv_split(&patterns, "* *.example.com 127.0.0.1:80", " ");
	for (size_t i = 0; i < COUNT(rows); i++) {
		struct host h = host_of(rows[i].host);

		assert_int_equal(host_is_loopback(&h), rows[i].is_loopback);
		assert_int_equal(
		    host_is_named(&patterns, &h), rows[i].is_named);
	}
}

TEST(urls_are_collected_from_text)
{
	scoped_strv struct strv hosts = {};

	host_collect_urls("curl 'HTTPS://A.test/x' postgres://me:p,w@db.test/x "
	                  "(amqp://q.test) http://[::1]:8080;file:///etc ://b "
	                  "https://a.test https://$HOST/ http://c.test?u=x@y",
	    &hosts);
	assert_made(strv_join(&hosts, " "),
	    "a.test:443 db.test:5432 q.test [::1]:8080 c.test:80");
}

static void
encode_query(struct buf *query, const char *name, uint8_t type)
{
	scoped_strv struct strv labels = {};

	buf_add(query, "id\1\0\0\1\0\0\0\0\0\0", 12);
	strv_split(&labels, name, ".");
	strv_each (label, &labels)
		buf_printf(query, "%c%s", (int)strlen(label), label);
	buf_add(query, (uint8_t[]){ 0, 0, type, 0, 1 }, 5);
}

/* Returns the response code; `address` is "" if there is no record. */
static int
resolve_name(const char *name, uint8_t type, struct host *address)
{
	scoped_buf struct buf query = {}, response = {};

	*address = (struct host){ .literal = true };
	encode_query(&query, name, type);
	assert_true(
	    dns_answer((uint8_t *)query.data, query.len, false, &response));
	if (response.data[7])
		inet_ntop(AF_INET, response.data + response.len - 4,
		    address->name, sizeof(address->name));
	return response.data[3] & 0xf;
}

TEST(only_host_names_get_synthetic_addresses)
{
	static const char *const absent[] = { "a.invalid", "a b.test", "a:80",
		"192.0.2.1", "0x7f.1", "1.2.0.192.in-addr.arpa", "" };
	struct host address;

	for (size_t i = 0; i < COUNT(absent); i++)
		assert_int_equal(resolve_name(absent[i], 1, &address), 3);
	assert_int_equal(resolve_name("example.com", 28, &address), 0);
	assert_string_equal(address.name, "");
	assert_int_equal(resolve_name("app.localhost", 1, &address), 0);
	assert_string_equal(address.name, "127.0.0.1");
}

/* So many names collide in the hash, and each must still get its own address.
 */
TEST(synthetic_addresses_map_back_to_their_names)
{
	for (size_t i = 0; i < 3000; i++) {
		size_t number = random_below(2000);
		scoped_free char *name = xformat("Host%zu.test", number);
		scoped_free char *expected = xformat("host%zu.test", number);
		struct host address;

		assert_int_equal(resolve_name(name, 1, &address), 0);
		assert_true(str_starts(address.name, "198.1"));
		dns_restore_name(&address);
		assert_string_equal(address.name, expected);
	}
}

TEST(a_damaged_query_is_dropped_or_echoed)
{
	for (size_t i = 0; i < 50000; i++) {
		scoped_buf struct buf query = {}, response = {};

		encode_query(&query, "www.example.com", 28);
		for (size_t n = random_below(3); n; n--)
			query.data[random_below(query.len)] =
			    (char)random_below(256);
		size_t length = query.len - random_below(2) * random_below(32);
		/* An exact allocation lets ASan see a read past the end. */
		scoped_free uint8_t *bytes = xalloc(length);
		memcpy(bytes, query.data, length);
		if (!dns_answer(bytes, length, true, &response))
			continue;
		assert_in_range(response.len, 17, length);
		assert_memory_equal(response.data, bytes, 2);
		assert_memory_equal(
		    response.data + 12, bytes + 12, response.len - 12);
	}
}

TEST(aliases_come_from_matching_lines)
{
	scoped_strv struct strv names = {};
	struct host address = host_of("192.0.2.1:80");

	dns_find_aliases("192.0.2.1\ta b # c\n#192.0.2.1 d\n192.0.2.11 e\n"
	                 "bad f\n 192.0.2.1 g",
	    &address, &names);
	assert_made(strv_join(&names, " "), "a b g");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hosts_have_one_spelling),
		cmocka_unit_test(ambiguous_hosts_are_refused),
		cmocka_unit_test(urls_name_one_host),
		cmocka_unit_test(patterns_match_whole_labels),
		cmocka_unit_test(no_proxy_is_read_as_curl_reads_it),
		cmocka_unit_test(addresses_are_classed),
		cmocka_unit_test(proxy_settings_carry_credentials),
		cmocka_unit_test(a_body_ends_in_one_place),
		cmocka_unit_test(loopback_spellings_are_one_host),
		cmocka_unit_test(urls_are_collected_from_text),
		cmocka_unit_test(only_host_names_get_synthetic_addresses),
		cmocka_unit_test(synthetic_addresses_map_back_to_their_names),
		cmocka_unit_test(a_damaged_query_is_dropped_or_echoed),
		cmocka_unit_test(aliases_come_from_matching_lines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
