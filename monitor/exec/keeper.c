/*
 * keeper.c - talk to the process that indexes and repairs a workspace.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the keeper's sentences, which quote file names.
 */

#include <sys/socket.h>
#include <sys/stat.h>

#include "lib/fiber.h"
#include "lib/glob.h"
#include "lib/path.h"
#include "lib/proto.h"
#include "monitor/config/config.h"
#include "monitor/exec/git_command.h"
#include "monitor/exec/parts.h"
#include "sandbox/guards.h"
#include "toolexec/zygote.h"

#define TIDY_MS 10000
#define NOTICES_MAX (4 * KIB) /* of reports that await the next result */

struct executor_process {
	struct executor_process *next;
	uint32_t id;
	pid_t pid;
	bool is_writer; /* the keeper has been told of it */
};

struct jail_guard {
	struct strv granted; /* directories beyond the trees, once writable */
	char *identity;      /* of all those, when the keeper started */
	size_t hidden_count; /* entries of the ceiling's `hide` that it knows */
	struct job *previous; /* the keeper before a handover */
	struct executor_process *executors;
};

static struct jail_guard *
get_guard(struct jail *j)
{
	if (!j->guard)
		j->guard = xalloc(sizeof(*j->guard));
	return j->guard;
}

/* A mount vanishes when its file is replaced from outside. */
static void
remask(struct jail *j, const struct strv *paths, const char *how, bool always)
{
	list_each (job, j->jobs)
		strv_each (path, paths)
			if (job->zygote == &j->commands &&
			    j->commands.isolated && j->commands.chan &&
			    (always || !grant_frees(&job->freed, path)))
				chan_send(j->commands.chan, ZYGOTE_REMASK,
				    job->id, how, path, NULL);
}

static void
on_event(void *arg, const cJSON *event)
{
	struct jail *j = arg;
	const char *report = json_str(event, "report");
	struct grant replaced;

	/* Why a command was stopped comes first, however long the rest is. */
	if (report && json_get(event, "stop")) {
		scoped_free char *rest = buf_take(&j->report);

		buf_printf(&j->report, "%s\n%s", report, rest);
	} else if (report) {
		jail_add_report(j, "%s", report);
	}
	/* The user may be the one whose change was undone. */
	if (report && j->spec.notify &&
	    (j->report.len < NOTICES_MAX || json_get(event, "stop")))
		j->spec.notify(j->spec.arg, report);
	list_each (job, j->jobs)
		if (job->writer && job->id == json_int(event, "stop", -1))
			job_stop(job);
	grant_read(&replaced, event);
	remask(j, &replaced.mask, "hide", false);
	remask(j, &replaced.guard, "guard", false);
	remask(j, &replaced.readonly, "guard", true);
	grant_free(&replaced);
}

/* The directories that the keeper indexes and repairs. */
static void
list_trees(struct jail *j, struct strv *trees)
{
	if (j->profile.base == OFF)
		return;
	strv_extend(trees, &j->trees);
	strv_extend(trees, &get_guard(j)->granted);
}

/* Text that changes when a tree is added or recreated. */
static char *
identify_trees(struct jail *j)
{
	scoped_strv struct strv trees = {};
	scoped_buf struct buf identity = {};

	list_trees(j, &trees);
	strv_each (tree, &trees) {
		struct stat st = {};

		if (stat(tree, &st) < 0 || !S_ISDIR(st.st_mode))
			st = (struct stat){};
		buf_printf(&identity, "%jx:%jx ", (uintmax_t)st.st_dev,
		    (uintmax_t)st.st_ino);
	}
	return buf_take(&identity);
}

