/*
 * jail.c - one session's sandbox: the ceiling of its grants.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the workspace.
 */

#include <dirent.h>
#include <sys/stat.h>

#include "lib/fiber.h"
#include "lib/glob.h"
#include "lib/path.h"
#include "lib/sha256.h"
#include "monitor/config/config.h"
#include "monitor/exec/parts.h"
#include "sandbox/guards.h"
#include "sandbox/os.h"

/* A model that answers at once should not have to wait for our preparations. */
#define PREPARE_AFTER_MS 25
#define REPORT_MAX (16 * KIB)

static void
add_top_level(struct strv *write)
{
	DIR *dir = opendir("/");

	for (struct dirent *e; dir && (e = readdir(dir));) {
		scoped_free char *word = xformat(" %s ", e->d_name);

		if (e->d_type == DT_DIR &&
		    !strstr(" . .. data dev proc sys ", word))
			strv_push(write, xformat("/%s", e->d_name));
	}
	if (dir)
		closedir(dir);
}

/* A `.git` file points elsewhere; a confined job checks that it may. */
static void
add_git_directories(struct jail *j, struct strv *to)
{
	scoped_free char *git = path_join(j->root, ".git");
	struct access read = { .class = ACCESS_OWN };
	scoped_strv struct strv found = {};
	struct stat st;

	if (lstat(git, &st) < 0)
		return;
	if (S_ISDIR(st.st_mode)) {
		strv_add(&found, git);
	} else {
		strv_add(&read.read, "/");
		scoped_json cJSON *reply = job_run(NULL, "keeper", &read,
		    json_obj(
		        "op", json_s("locate"), "root", json_s(j->root), NULL));
		json_strings(json_get(reply, "paths"), &found);
		access_free(&read);
	}
	strv_each (dir, &found)
		if (*dir == '/' && !paths_holding(to, dir) &&
		    !place_too_wide(dir) && !jail_secret(dir))
			strv_add(to, dir);
}

static void
fill_ceiling(struct jail *j)
{
	const struct profile *p = &j->profile;
	struct grant *g = &j->ceiling;
	scoped_strv struct strv project = {};

	if (!place_too_wide(j->cwd)) {
		strv_add(&project, j->cwd);
		add_git_directories(j, &project);
	}
	if (profile_uses_allowlist(p)) {
		strv_extend(&g->read, places(PLACES_SYSTEM));
		strv_extend(&g->read, places(PLACES_STRICT));
	} else {
		strv_add(&g->read, "/");
		strv_add(
		    &g->read, config_user_home()); /* even if it is in /tmp */
		strv_add(&g->read, j->root);
	}
	if (p->base == PROJECT) {
		scoped_strv struct strv workspace = {};

		if (project.count)
			strv_add(&workspace,
			    place_too_wide(j->root) ? j->cwd : j->root);
		toolchains_find(&j->toolchains, &workspace);
		toolchains_find_private(&j->toolchain_settings, &j->toolchains);
		strv_extend(&g->read, &workspace);
		strv_extend(&g->read, &j->toolchains);
	} else {
		strv_add(&g->read, j->cwd);
	}
	strv_extend(&g->read, &project);
	strv_extend(&g->read, &p->read_only);
	strv_extend(&g->readonly, &p->read_only);
	if (p->base != READ_ONLY)
		strv_extend(&j->trees, &project);
	strv_extend(&j->trees, &p->read_write);
	strv_extend(&g->write, &j->trees);
	if (p->base == DEVBOX)
		add_top_level(&g->write);
	if (p->base == OFF)
		strv_add(&g->write, "/");
	/* So that a read-only command sees the same /tmp as the others. */
	if (p->base <= DEVBOX)
		strv_add(&g->read, "/tmp");

	strv_add(&g->hide, config_home());
	strv_extend(&g->hide, places(PLACES_PRIVATE));
	/* A profile may open a credential store by naming it. */
	strv_each (store, places(PLACES_SECRET))
		if (p->base != OFF && !strv_has(&p->read_only, store) &&
		    !strv_has(&p->read_write, store))
			strv_add(&g->hide, store);
	strv_extend(&g->deny, &p->deny);
	g->net = p->offline || p->base == PROJECT ? NET_SESSION : NET_HOST;
	environ_programs(g, &j->trees);
	environ_filter(g, p);
}

/* What only mounts can enforce, or NULL. */
static const char *
needs_mounts(const struct jail *j)
{
	if (!os_confines_files() && j->profile.base != OFF)
		return "everything, as this kernel has no Landlock";
	strv_each (glob, &j->profile.deny)
		strv_each (tree, &j->ceiling.write)
			if (glob_path(glob, tree, GLOB_ABOVE | GLOB_BELOW))
				return glob;
	strv_each (path, &j->profile.read_only)
		if (paths_holding(&j->trees, path))
			return path;
	return NULL;
}

