/*
 * mask.c - replace known secret values in text.
 *
 * Runs in:   monitor, manage and the secrets executor.
 * Distrusts: the values and the text.
 */

/*
 * Every 16th four-byte sequence of a value is an anchor in a hash table. The
 * scan costs one lookup per byte of text, however many values there are, and
 * any 20 bytes of a value contain an anchor.
 */
#include "lib/mask.h"

#include <ctype.h>

#include "lib/secret.h"
#include "lib/toml.h"

#define MASK_PREFIX "[masked secret "
#define NAME_CHARS TOML_BARE "."
#define NAME_LENGTH_MAX 64
#define VALUE_LENGTH_MAX (16 * KIB)
#define ANCHOR_LENGTH 4
#define ANCHOR_STRIDE 16
#define FRAGMENT_MIN (ANCHOR_STRIDE + ANCHOR_LENGTH)
#define CUT_PART_MIN 4 /* of a value beside a truncation notice */
#define END_PART_MIN 8 /* of a value at the end of the text */
#define BUCKET_BITS 12
#define GROWTH 64

struct mask_entry {
	char *name, *pattern;
	size_t length;
	size_t from, to;   /* the value's range in `pattern` */
	size_t matched_to; /* during a scan, the end of its last match */
	bool permanent;
};

struct mask_anchor {
	uint32_t bytes, entry, offset;
	uint32_t next; /* as in `buckets`: an index plus 1, or 0 */
};

struct mask_span {
	size_t from, to;
	const char *name;
};

struct mask_scan {
	struct mask_set *set;
	const char *text;
	size_t length;
	unsigned flags;
	struct mask_span *spans;
	size_t span_count;
};

struct mask_set known_secrets;

/* What read_file, rg, search_replace and page_write() put after a cut. */
static const char *const cut_notices[] = { "[line cut: ", " [... ", "[cut]",
	"\n[Cut: " };

static uint32_t
load_anchor(const char *at)
{
	uint32_t bytes;

	memcpy(&bytes, at, sizeof(bytes));
	return bytes;
}

static uint32_t *
get_bucket(const struct mask_set *set, uint32_t bytes)
{
	return &set->buckets[bytes * 2654435761U >> (32 - BUCKET_BITS)];
}

static struct mask_entry *
find_entry(const struct mask_set *set, const char *pattern)
{
	for (uint32_t i = *get_bucket(set, load_anchor(pattern)); i;
	    i = set->anchors[i - 1].next) {
		const struct mask_anchor *a = &set->anchors[i - 1];

		if (!a->offset &&
		    str_eq(set->entries[a->entry].pattern, pattern))
			return &set->entries[a->entry];
	}
	return NULL;
}

static void
add_anchors(struct mask_set *set, const struct mask_entry *e)
{
	for (size_t at = 0; at + ANCHOR_LENGTH <= e->length;
	    at += ANCHOR_STRIDE) {
		uint32_t bytes = load_anchor(e->pattern + at);
		uint32_t *bucket = get_bucket(set, bytes);

		if (set->anchor_count % GROWTH == 0)
			set->anchors = xgrow(set->anchors,
			    set->anchor_count + GROWTH, sizeof(*set->anchors));
		set->anchors[set->anchor_count++] = (struct mask_anchor){ bytes,
			(uint32_t)(e - set->entries), (uint32_t)at, *bucket };
		*bucket = (uint32_t)set->anchor_count;
	}
}

static char *
sanitize_name(const char *name)
{
	char *copy = xformat("%.*s", NAME_LENGTH_MAX, *name ? name : "value");

	for (char *c = copy; *(c += strspn(c, NAME_CHARS));)
		*c = '_';
	return copy;
}

