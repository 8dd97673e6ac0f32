/*
 * load.c - gather the rules of the settings, the flags and the project.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the project's rules.
 */

#include <strings.h>

#include "lib/glob.h"
#include "lib/path.h"
#include "lib/text.h"
#include "lib/toml.h"
#include "lib/toolname.h"
#include "monitor/config/cli.h"
#include "monitor/config/config.h"
#include "monitor/policy/state.h"

const char *
verdict_name(enum verdict verdict)
{
	return (const char *[]){ "deny", "ask", "allow" }[verdict];
}

static int
verdict_find(const char *name)
{
	scoped_free char *word = text_trim(xstrdup(name));

	for (enum verdict v = VERDICT_DENY; v <= VERDICT_ALLOW; v++)
		if (strcasecmp(word, verdict_name(v)) == 0)
			return (int)v;
	return -1;
}

/* Why an allow rule does not count, or NULL once it has been added. */
static char *
add_allow(struct policy *p, const char *text, const struct origin *from)
{
	struct rules *list = &p->rules[VERDICT_ALLOW];
	char *why = NULL;

	if (from->untrusted)
		return xstrdup("the project is not trusted");
	if (!from->required && config_bool("ui.required_allow_rules_only"))
		return xstrdup("only the administrator's allow rules count");
	if (rules_add(list, VERDICT_ALLOW, text, from, &why) < 0) {
		say("%s; it is ignored", why);
		return why;
	}
	struct rule *r = &list->at[list->count - 1];

	if (r->tool || !(r->actions & ACTS(ACT_SHELL)) || from->required ||
	    (r->pattern && r->pattern[strspn(r->pattern, "*? ")]) ||
	    !mode_locked(MODE_BYPASS))
		return NULL;
	say("%s is ignored: always-approve is locked off", r->label);
	r->actions = 0;
	return xstrdup("always-approve is locked off");
}

/* A bad allow rule only allows less, so it is skipped. Any other is fatal. */
static int
add(struct policy *p, const char *action, const char *text,
    const struct origin *from, char **err)
{
	int found = verdict_find(action);
	enum verdict verdict = (enum verdict)found;

	if (found < 0 || !text)
		return fail(err, "%s:%d: %s", from->source, from->line,
		    found < 0 ? "a rule's action must be allow, ask or deny"
		              : "a rule must be text, such as \"Bash(git *)\"");
	scoped_free char *skipped =
	    verdict == VERDICT_ALLOW ? add_allow(p, text, from) : NULL;

	json_push(p->listed,
	    json_obj("action", json_s(verdict_name(verdict)), "rule",
	        json_s(text), "source", json_s(from->source), "line",
	        from->line ? json_n(from->line) : NULL, "skipped",
	        json_s(skipped), NULL));
	return verdict == VERDICT_ALLOW
	    ? 0
	    : rules_add(&p->rules[verdict], verdict, text, from, err);
}

/* { action, tool, pattern } as "Tool(pattern)"; NULL if it is anything else. */
static char *
rule_text(const cJSON *table)
{
	const char *tool = json_str(table, "tool");
	const char *mode = json_str(table, "pattern_mode");
	bool domain = mode && strcasecmp(mode, "domain") == 0;

	if (mode && !domain && strcasecmp(mode, "glob") != 0)
		return NULL;
	json_each (member, table)
		if (!cJSON_IsString(member) || !member->string ||
		    !word_listed(
		        "action tool pattern pattern_mode", member->string))
			return NULL;
	if (!json_str(table, "pattern"))
		return xstrdup(tool ? tool : "*");
	return xformat("%s(%s%s)", tool ? tool : "*", domain ? RULE_DOMAIN : "",
	    json_text(table, "pattern"));
}

static int
add_layer(struct policy *p, const struct layer *layer, char **err)
{
	struct origin from = { layer->path, p->cwd, p->root,
		.required = str_eq(layer->role, "requirements") };

	json_each (server, json_get(layer->tree, "disabled_mcp_tools"))
		json_each (tool, server) {
			scoped_free char *text = xformat("MCPTool(%s__%s)",
			    server->string, tool->valuestring);

			from.line = toml_line(tool);
			if (add(p, "deny", text, &from, err) < 0)
				return -EINVAL;
		}
	/* settings_check() has seen to the shape of the table. */
	json_each (list, json_get(layer->tree, "permission")) {
		bool tables = str_eq(list->string, "rules");

		json_each (entry, list) {
			scoped_free char *text = tables
			    ? rule_text(entry)
			    : xstrdup(cJSON_GetStringValue(entry));

			from.line = toml_line(entry);
			if (tables && !text)
				return fail(err,
				    "%s:%d: a rule takes the strings "
				    "action, tool, pattern and pattern_mode "
				    "(glob or domain)",
				    layer->path, from.line);
			if (add(p,
			        tables ? json_text(entry, "action")
			               : list->string,
			        text, &from, err) < 0)
				return -EINVAL;
		}
	}
	return 0;
}

