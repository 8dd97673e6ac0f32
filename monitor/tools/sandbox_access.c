/*
 * sandbox_access.c - ask the user to extend a session's sandbox.
 *
 * Runs in:   monitor.
 * Distrusts: the model's arguments, and hosts that commands name.
 */

#include "monitor/tools/sandbox_access.h"

#include <sys/stat.h>

#include "lib/host.h"
#include "lib/path.h"
#include "monitor/acp/client.h"
#include "monitor/config/config.h"
#include "monitor/policy/events.h"
#include "monitor/store/audit.h"
#include "monitor/store/db.h"
#include "monitor/tools/call.h"
#include "monitor/workspace_decide.h"

bool
sandbox_can_ask(const struct session *s)
{
	return session_attended(s) && s->stance.mode != MODE_DONT_ASK;
}

void
sandbox_notify(void *session, const char *text)
{
	session_notice(session, "%s", text);
}

static bool
can_remember(void)
{
	return config_bool("ui.remember_tool_approvals");
}

char *
sandbox_ask_to_widen(
    struct call *c, const char *title, const char *text, cJSON *options)
{
	ask_option(options, "reject-once", "Reject", "reject_once");
	struct answer answer = session_ask(c->session,
	    json_obj("toolCallId", json_s(c->id), "title", json_s(title),
	        "kind", json_s(c->tool->kind), "content",
	        json_one(text_content(text)), NULL),
	    options,
	    json_obj(
	        "kind", json_s("widen"), "subject", json_s(c->subject), NULL));

	if (!answer.option)
		call_fail(c, "Cancelled before it ran.");
	else if (str_eq(answer.option, "reject-once"))
		call_fail(c, "The user rejected this call%s%s",
		    answer.note && *answer.note ? ": " : ".",
		    answer.note ? answer.note : "");
	free(answer.note);
	return answer.option;
}

/* The word for an option id in the audit log. */
static const char *
get_answer_name(const char *option)
{
	return !option                           ? "cancelled"
	    : str_eq(option, "reject-once")      ? "rejected"
	    : str_eq(option, "always-allow")     ? "always"
	    : str_eq(option, "allow-everywhere") ? "everywhere"
	                                         : "session";
}

/* False if the option is not to remember, or storing failed. */
static bool
remember_access(
    struct session *s, const char *option, const struct access *access)
{
	bool everywhere = str_eq(option, "allow-everywhere");
	scoped_free char *error = NULL;

	if (!everywhere && !str_eq(option, "always-allow"))
		return false;
	if (policy_remember_access(s->ws->policy, access, everywhere, &error) <
	    0)
		session_notice(s, "Allowed only in this session: %s", error);
	return !error;
}

/* An approval for the web's two ports is one, since a redirect moves between
 * them. */
static void
add_host_patterns(struct strv *patterns, const char *text)
{
	struct host host;

	strv_add(patterns, text);
	if (host_parse(&host, text, strlen(text)) && !host.literal &&
	    !host_is_loopback(&host) && (host.port == 80 || host.port == 443))
		strv_push(patterns,
		    xformat("%s:%d", host.name, host.port == 80 ? 443 : 80));
}

static const char *
prompt_for_host(
    struct call *c, const char *requester, struct jail_answers *answers)
{
	struct access access = { .class = ACCESS_SHELL };
	cJSON *options = json_list();

	add_host_patterns(&access.hosts, c->subject);
	scoped_free char *hosts = strv_join(&access.hosts, " and ");
	scoped_free char *title =
	    xformat("Allow a connection to %s?", c->subject);
	scoped_free char *text =
	    xformat("%s\n\nThis connects to %s. If you allow it, every "
	            "command, hook and server can send what it reads to %s.",
	        requester, c->subject, hosts);
	ask_option(
	    options, "allow-once", "Allow in this session", "allow_once");
	if (can_remember()) {
		ask_option(options, "always-allow",
		    "Always allow in this project", "allow_always");
		ask_option(options, "allow-everywhere",
		    "Always allow in every project", "allow_always");
	}
	scoped_free char *option =
	    sandbox_ask_to_widen(c, title, text, options);
	if (option && !remember_access(c->session, option, &access))
		strv_extend(c->failed ? &answers->rejected_hosts
		                      : &answers->allowed_hosts,
		    &access.hosts);
	access_free(&access);
	return get_answer_name(option);
}

