/*
 * report.c - what inspect, plugin, skill and mcp share.
 *
 * Runs in:   manage.
 * Distrusts: the project's text.
 */

#include "frontend/manage/report.h"

#include "frontend/manage/edit.h"
#include "frontend/manage/manage.h"
#include "frontend/manage/market.h"
#include "lib/path.h"
#include "lib/secret.h"
#include "lib/text.h"
#include "monitor/config/config.h"
#include "monitor/discover.h"
#include "monitor/policy/retained_rules.h"
#include "monitor/policy/trust.h"
#include "monitor/rows.h"
#include "monitor/store/db.h"
#include "monitor/tools/server.h"

#define DETAIL_MAX 100

struct workspace *
report_workspace(void)
{
	static struct workspace w;
	scoped_free char *no_policy = NULL, *no_jail = NULL;

	if (w.found)
		return &w;
	if (!(w.cwd = realpath(".", NULL)))
		die("cannot find the working directory: %s", strerror(errno));
	w.found = discover_despite_errors(w.cwd);
	w.root = xstrdup(json_text(w.found, "root"));
	if (retained_rules_restore(w.cwd, w.found) < 0)
		json_push(json_get(w.found, "errors"), json_s(db_error()));
	w.trusted = trust_check(w.root, w.found);
	w.policy = policy_open(w.cwd, w.root, w.found, w.trusted, &no_policy);
	w.jail = jail_open(&(struct jail_spec){ .cwd = w.cwd,
	                       .root = w.root,
	                       .found = w.found,
	                       .trusted = w.trusted },
	    &no_jail);
	if (w.policy && w.jail)
		discover_settle(&w);
	json_push(json_get(w.found, "errors"), json_s(no_policy));
	json_push(json_get(w.found, "errors"), json_s(no_jail));
	return &w;
}

/* Variables and headers often hold keys under names that do not say so. */
static void
mask(cJSON *entry)
{
	static const char *const maps[] = { "env", "headers" };

	for (size_t i = 0; i < COUNT(maps); i++)
		json_each (m, json_get(entry, maps[i]))
			if (m->valuestring && !strstr(m->string, "_PLUGIN_") &&
			    !str_starts(m->valuestring, "$"))
				cJSON_SetValuestring(m, SECRET_MASK);
	secret_mask_json(entry);
}

static cJSON *
described(const char *list, const cJSON *entry)
{
	cJSON *e = json_copy(entry);

	mask(e);
	scoped_json cJSON *row = row_of(report_workspace(), e);
	const cJSON *target =
	    json_get(e, json_get(e, "url") ? "url" : "command");
	json_each (m, row)
		json_set(e, m->string, json_copy(m));
	json_set(e, "target", json_copy(target));
	if (json_is(row, "state", "disabled"))
		json_set(e, "disabled", json_b(true));
	if (str_eq(list, "hooks"))
		json_set(e, "hookType", json_copy(json_get(e, "type")));
	if (str_eq(list, "mcp") && target)
		json_set(e, "transport",
		    json_s(json_get(e, "url") ? "http" : "stdio"));
	if (str_eq(list, "mcp") && target && server_barred(entry)) {
		json_set(e, "state", json_s("not allowed"));
		json_set(e, "detail", json_s(server_barred(entry)));
	}
	json_set(e, "prompt", NULL);
	json_set(e, "list", NULL);
	return e;
}

cJSON *
report_list(const char *list)
{
	const cJSON *found = report_workspace()->found;
	bool markets = str_eq(list, "marketplaces");
	cJSON *rows = markets ? markets_known() : json_list();

	json_each (m, rows) {
		scoped_free char *why = NULL;

		json_set(m, "detail", json_s(source_place(m)));
		json_set(m, "state",
		    json_s(
		        source_check(m, &why) < 0 ? "not allowed" : "enabled"));
		secret_mask_json(m);
	}
	json_each (entry, markets ? NULL : json_get(found, list))
		json_push(rows, described(list, entry));
	json_each (entry, json_get(found, "off"))
		if (json_is(entry, "list", list))
			json_push(rows, described(list, entry));
	return rows;
}

void
report_faults(void)
{
	json_each (text, json_get(report_workspace()->found, "errors"))
		say("%s", text->valuestring);
	json_each (text, json_get(report_workspace()->found, "warnings"))
		say("%s", text->valuestring);
}

void
report_json(const cJSON *value)
{
	scoped_free char *text = json_print(value);

	puts(text);
}

/* On one line, so that a name cannot pose as another row. */
static char *
one_line(const char *text, size_t max)
{
	size_t n = utf8_fit(text, strlen(text), max);
	char *line = xformat("%.*s%s", (int)n, text, text[n] ? "..." : "");

	for (char *s = line; (s = strpbrk(s, "\n\t"));)
		*s = ' ';
	return line;
}

