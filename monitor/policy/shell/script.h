/*
 * script.h - the commands that a piece of shell text would run.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the text, which the model wrote.
 */
#pragma once

#include "lib/strv.h"

/* In a word, these bytes stand for what only the running shell will know. */
#define HOLE_ANY '\1'  /* any number of words */
#define HOLE_WORD '\2' /* a part of one word */
#define HOLE_GLOB '\3' /* a part of some file names */
#define HOLES "\1\2\3"

/* Redirecting to these touches no file. */
#define SHELL_STREAMS "/dev/null /dev/stdout /dev/stderr"

#define SHELL_TEXT_MAX (128 * KIB)
#define SHELL_DEPTH_MAX 32
#define SHELL_SEGMENTS_MAX 4096
#define SHELL_FILES_MAX 16384
#define SHELL_WORK_MAX (8 * MIB)

/* One simple command, or another way to read one. */
struct segment {
	struct segment *next;
	/* The wrapper that runs it; allowing that allows this. */
	const struct segment *outer;
	struct strv words; /* unquoted, less redirections; never empty */
	char *text;        /* the words between single spaces */
	bool needed;       /* allow must cover it; deny sees every segment */
};

/* Starts zeroed. */
struct script {
	struct segment *segments, *last;
	struct strv reads, writes; /* the files of redirections */
	bool unsure;               /* it may run more than `segments` */
	bool computes;             /* it evaluates the text of variables */
	bool quotes_code;          /* a quoted string holds a substitution */
	size_t count, work;
	int depth;
};

/* Where a piece of text stands. */
struct place {
	const struct segment *outer;
	bool needed;
	bool foreign; /* its shell may not be bash */
};

/* Reads text that bash will run. It never fails: see `unsure`. */
void shell_split(struct script *s, const char *text);
void script_free(struct script *s);

/* The absolute paths that a script names. Starts zeroed. */
struct named {
	struct strv read, changed;
	struct strv maybe; /* operands, which need not be files at all */
	bool cut;          /* there were more than SHELL_FILES_MAX */
};

/* Reads only links. `cwd` has none. */
void script_files(const struct script *s, const char *cwd, struct named *named);
void named_free(struct named *named);

/* Between the syntax in split.c and the wrappers in unwrap.c. */
void shell_parse(struct script *s, const char *text, struct place at);
void shell_command(
    struct script *s, char *const *words, size_t count, struct place at);
/* The length of the variable name at the start of `s`. */
size_t shell_name(const char *s);

/* What the built-in lists say of one segment. */
bool command_only_reads(const struct segment *g);
/* It is a git command that may print or copy the content of stored files. */
bool command_prints_history(const struct segment *g);
/* It may make a git command use another repository than the working
 * directory's. */
bool command_may_change_repository(const struct segment *g);
/* It changes the working directory. */
bool command_moves(const struct segment *g);
/* It only prints or filters, whatever its arguments. */
bool command_is_inert(const struct segment *g);
/* The index of the first word that may name a file it changes; 0 for none. */
size_t command_changes(const struct segment *g);
/* The first words, which "always" may cover; NULL if only all of it will do. */
char *command_prefix(const struct segment *g);
/* Ends with NULL. */
extern const char *const dangerous_commands[];
