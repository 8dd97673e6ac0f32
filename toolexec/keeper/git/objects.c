/*
 * objects.c - read git objects, and verify each against its id.
 *
 * Runs in:   keeper.
 * Distrusts: the object store, in which a command can forge any file.
 */

/*
 * git itself does not verify the trees that it walks, and starting it takes too
 * much of the time that a repair may take. Packs are read with pread(2), since
 * a command could truncate a mapped one.
 */
#include <fcntl.h>
#include <mbedtls/md.h>
#define ZLIB_CONST
#include <zlib.h>

#include "lib/path.h"
#include "toolexec/keeper/git/git.h"

#define OBJECT_MAX (4 * MIB)
#define DELTA_DEPTH_MAX 256
#define PACKS_MAX 200
#define DIRECTORIES_MAX 8 /* the store and its alternates */
#define HASH_MAX 32
#define FANOUT_OFFSET 8
#define IDS_OFFSET (FANOUT_OFFSET + 256 * 4)

enum { OFFSET_DELTA = 6, ID_DELTA = 7 };

struct pack {
	int index_fd, data_fd;
};

struct git_store {
	struct strv directories;
	struct pack packs[PACKS_MAX];
	size_t pack_count;
	struct stat source; /* of the file that the last object was read from */
};

static const char *const type_names[] = { "", "commit", "tree", "blob", "tag" };

static int
open_file(const char *path)
{
	return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static void
add_directory(struct git_store *store, const char *directory)
{
	scoped_free char *packs = path_join(directory, "pack");
	scoped_free char *list = path_join(directory, "info/alternates");
	scoped_strv struct strv names = {}, alternates = {};
	scoped_buf struct buf text = {};

	if (store->directories.count == DIRECTORIES_MAX)
		return;
	strv_add(&store->directories, directory);
	path_list(packs, &names);
	strv_each (name, &names) {
		if (!str_ends(name, ".idx") || store->pack_count == PACKS_MAX)
			continue;
		scoped_free char *index = path_join(packs, name);
		scoped_free char *data =
		    xformat("%.*spack", (int)strlen(index) - 3, index);
		store->packs[store->pack_count++] =
		    (struct pack){ open_file(index), open_file(data) };
	}
	if (buf_load(&text, list, 64 * KIB) == 0)
		strv_split(&alternates, buf_str(&text), "\n");
	strv_each (alternate, &alternates) {
		scoped_free char *path = path_join(directory, alternate);

		add_directory(store, path);
	}
}

struct git_store *
git_store_open(void)
{
	return xalloc(sizeof(struct git_store));
}

void
git_store_add_repository(struct git_store *store, const char *common_directory)
{
	scoped_free char *objects = path_join(common_directory, "objects");

	add_directory(store, objects);
}

void
git_store_close(struct git_store **store)
{
	if (!*store)
		return;
	for (size_t i = 0; i < (*store)->pack_count; i++) {
		fd_drop(&(*store)->packs[i].index_fd);
		fd_drop(&(*store)->packs[i].data_fd);
	}
	strv_free(&(*store)->directories);
	free(*store);
	*store = NULL;
}

char *
git_format_id(const void *hash, size_t size)
{
	char *text = xalloc(2 * size + 1);

	for (size_t i = 0; i < 2 * size; i++)
		text[i] = "0123456789abcdef"[((const uint8_t *)hash)[i / 2] >>
		        (i % 2 ? 0 : 4) &
		    15];
	return text;
}

bool
git_id_matches(const char *id, enum git_type type, const struct buf *content)
{
	const mbedtls_md_info_t *algorithm = mbedtls_md_info_from_type(
	    strlen(id) == 40 ? MBEDTLS_MD_SHA1 : MBEDTLS_MD_SHA256);
	scoped_buf struct buf object = {};
	uint8_t hash[HASH_MAX];

	buf_printf(&object, "%s %zu", type_names[type], content->len);
	buf_putc(&object, '\0');
	buf_add(&object, buf_str(content), content->len);
	if (mbedtls_md(
	        algorithm, (const uint8_t *)object.data, object.len, hash) != 0)
		return false;
	scoped_free char *actual =
	    git_format_id(hash, mbedtls_md_get_size(algorithm));
	return str_eq(actual, id);
}

static bool
inflate_at(int fd, uint64_t offset, struct buf *out)
{
	uint8_t input[4 * KIB];
	z_stream stream = {};
	int status = inflateInit(&stream);

	buf_cut(out, 0);
	while (status == Z_OK && out->len < OBJECT_MAX &&
	    stream.total_in < OBJECT_MAX) {
		if (!stream.avail_in) {
			ssize_t count = pread(fd, input, sizeof(input),
			    (off_t)(offset + stream.total_in));

			if (count <= 0)
				break;
			stream.next_in = input;
			stream.avail_in = (uInt)count;
		}
		stream.next_out = (uint8_t *)buf_room(out, 16 * KIB);
		stream.avail_out = 16 * KIB;
		status = inflate(&stream, Z_NO_FLUSH);
		buf_cut(out, stream.total_out);
	}
	inflateEnd(&stream);
	return status == Z_STREAM_END;
}

static uint64_t
read_integer_at(int fd, uint64_t offset, size_t size)
{
	uint8_t bytes[8];
	struct cursor cursor = { bytes, size,
		pread(fd, bytes, size, (off_t)offset) != (ssize_t)size };

	return cursor_get_integer(&cursor, size);
}

/* The object's offset in the pack, by its version 2 index; 0 if it is absent.
 */
static uint64_t
find_offset(const struct pack *pack, const char *id)
{
	const int fd = pack->index_fd;
	const size_t hash_size = strlen(id) / 2;
	uint64_t bucket = strtoul((char[]){ id[0], id[1], '\0' }, NULL, 16);
	uint64_t fanout = FANOUT_OFFSET + 4 * bucket;
	uint64_t low = bucket ? read_integer_at(fd, fanout - 4, 4) : 0;
	uint64_t high = read_integer_at(fd, fanout, 4);
	uint8_t hash[HASH_MAX];

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (pread(fd, hash, hash_size,
		        (off_t)(IDS_OFFSET + middle * hash_size)) !=
		    (ssize_t)hash_size)
			break;
		scoped_free char *candidate = git_format_id(hash, hash_size);
		int order = strcmp(id, candidate);
		if (order) {
			*(order < 0 ? &high : &low) = middle + (order > 0);
			continue;
		}
		uint64_t count = read_integer_at(fd, IDS_OFFSET - 4, 4);
		uint64_t offsets = IDS_OFFSET + count * (hash_size + 4);
		uint64_t offset = read_integer_at(fd, offsets + 4 * middle, 4);
		return offset >> 31
		    ? read_integer_at(
		          fd, offsets + 4 * count + 8 * (offset & INT32_MAX), 8)
		    : offset;
	}
	return 0;
}

