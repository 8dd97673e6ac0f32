/*
 * edit.c - search_replace and write.
 *
 * Runs in:   toolexec.
 * Distrusts: the file and the model's text.
 */

#include <sys/stat.h>

#include "lib/mask.h"
#include "lib/text.h"
#include "sandbox/guards.h"
#include "toolexec/replace.h"
#include "toolexec/tools/match.h"
#include "toolexec/tools/ops.h"

#define BLOCK (256 * KIB)
#define CONTEXT_LINES 3
#define CONTEXT_BYTES 1000
#define DIFF_BYTES (256 * KIB)

struct edit {
	const char *path;
	const char *old; /* NULL for the whole file */
	const char *new;
	bool all, exists, stale;
	struct document doc;
};

static bool
next_span(struct edit *e, size_t count, struct span *span)
{
	if (e->old)
		return (e->all || !count) &&
		    match_next(&e->doc, span->to, e->old, span);
	*span = (struct span){ 0, e->doc.len };
	return !count;
}

/* Text that spells out a CR means its line endings literally. */
static void
new_text(struct edit *e, struct span span, struct buf *out)
{
	if (strchr(e->new, '\r') || (e->old && strchr(e->old, '\r')) ||
	    e->doc.encoding == BINARY)
		buf_puts(out, e->new);
	else
		match_endings(&e->doc, span, e->new, out);
}

struct writer {
	int fd, err;
	struct buf pending;
};

static void
flush(struct writer *w)
{
	if (w->err == 0)
		w->err = write_all(w->fd, w->pending.data, w->pending.len);
	buf_cut(&w->pending, 0);
}

static void
put(struct writer *w, enum encoding encoding, const char *s, size_t len)
{
	if (!encoding_put(encoding, s, len, &w->pending))
		w->err = -EILSEQ;
	if (w->pending.len >= BLOCK)
		flush(w);
}

static void
put_range(struct writer *w, struct document *d, size_t at, size_t to)
{
	for (size_t n; at < to; at += n) {
		n = utf8_fit(d->text + at, to - at, BLOCK);
		put(w, d->encoding, d->text + at, n);
		document_passed(d, at);
	}
}

static int
store(struct edit *e)
{
	scoped_buf struct buf text = {};
	struct replacement r;
	struct writer w = { .err = replace_begin(&r, e->path) };
	struct span span = {};
	size_t at = 0;

	w.fd = r.fd;
	buf_puts(&w.pending, encoding_mark(e->doc.encoding));
	for (size_t i = 0; w.err == 0 && next_span(e, i, &span); i++) {
		put_range(&w, &e->doc, at, span.from);
		buf_cut(&text, 0);
		new_text(e, span, &text);
		put(&w, e->doc.encoding, text.data, text.len);
		at = span.to;
	}
	put_range(&w, &e->doc, at, e->doc.len);
	flush(&w);
	buf_free(&w.pending);
	return replace_end(&r, w.err);
}

/* The span with a few whole lines around it. */
static struct span
widen(const struct document *d, struct span s)
{
	for (int lines = 0, n = 0; s.from > 0 && n < CONTEXT_BYTES;
	    n++, s.from--)
		if (d->text[s.from - 1] == '\n' && lines++ == CONTEXT_LINES)
			break;
	for (int lines = 0, n = 0;
	    s.to < d->len && n < CONTEXT_BYTES && lines <= CONTEXT_LINES; n++)
		lines += d->text[s.to++] == '\n';
	return s;
}

static void
show_both(const struct document *d, size_t from, size_t to, struct buf sides[2])
{
	document_show(d, from, to, &sides[0]);
	document_show(d, from, to, &sides[1]);
}

/* The changed parts with their context, not the whole of a large file. */
static cJSON *
diff(struct edit *e)
{
	struct document *d = &e->doc;
	struct buf sides[2] = {};
	struct span span = {};
	size_t at = 0, end = 0, line = 1, hidden = 0;

	for (size_t i = 0; next_span(e, i, &span); i++) {
		if (sides[0].len > DIFF_BYTES || sides[1].len > DIFF_BYTES) {
			hidden++;
			continue;
		}
		struct span wide = widen(d, span);
		if (i == 0) {
			line += document_newlines(d, at = wide.from);
		} else if (wide.from > end) {
			show_both(d, at, end, sides);
			buf_puts(&sides[0], "⋮\n");
			buf_puts(&sides[1], "⋮\n");
			at = wide.from;
		}
		show_both(d, at, span.from, sides);
		size_t n = utf8_fit(
		    d->text + span.from, span.to - span.from, 4 * DIFF_BYTES);
		document_show(d, span.from, span.from + n, &sides[0]);
		if (span.from + n < span.to)
			buf_printf(&sides[0], "\n[and %zu more bytes]\n",
			    span.to - span.from - n);
		buf_puts(&sides[1], e->new);
		at = span.to;
		end = wide.to;
	}
	show_both(d, at, end, sides);
	if (hidden)
		buf_printf(&sides[1], "[and %zu more replacements]\n", hidden);
	cJSON *made = json_obj("path", json_s(e->path), "oldText",
	    e->exists ? json_s(buf_str(&sides[0])) : NULL, "newText",
	    json_s(buf_str(&sides[1])), "line", json_n((double)line), NULL);
	buf_free(&sides[0]);
	buf_free(&sides[1]);
	return made;
}

