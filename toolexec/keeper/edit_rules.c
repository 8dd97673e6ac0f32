/*
 * edit_rules.c - keep the matches of Edit deny rules as they are.
 *
 * Runs in:   keeper.
 * Distrusts: every name in the workspace.
 */

#include "lib/glob.h"
#include "lib/path.h"
#include "toolexec/executor.h"
#include "toolexec/keeper/saved.h"

static struct strv globs; /* of every writer so far */
static struct strv known; /* their matches at the last check, sorted */

static int
compare_paths(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

bool
edit_rules_cover(const char *path)
{
	return known.count &&
	    bsearch((const void *)&path, known.at, known.count,
	        sizeof(*known.at), compare_paths);
}

void
edit_rules_add(const struct strv *more)
{
	strv_each (glob, more)
		if (!strv_has(&globs, glob)) {
			strv_add(&globs, glob);
			index_note_change();
		}
}

/* A rule such as *.lock or logs is not about git's own index.lock and logs. */
void
edit_rules_drop_git_files(const struct strv *rules, struct strv *paths)
{
	struct strv kept = {};

	strv_each (path, paths) {
		bool is_kept = !strstr(path, "/.git/");

		strv_each (glob, rules)
			is_kept = is_kept ||
			    (strstr(glob, "/.git") &&
			        glob_path(glob, path, GLOB_FOLD));
		if (is_kept)
			strv_add(&kept, path);
	}
	strv_free(paths);
	*paths = kept;
}

void
edit_rules_check(struct check *c)
{
	scoped_strv struct strv matches = {};
	struct strv kept = {};

	if (globs.count)
		index_get_matches(&globs, &matches);
	edit_rules_drop_git_files(&globs, &matches);
	strv_each (path, &matches) {
		struct stat st;

		saved_look(path, &st);
		if (!st.st_mode)
			continue;
		if (edit_rules_cover(path) || repair_is_aside(path) ||
		    strv_has(&c->freed, "/") ||
		    !paths_holding(&executor_grant()->write, path) ||
		    !writers_broke_rule(path, get_ctime_ms(&st)))
			strv_add(&kept, path);
		else
			repair_path(path, 0, NULL, REPAIR_EDIT_RULE, c);
	}
	strv_free(&known);
	known = kept;
}

void
edit_rules_archive(struct archive *archive)
{
	archive_strv(archive, &globs);
	archive_strv(archive, &known);
}
