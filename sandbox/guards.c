/*
 * guards.c - paths that another program runs or obeys unasked.
 *
 * Runs in:   monitor and executors.
 * Distrusts: nobody.
 */

#include "sandbox/guards.h"

#include <strings.h>

#include "lib/glob.h"
#include "lib/path.h"

bool
grant_guards(const struct grant *g, const char *path)
{
	static const char *const names[] = { "/**/.git/**/hooks",
		"/**/.git/**/config", "/**/.git/**/config.worktree",
		"/**/.git/**/commondir" };

	for (size_t i = 0; i < COUNT(names); i++)
		if (glob_path(names[i], path, GLOB_BELOW | GLOB_FOLD))
			return true;
	return glob_path("/**/.git", path, GLOB_FOLD) ||
	    paths_holding(&g->guard, path) || paths_holding(&g->watched, path);
}

bool
grant_frees(const struct strv *freed, const char *guard)
{
	strv_each (path, freed)
		if (path_within(path, guard) || str_eq(path, "/") ||
		    (path_within(guard, path) &&
		        glob_path("/**/.git", path, GLOB_BELOW)))
			return true;
	return false;
}

/* Relative to any directory. A match covers all below it. */
static const char *const auto_run_globs[] = { ".grok", ".claude", ".cursor",
	".codex", ".mcp.json", ".vscode/tasks.json", ".vscode/settings.json",
	".vscode/mcp.json", ".devcontainer", ".devcontainer.json",
	".pre-commit-config.y*ml", "prek.toml", ".lefthook",
	".lefthook-local" };

/* Below an agent's directory: instructions, notes, and other checkouts. */
static const char *const ordinary_globs[] = { ".*/CLAUDE.md",
	".*/CLAUDE.local.md", ".*/AGENTS.md", ".*/AGENT.md", ".*/rules/**/*.md",
	".*/rules/**/*.mdc", ".*/plans/*.md", ".*/agent-memory*/**/*.md" };
static const char *const ordinary_directory_globs[] = { ".*/worktrees",
	".grok/bulkhead", ".grok/sessions" };

static bool
matches_any(
    const char *const *globs, size_t count, const char *path, unsigned flags)
{
	for (size_t i = 0; i < count; i++)
		if (glob_path(globs[i], path, flags | GLOB_FOLD))
			return true;
	return false;
}

static bool
is_lefthook_config(const char *path)
{
	static const char *const stems[] = { "lefthook.", "lefthook-local." };
	static const char *const formats[] = { "yml", "yaml", "toml", "json",
		"jsonc" };
	const char *format = strrchr(path, '.');

	path += *path == '.';
	for (size_t i = 0; format && i < COUNT(stems); i++)
		if (!strncasecmp(path, stems[i], strlen(stems[i])) &&
		    path + strlen(stems[i]) == format + 1)
			return matches_any(
			    formats, COUNT(formats), format + 1, 0);
	return false;
}

static bool
starts_auto_run(const char *path)
{
	/* The index asks this of every file name in the workspace. */
	if (!*path || !strchr(".lLpP", *path))
		return false;
	/* `.vscode` itself counts because a link could replace it. */
	if (!strcasecmp(path, ".vscode") || is_lefthook_config(path))
		return true;
	if (!matches_any(
	        auto_run_globs, COUNT(auto_run_globs), path, GLOB_BELOW))
		return false;
	return !strncasecmp(path, ".devcontainer", strlen(".devcontainer")) ||
	    !(matches_any(ordinary_globs, COUNT(ordinary_globs), path, 0) ||
	        matches_any(ordinary_directory_globs,
	            COUNT(ordinary_directory_globs), path, GLOB_BELOW));
}

const char *
guard_find_auto_run(const char *path)
{
	for (; *path; path += strcspn(path, "/")) {
		path += strspn(path, "/");
		if (starts_auto_run(path))
			return path;
	}
	return NULL;
}

bool
guard_is_auto_run(const char *path)
{
	return guard_find_auto_run(path) != NULL;
}
