/*
 * compile.c - from what was approved to the least grant that serves.
 *
 * Runs in:   monitor and manage.
 * Distrusts: paths that the model asked for.
 */

#include <fcntl.h>
#include <sys/stat.h>

#include "lib/path.h"
#include "monitor/config/config.h"
#include "monitor/exec/parts.h"
#include "sandbox/confine.h"
#include "sandbox/guards.h"
#include "sandbox/os.h"

static void
add_program(struct grant *g, const char *name, bool only)
{
	strv_each (pair, &g->programs)
		if (str_starts(pair, name))
			strv_add(
			    only ? &g->run : &g->read, strchr(pair, '=') + 1);
}

static void
plain_environment(struct grant *g)
{
	static const char *const names[] = { "PATH", "HOME", "LANG", "LC_ALL",
		"TZ", "XDG_CONFIG_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR",
		"GIT_SSL_CAINFO" };

	for (size_t i = 0; i < COUNT(names); i++)
		environ_pass(g, names[i]);
}

/* Our own code gets what it lists; only secrets below that stay hidden. */
static void
compile_own(const struct jail *j, const struct access *a, struct grant *g)
{
	scoped_strv struct strv writable = {};
	scoped_strv struct strv secrets = {};

	plain_environment(g);
	strv_extend(&g->read, places(PLACES_SYSTEM));
	strv_each (path, &a->read)
		place_add(&g->read, "/", path);
	strv_each (path, &a->write)
		place_add(&g->write, "/", path);
	strv_each (name, &a->env)
		environ_pass(g, name);
	strv_extend(&secrets, places(PLACES_PRIVATE));
	strv_extend(&secrets, places(PLACES_SECRET));
	strv_each (path, &secrets)
		if (!strv_has(&g->read, path) && !strv_has(&g->write, path))
			strv_add(&g->hide, path);
	g->net = a->hosts.count ? NET_PROXY : NET_NONE;
	g->exec = true;
	if (!j) {
		place_add(&writable, "/", "/proc/self/cwd");
		if (writable.count && place_too_wide(writable.at[0]))
			strv_free(&writable);
		strv_extend(&writable, &g->write);
		environ_programs(g, &writable);
	}
	add_program(g, "", false);
}

static void
read_profile(const struct jail *j, struct grant *g)
{
	strv_extend(&g->read, &j->ceiling.read);
	strv_extend(&g->read, &j->readable);
	strv_extend(&g->hide, &j->ceiling.hide);
	/* With mounts, tools then find no file there instead of failing on
	 * EACCES. */
	if (profile_uses_allowlist(&j->profile) &&
	    !strv_has(&g->read, config_user_home()) &&
	    !paths_holding(&j->added_reads, config_user_home()) &&
	    config_user_home()[1])
		strv_add(&g->hide, config_user_home());
	system_files_hide(j, &g->hide);
	strv_extend(&g->readonly, &j->ceiling.readonly);
}

static int
use_temp(const struct jail *j, struct grant *g, char **err)
{
	int e = path_mkdirs(j->temp, 0700);

	if (e < 0)
		return fail(err, "cannot make %s: %s", j->temp, strerror(-e));
	g->temp = xstrdup(j->temp);
	environ_set(g, xformat("TMPDIR=%s", j->temp));
	return 0;
}

/* Whether the session's /tmp has the file, or the host's has no claim to it. */
static bool
means_temp(struct jail *j, const char *path, bool write)
{
	if (str_eq(path, "/tmp"))
		return !paths_holding(&j->ceiling.write, path);
	if (!jail_in_temp(j, path) || !zygote_isolated(&j->commands))
		return false;
	return write || jail_temp_has_file(j, path) ||
	    !grant_reads(&j->ceiling, path);
}

/* Among mounts rg is spared Landlock's check of each file, but /dev differs. */
static bool
quicker_mounted(struct jail *j, const char *dir)
{
	return path_within(dir, j->cwd) && !path_within(dir, "/dev") &&
	    strv_has(&j->ceiling.read, "/") && zygote_isolated(&j->commands);
}