bool
git_apply_delta(
    const struct buf *base, const struct buf *delta, struct buf *result)
{
	struct cursor cursor = { (const uint8_t *)buf_str(delta), delta->len,
		false };
	uint64_t base_size = cursor_get_size(&cursor);
	uint64_t result_size = cursor_get_size(&cursor);

	buf_cut(result, 0);
	if (base_size != base->len || result_size > OBJECT_MAX)
		return false;
	while (cursor.remaining) {
		uint64_t opcode = cursor_get_integer(&cursor, 1), operands = 0;

		/* A copy has up to 4 bytes of offset and 3 of size. */
		for (unsigned i = 0; opcode & 0x80 && i < 7; i++)
			if (opcode >> i & 1)
				operands |= cursor_get_integer(&cursor, 1)
				    << 8 * i;
		struct cursor source = { (const uint8_t *)buf_str(base),
			base->len, cursor.failed };
		size_t size = !(opcode & 0x80) ? opcode
		    : operands >> 32           ? operands >> 32
		                               : 64 * KIB;
		cursor_get_bytes(&source, operands & UINT32_MAX);
		const uint8_t *bytes =
		    cursor_get_bytes(opcode & 0x80 ? &source : &cursor, size);
		if (!bytes || result->len + size > result_size)
			return false;
		buf_add(result, bytes, size);
	}
	return !cursor.failed && result->len == result_size;
}

static enum git_type
read_packed(const struct pack *pack, uint64_t offset, size_t hash_size,
    int depth, struct buf *content)
{
	uint8_t bytes[32 + HASH_MAX];
	ssize_t count =
	    pread(pack->data_fd, bytes, sizeof(bytes), (off_t)offset);

	if (!offset || count <= 0 || depth > DELTA_DEPTH_MAX)
		return GIT_NONE;
	struct cursor header = { bytes, (size_t)count, false };
	unsigned kind = bytes[0] >> 4 & 7;
	uint64_t base_offset = 0;
	cursor_get_size(&header);
	if (kind == OFFSET_DELTA) {
		base_offset = offset - cursor_get_offset(&header);
	} else if (kind == ID_DELTA && cursor_get_bytes(&header, hash_size)) {
		scoped_free char *id =
		    git_format_id(header.at - hash_size, hash_size);

		base_offset = find_offset(pack, id);
	}
	offset += (uint64_t)(header.at - bytes);
	if (kind <= GIT_TAG)
		return inflate_at(pack->data_fd, offset, content) ? kind
		                                                  : GIT_NONE;
	scoped_buf struct buf base = {}, delta = {};
	enum git_type type =
	    read_packed(pack, base_offset, hash_size, depth + 1, &base);
	return type && inflate_at(pack->data_fd, offset, &delta) &&
	        git_apply_delta(&base, &delta, content)
	    ? type
	    : GIT_NONE;
}

