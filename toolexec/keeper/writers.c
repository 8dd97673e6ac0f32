/*
 * writers.c - know which jobs could have made a change.
 *
 * Runs in:   keeper.
 * Distrusts: the workspace.
 */

#include "lib/glob.h"
#include "lib/path.h"
#include "sandbox/filetime.h"
#include "sandbox/watch.h"
#include "toolexec/keeper/keeper.h"

#define REPEAT_MAX 4 /* repairs of paths that were repaired before */
#define REPEAT_WINDOW_MS 10000
#define REPAIR_MAX 1000

struct file_identity {
	dev_t device;
	ino_t inode;
};

static struct writer *writers;
static struct strv past_roots; /* that removed writers could write */
static int64_t first_started_ms, last_removed_ms;

int64_t
get_ctime_ms(const struct stat *st)
{
	return (int64_t)st->st_ctim.tv_sec * 1000 +
	    st->st_ctim.tv_nsec / 1000000;
}

struct writer *
writers_get_all(void)
{
	return writers;
}

struct writer *
writers_find(int64_t id)
{
	list_each (writer, writers)
		if (writer->id == id)
			return writer;
	return NULL;
}

struct writer *
writers_add(int64_t id, const struct grant *g, struct writer_traits traits)
{
	struct writer *writer = xalloc(sizeof(*writer));

	*writer = (struct writer){ .next = writers,
		.id = id,
		.status = { .traits = traits,
		    .state =
		        traits.long_lived ? WRITER_DETACHED : WRITER_ACTIVE,
		    .started_ms = wall_ms() } };
	strv_extend(&writer->write, &g->write);
	strv_extend(&writer->freed, &g->freed);
	strv_extend(&writer->deny_write, &g->deny_write);
	strv_each (root, &g->write) {
		struct stat st = {};

		stat(root, &st);
		buf_add(&writer->root_identities,
		    &(struct file_identity){ st.st_dev, st.st_ino },
		    sizeof(struct file_identity));
	}
	if (!first_started_ms)
		first_started_ms = writer->status.started_ms;
	return writers = writer;
}

void
writers_remove(struct writer *writer)
{
	strv_each (root, &writer->write)
		if (!strv_has(&past_roots, root))
			strv_add(&past_roots, root);
	last_removed_ms = wall_ms();
	list_remove(writers, writer);
	strv_free(&writer->write);
	strv_free(&writer->freed);
	strv_free(&writer->deny_write);
	strv_free(&writer->blocked);
	strv_free(&writer->repaired);
	buf_free(&writer->root_identities);
	drafts_free(writer->drafts);
	free(writer);
}

void
writers_sample_activity(void)
{
	list_each (writer, writers) {
		struct writer_status *status = &writer->status;

		if (!status->pid || status->traits.stand_in ||
		    status->state == WRITER_ENDED)
			continue;
		uint64_t activity = watch_get_activity(status->pid);
		if (activity != status->activity)
			status->idle_since_ms = wall_ms();
		status->activity = activity;
	}
}

static bool
has_slept_since(const struct writer *writer, int64_t changed_ms)
{
	const struct writer_status *status = &writer->status;

	return status->activity && changed_ms > status->idle_since_ms &&
	    changed_ms <= wall_ms() &&
	    watch_get_activity(status->pid) == status->activity;
}

/* Its grant names inodes, so it cannot write a root that was recreated. */
static bool
can_write(const struct writer *writer, const char *path)
{
	const struct file_identity *identities =
	    (const void *)writer->root_identities.data;

	if (paths_holding(&writer->blocked, path) ||
	    (writer->status.traits.stand_in && guard_is_auto_run(path)))
		return false;
	for (size_t i = 0; i < writer->write.count; i++) {
		const char *root = writer->write.at[i];
		struct stat st;

		if (path_within(path, root) &&
		    (!identities[i].inode ||
		        (stat(root, &st) < 0
		                ? errno != ENOENT
		                : st.st_dev == identities[i].device &&
		                    st.st_ino == identities[i].inode)))
			return true;
	}
	return false;
}

static bool
is_suspect(const struct writer *writer, const char *path, int64_t changed_ms)
{
	return can_write(writer, path) && !has_slept_since(writer, changed_ms);
}

