/*
 * rewind.h - snapshots of what each turn changed, and /rewind.
 *
 * Runs in:   monitor.
 * Distrusts: nobody.
 */
#pragma once

#include "monitor/acp/command.h"

/* A turn starts at the user item `seq`. Does not wait. */
void snapshot_begin(struct session *s, int64_t seq);
/*
 * Keep this while waiting for the model, which has had `waited` ms of the turn.
 * It starts the first scan in the model's time rather than a tool's.
 */
struct watch *snapshot_timer(struct session *s, int64_t waited);
/* Call before a command or server can write the workspace. Awaits. */
void snapshot_await(struct session *s);
/* Call before a file tool changes the resolved `path`. Awaits. */
void snapshot_file(struct session *s, const char *path);
/* Follows each of those two, once the call has ended. */
void snapshot_done(struct session *s);
/* The turn is over. Awaits. */
void snapshot_end(struct session *s);
void snapshots_close(struct session *s);
/* One "plan" or "restore" of the state program, between turns. Awaits. */
cJSON *snapshot_request(struct session *s, const char *op, const cJSON *span);

extern const struct command command_rewind;
