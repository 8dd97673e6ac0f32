/*
 * credential.c - find and remove the credentials in a setting.
 *
 * Runs in:   monitor, manage and the secrets executor.
 * Distrusts: the setting's name and value.
 */

#include "lib/credential.h"

#include <ctype.h>
#include <strings.h>

#include "lib/glob.h"
#include "lib/secret.h"
#include "lib/toml.h"

#define RANDOM_LENGTH_MIN 20
#define USER_TOKEN_MIN \
	16 /* a longer user name without a password is a token \
	    */
#define WORD_ENDS " \t\r\n\"'<>"

/* These describe a secret, as in TOKEN_TTL, and do not hold one. */
static const char *const metadata_names[] = { "*file", "*path", "*dir",
	"*helper", "*provider", "*providers", "*command", "*cmd", "*name",
	"*type", "*ttl", "*expir*", "*timeout*", "*lifetime", "*length",
	"*enabled", "*algorithm", "*issuer", "*audience", "*endpoint", "*host",
	"*port", "*region", "*rounds", "*token_ur[il]", "*reset_url", "*store",
	"*public_key", "*publishable_key", "*[_.-]user", "*[_.-]env" };
static const char *const identifier_names[] = { "*id", "*ids", "*sha*",
	"*commit*", "*hash", "*digest", "*checksum", "*version", "*revision",
	"*public*", "*model*", "*bucket*", "*fingerprint", "*address" };
static const char *const placeholders[] = { "${*}", "$(*)", "<*>", "{{*}}",
	"your[-_ ]*", "change?me*", "changeme*", "xxx*x", "todo", "null",
	"none" };

#define matches_any(globs, text) glob_list_matches(globs, COUNT(globs), text)

static bool
glob_list_matches(const char *const *globs, size_t count, const char *text)
{
	for (size_t i = 0; i < count; i++)
		if (glob_text(globs[i], text, GLOB_FOLD))
			return true;
	return false;
}

bool
credential_is_boolean(const char *value)
{
	static const char *const words[] = { "true", "false", "yes", "no", "on",
		"off", "[01yn]" };

	return matches_any(words, value);
}

bool
credential_is_path(const char *value)
{
	if (str_starts(value, "~/") || str_starts(value, "./") ||
	    str_starts(value, "../"))
		return true;
	if (*value != '/' || value[1] == '/')
		return false;
	/* A base64 key may start with a slash too. */
	scoped_free char *top = xstrndup(value, 1 + strcspn(value + 1, "/"));
	return access(top, F_OK) == 0;
}