static enum git_type
read_loose(const char *directory, const char *id, struct buf *content,
    struct stat *source)
{
	scoped_free char *path = xformat("%s/%.2s/%s", directory, id, id + 2);
	scoped_fd int fd = open_file(path);

	if (fd < 0 || !inflate_at(fd, 0, content) || fstat(fd, source) < 0 ||
	    strlen(buf_str(content)) == content->len)
		return GIT_NONE;
	for (enum git_type type = GIT_COMMIT; type <= GIT_TAG; type++)
		if (str_starts(content->data, type_names[type])) {
			buf_shift(content, strlen(content->data) + 1);
			return type;
		}
	return GIT_NONE;
}

enum git_type
git_store_read(struct git_store *store, const char *id, struct buf *content)
{
	size_t length = strspn(id, "0123456789abcdef");
	enum git_type type = GIT_NONE;

	if (id[length] || (length != 40 && length != 64))
		return GIT_NONE;
	for (size_t i = 0; !type && i < store->pack_count; i++) {
		const struct pack *pack = &store->packs[i];

		type = read_packed(
		    pack, find_offset(pack, id), length / 2, 0, content);
		if (type && fstat(pack->data_fd, &store->source) < 0)
			type = GIT_NONE;
	}
	for (size_t i = 0; !type && i < store->directories.count; i++)
		type = read_loose(
		    store->directories.at[i], id, content, &store->source);
	return type && git_id_matches(id, type, content) ? type : GIT_NONE;
}

bool
git_store_stat_commit(struct git_store *store, const char *id, struct stat *st)
{
	scoped_buf struct buf content = {};
	bool found = git_store_read(store, id, &content) == GIT_COMMIT;

	*st = store->source;
	return found;
}

/* Adds the values of the header `field` of a commit or tag. */
static void
get_header_values(
    const struct buf *object, const char *field, struct strv *values)
{
	for (const char *at = buf_str(object); *at && *at != '\n';) {
		size_t length = strcspn(at, "\n");

		if (str_starts(at, field))
			strv_push(values,
			    xstrndup(
			        at + strlen(field), length - strlen(field)));
		at += length + (at[length] != '\0');
	}
}

void
git_store_get_parents(
    struct git_store *store, const char *id, struct strv *parents)
{
	scoped_buf struct buf object = {};
	enum git_type type = git_store_read(store, id, &object);

	if (type == GIT_COMMIT || type == GIT_TAG)
		get_header_values(
		    &object, type == GIT_TAG ? "object " : "parent ", parents);
}

/* The id of the entry `name`, or NULL. An entry is "MODE NAME\0HASH". */
static char *
find_entry(
    const struct buf *tree, const char *name, size_t hash_size, mode_t *mode)
{
	struct cursor cursor = { (const uint8_t *)buf_str(tree), tree->len,
		false };

	while (cursor.remaining) {
		const char *entry = (const char *)cursor.at;
		const char *space = strchr(entry, ' ');

		cursor_get_bytes(&cursor, strlen(entry) + 1);
		const uint8_t *hash = cursor_get_bytes(&cursor, hash_size);
		if (!hash || !space)
			break;
		if (str_eq(space + 1, name)) {
			*mode = (mode_t)strtoul(entry, NULL, 8);
			return git_format_id(hash, hash_size);
		}
	}
	return NULL;
}

int
git_store_find_path(struct git_store *store, const char *commit_id,
    const char *path, char **id, mode_t *mode)
{
	scoped_buf struct buf object = {};
	scoped_strv struct strv ids = {};

	if (git_store_read(store, commit_id, &object) == GIT_COMMIT)
		get_header_values(&object, "tree ", &ids);
	if (ids.count != 1)
		return -1;
	for (*mode = S_IFDIR; *path; path += strspn(path, "/")) {
		scoped_free char *name = xstrndup(path, strcspn(path, "/"));

		if (!S_ISDIR(*mode))
			return 0;
		if (git_store_read(store, ids.at[ids.count - 1], &object) !=
		    GIT_TREE)
			return -1;
		char *entry =
		    find_entry(&object, name, strlen(commit_id) / 2, mode);
		if (!entry)
			return 0;
		strv_push(&ids, entry);
		path += strlen(name);
	}
	*id = xstrdup(ids.at[ids.count - 1]);
	return 1;
}
