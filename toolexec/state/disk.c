/*
 * disk.c - small helpers for directories of our own.
 *
 * Runs in:   state.
 * Distrusts: nobody.
 */

#include "toolexec/state/disk.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>

#include "lib/path.h"
#include "toolexec/state/ops.h"

/* By hand, because printf would take as long as the lstat. */
struct file_stamp
disk_stamp_of(const uint64_t numbers[STAMP_NUMBERS])
{
	struct file_stamp s = { "" };
	char *at = s.text;

	for (int i = 0; i < STAMP_NUMBERS; i++) {
		for (uint64_t n = numbers[i]; n; n /= 32)
			*at++ = (char)('A' + n % 32);
		*at++ = i + 1 < STAMP_NUMBERS ? '.' : '\0';
	}
	return s;
}

struct file_stamp
disk_stamp(const struct stat *st)
{
	return disk_stamp_of((uint64_t[]){ (uint64_t)st->st_ctim.tv_sec,
	    (uint64_t)st->st_ctim.tv_nsec, (uint64_t)st->st_mtim.tv_sec,
	    (uint64_t)st->st_mtim.tv_nsec, (uint32_t)st->st_ino,
	    (uint64_t)st->st_size });
}

void
disk_list(const char *dir, struct strv *names)
{
	path_list(dir, names);
	strv_sort(names);
}

int
disk_save(const char *path, const struct buf *content)
{
	scoped_free char *dir = path_parent(path);
	scoped_free char *temp = xformat("%s/.new-XXXXXX", dir);
	scoped_fd int fd = mkostemp(temp, O_CLOEXEC);

	if (fd < 0)
		return -errno;
	int err = write_all(fd, content->data, content->len);
	if (err == 0 && rename(temp, path) < 0)
		err = -errno;
	if (err < 0)
		unlink(temp);
	return err;
}

/* Calls `fn` for each entry, if `path` is a directory and not a link to one. */
static void
each_entry(
    const char *path, void (*fn)(const char *, uint64_t *), uint64_t *sum)
{
	scoped_strv struct strv names = {};
	struct stat st;

	if (lstat(path, &st) < 0)
		return;
	*sum += (uint64_t)st.st_blocks * 512;
	if (S_ISDIR(st.st_mode))
		disk_list(path, &names);
	strv_each (name, &names) {
		scoped_free char *entry = path_join(path, name);

		fn(entry, sum);
	}
}

static void
measure(const char *path, uint64_t *sum)
{
	each_entry(path, measure, sum);
}

static void
erase(const char *path, uint64_t *sum)
{
	if (unlink(path) == 0)
		return;
	each_entry(path, erase, sum);
	rmdir(path);
}

uint64_t
disk_usage(const char *path)
{
	uint64_t sum = 0;

	measure(path, &sum);
	return sum;
}

int
disk_remove(const char *path)
{
	erase(path, &(uint64_t){});
	return remove(path) == 0 || errno == ENOENT ? 0 : -errno;
}

cJSON *
op_remove(struct request *r)
{
	scoped_strv struct strv names = {};
	const char *dir = json_text(r->args, "dir");

	json_strings(json_get(r->args, "name"), &names);
	if (!names.count)
		disk_list(dir, &names);
	strv_each (name, &names) {
		scoped_free char *path = path_join(dir, name);
		int err = disk_remove(path);

		if (err < 0)
			return json_failure("%s: %s", path, strerror(-err));
	}
	return json_empty();
}

/* Objects never change, so they are shared where links can be made. */
static int
copy(const char *from, const char *to, bool share)
{
	scoped_strv struct strv names = {};
	scoped_buf struct buf content = {};
	struct stat st;
	int err = 0;

	/* The session may be live, and its files may come and go. */
	if (lstat(from, &st) < 0 || (share && link(from, to) == 0))
		return 0;
	if (!S_ISDIR(st.st_mode)) {
		err = buf_load(&content, from, 1024 * MIB);
		return err == -ENOENT ? 0
		    : err < 0         ? err
		                      : disk_save(to, &content);
	}
	if (mkdir(to, 0700) < 0)
		return -errno;
	disk_list(from, &names);
	for (size_t i = 0; i < names.count && err == 0; i++) {
		scoped_free char *old = path_join(from, names.at[i]);
		scoped_free char *made = path_join(to, names.at[i]);

		err = copy(old, made, str_ends(from, "/objects"));
	}
	return err;
}

cJSON *
op_copy(struct request *r)
{
	const char *dir = json_text(r->args, "dir");
	scoped_free char *from = path_join(dir, json_text(r->args, "from"));
	scoped_free char *to = path_join(dir, json_text(r->args, "to"));
	int err = copy(from, to, false);

	return err < 0 ? json_failure("%s", strerror(-err)) : json_empty();
}
