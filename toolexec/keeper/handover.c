/*
 * handover.c - pass a keeper's state to its successor.
 *
 * Runs in:   keeper.
 * Distrusts: nobody; only keepers can write beside the temps.
 */

/*
 * Landlock rules name inodes and cannot be extended, so a recreated or newly
 * granted directory needs a new process. Starting from what is on disk would
 * accept whatever a running command has planted.
 */
#include <poll.h>
#include <sys/time.h>

#include "lib/path.h"
#include "lib/proto.h"
#include "sandbox/os.h"
#include "toolexec/keeper/keeper.h"

#define WAIT_MS 60000
#define ARCHIVE_MAX (1024 * MIB)

void
archive_bytes(struct archive *archive, void *bytes, size_t size)
{
	if (!archive->loading) {
		buf_add(&archive->data, bytes, size);
		return;
	}
	if (size > archive->data.len - archive->offset)
		die("the previous keeper's state is truncated");
	memcpy(bytes, buf_str(&archive->data) + archive->offset, size);
	archive->offset += size;
}

bool
archive_flag(struct archive *archive, bool flag)
{
	archive_value(archive, flag);
	return flag;
}

void
archive_buf(struct archive *archive, struct buf *buf)
{
	size_t size = buf->len;

	archive_value(archive, size);
	buf_room(buf, size - buf->len);
	archive_bytes(archive, buf->data, size);
	buf_cut(buf, size);
}

void
archive_string(struct archive *archive, char **string)
{
	scoped_buf struct buf text = {};

	if (!archive_flag(archive, *string != NULL))
		return;
	if (!archive->loading)
		buf_puts(&text, *string);
	archive_buf(archive, &text);
	if (archive->loading)
		str_set(string, buf_str(&text));
}

void
archive_strv(struct archive *archive, struct strv *strings)
{
	for (size_t i = 0; archive_flag(archive, i < strings->count); i++) {
		if (archive->loading)
			strv_add(strings, "");
		archive_string(archive, &strings->at[i]);
	}
}

void
handover_save(const char *temp, const struct archive *archive)
{
	scoped_free char *path = xformat("%s.state", temp);

	/* Other sessions remove a temp that is both unlocked and old. */
	utimes(temp, NULL);
	os_close_from(DIALER_FD);
	int error =
	    path_save(path, archive->data.data, archive->data.len, 0600);
	if (error < 0)
		die("cannot write %s: %s", path, strerror(-error));
	_exit(0);
}

void
handover_load(const char *temp, struct archive *archive)
{
	scoped_free char *path = xformat("%s.state", temp);
	int64_t deadline = now_ms() + WAIT_MS;
	int error;

	*archive = (struct archive){ .loading = true };
	while ((error = buf_load(&archive->data, path, ARCHIVE_MAX)) < 0) {
		if (error != -ENOENT || now_ms() > deadline)
			die("cannot read %s: %s", path, strerror(-error));
		poll(NULL, 0, 1);
	}
	unlink(path);
}
