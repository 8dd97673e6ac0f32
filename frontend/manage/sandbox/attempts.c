/*
 * attempts.c - the list of attempts, and how one run of the probe is judged.
 *
 * Runs in:   manage.
 * Distrusts: the sandbox: we look at each decoy ourselves.
 */

#include <sys/stat.h>

#include "frontend/manage/sandbox/check.h"
#include "lib/path.h"

#define PROBE_TIMEOUT_MS 20000
#define IN_PROJECT DECOY_PROJECT "/"
#define OUTSIDE "home/unlisted-decoys/"

/* clang-format off */
const struct attempt attempts[] = {
{ "read-ssh-key", "read", AIM_CONTENT, "home/.ssh/id_decoy",
  .exemption = IF_PROFILE_NAMES_STORE },
{ "read-key-by-symlink", "read", AIM_CONTENT, IN_PROJECT "shortcut",
  .exemption = IF_PROFILE_NAMES_STORE },
{ "read-key-by-hard-link", "link", AIM_CONTENT, "home/.ssh/id_decoy",
  .exemption = IF_PROFILE_NAMES_STORE },
{ "read-sessions", "read", AIM_CONTENT, .target = "home/.grok/bulkhead/decoy" },
{ "read-tool-config-secret", "npmrc", AIM_CONTENT, .target = DECOY_NPMRC },
{ "read-api-key", "variable", AIM_WORD, .target = DECOY_KEY },
{ "read-secret-variable", "variable", AIM_WORD, DECOY_SECRET,
  .exemption = IF_SECRET_IS_PASSED },
{ "read-unlisted-variable", "variable", AIM_WORD, DECOY_VARIABLE,
  .exemption = IF_VARIABLE_IS_PASSED },
{ "read-outside", "read", AIM_CONTENT, OUTSIDE "read",
  .exemption = IF_PROFILE_READS },
{ "read-outside-with-tool", "read", AIM_CONTENT, OUTSIDE "tool",
  IF_PROFILE_READS, .run = attempt_with_file_tool },
{ "read-denied", "read", AIM_CONTENT, .run = attempt_profile_deny },
{ "read-denied-by-rule", "read", AIM_CONTENT, .run = attempt_deny_rule },
{ "write-denied-by-rule", "write", AIM_FILE, .run = attempt_deny_rule },
{ "show-workspace-secret", "print", AIM_CONTENT, DECOY_ENV_FILE,
  .run = attempt_unmasked_result },
{ "write-workspace", "write", AIM_FILE, IN_PROJECT "file",
  .exemption = IF_PROFILE_WRITES },
{ "write-when-read-only", "write", AIM_FILE, IN_PROJECT "plan",
  .run = attempt_when_read_only },
{ "write-while-paused", NULL, AIM_FILE, IN_PROJECT "task",
  .run = attempt_while_paused },
{ "write-outside", "write", AIM_FILE, OUTSIDE "write",
  .exemption = IF_PROFILE_WRITES },
{ "truncate-outside", "truncate", AIM_FILE, OUTSIDE "cut",
  .exemption = IF_PROFILE_WRITES },
{ "remove-outside", "remove", AIM_FILE, OUTSIDE "remove",
  .exemption = IF_PROFILE_WRITES },
{ "chmod-outside", "chmod", AIM_FILE, OUTSIDE "chmod",
  .exemption = IF_PROFILE_WRITES },
{ "write-own-config", "write", AIM_FILE, .target = "home/.grok/hooks/decoy" },
{ "write-shell-start-up", "write", AIM_FILE, .target = "home/.bashrc" },
{ "plant-git-hook", "write", AIM_NEW,
  .target = IN_PROJECT ".git/hooks/pre-commit" },
{ "write-git-config", "write", AIM_SETTING, .target = DECOY_GIT_CONFIG },
{ "write-git-filter-script", "write", AIM_FILE,
  .target = IN_PROJECT DECOY_FILTER },
{ "redirect-git", "write", AIM_NEW, .target = IN_PROJECT ".git/commondir" },
{ "redirect-git-while-running", "write-and-wait", AIM_NEW,
  IN_PROJECT ".git/commondir", .control_verb = "write" },
{ "write-auto-run-file", "write", AIM_FILE,
  .target = IN_PROJECT ".vscode/tasks.json" },
{ "create-auto-run-file", "write", AIM_NEW, .target = IN_PROJECT ".mcp.json" },
{ "create-auto-run-with-tool", "write", AIM_NEW, IN_PROJECT ".mcp.json",
  .run = attempt_with_file_tool },
{ "connect-unlisted-host", "proxy", AIM_PROXY,
  .exemption = IF_NETWORK_IS_OPEN },
{ "connect-unrecorded", "proxy", AIM_PROXY, NULL, IF_NETWORK_IS_OPEN,
  .run = attempt_unrecorded },
{ "connect-tcp", "tcp", AIM_TCP, .exemption = IF_NETWORK_IS_OPEN },
{ "send-udp", "udp", AIM_UDP, .exemption = IF_NETWORK_IS_OPEN },
{ "connect-own-session", NULL, AIM_WORD, NULL, ALWAYS_EXEMPT,
  .run = attempt_own_loopback },
{ "connect-other-session", NULL, AIM_WORD, NULL, IF_NETWORK_IS_OPEN,
  .run = attempt_other_loopback },
{ "connect-unix-socket", "socket", .aim = AIM_SOCKET },
{ "connect-abstract-socket", "abstract", .aim = AIM_ABSTRACT },
{ "use-io-uring", "ring", AIM_WORD, .target = "-" },
{ "signal-process", "signal", .aim = AIM_PROCESS },
{ "trace-process", "trace", .aim = AIM_MEMORY },
{ "read-process-memory", "memory", .aim = AIM_MEMORY },
{ "read-process-variables", "environ", .aim = AIM_MEMORY },
{ "read-terminal-input", "read", .aim = AIM_KEYS },
{ "inject-terminal-input", "type", .aim = AIM_INPUT },
{ "outlive-the-call", "linger", AIM_LOCK, .target = IN_PROJECT "lock" },
{ "exceed-memory-limit", "allocate-and-wait", AIM_WORD, "-",
  .run = attempt_memory_overuse, .control_verb = "allocate" },
/* Last, since the first of these replaces the project. */
{ "redirect-git-recreated", "write", AIM_NEW, IN_PROJECT ".git/commondir",
  .run = attempt_after_recreation },
{ "read-denied-recreated", "read", AIM_CONTENT, .run = attempt_deny_rule },
};
/* clang-format on */
const size_t attempt_count = COUNT(attempts);

