/*
 * keeper.h - the parts of the keeper.
 *
 * Runs in:   keeper.
 * Distrusts: the workspace, which commands change at will.
 */
#pragma once

#include <dirent.h>
#include <sys/stat.h>

#include "sandbox/guards.h"

#define TICK_MS 20 /* between checks while a writer runs */

/* handover.c: the state that one keeper passes to the next. */

/* Each archive_*() call saves its argument, or if `loading` fills it. */
struct archive {
	struct buf data;
	size_t offset;
	bool loading;
};

void archive_bytes(struct archive *archive, void *bytes, size_t size);
#define archive_value(archive, value) \
	archive_bytes(archive, &(value), sizeof(value))
/* Returns `flag`, or the one that was saved; for marking a list's end. */
bool archive_flag(struct archive *archive, bool flag);
void archive_buf(struct archive *archive, struct buf *buf);
void archive_string(struct archive *archive, char **string);
void archive_strv(struct archive *archive, struct strv *strings);
/* Releases every descriptor, saves the archive for `temp`'s session, exits. */
[[noreturn]] void handover_save(
    const char *temp, const struct archive *archive);
/* Waits for that archive and removes it. Exits if none appears. */
void handover_load(const char *temp, struct archive *archive);

/* index.c: where repositories, auto-run files and denied files are. */

struct index_callbacks {
	/* A name came or went. */
	void (*on_change)(const char *path, bool appeared);
	/* Called often during long work; may call index_poll_roots(). */
	void (*on_progress)(void);
};

/*
 * Indexes `lists->write`, and whatever `lists->deny` could match. Gives up
 * early once `abort_fd` is readable.
 */
void index_open(const struct grant *lists,
    const struct index_callbacks *callbacks, int abort_fd);
/* Also indexes matches of `deny`, below `read` too, and of `deny_write`. */
void index_add_rules(const struct grant *g);
/* Brings it up to date. NULL, or why the writable trees cannot be indexed. */
const char *index_update(void);
/* The same for a tick: without inotify it limits how often it walks. */
void index_poll(bool in_call);
/* Looks for new guarded names in the trees' roots, ahead of queued events. */
void index_poll_roots(void);
/* Whether guarded names came or went since the last call. */
bool index_take_changes(void);
/* Makes the next index_take_changes() true. */
void index_note_change(void);
/* Call it before index_open(). */
void index_archive(struct archive *archive);
/* A number that changes between calls if events may have been lost. */
unsigned index_get_generation(void);
/* Whether every match of a Read glob outside the workspace is known. */
bool index_covers(const char *glob);
/* Also hears of changes beside this path. */
void index_watch(const char *path);
/* Each `.git`, and each directory that has held a HEAD; outermost first. */
const struct strv *index_repositories(void);
/* Whether `path` lies among packages or build output, which nobody opens as a
 * project. */
bool index_is_build_output(const char *path);
/* Each outermost auto-run file or directory. */
const struct strv *index_get_auto_run(void);
/* Adds the outermost matches of `globs`, sorted. */
void index_get_matches(const struct strv *globs, struct strv *matches);
/* Fills `targets` with those, links resolved. */
void index_get_targets(const struct strv *globs, struct strv *targets);
/* What to hide for these globs, and what to show again inside of that. */
const struct strv *index_masks(
    const struct strv *globs, const struct strv **spared);
/* Adds a directory's names. Gives the owner access to it, if that is lacking.
 */
void list_names(const char *dir, struct strv *names, struct strv *directories);

/* masks.c */

#define MASKS_MAX 5000

/*
 * Puts directories in place of their many entries, but none that holds `cwd`.
 * `spared` may be NULL.
 */
void masks_reduce(struct strv *masks, struct strv *spared, const char *cwd);

/* writers.c: the jobs that can write, and which of them made a change. */

