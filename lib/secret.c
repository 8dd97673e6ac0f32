/*
 * secret.c - recognise secrets and keep them out of records.
 *
 * Runs in:   every program.
 * Distrusts: every text given.
 */

#include "lib/secret.h"

#include <ctype.h>
#include <strings.h>

#include "lib/glob.h"
#include "lib/mask.h"

#define LEARNT_MIN 8
#define TOKEN_MIN 20
#define NUMBER_MIN 12
#define NAME_LIMIT 64
#define VALUE_ENDS " \t\r\n\"'`$;&|<>(),\\"

extern char **environ;

static const char *const names[] = { "*token", "*token[_.-]*", "*secret*",
	"*password*", "*passwd*", "*passphrase*", "*passcode*", "*credential*",
	"*apikey*", "*[_.-]key", "*[_-]key[_-][0-9]*", "*[_-]key_base",
	"*private?key*", "*privatekey*", "*accesskey", "*signingkey", "*pass",
	"*mnemonic*", "*seed?phrase", "*cvv", "*[_.-]pwd", "*pw", "pin",
	"*[_.-]pin", "*[_.-]otp", "*[_-]pat", "*[_-]auth", "*authident",
	"*auth_config", "*authorization", "*cookie", "bearer", "*jwt", "*_salt",
	"*_dsn", "*connection?string*", "*connectionstring*", "*webhook",
	"*webhook_url", "*config_data", "bw_session", "op_session*" };
static const char *const shapes[] = { "sk-", "sk_live_", "sk_test_", "rk_live_",
	"whsec_", "xai-", "ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_",
	"glpat-", "xoxb-", "xoxp-", "AKIA", "ASIA", "AIza", "npm_", "pypi-AgE",
	"hf_", "eyJ" };

static struct strv learnt;

bool
secret_name(const char *name)
{
	static const char *const ordinary_names[] = { "*askpass", "*bypass",
		"*compass", "*render?pass" };

	for (size_t i = 0; i < COUNT(ordinary_names); i++)
		if (glob_text(ordinary_names[i], name, GLOB_FOLD))
			return false;
	for (size_t i = 0; i < COUNT(names); i++)
		if (glob_text(names[i], name, GLOB_FOLD))
			return true;
	return false;
}

static void
add_learnt(const char *value)
{
	if (value && strlen(value) >= LEARNT_MIN && !strv_has(&learnt, value))
		strv_add(&learnt, value);
}

void
secret_learn(const char *value)
{
	add_learnt(value);
	mask_add(&known_secrets,
	    (struct mask_value){
	        .name = "model_key", .value = value, .permanent = true });
}

