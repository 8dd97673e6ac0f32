/*
 * uplink.h - the socket to the monitor.
 *
 * Runs in:   netproxy and netserve.
 * Distrusts: nobody.
 */
#pragma once

#include "lib/json.h"
#include "netproxy/proto.h"

/* Confines the process and awaits its set-up. It exits with the monitor. */
cJSON *uplink_open(void);
/*
 * Sends up to three strings and awaits the answer. `fd`, which may be NULL,
 * gets the descriptor that came with it.
 */
enum to_netproxy uplink_request(
    unsigned type, int *fd, const char *a, const char *b, const char *c);
/* The same; false for NET_NO. */
bool uplink_ask(
    unsigned type, int *fd, const char *a, const char *b, const char *c);
/* Whether NET_BACKGROUND has arrived. */
bool uplink_is_background(void);
/*
 * Slows the caller once refusals come faster than honest use makes them, so
 * that they cannot fill the audit log's disk. Awaits.
 */
void uplink_pace(void);
