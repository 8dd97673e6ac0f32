/*
 * secret_scan.c - learn the secrets in a workspace's files.
 *
 * Runs in:   monitor.
 * Distrusts: the secrets executor, which reads the workspace.
 */

#include "monitor/exec/secret_scan.h"

#include <sys/stat.h>

#include "lib/fiber.h"
#include "lib/mask.h"
#include "lib/path.h"
#include "monitor/exec/secrets_state.h"

#define ATTEMPTS 2 /* a scanner that was killed is replaced */

static int
start_scanner(struct jail *j, char **err)
{
	struct jail_secrets *state = jail_get_secrets(j);
	const char *root = place_too_wide(j->root) ? j->cwd : j->root;
	struct access access = { .class = ACCESS_OWN };
	scoped_strv struct strv repositories = {};
	struct stat st;
	ino_t inode = stat(root, &st) == 0 ? st.st_ino : 0;

	if (job_alive(state->scanner) && inode == state->scanned_root)
		return 0;
	job_end(&state->scanner);
	state->scanned_root = inode;
	/* A .env may be a link to any file that tools can read. */
	strv_add(&access.read, root);
	strv_each (path, &j->ceiling.read) {
		strv_add(&access.read, path);
		if (str_ends(path, ".git")) /* of a linked worktree */
			strv_add(&repositories, path);
	}
	state->scanner = job_start(j, "secrets", &access, err);
	access_free(&access);
	if (!state->scanner)
		return -ECHILD;
	job_post(state->scanner,
	    json_obj("op", json_s("watch"), "root", json_s(root), "recursive",
	        json_b(!place_too_wide(root)), "repositories",
	        json_strv(&repositories), NULL),
	    NULL, NULL);
	return 0;
}

void
secret_scan_start(struct jail *j)
{
	scoped_free char *err = NULL; /* secret_scan_update() reports it */

	(void)start_scanner(j, &err);
}

int
secret_scan_update(struct jail *j, const char *path, char **err)
{
	scoped_json cJSON *reply = NULL;

	for (int i = 0; i < ATTEMPTS && !json_get(reply, "secrets"); i++) {
		if (start_scanner(j, err) < 0)
			return -ECHILD;
		/* A cancelled call's output still goes to the model. */
		const bool *stop = fiber_obey(NULL);
		cJSON_Delete(reply);
		reply = job_call(j->secrets->scanner,
		    json_obj("op", json_s("scan"), "path", json_s(path), NULL),
		    NULL, NULL);
		fiber_obey(stop);
	}
	if (!json_get(reply, "secrets"))
		return fail(err, "cannot scan the workspace for secrets: %s",
		    json_text(reply, "error"));
	mask_import(&known_secrets, json_get(reply, "secrets"));
	return 0;
}
