/*
 * commands.c - the list of slash commands, and the session's own.
 *
 * Runs in:   monitor.
 * Distrusts: the client's text.
 */

#include "monitor/acp/commands.h"

#include <inttypes.h>

#include "lib/text.h"
#include "lib/toolname.h"
#include "monitor/acp/lists.h"
#include "monitor/acp/methods.h"
#include "monitor/acp/trusting.h"
#include "monitor/session/agent.h"
#include "monitor/session/lifetime.h"
#include "monitor/session/spend.h"
#include "monitor/session/transcript.h"
#include "monitor/session/turn.h"
#include "monitor/store/db.h"
#include "monitor/tools/memory.h"
#include "monitor/tools/plan.h"
#include "monitor/tools/rewind.h"
#include "monitor/tools/sandbox_access.h"
#include "monitor/tools/skills.h"
#include "monitor/tools/tasks.h"

#define TITLE_MAX 200
/* These neither wait nor touch the transcript. */
#define ANY_TIME "session-info rename model effort"

static void
renew(struct session *s, UNUSED const char *args, struct command_result *out)
{
	if (session_renew(s, false, &out->error) < 0)
		return;
	session_event(s, "cleared", NULL);
	buf_printf(&out->text, "New session %s.", s->id);
}

static void
branch(struct session *s, const char *args, struct command_result *out)
{
	scoped_free char *old = xstrdup(s->id);

	if (session_renew(s, true, &out->error) < 0)
		return;
	buf_printf(&out->text, "Continuing in %s, a fork of %s.", s->id, old);
	out->prompt = *args ? xstrdup(args) : NULL;
}

static void
compact(struct session *s, const char *args, struct command_result *out)
{
	if (turn_compact(s, "manual", *args ? args : NULL, &out->error) == 0)
		buf_printf(&out->text, "Compacted to about %" PRId64 " tokens.",
		    s->context);
}

static void
context(struct session *s, UNUSED const char *args, struct command_result *out)
{
	struct reply r;

	if (agent_ready(s, false, &out->error) < 0)
		return;
	agent_ask(s, json_obj("purpose", json_s("context"), NULL), &r);
	str_set(&out->error, json_str(r.done, "error"));
	buf_puts(&out->text, "| Context | Tokens |\n|---|--:|\n");
	json_each (part, json_get(r.done, "parts"))
		buf_printf(&out->text, "| %s | %" PRId64 " |\n",
		    json_text(part, "name"), json_int(part, "tokens", 0));
	buf_printf(&out->text,
	    "\nAbout %" PRId64 " of %" PRId64
	    " tokens used; compaction at %" PRId64 ".",
	    json_int(r.done, "used", 0), s->model->window,
	    s->model->compact_at);
	reply_free(&r);
}

static void
info(struct session *s, UNUSED const char *args, struct command_result *out)
{
	scoped_json cJSON *points = transcript_points(s);
	scoped_free char *key = model_key_source(s->model);

	buf_printf(&out->text,
	    "- Session: %s\n- Title: %s\n- Directory: %s\n"
	    "- Model: %s%s%s (%s at %s)\n- Key: %s\n- Mode: %s\n"
	    "- Sandbox: %s\n"
	    "- Turns: %d\n- Context: %" PRId64 " of %" PRId64 " tokens\n",
	    s->id, s->title ? s->title : "none yet", s->ws->cwd, s->model->id,
	    s->effort ? ", effort " : "", s->effort ? s->effort : "",
	    s->model->api, s->model->base_url, key ? key : "none",
	    mode_labels[s->stance.planning ? MODE_PLAN : s->stance.mode],
	    jail_profile(s->ws->jail), cJSON_GetArraySize(points), s->context,
	    s->model->window);
	json_each (m, json_get(s->state, "spend")) {
		buf_printf(&out->text,
		    "- Usage of %s: %" PRId64 " in, %" PRId64
		    " cached, %" PRId64 " out",
		    m->string,
		    json_int(m, "input", 0) + json_int(m, "cacheWrite", 0),
		    json_int(m, "cacheRead", 0), json_int(m, "output", 0));
		if (json_get(m, "cost"))
			buf_printf(&out->text, ", $%.4f%s",
			    json_real(m, "cost", 0),
			    json_get(m, "estimated") ? " (estimated)" : "");
		buf_putc(&out->text, '\n');
	}
}

static void
retitle(struct session *s, const char *args, struct command_result *out)
{
	if (!*args || strlen(args) > TITLE_MAX || strchr(args, '\n')) {
		fail(&out->error, "give a title of one line, up to 200 bytes");
		return;
	}
	bool automatic = str_eq(args, "--auto");
	scoped_json cJSON *points = automatic ? transcript_points(s) : NULL;
	free(s->title);
	s->title = !automatic ? xstrdup(args)
	    : json_first(points)
	    ? turn_title(json_text(json_first(points), "text"))
	    : NULL;
	json_set(s->state, "named", json_b(!automatic));
	if (transcript_save(s) < 0)
		fail(&out->error, "%s", db_error());
	buf_printf(&out->text, "Title: %s", s->title ? s->title : "none yet");
}

