/*
 * refs.c - list a repository's refs: loose, packed and in reftables.
 *
 * Runs in:   keeper.
 * Distrusts: every byte of them.
 */

#include <fcntl.h>

#include "lib/path.h"
#include "toolexec/keeper/git/git.h"

#define REF_FILE_MAX (64 * MIB)
#define REF_DEPTH_MAX 16

struct ref_listing {
	const char *gitdir;
	time_t min_ctime;
	git_ref_fn *fn;
	void *arg;
};

static bool
list_reftable_block(struct cursor *records, size_t hash_size,
    struct git_ref ref, git_ref_fn *fn, void *arg)
{
	enum { DELETION, ONE_ID, ID_AND_PEELED, SYMBOLIC };
	scoped_buf struct buf name = {};

	while (records->remaining) {
		uint64_t prefix_length = cursor_get_offset(records);
		uint64_t packed = cursor_get_offset(records), type = packed & 7;
		const uint8_t *suffix = cursor_get_bytes(records, packed >> 3);

		cursor_get_offset(records); /* the update index */
		size_t size = type == SYMBOLIC ? cursor_get_offset(records)
		                               : type * hash_size;
		const uint8_t *value = cursor_get_bytes(records, size);
		if (!suffix || !value || prefix_length > name.len ||
		    type > SYMBOLIC)
			return false;
		buf_cut(&name, prefix_length);
		buf_add(&name, suffix, packed >> 3);
		if (type == DELETION)
			continue;
		scoped_free char *text = type == SYMBOLIC
		    ? xstrndup((const char *)value, size)
		    : git_format_id(value, hash_size);
		ref.name = buf_str(&name);
		ref.id = type == SYMBOLIC ? NULL : text;
		ref.target = type == SYMBOLIC ? text : NULL;
		fn(arg, &ref);
	}
	return true;
}

void
git_reftable_list(const struct buf *table, const struct git_ref *source,
    git_ref_fn *fn, void *arg)
{
	const uint8_t *start = (const uint8_t *)buf_str(table), *block = start;
	struct cursor file = { start, table->len, false };
	const uint8_t *header = cursor_get_bytes(&file, 24);

	if (!header || memcmp(header, "REFT", 4) != 0)
		return;
	const uint8_t *hash = header[4] > 1 ? cursor_get_bytes(&file, 4) : NULL;
	size_t hash_size = hash && !memcmp(hash, "s256", 4) ? 32 : 20;
	while (cursor_get_integer(&file, 1) == 'r') {
		/* The first block's length includes the file's header. */
		size_t size = cursor_get_integer(&file, 3);

		size -= (size_t)(file.at - block);
		struct cursor records = { cursor_get_bytes(&file, size), size,
			false };
		if (!records.at || size < 2)
			return;
		struct cursor count = { records.at + size - 2, 2, false };
		size_t trailer_size = 2 + 3 * cursor_get_integer(&count, 2);
		records.remaining -= trailer_size;
		if (trailer_size > size ||
		    !list_reftable_block(&records, hash_size, *source, fn, arg))
			return;
		while (file.remaining && !*file.at)
			cursor_get_bytes(&file, 1);
		block = file.at;
	}
}

/* Lines are "ID", "ref: NAME", "ID NAME", or FETCH_HEAD's "ID\t... of URL". */
static void
list_lines(const struct ref_listing *listing, const struct buf *text,
    const struct git_ref *source)
{
	scoped_strv struct strv lines = {};

	strv_split(&lines, buf_str(text), "\n");
	const char *packed_name = source->name;
	strv_each (line, &lines) {
		line +=
		    *line == '^'; /* the commit of the tag on the line above */
		size_t length = strspn(line, "0123456789abcdef");
		const char *url = strstr(line, "' of "),
		           *tab = strrchr(line, '\t');
		struct git_ref ref = *source;

		if (str_starts(line, "ref: ")) {
			ref.target = line + strlen("ref: ");
		} else if (length != 40 && length != 64) {
			continue;
		} else {
			if (str_eq(ref.name, "packed-refs"))
				ref.name = packed_name = line[length]
				    ? line + length + 1
				    : packed_name;
			else if (tab)
				ref.target =
				    url ? url + strlen("' of ") : tab + 1;
			line[length] = '\0';
			ref.id = line;
		}
		listing->fn(listing->arg, &ref);
	}
}

