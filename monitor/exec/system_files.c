/*
 * system_files.c - find system files that are not world-readable.
 *
 * Runs in:   monitor and manage.
 * Distrusts: nobody.
 */

/*
 * Landlock grants a directory whole, and root or a group member passes the
 * permission checks below it. So the directories in which administrators keep
 * private files are scanned once.
 */
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "lib/path.h"
#include "monitor/exec/parts.h"

#define CONFIG_ENTRIES_MAX 100000
#define PACKAGE_ENTRIES_MAX 1000 /* for each directory in /opt */

static const char *const config_directories[] = { "/etc", "/usr/local/etc" };

static struct strv private_paths;
static struct strv unscanned_directories; /* they exceed the limit */
static struct strv roots;                 /* the scanned ones, resolved */

static void scan_directory(const char *path, long *budget, long package_budget);

static void
scan_entry(int directory_fd, const char *directory, const struct dirent *entry,
    long *budget, long package_budget)
{
	struct stat status;

	if (fstatat(directory_fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) <
	    0)
		return;
	bool is_directory = S_ISDIR(status.st_mode);
	mode_t required_bits = is_directory ? S_IXOTH : S_IROTH;
	bool is_public = status.st_mode & required_bits;
	if (!is_directory &&
	    (is_public || !S_ISREG(status.st_mode) || !status.st_size))
		return;
	scoped_free char *path = path_join(directory, entry->d_name);
	if (is_public) {
		scan_directory(
		    path, package_budget ? &package_budget : budget, 0);
		if (package_budget < 0)
			strv_add(&unscanned_directories, path);
	} else if (access(path, is_directory ? X_OK : R_OK) == 0) {
		strv_add(&private_paths, path);
	}
}

/* A `package_budget` gives each subdirectory its own limit. */
static void
scan_directory(const char *path, long *budget, long package_budget)
{
	DIR *listing = opendir(path);

	if (!listing)
		return;
	for (struct dirent *entry;
	    (entry = readdir(listing)) && --*budget >= 0;)
		if (entry->d_type != DT_LNK && !str_eq(entry->d_name, ".") &&
		    !str_eq(entry->d_name, ".."))
			scan_entry(dirfd(listing), path, entry, budget,
			    package_budget);
	closedir(listing);
}

static void
resolve_roots(void)
{
	if (roots.count)
		return;
	place_add(&roots, "/", "/opt");
	for (size_t i = 0; i < COUNT(config_directories); i++)
		place_add(&roots, "/", config_directories[i]);
}

void
system_files_scan(void)
{
	static bool is_scanned;

	resolve_roots();
	for (size_t i = 0; !is_scanned && i < roots.count; i++) {
		long budget = CONFIG_ENTRIES_MAX;

		scan_directory(
		    roots.at[i], &budget, i == 0 ? PACKAGE_ENTRIES_MAX : 0);
	}
	is_scanned = true;
}

/* False if the workspace, a toolchain or an added path covers it. */
static bool
is_read_as_system_file(const struct jail *j, const char *path)
{
	const char *grant = paths_holding(&j->ceiling.read, path);

	return grant && !paths_holding(&j->added_reads, path) &&
	    (strv_has(places(PLACES_SYSTEM), grant) ||
	        strv_has(places(PLACES_STRICT), grant));
}

static bool
is_read_as_toolchain_file(const struct jail *j, const char *path)
{
	return !paths_holding(&j->added_reads, path) &&
	    strv_has(&j->toolchains, paths_holding(&j->ceiling.read, path));
}

void
system_files_hide(const struct jail *j, struct strv *hidden)
{
	if (!profile_uses_allowlist(&j->profile))
		return;
	strv_each (path, &j->toolchain_settings)
		if (is_read_as_toolchain_file(j, path))
			strv_add(hidden, path);
	system_files_scan();
	strv_each (path, &private_paths)
		if (is_read_as_system_file(j, path))
			strv_add(hidden, path);
	strv_each (path, &unscanned_directories)
		if (is_read_as_system_file(j, path) &&
		    !paths_below(&j->toolchains, path))
			strv_add(hidden, path);
}

bool
system_files_is_hidden(const struct jail *j, const char *path)
{
	scoped_strv struct strv hidden = {};
	const char *setting = paths_holding(&j->toolchain_settings, path);

	if (setting && is_read_as_toolchain_file(j, path) &&
	    strlen(setting) > strlen(paths_holding(&j->ceiling.read, path)))
		return true;
	if (!is_read_as_system_file(j, path))
		return false;
	resolve_roots();
	if (paths_holding(&roots, path))
		system_files_hide(j, &hidden);
	return paths_holding(&hidden, path);
}
