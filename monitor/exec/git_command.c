/*
 * git_command.c - recognise shell text that runs nothing but git.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the text, which the model wrote.
 */

#include "monitor/exec/git_command.h"

#include "lib/path.h"
#include "lib/toolname.h"
#include "monitor/policy/shell/script.h"
#include "sandbox/grant.h"

enum {
	FETCHES = 1,
	CLONES = 2,
	CHECKS_OUT = 4,     /* it could create a link to another directory */
	WRITES_MESSAGE = 8, /* a link could redirect that text into a ref */
	READS_FILES = 16,
	NAMES_SOURCE = 32, /* a fetch with operands */
	UNKNOWN = 64,
};

static const struct {
	const char *name, *short_options;
	unsigned effects;
} subcommands[] = {
	{ "add", "Aufnv", 0 },
	{ "branch", "adDfmMqrv", 0 },
	{ "checkout", "bBfqt", CHECKS_OUT },
	{ "clone", "bnqv", FETCHES | CLONES },
	{ "commit", "amnqs", WRITES_MESSAGE },
	{ "diff", "wUz0123456789", 0 },
	{ "fetch", "fpqtv", FETCHES },
	{ "merge", "q", CHECKS_OUT },
	{ "pull", "pqrv", FETCHES | CHECKS_OUT },
	{ "rebase", "q", CHECKS_OUT },
	{ "reset", "q", CHECKS_OUT },
	{ "restore", "qsSW", CHECKS_OUT },
	{ "stash", "mqu", CHECKS_OUT | WRITES_MESSAGE },
	{ "status", "bsz", 0 },
	{ "submodule", "bfq", FETCHES | CHECKS_OUT },
	{ "switch", "cCdfqt", CHECKS_OUT },
	{ "worktree", "bBdfq", CHECKS_OUT },
};

/* None of these names a program, or a file to read or write. */
static const char long_options[] =
    "-- --abort --all --allow-empty --amend --autostash --branch --cached "
    "--check --continue --depth --detach --exit-code --ff-only --force --hard "
    "--include-untracked --init --mixed --name-only --name-status --no-color "
    "--no-edit --no-ff --no-rebase --no-tags --no-verify --numstat --porcelain "
    "--prune --quiet --rebase --recurse-submodules --recursive --remote "
    "--short --show-current --single-branch --skip --soft --source --staged "
    "--stat --tags --track --unshallow --untracked-files --update --verbose";

static unsigned
classify_word(const char *subcommand, const char *options, const char *word)
{
	scoped_free char *name = xstrndup(word, strcspn(word, "="));

	if (str_starts(word, "--"))
		return word_listed(long_options, name) ? 0 : UNKNOWN;
	if (*word == '-')
		return word[1 + strspn(word + 1, options)] ? UNKNOWN : 0;
	if (str_eq(subcommand, "submodule") && str_eq(word, "foreach"))
		return UNKNOWN;
	/* A path outside the worktree implies --no-index. */
	if (str_eq(subcommand, "diff") && (*word == '/' || strstr(word, "..")))
		return READS_FILES;
	return word_listed("fetch pull", subcommand) ? NAMES_SOURCE : 0;
}

/* Elsewhere, as in /tmp, a command may have left a config that runs code. */
static unsigned
change_directory(
    char **cwd, const char *name, const struct strv *trees, unsigned so_far)
{
	char *path =
	    name && !strchr("-~", *name) ? path_resolve(*cwd, name) : NULL;

	if (!path || !paths_holding(trees, path) || so_far & CHECKS_OUT) {
		free(path);
		return UNKNOWN;
	}
	free(*cwd);
	*cwd = path;
	return 0;
}

static unsigned
classify_git(char *const *words, const char *cwd, const struct strv *trees,
    unsigned so_far)
{
	scoped_free char *directory = xstrdup(cwd);
	unsigned effects = 0;

	for (; str_eq(*words, "--no-pager") || str_eq(*words, "-C"); words++)
		if (str_eq(*words, "-C") &&
		    change_directory(&directory, *++words, trees, so_far))
			return UNKNOWN;
	for (size_t i = 0; i < COUNT(subcommands); i++) {
		if (!str_eq(*words, subcommands[i].name))
			continue;
		while (*++words)
			effects |= classify_word(subcommands[i].name,
			    subcommands[i].short_options, *words);
		return effects | subcommands[i].effects;
	}
	return UNKNOWN;
}

static unsigned
classify_segment(const struct segment *segment, char **cwd,
    const struct strv *trees, unsigned so_far)
{
	char *const *words = segment->words.at;

	if (strpbrk(segment->text, HOLES))
		return UNKNOWN;
	if (str_eq(*words, "cd"))
		return change_directory(cwd, words[1], trees, so_far);
	if (word_listed("echo pwd true", *words) ||
	    (str_eq(*words, "set") && str_eq(words[1], "-e") && !words[2]))
		return 0;
	unsigned effects = str_eq(*words, "git")
	    ? classify_git(words + 1, *cwd, trees, so_far)
	    : UNKNOWN;
	if (!(effects & UNKNOWN))
		return effects;
	/* The list of read-only commands relies on the kernel for these. */
	return command_only_reads(segment) &&
	        (command_is_inert(segment) || word_listed("test [", *words) ||
	            (str_eq(*words, "git") &&
	                word_listed("log show rev-parse ls-files",
	                    words[1] ? words[1] : "")))
	    ? READS_FILES
	    : UNKNOWN;
}

struct git_command
git_command_classify(
    const char *text, const char *cwd, const struct strv *trees)
{
	__attribute__((cleanup(script_free))) struct script script = {};
	scoped_free char *directory = xstrdup(cwd);

	if (!text || !strstr(text, "git "))
		return (struct git_command){};
	shell_split(&script, text);
	unsigned effects = script.reads.count ? READS_FILES : 0;
	if (script.unsure || script.computes || script.quotes_code)
		effects |= UNKNOWN;
	strv_each (path, &script.writes)
		if (!word_listed(SHELL_STREAMS, path))
			effects |= UNKNOWN;
	list_each (segment, script.segments)
		effects |=
		    classify_segment(segment, &directory, trees, effects);
	if (effects & UNKNOWN)
		return (struct git_command){};
	return (struct git_command){ .only_git = true,
		.fetches = effects & FETCHES && !(effects & WRITES_MESSAGE) &&
		    !(effects & CLONES && effects & NAMES_SOURCE),
		.skips_unmodified = !(effects & READS_FILES) };
}