struct suspects
writers_find_suspects(const char *path, int64_t changed_ms)
{
	struct suspects suspects = { .only_git = true, .only_fetch = true };

	list_each (writer, writers) {
		const struct writer_traits *traits = &writer->status.traits;
		enum writer_state state = writer->status.state;

		if (!is_suspect(writer, path, changed_ms))
			continue;
		suspects.count++;
		suspects.running |= state != WRITER_ENDED;
		suspects.may_rebase |= state == WRITER_ACTIVE ||
		    (state == WRITER_DETACHED && traits->names_git);
		suspects.only_git &= traits->only_git;
		suspects.only_fetch &= traits->fetches;
	}
	return suspects;
}

bool
writers_broke_rule(const char *path, int64_t changed_ms)
{
	list_each (writer, writers)
		strv_each (glob, &writer->deny_write)
			if (glob_path(glob, path, GLOB_FOLD) &&
			    is_suspect(writer, path, changed_ms))
				return true;
	return false;
}

bool
writers_were_running(const char *path, int64_t changed_ms)
{
	return changed_ms <= last_removed_ms &&
	    paths_holding(&past_roots, path);
}

/* File times lag behind the clock. */
bool
writers_began_after(int64_t changed_ms)
{
	return !first_started_ms || changed_ms + TICK_MS < first_started_ms;
}

bool
writers_may_have_mapped(const char *path, int64_t changed_ms)
{
	list_each (writer, writers)
		if (changed_ms + TICK_MS >= writer->status.started_ms &&
		    can_write(writer, path))
			return true;
	return false;
}

void
writers_unblock(const char *directory)
{
	list_each (writer, writers) {
		struct strv kept = {};

		if (!writer->status.traits.foreign ||
		    (!strv_has(&writer->blocked, directory) &&
		        !paths_below(&writer->blocked, directory)))
			continue;
		strv_each (path, &writer->blocked)
			if (!path_within(path, directory))
				strv_add(&kept, path);
		strv_free(&writer->blocked);
		writer->blocked = kept;
	}
}

bool
writers_note_replacement(const char *path, bool appeared)
{
	list_each (writer, appeared ? writers : NULL)
		if (strv_has(&writer->blocked, path) &&
		    !writers_find_suspects(path, 0).count)
			return true;
	writers_unblock(path);
	return false;
}

void
writers_unblock_shared(void)
{
	scoped_strv struct strv shared = {};

	list_each (writer, writers)
		strv_each (path, &writer->blocked)
			list_each (
			    other, guard_is_auto_run(path) ? writers : NULL)
				if (other->status.traits.foreign &&
				    other->status.state != WRITER_ENDED &&
				    can_write(other, path))
					strv_add(&shared, path);
	strv_each (path, &shared)
		writers_unblock(path);
}

bool
writers_are_asleep(void)
{
	list_each (writer, writers)
		if (!has_slept_since(writer, wall_ms() - 5 * TICK_MS))
			return false;
	return true;
}

struct writer *
writers_note_repair(const char *path)
{
	struct writer *culprit = NULL;

	list_each (writer, writers) {
		struct writer_status *status = &writer->status;

		if (status->state == WRITER_ENDED || !status->traits.foreign ||
		    status->traits.stand_in ||
		    !is_suspect(writer, path, wall_ms() - 5 * TICK_MS))
			continue;
		if (wall_ms() - status->repaired_ms > REPEAT_WINDOW_MS) {
			strv_free(&writer->repaired);
			status->repeat_count = status->repair_count = 0;
		}
		status->repaired_ms = wall_ms();
		if (strv_has(&writer->repaired, path))
			status->repeat_count++;
		else
			strv_add(&writer->repaired, path);
		if ((++status->repair_count >= REPAIR_MAX ||
		        status->repeat_count >= REPEAT_MAX) &&
		    !culprit)
			culprit = writer;
	}
	/* Of several suspects the newest goes first; that may be enough. */
	list_each (writer, culprit ? writers : NULL)
		writer->status.repaired_ms = 0;
	return culprit;
}

void
writers_archive(struct archive *archive)
{
	for (struct writer **at = &writers; archive_flag(archive, *at != NULL);
	    at = &(*at)->next) {
		struct writer *writer =
		    *at ? *at : (*at = xalloc(sizeof(*writer)));

		archive_value(archive, writer->id);
		archive_value(archive, writer->status);
		archive_strv(archive, &writer->write);
		archive_strv(archive, &writer->freed);
		archive_strv(archive, &writer->deny_write);
		archive_strv(archive, &writer->blocked);
		archive_buf(archive, &writer->root_identities);
		drafts_archive(archive, &writer->drafts);
	}
	archive_strv(archive, &past_roots);
	archive_value(archive, first_started_ms);
	archive_value(archive, last_removed_ms);
}
