/*
 * files.c - the file tools, and completion of file names.
 *
 * Runs in:   monitor; toolexec does the reading and writing.
 * Distrusts: the model's arguments and the executor's replies.
 */

#include "monitor/tools/files.h"

#include "monitor/config/config.h"
#include "monitor/exec/job.h"
#include "monitor/tools/masking.h"
#include "monitor/tools/rewind.h"
#include "monitor/tools/subagent.h"

#define IGNORING "tools.respect_gitignore"
#define INDEX_MS 10000 /* how long completion trusts its list of files */

struct files {
	cJSON *seen; /* path: hash of the content that the model last saw */
	struct job *index;
	int64_t indexed;
	bool completing;
};

static struct files *
files_of(struct session *s)
{
	if (!s->files) {
		s->files = xalloc(sizeof(*s->files));
		s->files->seen = json_empty();
	}
	return s->files;
}

void
files_close(struct session *s)
{
	if (!s->files)
		return;
	await(!s->files->completing);
	job_end(&s->files->index);
	cJSON_Delete(s->files->seen);
	free(s->files);
	s->files = NULL;
}

static const char *
op_of(const struct call *c)
{
	return c->tool == &tool_read_file ? "read"
	    : c->tool == &tool_list_dir   ? "list"
	    : c->tool == &tool_grep       ? "grep"
	    : c->tool == &tool_write      ? "write"
	                                  : "edit";
}

/*
 * An edit under any grant but the call's own is only tried, not made. The
 * executor starts at once, and gets its request when `*ready`.
 */
static cJSON *
file_job(struct call *c, struct access *access, const bool *ready)
{
	const struct workspace *w = c->session->ws;
	cJSON *seen = files_of(c->session)->seen;
	bool ignoring = access->class == ACCESS_READ && config_bool(IGNORING);
	scoped_free char *err = NULL;

	access->only = ignoring ? NULL : c->subject;
	access->searches = c->tool == &tool_grep;
	struct job *job = job_start(w->jail, "toolexec", access, &err);
	await(!ready || *ready);
	if (!job)
		return json_failure("%s", err);
	cJSON *reply = job_call(job,
	    json_obj("op", json_s(op_of(c)), "args", json_copy(c->args), "path",
	        json_s(c->subject), "cwd", json_s(subagent_cwd(c->session)),
	        "seen", json_s(json_str(seen, c->subject)), "preview",
	        json_b(access != &c->access), "ignoring",
	        ignoring ? json_s(w->root) : NULL, NULL),
	    NULL, NULL);
	job_end(&job);
	if (json_str(reply, "hash"))
		json_set(seen, c->subject, json_s(json_str(reply, "hash")));
	return reply;
}

static cJSON *
rehearse(struct call *c)
{
	struct access access = { .class = ACCESS_READ };

	policy_hide(c->session->ws->policy, true, &access);
	cJSON *reply = file_job(c, &access, NULL);
	access_free(&access);
	return reply;
}

/* What the person approves is bound, by its hash, to the file as it is now. */
static void
preview(struct call *c)
{
	scoped_json cJSON *reply = rehearse(c);

	c->diff = json_copy(json_get(reply, "diff"));
}

static void
run(struct call *c)
{
	call_take(c, file_job(c, &c->access, NULL));
}

static void
run_read(struct call *c)
{
	if (!json_bool(c->args, "unmask", false) || masking_authorize_unmask(c))
		run(c);
}

struct saving {
	const struct call *call;
	bool done;
};

static void
save(void *arg)
{
	struct saving *s = arg;

	snapshot_file(s->call->session, s->call->subject);
	s->done = true;
	fiber_progress();
}

static void
run_edit(struct call *c)
{
	/* An edit's own grant cannot run rg to learn what is ignored. */
	scoped_json cJSON *tried = config_bool(IGNORING) ? rehearse(c) : NULL;

	if (json_bool(tried, "ignored", false)) {
		call_take(c, json_move(&tried));
		return;
	}
	struct saving old = { .call = c };
	fiber_start(save, &old, NULL);
	call_take(c, file_job(c, &c->access, &old.done));
	snapshot_done(c->session);
}

