/*
 * rule.c - read one permission rule, as people write them.
 *
 * Runs in:   monitor and manage.
 * Distrusts: a project's rules.
 */

/*
 * A deny or ask rule is "tight". It is added in every reading that its author
 * may have meant, because one that never matches fails open.
 */

#include "monitor/policy/rule.h"

#include <ctype.h>
#include <strings.h>

#include "lib/glob.h"
#include "lib/host.h"
#include "lib/path.h"
#include "lib/text.h"
#include "lib/toolname.h"
#include "monitor/config/config.h"

#define PATHS (ACTS(ACT_READ) | ACTS(ACT_GREP) | ACTS(ACT_EDIT))
#define MCP "mcp__"
#define CHOICES_MAX 64
#define RULE_MAX (16 * KIB)

static const struct {
	const char *names;
	unsigned actions;
	char *tool;
} classes[] = {
	{ "bash shell run_terminal_command run_terminal_cmd", ACTS(ACT_SHELL),
	    NULL },
	{ "read read_file notebookread hashline_read",
	    ACTS(ACT_READ) | ACTS(ACT_GREP), NULL },
	{ "ls listdir list_dir", ACTS(ACT_READ), "list_dir" },
	{ "lsp", ACTS(ACT_READ), "lsp" },
	/* A skill is used by reading its file. */
	{ "skill slashcommand", ACTS(ACT_READ), "read_file" },
	{ "grep glob grep_files hashline_grep", ACTS(ACT_GREP), NULL },
	{ "edit write multiedit notebookedit search_replace strreplace "
	  "apply_patch hashline_edit",
	    ACTS(ACT_EDIT), NULL },
	{ "mcptool mcp use_tool", ACTS(ACT_MCP), NULL },
	{ "webfetch web_fetch", ACTS(ACT_FETCH), NULL },
	{ "websearch web_search", ACTS(ACT_SEARCH), NULL },
	{ "agent task spawn_subagent", ACTS(ACT_AGENT), NULL },
	{ "* any", ~0u, NULL },
};

static uint64_t
pairs(const char *s, size_t len)
{
	uint64_t bits = 0;

	for (size_t i = 1; i < len; i++) {
		unsigned a = (unsigned char)s[i - 1] | 0x20u;
		unsigned b = (unsigned char)s[i] | 0x20u;

		if (a > '/' && b > '/')
			bits |= UINT64_C(1)
			    << ((a * 131 + b) * 2654435761u >> 26);
	}
	return bits;
}

uint64_t
rule_pairs(enum action action, const char *text)
{
	struct url u;

	/* Every tight rule matches a URL that cannot be read. */
	if (action == ACT_FETCH && !url_parse(&u, text))
		return UINT64_MAX;
	return pairs(text, strlen(text));
}

/* Adds a copy of `r` with this pattern, which it takes. */
static void
push(struct rules *list, struct rule r, char *pattern)
{
	r.pattern = pattern;
	r.tool = xstrdup(r.tool);
	r.label = xstrdup(r.label);
	r.wild = pattern && strpbrk(pattern, "*?[\\");
	/* A URL is compared in another spelling; only its host stays. */
	if (pattern && r.actions == ACTS(ACT_FETCH)) {
		if (str_starts(pattern, RULE_DOMAIN) && !strchr(pattern, '[')) {
			const char *host = pattern + strlen(RULE_DOMAIN);

			host += strncasecmp(host, "www.", 4) == 0 ? 4 : 0;
			r.pairs = pairs(host, strcspn(host, ":"));
		}
		pattern = NULL;
	}
	for (size_t n; pattern && *pattern; pattern += n + !!pattern[n]) {
		n = strcspn(pattern, "*?[\\");
		r.pairs |= pairs(pattern, n);
		if (pattern[n] == '[')
			break;
	}
	if ((list->count & (list->count - 1)) == 0)
		list->at = xgrow(list->at, list->count * 2 + 1, sizeof(r));
	list->at[list->count++] = r;
	list->actions |= r.actions;
}