/* If a keeper is running, the new one takes over its state. */
static int
spawn_keeper(struct jail *j, char **err)
{
	struct jail_guard *guard = get_guard(j);
	struct grant g = { .lenient = j->profile.base == OFF };
	scoped_free char *temps = path_parent(j->temp);
	scoped_free char *identity = identify_trees(j);
	scoped_strv struct strv trees = {};

	list_trees(j, &trees);
	strv_add(&g.read, "/");
	if (j->profile.base != OFF)
		strv_extend(&g.write, &j->ceiling.write);
	strv_extend(&g.write, &guard->granted);
	if (path_mkdirs(j->temp, 0700) == 0)
		strv_add(&g.write, temps);
	environ_pass(&g, "XDG_CONFIG_HOME");
	environ_pass(&g, "GIT_CONFIG_GLOBAL");
	environ_pass(&g, "GIT_CONFIG_SYSTEM");
	environ_set(&g, xformat("HOME=%s", config_user_home()));
	struct job *keeper =
	    job_spawn("keeper", &g, SPAWN_TIDIES, j->lifeline[0], err);
	grant_free(&g);
	if (!keeper)
		return -ECHILD;
	if (j->keeper)
		job_post(j->keeper, json_obj("op", json_s("handover"), NULL),
		    NULL, NULL);
	/* The lists travel as a grant, which keeps names that are not UTF-8. */
	g = (struct grant){ .cwd = j->cwd,
		.temp = j->temp,
		.write = trees,
		.hide = j->ceiling.hide,
		.deny = j->ceiling.deny };
	job_post(keeper,
	    json_obj("op", json_s("open"), "lists", grant_json(&g), "resume",
	        json_b(j->keeper != NULL), NULL),
	    on_event, j);
	job_end(&guard->previous);
	guard->previous = j->keeper;
	j->keeper = keeper;
	guard->hidden_count = j->ceiling.hide.count;
	str_set(&guard->identity, identity);
	return 0;
}

int
keeper_start(struct jail *j, char **err)
{
	/* A new one would take whatever was planted meanwhile for the user's.
	 */
	if (j->keeper && !job_alive(j->keeper))
		return fail(err,
		    "The sandbox's keeper has ended, so git hooks are no "
		    "longer checked. Look at them, then start a new session.");
	return j->keeper ? 0 : spawn_keeper(j, err);
}

/* Its Landlock rules name the inodes that the trees had when it started. */
static int
start_or_replace_keeper(struct jail *j, char **err)
{
	if (keeper_start(j, err) < 0)
		return -ECHILD;
	const bool *stop = fiber_obey(NULL);
	scoped_free char *identity = identify_trees(j);
	/* One handover at a time. */
	await(str_eq(identity, j->guard->identity) ||
	    !job_alive(j->guard->previous));
	fiber_obey(stop);
	if (keeper_start(j, err) < 0)
		return -ECHILD;
	return str_eq(identity, j->guard->identity) ? 0 : spawn_keeper(j, err);
}

/* Takes `request`. Cancelling a call must not interrupt the keeper. */
static cJSON *
call_keeper(struct jail *j, cJSON *request)
{
	const bool *stop = fiber_obey(NULL);
	cJSON *reply = job_call(j->keeper, request, NULL, NULL);

	fiber_obey(stop);
	return reply;
}

/* Caches, devices and the whole home directory are not worth an index. */
static void
add_granted_trees(struct jail *j, const struct grant *g)
{
	struct strv *granted = &get_guard(j)->granted;
	struct stat st;

	strv_each (path, &g->freed)
		if (g->foreign && !paths_holding(&j->trees, path) &&
		    !paths_holding(granted, path) && !place_too_wide(path) &&
		    !path_within(path, config_home()) &&
		    !path_within(config_home(), path) &&
		    !path_within(path, "/dev") &&
		    !paths_holding(places(PLACES_CACHES), path) &&
		    stat(path, &st) == 0 && S_ISDIR(st.st_mode))
			strv_add(granted, path);
}

static void
add_command(struct strv *pairs, const char *directory, const cJSON *provider)
{
	scoped_strv struct strv words = {};
	scoped_buf struct buf text = {};

	if (!json_str(provider, "command"))
		return;
	strv_push(pairs, path_join(directory, json_text(provider, "cwd")));
	strv_add(&words, json_str(provider, "command"));
	json_strings(json_get(provider, "args"), &words);
	strv_each (word, &words)
		buf_printf(
		    &text, json_get(provider, "args") ? "'%s' " : "%s", word);
	strv_push(pairs, buf_take(&text));
}

