/*
 * grants.c - standing grants and remembered approvals.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the database file.
 */

#include <inttypes.h>

#include "lib/host.h"
#include "lib/path.h"
#include "lib/toml.h"
#include "lib/toolname.h"
#include "monitor/config/config.h"
#include "monitor/policy/state.h"
#include "monitor/store/audit.h"
#include "monitor/store/db.h"

#define TARGETS "command hook server"
#define EVERY_PROJECT "*"
#define LISTS "read write sockets hosts env"

static void
free_standing_grant(struct standing_grant *g)
{
	free(g->label);
	cJSON_Delete(g->body);
	rules_free(&g->names);
	access_free(&g->access);
	strv_free(&g->accepted_rules);
	free(g);
}

/* Takes `body` and `label`. */
static int
add(struct policy *p, cJSON *body, char *label, bool remembered, char **err)
{
	struct origin from = { label, p->cwd, p->root, .line = 0 };
	struct standing_grant *g = xalloc(sizeof(*g));
	scoped_strv struct strv commands = {};
	scoped_strv struct strv rules = {};
	int rc = 0;

	*g = (struct standing_grant){ p->grants, label, body,
		.remembered = remembered };
	p->grants = g;
	access_read(&g->access, json_get(body, "grant"));
	g->covers_all_calls = json_bool(body, "allCalls", false);
	json_strings(json_get(body, "unenforcedRules"), &g->accepted_rules);
	json_strings(json_get(body, "command"), &commands);
	json_strings(json_get(body, "rules"), &rules);
	strv_each (command, &commands)
		strv_push(&rules, xformat("Bash(%s)", command));
	strv_each (rule, &rules)
		rc = rc ? rc
		        : rules_add(&g->names, VERDICT_ALLOW, rule, &from, err);
	return rc;
}

/* Checks one of a table's lists and makes its paths absolute. NULL if bad. */
static cJSON *
list_of(const cJSON *member)
{
	scoped_strv struct strv given = {};
	scoped_strv struct strv out = {};
	bool paths = word_listed("read write sockets", member->string);

	json_strings(member, &given);
	if (!cJSON_IsString(member) &&
	    (!cJSON_IsArray(member) ||
	        given.count != (size_t)cJSON_GetArraySize(member)))
		return NULL;
	strv_each (s, &given) {
		if (!*s ||
		    (paths && !strchr("/$", *s) && !str_starts(s, "~/")) ||
		    (str_eq(member->string, "hosts") && !host_pattern_valid(s)))
			return NULL;
		/* An unset variable, such as $SSH_AUTH_SOCK, grants nothing. */
		if (paths && *s == '$')
			continue;
		strv_push(&out,
		    paths ? path_join(config_user_home(), s + 2 * (*s == '~'))
		          : xstrdup(s));
	}
	return json_strv(&out);
}

static int
configure(struct policy *p, const cJSON *table, const char *file, char **err)
{
	scoped_json cJSON *body = json_obj("grant", json_empty(), NULL);
	cJSON *grant = json_get(body, "grant");

	json_each (m, cJSON_IsObject(table) ? table : NULL) {
		bool target = word_listed(TARGETS, m->string);
		cJSON *list =
		    target || word_listed(LISTS, m->string) ? list_of(m) : NULL;

		if (list)
			json_set(target ? body : grant, m->string, list);
		else if (str_eq(m->string, "host_network") && cJSON_IsBool(m))
			json_set(grant, "hostNetwork", json_copy(m));
		else if (str_eq(m->string, "sandbox") &&
		    json_is(table, "sandbox", "off") &&
		    json_get(table, "command"))
			json_set(grant, "unconfined", json_b(true));
		else
			return fail(err,
			    "%s:%d: grant: bad \"%s\"; use read, write "
			    "and sockets (paths from / or ~/), hosts, env, "
			    "host_network or, for a command, sandbox = \"off\"",
			    file, toml_line(m), m->string);
	}
	if (cJSON_GetArraySize(body) != 2)
		return fail(err,
		    "%s:%d: a [[grant]] needs exactly one of command, "
		    "hook and server",
		    file, toml_line(table));
	return add(p, json_move(&body),
	    xformat("standing grant (%s:%d)", file, toml_line(table)), false,
	    err);
}

int
grants_configure(struct policy *p, char **err)
{
	size_t count;
	const struct layer *layers = config_layers(&count);

	for (const struct layer *l = layers; count--; l++) {
		const cJSON *tables = json_get(l->tree, "grant");

		if (tables && !cJSON_IsArray(tables))
			return fail(err,
			    "%s:%d: write [[grant]], with two brackets",
			    l->path, toml_line(tables));
		json_each (table, tables)
			if (configure(p, table, l->path, err) < 0)
				return -EINVAL;
	}
	return 0;
}

