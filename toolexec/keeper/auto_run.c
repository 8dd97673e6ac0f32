/*
 * auto_run.c - decide which versions of an auto-run file may stay.
 *
 * Runs in:   keeper.
 * Distrusts: every guarded file, and the directories above them.
 */

#include "lib/path.h"
#include "lib/sha256.h"
#include "toolexec/keeper/git/git.h"
#include "toolexec/keeper/saved.h"

#define SEARCH_MS 30 /* that an unverified version may stay */

/* Pairs: a path, and the hash of the version that the user last approved. */
static struct strv approved;
/* "HASH PATH" for each version that was found in a trusted commit. */
static struct strv committed;

static char *
hash_version(mode_t mode, const struct buf *data)
{
	char hash[SHA256_HEX];

	sha256_hex(buf_str(data), data->len, hash);
	return xformat("%o %s", (unsigned)(mode & S_IFMT), hash);
}

void
auto_run_note_approved(const struct saved *s)
{
	scoped_free char *hash = hash_version(s->st.st_mode, &s->data);

	for (size_t i = 0; i < approved.count; i += 2)
		if (str_eq(approved.at[i], s->path)) {
			str_set(&approved.at[i + 1], hash);
			return;
		}
	strv_add(&approved, s->path);
	strv_add(&approved, hash);
}

void
auto_run_archive(struct archive *archive)
{
	archive_strv(archive, &approved);
	archive_strv(archive, &committed);
}

/* Whether `path` configures the opened project, not one nested in it. */
static bool
is_top_level(const char *path, const struct check *c)
{
	const char *name = guard_find_auto_run(path);
	if (!name) /* the target of a link */
		return true;
	scoped_free char *project = xstrndup(path, (size_t)(name - path - 1));

	if (str_ends(project, "/.config")) /* lefthook looks there too */
		*strrchr(project, '/') = '\0';
	return path_within(c->lists->cwd, project) ||
	    strv_has(&c->lists->write, project);
}

/* As after `git stash pop`, or in a nested project that was moved or copied. */
static bool
was_approved(const struct change *change, const struct check *c)
{
	scoped_free char *hash =
	    hash_version(change->st->st_mode, change->data);
	const char *path = change->saved->path;
	const char *name =
	    is_top_level(path, c) ? NULL : guard_find_auto_run(path);

	for (size_t i = 0; i < approved.count; i += 2)
		if (str_eq(approved.at[i + 1], hash) &&
		    (str_eq(approved.at[i], path) ||
		        str_eq(guard_find_auto_run(approved.at[i]), name)))
			return true;
	return false;
}

bool
auto_run_is_freed(const char *path, const struct check *c)
{
	list_each (writer, writers_get_all())
		if (writer->status.traits.restores)
			return true;
	/* A grant for a whole project does not cover its auto-run files. */
	strv_each (freed, &c->freed) {
		const struct saved *s = saved_find(freed);

		if (path_within(path, freed) &&
		    (str_eq(freed, path) || str_eq(freed, "/") ||
		        guard_is_auto_run(freed) || (s && s->kind == AUTO_RUN)))
			return true;
	}
	return false;
}

/* Once HEAD has moved on, finding a version again could take a long search. */
static enum answer
was_committed(const char *path, mode_t mode, const struct buf *data,
    const struct check *c)
{
	scoped_free char *hash = hash_version(mode, data);
	scoped_free char *key = xformat("%s %s", hash, path);

	if (strv_has(&committed, key))
		return ANSWER_YES;
	enum answer answer =
	    history_has_version(path, mode, data, c->search_deadline);
	if (answer == ANSWER_YES)
		strv_add(&committed, key);
	return answer;
}

static enum verdict
get_undecided_verdict(const struct change *change, struct check *c)
{
	bool is_removal = !change->data;
	int64_t limit_ms =
	    change->suspects.only_git || is_removal ? HARMLESS_MS : SEARCH_MS;

	if (change->age_ms >= limit_ms)
		return VERDICT_REFUSE;
	c->undecided = true;
	return VERDICT_DEFER;
}

static bool
is_checking_out(const struct check *c)
{
	scoped_free char *gitdir = git_find_directory(c->lists->cwd);
	scoped_free char *lock =
	    gitdir ? path_join(gitdir, "index.lock") : NULL;

	return lock && access(lock, F_OK) == 0;
}

/* A removal runs nothing, but it drops the project's deny rules and hooks. */
static enum verdict
get_removal_verdict(const struct change *change, struct check *c)
{
	const struct saved *s = change->saved;

	if (!s->st.st_mode || S_ISDIR(s->st.st_mode) || s->born ||
	    !is_top_level(s->path, c))
		return VERDICT_ACCEPT;
	enum answer answer = was_committed(s->path, s->st.st_mode, &s->data, c);
	if (answer == ANSWER_YES)
		answer = history_lacks_path(s->path, c->search_deadline);
	if (answer == ANSWER_YES)
		return VERDICT_ACCEPT;
	/* git moves HEAD only after it has changed every file. */
	if (change->suspects.running)
		return verdict_defer_for(change,
		    change->suspects.only_git || is_checking_out(c)
		        ? INT64_MAX
		        : HARMLESS_MS);
	return answer == ANSWER_NO ? VERDICT_REFUSE
	                           : get_undecided_verdict(change, c);
}

enum verdict
auto_run_get_verdict(const struct change *change, struct check *c)
{
	mode_t mode = change->st->st_mode;

	if (!mode || S_ISDIR(mode))
		return get_removal_verdict(change, c);
	if (!change->data)
		return VERDICT_REFUSE;
	enum answer answer = was_approved(change, c)
	    ? ANSWER_YES
	    : was_committed(change->saved->path, mode, change->data, c);
	if (answer == ANSWER_YES)
		return VERDICT_ACCEPT;
	if (verdict_for_partial(change) == VERDICT_DEFER)
		return VERDICT_DEFER;
	return answer == ANSWER_NO ? VERDICT_REFUSE
	                           : get_undecided_verdict(change, c);
}