const struct tool tool_read_file = {
	.name = "read_file",
	.help = "Read a text file or an image. The first line and every tenth "
	        "start with N→, which is not part of the file.",
	.kind = "read",
	.params = (const struct param[]){ { "target_file", P_STRING, true, NULL,
	                                      NULL },
	    { "offset", P_INTEGER, false,
	        "First line; negative counts from the end", NULL },
	    { "limit", P_INTEGER, false, "Lines; default 1000", NULL },
	    { "column", P_INTEGER, false, "To page a cut line", NULL },
	    { "unmask", P_BOOLEAN, false, "Ask the user to show secrets",
	        NULL },
	    {} },
	.action = ACT_READ,
	.subject = "target_file",
	.parallel = true,
	.run = run_read,
};

const struct tool tool_list_dir = {
	.name = "list_dir",
	.help = "Show a directory as a tree, without git-ignored files.",
	.kind = "read",
	.params = (const struct param[]){ { "target_directory", P_STRING, true,
	                                      NULL, NULL },
	    { "offset", P_INTEGER, false, NULL, NULL }, {} },
	.action = ACT_READ,
	.subject = "target_directory",
	.parallel = true,
	.run = run,
};

const struct tool tool_grep = {
	.name = "grep",
	.help = "Search file contents with a ripgrep regex, skipping "
	        "git-ignored files. Options are as in rg.",
	.kind = "search",
	.params =
	    (const struct param[]){ { "pattern", P_STRING, true, NULL, NULL },
	        { "path", P_STRING, false, NULL, NULL },
	        { "glob", P_STRING, false, NULL, NULL },
	        { "type", P_STRING, false, NULL, NULL },
	        { "-A", P_INTEGER, false, NULL, NULL },
	        { "-B", P_INTEGER, false, NULL, NULL },
	        { "-C", P_INTEGER, false, NULL, NULL },
	        { "-i", P_BOOLEAN, false, NULL, NULL },
	        { "multiline", P_BOOLEAN, false, NULL, NULL },
	        { "head_limit", P_INTEGER, false, "Lines; default 200", NULL },
	        { "offset", P_INTEGER, false, NULL, NULL }, {} },
	.action = ACT_GREP,
	.subject = "path",
	.parallel = true,
	.run = run,
};

const struct tool tool_search_replace = {
	.name = "search_replace",
	.help = "Replace text in a file. old_string must match exactly, white "
	        "space included, and only once unless replace_all. Encoding "
	        "and line endings are kept.",
	.kind = "edit",
	.params =
	    (const struct param[]){ { "file_path", P_STRING, true, NULL, NULL },
	        { "old_string", P_STRING, true, NULL, NULL },
	        { "new_string", P_STRING, true, NULL, NULL },
	        { "replace_all", P_BOOLEAN, false, NULL, NULL }, {} },
	.action = ACT_EDIT,
	.subject = "file_path",
	.preview = preview,
	.run = run_edit,
};

const struct tool tool_write = {
	.name = "write",
	.help = "Create a file and its parents, or overwrite one that you have "
	        "read. Prefer search_replace for changes.",
	.kind = "edit",
	.params =
	    (const struct param[]){ { "file_path", P_STRING, true, NULL, NULL },
	        { "content", P_STRING, true, NULL, NULL }, {} },
	.action = ACT_EDIT,
	.subject = "file_path",
	.preview = preview,
	.run = run_edit,
};

static cJSON *
complete(UNUSED struct client *client, struct session *s, const cJSON *params,
    char **err)
{
	struct files *f = files_of(s);
	struct access access = { .class = ACCESS_READ };
	scoped_json cJSON *reply = NULL;

	await(!f->completing);
	f->completing = true;
	if (f->index &&
	    (now_ms() - f->indexed > INDEX_MS || !job_alive(f->index)))
		job_end(&f->index);
	if (!f->index) {
		policy_hide(s->ws->policy, true, &access);
		f->index = job_start(s->ws->jail, "toolexec", &access, err);
		f->indexed = now_ms();
	}
	if (f->index)
		reply = job_call(f->index,
		    json_obj("op", json_s("complete"), "path",
		        json_s(s->ws->cwd), "query",
		        json_s(json_text(params, "query")), "hidden",
		        json_b(json_bool(params, "hidden", false)), NULL),
		    NULL, NULL);
	access_free(&access);
	f->completing = false;
	if (json_str(reply, "error"))
		fail(err, "%s", json_str(reply, "error"));
	return *err ? NULL : json_move(&reply);
}

const struct method method_complete = { "_bulkhead/complete", true, complete };
