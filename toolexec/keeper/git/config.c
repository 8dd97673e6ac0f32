/*
 * config.c - find the programs and files that a git config names.
 *
 * Runs in:   keeper.
 * Distrusts: every byte of the config.
 */

#include <ctype.h>

#include "lib/glob.h"
#include "lib/path.h"
#include "toolexec/keeper/git/git.h"
#include "toolexec/script_finder.h"

enum value_type {
	VALUE_INCLUDE,   /* a config file, relative to the one that names it */
	VALUE_DIRECTORY, /* of hooks or modules */
	VALUE_COMMAND,   /* shell text, or the path of a program */
	VALUE_ALIAS,     /* shell text after "!", else arguments for git */
	VALUE_UPDATE,    /* shell text after "!", else a keyword */
	VALUE_URL,       /* shell text after "ext::" */
};

/* From git-config(1), git-archive(1) and git-send-email(1) of git 2.55. */
static const struct {
	enum value_type type;
	const char *keys; /* "*" is a subsection; a final "?" is any name */
} key_types[] = {
	{ VALUE_INCLUDE, " include.path includeif.*.path " },
	{ VALUE_DIRECTORY,
	    " core.hookspath init.templatedir instaweb.modulepath " },
	{ VALUE_ALIAS, " alias.? alias.*.? " },
	{ VALUE_UPDATE, " submodule.*.update " },
	{ VALUE_URL, " remote.*.url remote.*.pushurl submodule.*.url " },
	{ VALUE_COMMAND,
	    " browser.*.cmd browser.*.path core.alternaterefscommand "
	    "core.askpass core.editor core.fsmonitor core.gitproxy core.pager "
	    "core.sshcommand credential.helper credential.*.helper "
	    "diff.external diff.*.command diff.*.textconv difftool.*.cmd "
	    "difftool.*.path filter.*.clean filter.*.process filter.*.smudge "
	    "gc.recentobjectshook gpg.program gpg.*.program "
	    "gpg.*.defaultkeycommand guitool.*.cmd hook.*.command imap.tunnel "
	    "instaweb.httpd interactive.difffilter man.*.cmd man.*.path "
	    "merge.*.driver mergetool.*.cmd mergetool.*.path pager.? "
	    "remote.*.receivepack remote.*.uploadpack sendemail.cccmd "
	    "sendemail.headercmd sendemail.sendmailcmd sendemail.smtpserver "
	    "sendemail.tocmd sendemail.*.cccmd sendemail.*.headercmd "
	    "sendemail.*.sendmailcmd sendemail.*.smtpserver sendemail.*.tocmd "
	    "sequence.editor tar.*.command trailer.*.cmd trailer.*.command "
	    "uploadpack.packobjectshook "
	    /* Git LFS */
	    "lfs.*.path lfs.*.args lfs.*.clean lfs.*.smudge " },
};

/* The next character, with CRLF as LF; LF at the end of the text. */
static int
read_character(struct cursor *text)
{
	int c = (int)cursor_get_integer(text, 1);

	if (c == '\r' && text->remaining && *text->at == '\n')
		c = (int)cursor_get_integer(text, 1);
	return text->failed ? '\n' : c;
}

/* Appends the name that starts with `c`, and returns the character after it. */
static int
read_name(struct cursor *text, int c, struct buf *name)
{
	for (; isalnum(c) || c == '-'; c = read_character(text))
		buf_putc(name, (char)tolower(c));
	return c;
}

static void
read_section(struct cursor *text, struct buf *section)
{
	bool quoted = false;

	buf_cut(section, 0);
	int c = read_name(text, read_character(text), section);
	buf_puts(section, c == ']' ? "." : ".*.");
	for (; c != '\n' && (quoted || c != ']'); c = read_character(text))
		if (c == '\\')
			read_character(text);
		else if (c == '"')
			quoted = !quoted;
}

static void
read_value(struct cursor *text, struct buf *value)
{
	size_t trimmed_length = 0;
	bool quoted = false, comment = false;

	for (int c; (c = read_character(text)) != '\n';) {
		comment |= !quoted && (c == '#' || c == ';');
		if (comment || (!quoted && isspace(c) && !value->len))
			continue;
		bool trimmable = !quoted && isspace(c);
		if (c == '"')
			quoted = !quoted;
		else if (c != '\\')
			buf_putc(value, (char)c);
		else if ((c = read_character(text)) != '\n')
			buf_putc(value,
			    (char)(c == 'n'    ? '\n'
			            : c == 't' ? '\t'
			            : c == 'b' ? '\b'
			                       : c));
		if (!trimmable)
			trimmed_length = value->len;
	}
	if (value->len)
		buf_cut(value, trimmed_length);
}

