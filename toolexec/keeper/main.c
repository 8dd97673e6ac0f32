/*
 * main.c - follow a session's writers, and repair what they leave.
 *
 * Runs in:   keeper, which reads all and writes what the profile may.
 * Distrusts: the workspace.
 */

#include "lib/fiber.h"
#include "lib/path.h"
#include "lib/proto.h"
#include "sandbox/watch.h"
#include "toolexec/executor.h"
#include "toolexec/keeper/git/git.h"
#include "toolexec/keeper/saved.h"

#define LIFELINE_FD DIALER_FD /* closes once every command has ended */
#define LIFELINE_MS 5000
#define UNMASKED_MAX 200 /* denied files that are compared with HEAD */

static struct request *session; /* its events reach the monitor */
static struct grant lists;
static struct strv masked;
static int
    farewell; /* the monitor waits until this copy of its socket closes */

static void
send_event(cJSON *event)
{
	if (session) {
		executor_event(session, event);
		return;
	}
	say("%s", json_text(event, "report"));
	cJSON_Delete(event);
}

static void
on_change(const char *path, bool appeared)
{
	struct grant replaced = {};
	scoped_free char *dir = path_parent(path);

	history_note_change(path);
	if (writers_note_replacement(path, appeared))
		strv_add(&replaced.guard, path);
	if (appeared && writers_get_all() && edit_rules_cover(path))
		strv_add(&replaced.readonly, path);
	if (appeared &&
	    ((strv_has(&lists.hide, path) &&
	         !paths_holding(&lists.hide, dir)) ||
	        strv_has(&masked, path)))
		strv_add(&replaced.mask, path);
	if (session &&
	    replaced.guard.count + replaced.readonly.count +
	        replaced.mask.count)
		executor_event(session, grant_json(&replaced));
	grant_free(&replaced);
}

static void
archive_state(struct archive *archive)
{
	writers_archive(archive);
	saved_archive(archive);
	auto_run_archive(archive);
	history_archive(archive);
	edit_rules_archive(archive);
	checks_archive(archive);
	index_archive(archive);
	archive_strv(archive, &masked);
}

static void
finish(void)
{
	session = NULL;
	poll(&(struct pollfd){ LIFELINE_FD, POLLIN, 0 }, 1, LIFELINE_MS);
	list_each (writer, writers_get_all())
		writer->status.state = WRITER_ENDED;
	if (writers_get_all())
		checks_run(CHECK_FULL);
	temp_remove(lists.temp);
	close(farewell); /* closing the watches takes milliseconds more */
}

/*
 * {lists: {cwd, temp, write, hide, deny}, resume}; `resume` takes over
 * from a keeper that was sent "handover". It never replies.
 */
static cJSON *
op_open(struct request *r)
{
	static const struct index_callbacks callbacks = { on_change,
		checks_run_if_due };
	bool resume = json_bool(r->args, "resume", false);

	session = r;
	grant_read(&lists, json_get(r->args, "lists"));
	farewell = dup(MONITOR_FD);
	executor_at_end(finish);
	checks_open(&lists, send_event);
	if (resume) {
		struct archive archive;

		handover_load(lists.temp, &archive);
		archive_state(&archive);
		buf_free(&archive.data);
		checks_schedule();
	}
	temp_open(lists.temp);
	voucher_open(lists.temp);
	index_open(&lists, &callbacks, resume ? -1 : LIFELINE_FD);
	strv_each (path, &lists.hide)
		index_watch(path);
	await(r->cancelled);
	session = NULL;
	return json_empty();
}

/* Exits without a reply, and leaves the temp. */
static cJSON *
op_handover(UNUSED struct request *r)
{
	struct archive archive = {};

	index_update(); /* for the mounts that vanished */
	archive_state(&archive);
	handover_save(lists.temp, &archive);
}

static struct writer_traits
read_traits(const cJSON *args)
{
	return (struct writer_traits){
		.foreign = json_bool(args, "foreign", false),
		.long_lived = json_bool(args, "longLived", false),
		.names_git = json_bool(args, "namesGit", false),
		.only_git = json_bool(args, "onlyGit", false),
		.fetches = json_bool(args, "fetches", false),
		.restores = json_bool(args, "restores", false),
		.stand_in = json_bool(args, "standIn", false),
	};
}

/*
 * git takes a hidden tracked file for a change that it cannot read. One that is
 * as HEAD has it holds nothing that git could not read from its own objects.
 */
static void
unmask_unmodified_files(struct grant *g)
{
	struct strv kept = {};
	size_t count = 0;

	strv_each (path, &g->mask) {
		bool unmask = path_within(path, lists.cwd) &&
		    count++ < UNMASKED_MAX && history_is_unmodified(path);

		strv_add(unmask ? &g->readonly : &kept, path);
	}
	history_close_stores();
	strv_free(&g->mask);
	g->mask = kept;
}

