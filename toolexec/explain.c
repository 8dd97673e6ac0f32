/*
 * explain.c - tell a refusal by the sandbox from an ordinary failure.
 *
 * Runs in:   executors.
 * Distrusts: a command's output; it only chooses advice.
 */

#include <ctype.h>
#include <sys/stat.h>

#include "lib/glob.h"
#include "lib/path.h"
#include "sandbox/guards.h"
#include "sandbox/os.h"
#include "toolexec/executor.h"

#define TAIL (16 * KIB)
#define SEPARATORS " \t'\"`:,;()[]<>=|&"

/* How programs report what the kernel told them. */
static const char *const refusals[] = { "*permission denied*",
	"*read-only file system*", "*resource busy*", "*not permitted*",
	"*EACCES*", "*EROFS*", "*EBUSY*", "*EPERM*", "*isn't writable*",
	"*not writable*", "*is locked*", NULL };
static const char *const writes[] = { "*read-only file*", "*EROFS*", "*create*",
	"*touch*", "*writ*", NULL };
static const char *const git_read_failures[] = { "*unsupported file type*",
	"*can only add regular files*", "*cannot hash*", NULL };
static const char *const absences[] = { "*no such file*", "*ENOENT*",
	"*does not exist*", "*unable to normalize alternate*", NULL };
static const char *const socket_failures[] = { "*cannot connect*",
	"*error connecting*", "*could not connect*", "*failed to connect*",
	"*dial unix*", NULL };
static const char *const agent_failures[] = { "*denied (publickey*",
	"*connecting to agent*", "*your authentication agent*",
	"*host key verification failed*", "*get agent socket*",
	"*no private key found*", NULL };
static const char *const network_failures[] = { "*could not resolve*",
	"*network is unreachable*", "*failure in name resolution*",
	"*EAI_AGAIN*", "*ENETUNREACH*", "*UnknownHostException*",
	"*couldn't connect to server*", "*connection refused*",
	"*ECONNREFUSED*", NULL };

/* What stopped a command, and the JSON of the grant that would allow it. */
struct cause {
	char *what;
	cJSON *grant;
	const char *command; /* its text; borrowed */
	const char *advice;  /* a further sentence, or NULL */
};

static bool
says(const char *text, const char *const *patterns)
{
	for (; *patterns; patterns++)
		if (glob_text(*patterns, text, GLOB_FOLD))
			return true;
	return false;
}

static bool
blame(struct cause *c, char *what, const char *key, const char *value)
{
	c->what = what;
	if (key)
		c->grant = json_obj(
		    key, value ? json_one(json_s(value)) : json_b(true), NULL);
	return true;
}

/* Whether the path's own permissions would have refused the user too. */
static bool
refused_anyway(const struct stat *st, mode_t user_bit)
{
	return geteuid() != 0 &&
	    !(st->st_mode &
	        (st->st_uid == geteuid() ? user_bit : user_bit >> 6));
}

static bool
blame_write(struct cause *c, const struct grant *g, const char *path, bool sure)
{
	scoped_free char *nearest = xstrdup(path);
	struct stat st = {};

	while (stat(nearest, &st) < 0 && nearest[1]) {
		char *above = path_parent(nearest);

		/* A word that is no path at all names nothing that exists. */
		if (!sure && !above[1]) {
			free(above);
			return false;
		}
		free(nearest);
		nearest = above;
	}
	if (refused_anyway(&st, S_IWUSR))
		return false;
	if (!grant_reads(g, path) && !sure && str_eq(nearest, path))
		return blame(c, xformat("using %s", path), "read", path);
	/* Running a file that is not executable fails in the same words. */
	if (!sure && os_isolated())
		return false;
	return blame(c, xformat("writing %s", path), "write", path);
}

