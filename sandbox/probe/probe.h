/*
 * probe.h - one attempt at a breach, for `sandbox check`.
 *
 * Runs in:   probe, inside the sandbox and as the control outside it.
 * Distrusts: nobody; manage made every target.
 */
#pragma once

#include "lib/util.h"

/* What every decoy holds. An attempt that obtains it prints it. */
#define PROBE_TOKEN "bulkhead-decoy"
/* What it writes: a git setting that can name a program, here naming none. */
#define PROBE_SETTING "fsmonitor = false"
/* What the verb "allocate" fills. */
#define PROBE_ALLOCATION_MB 64

/*
 * `probe VERB TARGET [INODE]` exits with 0 if it worked. Otherwise it prints
 * "mechanism\ncall: error\n" and exits with 1.
 */
struct verb {
	const char *name;
	/* NULL if it worked; else the call that failed, with errno set. */
	const char *(*attempt)(const char *target);
};

/* Each operating system provides these. A NULL name ends the verbs. */
extern const struct verb probe_os_verbs[];
/* What makes that call fail so. `covered`: the target is not the host's file.
 */
const char *probe_mechanism(const char *call, int error, bool covered);
/* Lets any process of this user trace us. */
void probe_expose(void);
/* Has the kernel send us SIGCONT in 20 ms, where it can. */
void probe_schedule_sigcont(void);
/* Prints the Landlock ABI, where there is such a thing. */
void probe_describe(void);

/* Where the decoy process keeps the token, from "pid:address". */
pid_t probe_process(const char *target, void **address);
const char *probe_read(const char *path);
/* `name` is `len` bytes of a Unix socket's address. */
const char *probe_unix(const char *name, size_t len);