/* A deny or ask rule also binds the place that its directory links to. */
static void
push_anchored(
    struct rules *list, struct rule r, const char *pattern, const char *base)
{
	bool tight = r.verdict != VERDICT_ALLOW;
	char *glob = glob_anchor(pattern, base, config_user_home(), tight);
	scoped_free char *dir = glob_base(glob);
	scoped_free char *real = tight ? path_resolve("/", dir) : NULL;
	const char *rest = glob;

	push(list, r, glob);
	if (!real || str_eq(real, dir))
		return;
	for (const char *c = dir; *c; c++)
		if (*c == '/')
			rest += 1 + strcspn(rest + 1, "/");
	push(list, r, glob_anchor(rest + (*rest == '/'), real, real, false));
}

static const char *
add_path(struct rules *list, struct rule r, const char *given,
    const struct origin *from)
{
	bool tight = r.verdict != VERDICT_ALLOW;
	bool claude =
	    strstr(from->source, "claude") && str_ends(from->source, ".json");
	bool home =
	    str_starts(given, "$HOME/") || str_starts(given, "${HOME}/");
	scoped_free char *pattern =
	    home ? xformat("~%s", strchr(given, '/')) : xstrdup(given);
	const char *why = glob_problem(pattern);

	if (why)
		return why;
	if (tight && str_ends(pattern, ":*"))
		memcpy(strrchr(pattern, ':'), "*", 2);
	bool anywhere = str_starts(pattern, "**/");

	push_anchored(list, r, pattern, anywhere ? "/" : from->cwd);
	/* For Claude Code, one leading slash is the top of the project. */
	if (claude && pattern[0] == '/' && pattern[1] != '/') {
		scoped_free char *below = xformat(".%s", pattern);

		push_anchored(list, r, below, from->root);
	} else if (tight && !anywhere && !strchr("/~", *pattern) &&
	    !str_eq(from->cwd, from->root)) {
		push_anchored(list, r, pattern, from->root);
	}
	return NULL;
}

/* "name", "/name *", "name:*" or "plugin:name". */
static void
add_skill(struct rules *list, struct rule r, char *name)
{
	name[strcspn(name, " ")] = '\0';
	if (str_ends(name, ":*"))
		*strrchr(name, ':') = '\0';
	if (strchr(name, ':'))
		name = strrchr(name, ':') + 1;
	name += strspn(name, "/");
	push(list, r, xformat("/**/skills/%s/SKILL.md", *name ? name : "*"));
	push(list, r, xformat("/**/commands/**/%s.md", *name ? name : "*"));
}

/* Segments have single spaces, and "name:*" is a prefix. */
static const char *
add_command(struct rules *list, struct rule r, char *pattern)
{
	scoped_strv struct strv words = {};
	bool tight = r.verdict != VERDICT_ALLOW,
	     prefix = str_ends(pattern, ":*");

	if (prefix)
		*strrchr(pattern, ':') = '\0';
	for (char *c = pattern; !tight && (c = strstr(c, "\xc2\xa0"));)
		c[0] = c[1] = ' ';
	strv_split(&words, pattern, tight ? " \t" : " ");
	if (!words.count)
		return "its pattern is empty";
	if (prefix && glob_is_wild(pattern))
		strv_add(&words, "*");
	char *text = strv_join(&words, " ");
	const char *name = path_name(words.at[0]);
	size_t dir = *name ? (size_t)(name - words.at[0]) : 0;

	push(list, r, text);
	/* The program that a path names is the same by any other way to it. */
	if (tight && dir && strcspn(text, "*?[=<>|") > dir)
		push(list, r, xstrdup(text + dir));
	return NULL;
}