void
mask_add(struct mask_set *set, struct mask_value v)
{
	if (!set || !v.value || !*v.value)
		return;
	if (secret_is_distinctive(v.value))
		v.before = v.after = "";
	if (!v.before)
		return;
	scoped_free char *pattern = xformat("%s%.*s%s", v.before,
	    (int)VALUE_LENGTH_MAX, v.value, v.after ? v.after : "");
	if (strlen(pattern) < ANCHOR_LENGTH)
		return;
	if (!set->buckets)
		set->buckets = xalloc(sizeof(*set->buckets) << BUCKET_BITS);
	struct mask_entry *e = find_entry(set, pattern);
	if (e) {
		e->permanent |= v.permanent;
		return;
	}
	if (set->entry_count % GROWTH == 0)
		set->entries = xgrow(set->entries, set->entry_count + GROWTH,
		    sizeof(*set->entries));
	e = &set->entries[set->entry_count++];
	*e = (struct mask_entry){ .name = sanitize_name(v.name),
		.pattern = xstrdup(pattern),
		.length = strlen(pattern),
		.from = strlen(v.before),
		.to = strlen(v.before) + strnlen(v.value, VALUE_LENGTH_MAX),
		.permanent = v.permanent };
	add_anchors(set, e);
}

void
mask_set_free(struct mask_set *set)
{
	for (size_t i = 0; i < set->entry_count; i++) {
		free(set->entries[i].name);
		free(set->entries[i].pattern);
	}
	free(set->entries);
	free(set->anchors);
	free(set->buckets);
	*set = (struct mask_set){};
}

cJSON *
mask_export(const struct mask_set *set, size_t first)
{
	cJSON *list = json_list();

	for (size_t i = first; i < set->entry_count; i++) {
		const struct mask_entry *e = &set->entries[i];

		json_push(list,
		    json_obj("name", json_s(e->name), "before",
		        json_f("%.*s", (int)e->from, e->pattern), "value",
		        json_f("%.*s", (int)(e->to - e->from),
		            e->pattern + e->from),
		        "after", json_s(e->pattern + e->to), NULL));
	}
	return list;
}

void
mask_import(struct mask_set *set, const cJSON *list)
{
	json_each (e, list)
		mask_add(set,
		    (struct mask_value){ .name = json_text(e, "name"),
		        .value = json_str(e, "value"),
		        .before = json_str(e, "before"),
		        .after = json_str(e, "after") });
}

/* Records that `length` bytes of text at `at` equal the pattern at `offset`. */
static void
add_match(struct mask_scan *s, const struct mask_entry *e, size_t at,
    size_t offset, size_t length)
{
	size_t from = offset > e->from ? offset : e->from;
	size_t to = offset + length < e->to ? offset + length : e->to;

	if (from >= to || (s->flags & MASK_PERMANENT_ONLY && !e->permanent))
		return;
	if (s->span_count % (GROWTH * GROWTH) == 0)
		s->spans = xgrow(s->spans,
		    s->span_count + (size_t)GROWTH * GROWTH, sizeof(*s->spans));
	s->spans[s->span_count++] =
	    (struct mask_span){ at + from - offset, at + to - offset, e->name };
}

static void
extend_anchor(struct mask_scan *s, const struct mask_anchor *a, size_t at)
{
	struct mask_entry *e = &s->set->entries[a->entry];
	size_t offset = a->offset, length = ANCHOR_LENGTH;

	if (at + ANCHOR_LENGTH <= e->matched_to)
		return;
	for (; at && offset && s->text[at - 1] == e->pattern[offset - 1];
	    length++)
		at--, offset--;
	while (offset + length < e->length && at + length < s->length &&
	    s->text[at + length] == e->pattern[offset + length])
		length++;
	/* "PIN=1234" does not match "PIN=12345". */
	if (e->from && e->to == e->length &&
	    isalnum((unsigned char)s->text[at + length]))
		return;
	if (length == e->length || (!e->from && length >= FRAGMENT_MIN)) {
		add_match(s, e, at, offset, length);
		e->matched_to = at + length;
	}
}

