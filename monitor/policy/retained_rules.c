/*
 * retained_rules.c - keep a project's deny and ask rules that a tool removed.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the project.
 */

#include "monitor/policy/retained_rules.h"

#include <search.h>

#include "lib/path.h"
#include "monitor/config/cli.h"
#include "monitor/store/audit.h"
#include "monitor/store/db.h"

/* Created on first use, so the store's format is unchanged. */
static const char create_table[] =
    "CREATE TABLE IF NOT EXISTS project_rules (rule TEXT NOT NULL,"
    " action TEXT NOT NULL, cwd TEXT NOT NULL, root TEXT NOT NULL,"
    " source TEXT NOT NULL, owner TEXT NOT NULL," /* '' after its session */
    " PRIMARY KEY (rule, action, cwd, source, owner)) WITHOUT ROWID";

static bool
is_project_restriction(const cJSON *rule)
{
	return json_is(rule, "scope", "project") &&
	    !json_is(rule, "action", "allow");
}

static int
compare_rules(const void *left, const void *right)
{
	int order = strcmp(json_text(left, "rule"), json_text(right, "rule"));

	return order
	    ? order
	    : strcmp(json_text(left, "action"), json_text(right, "action"));
}

static int
check_table_exists(void)
{
	scoped_stmt sqlite3_stmt *query = db_query(
	    "SELECT 1 FROM sqlite_master WHERE name = 'project_rules'", "");

	return db_step(query);
}

/* A source is DIRECTORY/.VENDOR/FILE, and applies in DIRECTORY and below. */
static bool
source_applies(const char *source, const char *cwd)
{
	scoped_free char *vendor_directory = path_parent(source);
	scoped_free char *directory = path_parent(vendor_directory);

	return path_within(cwd, directory);
}

int
retained_rules_restore(const char *cwd, cJSON *found)
{
	cJSON *rules = json_get(found, "rules");
	void *present = NULL;
	/* Without a store no session can run, and subcommands need none. */
	int status =
	    cli.no_project_config || db_open() < 0 ? 0 : check_table_exists();

	if (status <= 0)
		return status;
	json_each (rule, rules)
		if (is_project_restriction(rule))
			tsearch(rule, &present, compare_rules);
	/* A tool can change the root of `cwd`, with `git init` for one. */
	scoped_stmt sqlite3_stmt *query =
	    db_query("SELECT action, rule, source, cwd FROM project_rules "
	             "WHERE cwd = ? OR root = ?",
	        "ss", cwd, json_text(found, "root"));
	while ((status = db_step(query)) > 0) {
		scoped_json cJSON *rule =
		    json_obj("action", json_s(db_text(query, 0)), "rule",
		        json_s(db_text(query, 1)), "source",
		        json_s(db_text(query, 2)), "scope", json_s("project"),
		        "retained", json_b(true), NULL);

		if ((str_eq(db_text(query, 3), cwd) ||
		        source_applies(db_text(query, 2), cwd)) &&
		    !tfind(rule, &present, compare_rules)) {
			tsearch(rule, &present, compare_rules);
			json_push(rules, json_move(&rule));
		}
	}
	while (present)
		tdelete(*(void **)present, &present, compare_rules);
	return status;
}

char *
retained_rules_list(const cJSON *found)
{
	scoped_buf struct buf text = {};

	json_each (rule, json_get(found, "rules"))
		if (json_get(rule, "retained"))
			buf_printf(&text, "%s%s %s (%s)", text.len ? "\n" : "",
			    json_text(rule, "action"), json_text(rule, "rule"),
			    json_text(rule, "source"));
	return text.len ? buf_take(&text) : NULL;
}

int
retained_rules_record(const char *owner, const char *cwd, const cJSON *found)
{
	int rule_count = 0;

	json_each (rule, json_get(found, "rules"))
		rule_count += is_project_restriction(rule);
	if (!rule_count)
		return 0;
	int error = db_begin();
	if (!error)
		error = db_run(create_table, "");
	json_each (rule, json_get(found, "rules"))
		if (!error && is_project_restriction(rule) &&
		    !json_get(rule, "retained"))
			error = db_run("REPLACE INTO project_rules VALUES "
			               "(?, ?, ?, ?, ?, ?)",
			    "ssssss", json_text(rule, "rule"),
			    json_text(rule, "action"), cwd,
			    json_text(found, "root"), json_text(rule, "source"),
			    owner);
	error = db_end(error);
	return error ? error : rule_count;
}

int
retained_rules_release(const char *owner, const char *cwd, const cJSON *found)
{
	int error = db_begin();

	if (!error)
		error = db_run("UPDATE OR REPLACE project_rules SET owner = '' "
		               "WHERE owner = ?",
		    "s", owner);
	json_each (rule, json_get(found, "rules"))
		if (!error && is_project_restriction(rule))
			error =
			    db_run("DELETE FROM project_rules WHERE rule = ? "
			           "AND action = ? AND cwd = ? AND owner = ''",
			        "sss", json_text(rule, "rule"),
			        json_text(rule, "action"), cwd);
	return db_end(error);
}

int
retained_rules_drop(const char *cwd, const cJSON *found)
{
	scoped_free char *dropped = retained_rules_list(found);
	const char *root = json_text(found, "root");
	int error = db_begin();

	json_each (rule, json_get(found, "rules"))
		if (!error && json_get(rule, "retained"))
			error = db_run(
			    "DELETE FROM project_rules WHERE rule = ? AND "
			    "action = ? AND (cwd = ? OR root = ?)",
			    "ssss", json_text(rule, "rule"),
			    json_text(rule, "action"), cwd, root);
	if (!error)
		error = audit_record(NULL, "trust",
		    json_obj("project", json_s(root), "droppedRules",
		        json_s(dropped), NULL));
	return db_end(error);
}