/* Its file, or for a skill the folder that holds its like. */
static char *
heading(const cJSON *row)
{
	const char *source = json_text(row, "source");
	scoped_free char *group =
	    path_join(source, str_ends(source, "/SKILL.md") ? "../.." : "..");

	return one_line(json_get(row, "qualified") ? group : source, 4 * KIB);
}

void
report_print(const cJSON *rows, bool json, const char *none)
{
	scoped_free char *last = NULL;
	int width = 0;

	if (json) {
		report_json(rows);
		return;
	}
	if (!json_first(rows))
		show("%s\n", none);
	json_each (row, rows) {
		int n = (int)strlen(json_text(row, "name"));

		width = n > width && n <= 40 ? n : width;
	}
	json_each (row, rows) {
		scoped_free char *name =
		    one_line(json_text(row, "name"), 4 * KIB);
		scoped_free char *detail = one_line(json_text(row, "detail"),
		    json_get(row, "description") ? DETAIL_MAX : 4 * KIB);
		const char *state = json_text(row, "state");
		bool plain = !*state || str_eq(state, "enabled");

		scoped_free char *from = heading(row);

		if (*from && !str_eq(from, last))
			show("  %s\n", from);
		str_set(&last, from);
		show("%s%-*s%s%s%s%s%s\n",
		    json_str(row, "source") ? "    " : "  ",
		    *detail || !plain ? width : 0, name, plain ? "" : "  [",
		    plain ? "" : state, plain ? "" : "]", *detail ? "  " : "",
		    detail);
	}
}

const cJSON *
report_plugin(const char *name)
{
	json_each (p, json_get(report_workspace()->found, "plugins"))
		if (json_is(p, "name", name) && !json_is(p, "scope", "project"))
			return p;
	return NULL;
}

void
report_plain(cJSON *entry)
{
	static const char *const noise[] = { "source", "scope", "vendor",
		"vendorEvent", "plugin", "pluginRoot", "pluginData", "dir" };
	static const char *const ours[] = { "GROK_PLUGIN_ROOT",
		"GROK_PLUGIN_DATA", "CLAUDE_PLUGIN_ROOT",
		"CLAUDE_PLUGIN_DATA" };

	for (size_t i = 0; i < COUNT(noise); i++)
		json_set(entry, noise[i], NULL);
	for (size_t i = 0; i < COUNT(ours); i++)
		json_set(json_get(entry, "env"), ours[i], NULL);
	for (cJSON *m = entry->child, *next; m; m = next) {
		next = m->next;
		if ((cJSON_IsArray(m) || cJSON_IsObject(m)) && !m->child)
			json_set(entry, m->string, NULL);
	}
}

char *
report_replace(char *text, const char *old, const char *with)
{
	struct buf out = {};
	const char *s = text;

	for (const char *at; (at = strstr(s, old)); s = at + strlen(old))
		buf_printf(&out, "%.*s%s", (int)(at - s), s, with);
	buf_puts(&out, s);
	free(text);
	return buf_take(&out);
}

static void
take(int *argc, char **argv, int at, int n)
{
	memmove((void *)(argv + at), (void *)(argv + at + n),
	    (size_t)(*argc - at - n + 1) * sizeof(*argv));
	*argc -= n;
}

bool
take_flag(int *argc, char **argv, const char *flag)
{
	for (int i = 1; i < *argc; i++)
		if (str_eq(argv[i], flag)) {
			take(argc, argv, i, 1);
			return true;
		}
	return false;
}

const char *
take_value(int *argc, char **argv, const char *flag)
{
	size_t n = strlen(flag);

	for (int i = 1; argv[i]; i++) {
		bool joined = str_starts(argv[i], flag) && argv[i][n] == '=';
		const char *value = joined ? argv[i] + n + 1 : argv[i + 1];

		if (joined || (str_eq(argv[i], flag) && value)) {
			take(argc, argv, i, joined ? 1 : 2);
			return value;
		}
	}
	return NULL;
}

bool
has_flags(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		if (*argv[i] == '-')
			return true;
	return false;
}

void
setting_list_put(const char *key, const char *name, bool present)
{
	scoped_strv struct strv parts = {}, old = {};
	scoped_json cJSON *list = json_list();
	char *err = NULL;

	json_strings(config_get(key), &old);
	strv_each (item, &old)
		if (!str_eq(path_name(item), name))
			json_push(list, json_s(item));
	if (((size_t)cJSON_GetArraySize(list) < old.count) == present)
		return;
	if (config_required(key))
		die("your administrator has set %s", key);
	if (present)
		json_push(list, json_s(name));
	strv_split(&parts, key, ".");
	if (config_edit(NULL, (const char *const *)parts.at, list, &err) < 0)
		die("%s", err);
}
