/*
 * markup.c - redact Maven's XML and Gradle's scripts.
 *
 * Runs in:   secrets.
 * Distrusts: the file.
 */

#include <ctype.h>
#include <strings.h>

#include "lib/text.h"
#include "lib/toml.h"
#include "toolexec/secrets/redact.h"

#define CDATA_START "<![CDATA["

struct xml_state {
	struct redaction *redaction;
	char *element;   /* the tag that was opened last, if it is still open */
	char *header;    /* the last <name>, which names the next <value> */
	struct buf text; /* since the last tag, with CDATA escaped */
	bool in_comment;
};

static bool parse_xml(struct redaction *r, const char *text, bool in_comment);

static void
flush_text(struct xml_state *x)
{
	const char *name = x->element ? x->element : "";
	scoped_free char *value = text_trim(xstrdup(buf_str(&x->text)));

	if (!strcasecmp(name, "master")) /* of settings-security.xml */
		name = "password";
	if (x->header && !strcasecmp(name, "value"))
		name = x->header;
	/* The stock settings.xml has sample passwords and prose in comments. */
	if (x->in_comment &&
	    (strchr(value, ' ') || !strpbrk(value, "0123456789")))
		*value = '\0';
	scoped_free char *redacted = redact_value(x->redaction, name, value);
	buf_puts(&x->redaction->out,
	    str_eq(redacted, value) ? buf_str(&x->text)
	        : redacted          ? redacted
	                            : "");
	if (!strcasecmp(name, "name"))
		str_set(&x->header, value);
	buf_cut(&x->text, 0);
}

static void
append_cdata(struct buf *out, const char *at, const char *end)
{
	for (; at < end; at++)
		if (strchr("<&", *at))
			buf_puts(out, *at == '<' ? "&lt;" : "&amp;");
		else
			buf_putc(out, *at);
}

/* Returns the position after the comment, CDATA or tag; NULL if it is open. */
static const char *
parse_markup(struct xml_state *x, const char *at)
{
	struct redaction *r = x->redaction;
	const char *close = str_starts(at, "<!--") ? "-->"
	    : str_starts(at, CDATA_START)          ? "]]>"
	                                           : ">";
	const char *end = strstr(at + (*close == '-' ? 4 : 1), close);

	if (!end)
		return NULL;
	if (*close == '-') {
		scoped_redaction struct redaction inner = { .found = r->found };
		scoped_free char *body =
		    xstrndup(at + 4, (size_t)(end - at - 4));

		parse_xml(&inner, body, true);
		r->has_secret |= inner.has_secret;
	} else if (*close == ']') {
		append_cdata(&x->text, at + strlen(CDATA_START), end);
	} else {
		flush_text(x);
		/* A UTF-16 file is UTF-8 by now, whatever it declares. */
		scoped_free char *tag = xstrndup(at, (size_t)(end + 1 - at));
		if (tag[1] != '?' || !strcasestr(tag, "utf-16"))
			redact_text(r, tag, strlen(tag));
		tag[1 + strcspn(tag + 1, " \t\n/>")] = '\0';
		str_set(&x->element, end[-1] == '/' ? NULL : tag + 1);
	}
	return end + strlen(close);
}

static bool
parse_xml(struct redaction *r, const char *text, bool in_comment)
{
	struct xml_state x = { .redaction = r, .in_comment = in_comment };

	while (text && *text) {
		size_t length = strcspn(text, "<");

		buf_add(&x.text, text, length);
		text = length ? text + length : parse_markup(&x, text);
	}
	flush_text(&x);
	free(x.element);
	free(x.header);
	buf_free(&x.text);
	return text != NULL;
}

bool
redact_xml(struct redaction *r, const char *text)
{
	return parse_xml(r, text, false);
}

/* The length of the string literal at `at` with its quotes, or 0. */
static size_t
get_literal_length(const char *at, size_t *quote_length)
{
	*quote_length = at[1] == *at && at[2] == *at ? 3 : 1;
	for (size_t i = *quote_length; at[i]; i++) {
		if (at[i] == '\\' && at[i + 1])
			i++;
		else if (!strncmp(at + i, at, *quote_length))
			return i + *quote_length;
		else if (at[i] == '\n' && *quote_length == 1)
			break;
	}
	return 0;
}

/* Writes a literal, and makes it the name of the next one, as in a map. */
static void
redact_literal(struct redaction *r, const char *at, size_t length,
    size_t quote_length, char **name)
{
	scoped_free char *value =
	    xstrndup(at + quote_length, length - 2 * quote_length);
	scoped_free char *redacted = redact_value(r, *name, value);

	buf_printf(&r->out, "%.*s%s%.*s", (int)quote_length, at,
	    redacted ? redacted : "", (int)quote_length, at);
	str_set(name, value);
}

bool
redact_script(struct redaction *r, const char *text)
{
	scoped_free char *name = xstrdup("");
	bool names_secret_header = false;

	for (size_t length, quote_length; *text; text += length) {
		if (str_starts(text, "//") || str_starts(text, "/*")) {
			const char *end =
			    strstr(text, text[1] == '*' ? "*/" : "\n");

			length = !end
			    ? strlen(text)
			    : (size_t)(end - text) + (*end == '*' ? 2 : 0);
			redact_comment(r, text, length);
			buf_putc(&r->out, ' ');
		} else if (strchr("\"'", *text) &&
		    (length = get_literal_length(text, &quote_length))) {
			if (names_secret_header && str_eq(name, "value"))
				str_set(&name, "authorization");
			redact_literal(r, text, length, quote_length, &name);
		} else if (isalpha((unsigned char)*text)) {
			length = strspn(text, TOML_BARE);
			scoped_free char *word = xstrndup(text, length);

			names_secret_header |=
			    str_eq(word, "HttpHeaderCredentials");
			/* These stand between a name and its literal. */
			if (!str_eq(word, "set") && !str_eq(word, "String"))
				str_set(&name, word);
			buf_puts(&r->out, word);
		} else {
			length = 1;
			buf_putc(&r->out, *text);
		}
	}
	return true;
}