static int
add_all(struct policy *p, const cJSON *found, bool trusted, char **err)
{
	struct origin from = { "built in", p->cwd, p->root, .line = 0 };
	size_t count;
	const struct layer *layers = config_layers(&count);
	int rc = 0;

	for (size_t i = 0; !rc && dangerous_commands[i]; i++) {
		scoped_free char *text =
		    xformat("Bash(%s)", dangerous_commands[i]);

		rc = rules_add(&p->dangerous, VERDICT_ASK, text, &from, err);
	}
	while (!rc && count--)
		rc = add_layer(p, &layers[count], err);
	from.source = "--deny";
	strv_each (text, &cli.deny)
		rc = rc ? rc : add(p, "deny", text, &from, err);
	from.source = "--allow";
	strv_each (text, &cli.allow)
		rc = rc ? rc : add(p, "allow", text, &from, err);
	json_each (entry, json_get(found, "rules")) {
		from.source = json_text(entry, "source");
		from.line = (int)json_int(entry, "line", 0);
		from.from_project = json_is(entry, "scope", "project");
		from.untrusted = !trusted && from.from_project;
		from.required = json_is(entry, "scope", "managed");
		rc = rc ? rc
		        : add(p, json_text(entry, "action"),
		              json_str(entry, "rule"), &from, err);
	}
	return rc ? rc : grants_configure(p, err);
}

struct policy *
policy_open(const char *cwd, const char *root, const cJSON *found, bool trusted,
    char **err)
{
	struct policy *p = xalloc(sizeof(*p));

	p->cwd = xstrdup(cwd);
	p->root = xstrdup(root);
	p->project = xstrdup(root);
	p->listed = json_list();
	if (add_all(p, found, trusted, err) < 0)
		policy_close(&p);
	return p;
}

void
policy_inherit(struct policy *p, const struct policy *parent, bool child)
{
	if (child)
		str_set(&p->project, parent->project);
	for (enum verdict v = VERDICT_DENY; v <= VERDICT_ASK; v++)
		rules_add_paths(&p->rules[v], &parent->rules[v], child);
}

void
policy_close(struct policy **p)
{
	if (!*p)
		return;
	for (size_t i = 0; i < COUNT((*p)->rules); i++)
		rules_free(&(*p)->rules[i]);
	rules_free(&(*p)->dangerous);
	grants_free(*p);
	cJSON_Delete((*p)->listed);
	free((*p)->cwd);
	free((*p)->root);
	free((*p)->project);
	free(*p);
	*p = NULL;
}

const cJSON *
policy_rules(const struct policy *p)
{
	return p->listed;
}

char *
policy_hidden(const struct policy *p)
{
	scoped_buf struct buf out = {};
	const char *last = NULL;

	for (enum verdict v = VERDICT_DENY; v <= VERDICT_ASK; v++)
		rules_each (r, &p->rules[v]) {
			if (r->untrusted && !str_eq(r->label, last))
				buf_printf(
				    &out, "%s%s", last ? "\n" : "", r->label);
			last = r->untrusted ? r->label : last;
		}
	return out.len ? buf_take(&out) : NULL;
}

const char *
policy_find_deny_rule(
    const struct policy *p, const char *glob, bool *is_required)
{
	const struct rule *found = NULL;

	rules_each (r, &p->rules[VERDICT_DENY])
		if (str_eq(r->pattern, glob) && (!found || r->required))
			found = r;
	*is_required = found && found->required;
	return found ? found->label : glob;
}

const char *
policy_find_read_rule(const struct policy *p, const char *path)
{
	rules_each (r, &p->rules[VERDICT_ALLOW]) {
		if (!r->pattern || r->tool || r->from_project ||
		    !(r->actions & ACTS(ACT_READ)) ||
		    !rule_matches(r, ACT_READ, path))
			continue;
		scoped_free char *base = glob_base(r->pattern);
		if (!path_within(config_user_home(), base))
			return r->label;
	}
	return NULL;
}

void
policy_list_deny_globs(
    const struct policy *p, const char *label, struct strv *globs)
{
	rules_each (r, &p->rules[VERDICT_DENY])
		if (r->pattern && str_eq(r->label, label))
			strv_add(globs, r->pattern);
}
