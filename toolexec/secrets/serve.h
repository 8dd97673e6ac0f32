/*
 * serve.h - write redacted copies of configuration files, and links to them.
 *
 * Runs in:   secrets.
 * Distrusts: files and links that commands can change.
 */
#pragma once

#include "toolexec/secrets/redact.h"

/* One "serve" request; ops.h describes the lists. */
struct serve_context {
	const char *directory, *home;
	const char *future_cache; /* needs links once it exists; may be NULL */
	struct strv caches, readable, writable;
	struct strv reads; /* files that settings name and commands may read */
	struct strv warnings;
	struct mask_set found;
	cJSON *tools, *inputs;
	char *search_home; /* HOME and XDG_CONFIG_HOME for rg */
	char *write_error;
};

/* The files that one group of variables redirects. */
struct served_tool {
	struct strv names; /* the originals that exist, as tools open them */
	struct strv hidden, clean; /* resolved, with and without secrets */
	/* NAME=value, in which "{}" stands for the command's present value. */
	struct strv env;          /* selects the copies */
	struct strv original_env; /* selects the originals */
	const char
	    *directory; /* `env` is left out if a grant opens part of it */
	bool always;    /* `env` applies even if all is readable */
};

/* Where the copy of the absolute `path` goes. The caller frees it. */
char *serve_get_copy_path(const struct serve_context *c, const char *path);
/*
 * Redacts `path` with `redact` into r->out and its copy, and adds it to `tool`.
 * `r` may be NULL. Returns false if the file does not exist.
 */
bool serve_file(struct serve_context *c, struct served_tool *tool,
    const char *path, redact_fn *redact, struct redaction *r);
/* Adds `tool` to the reply unless it has no files, and frees its lists. */
void serve_finish(struct serve_context *c, struct served_tool *tool);
/* Has the monitor serve again when `path` changes or appears. */
void serve_add_input(struct serve_context *c, const char *path);
/* Whether a command could change what `path` holds or leads to. */
bool serve_is_writable(const struct serve_context *c, const char *path);
/* `value` as an absolute path if it is one or starts with "~/"; else NULL. */
char *serve_expand_path(const struct serve_context *c, const char *value);
/* Lets commands read a path that a setting names. Its resolved name, or NULL.
 */
char *serve_reference(struct serve_context *c, const char *path);

/* A path under `directory` that depends only on `key`. */
char *serve_get_keyed_path(const struct serve_context *c, const char *key);
/* Writes `text` as `name` in a directory of its own, and returns its path. */
char *serve_write(
    struct serve_context *c, const char *name, const char *text, unsigned mode);
/* Makes `parent`/`directory`/`name` a link to `target`; NULL removes a link. */
void serve_link(struct serve_context *c, const char *parent,
    const char *directory, const char *name, const char *target);
/*
 * A directory of links that stands in for `path`: the entries in `copied`, a
 * list that NULL ends, lead to their copies, and readable others to themselves.
 */
char *serve_overlay(
    struct serve_context *c, const char *path, const char *const *copied);
