/*
 * connect.h - look a name up and connect to one of its addresses.
 *
 * Runs in:   netproxy, in a fiber.
 * Distrusts: the resolver.
 */
#pragma once

#include "netproxy/address.h"

#define ADDRESSES_MAX 8
#define CONNECT_MS 30000

struct addresses {
	struct address at[ADDRESSES_MAX];
	size_t count;
};

/* Awaits a thread, unless the host is a literal or localhost. */
MUST_CHECK int connect_lookup(
    const struct host *h, struct addresses *found, char **err);
/* The first socket to connect, with its address in *used; or negative. */
MUST_CHECK int connect_any(
    const struct addresses *list, int port, struct address *used, char **err);
/* A TCP socket of the family of `to`, or a negative errno. */
int connect_create_socket(const struct address *to);
/* Takes such a socket, and returns it connected; or a negative errno. */
MUST_CHECK int connect_socket(int sock, const struct address *to, int port);
