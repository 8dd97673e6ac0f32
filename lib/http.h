/*
 * http.h - HTTP by libcurl, on sockets from the dialer.
 *
 * Runs in:   agentd and web executors.
 * Distrusts: the server.
 */
#pragma once

#include <sys/uio.h>

#include "lib/json.h"

/* Fill in the request and zero the rest. Redirects are never followed. */
struct http {
	const char *method; /* NULL for POST if there is a body, else GET */
	const char *url;
	const cJSON *headers;     /* name: value; may be NULL */
	const struct iovec *body; /* sent from where it lies */
	size_t parts;
	int64_t idle_ms;  /* the longest silence; `data` may change it */
	int64_t total_ms; /* 0 for no limit */
	/* Gets the body of a 2xx reply; false ends the transfer. May be NULL.
	 */
	bool (*data)(struct http *h, const char *bytes, size_t len);
	/* Gets each new connection; false, with *err set, refuses it. May be
	 * NULL. */
	bool (*accept_socket)(int fd, char **err);
	void *arg;
	size_t max; /* of `text`; the transfer ends there */

	int status;
	cJSON *reply_headers; /* names in lower case */
	struct buf text;      /* any body that `data` did not get */
	bool cut;             /* `text` reached `max` */
	int64_t retry_after;  /* seconds; 0 if the server named none */
};

#define scoped_http __attribute__((cleanup(http_free)))

/*
 * Starts libcurl and TLS. `ca_file`, if not NULL or empty, holds authorities to
 * trust beside the system's, and is read now. 0 or a negative errno.
 */
MUST_CHECK int http_init(const char *ca_file, char **err);
/* Adds the places where the system keeps its authorities. */
void http_ca_paths(struct strv *out);
/*
 * Awaits the reply, on a kept connection if one is free. 0 if a reply came,
 * whatever its status. Otherwise *err is a sentence and the result is
 * -ECANCELED (the fiber was stopped), -EACCES (no use trying again),
 * -EHOSTUNREACH (no connection), -ETIMEDOUT or -EIO.
 */
MUST_CHECK int http_run(struct http *h, char **err);
/* A header of the reply by its lower-case name, or "". */
NEVER_NULL const char *http_header(const struct http *h, const char *name);
/* Frees the reply, so that the request can run again. */
void http_free(struct http *h);
/* `link` made absolute under `base`, or NULL. The caller frees it. */
char *http_resolve(const char *base, const char *link);