/* Adds pairs of a directory and shell text that runs there unconfined. */
static void
add_unconfined_commands(struct strv *pairs)
{
	const char *const commands[] = { config_str(
		                             "auth.auth_provider_command"),
		getenv("VISUAL"), getenv("EDITOR") };

	json_each (provider, config_get("auth_provider"))
		add_command(pairs, config_user_home(), provider);
	for (size_t i = 0; i < COUNT(commands); i++) {
		scoped_json cJSON *provider =
		    json_obj("command", json_s(commands[i]), NULL);

		add_command(pairs, config_user_home(), provider);
	}
}

/* System files hold no secrets of the user's, and do hold CA certificates. */
static void
add_read_roots(const struct strv *read, struct strv *roots)
{
	strv_each (path, read)
		if (path[1] && !str_eq(path, "/tmp") &&
		    !path_within(path, config_home()) &&
		    !path_within(path, spawn_directory()) &&
		    (path_within(path, config_user_home()) ||
		        !(paths_holding(places(PLACES_SYSTEM), path) ||
		            strv_has(places(PLACES_STRICT), path))))
			strv_add(roots, path);
}

/* A glob for all that a directory holds takes one mount, on the directory. */
static void
add_edit_globs(const struct strv *globs, struct strv *to)
{
	strv_each (glob, globs) {
		size_t length = strlen(glob);

		while (length >= 3 && !strncmp(glob + length - 3, "/**", 3))
			length -= 3;
		strv_push(to, xstrndup(glob, length ? length : 1));
	}
}

/* The index lists what is inside a root, not the root or what holds it. */
static void
add_matching_roots(
    const struct strv *globs, const struct strv *roots, struct strv *to)
{
	strv_each (glob, globs)
		strv_each (root, roots)
			if (glob_path(glob, root, GLOB_BELOW | GLOB_FOLD))
				strv_add(to, root);
}

static void
add_guards(const struct jail *j, const struct grant *g, struct strv *to)
{
	strv_extend(to, &j->scripts);
	strv_each (path, places(PLACES_START_UP))
		if (paths_holding(&g->write, path))
			strv_add(to, path);
	/* Under devbox a command could create what it cannot read. */
	strv_each (path, &j->ceiling.hide)
		if (paths_holding(&j->ceiling.write, path) &&
		    access(path, F_OK) < 0 && !path_within(path, config_home()))
			strv_add(to, path);
}

/* These are too large to repair, or lie outside the index. */
static void
add_mount_guards(const struct jail *j, struct grant *g)
{
	strv_each (path, places(PLACES_CACHES))
		if (!paths_holding(&j->trees, path) &&
		    !paths_below(&j->trees, path) &&
		    !strv_has(&g->freed, path) && !paths_below(&g->freed, path))
			strv_add(&g->guard, path);
	strv_each (path, &g->freed)
		if (!paths_holding(&j->trees, path) &&
		    !paths_holding(&j->guard->granted, path)) {
			strv_push(&g->guard, path_join(path, ".git/hooks"));
			strv_push(&g->guard, path_join(path, ".git/config"));
		}
	scoped_free char *link = path_join(config_user_home(), ".grok");
	if (!str_eq(link, config_home()))
		strv_add(&g->guard, link);
	if (!paths_holding(&j->trees, spawn_directory())) {
		strv_add(&g->guard, spawn_directory());
		strv_push(&g->guard,
		    path_join(spawn_directory(), "../../bin/bulkhead"));
	}
}

static struct executor_process *
get_executor(struct jail *j, uint32_t id)
{
	struct jail_guard *guard = get_guard(j);

	list_each (executor, guard->executors)
		if (executor->id == id)
			return executor;
	struct executor_process *executor = xalloc(sizeof(*executor));
	*executor =
	    (struct executor_process){ .next = guard->executors, .id = id };
	return guard->executors = executor;
}

