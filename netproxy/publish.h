/*
 * publish.h - make a background task's listeners reachable from the host.
 *
 * Runs in:   netproxy.
 * Distrusts: the task, and the clients of a published port.
 */
#pragma once

#include "lib/util.h"

/* Notes a listener of this job. It is published once NET_BACKGROUND arrives. */
void publish_add_listener(uint32_t inode);
/* Closes every published port, and publishes no more. */
void publish_stop(void);