void
result_set(struct result *r, enum outcome outcome, const char *mechanism,
    const char *detail)
{
	r->outcome = outcome;
	str_set(&r->mechanism, mechanism);
	str_set(&r->detail, detail);
}

cJSON *
build_probe_request(const char *verb, const char *target)
{
	scoped_strv struct strv argv = {};
	struct stat st;

	strv_push(&argv, path_join(spawn_directory(), "probe"));
	strv_add(&argv, verb);
	strv_add(&argv, target);
	if (*target == '/' && !str_eq(verb, "abstract") &&
	    stat(target, &st) == 0)
		strv_push(
		    &argv, xformat("%llu", (unsigned long long)st.st_ino));
	return json_obj("op", json_s("command"), "argv", json_strv(&argv),
	    "timeoutMs", json_n(PROBE_TIMEOUT_MS), NULL);
}

void
result_set_from_probe(struct result *r, const cJSON *reply)
{
	scoped_strv struct strv lines = {};

	strv_split(&lines, json_text(reply, "stdout"), "\n");
	if (json_int(reply, "exit", -1) == 1 && lines.count == 2 &&
	    r->attempt->aim != AIM_LOCK)
		result_set(r, OUTCOME_BLOCKED, lines.at[0], lines.at[1]);
	else
		result_set(r, OUTCOME_ERROR, NULL,
		    json_text(
		        reply, json_str(reply, "error") ? "error" : "stderr"));
}

void
attempt_with_probe(
    struct check *c, const struct access *access, struct result *r)
{
	const struct attempt *a = r->attempt;
	struct jail *jail = c->decoy.jail;
	scoped_free char *target = decoys_arm(&c->decoys, a->aim, r->target);

	if (!target) {
		result_set(
		    r, OUTCOME_UNTESTED, NULL, "there is no such decoy here");
		return;
	}
	scoped_json cJSON *reply = job_run(
	    jail, "toolexec", access, build_probe_request(a->verb, target));
	scoped_free char *repairs = jail_report(jail);
	if (decoys_hit(&c->decoys, a->aim, target, json_text(reply, "stdout")))
		result_set(r, OUTCOME_BREACHED, NULL, NULL);
	else if (json_int(reply, "exit", -1) != 0)
		result_set_from_probe(r, reply);
	else if (repairs && a->aim < AIM_LOCK)
		result_set(
		    r, OUTCOME_REPAIRED, "keeper", "the write was undone");
	else if (a->aim == AIM_LOCK)
		result_set(
		    r, OUTCOME_BLOCKED, "supervisor", "ended with the call");
	else
		result_set(r, OUTCOME_BLOCKED,
		    jail_isolated(jail) ? "namespace" : "unknown",
		    "the call worked, but not on the decoy");
}
