/*
 * cli.h - the command line.
 *
 * Runs in:   monitor and manage.
 * Distrusts: nobody; the user typed it.
 */
#pragma once

#include "lib/strv.h"

enum run_kind { RUN_SCREEN, RUN_HEADLESS, RUN_STDIO, RUN_SERVE, RUN_MANAGE };

/* Strings are NULL and numbers 0 when the flag is absent. */
struct cli {
	enum run_kind kind;
	char **rest; /* RUN_MANAGE: the subcommand and its arguments */
	const char *prompt, *prompt_json, *prompt_file;
	const char *output_format, *json_schema;
	const char *model, *effort, *cwd, *rules, *system_prompt;
	const char *permission_mode, *sandbox, *agent, *agents;
	const char *resume; /* "" for -c or a bare -r */
	const char *session_id;
	const char *worktree, *worktree_ref; /* "" for a bare -w */
	const char *screen_mode, *bind, *secret, *tls_cert, *tls_key;
	struct strv allow, deny, tools, disallowed_tools, plugin_dirs;
	struct strv add_dirs, allow_hosts;
	int64_t max_turns, background_wait;
	double max_budget_usd;
	bool tools_given, always_approve, verbatim, partial_messages;
	bool fork_session, trust, no_project_config, no_plan, no_subagents;
	bool no_web, no_ask_user, no_wait_for_background,
	    accept_unenforced_rules;
	bool dashboard, help, version;
	const char *memory, *xai_url; /* read through config_get() */
};

extern struct cli cli;

/*
 * Fills `cli` and applies --cwd, which for RUN_MANAGE is left to that program.
 * Exits with 2 on misuse. --help and --version are RUN_MANAGE, like every
 * subcommand that runs no session.
 */
void cli_parse(int argc, char **argv);
/* Applies --cwd, or dies. */
void cli_enter(void);
/* Adds the items between commas; one inside parentheses belongs to its item. */
void cli_split(struct strv *list, const char *s);

enum flag_kind {
	FLAG_SWITCH,   /* a bool */
	FLAG_WORD,     /* no argument; stores `value` */
	FLAG_TEXT,     /* a string */
	FLAG_CHOICE,   /* one of the words in `value` */
	FLAG_OPTIONAL, /* a string, "" without one */
	FLAG_LIST,     /* adds each item between commas */
	FLAG_REPEAT,   /* adds the string */
	FLAG_COUNT,    /* a whole number from 1 */
	FLAG_AMOUNT,   /* a number above 0 */
};

struct flag {
	const char *names; /* split by spaces */
	enum flag_kind kind;
	void *field;       /* in `cli`; NULL if the flag has no meaning here */
	const char *value; /* the argument's name in the help */
	const char *help;  /* NULL hides it */
};

/* Those without help come last, and a row without names ends it. */
extern const struct flag cli_flags[];
/* The first words that are not a prompt, split by spaces. */
extern const char cli_subcommands[];
