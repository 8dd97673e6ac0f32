/*
 * saved.h - guarded paths as the user left them.
 *
 * Runs in:   keeper.
 * Distrusts: every guarded file, and the directories above them.
 */
#pragma once

#include <sys/stat.h>

#include "toolexec/keeper/keeper.h"

#define ASIDE ".set-aside"

enum kind { PLAIN, CONFIG, POINTER, SEQUENCER, AUTO_RUN };

enum verdict {
	VERDICT_ACCEPT,
	VERDICT_REFUSE,
	VERDICT_DEFER, /* git may be in the middle of writing it */
};

/* How a check came to a path. */
struct way {
	enum kind kind;
	int depth;
	const char *worktree; /* given for what git may read as configuration */
	const char *source; /* the config that names it, and so frees it too */
	bool live;   /* from a `.git`, which no checkout can bring along */
	bool accept; /* a change is the user's, or was granted */
};

struct saved {
	char *path;
	struct saved *next;
	char *source, *worktree;
	enum kind kind;
	struct stat st;  /* st_mode is 0 if it does not exist */
	struct buf data; /* a file's bytes or a link's target */
	bool met;        /* by the check under way */
	bool live;
	bool settled;       /* old enough for its time to show any change */
	bool top;           /* not merely inside a guarded directory */
	bool born;          /* a call made it, and so may remove it again */
	int64_t checked_ms; /* wall_ms() when the disk last held this version */
	int64_t
	    deferred_ms; /* now_ms() when a change was first deferred, or 0 */
};

/* A version that differs from the saved one, and that a command may have made.
 */
struct change {
	const struct saved *saved;
	const struct way *way;
	const struct stat *st;
	const struct buf
	    *data; /* NULL unless it is a readable file or a link */
	struct suspects suspects;
	int64_t age_ms;   /* since it was first deferred */
	struct buf inert; /* out: what may stay of a refused file */
	bool has_inert;
};

/* The first of the list. */
struct saved *saved_all(void);
struct saved *saved_find(const char *path);
struct saved *saved_find_or_add(const char *path);
/* Ends a check. */
void saved_forget_unmet(void);
/* lstat(2), unlocking what is in the way. st_mode is 0 for a missing path. */
void saved_look(const char *path, struct stat *st);
/* Takes a change or repairs it. True for one that the user stands behind. */
bool saved_update(struct saved *s, const struct way *w, struct check *c);
/* Whether the file on disk may differ from the saved version. */
bool saved_is_stale(struct saved *s);
void saved_archive(struct archive *archive);
/* Whether `s` is this version. */
bool saved_equals(
    const struct saved *s, const struct stat *st, const struct buf *data);

/* repair.c */

enum repair_cause {
	REPAIR_GUARD,
	REPAIR_SEQUENCER,
	REPAIR_AUTO_RUN,
	REPAIR_EDIT_RULE
};

/*
 * Renames `path`, if it exists, to a name ending in ASIDE and, given a mode,
 * puts `data` there. `cause` selects the wording of the report.
 */
void repair_path(const char *path, mode_t mode, const struct buf *data,
    enum repair_cause cause, struct check *c);
/* Whether repair_path() could have given this name. */
bool repair_is_aside(const char *path);
/* Gives the owner access to `dir`, which a command may have taken away. */
void repair_unlock(const char *dir);

/* verdict.c */

enum verdict verdict_for_change(struct change *change, struct check *c);
/* DEFER if a suspect still runs and the change is younger than `limit_ms`. */
enum verdict verdict_defer_for(const struct change *change, int64_t limit_ms);
/* The verdict for an unknown version that may be only partly written. */
enum verdict verdict_for_partial(const struct change *change);

#define HARMLESS_MS \
	2000 /* for a missing or empty file, or a dangling pointer */

/* auto_run.c */

enum verdict auto_run_get_verdict(const struct change *change, struct check *c);
/* Whether a user's grant, or /rewind, covers this auto-run path. */
bool auto_run_is_freed(const char *path, const struct check *c);
/* Records the version that the user wrote or approved. */
void auto_run_note_approved(const struct saved *s);
void auto_run_archive(struct archive *archive);