/* Whether the value cannot be a secret, whatever its name. */
static bool
is_inert_value(const char *value)
{
	static const char upper[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ_";

	if (*value == '$' && value[1] && !value[1 + strspn(value + 1, upper)])
		return true;
	return !*value || credential_is_boolean(value) ||
	    credential_is_path(value) ||
	    (matches_any(placeholders, value) && !strstr(value, ":-"));
}

bool
credential_is_secret(const char *name, const char *value)
{
	if (is_inert_value(value))
		return false;
	return secret_token_length(value) == strlen(value) ||
	    strstr(value, "PRIVATE KEY") ||
	    (secret_name(name) && !matches_any(metadata_names, name));
}

bool
credential_is_random(const char *name, const char *value)
{
	size_t length = strspn(value, TOML_BARE "+/=."), changes = 0;

	if (value[length] || length < RANDOM_LENGTH_MIN ||
	    is_inert_value(value) || matches_any(identifier_names, name) ||
	    matches_any(metadata_names, name))
		return false;
	/* Words change between digits and letters, or case, far less often. */
	for (const unsigned char *c = (const unsigned char *)value; c[1]; c++)
		changes += isalnum(c[0]) && isalnum(c[1]) &&
		    (!isdigit(c[0]) != !isdigit(c[1]) ||
		        (islower(c[0]) && isupper(c[1])));
	return changes * 5 >= length && strpbrk(value, "0123456789");
}

/* The length of "user:password@" or "token@" at the start of `authority`. */
static size_t
get_userinfo_length(const char *authority, bool is_http)
{
	size_t end = strcspn(authority, WORD_ENDS), length = 0;
	const char *next_url = strstr(authority, "://");
	size_t colon = strcspn(authority, ":"), slash = strcspn(authority, "/");

	if (next_url && (size_t)(next_url - authority) < end)
		end = (size_t)(next_url - authority);
	if (strcspn(authority, ",") < colon && strcspn(authority, ",") < end)
		end = strcspn(authority, ",");
	/* After anything but a port, a slash may be part of the password. */
	if (colon < slash && *authority != '[' &&
	    colon + 1 + strspn(authority + colon + 1, "0123456789") < slash) {
		size_t at = strcspn(authority, "@");

		slash = at + strcspn(authority + at, "/");
	}
	for (size_t i = 0; i < end && i < slash; i++)
		if (authority[i] == '@')
			length = i + 1;
	return colon < length ||
	        (is_http && length > USER_TOKEN_MIN &&
	            strcspn(authority, "0123456789") < length)
	    ? length
	    : 0;
}

/* Returns the number of bytes to remove at `authority`. */
static size_t
learn_userinfo(const char *name, const char *authority, bool is_http,
    struct mask_set *found)
{
	size_t length = get_userinfo_length(authority, is_http);

	if (!length)
		return 0;
	scoped_free char *user = xstrndup(authority, length - 1);
	char *colon = strchr(user, ':');
	scoped_free char *password = xstrdup(colon ? colon + 1 : "");
	if (*password == '$' && is_inert_value(password))
		return 0;
	if (colon)
		colon[1] = '\0';
	mask_add(
	    found, (struct mask_value){ name, password, user, "@", false });
	if (colon)
		*colon = '\0';
	if (!*password || secret_token_length(user) ||
	    credential_is_random("", user))
		mask_add(found, (struct mask_value){ name, user });
	return length;
}

static char *
strip_urls(const char *name, const char *value, struct mask_set *found)
{
	struct buf out = {};
	const char *start = value;

	/* A proxy may be written without a scheme. */
	if (glob_text("*proxy", name, GLOB_FOLD) && !strstr(value, "://"))
		value += learn_userinfo(name, value, true, found);
	for (const char *at; (at = strstr(value, "://"));) {
		bool is_http =
		    (at - start >= 4 && !strncasecmp(at - 4, "http", 4)) ||
		    (at - start >= 5 && !strncasecmp(at - 5, "https", 5));

		at += strlen("://");
		buf_add(&out, value, (size_t)(at - value));
		value = at + learn_userinfo(name, at, is_http, found);
	}
	buf_puts(&out, value);
	return buf_take(&out);
}

/* The whole length of a value at `at` that secret_find() ends at a symbol. */
static size_t
extend_value(const char *text, const char *at, size_t length)
{
	const char *word = at;

	while (word > text && !strchr(WORD_ENDS "?&", word[-1]))
		word--;
	if (at > text + 1 && at[-2] == '\\' && at[length] == '\\')
		return length; /* it stands between escaped quotes */
	if (at > text && strchr("\"'", at[-1]) && strchr(at, at[-1]))
		return (size_t)(strchr(at, at[-1]) - at);
	if (word > text && strchr("?&", word[-1]))
		return strcspn(at, WORD_ENDS "&,");
	if (at > text && at[-1] == '/')
		return length;
	size_t whole = strcspn(at, WORD_ENDS ";");
	return whole > length ? whole : length;
}

char *
credential_strip(const char *name, const char *value, struct mask_set *found)
{
	scoped_free char *text = strip_urls(name, value, found);
	const char *rest = text;
	struct buf out = {};
	size_t length;

	for (const char *at; (at = secret_find(rest, &length));
	    rest = at + length) {
		length = extend_value(text, at, length);
		scoped_free char *secret = xstrndup(at, length);
		const char *word = at;

		buf_add(&out, rest, (size_t)(at - rest));
		if (is_inert_value(secret)) {
			buf_puts(&out, secret);
			continue;
		}
		while (word > rest &&
		    (at - word < 3 || !strchr(" \n?&;", word[-1])))
			word--;
		scoped_free char *before = xstrndup(word, (size_t)(at - word));
		mask_add(found,
		    (struct mask_value){
		        name, secret, *before ? before : NULL });
	}
	buf_puts(&out, rest);
	return buf_take(&out);
}

char *
credential_redact(const char *name, const char *value, struct mask_set *found)
{
	scoped_free char *stripped = credential_strip(name, value, found);

	if (!credential_is_secret(name, value))
		return xstrdup(stripped);
	scoped_free char *before = xformat("%s=", name);
	mask_add(found, (struct mask_value){ name, value, before });
	return NULL;
}

char *
credential_redact_git(
    const char *key, const char *value, struct mask_set *found)
{
	const char *name = strrchr(key, '.') ? strrchr(key, '.') + 1 : key;

	/* An alias is a command, and this key is a fingerprint or a path. */
	if (!strncasecmp(key, "alias.", strlen("alias.")) ||
	    !strcasecmp(name, "signingkey"))
		return credential_strip(name, value, found);
	if (strcasecmp(name, "extraheader") != 0)
		return credential_redact(name, value, found);
	scoped_free char *header = xstrndup(value, strcspn(value, ":"));
	const char *content = value + strlen(header);

	content += strspn(content, ": ");
	scoped_free char *redacted = credential_redact(header, content, found);
	if (!str_eq(redacted, content)) {
		free(credential_strip(header, value, found));
		return NULL;
	}
	/* A private header's name does not say whether it is a credential. */
	if (!secret_is_distinctive(content) ||
	    !strpbrk(content, "0123456789") || strpbrk(content, " ."))
		return xstrdup(value);
	mask_add(found, (struct mask_value){ header, content });
	return NULL;
}
