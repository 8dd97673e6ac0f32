/*
 * hookjob.c - run one hook under its own grant.
 *
 * Runs in:   monitor.
 * Distrusts: the hook, and the executor that ran it.
 */

#include <strings.h>

#include "lib/host.h"
#include "lib/path.h"
#include "monitor/acp/client.h"
#include "monitor/config/config.h"
#include "monitor/policy/hooks.h"
#include "monitor/policy/shell/script.h"
#include "monitor/session/session.h"
#include "monitor/tools/server.h"

static cJSON *
expanded(const cJSON *map)
{
	cJSON *out = json_empty();

	json_each (m, map)
		if (m->string && cJSON_IsString(m)) {
			scoped_free char *value = config_expand(m->valuestring);

			json_set(out, m->string, json_s(value));
		}
	return out;
}

/* The variables that its command names, its data and its own directories. */
static void
grant_own(const cJSON *hook, struct access *a)
{
	const char *data = json_str(hook, "pluginData");

	for (const char *s = json_text(hook, "command");
	    (s = strchr(s, '$'));) {
		s += 1 + (s[1] == '{');
		strv_push(&a->env, xstrndup(s, shell_name(s)));
	}
	if (data && path_mkdirs(data, 0700) == 0)
		strv_add(&a->write, data);
	if (json_is(hook, "scope", "project"))
		return;
	scoped_strv struct strv words = {};
	json_strings(json_get(hook, "command"), &words);
	json_strings(json_get(hook, "args"), &words);
	json_each (variable, json_get(hook, "env"))
		json_strings(variable, &words);
	strv_each (word, &words) {
		scoped_free char *text = config_expand(word);

		host_collect_urls(text, &a->hosts);
	}
	/* Cursor's hooks start in their file's directory, which must then
	 * exist. */
	if (json_is(hook, "vendor", "cursor") &&
	    !jail_secret(json_text(hook, "source")))
		strv_add(&a->read, json_text(hook, "source"));
	json_each (path, json_get(hook, "reads")) {
		scoped_free char *real = cJSON_IsString(path)
		    ? path_resolve("/", path->valuestring)
		    : NULL;

		if (real && !jail_secret(real))
			strv_add(&a->read, real);
	}
}

static cJSON *
run_command(struct session *s, const cJSON *hook, cJSON *request)
{
	scoped_free char *requester = xformat(
	    "hook %s: %s", json_text(hook, "name"), json_text(hook, "command"));
	struct access a = { .class = ACCESS_SERVER,
		.requester = requester,
		.read_only = session_read_only(s) };

	grant_own(hook, &a);
	policy_refresh(session_top(s)->ws->policy);
	/* A project could blind a guard by hiding a file that it needs. */
	policy_hide(s->ws->policy, false, &a);
	json_strings(
	    json_get(json_get(request, "event"), "transcriptPath"), &a.read);
	if (!json_is(request, "root", s->ws->root))
		strv_add(&a.read, json_text(request, "root"));
	if (jail_can_widen(s->ws->jail) && !json_is(hook, "scope", "project"))
		policy_standing(session_top(s)->ws->policy, "hook",
		    json_text(hook, "name"), &a);
	cJSON *reply = job_run(s->ws->jail, "toolexec", &a, json_copy(request));
	access_free(&a);
	return reply;
}

