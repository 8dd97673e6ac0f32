/*
 * commands.c - what is known about common commands.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the words, which the model wrote.
 */

#include "lib/glob.h"
#include "lib/path.h"
#include "lib/toolname.h"
#include "monitor/policy/shell/script.h"

#define INERT \
	"cd pwd echo true false : sleep ls cat head tail wc grep egrep fgrep " \
	"tr cut nl tac basename dirname realpath readlink stat whoami uptime " \
	"uname id which du df ps cmp diff seq jq column comm paste join fold " \
	"fmt rev expand od hexdump strings base64 md5sum sha1sum sha256sum " \
	"sha512sum cksum nproc free type printenv"
#define GIT_READS \
	"status log diff ls-files show rev-parse blame describe merge-base " \
	"shortlog check-ignore check-attr cat-file ls-tree show-ref " \
	"for-each-ref rev-list name-rev count-objects grep"
#define BRANCH_LISTS \
	"-a -r -v -vv -av -avv -l --all --remotes --verbose --show-current " \
	"--no-color"
#define BRANCH_FILTERS "--list --contains --merged --no-merged --points-at"
/* The next word of these is a program or a script, so no prefix is safe. */
#define INTERPRETERS \
	"python python3 node deno ruby perl php awk sed bash sh zsh eval " \
	"exec " \
	"env sudo doas xargs ssh find nohup command source watch"

const char *const dangerous_commands[] = { "rm *", "chmod *", "chown *",
	"chgrp *", "chattr *", "pkill *", "kill *", "killall *", "git push *",
	"git reset *--hard*", "git clean *", "find * -delete*", "shred *",
	"dd *", "sudo *", NULL };

/*
 * These run unasked, where the kernel lets them write nothing. The options only
 * pick out uses that would fail there, so that they get a prompt instead.
 */
static const struct {
	const char *name, *unless; /* patterns for a word */
} readers[] = {
	{ "git", "--output* --ext-diff -O* --open-files*" },
	{ "rg", "--pre --pre=* --hostname-bin*" },
	{ "sort", "-o* -[!-]*o* --o* --co*" },
	{ "find", "-delete -exec* -ok* -fprint* -fls ; +" },
	{ "date", "-s* --s*" },
	{ "hostname", "[!-]*" },
	{ "printf", "-v*" },
	{ "tree", "-o*" },
	{ "file", "-C --compile" },
	{ "uniq", "" },
	{ "sed", "-i* -[!-]*i* --i*" },
	{ "test", "" },
	{ "[", "" },
};

static bool
any_word(const struct segment *g, const char *patterns)
{
	scoped_strv struct strv list = {};

	strv_split(&list, patterns, " ");
	strv_each (pattern, &list)
		for (size_t i = 1; i < g->words.count; i++)
			if (glob_text(pattern, g->words.at[i], 0))
				return true;
	return false;
}

static bool
git_only_reads(char **v)
{
	while (*v && (str_eq(*v, "--no-pager") || (str_eq(*v, "-C") && v[1])))
		v += str_eq(*v, "-C") ? 2 : 1;
	if (!str_eq(*v, "branch"))
		return *v && word_listed(GIT_READS, *v);
	while (*++v && word_listed(BRANCH_LISTS, *v))
		;
	return !*v || word_listed(BRANCH_FILTERS, *v);
}

/* Prints only a program's version, usage or path. The name is looked up in
 * PATH. */
static bool
is_version_probe(const struct segment *g)
{
	char **v = g->words.at;

	if (strpbrk(*v, "/=" HOLES))
		return false;
	if (str_eq(*v, "go") && str_eq(v[1], "env"))
		return !any_word(g, "-[wu]* --[wu]*");
	if (str_eq(*v, "command"))
		return g->words.count > 2 && word_listed("-v -V", v[1]);
	return g->words.count == 2 &&
	    (word_listed("--version --help", v[1]) ||
	        (str_eq(v[1], "-V") &&
	            word_listed(
	                "python python3 pip pip3 cargo rustc ssh uv", *v)) ||
	        (str_eq(v[1], "-v") &&
	            word_listed("node npm npx pnpm yarn bun ruby perl php gcc "
	                        "clang mvn gradle tsc",
	                *v)) ||
	        (str_eq(v[1], "-version") &&
	            word_listed("java javac mvn ffmpeg", *v)) ||
	        (str_eq(v[1], "version") &&
	            word_listed("go git zig openssl pyenv rbenv", *v)));
}