/* Inside $GROK_HOME only a worktree may be a workspace. */
static int
check_places(const struct jail *j, char **err)
{
	strv_each (tree, &j->trees)
		if (path_within(tree, config_home()) &&
		    !strstr(tree + strlen(config_home()), "/worktrees/"))
			return fail(err,
			    "%s is part of bulkhead's own configuration, which "
			    "tools may not write; try --sandbox read-only",
			    tree);
	strv_each (path, &j->profile.read_only)
		if (paths_holding(places(PLACES_PRIVATE), path))
			return fail(err, "no profile may read %s", path);
	return 0;
}

struct jail *
jail_open(const struct jail_spec *spec, char **err)
{
	struct jail *j = xalloc(sizeof(*j));
	const char *lost;
	char id[37], sum[SHA256_HEX];

	*j = (struct jail){ .spec = { .ask_host = spec->ask_host,
		                .notify = spec->notify,
		                .arg = spec->arg },
		.cwd = xstrdup(spec->cwd),
		.root = xstrdup(spec->root ? spec->root : spec->cwd),
		.session = spec->session,
		.files.jail = j,
		.commands.jail = j,
		.lifeline = { -1, -1 } };
	int e = profile_load(&j->profile, spec, err);
	if (!e) {
		fill_ceiling(j);
		jail_refresh(j, spec->found, spec->trusted);
		e = check_places(j, err);
	}
	if (!e)
		e = jail_check_configured_hosts(j, err);
	if (!e)
		e = jail_add_initial_reads(j, spec->parent, err);
	if (!e && pipe_pair(j->lifeline) < 0)
		e = fail(err, "cannot make a pipe: %s", strerror(errno));
	if (!e && (lost = needs_mounts(j)) && !zygote_isolated(&j->commands))
		e = fail(err,
		    "the sandbox profile %s needs user namespaces to protect "
		    "%s, "
		    "and this host refuses them; see `bulkhead sandbox check`",
		    j->profile.name, lost);
	/* The two share a git directory, so the parent's keeper must not take
	 * this jail's changes for the user's. */
	if (!e && spec->parent && j->profile.base != OFF &&
	    !(j->stand_in = job_start(spec->parent, "toolexec",
	          &(struct access){ .class = ACCESS_SHELL, .stand_in = true },
	          err)))
		e = -EINVAL;
	if (e) {
		jail_close(&j);
		return NULL;
	}
	/* Short names, since a socket's path may have only 107 bytes. */
	scoped_free char *key = xformat("%s %s", j->profile.name, j->root);
	sha256_hex(key, strlen(key), sum);
	uuid_new(id);
	j->cache = xformat("%s/bulkhead/cache/%.20s", config_home(), sum);
	j->temp = xformat("%s/bulkhead/tmp/%s", config_home(), id + 24);
	return j;
}

void
jail_refresh(struct jail *j, const cJSON *found, bool trusted)
{
	scoped_strv struct strv named = {};

	strv_free(&j->scripts);
	strv_free(&j->readable);
	if (j->profile.table)
		place_add(&j->scripts, j->root, ".grok/sandbox.toml");
	json_strings(json_get(found, "ownScripts"), &named);
	json_strings(trusted ? json_get(found, "scripts") : NULL, &named);
	strv_each (script, &named) {
		strv_push(&j->scripts, path_join(j->root, script));
		place_add(&j->scripts, j->root, script);
	}
	json_each (dir, json_get(found, "readable"))
		if (cJSON_IsString(dir) && !jail_secret(dir->valuestring))
			strv_add(&j->readable, dir->valuestring);
}

static void
prepare(void *arg)
{
	struct jail *j = arg;
	scoped_free char *err = NULL; /* the first job will meet it again */

	if (j->profile.base != OFF && zygote_warm(&j->commands, &err) == 0 &&
	    keeper_start(j, &err) == 0 && os_confines_files())
		(void)zygote_warm(&j->files, &err);
	if (profile_uses_allowlist(&j->profile))
		system_files_scan();
}

void
jail_prepare(struct jail *j)
{
	if (!j->timer)
		j->timer = loop_timer(PREPARE_AFTER_MS, prepare, j);
}

void
jail_close(struct jail **handle)
{
	struct jail *j = *handle;

	if (!j)
		return;
	*handle = NULL;
	loop_drop(&j->timer);
	list_each (job, j->jobs) {
		job_stop(job);
		job->jail = NULL;
	}
	zygote_end(&j->files);
	zygote_end(&j->commands);
	fd_drop(&j->lifeline[0]);
	fd_drop(&j->lifeline[1]);
	keeper_end(j);
	job_end(&j->stand_in);
	profile_free(&j->profile);
	grant_free(&j->ceiling);
	strv_free(&j->trees);
	strv_free(&j->scripts);
	strv_free(&j->readable);
	strv_free(&j->toolchains);
	strv_free(&j->toolchain_settings);
	strv_free(&j->added_reads);
	strv_free(&j->session_reads);
	strv_free(&j->answers.allowed_hosts);
	strv_free(&j->answers.rejected_hosts);
	strv_free(&j->answers.accepted_rules);
	strv_free(&j->answers.located_files);
	buf_free(&j->report);
	free(j->network);
	tool_config_close(j);
	free(j->cwd);
	free(j->root);
	free(j->temp);
	free(j->cache);
	free(j);
}

