/*
 * os.h - what each operating system provides for confinement.
 *
 * Runs in:   every program.
 * Distrusts: nobody.
 */
#pragma once

#include <sys/types.h>

#include "sandbox/grant.h"

/* Processes. */

/* Has `signo` sent when the parent dies. */
void os_tie(int signo);
/* Makes orphaned descendants our children. */
void os_adopt(void);
/*
 * Kills and reaps every child that `spared`, which may be NULL, does not claim,
 * and so all their adopted descendants. Safe in a signal handler.
 */
void os_kill_children(bool (*spared)(pid_t pid));
void os_close_from(int fd);
/* The resolved path of the running program, or NULL. */
char *os_own_path(void);
/* A copy of an open program that nobody can change, or a negative errno. */
int os_seal(int fd);
/*
 * Runs `fn`, which must exec or _exit, in a child that may borrow our memory
 * until then. Returns its pid, or -1.
 */
pid_t os_start(void (*fn)(const void *), const void *arg);
/* In a process that waits for work: takes now the page faults of that work. */
void os_warm(void);
/* Runs an open program. Returns only on failure. */
void os_exec(int fd, char *const argv[], char *const env[]);

/* Supervision of all descendants. */

/*
 * Stops every descendant so that no signal restarts it. waitpid(2) then reports
 * their stops. On failure some may still run, and the caller must kill them.
 */
MUST_CHECK int os_pause_descendants(void);
void os_resume_descendants(void);
/* Resumes a thread whose stop waitpid(2) reported after the pause ended. */
void os_resume_thread(pid_t tid);

/* In bytes, for the machine or for the container if that has less. */
struct host_memory {
	int64_t total, available;
};

MUST_CHECK bool os_get_host_memory(struct host_memory *memory);
/* Before confinement: makes us and our children the OOM killer's first choice.
 */
void os_prefer_oom_kill(void);
/* Excludes the session's existing shared memory from later measurements. */
void os_start_memory_accounting(void);
/*
 * The bytes of unreclaimable memory that the descendants use. A result of at
 * most `threshold` may be only an upper bound.
 */
int64_t os_measure_descendants(int64_t threshold);

/* Confinement. */

/* A zygote and its children leave the descriptors below this one to us. */
#define OS_FIRST_FREE_FD 7

/* Whether files can be confined without a zygote's namespaces. */
bool os_confines_files(void);
/*
 * In a zygote, once: sets up what all its executors share. One for `commands`
 * gets the session's namespaces; false means that it has none.
 */
bool os_zygote(bool commands, int64_t processes);
/* fork(2) for a zygote; the child gets namespaces of its own if there are any.
 */
pid_t os_fork(void);
/* In that child, before it runs another executor: a word for os_inherit(). */
const char *os_bequeath(void);
void os_inherit(const char *word);
/* Covers a replaced path again in a running executor. 0 or a negative errno. */
int os_remask(pid_t executor, const char *path, bool hide);

/* Confines this process for good. */
MUST_CHECK int os_confine(const struct grant *g, char **err);
/* Afterwards: whether it has its own mounts, processes and loopback. */
bool os_isolated(void);
/* In a child of that process: parts it from its parent's rights. */
void os_before_exec(void);