static int
compile_read(struct jail *j, const struct access *a, struct grant *g,
    bool *light, char **err)
{
	const char *only = a->only;
	struct stat st;

	plain_environment(g);
	add_program(g, "rg=", true);
	if (only && means_temp(j, only, false)) {
		read_profile(j, g);
		return use_temp(j, g, err);
	}
	if (only && (*err = jail_forbids(j, only, false)))
		return -EACCES;
	*light = only && (stat(only, &st) < 0 || !S_ISDIR(st.st_mode));
	if (*light) {
		if (a->searches)
			strv_extend(&g->read, places(PLACES_SYSTEM));
		else
			strv_free(&g->run);
		strv_add(&g->read, only);
	} else {
		read_profile(j, g);
		strv_add(&g->read, j->temp);
		*light = !g->deny.count &&
		    !(a->searches && only && quicker_mounted(j, only));
		return tool_config_apply(j, a, g, err);
	}
	return 0;
}

/* Landlock cannot grant a new file, so an edit gets the nearest directory. */
static int
compile_edit(struct jail *j, const struct access *a, struct grant *g,
    bool *light, char **err)
{
	*light = true;
	strv_each (path, &a->write) {
		char *dir = path_parent(path);
		bool temp = means_temp(j, path, true);
		bool ours = path_within(path, config_home()) &&
		    !paths_holding(&j->trees, path); /* the plan or the temp */
		struct stat st;

		if (!temp && !(*err = jail_forbids(j, path, true)) &&
		    a->read_only && !ours)
			fail(err, "%s is read-only for now.", path);
		if (*err || temp) {
			free(dir);
			*light = false;
			return *err ? -EACCES : use_temp(j, g, err);
		}
		if (!ours && guard_is_auto_run(path))
			strv_add(&g->freed, path);
		if (ours)
			(void)path_mkdirs(
			    path_within(path, j->temp) ? j->temp : dir, 0700);
		while (lstat(dir, &st) < 0 && dir[1]) {
			char *above = path_parent(dir);

			free(dir);
			dir = above;
		}
		strv_push(&g->write, dir);
	}
	return 0;
}

/* A path must exist to be granted. One with an extension is taken for a file.
 */
static void
create(const char *path)
{
	bool file = strchr(path_name(path) + 1, '.') != NULL;
	scoped_free char *dir = file ? path_parent(path) : xstrdup(path);

	if (access(path, F_OK) < 0 && path_mkdirs(dir, 0700) == 0 && file) {
		UNUSED scoped_fd int fd =
		    open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	}
}

static void
unhide(struct grant *g, const char *path)
{
	for (size_t i = 0; i < g->hide.count; i++)
		if (str_eq(g->hide.at[i], path) &&
		    !str_eq(path, config_home()) &&
		    !strv_has(places(PLACES_PRIVATE), path))
			str_set(&g->hide.at[i], config_home());
}

/* `own` paths are a server's directories, which may be in $GROK_HOME. */
static int
add_paths(struct jail *j, const struct strv *names, struct strv *to,
    struct grant *g, bool own, char **err)
{
	scoped_strv struct strv paths = {};

	strv_each (name, names) {
		/* The user read the name, and a command can point a link
		 * anywhere. */
		if (!own && jail_is_redirected(j, name))
			return fail(err,
			    "No grant opens %s: it leads through a symbolic "
			    "link that commands can change. Ask for its "
			    "target.",
			    name);
		place_add(&paths, j->cwd, name);
	}
	strv_each (path, &paths) {
		if (!own &&
		    (path_within(path, config_home()) ||
		        paths_holding(places(PLACES_PRIVATE), path)) &&
		    !(to == &g->read ? grant_reads : grant_writes)(g, path))
			return fail(err,
			    "No grant opens %s: it is bulkhead's own.", path);
		if (to == &g->write)
			strv_add(&g->freed, path);
		if (to == &g->write && grant_writes(g, path))
			continue;
		if (to == &g->write && path_within(path, config_home()) &&
		    !str_ends(path, ".log")) {
			(void)path_mkdirs(path, 0700);
		} else if (to == &g->write) {
			create(path);
		}
		unhide(g, path);
		strv_add(to, path);
	}
	return 0;
}

