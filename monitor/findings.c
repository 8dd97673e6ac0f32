/*
 * findings.c - check, join and hash what the discovery jobs return.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the job that parsed the project.
 */

#include "monitor/findings.h"

#include <search.h>
#include <sys/stat.h>

#include "lib/path.h"
#include "lib/sha256.h"
#include "monitor/config/config.h"
#include "monitor/exec/jail.h"

#define SCRIPT_MAX (64 * MIB)

enum {
	ENTRIES = 1, /* objects with a scope; otherwise strings */
	ACTS = 2,    /* they can run or widen something */
	NAMED = 4,   /* the first of a name hides the rest */
	TEXT = 8,    /* what `path` holds goes to the model */
};

/* All that a project can contribute. */
static const struct list {
	const char *name;
	unsigned is;
} lists[] = {
	{ "instructions", ENTRIES | TEXT },
	{ "conditional", ENTRIES | TEXT },
	{ "skills", ENTRIES | NAMED | TEXT },
	{ "agents", ENTRIES | ACTS | NAMED | TEXT },
	{ "rules", ENTRIES | ACTS },
	{ "defaultMode", ENTRIES | ACTS },
	{ "hooks", ENTRIES | ACTS },
	{ "mcp", ENTRIES | ACTS | NAMED },
	{ "lsp", ENTRIES | ACTS | NAMED },
	{ "plugins", ENTRIES | ACTS },
	{ "off", ENTRIES },
	{ "scripts", 0 },
	{ "configs", 0 },
	{ "warnings", 0 },
	{ "errors", 0 },
};

#define each_list(l) \
	for (const struct list *(l) = lists; (l) < lists + COUNT(lists); (l)++)

/* Absent, or a path in `dir` with no ".." and, if it is granted, no links. */
static bool
inside(const cJSON *value, const char *dir, bool granted)
{
	const char *path = cJSON_GetStringValue(value);

	if (!path)
		return !value;
	scoped_free char *real =
	    granted ? path_resolve("/", path) : path_join("/", path);
	return str_eq(real, path) && path_within(path, dir);
}

static bool
believable(
    const struct list *l, const cJSON *e, const char *root, const char *data)
{
	const char *own = json_str(e, "pluginData");

	if (!(l->is & ENTRIES))
		return cJSON_IsString(e) &&
		    (!str_eq(l->name, "scripts") || inside(e, root, false));
	/* Standing grants go by a hook's name. */
	if (str_eq(l->name, "hooks") &&
	    !str_starts(json_str(e, "name"), "project/"))
		return false;
	return json_str(e, "source") &&
	    inside(json_get(e, "source"), root, false) &&
	    (json_is(e, "path", json_str(e, "source")) ||
	        inside(json_get(e, "path"), root, false)) &&
	    inside(json_get(e, "dir"), root, true) &&
	    inside(json_get(e, "pluginRoot"), root, l->is & ACTS) &&
	    inside(json_get(e, "pluginData"), data, false) &&
	    (!own || path_name(own) == own + strlen(data) + 1);
}

cJSON *
findings_check(cJSON *reply, const char *root, const char *data)
{
	cJSON *checked =
	    json_obj("profiles", json_copy(json_get(reply, "profiles")), NULL);
	bool honest = true;

	each_list (l) {
		cJSON *kept = json_list(), *given = json_get(reply, l->name),
		      *e;

		while ((e = cJSON_DetachItemFromArray(given, 0))) {
			if (!believable(l, e, root, data)) {
				honest = false;
				cJSON_Delete(e);
				continue;
			}
			if (l->is & ENTRIES)
				json_set(e, "scope", json_s("project"));
			json_push(kept, e);
		}
		json_set(checked, l->name, kept);
	}
	if (!honest || json_get(reply, "error"))
		json_push(json_get(checked, "errors"),
		    json_f("cannot read the project's settings: %s",
		        honest ? json_text(reply, "error")
		               : "they name a place outside it"));
	cJSON_Delete(reply);
	return checked;
}

static bool
only_tightens(const struct list *l, const cJSON *e)
{
	if (str_eq(l->name, "rules"))
		return json_is(e, "action", "deny") ||
		    json_is(e, "action", "ask");
	return str_eq(l->name, "defaultMode") &&
	    (json_is(e, "mode", "plan") || json_is(e, "mode", "dontAsk"));
}

/* The monitor reads each script itself, so the job cannot vouch for one. */
static void
add_script(struct buf *out, const char *path)
{
	scoped_buf struct buf content = {};
	int err = buf_load(&content, path, SCRIPT_MAX);
	char hash[SHA256_HEX];
	struct stat st;

	if (err < 0 && stat(path, &st) == 0)
		buf_printf(&content, "%ju %jd %jd", (uintmax_t)st.st_ino,
		    (intmax_t)st.st_size, (intmax_t)st.st_ctime);
	sha256_hex(buf_str(&content), content.len, hash);
	json_quote(out, path, strlen(path));
	buf_printf(out, "%d %s", err, hash);
}

