/*
 * scan.c - track a workspace's secret files as they change.
 *
 * Runs in:   secrets.
 * Distrusts: the workspace.
 */

#include <dirent.h>
#include <search.h>
#include <sys/stat.h>

#include "lib/path.h"
#include "sandbox/watch.h"
#include "toolexec/secrets/ops.h"
#include "toolexec/secrets/redact.h"
#include "toolexec/secrets/secret_file.h"
#include "toolexec/state/git.h"

#define DIRECTORIES_MAX 20000
#define POLLED_DIRECTORIES_MAX 500 /* without inotify, each scan walks */
#define WATCH_GROWTH 1024

struct tracked_file {
	struct tracked_file *next;
	char *path;
	uint64_t stamp; /* when it was last parsed */
};

/* The index of the repository that the current scan looked at last. */
struct git_index {
	char *root;
	struct buf names; /* each between two NULs */
};

static struct {
	char *root;
	bool recursive, polling, scanning;
	int inotify;
	char **directories; /* by watch descriptor */
	size_t directory_capacity;
	struct strv queue; /* directories still to read */
	struct tracked_file *files;
	void *paths; /* those of `files`, for tsearch() */
	struct mask_set found;
} scan = { .inotify = -1 };

/* Dependencies and caches, whose keys are test data. */
static const char skipped_directories[] =
    "/node_modules/site-packages/__pycache__/.venv/.tox/.cache/.gradle/";

