/*
 * zygote.h - fork executors from a process that has read nothing.
 *
 * Runs in:   monitor and toolexec.
 * Distrusts: nobody.
 */
#pragma once

#include "lib/frame.h"

/* An executor whose first frame is ZYGOTE_START becomes a zygote. */
enum to_zygote {
	ZYGOTE_START = 8, /* "commands" or "files", the limit on processes */
	ZYGOTE_PROGRAM,   /* with the program that the next child runs */
	ZYGOTE_FORK,      /* with the child's socket; the id names the child */
	ZYGOTE_KILL,
	ZYGOTE_REMASK, /* "hide" or "guard", path */
};

enum from_zygote {
	ZYGOTE_READY = 1, /* "isolated" or "bare" */
	ZYGOTE_GONE,      /* that child and all that it started have ended */
	ZYGOTE_FORKED,    /* the pid of that child */
};

/* Tells an executor that a zygote started what it has inherited. */
#define ZYGOTE_VARIABLE "BULKHEAD_ZYGOTE"

/* Returns only in a new child, whose socket is MONITOR_FD. */
void zygote_serve(const struct frame *start);
