/*
 * config_filter.c - keep only the inert settings of a git config.
 *
 * Runs in:   keeper.
 * Distrusts: every byte of it.
 */

/*
 * A line is kept only if it is so plain that git cannot read it differently,
 * which is why no general INI parser is used here.
 */
#include <ctype.h>

#include "lib/path.h"
#include "lib/text.h"
#include "toolexec/keeper/git/git.h"

#define NAME_CHARS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"

/* Settings that name no program and no other file. "*" is a subsection. */
static const char inert[] =
    " core.repositoryformatversion core.filemode core.bare core.symlinks "
    "core.logallrefupdates core.ignorecase core.precomposeunicode core.eol "
    "core.autocrlf core.sparsecheckout core.sparsecheckoutcone index.sparse "
    "extensions.objectformat extensions.refstorage extensions.worktreeconfig "
    "extensions.relativeworktrees remote.*.url remote.*.pushurl remote.*.fetch "
    "remote.*.push remote.*.mirror remote.*.tagopt remote.*.promisor "
    "remote.*.partialclonefilter branch.*.remote branch.*.pushremote "
    "branch.*.merge branch.*.rebase submodule.active submodule.*.url "
    "submodule.*.active submodule.*.branch user.name user.email "
    "branch.*.description branch.*.vscode-merge-base submodule.*.update "
    "init.defaultbranch commit.gpgsign tag.gpgsign pull.rebase pull.ff "
    "push.default push.autosetupremote gc.auto advice.detachedhead "
    "lfs.repositoryformatversion extensions.partialclone core.quotepath "
    "core.safecrlf core.longpaths core.untrackedcache color.ui tag.sort "
    "fetch.prune merge.conflictstyle maintenance.auto gc.autodetach "
    "remote.*.followremotehead rerere.enabled diff.renames lfs.*.access ";

/* A cursor over a config's lines, each with its continuations. */
struct lines {
	const char *at, *end;
	struct buf line, header; /* as written */
	struct buf section;      /* "core." or "remote.*."; "?" if not plain */
	struct buf name, value;  /* "core.bare"; empty if it is no setting */
	bool plain;              /* a blank, a comment, a header or a setting */
};

static void
lines_free(struct lines *l)
{
	buf_free(&l->line);
	buf_free(&l->header);
	buf_free(&l->section);
	buf_free(&l->name);
	buf_free(&l->value);
}

#define scoped_lines(name, text) \
	__attribute__((cleanup(lines_free))) struct lines name = { \
		.at = buf_str(text), .end = buf_str(text) + (text)->len \
	}

static void
add_lower(struct buf *out, const char *s, size_t n)
{
	for (size_t i = 0; i < n; i++)
		buf_putc(out, (char)tolower((unsigned char)s[i]));
}

static void
read_header(struct lines *l, const char *s)
{
	size_t n = strspn(s + 1, NAME_CHARS);
	const char *rest = s + 1 + n;
	bool sub = str_starts(rest, " \"");

	if (sub)
		rest += 2 + strcspn(rest + 2, "\"");
	l->plain &= n && str_eq(rest, sub ? "\"]" : "]");
	buf_cut(&l->header, 0);
	buf_puts(&l->header, s);
	buf_cut(&l->section, 0);
	add_lower(&l->section, s + 1, n);
	buf_puts(&l->section, !l->plain ? "?" : sub ? ".*." : ".");
}

static void
read_setting(struct lines *l, const char *s)
{
	size_t n = strspn(s, NAME_CHARS);
	const char *rest = s + n + strspn(s + n, " \t");
	bool quoted = false;

	l->plain &= n && (!*rest || *rest == '=');
	buf_puts(&l->name, buf_str(&l->section));
	add_lower(&l->name, s, n);
	for (rest += strspn(rest, "= \t"); *rest; rest++)
		if (*rest == '"')
			quoted = !quoted;
		else if (!quoted && (*rest == '#' || *rest == ';'))
			break;
		else
			buf_putc(&l->value, *rest);
	if (l->value.len)
		buf_cut(&l->value, strlen(text_trim(l->value.data)));
}