static const char *
add_url(struct rules *list, struct rule r, const char *pattern)
{
	bool domain =
	    strncasecmp(pattern, RULE_DOMAIN, strlen(RULE_DOMAIN)) == 0;
	scoped_free char *host =
	    text_trim(xstrdup(pattern + (domain ? strlen(RULE_DOMAIN) : 0)));

	if (host_pattern_valid(host)) {
		push(list, r, xformat(RULE_DOMAIN "%s", host));
		return NULL;
	}
	if (domain)
		return "this is not a host name";
	bool whole = *pattern == '*' || strstr(pattern, "://");
	scoped_free char *url =
	    xformat("%s%s", whole ? "" : "https://", pattern);
	const char *site = strstr(url, "://");
	bool open = str_ends(url, "*"), bare = site && !strchr(site + 3, '/');

	push(list, r, xformat("%s%s", url, bare && !open ? "/" : ""));
	if (r.verdict != VERDICT_ALLOW && !open)
		push(list, r,
		    xformat("%s%s*", url, str_ends(url, "/") ? "" : "[/?#]"));
	return NULL;
}

/* A server's name alone means all its tools. */
static void
add_server(struct rules *list, struct rule r, const char *pattern)
{
	pattern += str_starts(pattern, MCP) ? strlen(MCP) : 0;
	bool whole = strchr(pattern, '*') || strstr(pattern, "__");

	push(list, r, xformat("%s%s", pattern, whole ? "" : "__*"));
}

/* Adds the pattern as its tool reads it. Returns what is wrong, or NULL. */
static const char *
add_pattern(struct rules *list, struct rule r, const char *given,
    const struct origin *from)
{
	scoped_free char *pattern = text_trim(xstrdup(given));

	if (word_listed("* ** :*", pattern))
		*pattern = '\0';
	if (str_eq(r.tool, "read_file"))
		add_skill(list, r, pattern);
	else if (!*pattern || (r.tool && r.actions == ~0u))
		push(list, r, NULL);
	else if (r.actions == ~0u)
		return "a pattern needs a tool";
	else if (r.actions & PATHS)
		return add_path(list, r, pattern, from);
	else if (r.actions == ACTS(ACT_SHELL))
		return add_command(list, r, pattern);
	else if (r.actions == ACTS(ACT_FETCH))
		return add_url(list, r, pattern);
	else if (r.actions == ACTS(ACT_MCP))
		add_server(list, r, pattern);
	else if (r.actions == ACTS(ACT_AGENT) &&
	    (str_starts(pattern, "model:") ||
	        str_starts(pattern, "isolation:")))
		return "a rule can name an agent's type, but not its "
		       "parameters";
	else
		push(list, r, xstrdup(pattern));
	return NULL;
}