/* Puts a byte that JSON never holds in place of each `place`. */
static void
abstract(struct buf *text, const char *place, char mark)
{
	size_t length = text->len, place_length = strlen(place);
	scoped_free char *old = buf_take(text);
	const char *s = old, *end = old + length;

	for (const char *at;
	    (at = memmem(s, (size_t)(end - s), place, place_length));
	    s = at + place_length) {
		buf_add(text, s, (size_t)(at - s));
		buf_putc(text, mark);
	}
	buf_puts(text, s);
}

/* Deny rules are in it too: without them an allow rule means more. */
static cJSON *
digest(const cJSON *project, const char *root, const char *data)
{
	bool needed = json_first(json_get(project, "profiles")) != NULL;
	scoped_buf struct buf text = {};
	char hash[SHA256_HEX];

	json_write(&text, json_get(project, "profiles"));
	each_list (l) {
		buf_puts(&text, l->name);
		json_each (
		    e, l->is & ACTS ? json_get(project, l->name) : NULL) {
			scoped_json cJSON *meaning = json_copy(e);

			json_set(meaning, "line", NULL);
			json_write(&text, meaning);
			needed = needed || !only_tightens(l, e);
		}
	}
	json_each (script, json_get(project, "scripts"))
		add_script(&text, script->valuestring);
	abstract(&text, data, '\1');
	abstract(&text, root, '\2');
	sha256_hex(text.data, text.len, hash);
	return needed ? json_s(hash) : NULL;
}

static void
move_all(cJSON *to, cJSON *from)
{
	for (cJSON *e; (e = cJSON_DetachItemFromArray(from, 0));)
		json_push(to, e);
}

static bool
switched_off(const cJSON *found, const cJSON *hook)
{
	json_each (name, json_get(found, "disabledHooks"))
		if (json_is(hook, "name", name->valuestring))
			return !json_is(hook, "scope", "requirements") &&
			    !json_is(hook, "scope", "managed");
	return false;
}

void
findings_join(cJSON *found, cJSON *project, const char *root, const char *data)
{
	json_set(found, "digest", digest(project, root, data));
	json_set(found, "profiles", json_copy(json_get(project, "profiles")));
	each_list (l) {
		cJSON *all = json_list(), *own = json_get(found, l->name), *e;

		/* A null marks the project's place; else it comes last. */
		while ((e = json_first(own)) && !cJSON_IsNull(e))
			json_push(all, cJSON_DetachItemFromArray(own, 0));
		cJSON_DeleteItemFromArray(own, 0);
		move_all(all, json_get(project, l->name));
		move_all(all, own);
		json_set(found, l->name, all);
	}
	cJSON *hooks = json_get(found, "hooks");
	for (cJSON *e = hooks->child, *next; e; e = next) {
		next = e->next;
		if (!switched_off(found, e))
			continue;
		json_set(e, "list", json_s("hooks"));
		json_push(json_get(found, "off"),
		    cJSON_DetachItemViaPointer(hooks, e));
	}
}

/* Why this entry's file must not reach the model, or NULL. */
static char *
forbidden(const struct workspace *w, const cJSON *e, const char *key)
{
	const char *path = json_str(e, key);
	struct question q = { ACT_READ, "read_file", path, .named = path };
	struct decision d = {};
	char *why = NULL;

	if (!json_get(e, "path") || !str_starts(path, "/"))
		return NULL;
	policy_decide(
	    w->policy, &q, &(struct stance){ .mode = MODE_BYPASS }, &d);
	if (d.verdict == VERDICT_DENY)
		why = xformat("denied by %s", d.rule);
	else if (path_within(path, w->root) &&
	    !path_within(path, config_home()) &&
	    !jail_needs_read_approval(w->jail, path))
		why = jail_forbids(w->jail, path, false);
	decision_free(&d);
	return why;
}

static int
by_name(const void *a, const void *b)
{
	int order = strcmp(json_text(a, "name"), json_text(b, "name"));

	return order ? order
	             : strcmp(json_text(a, "kind"), json_text(b, "kind"));
}

/* A skill that loses its name keeps the longer one. */
static bool
hidden(cJSON *e, void **taken)
{
	cJSON **first = tsearch(e, taken, by_name);
	bool hides = first && *first != e;

	if (!hides || !json_get(e, "qualified"))
		return hides;
	json_set(e, "name", json_copy(json_get(e, "qualified")));
	return false;
}

void
findings_settle(const struct workspace *w, cJSON *found)
{
	each_list (l) {
		void *taken = NULL;
		cJSON *list = json_get(found, l->name);

		for (cJSON *e = json_first(list), *next; e; e = next) {
			scoped_free char *why =
			    l->is & TEXT ? forbidden(w, e, "path") : NULL;
			bool inert = !workspace_allows(w, e) &&
			    (l->is & ACTS || json_get(e, "plugin"));

			next = e->next;
			if (!why && l->is & TEXT &&
			    !json_is(e, "path", json_str(e, "source")))
				why = forbidden(w, e, "source");
			if (why)
				json_push(json_get(found, "warnings"),
				    json_f("%s: not read: %s",
				        json_text(e, "source"), why));
			if (why ||
			    (l->is & NAMED && !inert && hidden(e, &taken)))
				cJSON_Delete(
				    cJSON_DetachItemViaPointer(list, e));
		}
		while (taken)
			tdelete(*(void **)taken, &taken, by_name);
	}
}
