/*
 * serve.c - write redacted copies of configuration files, and links to them.
 *
 * Runs in:   secrets.
 * Distrusts: files and links that commands can change.
 */

#include "toolexec/secrets/serve.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "lib/path.h"
#include "lib/sha256.h"
#include "sandbox/grant.h"
#include "toolexec/replace.h"

char *
serve_get_copy_path(const struct serve_context *c, const char *path)
{
	scoped_free char *folded = path_join("/", path);

	return xformat("%s/copies%s", c->directory, folded);
}

char *
serve_get_keyed_path(const struct serve_context *c, const char *key)
{
	char digest[SHA256_HEX];

	sha256_hex(key, strlen(key), digest);
	return xformat("%s/%.16s", c->directory, digest);
}

void
serve_add_input(struct serve_context *c, const char *path)
{
	if (!json_get(c->inputs, path))
		json_set(
		    c->inputs, path, json_f("%" PRIx64, path_get_stamp(path)));
}

bool
serve_is_writable(const struct serve_context *c, const char *path)
{
	scoped_free char *resolved = path_resolve_trusted(&c->writable, path);

	return !resolved || paths_holding(&c->writable, resolved);
}

char *
serve_expand_path(const struct serve_context *c, const char *value)
{
	if (str_starts(value, "~/"))
		return xformat("%s%s", c->home, value + 1);
	return str_starts(value, "/") ? xstrdup(value) : NULL;
}

char *
serve_reference(struct serve_context *c, const char *path)
{
	scoped_buf struct buf text = {};

	serve_add_input(c, path);
	scoped_free char *resolved = path_resolve_trusted(&c->writable, path);
	if (!resolved || paths_holding(&c->writable, resolved) ||
	    access(resolved, F_OK) < 0)
		return NULL;
	if (buf_load(&text, resolved, MIB) < 0 ||
	    !strstr(buf_str(&text), "PRIVATE KEY"))
		strv_add(&c->reads, resolved);
	return xstrdup(resolved);
}

static void
record_write(struct serve_context *c, const char *path, int err)
{
	if (err < 0)
		fail(&c->write_error, "cannot write %s: %s", path,
		    strerror(-err));
	serve_add_input(c, path);
}

/* An unchanged file is left alone, since other sessions watch it too. */
static void
save_file(
    struct serve_context *c, const char *path, const char *text, unsigned mode)
{
	scoped_free char *parent = path_parent(path);
	scoped_buf struct buf old = {};
	int err = 0;

	if (buf_load(&old, path, 4 * MIB) < 0 || !str_eq(buf_str(&old), text)) {
		err = path_mkdirs(parent, 0700);
		if (err == 0)
			err = path_save(path, text, strlen(text), mode);
	}
	record_write(c, path, err);
}

char *
serve_write(
    struct serve_context *c, const char *name, const char *text, unsigned mode)
{
	scoped_free char *directory = serve_get_keyed_path(c, text);
	char *path = path_join(directory, name);

	save_file(c, path, text, mode);
	return path;
}

/* Fails if a directory of the resolved `path` was a link when `fd` opened it.
 */
static int
check_no_links(int fd, const char *path)
{
	scoped_fd int exact = open_exact(path);
	struct stat opened, expected;

	if (exact == -ENOSYS)
		return path_is_resolved(path) ? 0 : -ELOOP;
	return fstat(fd, &opened) == 0 && fstat(exact, &expected) == 0 &&
	        opened.st_dev == expected.st_dev &&
	        opened.st_ino == expected.st_ino
	    ? 0
	    : -ELOOP;
}

/* Returns why the resolved `path` cannot be served, or NULL. */
static const char *
redact_file(struct serve_context *c, const char *path, redact_fn *redact,
    struct redaction *r)
{
	scoped_buf struct buf text = {};
	scoped_fd int fd =
	    open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	int err = fd < 0 ? -errno : check_no_links(fd, path);

