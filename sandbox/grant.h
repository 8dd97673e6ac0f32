/*
 * grant.h - all that one executor may do.
 *
 * Runs in:   monitor and executors.
 * Distrusts: nobody; the monitor makes it.
 */
#pragma once

#include "lib/json.h"

enum grant_net {
	NET_NONE,    /* nothing, not even the session's loopback */
	NET_SESSION, /* the session's own loopback; the rest via netproxy */
	NET_PROXY,   /* only `port` on the host's loopback */
	NET_HOST,    /* the host's network */
};

/*
 * Paths are absolute and resolved, cover all below them and need not exist.
 * Among `read`, `write` and `hide` the longest match decides, and `hide` wins a
 * tie. The harmless devices of grant_devices are always usable.
 */
struct grant {
	struct strv read, write; /* writing implies reading */
	struct strv hide;        /* neither read nor written */
	struct strv readonly;    /* never written */
	struct strv deny;        /* globs of lib/glob.h, as strong as `hide` */
	struct strv deny_write;  /* globs whose matches are read-only */
	/*
	 * From the keeper's index. Inside a writable tree only mounts can
	 * enforce these; other hosts leave them to rules and to repair.
	 */
	struct strv mask;    /* what matches `deny` now */
	struct strv spared;  /* what is shown again inside a masked directory */
	struct strv guard;   /* what git or a shell would run; not written */
	struct strv watched; /* guarded too, but only by repair */
	struct strv drafts;  /* pairs: a guard, and a link to mount over it */
	struct strv freed;   /* opened by a person, and so not guarded */
	struct strv sockets; /* Unix sockets that it may connect to */
	struct strv run;     /* the only programs, unless `exec` */
	struct strv env;     /* NAME=value; all of it */
	struct strv programs;     /* NAME=path, for bash, git and rg */
	struct strv withheld;     /* names of variables, for explanations */
	struct strv temp_aliases; /* directories that mounts map to the temp */
	char *cwd;
	char *temp; /* the session's; writable, and /tmp where mounts allow */
	enum grant_net net;
	int port;
	int network_fd; /* NET_SESSION: the broker's socket to netproxy; not
	                   owned */
	int64_t processes, file_size; /* limits; 0 for none */
	int64_t memory_limit;         /* bytes; 0 derives it from the host's */
	bool exec;                    /* may run all that it can read */
	bool foreign;   /* runs code that is not ours: a shell or a server */
	bool drafting;  /* it should get `drafts` of git's configs */
	bool installer; /* root keeps what package managers need */
	bool can_widen; /* a person could approve more; for explanations */
	bool lenient;   /* our own code may run on a host that cannot confine */
	bool unconfined; /* only `env`, `programs` and `cwd` apply */
};

/* NULL ends it. */
extern const char *const grant_devices[];

/* The members keep their names. */
NEVER_NULL cJSON *grant_json(const struct grant *g);
void grant_read(struct grant *g, const cJSON *object);
void grant_free(struct grant *g);

/* These judge a resolved path as the kernel will. */
bool grant_hides(const struct grant *g, const char *path);
bool grant_reads(const struct grant *g, const char *path);
bool grant_writes(const struct grant *g, const char *path);

/* The longest of `dirs` that is or holds `path`, or NULL. */
const char *paths_holding(const struct strv *dirs, const char *path);
/* One of `paths` that lies strictly below `dir`, or NULL. */
const char *paths_below(const struct strv *paths, const char *dir);