bool
command_prints_history(const struct segment *g)
{
	char **v = g->words.at;

	if (!str_eq(path_name(*v), "git"))
		return false;
	for (v++; *v && **v == '-'; v++)
		v += word_listed("-C -c --git-dir --work-tree", *v) && v[1];
	if (!*v)
		return false;
	bool prints_patch = any_word(g,
	    "-[!-]*[puL]* -[pucL]* -U* --patch* --unified* --cc --dd --binary "
	    "--word-diff* --color-words* --diff-merges* --remerge-diff --check "
	    "*[" HOLES "]*");
	if (word_listed("log whatchanged reflog shortlog rev-list", *v))
		return prints_patch;
	if (word_listed("status commit stash add", *v))
		return any_word(g, "-v -vv --verbose") ||
		    (str_eq(v[1], "show") && prints_patch);
	if (word_listed("clone checkout-index", *v) ||
	    (str_eq(*v, "worktree") && str_eq(v[1], "add")))
		return true;
	if (word_listed("diff show", *v) && !any_word(g, "*:*"))
		return prints_patch ||
		    !any_word(g,
		        "--stat* --numstat --shortstat --name-only "
		        "--name-status --quiet");
	return strpbrk(*v, HOLES) ||
	    word_listed("diff show blame annotate grep cat-file archive bundle "
	                "format-patch "
	                "fast-export diff-tree diff-index range-diff "
	                "merge-tree unpack-file",
	        *v);
}

bool
command_may_change_repository(const struct segment *g)
{
	return command_moves(g) || str_starts(g->words.at[0], "GIT_") ||
	    (str_eq(path_name(g->words.at[0]), "git") &&
	        any_word(g, "-C --git-dir* --submodule* --recurse-submodules"));
}

bool
command_moves(const struct segment *g)
{
	return word_listed("cd pushd", g->words.at[0]);
}

bool
command_is_inert(const struct segment *g)
{
	return word_listed(INERT, g->words.at[0]);
}

bool
command_only_reads(const struct segment *g)
{
	char **v = g->words.at;
	size_t n = g->words.count;

	if (is_version_probe(g))
		return true;
	if ((str_eq(*v, "git") && !git_only_reads(v + 1)) ||
	    (str_eq(*v, "uniq") && n > 2 && *v[n - 2] != '-' &&
	        *v[n - 1] != '-'))
		return false;
	/* Only sed's way of showing some lines. */
	if (str_eq(*v, "sed") &&
	    (n < 3 || !str_eq(v[1], "-n") ||
	        v[2][strspn(v[2], "0123456789,;$p")]))
		return false;
	for (size_t i = 0; i < COUNT(readers); i++)
		if (str_eq(*v, readers[i].name))
			return !any_word(g, readers[i].unless);
	return command_is_inert(g);
}

size_t
command_changes(const struct segment *g)
{
	const char *name = path_name(g->words.at[0]);

	if (word_listed("cp install ln rsync", name))
		return any_word(g, "-t* --t*") ? 1 : g->words.count - 1;
	if (word_listed("sed perl", name))
		return any_word(g, "-i* -[!-]*i* --i*");
	return word_listed("rm rmdir unlink mv tee touch truncate shred dd "
	                   "mkdir chmod chown chgrp patch",
	    name);
}

static bool
is_subcommand(const char *word)
{
	return word && shell_name(word) &&
	    !word[strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789-_:")];
}

char *
command_prefix(const struct segment *g)
{
	char **v = g->words.at;

	if (strpbrk(*v, "=*?[\\ " HOLES) ||
	    word_listed(INTERPRETERS, path_name(*v)))
		return NULL;
	if (word_listed("mkdir touch pytest tsc ninja ctest", *v))
		return xstrdup(*v);
	if (!is_subcommand(v[1]))
		return NULL;
	if (!word_listed("run exec x dlx", v[1]))
		return xformat("%s %s", v[0], v[1]);
	return is_subcommand(v[2]) && !word_listed(INTERPRETERS, v[2])
	    ? xformat("%s %s %s", v[0], v[1], v[2])
	    : NULL;
}
