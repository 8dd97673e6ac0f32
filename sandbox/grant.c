/*
 * grant.c - a grant as JSON, and what it allows.
 *
 * Runs in:   monitor and executors.
 * Distrusts: nobody; the monitor makes it.
 */

#include "sandbox/grant.h"

#include "lib/glob.h"
#include "lib/path.h"

const char *const grant_devices[] = { "/dev/null", "/dev/zero", "/dev/full",
	"/dev/random", "/dev/urandom", "/dev/tty", NULL };

struct member {
	const char *name;
	size_t at;
};

#define MEMBER(name) #name, offsetof(struct grant, name)
#define FIELD(type, g, member) ((type *)((char *)(g) + (member).at))

static const struct member lists[] = { { MEMBER(read) }, { MEMBER(write) },
	{ MEMBER(hide) }, { MEMBER(readonly) }, { MEMBER(deny) },
	{ MEMBER(deny_write) }, { MEMBER(mask) }, { MEMBER(spared) },
	{ MEMBER(guard) }, { MEMBER(watched) }, { MEMBER(drafts) },
	{ MEMBER(freed) }, { MEMBER(sockets) }, { MEMBER(run) },
	{ MEMBER(env) }, { MEMBER(programs) }, { MEMBER(withheld) },
	{ MEMBER(temp_aliases) } };
static const struct member flags[] = { { MEMBER(exec) }, { MEMBER(foreign) },
	{ MEMBER(drafting) }, { MEMBER(installer) }, { MEMBER(can_widen) },
	{ MEMBER(lenient) }, { MEMBER(unconfined) } };

/* JSON is UTF-8 and file names are bytes, so %XX stands for what is not. */
static cJSON *
encode(const char *s)
{
	scoped_buf struct buf out = {};

	if (!s)
		return NULL;
	for (; *s; s++)
		if (*s == '%' || (*s & 0x80))
			buf_printf(&out, "%%%02x", (unsigned char)*s);
		else
			buf_putc(&out, *s);
	return json_s(buf_str(&out));
}

static char *
decode(const char *s)
{
	char *text = xstrdup(s), *to = text;

	if (!text)
		return NULL;
	for (; *s; s++)
		if (*s == '%' && s[1] && s[2]) {
			char digits[3] = { s[1], s[2] };

			*to++ = (char)strtol(digits, NULL, 16);
			s += 2;
		} else {
			*to++ = *s;
		}
	*to = '\0';
	return text;
}

cJSON *
grant_json(const struct grant *g)
{
	cJSON *o = json_obj("cwd", encode(g->cwd), "temp", encode(g->temp),
	    "net", json_n(g->net), "port", json_n(g->port), "processes",
	    json_n((double)g->processes), "file_size",
	    json_n((double)g->file_size), "memory_limit",
	    json_n((double)g->memory_limit), NULL);

	for (size_t i = 0; i < COUNT(lists); i++) {
		const struct strv *v = FIELD(const struct strv, g, lists[i]);
		cJSON *list = v->count ? json_list() : NULL;

		strv_each (s, v)
			json_push(list, encode(s));
		json_set(o, lists[i].name, list);
	}
	for (size_t i = 0; i < COUNT(flags); i++)
		if (*FIELD(const bool, g, flags[i]))
			json_set(o, flags[i].name, json_b(true));
	return o;
}

void
grant_read(struct grant *g, const cJSON *object)
{
	*g = (struct grant){ .cwd = decode(json_str(object, "cwd")),
		.temp = decode(json_str(object, "temp")),
		.net = (enum grant_net)json_int(object, "net", NET_NONE),
		.port = (int)json_int(object, "port", 0),
		.processes = json_int(object, "processes", 0),
		.file_size = json_int(object, "file_size", 0),
		.memory_limit = json_int(object, "memory_limit", 0) };
	for (size_t i = 0; i < COUNT(lists); i++)
		json_each (s, json_get(object, lists[i].name))
			if (cJSON_IsString(s))
				strv_push(FIELD(struct strv, g, lists[i]),
				    decode(s->valuestring));
	for (size_t i = 0; i < COUNT(flags); i++)
		*FIELD(bool, g, flags[i]) =
		    json_bool(object, flags[i].name, false);
}

void
grant_free(struct grant *g)
{
	for (size_t i = 0; i < COUNT(lists); i++)
		strv_free(FIELD(struct strv, g, lists[i]));
	free(g->cwd);
	free(g->temp);
	*g = (struct grant){};
}

const char *
paths_holding(const struct strv *dirs, const char *path)
{
	const char *best = NULL;

	strv_each (dir, dirs)
		if (path_within(path, dir) &&
		    (!best || strlen(dir) > strlen(best)))
			best = dir;
	return best;
}

const char *
paths_below(const struct strv *paths, const char *dir)
{
	strv_each (path, paths)
		if (path_within(path, dir) && !str_eq(path, dir))
			return path;
	return NULL;
}

static size_t
reach(const struct strv *dirs, const char *path)
{
	const char *dir = paths_holding(dirs, path);

	return dir ? strlen(dir) : 0;
}

static bool
in_temp(const struct grant *g, const char *path)
{
	return g->temp && path_within(path, g->temp);
}

bool
grant_hides(const struct grant *g, const char *path)
{
	size_t hidden = reach(&g->hide, path);

	strv_each (glob, &g->deny)
		if (glob_path(glob, path, GLOB_BELOW | GLOB_FOLD))
			return true;
	return hidden && !in_temp(g, path) && hidden >= reach(&g->read, path) &&
	    hidden >= reach(&g->write, path);
}

bool
grant_reads(const struct grant *g, const char *path)
{
	return !grant_hides(g, path) &&
	    (in_temp(g, path) || reach(&g->read, path) ||
	        reach(&g->write, path));
}

bool
grant_writes(const struct grant *g, const char *path)
{
	return !grant_hides(g, path) && !reach(&g->readonly, path) &&
	    (in_temp(g, path) ||
	        reach(&g->write, path) > reach(&g->hide, path));
}
