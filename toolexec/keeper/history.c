/*
 * history.c - tell the user's and fetched commits from those that commands
 * made.
 *
 * Runs in:   keeper.
 * Distrusts: refs and objects, which commands can forge.
 */

/*
 * A ref's value is trusted if no command can have written it, or if only git
 * was running, fetching from the network. Ancestors of a trusted commit are
 * trusted, since each object is verified against its id.
 */
#include <search.h>

#include "lib/path.h"
#include "toolexec/keeper/git/git.h"
#include "toolexec/keeper/keeper.h"

#define FILE_MAX (4 * MIB)
#define BASE_DISTANCE_MAX 256 /* commits from HEAD to a trusted one */

enum origin {
	ORIGIN_UNKNOWN, /* no ref has named it */
	ORIGIN_COMMAND,
	ORIGIN_USER, /* in this session: its ancestors may be a command's */
	ORIGIN_TRUSTED,
};

struct commit {
	char *id; /* first, for compare_ids() */
	struct commit *next, *next_queued;
	enum origin origin;
	enum origin queued_as; /* ORIGIN_UNKNOWN until the walk reaches it */
	bool expanded;
	bool is_branch; /* a ref other than a packed tag names it */
};

/* How far the walk has been searched for one path. */
struct search {
	struct search *next;
	char *path;
	struct commit *last;
	struct strv file_ids, link_ids;
};

struct history {
	struct history *next;
	char *directory;     /* the common git directory */
	struct strv gitdirs; /* that, and those of its worktrees */
	struct commit *commits, *queue, *queue_end;
	void *commits_by_id;
	struct search *searches;
	struct git_store *store;
	time_t scanned_time;
	unsigned generation; /* of the index, at that time */
	bool dirty;
	bool cloning; /* a fetching call made it, and is still running */
};

static struct history *histories;

