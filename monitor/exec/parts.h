/*
 * parts.h - what the parts of a jail share.
 *
 * Runs in:   monitor and manage.
 * Distrusts: nobody.
 */
#pragma once

#include "lib/chan.h"
#include "monitor/exec/environ.h"
#include "monitor/exec/job.h"
#include "monitor/exec/keeper.h"
#include "monitor/exec/net.h"
#include "monitor/exec/proxy.h"
#include "monitor/exec/spawn.h"
#include "monitor/exec/tool_config.h"
#include "sandbox/grant.h"

/* In order of what they allow; READ_ONLY and its neighbours cannot be compared.
 */
enum base { OFF, DEVBOX, WORKSPACE, PROJECT, READ_ONLY, STRICT, BASES };

struct profile {
	char *name;
	enum base base;
	struct strv read_only, read_write, deny, domains;
	cJSON *table; /* if it is the project's */
	bool offline; /* but for `domains` */
	bool fixed;   /* not even a person widens it */
};

struct zygote {
	struct jail *jail;
	struct child *child;
	struct chan *chan;
	int spare; /* the socket of a forked executor, or 0 */
	uint32_t spare_id;
	bool ready, isolated;
};

struct jail {
	struct jail_spec spec; /* its strings are the three below */
	char *cwd, *root;
	const char *session;
	struct profile profile;
	struct grant ceiling; /* what the profile allows at most */
	struct strv trees;    /* the writable ones that may hold repositories */
	struct strv scripts, readable;
	struct strv toolchains, toolchain_settings;
	/* Also in `ceiling.read`: `session_reads` and remembered
	 * paths. */
	struct strv added_reads;
	struct strv session_reads;
	struct jail_answers answers;
	char *temp, *cache;
	struct zygote files, commands;
	struct job *jobs, *keeper;
	struct job *stand_in; /* an idle writer in the parent's jail */
	int lifeline[2]; /* tells the keeper when all commands have ended */
	bool unchecked;  /* something wrote since the keeper last looked */
	bool paused;     /* no job may write the workspace */
	struct watch *timer;
	/* Each is owned by its module, and NULL until that needs it. */
	struct jail_network *network;
	struct jail_guard *guard;
	struct jail_secrets *secrets;
	struct buf report;
};

struct job {
	struct job *next;
	struct jail *jail;     /* NULL once that has closed */
	struct zygote *zygote; /* it was forked by this, as `id` */
	uint32_t id;
	struct child *child; /* or else it was spawned */
	struct chan *chan;   /* NULL once it has ended */
	struct pending *pending;
	uint32_t last_request;
	int users;
	struct strv freed; /* what a person opened to it */
	bool writer;
	bool pausable, paused;
	int pause_pending;
	struct job_network *network; /* owned by proxy.c; may be NULL */
};

/* jail.c */
/* Whether commands with mounts find `path` in the temp, not on the host. */
bool jail_in_temp(const struct jail *j, const char *path);
/* Whether the session's temp has a file for `path`, which is in /tmp or
 * /var/tmp. */
bool jail_temp_has_file(const struct jail *j, const char *path);

/* profile.c */
MUST_CHECK int profile_load(
    struct profile *p, const struct jail_spec *spec, char **err);
void profile_free(struct profile *p);
/* Whether reads and variables are allowlists, as under project and strict. */
bool profile_uses_allowlist(const struct profile *p);

/* hosts.c */
/* Refuses a malformed host pattern, and --allow-host under a blocked network.
 */
MUST_CHECK int jail_check_configured_hosts(const struct jail *j, char **err);

/* reads.c */
/* Adds the paths of --add-dir, sandbox.add_dirs and the parent's jail. */
MUST_CHECK int jail_add_initial_reads(
    struct jail *j, const struct jail *parent, char **err);

/* system_files.c */
/* Takes milliseconds the first time, and nothing afterwards. */
void system_files_scan(void);
/* Adds the private paths among system files and toolchains that `j` must hide.
 */
void system_files_hide(const struct jail *j, struct strv *hidden);
/* Whether one of those paths is or holds `path`. */
bool system_files_is_hidden(const struct jail *j, const char *path);

/* toolchains.c */
/* Adds the directories of the user's toolchains, ignoring links in `workspace`.
 */
void toolchains_find(struct strv *paths, const struct strv *workspace);
/* Adds the files in those `toolchains` that hold the user's own settings. */
void toolchains_find_private(struct strv *paths, const struct strv *toolchains);

/* places.c */
enum place {
	PLACES_SYSTEM,   /* what any program needs to start */
	PLACES_STRICT,   /* what the rest of a build needs */
	PLACES_PRIVATE,  /* bulkhead's own secrets */
	PLACES_SECRET,   /* credential stores */
	PLACES_START_UP, /* what runs unasked later */
	PLACES_CACHES,   /* the user's real package caches */
	PLACES
};
/* Resolved once; they need not exist. */
const struct strv *places(enum place which);
/* Adds `name`, resolved under `base`; it may start with "~/". */
void place_add(struct strv *to, const char *base, const char *name);
/* In $HOME or above it, all that the user owns would be at stake. */
bool place_too_wide(const char *dir);
/* Whether a link in one of the `trees` decides where that name leads. */
bool place_redirected(
    const struct strv *trees, const char *base, const char *name);

/* compile.c */
/* Fills `g`; *light says that Landlock alone serves it. `j` may be NULL. */
MUST_CHECK int grant_compile(struct jail *j, const struct access *a,
    struct grant *g, bool *light, char **err);

/* zygotes.c */
/* Starts it if need be, and has it keep an executor ready. */
MUST_CHECK int zygote_warm(struct zygote *z, char **err);
/* Awaits its first word: whether commands get namespaces. */
bool zygote_isolated(struct zygote *z);
/* The socket of a new executor, or a negative errno. */
int zygote_take(
    struct zygote *z, const char *program, uint32_t *id, char **err);
void zygote_end(struct zygote *z);

/* job.c */
/* Spawns an executor; `fd`, unless 0, becomes its DIALER_FD. */
struct job *job_spawn(
    const char *program, const struct grant *g, int ending, int fd, char **err);
/* job_call() that does not wait, and drops the reply. */
void job_post(struct job *job, cJSON *request, job_event_fn *fn, void *arg);
/* Ends what the job runs; its handle stays valid. */
void job_stop(struct job *job);