/* NULL, or the failure. */
static cJSON *
list_masks(struct grant *g, bool foreign)
{
	const struct strv *spared, *masks = index_masks(&g->deny, &spared);
	const struct strv *longest =
	    masks->count > g->readonly.count ? masks : &g->readonly;

	if (longest->count > MASKS_MAX && foreign)
		return json_failure(
		    "The sandbox cannot %s %zu separate files, such as %s; the "
		    "limit is %d. Deny their directories instead.",
		    longest == masks ? "hide" : "protect", longest->count,
		    longest->at[0], MASKS_MAX);
	/* Our own jobs also test each name. */
	if (masks->count <= MASKS_MAX && (foreign || !spared->count)) {
		strv_extend(&g->mask, masks);
		strv_extend(&g->spared, spared);
	}
	if (foreign) {
		strv_free(&masked);
		strv_extend(&masked, &g->mask);
	}
	return NULL;
}

/* `git gc` prunes the record of a worktree whose `.git` file it cannot see. */
static void
list_linked_worktrees(struct strv *files)
{
	strv_each (gitdir, index_repositories()) {
		scoped_free char *file = git_find_linked_worktree(gitdir);

		if (file && !paths_holding(&lists.write, file) &&
		    !strv_has(files, file))
			strv_add(files, file);
	}
}

/* `programs` holds pairs: a directory, and shell text that is run there. */
static void
add_fixed_guards(struct grant *g)
{
	for (size_t i = 0; i + 1 < g->programs.count; i += 2)
		command_find_scripts(
		    g->programs.at[i + 1], g->programs.at[i], &g->guard);
	checks_add_paths(&g->guard);
	strv_free(&g->guard);
}

/*
 * {lists: {read, write, hide, deny, deny_write, guard, freed, programs,
 * drafting}, writer, pid, mounts, unmask, and the traits}, before a job starts;
 * `writer` is 0 for one that only reads. Replies {read, mask, spared, readonly,
 * guard, watched, drafts}.
 */
static cJSON *
op_begin(struct request *r)
{
	__attribute__((cleanup(grant_free))) struct grant g = {};
	struct writer_traits traits = read_traits(r->args);
	int64_t id = json_int(r->args, "writer", 0);
	bool mounts = json_bool(r->args, "mounts", false);

	grant_read(&g, json_get(r->args, "lists"));
	index_add_rules(&g);
	strv_each (path, &g.hide) {
		strv_add(&lists.hide, path);
		index_watch(path);
	}
	if (id) {
		add_fixed_guards(&g);
		edit_rules_add(&g.deny_write);
	}
	const char *problem =
	    id ? checks_run(CHECK_IF_CHANGED) : index_update();
	/* A person's unconfined command may be what mends it. */
	if (problem && !strv_has(&g.freed, "/"))
		return json_failure(
		    "The sandbox cannot index %s: %s.", lists.cwd, problem);
	if (mounts && g.deny_write.count) {
		index_get_targets(&g.deny_write, &g.readonly);
		edit_rules_drop_git_files(&g.deny_write, &g.readonly);
		masks_reduce(&g.readonly, NULL, lists.cwd);
	}
	cJSON *failure = list_masks(&g, traits.foreign);
	if (failure)
		return failure;
	if (mounts && json_bool(r->args, "unmask", false))
		unmask_unmodified_files(&g);
	if (id) {
		struct writer *writer = writers_add(id, &g, traits);

		writer->status.pid = (pid_t)json_int(r->args, "pid", 0);
		writer->status.isolated = mounts;
		guards_list(&g, writer, mounts);
		writers_unblock_shared();
		if (g.drafting && mounts)
			writer->drafts = drafts_make(lists.temp, &g);
		checks_schedule();
	}
	strv_free(&g.read);
	if (traits.foreign)
		list_linked_worktrees(&g.read);
	return grant_json(&(struct grant){ .read = g.read,
	    .mask = g.mask,
	    .spared = g.spared,
	    .readonly = g.readonly,
	    .guard = g.guard,
	    .watched = g.watched,
	    .drafts = g.drafts });
}

/* {writer, pid}: its executor, which was forked after "begin". */
static cJSON *
op_pid(struct request *r)
{
	struct writer *writer = writers_find(json_int(r->args, "writer", 0));

	if (writer)
		writer->status.pid = (pid_t)json_int(r->args, "pid", 0);
	return json_empty();
}