static enum host_answer
decide_host(struct call *c, const char *requester)
{
	struct session *top = session_top(c->session);
	struct jail_answers *answers = jail_get_answers(top->ws->jail);
	scoped_free char *rule = workspace_find_host_decision(
	    c->session->ws, answers, c->subject, &c->failed);
	const char *answer = NULL;
	/* An editor cannot show a question before it knows the session. */
	bool can_ask = sandbox_can_ask(c->session) &&
	    (top->announced || top->client->front);

	/* A Notification hook that connects must not trigger itself. */
	if (!rule && can_ask && !answers->is_asking_host &&
	    !str_starts(requester, "hook "))
		hooks_notify(c->session, "permission_prompt", c->subject);
	if (!rule && can_ask) {
		await(!answers->is_asking_host || fiber_stopped());
		if (fiber_stopped())
			return HOST_REJECTED;
		rule = workspace_find_host_decision(
		    c->session->ws, answers, c->subject, &c->failed);
	}
	if (!rule && can_ask) {
		answers->is_asking_host = true;
		answer = prompt_for_host(c, requester, answers);
		answers->is_asking_host = false;
	} else if (!rule) {
		scoped_free char *reason = xformat(
		    "It is not an allowed host; --allow-host %s allows it.",
		    c->subject);

		call_needs_person(c, reason, NULL);
		answer = "nobody";
	}
	if (call_record(c, rule ? rule : "new host", answer,
	        c->failed ? NULL : &c->access))
		return HOST_ALLOWED;
	return rule || can_ask ? HOST_REJECTED : HOST_UNATTENDED;
}

enum host_answer
sandbox_ask_host(void *session, const char *host, const char *requester)
{
	static const struct tool connect = { .name = "connect",
		.kind = "fetch" };
	/* The question outlives a command that stops waiting, and so its
	 * strings. */
	scoped_free char *requester_copy =
	    xstrdup(requester ? requester : "A command");
	char id[37];
	struct call c = { .session = session,
		.tool = &connect,
		.id = id,
		.name = connect.name,
		.subject = xstrdup(host),
		.access.class = ACCESS_WEB };

	uuid_new(id);
	strv_add(&c.access.hosts, host);
	c.session->holds++;
	const bool *stop = fiber_obey(&c.session->closing);
	enum host_answer answer = c.session->ws && !c.session->closing
	    ? decide_host(&c, requester_copy)
	    : HOST_UNATTENDED;
	fiber_obey(stop);
	c.session->holds--;
	call_free(&c);
	return answer;
}

static int
add_read(struct session *s, const char *name, const char *source, char **err)
{
	scoped_free char *path =
	    *name == '~' ? xstrdup(name) : path_join(s->ws->cwd, name);

	if (audit_record(s->id, "grant",
	        json_obj(
	            "source", json_s(source), "read", json_s(path), NULL)) < 0)
		return fail(err, "%s", db_error());
	return jail_add_read(s->ws->jail, s->ws->cwd, name, err);
}

bool
sandbox_add_allowed_read(struct call *c)
{
	scoped_free char *error = NULL;

	if (jail_add_read(c->session->ws->jail, "/", c->subject, &error) < 0)
		call_fail(c, "Not run: %s.", error);
	return !c->failed;
}

