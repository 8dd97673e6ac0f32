/*
 * layout.c - recognise git directories and the files that point to them.
 *
 * Runs in:   keeper.
 * Distrusts: every file and name.
 */

#include "lib/glob.h"
#include "lib/path.h"
#include "toolexec/keeper/git/git.h"

#define POINTER_MAX (8 * KIB)

static bool
has_entry(const char *dir, const char *name)
{
	scoped_free char *path = path_join(dir, name);
	struct stat st;

	return lstat(path, &st) == 0;
}

bool
git_is_directory(const char *path)
{
	return !strcasecmp(path_name(path), ".git") ||
	    (has_entry(path, "HEAD") &&
	        (has_entry(path, "commondir") ||
	            (has_entry(path, "objects") && has_entry(path, "refs"))));
}

char *
git_pointer(const char *path)
{
	scoped_free char *dir = path_parent(path);
	scoped_buf struct buf text = {};
	ssize_t n = readlink(path, buf_room(&text, POINTER_MAX), POINTER_MAX);

	if (n < 0 && buf_load(&text, path, POINTER_MAX) < 0)
		return NULL;
	/* Like git, strip line ends from a file and nothing else. */
	size_t len = n < 0 ? text.len : (size_t)n;
	while (n < 0 && len && strchr("\r\n", text.data[len - 1]))
		len--;
	buf_cut(&text, len);
	const char *to = buf_str(&text);
	if (n < 0 && !strcasecmp(path_name(path), ".git")) {
		if (!str_starts(to, "gitdir: "))
			return NULL;
		to += strlen("gitdir: ");
	}
	return *to == '/' ? xstrdup(to) : xformat("%s/%s", dir, to);
}

static bool
points_at(const char *pointer, const char *target)
{
	scoped_free char *real = git_resolve_pointer(pointer);

	return str_eq(real, target);
}

char *
git_find_linked_worktree(const char *gitdir)
{
	if (!glob_path("/**/worktrees/*", gitdir, 0))
		return NULL;
	scoped_free char *record = path_join(gitdir, "gitdir");
	scoped_free char *file = git_resolve_pointer(record);
	struct stat st;

	return file && str_eq(path_name(file), ".git") &&
	        lstat(file, &st) == 0 && S_ISREG(st.st_mode) &&
	        points_at(file, gitdir)
	    ? xstrdup(file)
	    : NULL;
}

/* Anyone can write a `.git` file, so the directory must name the root too. */
char *
git_locate(const char *root)
{
	scoped_free char *file = path_join(root, ".git");
	scoped_free char *to = git_pointer(file);
	scoped_free char *dir = to ? realpath(to, NULL) : NULL;
	scoped_buf struct buf text = {};
	scoped_strv struct strv worktrees = {};

	if (!dir || !git_is_directory(dir))
		return NULL;
	scoped_free char *back = path_join(dir, "gitdir");
	scoped_free char *common = path_join(dir, "../..");
	if (glob_path("/**/worktrees/*", dir, 0) && points_at(back, file) &&
	    !path_within(dir, root) && git_is_directory(common))
		return xstrdup(common);
	scoped_free char *config = path_join(dir, "config");
	if (buf_load(&text, config, MIB) == 0)
		git_config_worktrees(&text, dir, &worktrees);
	return strv_has(&worktrees, root) ? xstrdup(dir) : NULL;
}

char *
git_resolve_pointer(const char *pointer)
{
	scoped_free char *target = git_pointer(pointer);

	return target ? path_resolve("/", target) : NULL;
}

char *
git_find_directory(const char *worktree)
{
	scoped_free char *entry = path_resolve(worktree, ".git");
	struct stat st;

	if (!entry || stat(entry, &st) < 0)
		return NULL;
	return S_ISDIR(st.st_mode) ? xstrdup(entry)
	                           : git_resolve_pointer(entry);
}

char *
git_find_common_directory(const char *gitdir)
{
	scoped_free char *pointer = path_join(gitdir, "commondir");
	char *common = git_resolve_pointer(pointer);

	return common ? common : xstrdup(gitdir);
}