static void
toggle(struct session *s, enum mode mode, struct command_result *out)
{
	bool on = s->stance.mode != mode || s->stance.planning;

	if (session_set_mode(
	        s, mode_name(on ? mode : MODE_DEFAULT), &out->error) == 0)
		buf_printf(&out->text, "Mode: %s", session_mode(s));
}

static void
always_approve(
    struct session *s, UNUSED const char *args, struct command_result *out)
{
	toggle(s, MODE_BYPASS, out);
}

static void
automatic(
    struct session *s, UNUSED const char *args, struct command_result *out)
{
	toggle(s, MODE_AUTO, out);
}

static void
show_model(const struct session *s, struct command_result *out)
{
	buf_printf(&out->text, "Model: %s%s%s", s->model->id,
	    s->effort ? ", effort " : "", s->effort ? s->effort : "");
}

static void
model(struct session *s, const char *args, struct command_result *out)
{
	scoped_free char *name = xstrdup(args), *unknown = NULL;
	char *level = strrchr(name, ' ');

	/* A display name has spaces too, so the whole is tried first. */
	if (level && !model_find(name, &unknown))
		*level++ = '\0';
	else
		level = NULL;
	if (*name &&
	    session_set_model(s, text_trim(name), level, &out->error) < 0)
		return;
	show_model(s, out);
	for (size_t i = 0; !*name && model_at(i); i++)
		buf_printf(
		    &out->text, "%s\n- %s", i ? "" : "\n", model_at(i)->id);
}

static void
effort(struct session *s, const char *args, struct command_result *out)
{
	if (!*args || session_set_model(s, NULL, args, &out->error) == 0)
		show_model(s, out);
}

#define OWN(...) &(const struct command){ __VA_ARGS__ }

static const struct command *const commands[] = {
	OWN("new", "clear", NULL, "Start a fresh session", renew),
	OWN("fork", NULL, "[directive]", "Go on in a copy of this session",
	    branch),
	OWN("compact", NULL, "[note]", "Summarise the history", compact),
	OWN("context", NULL, NULL, "Show what fills the context window",
	    context),
	OWN("session-info", "status info", NULL, "Show this session's details",
	    info),
	OWN("rename", "title", "TITLE|--auto", "Name this session", retitle),
	OWN("always-approve", "yolo", NULL,
	    "Approve every call; deny rules and the sandbox hold",
	    always_approve),
	OWN("auto", NULL, NULL, "Approve what the sandbox bounds", automatic),
	OWN("model", "m", "[NAME [effort]]", "Switch the model", model),
	OWN("effort", NULL, "LEVEL", "Set the reasoning effort", effort),
	&command_add_dir,
	&command_plan,
	&command_view_plan,
	&command_plugins,
	&command_skills,
	&command_hooks,
	&command_mcps,
	&command_config_agents,
	&command_tasks,
	&command_kill,
	&command_hooks_trust,
	&command_hooks_untrust,
	&command_drop_removed_rules,
	&command_rewind,
	&command_memory,
	&command_remember,
};

cJSON *
commands_list(struct session *s)
{
	cJSON *list = json_list();

	for (size_t i = 0; i < COUNT(commands); i++) {
		const struct command *c = commands[i];

		json_push(list,
		    json_obj("name", json_s(c->name), "description",
		        json_s(c->help), "input",
		        c->hint ? json_obj("hint", json_s(c->hint), NULL)
		                : NULL,
		        "_meta",
		        json_obj("aliases", json_s(c->aliases), "anyTime",
		            json_b(word_listed(ANY_TIME, c->name)), NULL),
		        NULL));
	}
	skills_commands(s, list);
	return list;
}

static bool
run(struct session *s, const char *line, bool now, struct command_result *out)
{
	if (*line++ != '/')
		return false;
	scoped_free char *name = xstrndup(line, strcspn(line, " \t\r\n"));
	scoped_free char *args = text_trim(xstrdup(line + strlen(name)));

	for (size_t i = 0; i < COUNT(commands); i++) {
		scoped_strv struct strv names = {};

		if (now && !word_listed(ANY_TIME, commands[i]->name))
			continue;
		strv_add(&names, commands[i]->name);
		strv_split(&names, commands[i]->aliases, " ");
		strv_each (known, &names) {
			if (strcasecmp(known, name) != 0)
				continue;
			commands[i]->run(s, args, out);
			return true;
		}
	}
	return !now && skill_invoke(s, name, args, out);
}

bool
command_run(struct session *s, const char *line, struct command_result *out)
{
	return run(s, line, false, out);
}

void
command_run_now(struct session *s, const char *line, struct command_result *out)
{
	if (!run(s, line, true, out))
		fail(&out->error, "send that as a prompt: it needs a turn");
}
