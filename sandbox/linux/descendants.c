/*
 * descendants.c - list the threads of this process's descendants.
 *
 * Runs in:   executors.
 * Distrusts: the descendants, which fork and exit during the scan.
 */

#include "sandbox/linux/descendants.h"

#include <dirent.h>

#define KERNEL_FILE_MAX (256 * MIB) /* smaps has 1 KiB for each mapping */
#define GROWTH_STEP 64

char *
read_kernel_file(const char *path_format, ...)
{
	scoped_buf struct buf path = {}, text = {};
	va_list args;

	va_start(args, path_format);
	buf_vprintf(&path, path_format, args);
	va_end(args);
	if (buf_load(&text, path.data, KERNEL_FILE_MAX) < 0)
		buf_free(&text);
	return buf_take(&text);
}

int64_t
parse_kernel_field(const char *text, const char *key)
{
	for (const char *match = text; (match = strstr(match, key)); match++)
		if (match == text || match[-1] == '\n')
			return strtoll(match + strlen(key), NULL, 10);
	return -1;
}

static bool
add_threads(struct descendants *list, pid_t pid, pid_t parent_pid)
{
	scoped_free char *path = xformat("/proc/%d/task", pid);
	DIR *directory = opendir(path);

	if (!directory)
		return false;
	for (struct dirent *entry; (entry = readdir(directory));) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid <= 0)
			continue;
		if (list->count % GROWTH_STEP == 0)
			list->threads = xgrow(list->threads,
			    list->count + GROWTH_STEP, sizeof(*list->threads));
		list->threads[list->count++] =
		    (struct descendant){ pid, tid, parent_pid };
	}
	closedir(directory);
	return true;
}

static bool
add_children(struct descendants *list, pid_t pid, pid_t tid)
{
	scoped_free char *path = xformat("/proc/%d/task/%d/children", pid, tid);
	scoped_buf struct buf children = {};
	bool is_complete = buf_load(&children, path, KERNEL_FILE_MAX) == 0;
	char *cursor = (char *)buf_str(&children);

	for (pid_t child; (child = (pid_t)strtol(cursor, &cursor, 10)) > 0;)
		is_complete &= add_threads(list, child, pid);
	return is_complete;
}

bool
descendants_scan(struct descendants *list)
{
	/* The main thread starts every child and adopts every orphan. */
	bool is_complete = add_children(list, getpid(), getpid());

	for (size_t i = 0; i < list->count; i++)
		is_complete &= add_children(
		    list, list->threads[i].pid, list->threads[i].tid);
	return is_complete;
}

void
descendants_free(struct descendants *list)
{
	free(list->threads);
	*list = (struct descendants){};
}