static int
widen(struct jail *j, const struct access *a, struct grant *g, char **err)
{
	bool own = a->class == ACCESS_SERVER || a->class == ACCESS_LSP;
	scoped_strv struct strv agent = {};

	if (!own && j->profile.fixed)
		return 0;
	strv_each (name, &a->env)
		environ_pass(g, name);
	if (add_paths(j, &a->read, &g->read, g, own, err) < 0 ||
	    ((own || !a->read_only) &&
	        add_paths(j, &a->write, &g->write, g, own, err) < 0))
		return -EACCES;
	if (j->profile.fixed || a->read_only)
		return 0;
	if (add_paths(j, &a->sockets, &g->sockets, g, false, err) < 0)
		return -EACCES;
	if (a->host_network)
		g->net = NET_HOST;
	/* ssh is no use with its agent alone; these hold no key. */
	if (getenv("SSH_AUTH_SOCK"))
		place_add(&agent, "/", getenv("SSH_AUTH_SOCK"));
	if (agent.count && paths_holding(&g->sockets, agent.at[0])) {
		environ_pass(g, "SSH_AUTH_SOCK");
		place_add(&g->read, "/", "~/.ssh/config");
		place_add(&g->read, "/", "~/.ssh/known_hosts");
	}
	return 0;
}

/* Servers have their own, so that a command cannot poison what they run. */
static void
use_caches(const struct jail *j, struct grant *g, const char *kind)
{
	scoped_free char *dir =
	    kind ? path_join(j->cache, kind) : path_join(j->temp, ".cache");

	if (kind && path_mkdirs(dir, 0700) == 0)
		strv_add(&g->write, dir);
	environ_caches(g, dir, !str_eq(kind, "lsp"));
}

/* Others see the real config, since a copy of the tree would keep the link. */
static bool
may_track(const char *command)
{
	static const char *const verbs[] = { " branch", " checkout", " pull",
		" push", " submodule", " switch", " worktree" };
	const char *git = command ? strstr(command, "git ") : NULL;

	for (size_t i = 0; git && i < COUNT(verbs); i++)
		if (strstr(git, verbs[i]))
			return true;
	return false;
}

/* Even for `git status`, the LFS clean filter writes a copy of each changed
 * file. */
static void
redirect_lfs_storage(const struct jail *j, struct grant *g)
{
	scoped_free char *lfs_temp = path_join(j->root, ".git/lfs/tmp");

	if (access(lfs_temp, F_OK) < 0 || strchr(j->temp, '\'') ||
	    jail_is_redirected(j, lfs_temp))
		return;
	strv_add(&g->temp_aliases, lfs_temp);
	const char *inherited = environ_get(g, "GIT_CONFIG_PARAMETERS");
	environ_set(g,
	    xformat("GIT_CONFIG_PARAMETERS=%s%s'lfs.storage=%s/.lfs'",
	        inherited, *inherited ? " " : "", j->temp));
}

/*
 * pyenv's pip wrapper fails after an installation anywhere if it cannot rewrite
 * pyenv's shims. bash prefers an exported function to the program of that name.
 */
static void
skip_pyenv_rehash(struct grant *g)
{
	if (strstr(environ_get(g, "PATH"), "pyenv") && !g->freed.count &&
	    !g->installer)
		environ_set(g, xstrdup("BASH_FUNC_pyenv-rehash%%=() { :; }"));
}

static int
compile_command(
    struct jail *j, const struct access *a, struct grant *g, char **err)
{
	const struct profile *p = &j->profile;
	bool inspects = a->class == ACCESS_INSPECT || a->class == ACCESS_LSP;
	bool writes = !inspects && !a->read_only;

