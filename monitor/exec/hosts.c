/*
 * hosts.c - the hosts that a profile and the settings allow.
 *
 * Runs in:   monitor and manage.
 * Distrusts: hosts that commands name.
 */

#include "lib/host.h"
#include "monitor/config/cli.h"
#include "monitor/config/config.h"
#include "monitor/exec/parts.h"

bool
jail_asks_for_hosts(const struct jail *j)
{
	return j->profile.base == PROJECT && !j->profile.offline;
}

void
jail_list_configured_hosts(const struct jail *j, struct strv *hosts)
{
	strv_extend(hosts, &j->profile.domains);
	if (j->profile.offline)
		return;
	json_strings(config_get("network.allowed_hosts"), hosts);
	strv_extend(hosts, &cli.allow_hosts);
}

bool
jail_host_matches(const struct strv *patterns, const char *text)
{
	struct host host;

	return host_parse(&host, text, strlen(text)) &&
	    (host_is_named(patterns, &host) ||
	        (!host.literal && !host_is_loopback(&host) &&
	            host_listed(patterns, &host)));
}

bool
jail_host_is_configured(const struct jail *j, const char *host)
{
	scoped_strv struct strv patterns = {};

	jail_list_configured_hosts(j, &patterns);
	return jail_host_matches(&patterns, host);
}

bool
jail_reaches(const struct jail *j, const char *host)
{
	struct host h;

	return !j->profile.offline ||
	    (host_parse(&h, host, strlen(host)) &&
	        host_listed(&j->profile.domains, &h));
}

int
jail_check_configured_hosts(const struct jail *j, char **err)
{
	scoped_strv struct strv patterns = {};

	if (cli.allow_hosts.count && j->profile.offline)
		return fail(err,
		    "--allow-host: the sandbox profile %s blocks the network; "
		    "list the host in "
		    "allowed_domains of a custom profile",
		    j->profile.name);
	jail_list_configured_hosts(j, &patterns);
	strv_each (pattern, &patterns)
		if (!host_pattern_valid(pattern))
			return fail(err,
			    "%s: \"%s\" is not HOST, HOST:PORT or *.DOMAIN",
			    strv_has(&cli.allow_hosts, pattern)
			        ? "--allow-host"
			        : "network.allowed_hosts",
			    pattern);
	return 0;
}
