/*
 * masking.h - keep known secrets out of what tools tell the model.
 *
 * Runs in:   monitor.
 * Distrusts: the model's arguments and every tool's output.
 */
#pragma once

#include "monitor/tools/tool.h"

/*
 * Before the decision: learns the secrets that the call could move or delete,
 * and which configuration files to hide. Fails the call if it cannot. Awaits.
 */
bool masking_prepare_call(struct call *c);
/* Fails a call that would write or run a mask. */
void masking_check_arguments(struct call *c);
/* Fails a read_file call with `unmask` unless the user allows it. Awaits. */
bool masking_authorize_unmask(struct call *c);
/* Masks the result from byte `start` on, but for what `unmask` shows. Awaits.
 */
void masking_filter_result(struct call *c, size_t start, bool unmask);
/* Updates `known_secrets`; `path` is as for secret_scan_update(). Awaits. */
MUST_CHECK int masking_learn_secrets(
    struct session *s, const char *path, char **err);