void
keeper_set_pid(struct jail *j, uint32_t id, pid_t pid)
{
	struct executor_process *executor = get_executor(j, id);

	executor->pid = pid;
	if (executor->is_writer && job_alive(j->keeper))
		job_post(j->keeper,
		    json_obj("op", json_s("pid"), "writer", json_n(id), "pid",
		        json_n(pid), NULL),
		    NULL, NULL);
}

static cJSON *
build_begin_request(
    struct job *job, const struct access *a, struct grant *g, bool mounts)
{
	struct jail *j = job->jail;
	__attribute__((cleanup(
	    grant_free))) struct grant lists = { .drafting = g->drafting };
	struct git_command git =
	    git_command_classify(a->command, j->cwd, &j->trees);
	scoped_free char *repository = path_join(j->root, ".git");
	struct executor_process *executor =
	    job->writer && job->zygote == &j->commands
	    ? get_executor(j, job->id)
	    : NULL;

	strv_extend(&lists.deny, &g->deny);
	strv_extend(&lists.freed, &g->freed);
	strv_extend(&lists.write, &g->write);
	if (g->temp)
		strv_push(&lists.write, path_parent(g->temp));
	if (g->deny.count) {
		add_read_roots(&g->read, &lists.read);
		add_read_roots(&g->freed, &lists.read);
	}
	for (size_t *i = &j->guard->hidden_count; *i < j->ceiling.hide.count;)
		strv_add(&lists.hide, j->ceiling.hide.at[(*i)++]);
	add_edit_globs(&g->deny_write, &lists.deny_write);
	add_matching_roots(&lists.deny_write, &g->write, &g->readonly);
	scoped_strv struct strv outside = {};
	strv_each (root, &lists.read)
		if (!path_within(j->cwd, root))
			strv_add(&outside, root);
	add_matching_roots(&g->deny, &outside, &g->mask);
	add_guards(j, g, &lists.guard);
	add_unconfined_commands(&lists.programs);
	if (executor)
		executor->is_writer = true;
	return json_obj("op", json_s("begin"), "lists", grant_json(&lists),
	    "writer", json_n(job->writer ? job->id : 0), "pid",
	    json_n(executor ? executor->pid : 0), "mounts", json_b(mounts),
	    "unmask",
	    json_b(git.skips_unmodified && access(repository, F_OK) == 0),
	    "foreign", json_b(g->foreign), "longLived",
	    json_b(a->background || str_starts(a->requester, "server ")),
	    "namesGit",
	    json_b(a->command &&
	        (strstr(a->command, "git ") || strstr(a->command, "gh "))),
	    "onlyGit", json_b(git.only_git), "fetches", json_b(git.fetches),
	    "restores", json_b(a->restores), "standIn", json_b(a->stand_in),
	    NULL);
}

int
keeper_begin(
    struct job *job, const struct access *a, struct grant *g, char **err)
{
	static uint32_t unforked = UINT32_MAX / 2;
	struct jail *j = job->jail;
	struct grant found;

	job->writer = g->unconfined || g->freed.count;
	strv_each (path, &g->write)
		job->writer |= paths_holding(&j->ceiling.write, path) != NULL;
	if (!g->unconfined &&
	    (paths_holding(&g->write, spawn_directory()) ||
	        paths_below(&g->write, spawn_directory())) &&
	    spawn_seal(err) < 0)
		return -EINVAL;
	job->writer &= j->profile.base != OFF;
	/* Our own jobs are granted directories such as that of the worktrees.
	 */
	if (a->class == ACCESS_SHELL || a->class == ACCESS_AUTO || a->requester)
		add_granted_trees(j, g);
	if ((g->temp || g->unconfined || job->writer || g->deny.count) &&
	    start_or_replace_keeper(j, err) < 0)
		return -ECHILD;
	bool lists_worktrees = a->command && strstr(a->command, "worktree");
	if (!job->writer &&
	    (!(g->deny.count || lists_worktrees) || g->unconfined ||
	        job->zygote == &j->files))
		return 0;
	if (g->unconfined) {
		job->id = ++unforked;
		strv_add(&g->freed, "/");
	}
	strv_extend(&job->freed, &g->freed);

