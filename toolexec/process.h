/*
 * process.h - run a program inside the grant.
 *
 * Runs in:   executors.
 * Distrusts: the program and its output.
 */
#pragma once

#include "lib/fiber.h"
#include "toolexec/executor.h"

#define scoped_process __attribute__((cleanup(process_end)))

/* Starts zeroed. It gets a session of its own and no terminal. */
struct process {
	const char *const *argv;
	const char *label; /* its name in a notice about a pause; may be NULL */
	const char *cwd;   /* may be NULL */
	const cJSON *env;  /* variables to add; null removes one */
	const char *input; /* borrowed; NULL for /dev/null */
	size_t input_len;
	/* If set, gets stdout and stderr in order, in place of the buffers. */
	void (*sink)(void *arg, const char *data, size_t len);
	void *arg;
	size_t max; /* of each buffer; more is dropped and sets `full` */

	struct buf out, err;
	bool full, exited;
	int status; /* waitpid(2)'s */
	char
	    *kill_reason; /* why the executor killed all that it ran, or NULL */

	pid_t pid;
	int fds[3];
	struct watch *watches[3];
	struct process *next;
};

/* 0 or a negative errno. A program that cannot be run exits with 127. */
MUST_CHECK int process_start(struct process *p);
/*
 * Awaits its exit, though children may hold its pipes. After `ms` (0 for no
 * limit) outside a pause, or if the fiber is stopped, kills its group and
 * returns false.
 */
bool process_wait(struct process *p, int64_t ms);
/* Reads what its pipes hold now. */
void process_drain(struct process *p);
/* Whether it exited with this status. */
bool process_gave(const struct process *p, int code);
/* Kills it if it still runs, and frees the buffers. */
void process_end(struct process *p);
/* Whether anything that was started, or that those started, still runs. */
bool processes_remain(void);

/*
 * {paused} stops or restarts every descendant, and kills those that cannot be
 * stopped. It sends one event before its reply: {label, killed}, with no
 * `label` if nothing was running.
 */
cJSON *op_set_paused(struct request *r);
bool processes_are_paused(void);
/* {awaiting}: whether the user is being asked about one of their connections.
 */
cJSON *op_set_awaiting_user(struct request *r);
/* True during a pause or such a question. */
bool processes_clock_is_stopped(void);
/* Monotonic milliseconds that do not advance while that is true. */
int64_t processes_get_clock_ms(void);

/* await_for() by that clock. */
#define await_for_unpaused(ms, cond) \
	do { \
		int64_t deadline_ = processes_get_clock_ms() + (ms), left_; \
		while (!(cond) && \
		    (left_ = deadline_ - processes_get_clock_ms()) > 0) { \
			await_for( \
			    left_, (cond) || processes_clock_is_stopped()); \
			await((cond) || !processes_clock_is_stopped()); \
		} \
	} while (0)
