/*
 * toolchains.c - find the user's toolchains from PATH and version managers.
 *
 * Runs in:   monitor and manage.
 * Distrusts: PATH entries and links in the workspace.
 */

#include <dirent.h>
#include <glob.h>
#include <sys/stat.h>

#include "lib/glob.h"
#include "lib/path.h"
#include "lib/toolname.h"
#include "monitor/config/config.h"
#include "monitor/exec/parts.h"

/* A root is `$variable` if that is set, else `default_path`. */
static const struct {
	const char *variable, *default_path;
} roots[] = { { "PYENV_ROOT", "~/.pyenv" }, { "NVM_DIR", "~/.nvm" },
	{ "RUSTUP_HOME", "~/.rustup" }, { "SDKMAN_DIR", "~/.sdkman" },
	{ "ASDF_DATA_DIR", "~/.asdf" }, { "RBENV_ROOT", "~/.rbenv" },
	{ "NODENV_ROOT", "~/.nodenv" }, { "GOENV_ROOT", "~/.goenv" },
	{ "JENV_ROOT", "~/.jenv" }, { "VOLTA_HOME", "~/.volta" },
	{ "FNM_DIR", "~/.local/share/fnm" },
	{ "MISE_DATA_DIR", "~/.local/share/mise" },
	{ "UV_PYTHON_INSTALL_DIR", "~/.local/share/uv/python" },
	{ "OPAMROOT", "~/.opam" }, { "ELAN_HOME", "~/.elan" },
	{ NULL, "~/.ghcup" }, { NULL, "~/.jdks" }, { NULL, "~/.tool-versions" },
	{ "JAVA_HOME", NULL }, { "GOROOT", NULL }, { "DOTNET_ROOT", NULL },
	{ "ANDROID_HOME", NULL }, { "CONDA_PREFIX", NULL },
	{ "HOMEBREW_PREFIX", NULL } };

/* One of these beside `bin` marks a directory that holds only an installation.
 */
static const char *const installation_markers[] = { "conda-meta",
	"lib/jrt-fs.jar", "pkg/tool", "bin/m2.conf", "lib/rustlib", "Cellar",
	NULL };

/* Elsewhere a `bin` may be in a project or beside application data. */
static const char *const prefix_members[] = { "lib", "lib64", "libexec",
	"include", "share", "pyvenv.cfg", NULL };

/* The user's own settings and state inside a toolchain, which may hold tokens.
 */
static const char *const private_members[] = { ".env*", "vars", ".condarc",
	"envs", "conda-meta/history", "conda-meta/state",
	"etc/conda/activate.d", "pip.conf", "etc/npmrc", "conf/settings.xml",
	NULL };

/* Where version managers keep their installations, relative to their roots. */
static const char *const installation_globs[] = { "", "versions/*/",
	"versions/node/*/", "candidates/*/*/", "installs/*/*/",
	"node-versions/*/installation/", NULL };

struct search {
	struct strv *paths;
	const struct strv *workspace;
};

static bool
is_covered(const struct search *search, const char *path)
{
	const char *root = paths_holding(search->paths, path);

	/* conda's other environments are private, so the active one needs its
	 * own entry. */
	return (root && !str_starts(path + strlen(root), "/envs/")) ||
	    paths_holding(places(PLACES_SYSTEM), path);
}

/* The resolved path if it may be granted, else NULL. */
static char *
resolve_candidate(const struct search *search, const char *name)
{
	scoped_strv struct strv resolved = {};

	if (!str_starts(name, "/") && !str_starts(name, "~/"))
		return NULL;
	place_add(&resolved, "/", name);
	const char *path = resolved.count ? resolved.at[0] : NULL;
	if (!path || access(path, F_OK) < 0 || place_too_wide(path) ||
	    paths_holding(search->workspace, path) ||
	    path_within(path, config_home()) ||
	    (!str_eq(path, name) &&
	        place_redirected(search->workspace, "/", name)))
		return NULL;
	return xstrdup(path);
}

static void
add_path(const struct search *search, const char *name)
{
	scoped_free char *path = resolve_candidate(search, name);

	if (path && !is_covered(search, path) && !jail_secret(path) &&
	    !str_eq(path, "/tmp"))
		strv_add(search->paths, path);
}

