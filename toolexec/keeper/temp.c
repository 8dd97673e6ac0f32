/*
 * temp.c - tend the session's temp.
 *
 * Runs in:   keeper.
 * Distrusts: all that commands left in it.
 */

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "lib/path.h"
#include "toolexec/keeper/keeper.h"

#define ABANDONED_SECONDS 3600
#define VOUCHER_SECONDS (30L * 24 * 3600)

static void
remove_at(int parent, const char *name)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	struct stat st;

	if (unlinkat(parent, name, 0) == 0 ||
	    fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !S_ISDIR(st.st_mode))
		return;
	if ((st.st_mode & S_IRWXU) != S_IRWXU &&
	    fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW) < 0)
		return;
	int fd = openat(parent, name, flags);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	for (struct dirent *e; dir && (e = readdir(dir));)
		if (!str_eq(e->d_name, ".") && !str_eq(e->d_name, ".."))
			remove_at(fd, e->d_name);
	if (dir)
		closedir(dir);
	unlinkat(parent, name, AT_REMOVEDIR);
}

void
temp_remove(const char *temp)
{
	remove_at(AT_FDCWD, temp);
}

/* The descriptor holds the lock; -1 if another process does. */
static int
claim(const char *dir)
{
	scoped_fd int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 ? fd_move(&fd) : -1;
}

void
temp_open(const char *temp)
{
	scoped_free char *all = path_parent(temp);
	scoped_strv struct strv names = {};
	struct stat st;

	claim(temp); /* for as long as we live */
	list_names(all, &names, &names);
	strv_each (name, &names) {
		scoped_free char *other = path_join(all, name);
		scoped_fd int lock = claim(other);

		if (lock >= 0 && fstat(lock, &st) == 0 &&
		    st.st_ctime +
		            (str_eq(name, VOUCHERS) ? VOUCHER_SECONDS
		                                    : ABANDONED_SECONDS) <
		        wall_ms() / 1000)
			temp_remove(other);
	}
}
