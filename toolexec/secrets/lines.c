/*
 * lines.c - redact the formats that have one setting a line.
 *
 * Runs in:   secrets.
 * Distrusts: the file.
 */

#include <ctype.h>

#include "lib/credential.h"
#include "lib/text.h"
#include "toolexec/secrets/redact.h"

#define BLANKS " \t\f"

struct line_format {
	const char *separators; /* between the name and the value */
	const char *comments;   /* what starts a comment line */
	bool is_properties;     /* continuation lines, and arbitrary names */
};

/* Returns the next line, untrimmed, and advances *text; NULL at the end. */
static char *
read_line(const char **text)
{
	size_t length = strcspn(*text, "\r\n");
	char *line = **text ? xstrndup(*text, length) : NULL;

	*text += length + ((*text)[length] != '\0');
	return line;
}

static bool
skip_comment(struct redaction *r, const char *line, const char *comments)
{
	line += strspn(line, BLANKS);
	if (*line && !strchr(comments, *line))
		return false;
	redact_comment(r, line, strlen(line));
	return true;
}

static void
join_continuations(struct buf *line, const char **text)
{
	for (;;) {
		size_t count = 0;

		while (count < line->len &&
		    line->data[line->len - 1 - count] == '\\')
			count++;
		scoped_free char *next = count % 2 ? read_line(text) : NULL;
		if (!next)
			return;
		buf_cut(line, line->len - 1);
		buf_puts(line, next + strspn(next, BLANKS));
	}
}

static void
redact_line(struct redaction *r, const struct line_format *format, char *line)
{
	size_t quoted = *line == '"' ? 1 + strcspn(line + 1, "\"") : 0;
	size_t name_length =
	    quoted + strcspn(line + quoted, format->separators);
	char *value = line + name_length;

	value += strspn(value, BLANKS);
	value += *value && strchr(format->separators, *value);
	value += strspn(value, BLANKS);
	size_t length = strlen(value);
	char quote[2] = {};
	if (length > 1 && strchr("\"'", *value) && value[length - 1] == *value)
		quote[0] = *value;
	scoped_free char *name = xstrndup(line, name_length);
	scoped_free char *bare =
	    *quote ? xstrndup(value + 1, length - 2) : xstrdup(value);
	/* Java escapes the colons of a URL. */
	for (char *at; format->is_properties && (at = strstr(bare, "\\:"));)
		memmove(at, at + 1, strlen(at));
	/* In npm's "//host/:_authToken", the host is not part of the name. */
	const char *key =
	    strrchr(name, ':') && length ? strrchr(name, ':') + 1 : name;
	scoped_free char *redacted = redact_value(r, key, bare);

	if (redacted &&
	    credential_is_random(length ? key : "", length ? bare : name) &&
	    (format->is_properties || !length)) {
		mask_add(r->found,
		    (struct mask_value){
		        length ? key : "", length ? bare : name });
		r->has_secret = true;
	} else if (redacted) {
		redact_text(r, line, name_length);
		buf_printf(&r->out, "%.*s%s%s%s\n",
		    (int)(value - line - (ptrdiff_t)name_length),
		    line + name_length, quote, redacted, quote);
	}
}

static bool
redact_lines(
    struct redaction *r, const char *text, const struct line_format *format)
{
	for (char *next; (next = read_line(&text)); free(next)) {
		scoped_buf struct buf line = {};

		if (skip_comment(r, next, format->comments))
			continue;
		buf_puts(&line, next + strspn(next, BLANKS));
		if (format->is_properties)
			join_continuations(&line, &text);
		redact_line(r, format, text_trim(line.data));
	}
	return true;
}

bool
redact_assignments(struct redaction *r, const char *text)
{
	return redact_lines(r, text, &(struct line_format){ "=", "#;", false });
}

bool
redact_yarnrc(struct redaction *r, const char *text)
{
	return redact_lines(
	    r, text, &(struct line_format){ BLANKS, "#", false });
}

bool
redact_properties(struct redaction *r, const char *text)
{
	return redact_lines(
	    r, text, &(struct line_format){ "=:" BLANKS, "#!", true });
}

/* Fills {section: {key: value}} as Python's configparser reads the text. */
static bool
parse_ini(struct redaction *r, const char *text, cJSON *sections)
{
	scoped_free char *key = NULL;
	cJSON *section = NULL;
	size_t key_indent = 0;

	for (;;) {
		scoped_free char *line = read_line(&text);

		if (!line)
			return true;
		if (skip_comment(r, line, "#;"))
			continue;
		size_t indent = strspn(line, BLANKS);
		size_t length = strcspn(text_trim(line), "=:");
		if (key && indent > key_indent) {
			json_set(section, key,
			    json_f("%s\n\t%s", json_text(section, key), line));
		} else if (*line == '[' && strchr(line, ']')) {
			strrchr(line, ']')[1] = '\0';
			if (!json_get(sections, line))
				json_set(sections, line, json_empty());
			section = json_get(sections, line);
			str_set(&key, NULL);
		} else if (section && line[length]) {
			line[length] = '\0';
			str_set(&key, line);
			for (char *c = text_trim(key); *c; c++)
				*c = *c == '_'
				    ? '-'
				    : (char)tolower((unsigned char)*c);
			/* The value that this one overrides may be a secret. */
			free(redact_value(r, key, json_text(section, key)));
			json_set(
			    section, key, json_s(text_trim(line + length + 1)));
			key_indent = indent;
		} else {
			return false;
		}
	}
}

bool
redact_pip(struct redaction *r, const char *text)
{
	scoped_json cJSON *sections = json_empty();

	if (!parse_ini(r, text, sections))
		return false;
	json_each (section, sections) {
		buf_printf(&r->out, "%s\n", section->string);
		json_each (setting, section) {
			scoped_free char *value = redact_value(
			    r, setting->string, setting->valuestring);

			if (value)
				buf_printf(&r->out, "%s = %s\n",
				    setting->string, value);
		}
	}
	return true;
}
