/*
 * lifetime.h - open, change and close sessions.
 *
 * Runs in:   monitor.
 * Distrusts: nobody.
 */
#pragma once

#include "monitor/session/session.h"

struct session_spec {
	struct client *client;
	const char *cwd;    /* unless it is resumed */
	const char *resume; /* a stored session's id */
	bool fork;          /* continue in a copy of it */
	const char *id; /* for a new session or the copy; NULL to make one */
	const char *worktree; /* work in a new one; "" for any name */
	const cJSON *options; /* see struct session */
	/* A subagent shares its parent's workspace unless `cwd` is given. */
	struct session *parent;
	const cJSON *role;
	const char *model;
};

/* NULL, with *err set, on failure. Awaits. */
struct session *session_open(const struct session_spec *spec, char **err);
/* Stops all its work, awaits that, and frees it. */
void session_close(struct session *s);
/* Puts a fresh conversation, or a copy of this one, behind the same handle. */
MUST_CHECK int session_renew(struct session *s, bool copy, char **err);
/* The top-level session with this handle or id, or NULL. Awaits its opening. */
struct session *session_find(const char *handle);

/* From settings.c. NULL keeps the model or effort as it is. */
MUST_CHECK int session_set_model(
    struct session *s, const char *name, const char *effort, char **err);
/* By name. "plan" starts planning on the user's behalf; others end it. */
MUST_CHECK int session_set_mode(
    struct session *s, const char *name, char **err);
/* Starts planning for "user" or "model", or ends it for NULL. */
MUST_CHECK int session_set_planning(
    struct session *s, const char *who, char **err);
/* "plan", or the name of its permission mode. */
const char *session_mode(const struct session *s);
/* Settles model, mode and role from the flags, config and stored state. */
MUST_CHECK int session_configure(
    struct session *s, const struct session_spec *spec, char **err);

/* From acp/trusting.c: shows what would run. True if the person agrees. */
bool session_ask_trust(struct session *s);

/* From notify.c: commands, status and warnings, once the client has its id. */
void session_announce(struct session *s);
void session_status(struct session *s);
/* A chunk of text: `kind` is agent_message_chunk or the like. */
void session_chunk(struct session *s, const char *kind, const char *text);
