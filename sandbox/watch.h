/*
 * watch.h - hear of changes to directories, and of processes that run.
 *
 * Runs in:   the keeper.
 * Distrusts: nobody.
 */
#pragma once

#include "lib/util.h"

/* `name` appeared in or left the directory that `watch` stands for. */
typedef void watch_fn(int watch, const char *name, bool appeared);

/* A descriptor to poll, or -1 where the system offers none. */
int watch_open(void);
/* A small number, the same for the same directory; -1 on failure. */
int watch_add(int fd, const char *directory);
/* Reports all that is pending. False if some changes were lost. */
bool watch_read(int fd, watch_fn *fn);
/*
 * A fingerprint of the descendants of `pid`: if two calls give the same one,
 * none of them ran in between. 0 if one is running or they cannot be listed.
 */
uint64_t watch_get_activity(pid_t pid);
/* Whether `pid` certainly has no children, or no longer exists. */
bool watch_is_childless(pid_t pid);
