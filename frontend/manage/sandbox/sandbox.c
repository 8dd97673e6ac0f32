/*
 * sandbox.c - read the arguments of `bulkhead sandbox`.
 *
 * Runs in:   manage.
 * Distrusts: nobody.
 */

#include "frontend/manage/sandbox/sandbox.h"

#include <signal.h>

#include "frontend/manage/manage.h"
#include "lib/fiber.h"
#include "monitor/config/cli.h"
#include "monitor/workspace_decide.h"

static int caught;
static bool stop;

void
sandbox_stop(int signo)
{
	caught = signo;
	stop = true;
}

enum host_answer
sandbox_decide_host(struct workspace *w, const char *host)
{
	bool is_denied;
	scoped_free char *source = workspace_find_host_decision(
	    w, jail_get_answers(w->jail), host, &is_denied);

	return !source  ? HOST_UNATTENDED
	    : is_denied ? HOST_REJECTED
	                : HOST_ALLOWED;
}

char *
sandbox_find_unenforced_rule(struct workspace *w)
{
	struct question question = { ACT_SHELL, "run_terminal_command",
		.subject = "bulkhead-probe" };
	struct decision decision;

	workspace_decide(w, &question,
	    &(struct stance){ MODE_BYPASS, .can = CAN_ALL }, &decision);
	char *reason =
	    decision.unenforced_rule ? xstrdup(decision.reason) : NULL;
	decision_free(&decision);
	return reason;
}

/* The value of "NAME VALUE" or "NAME=VALUE" at **cursor, or NULL. */
static const char *
parse_option(char ***cursor, const char *name)
{
	char **arg = *cursor;

	if (str_starts(*arg, name) && (*arg)[strlen(name)] == '=')
		return *arg + strlen(name) + 1;
	return str_eq(*arg, name) && arg[1] ? *++*cursor : NULL;
}

static int
sandbox(int argc, char **argv)
{
	bool check = argc > 1 && str_eq(argv[1], "check"), json = false;
	const char *profile = NULL, *value;
	char **arg = argv + 2;

	if (!check && !(argc > 1 && str_eq(argv[1], "run")))
		return subcommand_misuse("sandbox");
	for (; *arg && (check || (**arg == '-' && !str_eq(*arg, "--")));
	    arg++) {
		if (check && str_eq(*arg, "--json"))
			json = true;
		else if ((value = parse_option(&arg, "--sandbox")))
			profile = value;
		else if ((value = parse_option(&arg, "--allow-host")))
			cli_split(&cli.allow_hosts, value);
		else if (**arg != '-' && !profile)
			profile = *arg;
		else
			return subcommand_misuse("sandbox");
	}
	arg += str_eq(*arg, "--");
	if (!check && !*arg)
		return subcommand_misuse("sandbox");

	loop_signal(SIGINT, sandbox_stop);
	loop_signal(SIGTERM, sandbox_stop);
	loop_signal(SIGHUP, sandbox_stop);
	fiber_obey(&stop);
	int status =
	    check ? sandbox_check(profile, json) : sandbox_run(profile, arg);
	return caught ? 128 + caught : status;
}

SUBCOMMAND(sandbox, "sandbox",
    "check [PROFILE] [--json]\n"
    "run [--sandbox PROFILE] [--allow-host HOST] -- COMMAND [ARG...]",
    "Try to breach the sandbox on this host, or run a command in it.")
