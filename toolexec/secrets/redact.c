/*
 * redact.c - what the redactors of all formats share.
 *
 * Runs in:   secrets.
 * Distrusts: the file.
 */

#include "toolexec/secrets/redact.h"

#include <ctype.h>

#include "lib/credential.h"
#include "lib/glob.h"
#include "lib/text.h"

int
redact_decode(struct buf *text)
{
	int err = text_from_file(text);

	/* With CR line endings, every setting would be part of the first. */
	for (size_t i = 0; i < text->len; i++)
		if (text->data[i] == '\r')
			text->data[i] = '\n';
	return err == 0 && strlen(buf_str(text)) != text->len ? -EILSEQ : err;
}

char *
redact_value(struct redaction *r, const char *name, const char *value)
{
	static const char *const ca_names[] = { "cafile", "cert", "*cainfo",
		"*cafilepath" };
	size_t length = strlen(name);

	/* Quotes and non-ASCII spaces must not disguise the name. */
	while (length && !isalnum((unsigned char)name[length - 1]))
		length--;
	scoped_free char *bare = xstrndup(name, length);
	char *redacted = credential_redact(bare, value, r->found);

	r->has_secret |= !str_eq(redacted, value);
	for (size_t i = 0; i < COUNT(ca_names); i++)
		if (glob_text(ca_names[i], bare, GLOB_FOLD))
			strv_add(&r->ca_files, value);
	return redacted;
}

static char *
strip_text(struct redaction *r, const char *text, size_t length)
{
	scoped_free char *copy = xstrndup(text, length);
	char *stripped = credential_strip("credential", copy, r->found);

	r->has_secret |= !str_eq(stripped, copy);
	return stripped;
}

void
redact_text(struct redaction *r, const char *text, size_t length)
{
	scoped_free char *stripped = strip_text(r, text, length);

	buf_puts(&r->out, stripped);
}

void
redact_comment(struct redaction *r, const char *text, size_t length)
{
	scoped_buf struct buf compact = {};

	/* "# token = value" is a setting too. */
	for (size_t i = 0; i < length; i++) {
		size_t blanks = strspn(text + i, " \t");

		if (!blanks ||
		    !(text[i + blanks] == '=' ||
		        (compact.len && compact.data[compact.len - 1] == '=')))
			buf_putc(&compact, text[i]);
	}
	free(strip_text(r, buf_str(&compact), compact.len));
}

void
redaction_free(struct redaction *r)
{
	buf_free(&r->out);
	strv_free(&r->ca_files);
}