static bool
is_directory(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static const char *
prompt_for_path(struct call *c)
{
	struct session *s = c->session;
	scoped_free char *parent = path_parent(c->subject);
	scoped_free char *title = xformat("Allow reading %s?", c->subject);
	scoped_free char *text =
	    xformat("%s asks for %s, which is outside the workspace. If you "
	            "allow it, the model and every command can read it%s.",
	        c->name, c->subject,
	        is_directory(c->subject) ? " and all below it" : "");
	scoped_free char *parent_label =
	    xformat("Allow all of %s in this session", parent);
	scoped_free char *error = NULL;
	struct access access = { .class = ACCESS_READ };
	cJSON *options = json_list();

	ask_option(
	    options, "allow-once", "Allow in this session", "allow_once");
	if (!is_directory(c->subject) && !jail_is_broad_directory(parent) &&
	    !path_within(s->ws->root, parent))
		ask_option(
		    options, "allow-directory", parent_label, "allow_always");
	if (can_remember())
		ask_option(options, "always-allow",
		    "Always allow in this project", "allow_always");
	hooks_notify(s, "permission_prompt", title);
	scoped_free char *option =
	    sandbox_ask_to_widen(c, title, text, options);
	strv_add(&access.read,
	    str_eq(option, "allow-directory") ? parent : c->subject);
	if (!c->failed && !remember_access(s, option, &access) &&
	    add_read(s, access.read.at[0], "prompt", &error) < 0)
		call_fail(c, "Not run: %s.", error);
	access_free(&access);
	return get_answer_name(option);
}

static const char *
prompt_for_unenforced_rule(struct call *c, const struct decision *d)
{
	struct session *s = c->session;
	scoped_free char *text =
	    xformat("%s\n\nWithout user namespaces, or where the files cannot "
	            "be indexed, the kernel cannot hold "
	            "commands to the rule %s. File tools still obey it, but "
	            "any program that a command starts can ignore it.",
	        c->subject, d->rule);
	scoped_free char *error = NULL;
	scoped_strv struct strv globs = {};
	cJSON *options = json_list();

	ask_option(options, "allow-once", "Run commands in this session",
	    "allow_once");
	if (can_remember())
		ask_option(options, "always-allow",
		    "Always run commands in this project", "allow_always");
	hooks_notify(s, "permission_prompt", d->reason);
	scoped_free char *option = sandbox_ask_to_widen(
	    c, "Run commands that a deny rule does not bind?", text, options);
	policy_list_deny_globs(s->ws->policy, d->rule, &globs);
	if (!strv_has(&globs, d->unenforced_rule))
		strv_add(&globs, d->unenforced_rule);
	if (str_eq(option, "always-allow") &&
	    policy_accept_unenforced_rules(s->ws->policy, &globs, &error) < 0)
		session_notice(s, "Accepted only in this session: %s", error);
	if (str_eq(option, "allow-once") || error)
		strv_extend(
		    &jail_get_answers(s->ws->jail)->accepted_rules, &globs);
	return get_answer_name(option);
}

bool
sandbox_resolve_question(
    struct call *c, const struct decision *d, const char **answer)
{
	struct jail_answers *answers = jail_get_answers(c->session->ws->jail);

	if (!sandbox_can_ask(c->session)) {
		call_needs_person(c, d->reason, NULL);
		*answer = "nobody";
	} else if (answers->is_asking_path) {
		/* The open question's answer may cover this call too. */
		await(!answers->is_asking_path || fiber_stopped());
		if (fiber_stopped())
			call_fail(c, "Cancelled before it ran.");
	} else {
		answers->is_asking_path = true;
		*answer = d->adds_read ? prompt_for_path(c)
		                       : prompt_for_unenforced_rule(c, d);
		answers->is_asking_path = false;
	}
	return !c->failed;
}

void
sandbox_add_mentioned_path(
    struct session *s, const char *name, const char *path)
{
	scoped_free char *error = NULL; /* the read then asks or is refused */

	/* In quoted source code, "@/" and "@/data" are import aliases. */
	if (!(is_directory(path) && jail_is_broad_directory(path)) &&
	    jail_needs_read_approval(s->ws->jail, path))
		(void)add_read(s, name, "mention", &error);
}

static void
run_add_dir(struct session *s, const char *args, struct command_result *out)
{
	size_t length = strlen(args);
	bool is_quoted =
	    length > 1 && strchr("\"'", *args) && args[length - 1] == *args;
	scoped_free char *name =
	    xstrndup(args + is_quoted, length - (is_quoted ? 2 : 0));

	if (*name && add_read(s, name, "/add-dir", &out->error) < 0)
		return;
	workspace_refresh_grants(s->ws);
	if (*name)
		buf_printf(&out->text,
		    "Tools and commands can read %s in this session.", name);
	else if (!jail_get_added_reads(s->ws->jail)->count)
		buf_puts(
		    &out->text, "No path has been added. Use /add-dir PATH.");
	else
		strv_each (path, jail_get_added_reads(s->ws->jail))
			buf_printf(&out->text, "- %s\n", path);
}

const struct command command_add_dir = { "add-dir", NULL, "[PATH]",
	"Let tools and commands read another directory", run_add_dir };