static void
match_values(struct mask_scan *s)
{
	const struct mask_set *set = s->set;

	for (size_t i = 0; i < set->entry_count; i++)
		set->entries[i].matched_to = 0;
	for (size_t at = 0; at + ANCHOR_LENGTH <= s->length; at++) {
		uint32_t bytes = load_anchor(s->text + at);

		for (uint32_t i = *get_bucket(set, bytes); i;
		    i = set->anchors[i - 1].next)
			if (set->anchors[i - 1].bytes == bytes)
				extend_anchor(s, &set->anchors[i - 1], at);
	}
}

/* Matches the longest prefix of each value that ends at `cut`, or the longest
 * suffix that starts there. Longer parts are fragments for match_values(). */
static void
match_at_cut(struct mask_scan *s, size_t cut, bool prefix, size_t minimum)
{
	for (size_t i = 0; i < s->set->entry_count; i++) {
		const struct mask_entry *e = &s->set->entries[i];
		size_t available = prefix ? cut : s->length - cut;
		size_t n = e->from || e->length < FRAGMENT_MIN ? e->length
		                                               : FRAGMENT_MIN;

		for (n = n < available ? n : available; n >= minimum; n--) {
			size_t at = prefix ? cut - n : cut;
			size_t offset = prefix ? 0 : e->length - n;

			if (!memcmp(s->text + at, e->pattern + offset, n)) {
				add_match(s, e, at, offset, n);
				break;
			}
		}
	}
}

static void
match_cut_values(struct mask_scan *s)
{
	const char *text = s->text, *at;

	for (size_t i = 0; i < COUNT(cut_notices); i++)
		for (at = text; (at = strstr(at, cut_notices[i])); at++)
			match_at_cut(
			    s, (size_t)(at - text), true, CUT_PART_MIN);
	/* capture_show() puts a line of its own between head and tail. */
	for (at = text; (at = strstr(at, " bytes cut here")); at++) {
		const char *start = at, *end = strchr(at, '\n');

		while (start > text && *start != '\n')
			start--;
		match_at_cut(s, (size_t)(start - text), true, CUT_PART_MIN);
		if (!end)
			break;
		match_at_cut(s, (size_t)(end + 1 - text), false, CUT_PART_MIN);
		at = end;
	}
	match_at_cut(s, s->length, true, END_PART_MIN);
	if (s->flags & MASK_PAGED) {
		size_t digits = strspn(text, "0123456789");

		match_at_cut(s,
		    str_starts(text + digits, "→") ? digits + strlen("→") : 0,
		    false, CUT_PART_MIN);
	}
}

static int
compare_spans(const void *a, const void *b)
{
	const struct mask_span *x = a, *y = b;

	return x->from != y->from ? (x->from > y->from) - (x->from < y->from)
	                          : (x->to < y->to) - (x->to > y->to);
}

bool
mask_apply(struct mask_set *set, struct buf *text, unsigned flags)
{
	struct mask_scan s = { set, buf_str(text), text->len, flags, NULL, 0 };
	struct buf out = {};
	size_t copied = 0;

	if (!set->entry_count)
		return false;
	match_values(&s);
	match_cut_values(&s);
	if (!s.span_count)
		return false;
	qsort(s.spans, s.span_count, sizeof(*s.spans), compare_spans);
	for (size_t i = 0; i < s.span_count; i++) {
		const struct mask_span *span = &s.spans[i];

		if (span->from >= copied) {
			buf_add(&out, s.text + copied, span->from - copied);
			buf_printf(&out, MASK_PREFIX "%s]", span->name);
		}
		copied = span->to > copied ? span->to : copied;
	}
	buf_add(&out, s.text + copied, s.length - copied);
	free(s.spans);
	buf_free(text);
	*text = out;
	return true;
}

const char *
mask_find(const char *text, size_t *length)
{
	const size_t prefix = strlen(MASK_PREFIX);

	for (; (text = strstr(text, MASK_PREFIX)); text++) {
		*length = prefix + strspn(text + prefix, NAME_CHARS) + 1;
		if (*length > prefix + 1 && text[*length - 1] == ']')
			return text;
	}
	return NULL;
}