static void
list_file(const struct ref_listing *listing, const char *name)
{
	scoped_free char *path = path_join(listing->gitdir, name);
	scoped_buf struct buf text = {};
	struct stat st;
	struct git_ref source = { .name = name, .file = path, .st = &st };

	if (lstat(path, &st) < 0 || !S_ISREG(st.st_mode) ||
	    st.st_ctime < listing->min_ctime)
		return;
	scoped_fd int fd =
	    open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 || buf_read(&text, fd, REF_FILE_MAX) < 0 ||
	    fstat(fd, &st) < 0)
		return;
	if (str_starts(name, "reftable/"))
		git_reftable_list(&text, &source, listing->fn, listing->arg);
	else
		list_lines(listing, &text, &source);
}

static void
list_loose(const struct ref_listing *listing, const char *name, int depth)
{
	scoped_free char *path = path_join(listing->gitdir, name);
	scoped_strv struct strv entries = {};
	struct stat st;

	if (lstat(path, &st) < 0 || !S_ISDIR(st.st_mode))
		list_file(listing, name);
	else if (depth < REF_DEPTH_MAX)
		path_list(path, &entries);
	strv_each (entry, &entries) {
		scoped_free char *inner = xformat("%s/%s", name, entry);

		list_loose(listing, inner, depth + 1);
	}
}

/* Newest first, as a later table overrides an earlier one. */
static void
list_reftables(const struct ref_listing *listing)
{
	scoped_free char *path =
	    path_join(listing->gitdir, "reftable/tables.list");
	scoped_buf struct buf text = {};
	scoped_strv struct strv tables = {};

	if (buf_load(&text, path, MIB) == 0)
		strv_split(&tables, buf_str(&text), "\n");
	for (size_t i = tables.count; i-- > 0;) {
		scoped_free char *name =
		    xformat("reftable/%s", path_name(tables.at[i]));

		list_file(listing, name);
	}
}

void
git_refs_list(const char *gitdir, time_t min_ctime, git_ref_fn *fn, void *arg)
{
	const struct ref_listing listing = { gitdir, min_ctime, fn, arg };

	list_reftables(&listing);
	list_file(&listing, "HEAD");
	list_file(&listing, "FETCH_HEAD");
	list_loose(&listing, "refs", 0);
	list_file(&listing, "packed-refs");
}

struct ref_lookup {
	const char *name;
	char *id, *target;
};

static void
match_ref(void *arg, const struct git_ref *ref)
{
	struct ref_lookup *lookup = arg;

	if (!lookup->id && !lookup->target && str_eq(ref->name, lookup->name)) {
		lookup->id = xstrdup(ref->id);
		lookup->target = xstrdup(ref->target);
	}
}

static struct ref_lookup
find_ref(const char *gitdir, const char *name)
{
	struct ref_lookup lookup = { .name = name };
	const struct ref_listing listing = { gitdir, 0, match_ref, &lookup };

	list_reftables(&listing);
	list_file(&listing, name);
	if (!lookup.id && !lookup.target)
		list_file(&listing, "packed-refs");
	return lookup;
}

char *
git_resolve_head(const char *gitdir)
{
	struct ref_lookup head = find_ref(gitdir, "HEAD");
	scoped_free char *branch = head.target;

	if (head.id || !branch)
		return head.id;
	scoped_free char *common = git_find_common_directory(gitdir);
	struct ref_lookup tip = find_ref(common, branch);
	free(tip.target);
	return tip.id;
}
