/*
 * stale_files.c - report files that git could not update.
 *
 * Runs in:   toolexec.
 * Distrusts: the repository and git's output.
 */

/*
 * When git cannot write a file, it still updates its index and may exit with 0.
 * The old content then looks like a change, which the next `git commit -a`
 * records.
 */
#include "toolexec/tools/stale_files.h"

#include "lib/path.h"
#include "toolexec/executor.h"
#include "toolexec/process.h"

#define LISTING_TIMEOUT_MS 10000
#define LISTING_MAX (16 * MIB)
#define NAMED_FILES_MAX 10

static char *
find_repository_root(const char *directory)
{
	scoped_free char *git = path_join(directory, ".git");
	scoped_free char *parent = path_parent(directory);

	if (access(git, F_OK) == 0)
		return xstrdup(directory);
	return directory[1] ? find_repository_root(parent) : NULL;
}

/* Adds the files that differ from the index and that the command cannot write.
 */
static void
list_unwritable_changes(const char *root, struct strv *names)
{
	const char *argv[] = { executor_program("git"), "ls-files", "-z",
		"--modified", "--others", "--exclude-standard", NULL };
	scoped_process struct process git = {
		.argv = argv, .cwd = root, .max = LISTING_MAX
	};

	if (process_start(&git) < 0 || !process_wait(&git, LISTING_TIMEOUT_MS))
		return;
	for (size_t offset = 0; offset < git.out.len;
	    offset += strlen(git.out.data + offset) + 1) {
		scoped_free char *path = path_join(root, git.out.data + offset);

		if (!grant_writes(executor_grant(), path) &&
		    !executor_hides(path))
			strv_add(names, git.out.data + offset);
	}
}

void
stale_check_begin(struct stale_check *check, const char *command)
{
	const struct grant *g = executor_grant();

	if (g->unconfined || !grant_writes(g, g->cwd))
		return;
	check->root = find_repository_root(g->cwd);
	if (check->root && grant_writes(g, check->root) &&
	    !paths_below(&g->readonly, check->root))
		str_set(&check->root, NULL);
	check->has_listing = check->root && strstr(command, "git ");
	if (check->has_listing)
		list_unwritable_changes(check->root, &check->before);
}

static int
compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

char *
stale_check_finish(struct stale_check *check, const char *output)
{
	const struct grant *g = executor_grant();
	scoped_strv struct strv after = {};
	scoped_buf struct buf names = {};
	struct buf warning = {};
	size_t count = 0;

	if (!check->root)
		return NULL;
	if (check->has_listing)
		list_unwritable_changes(check->root, &after);
	strv_sort(&check->before);
	strv_each (name, &after)
		if (!(check->before.count &&
		        bsearch(&name, check->before.at, check->before.count,
		            sizeof(name), compare_names)) &&
		    count++ < NAMED_FILES_MAX)
			buf_printf(&names, "%s%s", names.len ? ", " : "", name);
	/* A script may have run git, or the file may have been modified
	 * already. */
	if (!count && !strstr(output, "unable to unlink") &&
	    !strstr(output, "unable to create file"))
		return NULL;
	buf_printf(&warning,
	    "The sandbox stopped git from updating %s%s. Do not commit with -a "
	    "or `git add -A`, which would revert them, and do not repeat the "
	    "command.",
	    count ? buf_str(&names) : "the files named above",
	    count > NAMED_FILES_MAX ? " and more" : "");
	if (grant_writes(g, check->root) || !g->can_widen) {
		buf_puts(&warning,
		    " A deny rule or the profile makes them read-only, so tell "
		    "the user.");
		return buf_take(&warning);
	}
	scoped_json cJSON *grant =
	    json_obj("write", json_one(json_s(check->root)), NULL);
	scoped_free char *grant_text = json_print(grant);
	buf_printf(&warning,
	    " They are outside the working directory: run `git restore -- "
	    ":/FILE` for each, or remove one that git deleted, with grant %s, "
	    "which asks the user.",
	    grant_text);
	return buf_take(&warning);
}