const char *
jail_profile(const struct jail *j)
{
	return j->profile.name;
}

bool
jail_can_widen(const struct jail *j)
{
	return !j->profile.fixed;
}

const struct grant *
jail_ceiling(const struct jail *j)
{
	return &j->ceiling;
}

bool
jail_isolated(struct jail *j)
{
	return zygote_isolated(&j->commands);
}

static bool
is_plan(const struct jail *j, const char *path)
{
	scoped_free char *home = glob_escape(config_home());
	scoped_free char *plan = xformat(
	    "%s/sessions/*/%s/plan.md", home, j->session ? j->session : "-");

	return glob_path(plan, path, 0);
}

char *
jail_forbids(const struct jail *j, const char *path, bool write)
{
	struct grant g = j->ceiling;
	bool scratch = path_within(path, j->temp) ||
	    (j->commands.isolated &&
	        (jail_in_temp(j, path) || (!write && str_eq(path, "/tmp"))));

	if (scratch || is_plan(j, path))
		return NULL;
	if (!write && paths_holding(&j->readable, path) && !jail_secret(path))
		g = (struct grant){
			.read = j->readable, .hide = g.hide, .deny = g.deny
		};
	if (grant_hides(&g, path))
		return xformat("The sandbox hides %s.", path);
	if (write &&
	    (grant_guards(&g, path) || strv_has(&j->scripts, path) ||
	        paths_holding(places(PLACES_START_UP), path)))
		return xformat("The sandbox guards %s: it decides what git, a "
		               "shell or bulkhead runs without asking.",
		    path);
	/* Whether /tmp is the session's is not known until commands have run.
	 */
	if (write ? grant_writes(&g, path) ||
	            (!j->commands.ready && jail_in_temp(j, path))
	          : grant_reads(&g, path) && !system_files_is_hidden(j, path))
		return NULL;
	if (write && jail_in_temp(j, path))
		return xformat("On this host the sandbox has no /tmp of its "
		               "own. Write %s in $TMPDIR, which is %s.",
		    path_name(path), j->temp);
	return xformat("The sandbox profile %s does not allow %s %s.%s",
	    j->profile.name, write ? "writing" : "reading", path,
	    j->profile.fixed
	        ? ""
	        : " A shell command can ask the user for a grant.");
}

bool
jail_in_temp(const struct jail *j, const char *path)
{
	size_t n = str_starts(path, "/tmp/") ? 5
	    : str_starts(path, "/var/tmp/")  ? 9
	                                     : 0;
	scoped_free char *entry = xstrndup(path, n + strcspn(path + n, "/"));

	return n && j->profile.base != OFF &&
	    !paths_holding(&j->ceiling.write, "/tmp") &&
	    !paths_holding(&j->ceiling.write, entry) &&
	    !strv_has(&j->ceiling.read, entry) &&
	    !strv_has(&j->ceiling.read, "/tmp") &&
	    !paths_below(&j->ceiling.read, entry) &&
	    !paths_below(&j->ceiling.write, entry) &&
	    !path_within(j->temp, entry);
}

static char *
get_temp_path(const struct jail *j, const char *path)
{
	return xformat("%s%s", j->temp, strstr(path, "/tmp/") + strlen("/tmp"));
}

bool
jail_temp_has_file(const struct jail *j, const char *path)
{
	scoped_free char *host_path = get_temp_path(j, path);

	return access(host_path, F_OK) == 0;
}

char *
jail_locate_temp_file(const struct jail *j, const char *path)
{
	return j->commands.isolated && jail_in_temp(j, path) &&
	        jail_temp_has_file(j, path)
	    ? get_temp_path(j, path)
	    : NULL;
}

struct jail_answers *
jail_get_answers(struct jail *j)
{
	return &j->answers;
}

const char *
jail_temp(struct jail *j)
{
	return j->temp;
}

char *
jail_report(struct jail *j)
{
	keeper_check(j);
	return j->report.len ? buf_take(&j->report) : NULL;
}

void
jail_add_report(struct jail *j, const char *fmt, ...)
{
	va_list ap;

	if (j->report.len >= REPORT_MAX)
		return;
	va_start(ap, fmt);
	buf_vprintf(&j->report, fmt, ap);
	va_end(ap);
	buf_putc(&j->report, '\n');
}
