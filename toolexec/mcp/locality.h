/*
 * locality.h - whether a connection ends on this machine.
 *
 * Runs in:   mcp-http.
 * Distrusts: the server's name, which may resolve anywhere.
 */
#pragma once

#include "lib/json.h"

/*
 * True only if the peer of `fd` is known to be another machine.
 * `host_addresses` lists this machine's addresses as text; NULL gives false.
 */
bool socket_is_remote(int fd, const cJSON *host_addresses);
