/*
 * draft.c - let git record branches and submodules in a blocked config.
 *
 * Runs in:   keeper.
 * Distrusts: the draft, and the temp that holds it.
 */

/*
 * git follows a link when it saves its config. So a command finds a link to a
 * copy mounted over the real file, and we carry over what is harmless.
 */
#include <fcntl.h>

#include "lib/path.h"
#include "toolexec/keeper/git/git.h"
#include "toolexec/keeper/keeper.h"

#define CONFIG_MAX MIB
#define SAFELY (O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

struct draft {
	struct draft *next;
	char *real, *directory;
	int dir;
	struct buf base; /* the real file, as the draft last agreed with it */
	struct buf seen; /* the draft, as it was last judged */
};

static void
draft_one(
    struct draft **list, const char *real, const char *temp, struct grant *g)
{
	scoped_free char *dir = path_join(temp, ".git-XXXXXX");
	scoped_buf struct buf text = {};

	if (buf_load(&text, real, CONFIG_MAX) < 0 || !mkdtemp(dir))
		return;
	scoped_free char *copy = path_join(dir, "config");
	scoped_fd int at = open(dir, O_RDONLY | O_DIRECTORY | SAFELY);
	scoped_fd int fd =
	    openat(at, "config", O_WRONLY | O_CREAT | O_EXCL | SAFELY, 0600);
	if (fd < 0 || write_all(fd, buf_str(&text), text.len) < 0 ||
	    symlinkat(copy, at, "link") < 0)
		return;
	struct draft *d = xalloc(sizeof(*d));
	*d = (struct draft){ .next = *list,
		.real = xstrdup(real),
		.directory = xstrdup(dir),
		.dir = fd_move(&at) };
	buf_add(&d->base, buf_str(&text), text.len);
	buf_add(&d->seen, buf_str(&text), text.len);
	*list = d;
	strv_add(&g->drafts, real);
	strv_push(&g->drafts, path_join(dir, "link"));
}

struct draft *
drafts_make(const char *temp, struct grant *g)
{
	struct draft *list = NULL;

	strv_each (path, &g->guard)
		if (guards_is_config(path))
			draft_one(&list, path, temp, g);
	return list;
}

static bool
equal(const struct buf *a, const struct buf *b)
{
	return a->len == b->len && !memcmp(buf_str(a), buf_str(b), a->len);
}

static bool
overwrite(int fd, const struct buf *text)
{
	return pwrite(fd, buf_str(text), text->len, 0) == (ssize_t)text->len &&
	    ftruncate(fd, (off_t)text->len) == 0;
}

/* In place: a rename would take the mounts off it in every running call. */
static bool
adopt(const struct draft *d)
{
	scoped_free char *lock = xformat("%s.lock", d->real);
	scoped_fd int held =
	    open(lock, O_WRONLY | O_CREAT | O_EXCL | SAFELY, 0600);
	scoped_fd int fd = held < 0 ? -1 : open(d->real, O_RDWR | SAFELY);
	scoped_buf struct buf now = {};
	bool done = fd >= 0 && buf_read(&now, fd, CONFIG_MAX) == 0 &&
	    equal(&now, &d->base);

	if (done && !(done = overwrite(fd, &d->seen)))
		overwrite(fd, &now); /* a full disk still has room for that */
	if (held >= 0)
		unlink(lock);
	return done;
}

void
drafts_adopt(struct draft *list, struct strv *reports)
{
	list_each (d, list) {
		scoped_fd int fd = openat(d->dir, "config", O_RDONLY | SAFELY);
		scoped_buf struct buf text = {};

		if (fd < 0 || buf_read(&text, fd, CONFIG_MAX) < 0 ||
		    equal(&text, &d->seen))
			continue;
		buf_cut(&d->seen, 0);
		buf_add(&d->seen, buf_str(&text), text.len);
		if (git_config_tracks(&d->base, &text) && adopt(d)) {
			buf_cut(&d->base, 0);
			buf_add(&d->base, buf_str(&text), text.len);
			continue;
		}
		scoped_json cJSON *grant =
		    json_obj("write", json_one(json_s(d->real)), NULL);
		scoped_free char *needed = json_print(grant);
		strv_push(reports,
		    xformat(
		        "The sandbox dropped this command's changes to %s, "
		        "which decides what runs unasked. If they are needed, "
		        "make them again with grant %s, which asks the user.",
		        d->real, needed));
	}
}

void
drafts_free(struct draft *list)
{
	for (struct draft *d; (d = list); free(d)) {
		list = d->next;
		close(d->dir);
		buf_free(&d->base);
		buf_free(&d->seen);
		free(d->real);
		free(d->directory);
	}
}

void
drafts_archive(struct archive *archive, struct draft **list)
{
	for (; archive_flag(archive, *list != NULL); list = &(*list)->next) {
		struct draft *d = *list ? *list : (*list = xalloc(sizeof(*d)));

		archive_string(archive, &d->real);
		archive_string(archive, &d->directory);
		archive_buf(archive, &d->base);
		archive_buf(archive, &d->seen);
		if (archive->loading)
			d->dir =
			    open(d->directory, O_RDONLY | O_DIRECTORY | SAFELY);
	}
}