static cJSON *
run_http(struct session *s, const cJSON *hook, cJSON *request)
{
	scoped_free char *text = config_expand(json_text(hook, "url"));
	struct access a = { .class = ACCESS_WEB };
	struct url url;

	if (!url_parse(&url, text))
		return json_failure("its url is not an http(s) URL");
	scoped_free char *host = host_text(&url.host);
	bool local = str_starts(host, "127.0.0.1:") ||
	    str_starts(host, "localhost:") || str_starts(host, "[::1]:");
	/* The payload holds the conversation. */
	if (!local && strncasecmp(text, "https:", 6) != 0)
		return json_failure("its url must be https, or on loopback");
	if (!jail_reaches(s->ws->jail, host))
		return json_failure(
		    "%s is not among the sandbox's allowed_domains", host);
	strv_add(&a.hosts, host);
	a.private_hosts = local || !json_is(hook, "scope", "project");
	json_set(request, "url", json_s(text));
	json_set(request, "headers", expanded(json_get(hook, "headers")));
	server_trust(request, &a);
	cJSON *reply = job_run(s->ws->jail, "web", &a, json_copy(request));
	access_free(&a);
	return reply;
}

/* The grant as config.toml spells it, for the person to read or paste. */
static char *
grant_text(const char *name, const struct access *a)
{
	scoped_json cJSON *members = access_json(a);
	struct buf out = {};

	buf_puts(&out, "[[grant]]\nhook = ");
	json_quote(&out, name, strlen(name));
	json_each (m, members) {
		if (str_eq(m->string, "class"))
			continue;
		buf_printf(&out, "\n%s = ",
		    str_eq(m->string, "hostNetwork") ? "host_network"
		                                     : m->string);
		json_write(&out, m);
	}
	return buf_take(&out);
}

/* Asks once for each grant, and no editor before it knows the session. */
static bool
person_grants(
    struct session *s, cJSON *hook, const char *error, const char *grant)
{
	const struct session *top = session_top(s);

	if (!session_attended(s) || top->closing ||
	    !(top->announced || top->client->front) ||
	    s->stance.mode == MODE_DONT_ASK || json_is(hook, "offered", grant))
		return false;
	scoped_free char *text = xformat("Your hook %s failed: %s\n\n%s",
	    json_text(hook, "name"), error, grant);
	cJSON *options = json_list();

	json_set(hook, "offered", json_s(grant));
	ask_option(options, "always-allow", "Always allow this hook that, here",
	    "allow_always");
	ask_option(options, "reject-once", "Reject", "reject_once");
	struct answer a = session_prompt(
	    s, "widen", "Widen the sandbox for a hook", text, options);
	bool granted = str_eq(a.option, "always-allow");
	answer_free(&a);
	return granted;
}

/* The sandbox broke one of the user's hooks. True once they have widened it. */
static bool
offer_grant(struct session *s, cJSON *hook, cJSON *reply)
{
	const char *name = json_text(hook, "name"),
	           *error = json_text(reply, "error");
	scoped_free char *err = NULL;
	struct access wanted = {};

	if (!json_get(reply, "grant") || json_is(hook, "scope", "project") ||
	    !jail_can_widen(s->ws->jail) || session_read_only(s))
		return false;
	access_read(&wanted, json_get(reply, "grant"));
	wanted.unconfined = false;
	scoped_free char *grant = grant_text(name, &wanted);
	bool widened = person_grants(s, hook, error, grant) &&
	    policy_stand(
	        session_top(s)->ws->policy, "hook", name, &wanted, &err) == 0;
	if (err)
		session_notice(s, "%s", err);
	json_set(reply, "error",
	    json_f(
	        "%s The user's config.toml can allow it:\n%s", error, grant));
	access_free(&wanted);
	return widened;
}

/* A child's worktree has copies of the scripts; the parent's are the trusted.
 */
cJSON *
hook_job(struct session *s, cJSON *hook, const cJSON *event)
{
	scoped_json cJSON *request =
	    json_obj("op", json_s("hook"), "hook", json_copy(hook), "event",
	        json_copy(event), "root", json_s(session_top(s)->ws->root),
	        "env", expanded(json_get(hook, "env")), NULL);

	if (json_is(hook, "type", "http"))
		return run_http(s, hook, request);
	for (;;) {
		scoped_json cJSON *reply = run_command(s, hook, request);

		if (!offer_grant(s, hook, reply))
			return json_move(&reply);
	}
}
