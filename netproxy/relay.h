/*
 * relay.h - copy bytes between a client and its server.
 *
 * Runs in:   netproxy.
 * Distrusts: both ends.
 */
#pragma once

#include "netproxy/http.h"

/*
 * Takes both sockets and copies from the event loop until both sides have
 * finished. With `body`, the client may send only that.
 */
void relay_start(int client, int server, const struct http_body *body);
/* How many are running. */
size_t relay_count(void);
/* How many have yet to deliver all that their client sends. */
size_t relay_count_uploads(void);