void
git_config_parse(const struct buf *config, git_setting_fn *fn, void *arg)
{
	struct cursor text = { (const uint8_t *)buf_str(config), config->len,
		false };
	scoped_buf struct buf section = {};

	while (!text.failed) {
		scoped_buf struct buf key = {}, value = {};
		int c = read_character(&text);

		if (c == '#' || c == ';')
			while (c != '\n')
				c = read_character(&text);
		if (c == '[')
			read_section(&text, &section);
		if (!isalpha(c)) /* this also skips a byte order mark */
			continue;
		buf_puts(&key, buf_str(&section));
		for (c = read_name(&text, c, &key); c == ' ' || c == '\t';)
			c = read_character(&text);
		if (c == '=')
			read_value(&text, &value);
		fn(arg, buf_str(&key), buf_str(&value));
	}
}

static char *
expand_path(const char *base, const char *name)
{
	if (str_starts(name, ":(optional)"))
		name += strlen(":(optional)");
	return str_starts(name, "~/") && getenv("HOME")
	    ? path_join(getenv("HOME"), name + 2)
	    : path_join(base, name);
}

/* A missing script counts too: a command could create it. */
static void
add_script(const struct script_finder *finder, const char *name, bool runs)
{
	bool has_directory = strchr(name, '/') != NULL;
	bool is_script = script_has_extension(name) || (runs && has_directory);
	bool is_literal = !strpbrk(name, "$*@:% ");

	if (!is_script && !has_directory && !(runs && finder->previous))
		return;
	strv_each (base, &finder->bases) {
		scoped_free char *path = expand_path(base, name);
		struct stat st;

		if (stat(path, &st) < 0 ? is_script && is_literal
		                        : !S_ISDIR(st.st_mode) &&
		            (is_script || runs || st.st_mode & 0111))
			strv_add(finder->arg, path);
	}
}

void
command_find_scripts(
    const char *command, const char *directory, struct strv *scripts)
{
	struct script_finder finder = { .on_candidate = add_script,
		.arg = scripts,
		.variables = json_obj("PWD", json_s(directory),
		    "GROK_WORKSPACE_ROOT", json_s(directory), "GIT_DIR",
		    json_f("%s/.git", directory), NULL) };

	strv_add(&finder.bases, directory);
	/* Some keys hold one path, spaces included. */
	if (strchr(command, ' '))
		add_script(&finder, command, true);
	script_finder_add_command(&finder, command);
	script_finder_free(&finder);
}

struct reference_search {
	const char *directory, *worktree;
	struct git_config_references *references;
};

static void
add_value(
    struct reference_search *search, enum value_type type, const char *value)
{
	struct strv *programs = &search->references->programs;
	scoped_free char *text = NULL;

	switch (type) {
	case VALUE_INCLUDE:
		strv_push(&search->references->includes,
		    expand_path(search->directory, value));
		return;
	case VALUE_DIRECTORY:
		/* husky's hooks in "_" run their namesakes beside it. */
		text = expand_path(search->worktree, value);
		strv_push(programs,
		    str_ends(text, "/_") ? path_parent(text) : xstrdup(text));
		return;
	case VALUE_URL:
		if (!str_starts(value, "ext::"))
			return;
		value += strlen("ext::");
		break;
	case VALUE_ALIAS:
		if (*value != '!')
			value = text = xformat("git %s", value);
		break;
	case VALUE_UPDATE:
		if (*value != '!')
			return;
		break;
	case VALUE_COMMAND:
		break;
	}
	command_find_scripts(
	    value + (*value == '!'), search->worktree, programs);
}

static void
add_references(void *search, const char *key, const char *value)
{
	const char *name = strrchr(key, '.');
	scoped_free char *exact = xformat(" %s ", key);
	scoped_free char *any_name =
	    xformat(" %.*s.? ", name ? (int)(name - key) : 0, key);

	for (size_t i = 0; *value && i < COUNT(key_types); i++)
		if (strstr(key_types[i].keys, exact) ||
		    strstr(key_types[i].keys, any_name))
			add_value(search, key_types[i].type, value);
}

void
git_config_find_references(const struct buf *text, const char *path,
    const char *worktree, struct git_config_references *references)
{
	scoped_free char *directory = path_parent(path);

	git_config_parse(text, add_references,
	    &(struct reference_search){ directory, worktree, references });
}

struct value_search {
	const char *key;
	struct strv *values;
};

static void
collect_value(void *arg, const char *key, const char *value)
{
	const struct value_search *search = arg;

	if (str_eq(key, search->key))
		strv_add(search->values, value);
}

void
git_config_get_values(
    const struct buf *text, const char *key, struct strv *values)
{
	git_config_parse(
	    text, collect_value, &(struct value_search){ key, values });
}

void
git_config_worktrees(
    const struct buf *text, const char *gitdir, struct strv *worktrees)
{
	scoped_strv struct strv values = {};

	git_config_get_values(text, "core.worktree", &values);
	strv_each (value, &values) {
		char *top = path_resolve(gitdir, value);

		if (top)
			strv_push(worktrees, top);
	}
}