	strv_extend(&g->env, &j->ceiling.env);
	strv_extend(&g->withheld, &j->ceiling.withheld);
	if (writes && (p->base == OFF || (a->unconfined && !p->fixed))) {
		strv_each (name, &a->env)
			environ_pass(g, name);
		g->unconfined = true;
		(void)path_mkdirs(j->temp, 0700);
		return 0;
	}
	g->exec = g->foreign = true;
	g->installer = writes && p->base == DEVBOX;
	g->drafting = writes && may_track(a->command);
	g->can_widen = !p->fixed && !a->read_only;
	g->processes = config_int("sandbox.max_processes");
	g->file_size = config_int("sandbox.max_file_mb") * (int64_t)MIB;
	g->memory_limit = config_int("sandbox.max_memory_mb") * (int64_t)MIB;
	if (inspects || (a->read_only && a->class != ACCESS_SERVER))
		g->net = NET_NONE;
	else
		g->net = a->class == ACCESS_AUTO ? NET_SESSION : j->ceiling.net;
	read_profile(j, g);
	add_program(g, "", false);
	strv_add(&g->read, spawn_directory()); /* for `sandbox check` */
	if (writes) {
		strv_extend(&g->write, &j->ceiling.write);
		strv_extend(&g->deny_write, &a->deny_write);
	}
	if (use_temp(j, g, err) < 0 || widen(j, a, g, err) < 0)
		return -EACCES;
	if (!writes && a->class != ACCESS_SERVER)
		redirect_lfs_storage(j, g);
	skip_pyenv_rehash(g);
	use_caches(j, g,
	    a->class == ACCESS_SERVER    ? "servers"
	        : a->class == ACCESS_LSP ? "lsp"
	        : writes                 ? "commands"
	                                 : NULL);
	if (a->read_only && a->class == ACCESS_SERVER)
		strv_extend(&g->readonly, &j->trees);
	return tool_config_apply(j, a, g, err);
}

/* Each entry costs the executor time, and a hidden $HOME covers most of them.
 */
static void
drop_hidden_below_home(struct grant *g)
{
	const struct strv *const lists[] = { &g->read, &g->write, &g->sockets };
	const char *home = config_user_home();
	scoped_strv struct strv shown = {};
	struct strv kept = {};

	if (!strv_has(&g->hide, home))
		return;
	for (size_t i = 0; i < COUNT(lists); i++)
		strv_each (path, lists[i])
			if (path_within(path, home))
				strv_add(&shown, path);
	strv_each (path, &g->hide)
		if (!path_within(path, home) || str_eq(path, home) ||
		    str_eq(path, config_home()) || paths_holding(&shown, path))
			strv_add(&kept, path);
	strv_free(&g->hide);
	g->hide = kept;
}

int
grant_compile(struct jail *j, const struct access *a, struct grant *g,
    bool *light, char **err)
{
	int e = 0;

	*light = false;
	*g = (struct grant){ .lenient = j
		    ? j->profile.base == OFF
		    : str_eq(config_str("sandbox.profile"), "off") };
	strv_extend(&g->deny, &a->hide);
	if (j) {
		g->cwd = xstrdup(j->cwd);
		strv_extend(&g->deny, &j->ceiling.deny);
		strv_extend(&g->programs, &j->ceiling.programs);
	}
	if (a->class == ACCESS_WEB) {
		plain_environment(g);
		role_grant(ROLE_AGENTD, &a->read, g);
	} else if (a->class == ACCESS_OWN) {
		compile_own(j, a, g);
	} else if (!j) {
		e = fail(err, "this job needs a session's sandbox");
	} else if (a->class == ACCESS_READ) {
		e = compile_read(j, a, g, light, err);
	} else if (a->class == ACCESS_EDIT) {
		e = compile_edit(j, a, g, light, err);
	} else {
		e = compile_command(j, a, g, err);
	}
	drop_hidden_below_home(g);
	*light &= os_confines_files();
	return e;
}
