/*
 * route.h - the one way out: decide, connect, record.
 *
 * Runs in:   netproxy, in a fiber.
 * Distrusts: the host asked for.
 */
#pragma once

#include "lib/json.h"
#include "netproxy/upstream.h"

/* Reads the scope and the upstream proxies from the monitor's set-up. */
void route_setup(const cJSON *setup);
/*
 * A socket that leads to `to`, if the scope allows it; either way the monitor
 * has recorded the outcome. Otherwise *err is a sentence, and -EACCES means a
 * refusal. `forward` is NULL for a tunnel. For plain HTTP it gets the upstream
 * proxy that the socket leads to instead, if any.
 */
MUST_CHECK int route_open(
    const struct host *to, const struct upstream **forward, char **err);
/* Whether the scope or the configuration allows `to`. Nobody is asked. */
bool route_is_preapproved(const struct host *to);
/* Whether the scope allows no host at all. */
bool route_is_closed(void);
/* Records a request that named no valid host. */
void route_malformed(char **err);