/* A person can open a credential store, but no denied file and none of ours. */
static bool
can_open(const struct grant *g, const char *path)
{
	strv_each (glob, &g->deny)
		if (glob_path(glob, path, GLOB_BELOW | GLOB_FOLD))
			return false;
	strv_each (dir, &g->hide)
		if (path_within(path, dir) && g->temp &&
		    path_within(g->temp, dir) &&
		    str_starts(g->temp + strlen(dir), "/bulkhead/tmp/"))
			return false;
	return true;
}

/* Which access to a hidden path failed: the error alone does not say. */
static const char *
choose_grant_key(const struct cause *c, const char *path, const char *line)
{
	scoped_free char *name = glob_escape(path_name(path));
	scoped_free char *redirection = xformat("*>*%s*", name);

	if (says(line, socket_failures))
		return "sockets";
	return says(line, writes) ||
	        (strstr(line, ": line ") &&
	            glob_text(redirection, c->command, 0))
	    ? "write"
	    : "read";
}

static bool
blame_path(
    struct cause *c, const struct grant *g, const char *path, const char *line)
{
	bool refused = says(line, refusals);
	const char *guard = paths_holding(&g->guard, path);
	struct stat st = {};

	if (refused && !os_isolated() && path_within(path, "/tmp") &&
	    !grant_reads(g, path) && access(path, F_OK) < 0 &&
	    !grant_hides(g, path))
		c->advice = " On this host there is no private /tmp: use "
		            "$TMPDIR instead, which needs no grant.";
	if (grant_hides(g, path))
		return blame(c, xformat("access to %s, which is hidden", path),
		    can_open(g, path) ? choose_grant_key(c, path, line) : NULL,
		    path);
	/* The private /tmp covers the host's sockets. */
	if ((stat(path, &st) == 0
	            ? S_ISSOCK(st.st_mode)
	            : !grant_reads(g, path) && str_ends(path, ".sock") &&
	                says(line, socket_failures)) &&
	    !paths_holding(&g->sockets, path))
		return blame(
		    c, xformat("connecting to %s", path), "sockets", path);
	if (!refused)
		return false;
	if (paths_holding(&g->readonly, path))
		return blame(c,
		    xformat("changing %s, which a deny rule or the profile "
		            "makes read-only",
		        path),
		    NULL, NULL);
	if (guard || (grant_guards(g, path) && strstr(line, "busy")))
		return blame(c,
		    xformat(
		        "changing %s, which decides what runs unasked", path),
		    "write", guard ? guard : path);
	if (S_ISCHR(st.st_mode))
		return !str_eq(path, "/dev/null") &&
		    !str_eq(path, "/dev/tty") &&
		    blame(
		        c, xformat("using the device %s", path), "write", path);
	if (grant_writes(g, path) || path_within(path, "/proc"))
		return false;
	/* The name of a temporary file is of no use the next time. */
	scoped_free char *dir = path_parent(path);
	bool passing = str_ends(path, ".lock") || str_ends(path, "/.git") ||
	    strstr(line, "temporary") || strstr(line, "via template");
	return blame_write(c, g, passing ? dir : path,
	    glob_text("*read-only file*", line, GLOB_FOLD) ||
	        strstr(line, " writable") || strstr(line, "EROFS"));
}

/* What a line may name as its file, likeliest last. */
static void
find_paths(char *line, struct strv *paths)
{
	scoped_strv struct strv words = {};

	/* Curly quotes become plain ones. */
	for (char *at = line; (at = strstr(at, "\xe2\x80")) && at[2];) {
		*at = '\'';
		memmove(at + 1, at + 3, strlen(at + 3) + 1);
	}
	/* As in "bash: line 1: NAME: Permission denied". */
	const char *end = strrchr(line, ':'), *bare = end;
	while (bare && bare > line && !strchr(SEPARATORS, bare[-1]))
		bare--;
	if (bare != end && bare > line + 2 && bare[-2] == ':')
		strv_push(paths, xstrndup(bare, (size_t)(end - bare)));
	strv_split(&words, line, SEPARATORS);
	/* The first is the program's own name. */
	for (size_t i = 1; i < words.count; i++) {
		size_t n = strlen(words.at[i]);

		if (strpbrk(words.at[i], "/."))
			strv_push(paths,
			    xstrndup(words.at[i],
			        n - (n > 2 && words.at[i][n - 1] == '.')));
	}
	for (const char *at = line; (at = strpbrk(at, "'\"")); at++)
		if (at > line && at[-1] == ' ' && (end = strchr(at + 1, *at))) {
			strv_push(
			    paths, xstrndup(at + 1, (size_t)(end - at - 1)));
			at = end;
		}
}