	bool mounts =
	    job->zygote == &j->commands && zygote_isolated(job->zygote);
	scoped_json cJSON *reply =
	    call_keeper(j, build_begin_request(job, a, g, mounts));
	if (json_str(reply, "error"))
		return fail(err, "%s", json_str(reply, "error"));
	grant_read(&found, reply);
	strv_each (file, &found.read)
		if (str_ends(file, "/.git") && !grant_writes(g, file))
			strv_add(&g->read, file);
	strv_extend(&g->mask, &found.mask);
	strv_extend(&g->spared, &found.spared);
	strv_extend(&g->readonly, &found.readonly);
	strv_extend(&g->guard, &found.guard);
	strv_extend(&g->watched, &found.watched);
	strv_extend(&g->drafts, &found.drafts);
	grant_free(&found);
	if (g->foreign)
		add_mount_guards(j, g);
	return 0;
}

void
keeper_check(struct jail *j)
{
	if (!j->unchecked || !j->keeper)
		return;
	/* A job that no job_call() is using has become a task or a server. */
	cJSON *running = json_list();
	list_each (job, j->jobs)
		if (job->writer && job->chan)
			json_push(running,
			    json_obj("writer", json_n(job->id), "active",
			        json_b(job->users > 1), NULL));
	j->unchecked = false;
	cJSON_Delete(call_keeper(
	    j, json_obj("op", json_s("check"), "running", running, NULL)));
}

void
keeper_gone(struct jail *j, uint32_t id)
{
	scoped_free struct executor_process *executor = get_executor(j, id);

	list_remove(j->guard->executors, executor);
	if (job_alive(j->keeper))
		job_post(j->keeper,
		    json_obj("op", json_s("gone"), "writer", json_n(id), NULL),
		    NULL, NULL);
}

void
keeper_end(struct jail *j)
{
	if (job_alive(j->keeper)) {
		struct stream *s = &j->keeper->chan->stream;
		char rest[512];

		stream_drain(s, TIDY_MS);
		shutdown(s->wfd, SHUT_WR);
		while (
		    poll(&(struct pollfd){ s->rfd, POLLIN, 0 }, 1, TIDY_MS) &&
		    (read(s->rfd, rest, sizeof(rest)) > 0 || errno == EAGAIN))
			errno = 0;
	}
	job_end(&j->keeper);
	if (!j->guard)
		return;
	job_end(&j->guard->previous);
	for (struct executor_process *executor;
	    (executor = j->guard->executors); free(executor))
		j->guard->executors = executor->next;
	strv_free(&j->guard->granted);
	free(j->guard->identity);
	free(j->guard);
	j->guard = NULL;
}

const char *
keeper_find_unenforced(struct jail *j, const struct strv *globs, bool write)
{
	__attribute__((cleanup(grant_free))) struct grant lists = {};
	scoped_free char *err = NULL;

	if (!globs->count || j->profile.base == OFF)
		return NULL;
	/* Landlock alone can exclude a path only outside the writable trees. */
	if (!zygote_isolated(&j->commands))
		strv_extend(&lists.write, &j->ceiling.write);
	else if (write)
		return NULL;
	if (write) {
		add_edit_globs(globs, &lists.deny_write);
	} else {
		strv_extend(&lists.deny, globs);
		add_read_roots(&j->ceiling.read, &lists.read);
	}
	if (start_or_replace_keeper(j, &err) < 0)
		return NULL; /* no command will start, and each says why */
	scoped_json cJSON *reply = call_keeper(j,
	    json_obj(
	        "op", json_s("unenforced"), "lists", grant_json(&lists), NULL));
	int64_t index =
	    json_int(reply, "index", json_get(reply, "error") ? 0 : -1);
	return index >= 0 && (size_t)index < globs->count ? globs->at[index]
	                                                  : NULL;
}
