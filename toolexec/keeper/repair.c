/*
 * repair.c - move a refused file aside, and put the saved version back.
 *
 * Runs in:   keeper.
 * Distrusts: every guarded file, and the directories above them.
 */

#include <fcntl.h>
#include <stdio.h>

#include "lib/path.h"
#include "toolexec/executor.h"
#include "toolexec/keeper/saved.h"

void
repair_unlock(const char *dir)
{
	scoped_free char *above = path_parent(dir);
	struct stat st;

	if (!paths_holding(&executor_grant()->write, dir))
		return;
	if (dir[1] && access(above, X_OK) < 0)
		repair_unlock(above);
	if (lstat(dir, &st) == 0 && S_ISDIR(st.st_mode))
		chmod(dir, st.st_mode | S_IRWXU);
}

bool
repair_is_aside(const char *path)
{
	const char *suffix = strrchr(path_name(path), '.');

	if (!str_starts(suffix, ASIDE))
		return false;
	suffix += strlen(ASIDE);
	return !suffix[strspn(suffix, "-0123456789")];
}

/*
 * A running command could redirect a repair by replacing a directory with a
 * link, so no link is followed. Missing directories are created.
 */
static int
open_real_directory(const char *dir)
{
	int fd = open_exact(dir);

	if (fd == -ENOSYS) { /* macOS */
		scoped_free char *real = path_resolve("/", dir);

		fd = str_eq(real, dir)
		    ? open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
		    : -ELOOP;
		fd = fd == -1 ? -errno : fd;
	}
	if (fd != -ENOENT)
		return fd;
	scoped_free char *above = path_parent(dir);
	scoped_fd int parent = open_real_directory(above);
	if (parent < 0)
		return parent;
	if (mkdirat(parent, path_name(dir), 0777) == 0)
		fd = openat(parent, path_name(dir),
		    O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int
write_version(int dir, const char *name, mode_t mode, const struct buf *data)
{
	scoped_fd int fd = S_ISLNK(mode)
	    ? -1
	    : openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	struct stat st;

	if (S_ISLNK(mode)
	        ? symlinkat(buf_str(data), dir, name) < 0
	        : fd < 0 || write_all(fd, buf_str(data), data->len) < 0 ||
	            fchmod(fd, mode & 0777) < 0)
		return -errno;
	if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
	    st.st_mode == mode)
		voucher_write(&st, data);
	return 0;
}

/* Sets *aside to the new name, unless `name` does not exist. */
static int
move_aside(int dir, const char *name, char **aside)
{
	struct stat st;

	/* The name must stay within NAME_MAX. */
	*aside = xformat("%.200s" ASIDE, name);
	for (int n = 2; fstatat(dir, *aside, &st, AT_SYMLINK_NOFOLLOW) == 0;
	    n++) {
		free(*aside);
		*aside = xformat("%.200s" ASIDE "-%d", name, n);
	}
	if (renameat(dir, name, dir, *aside) == 0)
		return 0;
	int error = errno;
	str_set(aside, NULL);
	return error == ENOENT ? 0 : -error;
}

/* A shell command that makes the refused change again. */
static char *
format_redo_command(const char *path, const char *aside)
{
	scoped_free char *parent = path_parent(path);
	scoped_free char *source = aside ? path_join(parent, aside) : NULL;
	const char *operands[] = { source, path };
	scoped_buf struct buf command = {};

	buf_puts(&command, aside ? "mv -f" : "rm");
	for (size_t i = !aside; i < COUNT(operands); i++) {
		buf_puts(&command, " '");
		for (const char *c = operands[i]; *c; c++)
			if (*c == '\'')
				buf_puts(&command, "'\\''");
			else
				buf_putc(&command, *c);
		buf_putc(&command, '\'');
	}
	return buf_take(&command);
}

static char *
describe_repair(const char *path, const char *aside, enum repair_cause cause)
{
	static const char *const reasons[] = {
		[REPAIR_GUARD] = "which decides what runs unasked",
		[REPAIR_SEQUENCER] = "whose exec lines would run when the user "
		                     "continues the rebase",
		[REPAIR_AUTO_RUN] =
		    "which an agent, an editor or a hook manager obeys "
		    "unasked. Git may check out a version that the user "
		    "committed, or that a call of nothing but git commands "
		    "fetched",
		[REPAIR_EDIT_RULE] = "which an Edit deny rule covers",
	};
	scoped_json cJSON *grant =
	    json_obj("write", json_one(json_s(path)), NULL);
	scoped_free char *grant_text = json_print(grant);
	scoped_free char *command = format_redo_command(path, aside);
	scoped_buf struct buf text = {};

	buf_printf(&text, "The sandbox repaired %s, %s. %s%s.", path,
	    reasons[cause],
	    aside ? "The new version is now "
	          : "It had been removed, and is back",
	    aside ? aside : "");
	if (cause == REPAIR_AUTO_RUN || cause == REPAIR_EDIT_RULE)
		buf_puts(&text,
		    " If git made the change, the working tree now differs "
		    "from HEAD or the index, and `git commit -a` or `git add "
		    "-A` would revert it.");
	if (cause == REPAIR_AUTO_RUN)
		buf_puts(&text,
		    " If it came from a remote, `git fetch && git checkout -- "
		    "PATH` in a call of its own restores it.");
	if (cause == REPAIR_EDIT_RULE)
		buf_printf(&text,
		    " No grant overrides the rule; only the user can run `%s`.",
		    command);
	else
		buf_printf(&text,
		    " To keep the change, run `%s` with grant %s, which asks "
		    "the user.",
		    command, grant_text);
	return buf_take(&text);
}

void
repair_path(const char *path, mode_t mode, const struct buf *data,
    enum repair_cause cause, struct check *c)
{
	scoped_free char *parent = path_parent(path), *aside = NULL;

	if (access(parent, W_OK | X_OK) < 0)
		repair_unlock(parent);
	scoped_fd int dir = open_real_directory(parent);
	int error = dir < 0 ? dir : move_aside(dir, path_name(path), &aside);
	if (!error && mode)
		error = write_version(dir, path_name(path), mode, data);
	strv_add(&c->repaired, path);
	/* After EEXIST the next check finds the newer file. */
	if (error && error != -EEXIST)
		strv_push(&c->reports,
		    xformat(
		        "Warning: %s was changed, and the sandbox could not "
		        "repair it (%s). Look at it before you run git or a "
		        "shell there.",
		        path, strerror(-error)));
	else if (aside || mode)
		strv_push(&c->reports, describe_repair(path, aside, cause));
}