/* Remembered grants stand before the configured ones. */
static void
drop(struct policy *p, bool all)
{
	while (p->grants && (all || p->grants->remembered)) {
		struct standing_grant *g = p->grants;

		p->grants = g->next;
		free_standing_grant(g);
	}
}

void
grants_free(struct policy *p)
{
	drop(p, true);
}

static bool
changed(struct policy *p)
{
	scoped_stmt sqlite3_stmt *q =
	    db_query("SELECT count(*), max(id) FROM grants WHERE project IN "
	             "(?, '" EVERY_PROJECT "')",
	        "s", p->project);
	bool known = db_step(q) > 0, same = known;

	for (int i = 0; i < 2; i++) {
		int64_t now = known ? sqlite3_column_int64(q, i) : -1;

		same &= now == p->stored[i];
		p->stored[i] = now;
	}
	return !same;
}

void
policy_refresh(struct policy *p)
{
	if (!config_bool("ui.remember_tool_approvals") || !changed(p))
		return;
	drop(p, false);
	scoped_stmt sqlite3_stmt *q = db_query(
	    "SELECT id, body FROM grants WHERE project IN (?, '" EVERY_PROJECT
	    "')",
	    "s", p->project);

	while (db_step(q) > 0) {
		scoped_free char *why = NULL;
		const char *text = db_text(q, 1);

		if (add(p, json_parse(text, strlen(text), NULL),
		        xformat("remembered grant %s", db_text(q, 0)), true,
		        &why) < 0)
			say("%s", why);
	}
}

/* Takes `body`. */
static int
store(struct policy *p, const char *project, cJSON *body, char **err)
{
	scoped_json cJSON *record = body;
	scoped_free char *text = json_print(body);
	int rc = db_begin();

	if (rc == 0)
		rc = db_run("INSERT INTO grants VALUES (NULL, ?, ?, ?)", "sis",
		    project, wall_ms(), text);
	if (rc == 0)
		rc = audit_record(NULL, "grant",
		    json_obj("added", json_n((double)db_last_row()), "project",
		        json_s(project), "covers", json_move(&record), NULL));
	if (db_end(rc) < 0)
		return fail(err, "%s", db_error());
	policy_refresh(p);
	return 0;
}

int
policy_remember(struct policy *p, const struct decision *d, char **err)
{
	return d->always ? store(p, p->project, json_copy(d->always), err)
	                 : fail(err, "this approval cannot be remembered");
}

int
policy_stand(struct policy *p, const char *kind, const char *name,
    const struct access *a, char **err)
{
	return store(p, p->project,
	    json_obj(kind, json_s(name), "grant", access_json(a), NULL), err);
}

void
policy_standing(const struct policy *p, const char *kind, const char *name,
    struct access *a)
{
	list_each (g, p->grants) {
		scoped_strv struct strv names = {};

		json_strings(json_get(g->body, kind), &names);
		/* A hook's full name is its file's, a colon and its place. */
		strv_each (n, &names)
			if (str_starts(name, n) &&
			    (!name[strlen(n)] ||
			        (str_eq(kind, "hook") &&
			            name[strlen(n)] == ':')))
				access_add(a, &g->access);
	}
}

int
policy_remember_access(
    struct policy *p, const struct access *a, bool everywhere, char **err)
{
	return store(p, everywhere ? EVERY_PROJECT : p->project,
	    json_obj("allCalls", json_b(true), "grant", access_json(a), NULL),
	    err);
}

void
policy_collect_remembered_access(const struct policy *p, struct access *a)
{
	list_each (g, p->grants)
		if (g->covers_all_calls)
			access_add(a, &g->access);
}

int
policy_accept_unenforced_rules(
    struct policy *p, const struct strv *globs, char **err)
{
	return store(p, p->project,
	    json_obj("unenforcedRules", json_strv(globs), NULL), err);
}

bool
policy_accepts_unenforced_rule(const struct policy *p, const char *glob)
{
	list_each (g, p->grants)
		if (strv_has(&g->accepted_rules, glob))
			return true;
	return false;
}

void
policy_collect_command_grants(
    const struct policy *p, struct strv *labels, struct access *all)
{
	list_each (g, p->grants)
		if (access_widens(&g->access) && !g->covers_all_calls) {
			strv_add(labels, g->label);
			access_add(all, &g->access);
		}
}
