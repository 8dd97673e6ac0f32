/*
 * linux.h - the parts of the Linux sandbox.
 *
 * Runs in:   each child, before it reads input.
 * Distrusts: nobody.
 */
#pragma once

#include "sandbox/linux/filters.h"
#include "sandbox/os.h"

/* landlock.c */

/* The first version of Landlock that has each feature. */
enum {
	ABI_REFER = 2,
	ABI_TRUNCATE = 3,
	ABI_TCP = 4,
	ABI_IOCTL = 5,
	ABI_SCOPES = 6,
	ABI_SOCKETS = 9,
};

/* 0 if there is none. */
int landlock_abi(void);

enum {
	LL_MOUNTED = 1, /* mounts already enforce what lies inside the trees */
	LL_SIGNALS = 2, /* it may signal outsiders */
	LL_SOCKETS = 4, /* it may reach any Unix socket */
};

/* The rules as a descriptor, or a negative errno. */
int landlock_rules(const struct grant *g, unsigned flags);
/*
 * Whether, with LL_MOUNTED, the rules leave out reading, which they would allow
 * everywhere, and truncation, which seccomp must then refuse. With either in
 * them, each open(2) walks up to the root.
 */
bool landlock_skips_reads(const struct grant *g);
/* Takes the result of landlock_rules(). 0 or a negative errno. */
MUST_CHECK int landlock_enter(int rules);
/*
 * Stops this process from signalling those confined before it. With
 * `is_brokered`, only they can connect its TCP sockets. Needs ABI_SCOPES.
 */
void landlock_part(bool is_brokered);

/* namespaces.c */

/* Enters a user namespace unless we are privileged, and these others. */
MUST_CHECK int ns_enter(int kinds);
/* Makes the session's namespaces if the host allows all that we need. */
bool ns_session(void);
/* In a new executor: its own /proc and process limit. */
MUST_CHECK int ns_settle(int64_t processes);
MUST_CHECK int ns_join(enum grant_net net);
/* Where a zygote and its children keep the two network namespaces. */
enum { SESSION_NET_FD = 5, QUIET_NET_FD };

/* mounts.c; each returns 0 or a negative errno. */

/* What all of a session's calls share: no devices but ours, own shm and ptys.
 */
MUST_CHECK int mounts_session(void);
MUST_CHECK int mounts_proc(void);
MUST_CHECK int mounts_apply(const struct grant *g, bool new_root, char **err);
/* Hides a path or makes it read-only. */
MUST_CHECK int mounts_cover(const char *path, bool hide);
/* Whether the grant's temp stands in for /tmp and /var/tmp. */
bool mounts_own_tmp(const struct grant *g);
/* Whether some of the host's files then show below /tmp. */
bool mounts_share_tmp(void);

/* broker/ */

/* Confines the caller by a filter that asks, and answers in another thread. */
MUST_CHECK int broker_start(const struct grant *g, int filter);
/* Before Landlock: lets the broker hand out pseudo-terminals. */
MUST_CHECK int broker_keep_terminals(void);

/* privilege.c */

enum keep { KEEP_NOTHING, KEEP_FILES, KEEP_INSTALL };

/* Drops the capabilities not named. `mark` keeps one that commands lack. */
MUST_CHECK int privilege_drop(enum keep keep, bool mark);
/* Root becomes nobody, if nobody can read `needed`. */
void privilege_leave_root(const struct strv *needed);
/* Lets the capabilities of a user namespace survive one exec. */
void privilege_bequeath(void);
/* Loads one of filters.h. Returns seccomp(2)'s result or a negative errno. */
MUST_CHECK int filter_load(const struct sock_fprog *filter, unsigned flags);
