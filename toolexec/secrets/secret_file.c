/*
 * secret_file.c - find the secrets in a workspace's .env and key files.
 *
 * Runs in:   secrets.
 * Distrusts: the file.
 */

#include "toolexec/secrets/secret_file.h"

#include "lib/credential.h"
#include "lib/glob.h"
#include "lib/secret.h"
#include "lib/text.h"
#include "lib/toml.h"
#include "toolexec/secrets/redact.h"

#define BLANKS " \t"

typedef void parse_fn(
    const char *name, const char *text, struct mask_set *found);

/* Adds each line of a private key or another multi-line value on its own,
 * since tools put line numbers between them. */
static void
add_lines(const char *name, const char *text, struct mask_set *found)
{
	scoped_strv struct strv lines = {};
	scoped_free char *copy = xstrdup(text);

	for (char *at = copy; (at = strstr(at, "\\n"));)
		at[0] = at[1] = '\n';
	strv_split(&lines, copy, "\r\n");
	strv_each (line, &lines)
		if (!str_starts(line, "-----") && !strstr(line, ": "))
			mask_add(found, (struct mask_value){ name, line });
}

static void
parse_private_keys(const char *name, const char *text, struct mask_set *found)
{
	while ((text = strstr(text, "-----BEGIN "))) {
		const char *body = strstr(text + 1, "-----");

		if (!body)
			return;
		const char *end = strstr(body + 5, "-----END ");
		if (!end)
			end = body + strlen(body);
		if (memmem(text, (size_t)(body - text), "PRIVATE", 7)) {
			scoped_free char *lines =
			    xstrndup(body + 5, (size_t)(end - body - 5));

			add_lines(name, lines, found);
		}
		text = end;
	}
}

/* Webhooks and RPC endpoints carry their token as a part of the URL. */
static void
add_url_tokens(const char *name, const char *value, struct mask_set *found)
{
	scoped_strv struct strv parts = {};
	const char *authority = strstr(value, "://");

	strv_split(&parts,
	    authority ? strchr(authority + strlen("://"), '/') : NULL,
	    "/?&=#:");
	strv_each (part, &parts)
		if (credential_is_random("", part))
			mask_add(found, (struct mask_value){ name, part });
}

/* `before` is the text from the name to the value, or NULL. */
static void
add_setting(const char *name, const char *value, const char *before,
    struct mask_set *found)
{
	if (strstr(value, "-----BEGIN ")) {
		parse_private_keys(name, value, found);
		return;
	}
	free(credential_strip(name, value, found));
	add_url_tokens(name, value, found);
	if (!credential_is_secret(name, value) &&
	    !credential_is_random(name, value))
		return;
	if (strchr(value, '\n'))
		add_lines(name, value, found);
	else
		mask_add(found, (struct mask_value){ name, value, before });
}

/* The length of the value at `at`; `quote` is its opening quote, or 0. */
static size_t
get_value_length(const char *at, char quote)
{
	size_t length = 0;

	while (quote && at[length] && at[length] != quote)
		length += at[length] == '\\' && quote == '"' && at[length + 1]
		    ? 2
		    : 1;
	if (quote && at[length])
		return length;
	for (length = 0; at[length] && !strchr("\r\n", at[length]); length++)
		if (at[length] == '#' &&
		    strchr(BLANKS, at[(ptrdiff_t)length - 1]))
			break;
	while (length && strchr(BLANKS, at[length - 1]))
		length--;
	return length;
}

/* Also reads assignments that are commented out, which often still work. */
static void
parse_dotenv(const char *file, const char *text, struct mask_set *found)
{
	parse_private_keys(file, text, found);
	while (*(text += strspn(text, BLANKS "\r\n#"))) {
		if (str_starts(text, "export") && strspn(text + 6, BLANKS))
			text += 6 + strspn(text + 6, BLANKS);
		scoped_free char *name =
		    xstrndup(text, strspn(text, TOML_BARE "."));
		const char *at = text + strlen(name);

		at += strspn(at, BLANKS);
		if (*name && *at && strchr("=:", *at)) {
			at += 1 + strspn(at + 1, BLANKS);
			char quote = *at && strchr("\"'`", *at) ? *at++ : '\0';
			scoped_free char *before =
			    xstrndup(text, (size_t)(at - text));
			scoped_free char *value =
			    xstrndup(at, get_value_length(at, quote));

			add_setting(name, value, before, found);
		}
		/* Every line is read, in case a quote was never closed. */
		size_t length = strcspn(text, "\r\n");
		scoped_free char *line = xstrndup(text, length);
		if (!strstr(line, "=") || strstr(line, " #"))
			free(credential_strip(file, line, found));
		text += length;
	}
}

/* PEM, or a file that holds nothing but the key, as Rails' master.key does. */
static void
parse_key_file(const char *name, const char *text, struct mask_set *found)
{
	scoped_free char *trimmed = text_trim(xstrdup(text));

	parse_private_keys(name, text, found);
	if (!strpbrk(trimmed, BLANKS "\n"))
		mask_add(found, (struct mask_value){ name, trimmed });
}

static void
add_json_strings(const cJSON *parent, struct mask_set *found)
{
	json_each (member, parent)
		if (cJSON_IsString(member) && member->string)
			add_setting(
			    member->string, member->valuestring, NULL, found);
		else
			add_json_strings(member, found);
}

static void
parse_json(const char *name, const char *text, struct mask_set *found)
{
	scoped_json cJSON *tree = json_parse(text, strlen(text), NULL);

	add_json_strings(tree, found);
	if (!tree)
		parse_dotenv(name, text, found);
}

static const struct secret_file_type {
	const char *glob;
	parse_fn *parse;
	redact_fn *redact; /* in place of `parse` */
} types[] = {
	{ ".env*", parse_dotenv },
	{ "*.env", parse_dotenv },
	{ ".dev.vars*", parse_dotenv },
	{ ".git-credentials", parse_dotenv },
	{ "*.pem", parse_key_file },
	{ "*.key", parse_key_file },
	{ "*.p8", parse_key_file },
	{ "id_rsa*", parse_key_file },
	{ "id_dsa*", parse_key_file },
	{ "id_ecdsa*", parse_key_file },
	{ "id_ed25519*", parse_key_file },
	{ "*credentials*.json", parse_json },
	{ "*secret*.json", parse_json },
	{ "*service*account*.json", parse_json },
	{ "*key.json", parse_json },
	{ ".npmrc", NULL, redact_assignments },
	{ ".pypirc", NULL, redact_assignments },
};

static const struct secret_file_type *
find_type(const char *name)
{
	for (size_t i = 0; i < COUNT(types); i++)
		if (glob_text(types[i].glob, name, GLOB_FOLD))
			return &types[i];
	return NULL;
}

bool
secret_file_matches(const char *name)
{
	return find_type(name) != NULL;
}

void
secret_file_parse(const char *name, const char *text, struct mask_set *found)
{
	const struct secret_file_type *type = find_type(name);
	scoped_redaction struct redaction r = { .found = found };

	if (!type) /* a repository's config, the only other file scanned */
		redact_git(&r, text);
	else if (type->redact)
		type->redact(&r, text);
	else
		type->parse(name, text, found);
}
