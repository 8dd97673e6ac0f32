/*
 * ops.h - the requests that the secrets executor serves.
 *
 * Runs in:   secrets.
 * Distrusts: the files that it reads.
 */
#pragma once

#include "toolexec/executor.h"

/*
 * {directory, caches[], futureCache, env{}, home, cwd, readable[], writable[]}:
 * writes redacted copies of the user's tool configuration under `directory`,
 * and links to them in `caches`. `readable` and `writable` are what commands
 * can reach. Replies {tools[], reads[], searchHome, inputs{path: stamp},
 * secrets[], warnings[], writeError}; struct served_tool in serve.h has the
 * members of a tool.
 */
cJSON *op_serve(struct request *r);
/*
 * {root, recursive, repositories[]}: starts to track the secret files under
 * `root` and the configs in the git directories `repositories`.
 */
cJSON *op_watch(struct request *r);
/*
 * {path}: also tracks `path`, which is optional. Replies {secrets[]}, those not
 * reported before, for mask_import().
 */
cJSON *op_scan(struct request *r);
