/*
 * jail.h - one session's sandbox: profile, temp and guards.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the workspace.
 */
#pragma once

#include "monitor/exec/access.h"
#include "sandbox/grant.h"

struct jail;

enum host_answer { HOST_ALLOWED, HOST_REJECTED, HOST_UNATTENDED };

/* What the user answered, and the model was told, in this session. */
struct jail_answers {
	struct strv allowed_hosts, rejected_hosts; /* "host:port" */
	struct strv accepted_rules; /* deny globs that need not bind commands */
	struct strv located_files; /* in /tmp; a result gave their host paths */
	bool is_asking_host, is_asking_path; /* a question is open */
};

struct jail_spec {
	const char *cwd, *root; /* resolved; `root` is the git root or `cwd` */
	const char
	    *checkout; /* for a worktree, `cwd` in its checkout; or NULL */
	const char *session; /* borrowed, since /new changes it; or NULL */
	const char *profile; /* NULL for the configured one */
	const cJSON *found;  /* discovery: project profiles, scripts to guard */
	/* A subagent keeps its project profile, whatever its worktree says. */
	struct jail *parent;
	bool trusted;
	/*
	 * Decides whether `requester`, a command, hook or server, may reach
	 * "host:port", and asks the user at most once a session. Runs in a
	 * fiber. May be NULL.
	 */
	enum host_answer (*ask_host)(
	    void *arg, const char *host, const char *requester);
	/* Shows the user a notice. Does not await. May be NULL. */
	void (*notify)(void *arg, const char *text);
	void *arg;
};

/* Cheap: what is slow waits for jail_prepare() or the first job. May await. */
struct jail *jail_open(const struct jail_spec *spec, char **err);
/* Gets ready for the first call, without waiting. Call as the model thinks. */
void jail_prepare(struct jail *j);
/* Ends its jobs and removes its temp. Clears the handle. */
void jail_close(struct jail **j);

/* Takes `scripts` and `readable` from a new discovery. The profile stays. */
void jail_refresh(struct jail *j, const cJSON *found, bool trusted);
/* Whether a resolved path is a credential store or bulkhead's private state. */
bool jail_secret(const char *path);

const char *jail_profile(const struct jail *j);
/* Whether a person may widen a grant: the profile and the pin allow it. */
bool jail_can_widen(const struct jail *j);
/* Why the profile forbids reading or writing a resolved path, or NULL. */
char *jail_forbids(const struct jail *j, const char *path, bool write);
/* What the profile allows at most, deny globs included; borrowed. */
const struct grant *jail_ceiling(const struct jail *j);
/* Whether commands get namespaces on this host. May await. */
bool jail_isolated(struct jail *j);
/* Whether web tools may reach `host` under this profile. */
bool jail_reaches(const struct jail *j, const char *host);
/* The session's private temp directory, as executors see it. */
const char *jail_temp(struct jail *j);
/*
 * Where the host has `path`, which tools see in the private /tmp; else NULL.
 * The caller frees it.
 */
char *jail_locate_temp_file(const struct jail *j, const char *path);
struct jail_answers *jail_get_answers(struct jail *j);
/* Whether the profile reaches only hosts that the user allows, as project does.
 */
bool jail_asks_for_hosts(const struct jail *j);
/* Whether --allow-host or network.allowed_hosts names this "host:port". */
bool jail_host_is_configured(const struct jail *j, const char *host);
/*
 * Whether one of the `patterns` names this "host:port". All spellings of
 * loopback are one host, and no wildcard matches it or an address.
 */
bool jail_host_matches(const struct strv *patterns, const char *host);

/* Whether a resolved, existing path becomes readable once the user approves.
 * May await. */
bool jail_needs_read_approval(struct jail *j, const char *path);
/* Whether a resolved directory is too general to grant along with a file in it.
 */
bool jail_is_broad_directory(const char *path);
/* Adds the directories in which commands can make links. */
void jail_list_writable(const struct jail *j, struct strv *paths);
/* Whether a link that commands can change decides where `name` leads. */
bool jail_is_redirected(const struct jail *j, const char *name);
/* Makes `name`, under `base` or "~/", readable until the session ends. */
MUST_CHECK int jail_add_read(
    struct jail *j, const char *base, const char *name, char **err);
/* Replaces the readable paths that come from remembered approvals. */
void jail_set_remembered_reads(struct jail *j, const struct strv *paths);
const struct strv *jail_get_added_reads(const struct jail *j);

/* For the system prompt and `inspect`: what the profile reads, writes and
 * reaches. */
char *jail_summary(const struct jail *j);
/* The same for a command with this access, given the `hosts` allowed so far. */
char *jail_describe_command(
    const struct jail *j, const struct access *a, const struct strv *hosts);
/* Adds the host patterns of the profile, the settings and --allow-host. */
void jail_list_configured_hosts(const struct jail *j, struct strv *hosts);
/* What was repaired or refused since the last call, or NULL. May await. */
char *jail_report(struct jail *j);
/* Adds a line to that report. */
PRINTF(2, 3) void jail_add_report(struct jail *j, const char *fmt, ...);
