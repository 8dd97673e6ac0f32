/*
 * lfs.c - the hooks that Git LFS installs whenever it runs.
 *
 * Runs in:   keeper.
 * Distrusts: every byte of a hook.
 */

#include "lib/path.h"
#include "lib/toolname.h"
#include "toolexec/keeper/git/git.h"

static bool
skip_prefix(const char **text, const char *prefix)
{
	bool found = str_starts(*text, prefix);

	*text += found ? strlen(prefix) : 0;
	return found;
}

bool
git_lfs_is_stock_hook(const char *name, const struct buf *hook)
{
	scoped_free char *ending =
	    xformat("\"; exit 2; }\ngit lfs %s \"$@\"\n", name);
	const char *text = buf_str(hook);

	if (!word_listed(
	        "pre-push post-checkout post-commit post-merge", name) ||
	    strlen(text) != hook->len ||
	    !skip_prefix(
	        &text, "#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { ") ||
	    !(skip_prefix(&text, "echo >&2 \"") ||
	        skip_prefix(&text, "printf >&2 \"\\n%s\\n\\n\" \"")))
		return false;
	/* The message differs between versions. It must expand to nothing else.
	 */
	do
		text += strcspn(text, "\"$`\\\n");
	while (skip_prefix(&text, "\\n"));
	return str_eq(text, ending);
}

bool
git_lfs_lacks_hook(const char *gitdir)
{
	scoped_free char *objects = path_join(gitdir, "lfs/objects");
	scoped_free char *hook = path_join(gitdir, "hooks/pre-push");
	scoped_free char *config = path_join(gitdir, "config");
	scoped_strv struct strv names = {}, hook_paths = {};
	scoped_buf struct buf text = {};

	path_list(objects, &names);
	if (!names.count || access(hook, F_OK) == 0 ||
	    buf_load(&text, config, MIB) < 0)
		return false;
	git_config_get_values(&text, "core.hookspath", &hook_paths);
	return !hook_paths.count;
}