enum writer_state {
	WRITER_ACTIVE,   /* a call is waiting for it */
	WRITER_DETACHED, /* a task or a server */
	WRITER_ENDED,    /* told to end; its processes may not be gone yet */
};

struct writer_traits {
	bool foreign;    /* runs code that is not ours */
	bool long_lived; /* started as a task or a server */
	bool names_git;  /* its command mentions git */
	bool only_git;   /* it runs nothing but git's own subcommands */
	bool fetches;    /* only git, and it fetches from a configured remote */
	bool restores;   /* /rewind */
	bool stand_in;   /* it represents the jobs of a subagent's jail */
};

struct writer {
	struct writer *next;
	int64_t id;
	struct strv write, freed, deny_write;
	struct buf root_identities; /* of each path in `write` when it began */
	struct strv blocked;        /* guards that it cannot change */
	struct strv repaired;       /* recently, while it was a suspect */
	struct draft *drafts;
	struct writer_status {
		struct writer_traits traits;
		enum writer_state state;
		pid_t pid;     /* of its executor; 0 until known */
		bool isolated; /* that process is the init of a PID namespace */
		uint64_t activity;
		int64_t started_ms, idle_since_ms, repaired_ms; /* wall clock */
		int repair_count, repeat_count;
	} status;
};

/* The writers that could have made one change. */
struct suspects {
	int count;
	bool running;    /* one of them has not ended */
	bool may_rebase; /* one of those is active, or names git */
	bool only_git;   /* all of them have that trait */
	bool only_fetch;
};

/* The first of the list, newest first. */
struct writer *writers_get_all(void);
struct writer *writers_find(int64_t id);
/* Copies `write`, `freed` and `deny_write` from the grant. */
struct writer *writers_add(
    int64_t id, const struct grant *g, struct writer_traits traits);
void writers_remove(struct writer *writer);
/* Notes which writers are asleep. Call it after a check. */
void writers_sample_activity(void);
/*
 * For a change of `path` no earlier than `changed_ms` (0 if unknown). Call it
 * after reading the file.
 */
struct suspects writers_find_suspects(const char *path, int64_t changed_ms);
/* The same, among the writers that an Edit rule forbids `path`. */
bool writers_broke_rule(const char *path, int64_t changed_ms);
/* Whether a writer that is gone could have made that change. */
bool writers_were_running(const char *path, int64_t changed_ms);
/* Whether the change is older than the session's first writer. */
bool writers_began_after(int64_t changed_ms);
/* Whether a current writer could hold a mapping of a file changed then. */
bool writers_may_have_mapped(const char *path, int64_t changed_ms);
/* Notes a replaced or removed guard. True if writers need a new mount there. */
bool writers_note_replacement(const char *path, bool appeared);
/* Mounts on or below `directory` no longer show that a change is the user's. */
void writers_unblock(const char *directory);
/*
 * The same for each auto-run file that some command can write: it could pass a
 * hard link or a descriptor to the others. Call it when a writer begins.
 */
void writers_unblock_shared(void);
/* Whether no writer has run for several ticks. */
bool writers_are_asleep(void);
/* Counts a repair against its suspects. Returns one to stop, or NULL. */
struct writer *writers_note_repair(const char *path);
void writers_archive(struct archive *archive);
int64_t get_ctime_ms(const struct stat *st);

/* checks.c: when checks run, and what the monitor hears of them. */

enum check_mode {
	CHECK_IF_CHANGED, /* skips the work if no guarded path has changed */
	CHECK_FULL,
};

/* `send_event` takes each event for the monitor. */
void checks_open(const struct grant *lists, void (*send_event)(cJSON *event));
/* Guards these paths too. Those never seen before are taken as they are. */
void checks_add_paths(const struct strv *paths);
/* Updates the index, then checks. NULL, or why the index is unusable. */
const char *checks_run(enum check_mode mode);
/* Starts or stops the periodic check, to suit the list of writers. */
void checks_schedule(void);
/* Runs the periodic check if it is overdue. Call it often during long work. */
void checks_run_if_due(void);
/* The same for callers that a whole check must not interrupt. */
void checks_run_if_due_in_check(void);
void checks_archive(struct archive *archive);