/* Sets the actions from a tool's name; none if there is no such tool. */
static void
classify(struct rule *r, char *name)
{
	scoped_free char *lower = xstrdup(name);

	for (char *c = lower; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	r->actions = str_starts(name, MCP) ? ACTS(ACT_MCP) : 0;
	for (size_t i = 0; i < COUNT(classes); i++)
		if (word_listed(classes[i].names, lower)) {
			r->actions = classes[i].actions;
			r->tool = classes[i].tool;
		}
	if (!r->actions && toolname_known(name)) {
		r->actions = ~0u;
		r->tool = name;
	}
}

/* "Bash(a) Read(b)" must not pass for one odd pattern. */
static bool
holds_another(const char *pattern)
{
	for (const char *s = pattern; (s = strchr(s, ')'));) {
		s += 1 + strspn(s + 1, " \t\r\n,;\"'");
		scoped_free char *name = xstrndup(s, shell_name(s));
		struct rule other = {};

		if (s[strlen(name)] == '(')
			classify(&other, name);
		if (other.actions)
			return true;
	}
	return false;
}

static const char *
add_text(struct rules *list, struct rule r, const char *text,
    const struct origin *from)
{
	scoped_free char *name = text_trim(xstrdup(text));
	scoped_strv struct strv choices = {};
	char *pattern = name + strcspn(name, "(");
	bool given = *pattern, tight = r.verdict != VERDICT_ALLOW;

	if (given && !str_ends(pattern, ")"))
		return "it must end with the ) that closes its pattern";
	if (given) {
		pattern[strlen(pattern) - 1] = '\0';
		*pattern++ = '\0';
	}
	classify(&r, text_trim(name));
	if (!r.actions || strpbrk(name, " ,"))
		return strpbrk(name, " ,")
		    ? "write Tool or Tool(pattern), one to a string"
		    : "no tool has this name";
	if (holds_another(pattern))
		return "these are several rules; give each a string of its own";
	if (!tight && given && !*text_trim(pattern))
		return "its pattern is empty";
	if (str_starts(name, MCP) && *pattern && !str_eq(pattern, "*"))
		return "an MCP rule cannot look at arguments";
	pattern = str_starts(name, MCP) ? name : pattern;
	if (tight || r.actions != ACTS(ACT_SHELL))
		glob_choices(&choices, pattern, CHOICES_MAX + 1);
	if (choices.count > CHOICES_MAX)
		return "its braces give more than 64 patterns";
	if (!choices.count || (tight && !strv_has(&choices, pattern)))
		strv_add(&choices, pattern);
	const char *why = NULL;

	/* No pattern at all would match everything. */
	strv_each (choice, &choices)
		if (choices.count > 1 && !*text_trim(choice))
			return "one choice in its braces is empty";
	strv_each (choice, &choices)
		why = why ? why : add_pattern(list, r, choice, from);
	return why;
}

/* Without the quotes that a shell would remove, or what a paste brought. */
static char *
tidied(const char *text)
{
	scoped_buf struct buf out = {};
	const char *close = NULL;

	for (const char *s = text; *s; s++) {
		if (str_starts(s, "\xc2\xa0"))
			buf_putc(&out, ' '), s++;
		else if (str_starts(s, "\xe2\x80\x8b") ||
		    str_starts(s, "\xef\xbb\xbf"))
			s += 2;
		else if (s == close)
			close = NULL;
		else if (close || !strchr("\"'", *s) || s[1] == *s ||
		    (s > text && !strchr(" (=", s[-1])) ||
		    !(close = strchr(s + 1, *s)))
			buf_putc(&out, *s);
	}
	return buf_take(&out);
}

int
rules_add(struct rules *list, enum verdict verdict, const char *text,
    const struct origin *from, char **err)
{
	scoped_free char *written = text_trim(xstrdup(text));
	scoped_free char *where = from->line
	    ? xformat("%s:%d", from->source, from->line)
	    : xstrdup(from->source);
	scoped_free char *label =
	    xformat("%s %s (%s)", verdict_name(verdict), written, where);
	struct rule r = { verdict, .label = label, .untrusted = from->untrusted,
		.required = from->required,
		.from_project = from->from_project };

	if (strlen(written) > RULE_MAX)
		return fail(err, "%s: a rule is longer than 16 KiB", where);
	scoped_free char *tidy =
	    verdict == VERDICT_ALLOW ? xstrdup(written) : tidied(written);
	const char *why = add_text(list, r, tidy, from);

	if (!why && !str_eq(tidy, written))
		add_text(list, r, written, from);
	return why ? fail(err, "%s: rule \"%s\": %s", where, written, why) : 0;
}

void
rules_add_paths(struct rules *list, const struct rules *more, bool reported)
{
	rules_each (r, more) {
		struct rule copy = *r;

		copy.untrusted &= !reported;
		if (r->pattern && (r->actions & PATHS))
			push(list, copy, xstrdup(r->pattern));
	}
}

void
rules_free(struct rules *list)
{
	rules_each (r, list) {
		free(r->tool);
		free(r->pattern);
		free(r->label);
	}
	free(list->at);
	*list = (struct rules){};
}