bool
secret_is_distinctive(const char *value)
{
	static const char *const alphabets[] = {
		"abcdefghijklmnopqrstuvwxyz_.- ", "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	};
	size_t length = strlen(value);

	if (length < LEARNT_MIN || length >= TOKEN_MIN)
		return length >= TOKEN_MIN;
	for (size_t i = 0; i < COUNT(alphabets); i++)
		if (isalpha((unsigned char)*value) &&
		    1 + strspn(value + 1, alphabets[i]) == length)
			return false;
	return strspn(value, "0123456789") < length || length >= NUMBER_MIN;
}

static void
learn_environment(void)
{
	static bool done;

	for (char **e = environ; !done && *e; e++) {
		size_t n = strcspn(*e, "=");
		scoped_free char *name = xstrndup(*e, n);

		if ((*e)[n] && (*e)[n + 1] != '/' && secret_name(name))
			add_learnt(*e + n + 1);
	}
	done = true;
}

static size_t
word_length(const char *s)
{
	size_t n = 0;

	while (isalnum((unsigned char)s[n]) || s[n] == '_' || s[n] == '-')
		n++;
	return n;
}

size_t
secret_token_length(const char *s)
{
	size_t n = word_length(s);

	for (size_t i = 0; n >= TOKEN_MIN && i < COUNT(shapes); i++)
		if (str_starts(s, shapes[i]) && strcspn(s, "0123456789") < n)
			return strcspn(s, VALUE_ENDS "@/:=");
	return 0;
}

/* How far past the word of `n` bytes the secret that it names starts, or 0. */
static size_t
value_after(const char *s, size_t n)
{
	char name[NAME_LIMIT + 1] = "";
	size_t gap = strspn(s + n, "\"'");
	bool spaced = str_starts(s, "--") || strncasecmp(s, "bearer ", 7) == 0;

	if (n > NAME_LIMIT || !s[n + gap] ||
	    !strchr(spaced ? "= " : "=:", s[n + gap]) ||
	    !secret_name(memcpy(name, s, n)))
		return 0;
	/* After NAME=, a space ends the value: what follows is a command. */
	gap +=
	    1 + strspn(s + n + gap + 1, s[n + gap] == '=' ? "\\\"'" : " \"'");
	if (strncasecmp(s + n + gap, "bearer ", 7) == 0 ||
	    strncasecmp(s + n + gap, "basic ", 6) == 0 ||
	    strncasecmp(s + n + gap, "token ", 6) == 0)
		gap += strcspn(s + n + gap, " ") + 1;
	return gap;
}

/* The password of "user:password" at `s + *skip`, which moves to its start. */
static size_t
password_at(const char *s, size_t *skip)
{
	*skip += strcspn(s + *skip, VALUE_ENDS "@/:") + 1;
	return s[*skip - 1] == ':' ? strcspn(s + *skip, VALUE_ENDS "@/") : 0;
}

/*
 * The length of the secret at or after the word `s`; *skip is its offset.
 * `bare` says that the word surely stands outside a shell's quotes.
 */
static size_t
secret_at(const char *s, size_t n, bool bare, size_t *skip)
{
	*skip = 0;
	if (secret_token_length(s))
		return secret_token_length(s);
	if (str_starts(s + n, "://")) {
		*skip = n + 3;
		size_t len = password_at(s, skip);
		return len && s[*skip + len] == '@' ? len : 0;
	}
	if (str_starts(s, "sshpass -p")) {
		*skip = strlen("sshpass -p");
		*skip += strspn(s + *skip, " \"'");
		return strcspn(s + *skip, VALUE_ENDS);
	}
	if (str_starts(s, "-u ") || str_starts(s, "--user ")) {
		*skip = n + 1 + strspn(s + n + 1, "\"'");
		size_t len = password_at(s, skip);
		/* A number there is a group, as for docker. */
		return len && strspn(s + *skip, "0123456789") < len ? len : 0;
	}
	size_t gap = value_after(s, n);

	*skip = n + gap;
	if (bare && gap == 2 && s[n + 1] == '\'' && strchr(s + *skip, '\''))
		return strcspn(s + *skip, "'");
	if (bare && gap == 2 && s[n + 1] == '"' && strchr(s + *skip, '"'))
		return strcspn(s + *skip, "\"$`\\");
	return gap ? strcspn(s + *skip, VALUE_ENDS) : 0;
}

/* The same for names that are secret only in a URL's query, as in "?key=". */
static size_t
query_at(const char *s, size_t *skip)
{
	*skip = word_length(s + 1) + 2;
	if (!strchr("?&", *s) || s[*skip - 1] != '=')
		return 0;
	scoped_free char *name = xstrndup(s + 1, *skip - 2);
	return glob_text("key", name, GLOB_FOLD) ||
	        glob_text("sig", name, GLOB_FOLD) ||
	        glob_text("*signature", name, GLOB_FOLD)
	    ? strcspn(s + *skip, VALUE_ENDS)
	    : 0;
}

/* The length of the secret that the word at `s` starts or names, or 0. *skip is
 * the secret's offset, or else that of the next word. */
static size_t
scan_word(const char *s, bool bare, size_t *skip)
{
	size_t n = word_length(s);
	size_t len = n ? secret_at(s, n, bare, skip) : query_at(s, skip);

	if (!len)
		*skip = n ? n : 1;
	return len;
}

const char *
secret_find(const char *text, size_t *length)
{
	for (size_t skip; *text; text += skip)
		if ((*length = scan_word(text, false, &skip)))
			return text + skip;
	return NULL;
}

/* The open quote after `n` more bytes: 0 for none, and '?' once in doubt. */
static char
quote_after(char quote, const char *s, size_t n)
{
	for (; n && quote != '?'; s++, n--)
		if (quote != '\'' && strchr("\\`$#<", *s))
			quote = '?';
		else if (quote ? *s == quote : *s == '"' || *s == '\'')
			quote = quote ? '\0' : *s;
	return quote;
}

static char *
without(const char *text, const char *value)
{
	scoped_buf struct buf out = {};

	for (const char *at; (at = strstr(text, value));) {
		buf_add(&out, text, (size_t)(at - text));
		buf_puts(&out, SECRET_MASK);
		text = at + strlen(value);
	}
	buf_puts(&out, text);
	return buf_take(&out);
}

char *
secret_mask(const char *text)
{
	scoped_buf struct buf out = {};
	scoped_free char *copy = NULL;

	learn_environment();
	strv_each (value, &learnt) {
		if (!strstr(text, value))
			continue;
		char *next = without(text, value);

		free(copy);
		text = copy = next;
	}
	for (char quote = 0; *text;) {
		size_t skip, len = scan_word(text, !quote, &skip);

		buf_add(&out, text, skip);
		if (len)
			buf_puts(&out, SECRET_MASK);
		quote = quote_after(quote, text, skip + len);
		text += skip + len;
	}
	return buf_take(&out);
}

void
secret_mask_json(cJSON *tree)
{
	bool args = str_eq(tree ? tree->string : NULL, "args"), follows = false;

	json_each (member, tree) {
		if (!cJSON_IsString(member)) {
			secret_mask_json(member);
			continue;
		}
		scoped_free char *masked =
		    follows || (member->string && secret_name(member->string))
		    ? xstrdup(SECRET_MASK)
		    : secret_mask(member->valuestring);

		follows = args && *member->valuestring == '-' &&
		    !strchr(member->valuestring, '=') &&
		    secret_name(member->valuestring);
		if (!cJSON_SetValuestring(member, masked))
			die("out of memory");
	}
}
