/*
 * route.c - the one way out: decide, connect, record.
 *
 * Runs in:   netproxy, in a fiber.
 * Distrusts: the host asked for.
 */

#include "netproxy/route.h"

#include "lib/fiber.h"
#include "netproxy/connect.h"
#include "netproxy/loopback.h"
#include "netproxy/uplink.h"

static struct strv hosts;
static struct strv approved; /* the monitor's last answer was yes */
static struct upstream for_tunnels, for_plain;
static const char *no_proxy;
static bool any_private, listed_private, may_ask;

void
route_setup(const cJSON *setup)
{
	json_strings(json_get(setup, "hosts"), &hosts);
	any_private = json_bool(setup, "private", false);
	may_ask = json_bool(setup, "ask", false);
	/* A person wrote a proxy's list; the model chose a web job's host. */
	listed_private = json_bool(setup, "proxy", false);
	upstream_parse(&for_tunnels, json_str(setup, "https_proxy"));
	upstream_parse(&for_plain, json_str(setup, "http_proxy"));
	no_proxy = json_text(setup, "no_proxy");
}

static bool
is_listed(const struct host *to)
{
	return host_listed(&hosts, to) || host_is_named(&hosts, to);
}

bool
route_is_closed(void)
{
	return !hosts.count && !may_ask;
}

static bool
is_configured(const struct host *to)
{
	scoped_free char *where = host_text(to);

	return may_ask && uplink_ask(NET_CHECK, NULL, where, NULL, NULL);
}

bool
route_is_preapproved(const struct host *to)
{
	return is_listed(to) || host_is_named(&approved, to) ||
	    is_configured(to);
}

/*
 * `name` is "", or the host that resolves to `to`. An approval can be revoked,
 * so the monitor decides each connection, except while it is busy asking about
 * another host.
 */
static bool
ask_monitor(const struct host *to, const char *name)
{
	static bool asking;
	scoped_free char *where = host_text(to);

	if (asking && host_is_named(&approved, to))
		return true;
	await(!asking);
	asking = may_ask;
	bool yes = asking && uplink_ask(NET_ASK, NULL, where, name, NULL);
	asking = false;
	if (!yes && host_is_named(&approved, to))
		strv_free(&approved);
	if (yes && !strv_has(&approved, where))
		strv_add(&approved, where);
	return yes;
}

/* Drops the addresses that the scope forbids. -EACCES if none is left. */
static int
drop_forbidden(const struct host *to, struct addresses *list, bool use_approved,
    char **err)
{
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++) {
		struct host literal = address_host(&list->at[i], to->port);
		const char *kind = address_kind(&list->at[i]);

		if (!kind || any_private ||
		    (listed_private &&
		        (host_is_named(&hosts, &literal) ||
		            (use_approved &&
		                host_is_named(&approved, &literal)))))
			list->at[kept++] = list->at[i];
		else
			fail(err, "%s is a %s address", literal.name, kind);
	}
	if (kept)
		list->count = kept;
	return kept ? 0 : -EACCES;
}

/* The same, but if no address is public, the monitor may allow one. */
static int
screen(const struct host *to, struct addresses *list, char **err)
{
	/* An address or `localhost` was approved just now, as the host itself.
	 */
	if (drop_forbidden(
	        to, list, to->literal || host_is_loopback(to), err) == 0)
		return 0;
	struct host chosen = address_host(&list->at[0], to->port);
	for (size_t i = 1; i < list->count; i++) {
		struct host literal = address_host(&list->at[i], to->port);

		if (is_configured(&literal))
			chosen = literal;
	}
	return may_ask && ask_monitor(&chosen, to->literal ? "" : to->name)
	    ? drop_forbidden(to, list, true, err)
	    : -EACCES;
}

/* *detail says where the socket leads, or why there is none. */
static int
go_direct(const struct host *to, char **detail)
{
	struct addresses list;
	struct address used;
	int fd = connect_lookup(to, &list, detail);

	if (fd < 0 || (fd = screen(to, &list, detail)) < 0 ||
	    (fd = connect_any(&list, to->port, &used, detail)) < 0)
		return fd;
	struct host literal = address_host(&used, 0);
	str_set(detail, literal.name);
	return fd;
}

