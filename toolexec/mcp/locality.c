/*
 * locality.c - whether a connection ends on this machine.
 *
 * Runs in:   mcp-http.
 * Distrusts: the server's name, which may resolve anywhere.
 */

#include "toolexec/mcp/locality.h"

#include <netdb.h>
#include <sys/socket.h>

#include "netproxy/address.h"

/* False for the socket pair through which netproxy relays to a proxy. */
static bool
get_address(int fd, bool of_peer, struct address *address)
{
	struct sockaddr_storage storage = {};
	struct sockaddr *name = (struct sockaddr *)&storage;
	socklen_t length = sizeof(storage);
	char text[NI_MAXHOST];
	int error = of_peer ? getpeername(fd, name, &length)
	                    : getsockname(fd, name, &length);

	return !error && storage.ss_family != AF_UNIX &&
	    getnameinfo(name, length, text, sizeof(text), NULL, 0,
	        NI_NUMERICHOST) == 0 &&
	    address_parse(address, text);
}

bool
socket_is_remote(int fd, const cJSON *host_addresses)
{
	struct address peer, own;

	if (!host_addresses || !get_address(fd, true, &peer) ||
	    !get_address(fd, false, &own) ||
	    memcmp(&peer, &own, sizeof(peer)) == 0 ||
	    str_eq(address_kind(&peer), "loopback"))
		return false;
	json_each (text, host_addresses)
		if (address_within(&peer, text->valuestring))
			return false;
	return true;
}
