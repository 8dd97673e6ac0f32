/*
 * hook.c - run one command hook.
 *
 * Runs in:   toolexec, under the hook's grant.
 * Distrusts: the hook.
 */

#include "lib/glob.h"
#include "lib/hookwire.h"
#include "lib/path.h"
#include "toolexec/tools/ops.h"

/* NULL for shell text. A bare path is relative to the hook's file, if there. */
static cJSON *
argv_of(const cJSON *request)
{
	const cJSON *hook = json_get(request, "hook");
	const cJSON *args = json_get(hook, "args");
	const char *command = json_text(hook, "command");

	if (args) {
		scoped_free char *program = hook_expand(request, command);
		cJSON *argv = json_one(json_s(program));

		json_each (arg, args) {
			scoped_free char *word =
			    hook_expand(request, arg->valuestring);

			json_push(argv, json_s(word));
		}
		return argv;
	}
	if (strpbrk(command, " |&;<>$~\"'`") || !json_str(hook, "dir"))
		return NULL;
	scoped_free char *path = path_join(json_str(hook, "dir"), command);
	/* A missing script of the user's must not be looked for in the project.
	 */
	bool only_there = json_is(hook, "vendor", "grok") &&
	    !json_is(hook, "scope", "project") && strchr(command, '/');
	return only_there || access(path, F_OK) == 0 ? json_one(json_s(path))
	                                             : NULL;
}

static cJSON *
environment(const cJSON *request)
{
	const cJSON *hook = json_get(request, "hook");
	scoped_free char *args = json_print(json_get(hook, "args"));
	scoped_free char *line =
	    xformat("%s %s", json_text(hook, "command"), args);
	cJSON *env = hook_variables(request);

	/* Or `python3 -c "import json"` would run the project's json.py. */
	if (!json_is(hook, "scope", "project") &&
	    !json_get(env, "PYTHONSAFEPATH") &&
	    (glob_text("*python*[ \"]-[cm][ \"']*", line, 0) ||
	        glob_text("*python* - *", line, 0) ||
	        glob_text("*python* <<*", line, 0)))
		json_set(env, "PYTHONSAFEPATH", json_s("1"));
	return env;
}

/*
 * A script often goes on after the sandbox has stopped a step, and exits with 0
 * or 2 as if it had judged. Only the kernel's own words count then, since a
 * guard's reason may name a path too.
 */
static char *
explain_quiet(const char *err)
{
	static const char *const errors[] = { "*: Permission denied",
		"*: Read-only file system", "*: No such file or directory",
		"*: No such file", "*\\[Errno *" };
	scoped_strv struct strv lines = {};
	scoped_buf struct buf kept = {};

	strv_split(&lines, err, "\n");
	strv_each (line, &lines)
		for (size_t i = 0; i < COUNT(errors); i++)
			if (glob_text(errors[i], line, 0))
				buf_printf(&kept, "%s\n", line);
	return kept.len ? executor_explain("", kept.data) : NULL;
}

/* The sandbox's explanation is written for the model; take its two parts. */
static void
blame_sandbox(cJSON *answer, const char *blocked)
{
	const char *advice = strstr(blocked, " If that is needed");
	const char *grant = advice ? strchr(advice, '{') : NULL;

	json_set(answer, "error",
	    json_f("%.*s",
	        (int)(advice ? (size_t)(advice - blocked) : strlen(blocked)),
	        blocked));
	json_set(answer, "grant", grant ? cJSON_Parse(grant) : NULL);
	/* A hook never leaves the sandbox. */
	if (json_get(json_get(answer, "grant"), "unconfined"))
		json_set(answer, "grant", NULL);
}

cJSON *
op_hook(struct request *r)
{
	const cJSON *hook = json_get(r->args, "hook");
	scoped_free char *payload = hook_payload(r->args);
	/* Cursor runs the user's own hooks from their directory. */
	bool at_home = json_is(hook, "vendor", "cursor") &&
	    !json_is(hook, "scope", "project");

	if (!payload)
		return json_failure("it cannot be shown a file over 64 MiB");
	scoped_json cJSON *args = json_obj("shell",
	    json_s(json_text(hook, "command")), "argv", argv_of(r->args),
	    "label", json_f("hook %s", json_text(hook, "name")), "stdin",
	    json_s(payload), "cwd",
	    json_s(at_home ? json_str(hook, "dir") : json_str(r->args, "root")),
	    "env", environment(r->args), "timeoutMs",
	    json_n(json_real(hook, "timeout", 0) * 1000), NULL);
	scoped_json cJSON *ran =
	    op_command(&(struct request){ .args = args, .id = r->id });

	if (json_str(ran, "error"))
		return json_move(&ran);
	if (json_bool(ran, "timedOut", false))
		return json_failure(
		    "it did not finish in %g s", json_real(hook, "timeout", 0));
	if (json_get(ran, "signal"))
		return json_failure("it was killed by signal %d",
		    (int)json_int(ran, "signal", 0));
	int64_t status = json_int(ran, "exit", 1);
	const char *err = json_text(ran, "stderr");
	cJSON *answer =
	    hook_answer(r->args, status, json_text(ran, "stdout"), err);
	scoped_free char *blocked = status && json_get(answer, "error")
	    ? xstrdup(json_str(ran, "blocked"))
	    : explain_quiet(err);
	if (blocked)
		blame_sandbox(answer, blocked);
	return answer;
}
