/*
 * stencil.c - parse only what one event of a stream changes in the last.
 *
 * Runs in:   agentd.
 * Distrusts: every text parsed.
 */

#include "agentd/api/stencil.h"

#include "lib/loose.h"

#define TEXT_MAX (4 * KIB)
#define NUMBER_STARTS "-0123456789"

/* Steps past the next string or number of a text that cJSON has accepted. */
static struct slot
next_token(const char *text, size_t *at)
{
	size_t start = *at + strcspn(text + *at, "\"" NUMBER_STARTS);

	*at = start + 1;
	if (text[start] != '"') {
		*at += strspn(text + *at, NUMBER_STARTS "+.eE");
	} else {
		while (text[*at] != '"')
			*at += text[*at] == '\\' ? 2 : 1;
		++*at;
	}
	return (struct slot){ .start = start, .end = *at };
}

/* What finds no slot counts as fixed text. */
static void
find_slots(struct stencil *s, const cJSON *parent, size_t *at)
{
	json_each (node, parent) {
		if (node->string)
			next_token(s->text.data, at);
		find_slots(s, node, at);
		if (!cJSON_IsString(node) && !cJSON_IsNumber(node))
			continue;
		struct slot slot = next_token(s->text.data, at);
		slot.node = node;
		if (s->count < COUNT(s->slots))
			s->slots[s->count++] = slot;
	}
}

/* Parses the value at `*at` into `node`, if it is of the same type. */
static bool
fill(cJSON *node, const char **at, const char *end)
{
	if (*at == end || !**at || !strchr("\"" NUMBER_STARTS, **at))
		return false;
	scoped_json cJSON *value =
	    cJSON_ParseWithLengthOpts(*at, (size_t)(end - *at), at, false);
	if (!value || value->type != node->type)
		return false;
	char *old = node->valuestring;
	node->valuestring = value->valuestring;
	node->valuedouble = value->valuedouble;
	node->valueint = value->valueint;
	value->valuestring = old;
	return true;
}

static bool
starts_with(const char *at, const char *end, const char *bytes, size_t n)
{
	return (size_t)(end - at) >= n && memcmp(at, bytes, n) == 0;
}

/* False, with the tree spoilt, unless the text differs only in its slots. */
static bool
refill(struct stencil *s, const char *at, const char *end)
{
	const char *old = s->text.data;
	size_t done = 0; /* of `old`, as `at` is of the new text */

	for (struct slot *slot = s->slots; slot < s->slots + s->count; slot++) {
		/* The byte after a number tells that it has not grown. */
		if (!slot->changed &&
		    starts_with(at, end, old + done, slot->end + 1 - done)) {
			at += slot->end - done;
		} else {
			if (!starts_with(
			        at, end, old + done, slot->start - done))
				return false;
			at += slot->start - done;
			if (!fill(slot->node, &at, end))
				return false;
			slot->changed = true;
		}
		done = slot->end;
	}
	return (size_t)(end - at) == s->text.len - done &&
	    memcmp(at, old + done, s->text.len - done) == 0;
}

const cJSON *
stencil_parse(struct stencil *s, char *text, size_t len)
{
	size_t at = 0;

	loose_mend(text, len);
	if (s->text.len && refill(s, text, text + len))
		return s->tree;
	stencil_free(s);
	s->tree = cJSON_ParseWithLength(text, len);
	if (s->tree && len < TEXT_MAX && !memchr(text, '\0', len)) {
		buf_add(&s->text, text, len);
		find_slots(s, s->tree, &at);
	}
	return s->tree;
}

void
stencil_free(struct stencil *s)
{
	buf_free(&s->text);
	json_drop(&s->tree);
	s->count = 0;
}
