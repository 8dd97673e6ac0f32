/*
 * upstream.c - the user's own proxy, from HTTPS_PROXY and its kin.
 *
 * Runs in:   netproxy.
 * Distrusts: the proxy.
 */

#include "netproxy/upstream.h"

#include <strings.h>

#include "lib/text.h"
#include "netproxy/address.h"
#include "netproxy/http.h"
#include "netproxy/socks.h"

/* Either kind of SOCKS proxy resolves the name: this host may have no DNS. */
static const struct {
	const char *prefix;
	int kind, port;
} schemes[] = {
	{ "http://", UPSTREAM_HTTP, 80 },
	{ "socks5://", UPSTREAM_SOCKS, 1080 },
	{ "socks5h://", UPSTREAM_SOCKS, 1080 },
};

void
upstream_parse(struct upstream *u, const char *setting)
{
	scoped_free char *copy = xstrdup(setting ? setting : "");
	const char *at = text_trim(copy);
	int port = 80;

	*u = (struct upstream){ .kind = *at ? UPSTREAM_HTTP : UPSTREAM_NONE };
	if (!*at)
		return;
	for (size_t i = 0; i < COUNT(schemes); i++) {
		size_t len = strlen(schemes[i].prefix);

		if (strncasecmp(at, schemes[i].prefix, len) == 0) {
			u->kind = schemes[i].kind;
			port = schemes[i].port;
			at += len;
			break;
		}
	}
	if (strstr(at, "://")) {
		u->fault = "only http:// and socks5:// proxies are supported";
		return;
	}
	const char *sign = strrchr(at, '@');
	if (sign) {
		size_t len = (size_t)(sign - at), name = strcspn(at, ":");

		http_unescape(&u->user, at, name < len ? name : len);
		if (name < len)
			http_unescape(
			    &u->password, at + name + 1, len - name - 1);
		at = sign + 1;
	}
	if (!host_parse(&u->host, at, strcspn(at, "/")))
		u->fault = "its host or port is malformed";
	if (u->kind == UPSTREAM_SOCKS &&
	    (u->user.len > UINT8_MAX || u->password.len > UINT8_MAX))
		u->fault = "its user name or password is too long";
	u->host.port = u->host.port ? u->host.port : port;
}

bool
upstream_bypassed(const char *no_proxy, const struct host *h)
{
	scoped_strv struct strv entries = {};
	struct address a;
	bool literal = address_parse(&a, h->name);

	if (literal ? str_eq(address_kind(&a), "loopback")
	            : host_is_loopback(h))
		return true;
	strv_split(&entries, no_proxy, ", ;");
	strv_each (entry, &entries) {
		const char *name =
		    entry + (str_starts(entry, "*.") ? 2 : *entry == '.');
		scoped_free char *below = xformat("*.%s", name);

		if (host_matches(name, h) || host_matches(below, h) ||
		    (literal && address_within(&a, entry)))
			return true;
	}
	return false;
}

void
upstream_authorize(const struct upstream *u, struct buf *head)
{
	if (!u->user.len)
		return;
	scoped_free char *pair =
	    xformat("%s:%s", buf_str(&u->user), buf_str(&u->password));
	buf_puts(head, "Proxy-Authorization: Basic ");
	http_base64(head, pair, strlen(pair));
	buf_puts(head, "\r\n");
}

/* The status of the answer to a CONNECT, or 0. */
static long
http_tunnel(
    const struct upstream *u, const struct wire *w, const struct host *to)
{
	scoped_free char *where = host_text(to);
	scoped_buf struct buf out = {}, in = {};

	buf_printf(&out, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", where, where);
	upstream_authorize(u, &out);
	buf_puts(&out, "\r\n");
	if (!wire_write(w, out.data, out.len) || !wire_head(w, &in) ||
	    !str_starts(in.data, "HTTP/1."))
		return 0;
	return strtol(in.data + strcspn(in.data, " "), NULL, 10);
}

int
upstream_tunnel(const struct upstream *u, const struct wire *w,
    const struct host *to, char **err)
{
	if (u->kind == UPSTREAM_SOCKS) {
		int status = socks_request(w, to, &u->user, &u->password);

		if (status < 0)
			fail(err, "it %s",
			    status == -EACCES ? "refused the host or the login"
			                      : "could not connect");
		return status;
	}
	long status = http_tunnel(u, w, to);
	if (status / 100 == 2)
		return 0;
	if (status == 0)
		return fail(err, "it gave no HTTP answer");
	fail(err, "it answered %ld%s", status,
	    status != 407     ? ""
	        : u->user.len ? ": it refused the user name or password"
	                      : ": it wants http://USER:PASSWORD@HOST:PORT");
	return status == 403 || status == 407 ? -EACCES : -EPROTO;
}