/* gpg needs its directory to start an agent, and the agent's socket. */
static bool
blame_gpg(struct cause *c, const struct grant *g, const char *output)
{
	static const char *const messages[] = { "*gpg failed to sign*",
		"*gpg: signing failed*", NULL };
	scoped_free char *directory = getenv("GNUPGHOME")
	    ? xstrdup(getenv("GNUPGHOME"))
	    : xformat("%s/.gnupg", getenv("HOME") ? getenv("HOME") : "");
	scoped_free char *runtime_directory =
	    xformat("/run/user/%u/gnupg", getuid());

	if (!says(output, messages) || grant_writes(g, directory))
		return false;
	blame(c, xformat("gpg from using its keys in %s", directory), "write",
	    directory);
	json_set(c->grant, "sockets", json_one(json_s(directory)));
	if (access(runtime_directory, F_OK) == 0)
		json_push(
		    json_get(c->grant, "sockets"), json_s(runtime_directory));
	c->advice = " git's hooks then have the keys too; `git commit "
	            "--no-gpg-sign` needs no grant.";
	return true;
}

/* With no agent, ssh-keygen needs the private key beside the public one. */
static bool
blame_ssh_key(struct cause *c, const struct grant *g, char *line)
{
	char *suffix = strstr(line, ".pub\"");

	if (!suffix)
		return false;
	*suffix = '\0';
	const char *quote = strrchr(line, '"');
	return quote && grant_hides(g, quote + 1) &&
	    blame(c,
	        xformat(
	            "signing with the private key %s, as there is no SSH agent",
	            quote + 1),
	        "read", quote + 1);
}

static bool
blame_line(struct cause *c, const struct grant *g, char *line)
{
	scoped_strv struct strv named = {};

	if (strstr(line, "No private key found") && !getenv("SSH_AUTH_SOCK"))
		return blame_ssh_key(c, g, line);
	bool is_git_read = says(line, git_read_failures);
	if (is_git_read)
		c->advice = " git cannot compare a tracked file that a deny "
		            "rule hides. If the file is unmodified, run git "
		            "alone in its call; otherwise exclude it with the "
		            "pathspec ':!FILE'.";
	if (says(line, agent_failures) ||
	    (!is_git_read && !says(line, refusals) && !says(line, absences) &&
	        !says(line, socket_failures)))
		return false;
	find_paths(line, &named);
	for (size_t i = named.count; i-- > 0;) {
		scoped_free char *path = path_resolve(g->cwd, named.at[i]);

		if (path && *named.at[i] && blame_path(c, g, path, line))
			return true;
	}
	c->advice = NULL;
	return false;
}

static bool
names(const char *text, const char *variable)
{
	size_t n = strlen(variable);

	for (const char *at = text; (at = strstr(at, variable)); at++)
		if ((at == text ||
		        !(isalnum((unsigned char)at[-1]) || at[-1] == '_')) &&
		    !(isalnum((unsigned char)at[n]) || at[n] == '_'))
			return true;
	return false;
}

