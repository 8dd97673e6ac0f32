/*
 * ports.h - a session's listeners on the host's loopback.
 *
 * Runs in:   monitor and manage.
 * Distrusts: netproxy.
 */
#pragma once

#include "lib/host.h"

struct jail;

enum listener_kind {
	LISTENER_FOREIGN,
	LISTENER_OWN,    /* a command's, or one published on another port */
	LISTENER_MIRROR, /* published on the port that the task listens on */
};

/* Records a socket by its inode. The oldest of 65,536 records is dropped. */
void ports_add_listener(
    struct jail *j, uint32_t inode, enum listener_kind kind);
enum listener_kind ports_find_listener(const struct jail *j, uint32_t inode);
/*
 * Listens on the host's 127.0.0.1, on `port` if that is free. Returns the
 * socket, or a negative errno.
 */
int ports_listen_on_host(struct jail *j, int port);
/* The notice for a task's `port`, which the host reaches at `address`. */
NEVER_NULL char *ports_format_notice(
    const char *command, int port, const struct host *address);