static int
compare_paths(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void
track_file(const char *path)
{
	if (tfind(path, &scan.paths, compare_paths))
		return;
	struct tracked_file *file = xalloc(sizeof(*file));

	*file = (struct tracked_file){ scan.files, xstrdup(path), 0 };
	scan.files = file;
	if (!tsearch(file->path, &scan.paths, compare_paths))
		die("out of memory");
}

static void
track_git_directory(const char *directory)
{
	scoped_free char *config = path_join(directory, "config");
	scoped_free char *modules = path_join(directory, "modules");
	scoped_strv struct strv names = {};

	track_file(config);
	path_list(modules, &names);
	strv_each (name, &names) {
		scoped_free char *path = xformat("%s/%s/config", modules, name);

		track_file(path);
	}
}

static void
visit_entry(const char *directory, const char *name, unsigned char type)
{
	struct stat st;

	if (type == DT_REG && !secret_file_matches(name))
		return;
	scoped_free char *path = path_join(directory, name);
	scoped_free char *word = xformat("/%s/", name);
	if (type == DT_UNKNOWN && lstat(path, &st) == 0 && S_ISDIR(st.st_mode))
		type = DT_DIR;
	if (str_eq(name, ".git"))
		track_git_directory(path);
	else if (type != DT_DIR && secret_file_matches(name))
		track_file(path);
	else if (type == DT_DIR && scan.recursive &&
	    !strstr(skipped_directories, word))
		strv_add(&scan.queue, path);
}

static void
watch_directory(const char *path)
{
	int id = scan.polling ? -1 : watch_add(scan.inotify, path);

	if (id < 0) {
		scan.polling |=
		    scan.inotify < 0 || errno == ENOSPC || errno == ENOMEM;
		return;
	}
	while (scan.directory_capacity <= (size_t)id) {
		scan.directories = xgrow(scan.directories,
		    scan.directory_capacity + WATCH_GROWTH, sizeof(char *));
		for (size_t i = 0; i < WATCH_GROWTH; i++)
			scan.directories[scan.directory_capacity++] = NULL;
	}
	str_set(&scan.directories[id], path);
}

/* Breadth first, so that a limit leaves out only the deepest directories. */
static void
walk_queue(void)
{
	for (size_t i = 0; i < scan.queue.count &&
	    i < (scan.polling ? POLLED_DIRECTORIES_MAX : DIRECTORIES_MAX);
	    i++) {
		const char *path = scan.queue.at[i];

		watch_directory(path);
		DIR *dir = opendir(path);
		if (!dir)
			continue;
		for (const struct dirent *e; (e = readdir(dir));)
			if (!str_eq(e->d_name, ".") && !str_eq(e->d_name, ".."))
				visit_entry(path, e->d_name, e->d_type);
		closedir(dir);
	}
	strv_free(&scan.queue);
	if (scan.polling) /* leave the remaining watches to the keeper */
		fd_drop(&scan.inotify);
}

static void
handle_change(int id, const char *name, bool appeared)
{
	if (appeared && (size_t)id < scan.directory_capacity &&
	    scan.directories[id])
		visit_entry(scan.directories[id], name, DT_UNKNOWN);
}

/* The checkout that holds `path`, or NULL. */
static char *
find_checkout(const char *path)
{
	scoped_free char *directory = path_parent(path);
	scoped_free char *git = path_join(directory, ".git");

	if (access(git, F_OK) == 0)
		return xstrdup(directory);
	return directory[1] ? find_checkout(directory) : NULL;
}

/* A tracked file is source code. False if git cannot tell. Awaits. */
static bool
is_in_git(struct git_index *index, const char *path)
{
	scoped_free char *root = find_checkout(path);

	if (!root)
		return false;
	if (!str_eq(root, index->root)) {
		scoped_json cJSON *env =
		    json_obj("GIT_CONFIG_GLOBAL", json_s("/dev/null"),
		        "GIT_CONFIG_NOSYSTEM", json_s("1"), NULL);
		scoped_process struct process git = { .env = env };
		scoped_free char *err = NULL;

		str_set(&index->root, root);
		buf_cut(&index->names, 0);
		buf_putc(&index->names, '\0');
		if (git_run(&git, &err, root, "ls-files -z", NULL) == 0)
			buf_add(&index->names, buf_str(&git.out), git.out.len);
	}
	scoped_free char *needle = xstrdup(path + strlen(root) - !root[1]);
	size_t length = strlen(needle) + 1;
	*needle = '\0';
	return memmem(index->names.data, index->names.len, needle, length);
}

static void
parse_if_changed(struct tracked_file *file, struct git_index *index)
{
	uint64_t stamp = path_get_stamp(file->path);
	const char *name = path_name(file->path);
	scoped_buf struct buf text = {};
	struct mask_set secrets = {};

	if (stamp == file->stamp)
		return;
	file->stamp = stamp;
	if (buf_load(&text, file->path, MIB) < 0 || redact_decode(&text) < 0)
		return;
	secret_file_parse(name, buf_str(&text), &secrets);
	if (secrets.entry_count &&
	    !(secret_file_matches(name) && is_in_git(index, file->path))) {
		scoped_json cJSON *list = mask_export(&secrets, 0);

		mask_import(&scan.found, list);
	}
	mask_set_free(&secrets);
}

static void
update_secrets(void)
{
	struct git_index index = {};

	await(!scan.scanning);
	scan.scanning = true;
	if (scan.polling || !watch_read(scan.inotify, handle_change))
		strv_add(&scan.queue, scan.root);
	walk_queue();
	list_each (file, scan.files)
		parse_if_changed(file, &index);
	free(index.root);
	buf_free(&index.names);
	scan.scanning = false;
}

cJSON *
op_watch(struct request *r)
{
	scoped_strv struct strv repositories = {};

	str_set(&scan.root, json_text(r->args, "root"));
	scan.recursive = json_bool(r->args, "recursive", false);
	scan.inotify = watch_open();
	json_strings(json_get(r->args, "repositories"), &repositories);
	strv_each (directory, &repositories)
		track_git_directory(directory);
	strv_add(&scan.queue, scan.root);
	update_secrets();
	return json_empty();
}

cJSON *
op_scan(struct request *r)
{
	static size_t reported_count;
	const char *path = json_text(r->args, "path");

	if (!scan.root)
		return json_failure("op scan came before op watch");
	if (path_within(path, scan.root) &&
	    secret_file_matches(path_name(path)))
		track_file(path);
	update_secrets();
	cJSON *secrets = mask_export(&scan.found, reported_count);
	reported_count = scan.found.entry_count;
	return json_obj("secrets", secrets, NULL);
}
