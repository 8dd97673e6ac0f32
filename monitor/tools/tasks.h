/*
 * tasks.h - work that goes on in the background.
 *
 * Runs in:   monitor.
 * Distrusts: nobody.
 */
#pragma once

#include "monitor/acp/command.h"
#include "monitor/tools/tool.h"

struct task {
	struct task *next;
	char *id, *label;
	const char *kind; /* "shell" or "subagent" */
	bool done;
	bool announced; /* the model knows how it ended */
	bool awaited;   /* its end is worth a request; not so what & left */
	bool stop;      /* the stop flag of its fiber; killing sets it */
	char *status;   /* once done: "exit 0", "completed" and the like */
	struct buf output;
	/* Brings `output` up to date. May await. NULL once it is ending. */
	void (*poll)(struct task *t);
	/* Whether plan mode keeps it from ending. Valid while `poll` is set. */
	bool (*is_paused)(const struct task *t);
	void *arg;
};

/* The session owns it. `id` may be NULL to have one made. */
struct task *task_add(
    struct session *s, const char *kind, const char *id, const char *label);
/* Marks it done, tells the person, and wakes the model if it is idle. */
void task_finish(struct session *s, struct task *t, const char *status);
/* Reminds the model of each end that it has not heard of. */
void tasks_report(struct session *s);
/*
 * Whether the model has such an end to hear of before its turn is over. Where
 * no later turn will come, this awaits one.
 */
bool tasks_want_more(struct session *s);
/* Stops them all, awaits their end and frees them. */
void tasks_close(struct session *s);

extern const struct command command_kill;
extern const struct tool tool_task_output, tool_task_wait, tool_task_kill;