static int
compare_ids(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static struct commit *
get_commit(struct history *history, const char *id)
{
	struct commit **found =
	    tfind((const void *)&id, &history->commits_by_id, compare_ids);

	if (found)
		return *found;
	struct commit *commit = xalloc(sizeof(*commit));
	*commit =
	    (struct commit){ .id = xstrdup(id), .next = history->commits };
	tsearch(commit, &history->commits_by_id, compare_ids);
	return history->commits = commit;
}

static void
reset_walk(struct history *history)
{
	list_each (commit, history->queue ? history->commits : NULL) {
		commit->queued_as = ORIGIN_UNKNOWN;
		commit->next_queued = NULL;
		commit->expanded = false;
	}
	history->queue = history->queue_end = NULL;
	for (struct search *search; (search = history->searches);
	    free(search)) {
		history->searches = search->next;
		strv_free(&search->file_ids);
		strv_free(&search->link_ids);
		free(search->path);
	}
}

static void
set_origin(struct history *history, const char *id, enum origin origin)
{
	struct commit *commit = get_commit(history, id);

	/* The user's `git gc` or checkout does not vouch for a command's ref.
	 */
	if (commit->origin >= origin ||
	    (origin == ORIGIN_USER && commit->origin))
		return;
	commit->origin = origin;
	if (origin != ORIGIN_COMMAND)
		reset_walk(history);
}

static bool
is_network_url(const char *url)
{
	return url && url[strcspn(url, ":/")] == ':' &&
	    !str_starts(url, "file:") && !strstr(url, "::");
}

static void
get_remote_urls(const struct history *history, struct strv *urls)
{
	scoped_free char *path = path_join(history->directory, "config");
	scoped_buf struct buf config = {};

	if (buf_load(&config, path, FILE_MAX) == 0)
		git_config_get_values(&config, "remote.*.url", urls);
}

struct scan {
	struct history *history;
	bool is_network_clone;
	char *file; /* the last one; `suspects` are for that */
	struct suspects suspects;
};

static enum origin
classify_ref(struct scan *scan, const struct git_ref *ref)
{
	int64_t changed_ms = get_ctime_ms(ref->st);

	if (writers_began_after(changed_ms))
		return ORIGIN_TRUSTED;
	if (!str_eq(scan->file, ref->file)) {
		str_set(&scan->file, ref->file);
		scan->suspects = writers_find_suspects(ref->file, changed_ms);
	}
	if (writers_were_running(ref->file, changed_ms) ||
	    !scan->suspects.only_fetch)
		return ORIGIN_COMMAND;
	if ((str_eq(ref->name, "FETCH_HEAD") && ref->st->st_nlink == 1 &&
	        is_network_url(ref->target)) ||
	    (scan->is_network_clone &&
	        (str_starts(ref->name, "refs/remotes/") ||
	            str_starts(ref->name, "refs/tags/"))))
		return ORIGIN_TRUSTED;
	return scan->suspects.count ? ORIGIN_COMMAND : ORIGIN_USER;
}

static void
on_ref(void *arg, const struct git_ref *ref)
{
	struct scan *scan = arg;

	checks_run_if_due_in_check();
	if (!ref->id)
		return;
	set_origin(scan->history, ref->id, classify_ref(scan, ref));
	get_commit(scan->history, ref->id)->is_branch |=
	    !str_starts(ref->name, "refs/tags/") ||
	    !str_ends(ref->file, "/packed-refs");
}

static void
scan_refs(struct history *history)
{
	struct scan scan = { .history = history };
	scoped_strv struct strv urls = {};
	time_t min_ctime = history->scanned_time - 2;

	if (history->cloning)
		get_remote_urls(history, &urls);
	scan.is_network_clone = urls.count == 1 && is_network_url(urls.at[0]);
	history->scanned_time = (time_t)(wall_ms() / 1000);
	history->generation = index_get_generation();
	history->dirty = false;
	strv_each (gitdir, &history->gitdirs)
		git_refs_list(gitdir, min_ctime, on_ref, &scan);
	free(scan.file);
}

static struct history *
get_history(const char *directory)
{
	list_each (history, histories)
		if (str_eq(history->directory, directory))
			return history;
	struct suspects suspects = writers_find_suspects(directory, wall_ms());
	struct history *history = xalloc(sizeof(*history));
	*history = (struct history){ .next = histories,
		.directory = xstrdup(directory),
		.dirty = true,
		.cloning = suspects.count && suspects.only_fetch };
	strv_add(&history->gitdirs, directory);
	return histories = history;
}

static struct history *
get_history_of(const char *gitdir)
{
	scoped_free char *common = git_find_common_directory(gitdir);
	struct history *history = get_history(common);

	if (!strv_has(&history->gitdirs, gitdir)) {
		strv_add(&history->gitdirs, gitdir);
		history->scanned_time = 0;
		history->dirty = true;
	}
	return history;
}

void
history_add_repository(const char *gitdir)
{
	get_history_of(gitdir);
}

void
history_note_change(const char *path)
{
	if (strstr(path, "/refs") || strstr(path, "/reftable/") ||
	    str_ends(path, "HEAD") || str_ends(path, "/packed-refs"))
		list_each (history, histories)
			history->dirty |= path_within(path, history->directory);
}

void
history_update(void)
{
	bool fetching = false;

	list_each (writer, writers_get_all())
		fetching |= writer->status.traits.fetches;
	list_each (history, histories) {
		history->cloning &= fetching;
		/* FETCH_HEAD is written in place, which raises no event. */
		if (history->dirty || fetching ||
		    history->generation != index_get_generation())
			scan_refs(history);
	}
}

/* A remote on this host is asked directly, as a fetch from it would be. */
static void
add_local_remote(struct history *history, const char *worktree, const char *url)
{
	scoped_free char *path = path_resolve(worktree,
	    str_starts(url, "file://") ? url + strlen("file://") : url);
	scoped_free char *gitdir = path ? git_find_directory(path) : NULL;

	if (!gitdir && !(path && git_is_directory(path)))
		return;
	struct history *remote = get_history_of(gitdir ? gitdir : path);
	if (remote == history)
		return;
	scan_refs(remote);
	git_store_add_repository(history->store, remote->directory);
	list_each (commit, remote->commits) {
		if (commit->origin == ORIGIN_USER &&
		    get_commit(history, commit->id)->origin == ORIGIN_COMMAND)
			get_commit(history, commit->id)->origin =
			    ORIGIN_UNKNOWN;
		if (!commit->origin)
			continue;
		set_origin(history, commit->id, commit->origin);
		get_commit(history, commit->id)->is_branch |= commit->is_branch;
	}
}

static void
enqueue_commit(struct history *history, struct commit *commit, enum origin as)
{
	commit->queued_as = as;
	*(history->queue ? &history->queue_end->next_queued : &history->queue) =
	    commit;
	history->queue_end = commit;
}

static void
enqueue_tips(struct history *history, bool include_tags)
{
	list_each (commit, history->commits)
		if (commit->origin >= ORIGIN_USER && !commit->queued_as &&
		    (commit->is_branch || include_tags))
			enqueue_commit(history, commit, commit->origin);
}

/*
 * The commit after `previous`, or the first, in a breadth-first walk. Thousands
 * of tags must not delay recent history, so they join the walk at its end.
 */
static struct commit *
get_next_commit(struct history *history, struct commit *previous)
{
	scoped_strv struct strv parents = {};

	if (!history->queue)
		enqueue_tips(history, false);
	if (!history->queue)
		enqueue_tips(history, true);
	if (!previous)
		return history->queue;
	if (!previous->expanded)
		git_store_get_parents(history->store, previous->id, &parents);
	previous->expanded = true;
	strv_each (id, &parents) {
		struct commit *parent = get_commit(history, id);

		if (!parent->queued_as &&
		    (previous->queued_as == ORIGIN_TRUSTED ||
		        parent->origin != ORIGIN_COMMAND))
			enqueue_commit(history, parent, previous->queued_as);
	}
	if (!previous->next_queued)
		enqueue_tips(history, true);
	return previous->next_queued;
}

/* A path as the repository that holds it knows it. */
struct location {
	struct history *history; /* NULL outside any repository */
	const char *relative_path;
	char *head_id; /* may be NULL */
};

static void
location_free(struct location *location)
{
	free(location->head_id);
}

#define scoped_location __attribute__((cleanup(location_free)))

static struct location
locate_path(const char *path)
{
	scoped_free char *worktree = xstrdup(path);
	scoped_free char *gitdir = NULL;
	scoped_strv struct strv urls = {};

	while (!gitdir && strrchr(worktree, '/') != worktree) {
		*strrchr(worktree, '/') = '\0';
		gitdir = git_find_directory(worktree);
	}
	if (!gitdir)
		return (struct location){};
	struct history *history = get_history_of(gitdir);
	if (!history->store) {
		scan_refs(history);
		history->store = git_store_open();
		git_store_add_repository(history->store, history->directory);
		get_remote_urls(history, &urls);
	}
	strv_each (url, &urls)
		if (!is_network_url(url))
			add_local_remote(history, worktree, url);
	return (struct location){ history, path + strlen(worktree) + 1,
		git_resolve_head(gitdir) };
}

void
history_close_stores(void)
{
	list_each (history, histories)
		git_store_close(&history->store);
}

/* Without a search: by a ref, or since its file is older than any command. */
static bool
is_known_as_trusted(struct history *history, const char *id)
{
	const struct commit *commit = get_commit(history, id);
	struct stat st;

	return commit->queued_as || commit->origin >= ORIGIN_USER ||
	    (git_store_stat_commit(history->store, id, &st) &&
	        writers_began_after(get_ctime_ms(&st)));
}

/* With core.autocrlf, a checkout has CRLF where the blob has LF. */
static bool
matches_blob(const char *id, const struct buf *content)
{
	scoped_buf struct buf normalized = {};

	if (git_id_matches(id, GIT_BLOB, content))
		return true;
	for (size_t i = 0; i < content->len; i++)
		if (content->data[i] != '\r' || content->data[i + 1] != '\n')
			buf_putc(&normalized, content->data[i]);
	return normalized.len != content->len &&
	    git_id_matches(id, GIT_BLOB, &normalized);
}

/* The id of the blob if HEAD has `content` there, else NULL. */
static char *
find_in_head(
    const struct location *location, mode_t mode, const struct buf *content)
{
	char *id = NULL;
	mode_t entry_mode;

	if (location->head_id &&
	    git_store_find_path(location->history->store, location->head_id,
	        location->relative_path, &id, &entry_mode) > 0 &&
	    !((entry_mode & S_IFMT) == (mode & S_IFMT) &&
	        matches_blob(id, content)))
		str_set(&id, NULL);
	return id;
}

static struct search *
get_search(struct history *history, const char *path)
{
	list_each (search, history->searches)
		if (str_eq(search->path, path))
			return search;
	struct search *search = xalloc(sizeof(*search));
	*search =
	    (struct search){ .next = history->searches, .path = xstrdup(path) };
	return history->searches = search;
}

/* False once every trusted commit has been searched. */
static bool
advance_search(struct history *history, struct search *search)
{
	struct commit *commit = get_next_commit(history, search->last);
	scoped_free char *id = NULL;
	mode_t mode;

	if (!commit)
		return false;
	search->last = commit;
	if (git_store_find_path(
	        history->store, commit->id, search->path, &id, &mode) <= 0)
		return true;
	struct strv *ids =
	    S_ISLNK(mode) ? &search->link_ids : &search->file_ids;
	if (!strv_has(ids, id))
		strv_add(ids, id);
	return true;
}

enum answer
history_has_version(
    const char *path, mode_t mode, const struct buf *content, int64_t deadline)
{
	scoped_location struct location location = locate_path(path);
	struct history *history = location.history;

	if (!history)
		return ANSWER_NO;
	scoped_free char *in_head = find_in_head(&location, mode, content);
	if (in_head && is_known_as_trusted(history, location.head_id))
		return ANSWER_YES;
	struct search *search = get_search(history, location.relative_path);
	const struct strv *ids =
	    S_ISLNK(mode) ? &search->link_ids : &search->file_ids;
	/* Some steps are made even if this process was descheduled. */
	for (size_t compared = 0, step = 0;; step++) {
		for (; compared < ids->count; compared++)
			if (matches_blob(ids->at[compared], content))
				return ANSWER_YES;
		if (step >= 16 && now_ms() > deadline)
			return ANSWER_UNDECIDED;
		if (!advance_search(history, search))
			return ANSWER_NO;
	}
}

static bool
lacks_path(const struct location *location, const char *commit_id)
{
	scoped_free char *id = NULL;
	mode_t mode;
	int found = git_store_find_path(location->history->store, commit_id,
	    location->relative_path, &id, &mode);

	return found == 0 || (found > 0 && S_ISDIR(mode));
}

static bool
base_lacks_path(const struct location *location)
{
	scoped_strv struct strv ids = {};

	strv_add(&ids, location->head_id);
	for (size_t i = 0; i < ids.count && i < BASE_DISTANCE_MAX; i++)
		if (!is_known_as_trusted(location->history, ids.at[i]))
			git_store_get_parents(
			    location->history->store, ids.at[i], &ids);
		else if (lacks_path(location, ids.at[i]))
			return true;
	return false;
}

enum answer
history_lacks_path(const char *path, int64_t deadline)
{
	scoped_location struct location location = locate_path(path);
	struct history *history = location.history;

	if (!location.head_id || !lacks_path(&location, location.head_id))
		return ANSWER_NO;
	if (base_lacks_path(&location))
		return ANSWER_YES;
	/* HEAD may be an ancestor of a commit that was fetched. */
	struct commit *walked = get_next_commit(history, NULL);
	while (walked && (walked->expanded || now_ms() <= deadline))
		walked = get_next_commit(history, walked);
	return base_lacks_path(&location) ? ANSWER_YES
	    : walked                      ? ANSWER_UNDECIDED
	                                  : ANSWER_NO;
}

bool
history_is_unmodified(const char *path)
{
	scoped_buf struct buf content = {}, blob = {};

	if (buf_load(&content, path, FILE_MAX) < 0)
		return false;
	scoped_location struct location location = locate_path(path);
	scoped_free char *id = find_in_head(&location, S_IFREG, &content);
	return id && git_store_read(location.history->store, id, &blob);
}

void
history_archive(struct archive *archive)
{
	for (struct history **at = &histories;
	    archive_flag(archive, *at != NULL); at = &(*at)->next) {
		struct history *history =
		    *at ? *at : (*at = xalloc(sizeof(*history)));
		const struct commit *commit = history->commits;

		archive_string(archive, &history->directory);
		archive_strv(archive, &history->gitdirs);
		archive_value(archive, history->cloning);
		for (; archive_flag(archive, commit != NULL);
		    commit = commit ? commit->next : NULL) {
			scoped_free char *id =
			    commit ? xstrdup(commit->id) : NULL;

			archive_string(archive, &id);
			archive_value(archive, get_commit(history, id)->origin);
			archive_value(
			    archive, get_commit(history, id)->is_branch);
		}
		history->dirty = true;
	}
}