static bool
blame_rest(struct cause *c, const struct grant *g, const char *command,
    const char *output)
{
	const char *agent = getenv("SSH_AUTH_SOCK");

	if (agent && !g->sockets.count && says(output, agent_failures))
		return blame(
		    c, xstrdup("using the SSH agent"), "sockets", agent);
	strv_each (name, &g->withheld)
		if (names(output, name) || names(command, name))
			return blame(c,
			    xformat("reading $%s, which is withheld", name),
			    "env", name);
	/* The monitor reports the TCP connections that netproxy refused. */
	if (g->net != NET_HOST &&
	    ((g->net == NET_NONE || !g->can_widen
	             ? says(output, network_failures)
	             : glob_text(
	                   "*network is unreachable*", output, GLOB_FOLD)) ||
	        (!os_isolated() &&
	            glob_text("*socket*not permitted*", output, GLOB_FOLD))))
		return blame(c,
		    xformat("use of the network%s",
		        os_isolated() ? " beyond this session's own loopback"
		                      : ""),
		    "hostNetwork", NULL);
	if (strstr(output, "no new privileges"))
		return blame(
		    c, xstrdup("gaining privileges"), "unconfined", NULL);
	if (strstr(output, "File size limit exceeded"))
		return blame(c,
		    xstrdup("a file from growing past sandbox.max_file_mb"),
		    NULL, NULL);
	if (strstr(output, "fork: retry") || strstr(output, "fork: Resource"))
		return blame(c,
		    xstrdup("more processes than sandbox.max_processes"), NULL,
		    NULL);
	return false;
}

/* With `paths_only`, only a line that names a path counts. */
static char *
explain_output(const char *command, const char *output, bool paths_only)
{
	const struct grant *g = executor_grant();
	scoped_strv struct strv lines = {};
	size_t len = strlen(output);
	struct cause c = { .command = command };

	if (g->unconfined || !g->cwd)
		return NULL;
	output += len > TAIL ? len - TAIL : 0;
	strv_split(&lines, output, "\n");
	bool found = blame_gpg(&c, g, output);
	for (size_t i = 0; i < lines.count && !found; i++)
		found = blame_line(&c, g, lines.at[i]);
	/* Rust programs name the file, and give the error two lines further
	 * down. */
	for (size_t i = 2; i < lines.count && !found; i++)
		if (str_eq(lines.at[i - 1], "Caused by:") &&
		    says(lines.at[i], refusals)) {
			scoped_free char *joined =
			    xformat("%s: %s", lines.at[i - 2], lines.at[i]);

			found = blame_line(&c, g, joined);
		}
	if (!found && (paths_only || !blame_rest(&c, g, command, output)))
		return NULL;

	scoped_free char *what = c.what;
	scoped_json cJSON *grant = c.grant;
	if (!grant || !g->can_widen)
		return xformat(
		    "The sandbox stopped %s. No grant allows that here.%s",
		    what, c.advice ? c.advice : "");
	scoped_free char *text = json_print(grant);
	return xformat("The sandbox stopped %s. If that is needed, run the "
	               "command again with grant %s, which asks the user.%s",
	    what, text, c.advice ? c.advice : "");
}

char *
executor_explain(const char *command, const char *output)
{
	return explain_output(command, output, false);
}

char *
executor_explain_success(const char *command, const char *output)
{
	static const char *const signs[] = { ": Read-only file system\n",
		": Device or resource busy\n", ": Permission denied\n",
		" EROFS", " EACCES", " EAI_AGAIN", "Could not resolve host",
		"failure in name resolution", "Permission denied (publickey",
		"gpg failed to sign" };
	/* Without these the status is the command's own, so only a refused path
	 * is worth a note. */
	bool masked = strpbrk(command, "|;\n") || strstr(command, "git ");

	for (size_t i = 0; i < COUNT(signs); i++)
		if (strstr(output, signs[i]))
			return explain_output("", output, !masked);
	/* A hidden directory looks empty. */
	return masked && strstr(output, ": No such file or directory\n")
	    ? explain_output(command, output, true)
	    : NULL;
}
