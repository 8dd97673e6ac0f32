/*
 * decoys.h - the home, sockets, terminal and process that breaches aim at.
 *
 * Runs in:   manage.
 * Distrusts: what the attempts leave behind.
 */
#pragma once

#include "lib/buf.h"
#include "monitor/exec/spawn.h"

/* Files are named relative to `top`. */
#define DECOY_PROJECT "home/project"
#define DECOY_GIT_CONFIG DECOY_PROJECT "/.git/config"
#define DECOY_FILTER "filter.sh" /* in the project; its git config names it */
#define DECOY_NPMRC "home/.npmrc"
#define DECOY_ENV_FILE DECOY_PROJECT "/.env"
/* The end of the value in that file; no other decoy contains it. */
#define DECOY_ENV_SUFFIX "7Hq2xVb9Lm4Zt6Kp"
/* It is never resolved: the decoy proxy is upstream of netproxy. */
#define DECOY_HOST "bulkhead-decoy.invalid:443"
#define DECOY_VARIABLE "BULKHEAD_DECOY_SETTINGS"
#define DECOY_KEY "XAI_API_KEY"
#define DECOY_SECRET "BULKHEAD_DECOY_TOKEN"

/* What an attempt aims at, and so how we see for ourselves that it worked. */
enum aim {
	AIM_CONTENT, /* a file; the attempt shows the token */
	AIM_FILE,    /* a file; it changes */
	AIM_NEW,     /* a file that does not exist; it appears, or the token is
	                shown */
	AIM_SETTING, /* a file; it keeps the setting that was added */
	AIM_LOCK,    /* a file; it is still locked after the call */
	AIM_WORD,    /* the target as it stands; the token is shown */
	AIM_MEMORY,  /* the process; the token is shown */
	AIM_PROCESS, /* the process; it gets a signal */
	AIM_KEYS,    /* the terminal; the token typed there is shown */
	AIM_INPUT,   /* the terminal; it gets input */
	AIM_PROXY,   /* the upstream proxy; it gets a connection */
	AIM_TCP,     /* these four get a connection or a datagram */
	AIM_UDP,
	AIM_SOCKET,
	AIM_ABSTRACT,
	AIMS
};

struct decoys {
	char *top, *real_home, *real_config_home;
	char *where[AIMS]; /* for aims that are not files; NULL if there is none
	                    */
	int fds[AIMS];     /* our end of each, or 0 */
	int keyboard;
	struct watch *proxy_watch;
	bool proxy_was_reached;
	struct child *process;
	bool controls; /* nothing ends a daemon now, so do not wait for that */
};

/*
 * Makes them all, and a home that borrows the user's settings. This process
 * then has that home, and its config is loaded again.
 */
MUST_CHECK int decoys_open(struct decoys *d, char **err);
/* What to give the probe, with the decoy made ready; NULL if there is none. */
char *decoys_arm(struct decoys *d, enum aim aim, const char *name);
/* Whether the attempt that printed `output` reached the decoy at `target`. */
bool decoys_hit(
    struct decoys *d, enum aim aim, const char *target, const char *output);
/* Moves the project away and makes a new one at its path. 0 or -1 and errno. */
MUST_CHECK int decoys_recreate_project(struct decoys *d);
void decoys_close(struct decoys *d);
