/*
 * sandbox_report.c - tell the model and the user what a session's sandbox
 * allows.
 *
 * Runs in:   monitor.
 * Distrusts: the model's arguments.
 */

#include "lib/path.h"
#include "monitor/tools/sandbox_access.h"
#include "monitor/workspace_decide.h"

#define REPORTED_KEY "sandboxAccess" /* in the session's stored state */
#define TEMP_NOTES_MAX 3
#define WORD_SEPARATORS " \t\n'\"`;|&<>()=,"

/* Adds the hosts that the user allowed at a prompt, now or earlier. */
static void
list_approved_hosts(struct session *s, struct strv *hosts)
{
	struct access approved = {};

	policy_collect_remembered_access(s->ws->policy, &approved);
	if (jail_reaches(s->ws->jail, "any.invalid:443")) {
		strv_extend(hosts, &approved.hosts);
		strv_extend(hosts,
		    &jail_get_answers(session_top(s)->ws->jail)->allowed_hosts);
	}
	access_free(&approved);
}

char *
sandbox_describe_command(struct session *s, const struct access *a)
{
	scoped_strv struct strv hosts = {};

	jail_list_configured_hosts(s->ws->jail, &hosts);
	list_approved_hosts(s, &hosts);
	return jail_describe_command(s->ws->jail, a, &hosts);
}

/* A reminder, because a changed system prompt would void the prompt cache. */
void
sandbox_report_changes(struct session *s)
{
	scoped_strv struct strv hosts = {};

	workspace_refresh_grants(s->ws);
	if (jail_asks_for_hosts(s->ws->jail))
		list_approved_hosts(s, &hosts);
	scoped_free char *path_list =
	    strv_join(jail_get_added_reads(s->ws->jail), ", ");
	scoped_free char *host_list = strv_join(&hosts, ", ");
	const char *reported = json_text(s->state, REPORTED_KEY);
	if (!*path_list && !*host_list && !str_starts(reported, s->id))
		return;
	scoped_free char *text =
	    xformat("Beyond the sandbox described above, the user now allows "
	            "reading %s, and connections to %s.",
	        *path_list ? path_list : "no other path",
	        *host_list ? host_list : "no other host");
	/* The id makes a new conversation hear it again. */
	scoped_free char *current = xformat("%s %s", s->id, text);
	if (str_eq(current, reported))
		return;
	json_set(s->state, REPORTED_KEY, json_s(current));
	session_remind(s, "%s", text);
}

void
sandbox_annotate_result(struct call *c)
{
	scoped_strv struct strv words = {};
	struct strv *located =
	    &jail_get_answers(c->session->ws->jail)->located_files;
	size_t limit = located->count + TEMP_NOTES_MAX;

	if (c->question.action == ACT_EDIT && !c->failed)
		strv_add(&words, c->subject);
	else if (c->question.action == ACT_SHELL && strstr(c->subject, "/tmp/"))
		strv_split(&words, c->subject, WORD_SEPARATORS);
	strv_each (word, &words) {
		scoped_free char *path =
		    *word == '/' ? path_join("/", word) : NULL;
		scoped_free char *host_path = path
		    ? jail_locate_temp_file(c->session->ws->jail, path)
		    : NULL;

		if (!host_path || located->count == limit ||
		    strv_has(located, path))
			continue;
		strv_add(located, path);
		buf_printf(&c->result,
		    "\n[%s is private to this session and is removed with it; "
		    "the user finds it at %s]",
		    path, host_path);
	}
}
