/*
 * memory_limit.h - detect that an executor's programs use too much memory.
 *
 * Runs in:   executors.
 * Distrusts: the programs.
 */
#pragma once

/*
 * Samples all descendants until memory_limit_stop(), unless that is under way.
 * Past the limit it stops sampling and calls `on_exceeded` from the event loop
 * with a borrowed explanation.
 */
void memory_limit_start(void (*on_exceeded)(const char *reason));
void memory_limit_stop(void);