static bool
next_line(struct lines *l)
{
	const char *from = l->at;

	if (from == l->end)
		return false;
	for (bool more = true; more && l->at < l->end;) {
		const char *end = memchr(l->at, '\n', (size_t)(l->end - l->at));

		more = end && end > from &&
		    (end[-1] == '\\' ||
		        (end - from > 1 && !memcmp(end - 2, "\\\r", 2)));
		l->at = end ? end + 1 : l->end;
	}
	buf_cut(&l->line, 0);
	buf_cut(&l->name, 0);
	buf_cut(&l->value, 0);
	buf_add(&l->line, from, (size_t)(l->at - from));
	scoped_free char *s = text_trim(xstrdup(buf_str(&l->line)));
	l->plain =
	    strlen(buf_str(&l->line)) == l->line.len && !strpbrk(s, "\\\r\n");
	if (*s == '[')
		read_header(l, s);
	else if (*s && *s != '#' && *s != ';')
		read_setting(l, s);
	return true;
}

static bool
is_inert(const struct lines *l, const char *gitdir, const struct strv *trees)
{
	scoped_free char *word = xformat(" %s ", buf_str(&l->name));

	if (!l->plain || !l->name.len)
		return l->plain;
	if (str_eq(l->name.data, "core.worktree")) {
		scoped_free char *top =
		    path_resolve(gitdir, buf_str(&l->value));

		return top && paths_holding(trees, top);
	}
	/* A URL such as "ext::command" names a helper program. */
	return strstr(inert, word) && !strstr(buf_str(&l->value), "::") &&
	    !(str_ends(word, ".update ") && strchr(buf_str(&l->value), '!'));
}

/* A branch's remote may also be a URL, which would redirect the user's push. */
static bool
is_tracking(const struct lines *l)
{
	const char *name = buf_str(&l->name);

	return (str_starts(name, "branch.*.") ||
	           str_starts(name, "submodule.")) &&
	    is_inert(l, NULL, NULL) &&
	    !(str_ends(name, "remote") && strpbrk(buf_str(&l->value), ":/"));
}

/* Every other line that git could act on, each under its header. */
static void
all_but_tracking(const struct buf *text, struct buf *out)
{
	scoped_lines(l, text);
	bool sure = true; /* that git is in the section where we are */

	while (next_line(&l)) {
		sure = l.plain &&
		    (sure || l.line.data[strspn(l.line.data, " \t")] == '[');
		if (sure && (!l.name.len || is_tracking(&l)))
			continue;
		buf_printf(out, "%s\n", buf_str(&l.header));
		/* git ends the last line before it adds more. */
		buf_add(out, l.line.data,
		    l.line.len - (l.plain && str_ends(l.line.data, "\n")));
		buf_putc(out, '\n');
	}
}

bool
git_config_tracks(const struct buf *before, const struct buf *after)
{
	scoped_buf struct buf a = {}, b = {};

	all_but_tracking(before, &a);
	all_but_tracking(after, &b);
	return a.len == b.len && !memcmp(buf_str(&a), buf_str(&b), a.len);
}

bool
git_config_filter(const struct buf *text, const struct buf *before,
    const char *gitdir, const struct strv *trees, struct buf *out)
{
	scoped_strv struct strv known = {};
	scoped_lines(old, before);
	scoped_lines(l, text);
	bool lost = false; /* the header above was dropped */

	while (next_line(&old))
		strv_push(&known,
		    xformat(
		        "%s\n%s", buf_str(&old.header), buf_str(&old.line)));
	while (next_line(&l)) {
		const char *line = buf_str(&l.line);
		scoped_free char *key =
		    xformat("%s\n%s", buf_str(&l.header), line);
		bool keep = is_inert(&l, gitdir, trees) ||
		    (strlen(line) == l.line.len && strv_has(&known, key));

		if (line[strspn(line, " \t\r\v\f")] == '[')
			lost = !keep;
		if (keep && !lost)
			buf_add(out, line, l.line.len);
	}
	return out->len == text->len;
}