/* Git LFS ignores its failure to install hooks in a blocked directory. */
static void
report_missing_lfs_hooks(const struct writer *writer)
{
	static bool has_reported;

	/* It is repeated for commands such as `git push`, which get drafts. */
	if (has_reported && !writer->drafts)
		return;
	strv_each (path, &writer->blocked) {
		scoped_free char *gitdir = path_parent(path);

		if (!str_eq(path_name(path), "hooks") ||
		    !git_lfs_lacks_hook(gitdir))
			continue;
		scoped_json cJSON *grant = json_obj("write", json_list(), NULL);
		json_push(json_get(grant, "write"), json_s(path));
		json_push(
		    json_get(grant, "write"), json_f("%s/config", gitdir));
		scoped_free char *text = json_print(grant);
		send_event(json_obj("report",
		    json_f("The sandbox keeps Git LFS from installing its "
		           "hooks in %s, so `git push` uploads no LFS objects. "
		           "Run `git lfs install --local` with grant %s, which "
		           "asks the user. For commits that are pushed "
		           "already, run `git lfs push --all REMOTE`.",
		        path, text),
		    NULL));
		has_reported = true;
	}
}

static void
end_writer(struct writer *writer)
{
	if (writer->status.state != WRITER_ENDED &&
	    writer->status.traits.names_git)
		report_missing_lfs_hooks(writer);
	writer->status.state = WRITER_ENDED;
}

/* Judges the last changes of a writer whose processes have all ended. */
static void
retire_writer(struct writer *writer)
{
	end_writer(writer);
	writer->status.activity = 0;
	checks_run(CHECK_FULL);
	writers_remove(writer);
	checks_schedule();
}

/* {running: [{writer, active}]}, when a call has ended. Other writers are over.
 */
static cJSON *
op_check(struct request *r)
{
	list_each (writer, writers_get_all()) {
		enum writer_state state = WRITER_ENDED;

		json_each (entry, json_get(r->args, "running"))
			if (json_int(entry, "writer", 0) == writer->id)
				state = json_bool(entry, "active", false)
				    ? WRITER_ACTIVE
				    : WRITER_DETACHED;
		if (state == WRITER_ENDED)
			end_writer(writer);
		else if (state > writer->status.state)
			writer->status.state = state;
	}
	/* Otherwise it stays a suspect while its namespaces are torn down. */
	for (struct writer *writer = writers_get_all(), *next; writer;
	    writer = next) {
		const struct writer_status *status = &writer->status;

		next = writer->next;
		if (status->state == WRITER_ENDED && status->isolated &&
		    status->pid && watch_is_childless(status->pid))
			retire_writer(writer);
	}
	if (writers_get_all()) {
		checks_run(CHECK_IF_CHANGED);
		writers_sample_activity();
	}
	return json_empty();
}

/* {writer}: it and all that it started have ended. */
static cJSON *
op_gone(struct request *r)
{
	struct writer *writer = writers_find(json_int(r->args, "writer", 0));

	if (writer)
		retire_writer(writer);
	return json_empty();
}

/*
 * {lists: {read, write, deny, deny_write}}: replies {index}, that of the first
 * glob that the index does not cover or that has a match below `write`.
 */
static cJSON *
op_find_unenforced(struct request *r)
{
	__attribute__((cleanup(grant_free))) struct grant g = {};

	grant_read(&g, json_get(r->args, "lists"));
	index_add_rules(&g);
	index_update();
	const struct strv *globs = g.deny.count ? &g.deny : &g.deny_write;
	for (size_t i = 0; i < globs->count; i++) {
		scoped_strv struct strv glob = {}, targets = {};
		bool unenforced = !index_covers(globs->at[i]);

		strv_add(&glob, globs->at[i]);
		if (g.write.count)
			index_get_targets(&glob, &targets);
		if (globs == &g.deny_write)
			edit_rules_drop_git_files(&glob, &targets);
		strv_each (target, &targets)
			unenforced |= paths_holding(&g.write, target) != NULL;
		if (unenforced)
			return json_obj("index", json_n((double)i), NULL);
	}
	return json_empty();
}

/* {root}: replies {paths}, the git directory that its `.git` file names. */
static cJSON *
op_locate(struct request *r)
{
	scoped_free char *dir = git_locate(json_text(r->args, "root"));

	return json_obj("paths", json_s(dir), NULL);
}

int
main(void)
{
	static const struct op ops[] = { { "open", op_open },
		{ "handover", op_handover }, { "begin", op_begin },
		{ "pid", op_pid }, { "check", op_check }, { "gone", op_gone },
		{ "unenforced", op_find_unenforced }, { "locate", op_locate } };

	executor_main(ops, COUNT(ops));
}
