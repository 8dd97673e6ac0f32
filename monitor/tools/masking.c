/*
 * masking.c - keep known secrets out of what tools tell the model.
 *
 * Runs in:   monitor.
 * Distrusts: the model's arguments and every tool's output.
 */

#include "monitor/tools/masking.h"

#include "lib/credential.h"
#include "lib/glob.h"
#include "lib/secret.h"
#include "monitor/config/config.h"
#include "monitor/exec/secret_scan.h"
#include "monitor/exec/tool_config.h"
#include "monitor/policy/events.h"
#include "monitor/policy/naming_rule.h"
#include "monitor/tools/call.h"
#include "monitor/tools/sandbox_access.h"

/* Headers or variables, as an object or as ACP's [{name, value}]. */
static void
learn_settings(const cJSON *settings)
{
	json_each (setting, settings) {
		bool is_pair = cJSON_IsObject(setting);
		const char *name =
		    is_pair ? json_str(setting, "name") : setting->string;
		const char *text = is_pair ? json_str(setting, "value")
		                           : cJSON_GetStringValue(setting);

		if (!name || !text)
			continue;
		scoped_free char *value = config_expand(text);
		free(credential_redact(name, value, &known_secrets));
		if (credential_is_random(name, value))
			mask_add(
			    &known_secrets, (struct mask_value){ name, value });
	}
}

static void
learn_entries(const struct workspace *w, const cJSON *entries)
{
	json_each (entry, entries) {
		const char *bearer = json_str(entry, "bearerEnv");

		if (!workspace_allows(w, entry))
			continue;
		learn_settings(json_get(entry, "headers"));
		learn_settings(json_get(entry, "env"));
		if (bearer)
			mask_add(&known_secrets,
			    (struct mask_value){ bearer, getenv(bearer) });
		if (json_str(entry, "url")) {
			scoped_free char *url =
			    config_expand(json_str(entry, "url"));

			free(credential_strip("url", url, &known_secrets));
		}
	}
}

/* Settings can be reloaded at any time, so this reads them each time. */
int
masking_learn_secrets(struct session *s, const char *path, char **err)
{
	const cJSON *settings = config_loaded()->effective;

	learn_settings(config_get("models.extra_headers"));
	json_each (model, json_get(settings, "model")) {
		secret_learn(json_str(model, "api_key"));
		learn_settings(json_get(model, "extra_headers"));
	}
	learn_entries(s->ws, json_get(s->ws->found, "mcp"));
	learn_entries(s->ws, json_get(s->ws->found, "hooks"));
	learn_entries(s->ws, json_get(session_top(s)->options, "mcpServers"));
	return secret_scan_update(s->ws->jail, path, err);
}

static bool
may_write(enum action action)
{
	return action == ACT_EDIT || action == ACT_SHELL || action == ACT_MCP;
}

bool
masking_prepare_call(struct call *c)
{
	struct jail *jail = c->session->ws->jail;
	scoped_free char *err = NULL;

	secret_scan_start(jail);
	if (tool_config_refresh(jail, &err) < 0)
		call_fail(c, "%s", err);
	else if (may_write(c->tool->action) &&
	    secret_scan_update(jail, NULL, &err) < 0)
		call_fail(c, "Not run: %s", err);
	if (c->failed)
		call_refuse(c, "secrets");
	return !c->failed;
}

/* The first mask in `value` that `existing` lacks; the caller frees it. */
static char *
find_new_mask(const cJSON *value, const char *existing)
{
	const char *at = cJSON_GetStringValue(value);

	for (size_t length; at && (at = mask_find(at, &length)); at += length)
		if (!memmem(existing, strlen(existing), at, length))
			return xstrndup(at, length);
	json_each (member, value) {
		char *mask = str_eq(member->string, "description")
		    ? NULL
		    : find_new_mask(member, existing);

		if (mask)
			return mask;
	}
	return NULL;
}

void
masking_check_arguments(struct call *c)
{
	if (c->failed || c->by_person || !may_write(c->question.action))
		return;
	/* old_string matches only where the file has that very text. */
	scoped_free char *mask =
	    find_new_mask(c->args, json_text(c->args, "old_string"));
	if (mask)
		call_fail(c,
		    "Not run: %s stands for a secret, and would be used in "
		    "place "
		    "of the real value. Edit around it with search_replace, or "
		    "have the command read the value from its file.",
		    mask);
}

bool
masking_authorize_unmask(struct call *c)
{
	struct session *s = c->session;
	const char *rule = policy_find_naming_rule(s->ws->policy, c->subject);
	scoped_free char *escaped = glob_escape(c->subject);
	scoped_free char *suggestion = xformat("Read(%s)", escaped);
	scoped_free char *title =
	    xformat("Show the model the secrets in %s", c->subject);
	const char *answer = NULL;

	if (!rule && !sandbox_can_ask(s)) {
		answer = "nobody";
		call_needs_person(
		    c, "It would show the model secret values.", suggestion);
	} else if (!rule) {
		cJSON *options = json_list();

		ask_option(
		    options, "allow-once", "Show them once", "allow_once");
		hooks_notify(s, "permission_prompt", title);
		scoped_free char *option = sandbox_ask_to_widen(c, title,
		    "The file goes to the model's provider unmasked, and stays "
		    "in the session's transcript.",
		    options);
		answer = !option ? "cancelled"
		    : c->failed  ? "rejected"
		                 : "once";
	}
	return call_record(c, rule ? rule : "unmasking", answer,
	    c->failed ? NULL : &c->access);
}

void
masking_filter_result(struct call *c, size_t start, bool unmask)
{
	const char *path =
	    action_on_file(c->question.action) ? c->subject : NULL;
	unsigned flags = unmask ? MASK_PERMANENT_ONLY : 0;
	scoped_buf struct buf text = {};
	scoped_free char *err = NULL;

	/* The user sees it as it is; the model gets it in a reminder. */
	if (c->by_person || start >= c->result.len)
		return;
	if (masking_learn_secrets(c->session, path, &err) < 0) {
		json_drop(&c->images);
		call_fail(c, "The result is withheld: %s", err);
		return;
	}
	if (json_get(c->args, "column") || json_get(c->args, "offset"))
		flags |= MASK_PAGED;
	buf_add(&text, c->result.data + start, c->result.len - start);
	if (!mask_apply(&known_secrets, &text, flags))
		return;
	buf_cut(&c->result, start);
	buf_add(&c->result, text.data, text.len);
	if (!unmask)
		buf_puts(&c->result,
		    "\n[Secrets are masked here; programs read the real "
		    "values. "
		    "No edit or command can contain a mask.]");
}
