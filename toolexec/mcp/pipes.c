/*
 * pipes.c - a server that runs as our child.
 *
 * Runs in:   mcp and lsp.
 * Distrusts: the server.
 */

#include "toolexec/mcp/pipes.h"

#include <signal.h>
#include <sys/wait.h>

#include "lib/path.h"
#include "lib/stream.h"
#include "lib/text.h"
#include "toolexec/executor.h"
#include "toolexec/process.h"

#define LAST_WORDS 1000
#define EXIT_MS 100

static struct process child;
static struct stream *stream;
static size_t (*split)(struct buf *in, size_t scanned);
static size_t unsplit;
static struct buf last_words;

size_t
pipes_lines(struct buf *in, size_t scanned)
{
	size_t from = 0;

	for (const char *end;
	    (end = memchr(in->data + scanned, '\n', in->len - scanned));
	    from = scanned) {
		scanned = (size_t)(end - in->data) + 1;
		peer_receive(in->data + from, scanned - from);
	}
	return from;
}

size_t
pipes_headers(struct buf *in, UNUSED size_t scanned)
{
	size_t from = 0;

	for (char *end;
	    (end = memmem(in->data + from, in->len - from, "\r\n\r\n", 4));) {
		scoped_free char *head =
		    xstrndup(in->data + from, (size_t)(end - in->data) - from);
		const char *field = strcasestr(head, "content-length:");
		size_t len =
		    field ? strtoul(strchr(field, ':') + 1, NULL, 10) : 0;
		size_t body = (size_t)(end - in->data) + 4;

		if (len > in->len - body)
			break;
		peer_receive(in->data + body, len);
		from = body + len;
	}
	return from;
}

static int
received(struct stream *s)
{
	buf_shift(&s->in, split(&s->in, unsplit));
	unsplit = s->in.len;
	return s->in.len > MESSAGE_MAX ? -EMSGSIZE : 0;
}

static void
take_stderr(void)
{
	process_drain(&child);
	peer_log(child.err.data, child.err.len);
	buf_add(&last_words, child.err.data, child.err.len);
	if (last_words.len > LAST_WORDS)
		buf_shift(&last_words, last_words.len - LAST_WORDS);
	buf_free(&child.err);
}

static char *
obituary(void)
{
	struct buf out = {};

	take_stderr();
	scoped_free char *words = xstrdup(buf_str(&last_words));
	scoped_free char *blocked =
	    executor_explain(json_text(peer.spec, "command"), words);
	if (child.kill_reason)
		buf_printf(&out, "it was killed because %s", child.kill_reason);
	else if (!child.exited)
		buf_puts(&out, "it closed its output");
	else if (WIFEXITED(child.status))
		buf_printf(&out, "it exited with status %d",
		    WEXITSTATUS(child.status));
	else
		buf_printf(
		    &out, "it was ended by signal %d", WTERMSIG(child.status));
	if (*text_trim(words))
		buf_printf(&out, ": %s", words);
	if (blocked)
		buf_printf(&out,
		    "\nThe sandbox may be the cause; give the server a "
		    "[[grant]].");
	return buf_take(&out);
}

static void
ended(UNUSED struct stream *s, int err)
{
	if (err == -EMSGSIZE)
		peer_lost(xstrdup("it sent a message larger than 32 MiB"));
}

/* Its children may hold the pipe open, and it may close the pipe and live. */
static void
mourn(void *arg)
{
	while (stream == arg && !child.exited && stream->reader) {
		await(stream != arg || child.exited || !stream->reader ||
		    child.err.len);
		take_stderr();
	}
	await_for(EXIT_MS, stream != arg || (child.exited && !stream->reader));
	if (stream == arg && peer.open)
		peer_lost(obituary());
}

static int
start(char **err)
{
	const char *home = json_text(peer.spec, "workspace");
	scoped_free char *cwd = path_join(home, json_text(peer.spec, "cwd"));
	scoped_free char *label =
	    xformat("server %s", json_text(peer.spec, "name"));
	scoped_strv struct strv argv = {};

	strv_add(&argv, json_text(peer.spec, "command"));
	json_strings(json_get(peer.spec, "args"), &argv);
	child = (struct process){ .argv = (const char *const *)argv.at,
		.label = label,
		.cwd = cwd,
		.env = json_get(peer.spec, "env"),
		.input = "",
		.max = MIB };
	buf_free(&last_words);
	int status = process_start(&child);
	child.argv = NULL;
	child.cwd = child.label = NULL;
	if (status < 0)
		return fail(err, "cannot start it: %s", strerror(-status));
	loop_drop(&child.watches[STDIN_FILENO]);
	loop_drop(&child.watches[STDOUT_FILENO]);
	stream = xalloc(sizeof(*stream));
	*stream = (struct stream){ .received = received, .ended = ended };
	unsplit = 0;
	stream_open(stream, fd_move(&child.fds[STDOUT_FILENO]),
	    fd_move(&child.fds[STDIN_FILENO]));
	fiber_start(mourn, stream, NULL);
	return 0;
}

static int
start_lines(char **err)
{
	split = pipes_lines;
	return start(err);
}

static int
start_headers(char **err)
{
	split = pipes_headers;
	return start(err);
}

static int
send_message(const cJSON *message, UNUSED const struct pending *p, char **err)
{
	scoped_free char *text = json_print(message);

	if (!stream || stream_backlog(stream) > MESSAGE_MAX)
		return fail(err, "it does not read its input");
	if (split == pipes_lines)
		buf_printf(&stream->out, "%s\n", text);
	else
		buf_printf(&stream->out, "Content-Length: %zu\r\n\r\n%s",
		    strlen(text), text);
	stream_flush(stream);
	return 0;
}

/* The end of its input, then SIGTERM, then SIGKILL. */
static void
stop(void)
{
	if (!stream)
		return;
	stream_close(stream);
	stream = NULL;
	const bool *flag = fiber_obey(NULL);
	await_for(EXIT_MS, child.exited || processes_are_paused());
	if (!child.exited)
		kill(-child.pid, processes_are_paused() ? SIGKILL : SIGTERM);
	process_wait(&child, EXIT_MS);
	take_stderr();
	fiber_obey(flag);
	if (child.pid > 0)
		kill(-child.pid, SIGKILL);
	process_end(&child);
}

const struct transport line_transport = { start_lines, send_message, stop };
const struct transport header_transport = { start_headers, send_message, stop };
