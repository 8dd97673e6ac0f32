/*
 * masks.c - hide many files with few mounts.
 *
 * Runs in:   keeper.
 * Distrusts: every name in the workspace.
 */

#include "lib/path.h"
#include "toolexec/keeper/keeper.h"

#define COLLAPSE_PAST 200 /* masks; then whole directories are hidden */
#define SPARED_MAX 500    /* each takes a descriptor while it is mounted */

static int
by_directory(const void *a, const void *b)
{
	const char *x = *(char *const *)a, *y = *(char *const *)b;
	size_t m = (size_t)(path_name(x) - x), n = (size_t)(path_name(y) - y);
	int order = strncmp(x, y, m < n ? m : n);

	return order ? order : (m > n) - (m < n);
}

static int
by_name(const void *a, const void *b)
{
	return strcmp(
	    path_name(*(char *const *)a), path_name(*(char *const *)b));
}

/* Adds the entries that are not among the `count` masks, if they are few. */
static bool
spare(const char *dir, const struct strv *names, char **masks, size_t count,
    struct strv *spared)
{
	scoped_strv struct strv rest = {};

	if (names->count > count + count / 10)
		return false;
	qsort(masks, count, sizeof(*masks), by_name);
	strv_each (name, names) {
		char link;

		if (bsearch(&name, masks, count, sizeof(*masks), by_name))
			continue;
		strv_push(&rest, path_join(dir, name));
		if (spared->count + rest.count > SPARED_MAX ||
		    readlink(rest.at[rest.count - 1], &link, 1) >= 0)
			return false;
	}
	strv_extend(spared, &rest);
	return true;
}

/* Hides a directory in place of its entries: all, or all that are not spared.
 */
static bool
collapse(struct strv *masks, struct strv *spared, const char *cwd)
{
	struct strv fewer = {};
	bool any = false;

	qsort(masks->at, masks->count, sizeof(*masks->at), by_directory);
	for (size_t i = 0, end = 0; i < masks->count; i = end) {
		scoped_free char *dir = path_parent(masks->at[i]);
		scoped_strv struct strv names = {};

		while (end < masks->count &&
		    !by_directory(&masks->at[i], &masks->at[end]))
			end++;
		list_names(dir, &names, &names);
		if (!path_within(cwd, dir) &&
		    (names.count == end - i ||
		        (spared &&
		            spare(dir, &names, masks->at + i, end - i,
		                spared)))) {
			strv_add(&fewer, dir);
			any = true;
			continue;
		}
		for (; i < end; i++)
			strv_add(&fewer, masks->at[i]);
	}
	strv_free(masks);
	*masks = fewer;
	return any;
}

void
masks_reduce(struct strv *masks, struct strv *spared, const char *cwd)
{
	while (masks->count > COLLAPSE_PAST && collapse(masks, NULL, cwd))
		continue;
	/* The last resort, as nothing can then be added to such a directory. */
	if (spared && masks->count > MASKS_MAX)
		collapse(masks, spared, cwd);
}
