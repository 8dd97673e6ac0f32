/*
 * mention.c - attach the files that a prompt names with @.
 *
 * Runs in:   monitor; toolexec reads them.
 * Distrusts: the prompt, which may quote anyone.
 */

#include <ctype.h>
#include <limits.h>
#include <sys/stat.h>

#include "lib/path.h"
#include "monitor/config/config.h"
#include "monitor/tools/call.h"
#include "monitor/tools/files.h"
#include "monitor/tools/sandbox_access.h"

#define MENTIONS_MAX 50

/* The file that `word` names, once it has lost lines and punctuation. */
static char *
mentioned_path(const char *cwd, char *word, long lines[2], bool *dir)
{
	for (size_t n = strlen(word); n > 0; word[--n] = '\0') {
		char *path = str_starts(word, "~/")
		    ? path_resolve(config_user_home(), word + 2)
		    : path_resolve(cwd, word);
		char *end, *colon = strrchr(word, ':');
		struct stat st;

		if (path && stat(path, &st) == 0) {
			*dir = S_ISDIR(st.st_mode);
			return path;
		}
		free(path);
		if (colon && isdigit((unsigned char)colon[1]) && !lines[0]) {
			lines[0] = lines[1] = strtol(colon + 1, &end, 10);
			if (*end == '-')
				lines[1] = strtol(end + 1, NULL, 10);
			n = (size_t)(colon - word) + 1;
		} else if (!strchr(".,;:!?)]'\"`", word[n - 1])) {
			break;
		}
	}
	return NULL;
}

static void
mention(struct session *s, char *word, cJSON *blocks)
{
	long lines[2] = {};
	bool dir = false;
	scoped_free char *path = mentioned_path(s->ws->cwd, word, lines, &dir);

	if (!path)
		return;
	sandbox_add_mentioned_path(s, word, path);
	const struct tool *tool = dir ? &tool_list_dir : &tool_read_file;
	scoped_json cJSON *args = json_obj(tool->subject, json_s(word), NULL);
	if (lines[0] && !dir)
		json_set(args, "offset", json_n((double)lines[0]));
	if (lines[0] && !dir && lines[1] >= lines[0])
		json_set(
		    args, "limit", json_n((double)(lines[1] - lines[0]) + 1));
	scoped_free char *text = json_print(args);
	char id[37];
	uuid_new(id);
	scoped_json cJSON *asked = json_obj("id", json_s(id), "name",
	    json_s(tool->name), "arguments", json_s(text), NULL);
	struct call c;

	/* An ordinary call: a prompt may quote text that nobody has vetted. */
	call_begin(&c, s, asked);
	call_execute(&c);
	scoped_json cJSON *item = json_obj("id", json_s(id), "text",
	    json_s(buf_str(&c.result)), "failed", json_b(c.failed), NULL);
	call_show_result(s, item, NULL);
	if (c.failed)
		session_notice(
		    s, "@%s was not attached: %s", word, buf_str(&c.result));
	else
		json_push(blocks,
		    json_obj("type", json_s("resource"), "resource",
		        json_obj("uri", json_f("file://%s", path), "text",
		            json_s(buf_str(&c.result)), NULL),
		        NULL));
	json_each (image, c.images) {
		json_set(image, "type", json_s("image"));
		json_push(blocks, json_copy(image));
	}
	call_free(&c);
}

cJSON *
files_mentions(struct session *s, const char *prompt)
{
	scoped_json cJSON *blocks = json_list();
	scoped_strv struct strv done = {};

	for (const char *at = prompt; (at = strchr(at, '@'));) {
		bool starts = at == prompt || strchr(" \t\r\n(", at[-1]);
		bool quoted = *++at == '"';
		size_t n = strcspn(at += quoted, quoted ? "\"\n" : " \t\r\n");

		if (!starts || n > PATH_MAX)
			continue;
		scoped_free char *word = xstrndup(at, n);
		if (strv_has(&done, word))
			continue;
		if (cJSON_GetArraySize(blocks) >= MENTIONS_MAX) {
			session_notice(s,
			    "Only the first %d files were attached.",
			    MENTIONS_MAX);
			break;
		}
		strv_add(&done, word);
		mention(s, word, blocks);
	}
	return blocks->child ? json_move(&blocks) : NULL;
}