	if (err == 0)
		err = buf_read(&text, fd, MIB);
	if (err == 0)
		err = redact_decode(&text);
	r->found = &c->found;
	if (err < 0)
		return strerror(-err);
	return redact(r, buf_str(&text)) ? NULL : "it does not parse";
}

bool
serve_file(struct serve_context *c, struct served_tool *tool, const char *path,
    redact_fn *redact, struct redaction *r)
{
	scoped_redaction struct redaction own = {};
	scoped_free char *copy = serve_get_copy_path(c, path);
	/* A command could aim a link of its own at any of the user's files. */
	scoped_free char *resolved = path_resolve_trusted(&c->writable, path);
	struct stat st;

	r = r ? r : &own;
	serve_add_input(c, path);
	if (stat(path, &st) < 0 || !S_ISREG(st.st_mode)) {
		unlink(copy);
		return false;
	}
	strv_add(&tool->names, path); /* first, to end a cycle of includes */
	const char *problem = !resolved
	    ? "it leads through a symbolic link that commands can change"
	    : redact_file(c, resolved, redact, r);
	if (problem) {
		strv_push(&c->warnings,
		    xformat("The sandbox leaves out the settings in %s: %s.",
		        path, problem));
		buf_free(&r->out);
	}
	/* Hiding a workspace file would break git and builds there. */
	if (resolved)
		strv_add((problem || r->has_secret) &&
		            !paths_holding(&c->writable, resolved)
		        ? &tool->hidden
		        : &tool->clean,
		    resolved);
	save_file(c, copy, buf_str(&r->out), 0600);
	strv_each (value, &r->ca_files) {
		scoped_free char *ca_file = serve_expand_path(c, value);

		if (ca_file && !serve_is_writable(c, path))
			free(serve_reference(c, ca_file));
	}
	return true;
}

void
serve_finish(struct serve_context *c, struct served_tool *tool)
{
	if (tool->names.count)
		json_push(c->tools,
		    json_obj("names", json_strv(&tool->names), "hidden",
		        json_strv(&tool->hidden), "clean",
		        json_strv(&tool->clean), "env", json_strv(&tool->env),
		        "originalEnv", json_strv(&tool->original_env),
		        "directory", json_s(tool->directory), "always",
		        json_b(tool->always), NULL));
	strv_free(&tool->names);
	strv_free(&tool->hidden);
	strv_free(&tool->clean);
	strv_free(&tool->env);
	strv_free(&tool->original_env);
}

void
serve_link(struct serve_context *c, const char *parent, const char *directory,
    const char *name, const char *target)
{
	scoped_free char *holder = path_join(parent, directory);
	scoped_free char *temporary = xformat(".link-%d", (int)getpid());
	char old[PATH_MAX] = "";

	if (target)
		(void)path_mkdirs(holder, 0700);
	/* Commands write `parent`, and may have made `directory` a link. */
	scoped_fd int fd =
	    open(holder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	bool is_link = readlinkat(fd, name, old, sizeof(old) - 1) > 0;
	if (is_link && !target)
		unlinkat(fd, name, 0);
	if (target && !str_eq(old, target) &&
	    (symlinkat(target, fd, temporary) < 0 ||
	        renameat(fd, temporary, fd, name) < 0)) {
		strv_push(&c->warnings,
		    xformat("The sandbox cannot link %s/%s to %s: %s.", holder,
		        name, target, strerror(errno)));
		unlinkat(fd, temporary, 0);
	}
}

char *
serve_overlay(
    struct serve_context *c, const char *path, const char *const *copied)
{
	char *overlay = serve_get_keyed_path(c, path);
	scoped_strv struct strv names = {};

	path_list(path, &names);
	strv_each (name, &names) {
		scoped_free char *entry = path_join(path, name);
		scoped_free char *copy = serve_get_copy_path(c, entry);
		const char *target = paths_holding(&c->readable, entry) ||
		        paths_below(&c->readable, entry)
		    ? entry
		    : NULL;

		for (size_t i = 0; copied[i]; i++)
			if (str_eq(copied[i], name))
				target = copy;
		serve_link(c, overlay, ".", name, target);
	}
	return overlay;
}
