/*
 * script_finder.c - find the files that a configured command would run.
 *
 * Runs in:   discover and keeper.
 * Distrusts: the command.
 */

#include "toolexec/script_finder.h"

#include "lib/expand.h"
#include "lib/glob.h"
#include "lib/path.h"

const char *const script_extensions[] = { ".sh", ".bash", ".zsh", ".py", ".js",
	".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl", ".php", ".lua", ".jar",
	".awk", ".jq", ".go", NULL };
static const char *const interpreters[] = { "sh", "bash", "dash", "zsh", ".",
	"source", "exec", "python*", "node", "ruby", "perl", "php", "lua" };

bool
script_has_extension(const char *name)
{
	for (size_t i = 0; script_extensions[i]; i++)
		if (str_ends(name, script_extensions[i]))
			return true;
	return false;
}

static bool
is_interpreter(const char *word)
{
	for (size_t i = 0; i < COUNT(interpreters); i++)
		if (glob_text(interpreters[i], path_name(word), 0))
			return true;
	return false;
}

static void
report_module(const struct script_finder *finder, const char *module)
{
	scoped_free char *stem = xstrdup(module);

	for (char *dot; (dot = strchr(stem, '.'));)
		*dot = '/';
	scoped_free char *file = xformat("%s.py", stem);
	scoped_free char *package = xformat("%s/__main__.py", stem);
	finder->on_candidate(finder, file, false);
	finder->on_candidate(finder, package, false);
}

static void read_command(
    struct script_finder *finder, const char *s, int depth);

static void
read_word(struct script_finder *finder, const char *raw, int depth)
{
	scoped_free char *word = expand(raw, finder->variables);
	const char *value = strchr(word, '=');

	if (str_eq(finder->previous, "cd") && finder->bases.count < 16)
		strv_push(&finder->bases,
		    path_join(finder->bases.at[finder->bases.count - 1], word));
	else if (finder->module)
		report_module(finder, word);
	else if (value)
		finder->on_candidate(finder, value + 1, false);
	else if (*word != '-')
		finder->on_candidate(finder, word,
		    !finder->previous || is_interpreter(finder->previous));
	finder->module = str_eq(word, "-m");
	/* It may be a command itself, as for sh -c. */
	if (strpbrk(raw, " ;&|") && depth < 3)
		read_command(finder, raw, depth + 1);
	if (*word != '-' && !value)
		str_set(&finder->previous, word);
}

/* Splits as a shell roughly would; the target of ">" is only written. */
static void
read_command(struct script_finder *finder, const char *s, int depth)
{
	static const char top[] = "$(git rev-parse --show-toplevel)";
	scoped_buf struct buf word = {};
	bool written = false;

	str_set(&finder->previous, NULL);
	for (char quote = 0;; s++) {
		if (str_starts(s, top)) {
			buf_puts(&word, "${GROK_WORKSPACE_ROOT}");
			s += strlen(top) - 1;
		} else if (*s &&
		    (quote ? *s == quote : strchr("\"'", *s) != 0)) {
			quote = quote ? '\0' : *s;
		} else if (*s && (quote || !strchr(" \t\n;&|()<>`", *s))) {
			s += *s == '\\' && s[1] && quote != '\'';
			buf_putc(&word, *s);
		} else {
			if (word.len && !written)
				read_word(finder, word.data, depth);
			written = *s == '>' || (written && !word.len);
			buf_cut(&word, 0);
			if (!*s)
				return;
			if (strchr("\n;&|(`", *s))
				str_set(&finder->previous, NULL);
		}
	}
}

void
script_finder_add_command(struct script_finder *finder, const char *command)
{
	read_command(finder, command, 0);
}

void
script_finder_add_word(struct script_finder *finder, const char *word)
{
	read_word(finder, word, 0);
}

void
script_finder_free(struct script_finder *finder)
{
	strv_free(&finder->bases);
	cJSON_Delete(finder->variables);
	free(finder->previous);
}