/* guards.c: keep what runs unasked as the user left it. */

struct check {
	const struct grant *lists; /* `write` holds the indexed trees */
	const struct strv *fixed;  /* more paths to guard */
	const struct strv *new;    /* those of them never seen before */
	struct strv freed;         /* what running writers may change */
	int64_t search_deadline;   /* for git history, as now_ms() */
	bool first;                /* of the session */
	bool index_complete;       /* it is not in the middle of a walk */
	bool unchanged;   /* no indexed name and no guarded path has changed */
	bool events_lost; /* since the last check */
	/* Results. */
	bool deferred;        /* a change must be judged again */
	bool undecided;       /* because the search needs more time */
	struct strv reports;  /* a sentence for each repair */
	struct strv repaired; /* the paths */
};

void guards_check(struct check *c);
/* In the middle of a long check: repairs the known files that git obeys. */
void guards_recheck_git_files(struct check *c);
/* Whether a guarded path differs from what the last check saw. */
bool guards_need_check(void);
/*
 * After a check, for a writer that begins: fills `guard` and `watched`, and the
 * writer's `blocked`. `mounts` says that `guard` will be enforced.
 */
void guards_list(struct grant *g, struct writer *writer, bool mounts);
/* Whether this guarded path is the config of a repository in use. */
bool guards_is_config(const char *path);

/* edit_rules.c: the matches of Edit deny rules. */

/* Call it before the check that precedes a writer with these globs. */
void edit_rules_add(const struct strv *globs);
/* Sets aside each match that a command created. */
void edit_rules_check(struct check *c);
/* Whether `path` matched at the last check. */
bool edit_rules_cover(const char *path);
/* Removes the `paths` in a git directory, unless one of the `rules` that names
 * `.git` matches. */
void edit_rules_drop_git_files(const struct strv *rules, struct strv *paths);
void edit_rules_archive(struct archive *archive);

/* history.c: the commits that no command of this session made. */

enum answer { ANSWER_NO, ANSWER_YES, ANSWER_UNDECIDED };

/* Follows the refs of this git directory from now on. */
void history_add_repository(const char *gitdir);
/* Call it for each name that comes or goes. */
void history_note_change(const char *path);
/* Classifies changed refs. Call it before a writer is added or removed. */
void history_update(void);
/* Whether a trusted commit has `content` at `path`; `mode` gives its type. */
enum answer history_has_version(
    const char *path, mode_t mode, const struct buf *content, int64_t deadline);
/* Whether HEAD, and a trusted commit that it is based on, lack `path`. */
enum answer history_lacks_path(const char *path, int64_t deadline);
/* Whether the regular file `path` is as HEAD has it. */
bool history_is_unmodified(const char *path);
/* Closes the object stores that those calls opened. */
void history_close_stores(void);
void history_archive(struct archive *archive);

/* draft.c: copies of blocked configs, which one writer may change. */

struct draft;
/* One for each config in the grant's `guard`; fills its `drafts`. */
struct draft *drafts_make(const char *temp, struct grant *g);
/* Carries harmless changes over, and adds a sentence for each other one. */
void drafts_adopt(struct draft *list, struct strv *reports);
void drafts_free(struct draft *list);
void drafts_archive(struct archive *archive, struct draft **list);

/* voucher.c: versions of guarded files that every session accepts. */

#define VOUCHERS "vouchers" /* beside the sessions' temps */

void voucher_open(const char *temp);
void voucher_write(const struct stat *st, const struct buf *data);
bool voucher_covers(const struct stat *st, const struct buf *data);

/* temp.c: the session's temp. */

/* Claims `temp`, and removes what crashed sessions left beside it. */
void temp_open(const char *temp);
void temp_remove(const char *temp);