static int
go_upstream(
    const struct upstream *u, const struct host *to, bool tunnel, char **detail)
{
	scoped_free char *why = NULL;
	struct addresses list;
	struct address used;

	if (u->fault) {
		fail(detail, "network.proxy, %s or ALL_PROXY is of no use: %s",
		    u == &for_plain ? "HTTP_PROXY" : "HTTPS_PROXY", u->fault);
		return -EACCES;
	}
	/* A name is the proxy's to resolve, but a literal is ours to judge. */
	if (to->literal &&
	    (connect_lookup(to, &list, detail) < 0 ||
	        screen(to, &list, detail) < 0))
		return -EACCES;

	scoped_fd int fd = -1;
	int status = connect_lookup(&u->host, &list, &why);
	if (status == 0)
		status = fd = connect_any(&list, u->host.port, &used, &why);
	if (status >= 0 && tunnel)
		status = upstream_tunnel(
		    u, &(struct wire){ fd, now_ms() + CONNECT_MS }, to, &why);

	scoped_free char *proxy = host_text(&u->host);
	fail(detail, "proxy %s%s%s", proxy, why ? ": " : "", why ? why : "");
	return status < 0 ? status : fd_move(&fd);
}

/* Takes `fd`, and gives it back only once its record is stored. */
static int
record(int fd, const char *where, const char *detail, char **err)
{
	bool refused = fd == -EACCES;
	const char *outcome = fd >= 0 ? "connected"
	    : refused                 ? "refused"
	                              : "failed";

	if (refused)
		uplink_pace();
	if (!uplink_ask(NET_RECORD, NULL, where, outcome, detail) && fd >= 0) {
		close(fd);
		detail = "the audit log cannot be written";
		fd = -EACCES;
	}
	if (fd < 0)
		fail(err, "%s %s: %s",
		    refused ? "refused" : "cannot connect to",
		    *where ? where : "the request", detail);
	return fd;
}

/* Test suites poll closed ports, so each is recorded only once. */
static int
refuse_closed_port(const struct host *to, const char *where, char **err)
{
	static bool is_recorded[UINT16_MAX + 1];

	if (is_recorded[to->port]) {
		fail(err, "cannot connect to %s: %s", where,
		    strerror(ECONNREFUSED));
		return -ECONNREFUSED;
	}
	is_recorded[to->port] = true;
	return record(-ECONNREFUSED, where, strerror(ECONNREFUSED), err);
}

int
route_open(const struct host *to, const struct upstream **forward, char **err)
{
	scoped_free char *where = host_text(to), *detail = NULL;
	const struct upstream *u = forward ? &for_plain : &for_tunnels;
	struct loopback_target target;
	enum loopback_owner owner = host_is_loopback(to)
	    ? loopback_find_owner(to, &target)
	    : OWNER_HOST;

	if (owner != OWNER_HOST) {
		int sock = owner == OWNER_SESSION ? loopback_connect(&target)
		                                  : -ECONNREFUSED;

		return sock < 0 ? refuse_closed_port(to, where, err) : sock;
	}
	if (!is_listed(to) && !ask_monitor(to, ""))
		return record(-EACCES, where, "it is not an allowed host", err);
	bool direct =
	    u->kind == UPSTREAM_NONE || upstream_bypassed(no_proxy, to);
	/* Most proxies tunnel only to port 443, so plain HTTP stays plain. */
	bool tunnel = !forward || u->kind == UPSTREAM_SOCKS;
	if (forward)
		*forward = direct || tunnel ? NULL : u;
	int fd = direct ? go_direct(to, &detail)
	                : go_upstream(u, to, tunnel, &detail);
	return record(fd, where, detail, err);
}

void
route_malformed(char **err)
{
	record(-EACCES, "", "its host or its syntax is malformed", err);
}
