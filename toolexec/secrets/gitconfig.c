/*
 * gitconfig.c - redact git's configuration.
 *
 * Runs in:   secrets.
 * Distrusts: the file.
 */

#include <ctype.h>

#include "lib/credential.h"
#include "lib/toml.h"
#include "toolexec/secrets/redact.h"

#define BLANKS " \t\r"

void
git_append_quoted(struct buf *out, const char *text)
{
	buf_putc(out, '"');
	for (; *text; text++) {
		if (strchr("\"\\\n", *text))
			buf_putc(out, '\\');
		buf_putc(out, *text == '\n' ? 'n' : *text);
	}
	buf_putc(out, '"');
}

static const char *
parse_comment(struct redaction *r, const char *at)
{
	size_t length = strcspn(at, "\n");

	redact_comment(r, at, length);
	return at + length;
}

/* Appends the name at `at` in lower case, and returns what follows it. */
static const char *
parse_name(const char *at, struct buf *name)
{
	for (; *at && strchr(TOML_BARE ".", *at); at++)
		buf_putc(name, (char)tolower((unsigned char)*at));
	return at + strspn(at, BLANKS);
}

static void
write_subsection(struct redaction *r, const char *section, const char *name)
{
	scoped_free char *stripped = credential_strip(section, name, r->found);
	const char *pattern = strstr(stripped, ":./");

	r->has_secret |= !str_eq(stripped, name);
	scoped_free char *anchored =
	    pattern && r->directory && str_starts(stripped, "gitdir")
	    ? xformat("%.*s:%s%s", (int)(pattern - stripped), stripped,
	          r->directory, pattern + 2)
	    : xstrdup(stripped);
	buf_putc(&r->out, ' ');
	git_append_quoted(&r->out, anchored);
}

/* These return the position after what they parsed, or NULL on an error. */
static const char *
parse_header(struct redaction *r, const char *at, struct buf *section)
{
	scoped_buf struct buf subsection = {};

	buf_cut(section, 0);
	at = parse_name(at + 1, section);
	buf_printf(&r->out, "[%s", buf_str(section));
	if (*at == '"') {
		for (at++; *at != '"'; at++) {
			at += *at == '\\';
			if (!*at || *at == '\n')
				return NULL;
			buf_putc(&subsection, *at);
		}
		at++;
		write_subsection(r, buf_str(section), buf_str(&subsection));
	}
	buf_puts(&r->out, "]\n");
	return *at == ']' ? at + 1 : NULL;
}

static const char *
parse_value(struct redaction *r, const char *at, struct buf *value)
{
	static const char escapes[] = "ntb\\\"", meanings[] = "\n\t\b\\\"";
	size_t kept_length = 0; /* without trailing blanks */
	bool quoted = false;

	for (; *at && *at != '\n'; at++) {
		if (!quoted && (*at == '#' || *at == ';')) {
			at = parse_comment(r, at);
			break;
		}
		if (!quoted && strchr(BLANKS, *at)) {
			buf_add(value, at, value->len > 0);
			continue;
		}
		if (*at == '"')
			quoted = !quoted;
		else if (*at != '\\')
			buf_putc(value, *at);
		else if (at[1] && strchr(escapes, at[1]))
			buf_putc(
			    value, meanings[strchr(escapes, *++at) - escapes]);
		else if (at[1] && *++at != '\n')
			return NULL;
		kept_length = value->len;
	}
	buf_cut(value, kept_length);
	return quoted ? NULL : at;
}

static const char *
parse_setting(struct redaction *r, const char *at, const char *section)
{
	scoped_buf struct buf key = {}, value = {};

	buf_printf(&key, "%s.", section);
	at = parse_name(at, &key);
	const char *name = key.data + strlen(section) + 1;
	if (!*at || *at == '\n') {
		buf_printf(&r->out, "\t%s\n", name);
		return at;
	}
	if (*at != '=' || !(at = parse_value(r, at + 1, &value)))
		return NULL;
	scoped_free char *redacted =
	    credential_redact_git(key.data, buf_str(&value), r->found);
	r->has_secret |= !str_eq(redacted, buf_str(&value));
	if (!redacted)
		return at;
	scoped_free char *mapped =
	    r->map_value ? r->map_value(r->arg, key.data, redacted) : NULL;
	buf_printf(&r->out, "\t%s = ", name);
	git_append_quoted(&r->out, mapped ? mapped : redacted);
	buf_putc(&r->out, '\n');
	return at;
}

bool
redact_git(struct redaction *r, const char *text)
{
	scoped_buf struct buf section = {};

	while (text && *(text += strspn(text, BLANKS "\n"))) {
		if (*text == '#' || *text == ';')
			text = parse_comment(r, text);
		else if (*text == '[')
			text = parse_header(r, text, &section);
		else if (isalpha((unsigned char)*text))
			text = parse_setting(r, text, buf_str(&section));
		else
			return false;
	}
	return text != NULL;
}
