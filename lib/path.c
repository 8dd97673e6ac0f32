/*
 * path.c - file names.
 *
 * Runs in:   every program.
 * Distrusts: every name given.
 */

#include "lib/path.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#ifdef __linux__
#include <linux/openat2.h>
#include <sys/syscall.h>
#endif

/* Appends `name` to `out`; follows links while `hops` is given, but fails at
 * one in the `untrusted` directories, which may be NULL. */
static bool
walk(struct buf *out, const char *name, int *hops, const struct strv *untrusted)
{
	if (*name == '/')
		buf_cut(out, 0);
	for (size_t n; *name; name += n + (name[n] == '/')) {
		size_t before = out->len;

		n = strcspn(name, "/");
		if (n == 0 || (n == 1 && name[0] == '.'))
			continue;
		if (n == 2 && name[0] == '.' && name[1] == '.') {
			if (before)
				buf_cut(out,
				    (size_t)(strrchr(out->data, '/') -
				        out->data));
			continue;
		}
		buf_putc(out, '/');
		buf_add(out, name, n);
		if (!hops)
			continue;
		scoped_free char *link = xalloc(PATH_MAX);
		if (readlink(out->data, link, PATH_MAX - 1) <= 0)
			continue;
		buf_cut(out, before);
		for (size_t i = 0; untrusted && i < untrusted->count; i++)
			if (path_within(
			        before ? out->data : "/", untrusted->at[i]))
				return false;
		if (--*hops < 0 || !walk(out, link, hops, untrusted))
			return false;
	}
	return true;
}

static char *
fold(
    const char *base, const char *name, int *hops, const struct strv *untrusted)
{
	scoped_buf struct buf out = {};

	if ((*name != '/' && !walk(&out, base, hops, untrusted)) ||
	    !walk(&out, name, hops, untrusted))
		return NULL;
	return out.len ? buf_take(&out) : xstrdup("/");
}

char *
path_join(const char *base, const char *name)
{
	char *path = fold(base, name, NULL, NULL);

	if (!path)
		abort();
	return path;
}

int
open_exact(UNUSED const char *path)
{
#ifdef __linux__
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_NO_SYMLINKS };
	long fd = syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));

	return fd < 0 ? -errno : (int)fd;
#else
	return -ENOSYS;
#endif
}

/* Whether the kernel vouches, in one call, that no link lies on the way. */
static bool
has_no_links(const char *path)
{
	scoped_fd int fd = open_exact(path);

	return fd >= 0 || fd == -ENOENT;
}

char *
path_resolve(const char *base, const char *name)
{
	char *plain = path_join(base, name);

	/* A link before ".." would not show in `plain`. */
	if (!strstr(base, "..") && !strstr(name, "..") && has_no_links(plain))
		return plain;
	free(plain);
	return fold(base, name, &(int){ 40 }, NULL);
}

char *
path_resolve_trusted(const struct strv *untrusted, const char *path)
{
	return fold("/", path, &(int){ 40 }, untrusted);
}

bool
path_within(const char *path, const char *dir)
{
	size_t n = strlen(dir);

	return strncmp(path, dir, n) == 0 &&
	    (n == 1 || path[n] == '\0' || path[n] == '/');
}

const char *
path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

char *
path_parent(const char *path)
{
	size_t n = (size_t)(path_name(path) - path);

	return n ? xstrndup(path, n > 1 ? n - 1 : 1) : xstrndup(".", 1);
}

int
path_mkdirs(const char *path, unsigned mode)
{
	if (mkdir(path, (mode_t)mode) == 0 || errno == EEXIST)
		return 0;
	if (errno != ENOENT)
		return -errno;
	scoped_free char *parent = path_parent(path);
	int err = str_eq(parent, path) ? -ENOENT : path_mkdirs(parent, mode);
	if (err < 0)
		return err;
	return mkdir(path, (mode_t)mode) == 0 || errno == EEXIST ? 0 : -errno;
}

int
path_save(const char *path, const char *data, size_t len, unsigned mode)
{
	scoped_free char *temp = xformat("%s.XXXXXX", path);
	scoped_fd int fd = mkostemp(temp, O_CLOEXEC);

	if (fd < 0)
		return -errno;
	int err = write_all(fd, data, len);
	if (err == 0 &&
	    (fchmod(fd, (mode_t)mode) < 0 || fsync(fd) < 0 ||
	        rename(temp, path) < 0))
		err = -errno;
	if (err < 0)
		unlink(temp);
	return err;
}

void
path_list(const char *directory, struct strv *names)
{
	DIR *dir = opendir(directory);

	if (!dir)
		return;
	for (const struct dirent *e; (e = readdir(dir));)
		if (!str_eq(e->d_name, ".") && !str_eq(e->d_name, ".."))
			strv_add(names, e->d_name);
	closedir(dir);
}

uint64_t
path_get_stamp(const char *path)
{
	const uint64_t prime = 0x100000001b3U;
	struct stat st;

	if (stat(path, &st) < 0)
		return 0;
#ifdef __APPLE__
	struct timespec changed = st.st_ctimespec;
#else
	struct timespec changed = st.st_ctim;
#endif
	uint64_t stamp = (uint64_t)st.st_ino * prime + (uint64_t)st.st_size;
	stamp = stamp * prime + (uint64_t)changed.tv_sec;
	return stamp * prime + (uint64_t)changed.tv_nsec;
}
