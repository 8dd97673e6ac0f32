/*
 * loopback.h - tell the session's loopback listeners from the host's.
 *
 * Runs in:   netproxy, in a fiber.
 * Distrusts: the destination.
 */
#pragma once

#include "lib/chan.h"
#include "netproxy/address.h"
#include "sandbox/network.h"

enum loopback_owner {
	OWNER_NOBODY,
	OWNER_HOST, /* also if the owner is unknown */
	OWNER_SESSION,
};

struct loopback_target {
	struct address address;
	int port;
	bool is_in_namespace; /* the session's network namespace, not ours */
};

/* `broker` is borrowed. With `is_isolated`, the session has a namespace. */
void loopback_setup(struct chan *broker, bool is_isolated);
/* Who listens at `to`; fills `target` for OWNER_SESSION. OWNER_HOST before
 * loopback_setup(). */
enum loopback_owner loopback_find_owner(
    const struct host *to, struct loopback_target *target);
/* Appends the listeners of the namespace in which the commands run. */
MUST_CHECK int loopback_list_listeners(int port, struct listeners *list);
/* Where a connection to `listener`, from that list, must go. */
struct loopback_target loopback_get_target(const struct listener *listener);
/* A connected socket, or a negative errno. */
MUST_CHECK int loopback_connect(const struct loopback_target *target);
