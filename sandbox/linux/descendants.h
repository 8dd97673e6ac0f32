/*
 * descendants.h - list the threads of this process's descendants.
 *
 * Runs in:   executors.
 * Distrusts: the descendants, which fork and exit during the scan.
 */
#pragma once

#include <sys/types.h>

#include "lib/buf.h"

struct descendant {
	pid_t pid, tid;
	pid_t parent_pid;
};

/* The threads of one process are adjacent and follow those of its parent. */
struct descendants {
	struct descendant *threads;
	size_t count;
};

#define scoped_descendants __attribute__((cleanup(descendants_free)))
#define descendants_each(thread, list) \
	for (const struct descendant *thread = (list)->threads; \
	    (thread) && (thread) < (list)->threads + (list)->count; \
	    (thread)++)

/* Fills an empty `list`. False if it is incomplete because an entry vanished.
 */
bool descendants_scan(struct descendants *list);
void descendants_free(struct descendants *list);

/* The contents of a kernel file, or "" if it is unreadable. The caller frees.
 */
NEVER_NULL PRINTF(1, 2) char *read_kernel_file(const char *path_format, ...);
/* The number after `key` at the start of a line of `text`, or -1. */
int64_t parse_kernel_field(const char *text, const char *key);