/* Counts the matches; leaves a sentence in `why` unless they are as asked. */
static size_t
count_matches(struct edit *e, struct buf *why)
{
	scoped_buf struct buf lines = {};
	struct span span = {};
	size_t count = 0, starts[5];

	/* Matches that overlap are as ambiguous as any others. */
	for (size_t at = 0; match_next(&e->doc, at, e->old, &span); count++) {
		if (count < COUNT(starts))
			starts[count] = span.from;
		at = e->all ? span.to
		            : span.from + 1 +
		        (e->old[0] == '\n' && e->doc.text[span.from] == '\r');
	}
	if (count == 0) {
		buf_printf(why, "old_string is not in %s.", e->path);
		if (strstr(e->old, "→"))
			buf_puts(why, " Leave out read_file's N→ prefixes.");
		if (mask_find(e->old, &(size_t){}))
			buf_puts(why,
			    " A mask is not in the file; match the text around "
			    "it.");
		match_nearest(&e->doc, e->old, why);
	} else if (count > 1 && !e->all) {
		for (size_t i = 0; i < count && i < COUNT(starts); i++)
			buf_printf(&lines, "%s%zu", i ? ", " : "",
			    document_newlines(&e->doc, starts[i]) + 1);
		buf_printf(why,
		    "old_string occurs %zu times in %s (lines %s%s). Add "
		    "context to make it unique, or set replace_all.",
		    count, e->path, lines.data,
		    count > COUNT(starts) ? ", ..." : "");
	}
	return count;
}

/* Opens the file; the reason why it must not change, or NULL. */
static char *
refusal(struct edit *e, const char *seen)
{
	struct stat st;
	char *guarded = executor_guards(e->path);

	if (guarded)
		return guarded;
	int err = document_open(&e->doc, e->path);
	e->exists = err == 0;
	if (err < 0 && (err != -ENOENT || e->old))
		return file_problem(e->path, err);
	if (!e->exists)
		return NULL;
	if (stat(e->path, &st) == 0 && !(st.st_mode & 0222))
		return xformat("%s is read-only.", e->path);
	if (e->old && e->doc.encoding == BINARY)
		return xformat("%s is a binary file.", e->path);
	/* One exact match cannot overwrite what the model has not seen. */
	e->stale = seen && !str_eq(seen, e->doc.hash);
	if (e->stale && (!e->old || e->all))
		return xformat("%s has changed since you last read it. Read it "
		               "again first.",
		    e->path);
	return NULL;
}

static cJSON *
commit(struct edit *e, size_t count)
{
	scoped_json cJSON *shown = diff(e);
	scoped_document struct document now = {};
	int err = store(e);

	if (err < 0) {
		scoped_free char *problem = file_problem(e->path, err);

		return json_failure("Nothing was changed. %s", problem);
	}
	cJSON *text = !e->old
	    ? json_f("%s %s.", e->exists ? "Overwrote" : "Created", e->path)
	    : json_f("Edited %s: %zu replacement%s.%s", e->path, count,
	          count == 1 ? "" : "s",
	          e->stale ? " Other parts have changed since you read it."
	                   : "");
	bool known = !e->stale && document_open(&now, e->path) == 0;
	return json_obj("text", text, "diff", json_move(&shown), "hash",
	    known ? json_s(now.hash) : NULL, NULL);
}

static cJSON *
change(const struct request *r, struct edit *e, bool must_be_new)
{
	scoped_buf struct buf why = {};
	cJSON *reply;

	e->path = json_text(r->args, "path");
	if (is_ignored(r, e->path))
		return json_obj("error", json_f(IGNORED_TEXT, e->path),
		    "ignored", json_b(true), NULL);
	scoped_free char *refused = refusal(e, json_str(r->args, "seen"));
	if (!e->old && *encoding_mark(e->doc.encoding) &&
	    str_starts(e->new, encoding_mark(UTF8_BOM)))
		e->new += 3; /* the file has its own */
	size_t count = !refused && e->old ? count_matches(e, &why) : 1;
	if (refused || why.len)
		reply = json_failure("%s", refused ? refused : why.data);
	else if (must_be_new && e->doc.len)
		reply = json_failure("%s exists, and an empty old_string only "
		                     "creates a file. Use write to replace it.",
		    e->path);
	else if (json_bool(r->args, "preview", false))
		reply = json_obj("diff", diff(e), "hash",
		    e->stale ? NULL : json_s(e->doc.hash), NULL);
	else
		reply = commit(e, count);
	document_close(&e->doc);
	return reply;
}

cJSON *
op_edit(struct request *r)
{
	const cJSON *args = json_get(r->args, "args");
	const char *old = json_text(args, "old_string");
	struct edit e = { .old = *old ? old : NULL,
		.new = json_text(args, "new_string"),
		.all = json_bool(args, "replace_all", false) };

	if (str_eq(e.old, e.new))
		return json_failure("old_string and new_string are the same.");
	return change(r, &e, !e.old);
}

cJSON *
op_write(struct request *r)
{
	struct edit e = { .new =
		              json_text(json_get(r->args, "args"), "content") };

	return change(r, &e, false);
}