/* Adds a resolved directory of programs and what they load from beside it. */
static void
add_program_directory(const struct search *search, const char *directory)
{
	scoped_free char *prefix = path_parent(directory);

	if (is_covered(search, directory))
		return;
	/* A repository with a `bin` is another project, not an installation. */
	scoped_free char *git = path_join(prefix, ".git");
	bool has_prefix = word_listed("bin sbin", path_name(directory)) &&
	    !place_too_wide(prefix) && access(git, F_OK) < 0;
	for (const char *const *name = installation_markers;
	    has_prefix && *name; name++) {
		scoped_free char *marker = path_join(prefix, *name);

		if (access(marker, F_OK) == 0 && !str_ends(prefix, "/.local"))
			add_path(search, prefix);
	}
	add_path(search, directory);
	for (const char *const *name = prefix_members; has_prefix && *name;
	    name++) {
		scoped_free char *member = path_join(prefix, *name);
		scoped_free char *resolved = path_resolve("/", member);

		/* ~/.local/share holds applications' data, such as shell
		 * history. */
		if (str_eq(member, resolved) &&
		    !str_ends(member, "/.local/share"))
			add_path(search, member);
	}
}

/* Installers such as pipx put only a link to each program on PATH. */
static void
add_link_targets(const struct search *search, const char *directory)
{
	DIR *listing = opendir(directory);
	struct stat status;

	for (struct dirent *entry; listing && (entry = readdir(listing));) {
		if (entry->d_type != DT_LNK)
			continue;
		scoped_free char *link = path_join(directory, entry->d_name);
		scoped_free char *target = realpath(link, NULL);
		if (!target || is_covered(search, target) ||
		    stat(target, &status) < 0 || !S_ISREG(status.st_mode) ||
		    !(status.st_mode & S_IXUSR) ||
		    place_redirected(search->workspace, "/", link))
			continue;
		scoped_free char *parent = path_parent(target);
		if (str_eq(path_name(parent), "bin"))
			add_program_directory(search, parent);
		add_path(search, target);
	}
	if (listing)
		closedir(listing);
}

void
toolchains_find(struct strv *paths, const struct strv *workspace)
{
	const struct search search = { paths, workspace };
	scoped_strv struct strv entries = {};

	for (size_t i = 0; i < COUNT(roots); i++) {
		const char *value =
		    roots[i].variable ? getenv(roots[i].variable) : NULL;

		add_path(
		    &search, value && *value ? value : roots[i].default_path);
	}
	strv_split(&entries, getenv("PATH"), ":");
	strv_each (entry, &entries) {
		if (word_listed("/usr/bin /usr/sbin /bin /sbin", entry))
			continue;
		scoped_free char *directory = resolve_candidate(&search, entry);
		if (!directory ||
		    (paths_holding(paths, directory) &&
		        is_covered(&search, directory)))
			continue;
		add_program_directory(&search, directory);
		add_link_targets(&search, directory);
	}
}

static void
add_private_members(struct strv *paths, const char *installation)
{
	DIR *listing = opendir(installation);

	for (struct dirent *entry; listing && (entry = readdir(listing));)
		for (const char *const *member = private_members; *member;
		    member++) {
			const char *rest = *member + strcspn(*member, "/");
			scoped_free char *first =
			    xstrndup(*member, (size_t)(rest - *member));

			if (!glob_text(first, entry->d_name, 0))
				continue;
			scoped_free char *path = xformat(
			    "%s%s%s", installation, entry->d_name, rest);
			/* pyenv-virtualenv's `envs` holds environments that
			 * projects select. */
			scoped_free char *conda_marker =
			    path_join(installation, "conda-meta");
			if (access(path, F_OK) == 0 &&
			    (!str_eq(first, "envs") ||
			        access(conda_marker, F_OK) == 0))
				place_add(paths, "/", path);
		}
	if (listing)
		closedir(listing);
}

void
toolchains_find_private(struct strv *paths, const struct strv *toolchains)
{
	strv_each (root, toolchains)
		for (const char *const *suffix = installation_globs; *suffix;
		    suffix++) {
			scoped_free char *escaped_root = glob_escape(root);
			scoped_free char *pattern =
			    xformat("%s/%s", escaped_root, *suffix);
			glob_t matches = {};

			if (glob(pattern, GLOB_NOSORT, NULL, &matches) == 0)
				for (size_t i = 0; i < matches.gl_pathc; i++)
					if (str_ends(matches.gl_pathv[i], "/"))
						add_private_members(
						    paths, matches.gl_pathv[i]);
			globfree(&matches);
		}
}
