/*
 * ports.c - a session's listeners on the host's loopback.
 *
 * Runs in:   monitor and manage.
 * Distrusts: netproxy.
 */

#include "monitor/exec/ports.h"

#include <sys/stat.h>

#include "lib/listen.h"
#include "lib/text.h"
#include "monitor/exec/parts.h"

#define COMMAND_EXCERPT_MAX 80

/* One allocation, which jail_close() frees. */
struct jail_network {
	size_t added_count;
	struct listener_record {
		uint32_t inode;
		enum listener_kind kind;
	} ring[1 << 16];
};

void
ports_add_listener(struct jail *j, uint32_t inode, enum listener_kind kind)
{
	if (!j->network)
		j->network = xalloc(sizeof(*j->network));
	j->network->ring[j->network->added_count++ % COUNT(j->network->ring)] =
	    (struct listener_record){ inode, kind };
}

enum listener_kind
ports_find_listener(const struct jail *j, uint32_t inode)
{
	const struct jail_network *n = j->network;

	for (size_t i = 0; n && i < n->added_count && i < COUNT(n->ring); i++)
		if (n->ring[i].inode == inode)
			return n->ring[i].kind;
	return LISTENER_FOREIGN;
}

int
ports_listen_on_host(struct jail *j, int port)
{
	int sock = listen_loopback_port(port);
	struct stat status;

	if (sock < 0)
		sock = listen_loopback();
	if (sock >= 0 && fstat(sock, &status) == 0)
		ports_add_listener(j, (uint32_t)status.st_ino,
		    listen_port(sock) == port ? LISTENER_MIRROR : LISTENER_OWN);
	return sock;
}

char *
ports_format_notice(const char *command, int port, const struct host *address)
{
	scoped_free char *where = host_text(address);
	size_t length =
	    utf8_fit(command, strcspn(command, "\n"), COMMAND_EXCERPT_MAX);

	return xformat("Port %d of the task `%.*s%s` is published at %s%s.",
	    port, (int)length, command, command[length] ? "..." : "", where,
	    address->port == port ? ""
	                          : ", because the host's port is unavailable");
}
