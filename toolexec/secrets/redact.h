/*
 * redact.h - copy a configuration file without its secrets.
 *
 * Runs in:   secrets.
 * Distrusts: the file.
 */
#pragma once

#include "lib/mask.h"

#define scoped_redaction __attribute__((cleanup(redaction_free)))

/* Starts zeroed but for `found`. Comments are never copied to `out`. */
struct redaction {
	struct mask_set *found; /* gets the secrets; may be NULL */
	struct buf out;
	bool has_secret;
	struct strv ca_files; /* values of settings that name CA certificates */
	/*
	 * git only, optional: returns the value to write for `key`, which is
	 * lower case and has no subsection, or NULL to keep `value`.
	 */
	char *(*map_value)(void *arg, const char *key, const char *value);
	void *arg;
	const char *directory; /* git only: what "gitdir:./" means, or NULL */
};

/* `text` has LF line endings. Returns false if it does not parse. */
typedef bool redact_fn(struct redaction *r, const char *text);

/* lines.c */
redact_fn redact_assignments; /* .npmrc, Go's env, .pypirc: name=value */
redact_fn redact_yarnrc;      /* name "value" */
redact_fn redact_properties;  /* Java properties */
redact_fn redact_pip;         /* also merges repeated sections and keys */
/* gitconfig.c */
redact_fn redact_git;
/* Appends `text` as a quoted value or subsection. */
void git_append_quoted(struct buf *out, const char *text);
/* markup.c */
redact_fn redact_xml;
redact_fn redact_script; /* Groovy or Kotlin: its string literals */
/* trees.c */
redact_fn redact_toml;
redact_fn redact_yaml;

/* redact.c */
/* text_from_file(), which also takes CR for LF and refuses NUL bytes. */
MUST_CHECK int redact_decode(struct buf *text);
/* The value to write for one setting, or NULL if all of it is a secret. */
char *redact_value(struct redaction *r, const char *name, const char *value);
/* Appends `length` bytes that have no name, less embedded credentials. */
void redact_text(struct redaction *r, const char *text, size_t length);
/* Sets `has_secret` if the comment holds a credential. */
void redact_comment(struct redaction *r, const char *text, size_t length);
void redaction_free(struct redaction *r);
