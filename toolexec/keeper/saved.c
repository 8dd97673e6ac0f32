/*
 * saved.c - keep a copy of each guarded path.
 *
 * Runs in:   keeper.
 * Distrusts: every guarded file, and the directories above them.
 */

#include "toolexec/keeper/saved.h"

#include <limits.h>
#include <search.h>

#include "lib/path.h"
#include "sandbox/filetime.h"
#include "toolexec/executor.h"

#define SAVED_MAX (16 * MIB)

static struct saved *all, **last = &all;
static void *by_path;

struct saved *
saved_all(void)
{
	return all;
}

static int
compare(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

struct saved *
saved_find(const char *path)
{
	struct saved **found = tfind((const void *)&path, &by_path, compare);

	return found ? *found : NULL;
}

struct saved *
saved_find_or_add(const char *path)
{
	struct saved *s = saved_find(path);

	if (!s) {
		*last = s = xalloc(sizeof(*s));
		last = &s->next;
		s->path = xstrdup(path);
		tsearch(s, &by_path, compare);
	}
	return s;
}

void
saved_forget_unmet(void)
{
	for (last = &all; *last;) {
		struct saved *s = *last;

		if (s->met) {
			s->met = false;
			last = &s->next;
			continue;
		}
		*last = s->next;
		tdelete(s, &by_path, compare);
		buf_free(&s->data);
		free(s->source);
		free(s->worktree);
		free(s->path);
		free(s);
	}
}

void
saved_look(const char *path, struct stat *st)
{
	if (lstat(path, st) == 0)
		return;
	if (errno == EACCES) {
		scoped_free char *dir = path_parent(path);

		repair_unlock(dir);
		if (lstat(path, st) == 0)
			return;
	}
	*st = (struct stat){};
}

static bool
load(const char *path, const struct stat *st, struct buf *data)
{
	if (!S_ISLNK(st->st_mode))
		return S_ISREG(st->st_mode) &&
		    buf_load(data, path, SAVED_MAX) == 0;
	ssize_t n = readlink(path, buf_room(data, PATH_MAX), PATH_MAX);
	buf_cut(data, n > 0 ? (size_t)n : 0);
	return n > 0;
}

bool
saved_equals(
    const struct saved *s, const struct stat *st, const struct buf *data)
{
	return s->st.st_mode == st->st_mode && s->data.len == data->len &&
	    memcmp(buf_str(&s->data), buf_str(data), data->len) == 0;
}

static bool
has_same_stat(const struct saved *s, const struct stat *st)
{
	return st->st_mode == s->st.st_mode && st->st_ino == s->st.st_ino &&
	    st->st_size == s->st.st_size && st->st_nlink == s->st.st_nlink &&
	    get_ctime_ms(st) == get_ctime_ms(&s->st);
}

static bool
is_settled(const struct saved *s, int64_t checked_ms)
{
	return s->st.st_ctime + 2 < checked_ms / 1000 &&
	    !(S_ISREG(s->st.st_mode) &&
	        writers_may_have_mapped(s->path, get_ctime_ms(&s->st)));
}

bool
saved_is_stale(struct saved *s)
{
	scoped_buf struct buf data = {};
	int64_t start_ms = wall_ms();
	struct stat st;

	saved_look(s->path, &st);
	if (!has_same_stat(s, &st))
		return true;
	/* A change within the resolution of ctime shows only in the content. */
	if (st.st_mode && !s->settled &&
	    (S_ISDIR(st.st_mode)
	            ? s->checked_ms <= get_ctime_ms(&st) + TICK_MS ||
	                !st.st_ctim.tv_nsec
	            : !load(s->path, &st, &data) ||
	                !saved_equals(s, &st, &data)))
		return true;
	s->checked_ms = start_ms;
	s->settled = s->settled || is_settled(s, start_ms);
	return false;
}

/* When the change happened at the earliest, as far as can be told; else 0. */
static int64_t
get_change_time(const struct saved *s, const struct stat *st)
{
	if (s->deferred_ms)
		return 0;
	/* A removal leaves no ctime, and a write to a mapping may not set it.
	 */
	return !st->st_mode || has_same_stat(s, st) ? s->checked_ms
	                                            : get_ctime_ms(st);
}

static void
refuse_change(struct saved *s, struct change *change, struct check *c)
{
	if (change->has_inert) {
		buf_free(&s->data);
		s->data = change->inert;
		change->inert = (struct buf){};
		s->st.st_mode = change->st->st_mode | S_IRUSR;
	} else if (S_ISDIR(s->st.st_mode) || (s->st.st_size && !s->data.len)) {
		s->st.st_mode = 0; /* there is no copy to put back */
	}
	s->settled = false;
	repair_path(s->path, s->st.st_mode, &s->data,
	    s->kind == SEQUENCER      ? REPAIR_SEQUENCER
	        : s->kind == AUTO_RUN ? REPAIR_AUTO_RUN
	                              : REPAIR_GUARD,
	    c);
}

/* Whether the user made or approved the change. Fills `suspects`. */
static bool
is_approved(struct change *change, const struct check *c)
{
	const struct saved *s = change->saved;

	if (!paths_holding(&executor_grant()->write, s->path))
		return true;
	change->suspects =
	    writers_find_suspects(s->path, get_change_time(s, change->st));
	bool granted = change->way->accept ||
	    (s->kind == AUTO_RUN && auto_run_is_freed(s->path, c));
	/* Another session cannot tell these from what its own commands do. */
	if (change->data && granted && c->freed.count &&
	    (change->suspects.count || s->st.st_mode))
		voucher_write(change->st, change->data);
	return granted || !change->suspects.count ||
	    (change->data && voucher_covers(change->st, change->data));
}

bool
saved_update(struct saved *s, const struct way *w, struct check *c)
{
	scoped_buf struct buf data = {};
	int64_t start_ms = wall_ms();
	struct stat st;

	s->met = true;
	s->kind = w->kind;
	s->live |= w->live;
	if (w->source && !str_eq(s->source, w->source))
		str_set(&s->source, w->source);
	saved_look(s->path, &st);
	bool alike = has_same_stat(s, &st);
	if (alike && (s->settled || !st.st_mode)) {
		s->deferred_ms = 0;
		s->checked_ms = start_ms;
		return false;
	}
	/* It was replaced, and nothing may have mounted it again. */
	if (c->events_lost && s->st.st_mode && st.st_ino != s->st.st_ino)
		writers_unblock(s->path);
	bool loaded = load(s->path, &st, &data);
	bool changed = loaded ? !saved_equals(s, &st, &data) : !alike;
	struct change change = { .saved = s,
		.way = w,
		.st = &st,
		.data = loaded ? &data : NULL,
		.age_ms = s->deferred_ms ? now_ms() - s->deferred_ms : 0 };
	bool approved = changed && is_approved(&change, c);
	enum verdict verdict = changed && !approved
	    ? verdict_for_change(&change, c)
	    : VERDICT_ACCEPT;

	/* The user's new auto-run file stays; one that a grant made may go. */
	if (!s->st.st_mode)
		s->born =
		    s->kind == AUTO_RUN ? change.suspects.count > 0 : !approved;
	if (verdict == VERDICT_REFUSE)
		refuse_change(s, &change, c);
	buf_free(&change.inert);
	c->deferred |= verdict == VERDICT_DEFER;
	if (verdict != VERDICT_DEFER || !s->deferred_ms)
		s->deferred_ms = verdict == VERDICT_DEFER ? now_ms() : 0;
	if (verdict != VERDICT_ACCEPT)
		return false;
	s->st = st;
	s->checked_ms = start_ms;
	s->settled = is_settled(s, start_ms);
	buf_free(&s->data);
	s->data = data;
	data = (struct buf){};
	if (approved && s->kind == AUTO_RUN)
		auto_run_note_approved(s);
	return approved;
}

void
saved_archive(struct archive *archive)
{
	for (struct saved *s = all; archive_flag(archive, s != NULL);
	    s = s->next) {
		scoped_free char *path = s ? xstrdup(s->path) : NULL;

		archive_string(archive, &path);
		s = saved_find_or_add(path);
		archive_string(archive, &s->source);
		archive_string(archive, &s->worktree);
		archive_buf(archive, &s->data);
		archive_value(archive, s->kind);
		archive_value(archive, s->st);
		archive_value(archive, s->live);
		archive_value(archive, s->top);
		archive_value(archive, s->born);
		archive_value(archive, s->deferred_ms);
		archive_value(archive, s->checked_ms);
	}
}
