/*
 * reply.h - one reply of a model, as it streams in.
 *
 * Runs in:   agentd.
 * Distrusts: the model's server.
 */
#pragma once

#include "agentd/api/stencil.h"
#include "lib/sse.h"

#define REPLY_MAX \
	(8 * MIB) /* the monitor ends an agentd that sends twice this */
#define CALLS_MAX 128

struct usage {
	int64_t input, cache_read, cache_write, output, reasoning;
	int64_t cost_ticks; /* 0 if unknown */
};

struct call {
	int64_t index; /* the server's number for it */
	char *id, *name;
	struct buf arguments;
};

/* The API's decoder fills it in. */
struct reply {
	const struct api *api;
	struct sse sse;
	struct stencil stencil;
	struct buf head; /* the body, until it proves to be a stream */
	size_t events, size;

	struct buf text, thought;
	struct call calls[CALLS_MAX];
	size_t call_count;
	/*
	 * What only this model may get back. `parts` keeps the reply's order: a
	 * string is text, a number is a call, and an object is replayed as is.
	 */
	cJSON *native;
	size_t text_placed; /* of `text`, in `parts` */
	cJSON *block;       /* a piece of `native` that is still growing */
	const char *member; /* of `block`, which `growing` will fill */
	struct buf growing;
	size_t kept;    /* bytes put into `native`, text aside */
	cJSON *sources; /* of a hosted search: title by URL */

	char *id, *stop;
	struct usage usage;
	int64_t context; /* if it is not the sum of `usage` */
	bool ended;      /* nothing more will come */
	cJSON *error;    /* the event that reported one */
};

struct reply *reply_new(const struct api *api);
/* Takes more of a 2xx body. False if there is no use reading on. */
bool reply_feed(struct reply *r, const char *bytes, size_t len);
/* Takes the end of the body. */
void reply_finish(struct reply *r);
/*
 * Completes `native`, and gives every call a name, arguments and an id that
 * `taken` does not hold.
 */
void reply_settle(struct reply *r, const struct strv *taken);
/* "end_turn", "tool_use", "max_tokens" or "refusal". */
const char *reply_stop(const struct reply *r);
void reply_free(struct reply **r);

/* For decoders. */
void reply_fail(struct reply *r, const char *message);
/* A new call, placed after the text so far; NULL past CALLS_MAX. */
struct call *reply_call(struct reply *r, int64_t index);
/* The latest call with this number, or NULL. */
struct call *reply_find(struct reply *r, int64_t index);
/* Adds to `parts`, after the text so far. Takes `part`, which may be NULL. */
void reply_place(struct reply *r, cJSON *part);
/* Ends `block`. */
void reply_close_block(struct reply *r);
/* Counts a value towards REPLY_MAX, and returns it. */
cJSON *reply_weigh(struct reply *r, cJSON *value);
/* Sets a member of `native`. Takes `value`. */
void reply_keep(struct reply *r, const char *key, cJSON *value);
/* Notes a citation that has `url` and `title`. */
void reply_cite(struct reply *r, const cJSON *citation);
/* A token count, or `otherwise` if it is missing or absurd. */
int64_t reply_count(const cJSON *usage, const char *key, int64_t otherwise);
/* Reads usage as both OpenAI APIs give it, under their names for the sides. */
void reply_usage(
    struct reply *r, const cJSON *usage, const char *in, const char *out);
