/*
 * sequencer.c - remove what `git rebase --continue` would execute.
 *
 * Runs in:   keeper.
 * Distrusts: every byte of the files.
 */

#include "toolexec/keeper/git/git.h"

static const char inert_commands[] =
    " pick p revert edit e reword r fixup f squash s break b label l reset t "
    "merge m update-ref u noop drop d ";

static bool
is_inert_line(const char *name, const char *line)
{
	/* A strategy with a slash makes git run a path in the worktree. */
	if (!str_eq(name, "git-rebase-todo"))
		return !strchr(line, '/');
	line += strspn(line, " \t\r");
	scoped_free char *command =
	    xformat(" %.*s ", (int)strcspn(line, " \t\r\n"), line);
	return strchr("#;\n", *line) || strstr(inert_commands, command);
}

bool
git_sequencer_filter(const char *name, const struct buf *text,
    const struct buf *before, struct buf *out)
{
	scoped_free char *known = xformat("\n%s\n", buf_str(before));

	/* Stopping at a NUL drops the rest. */
	for (const char *at = buf_str(text); *at;) {
		size_t length = strcspn(at, "\n");
		scoped_free char *line = xformat("\n%.*s\n", (int)length, at);

		length += at[length] != '\0';
		if (is_inert_line(name, line + 1) || strstr(known, line))
			buf_add(out, at, length);
		at += length;
	}
	return out->len == text->len;
}
