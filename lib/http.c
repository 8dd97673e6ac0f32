/*
 * http.c - HTTP by libcurl, on sockets from the dialer.
 *
 * Runs in:   agentd and web executors.
 * Distrusts: the server.
 */

#include "lib/http.h"

#include <ctype.h>
#include <curl/curl.h>
#include <glob.h>
#include <signal.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "build-config.h"
#include "lib/dial.h"
#include "lib/fiber.h"
#include "lib/text.h"

#define CA_MAX (4 * MIB)
#define HEADERS_MAX 200
#define SEND_SIZE (256 * KIB)
#define RECEIVE_SIZE (128 * KIB)
#define BURST 8    /* wake-ups within a millisecond before input may pile up */
#define PAUSE_MS 6 /* and for how long; less than a frame of the screen */

/* One transfer at a time, driven by its own fiber. It keeps its connection. */
struct lane {
	struct lane *next;
	CURLM *multi;
	CURL *easy;
	struct watch *watch, *timer;
	int fd, ready;
	bool due;
	struct transfer {
		struct http *h;
		char **err;
		size_t part, offset;
		int dial_error;
		bool ended; /* by us */
		int64_t heard;
	} now;
};

static struct lane *idle_lanes;
static struct buf private_ca;
static char *ca_dir, *ca_bundle;

static void
on_ready(void *arg, short revents)
{
	struct lane *l = arg;

	l->ready = (revents & POLLOUT ? CURL_CSELECT_OUT : 0) |
	    (revents & ~POLLOUT ? CURL_CSELECT_IN : 0);
}

static int
on_socket(UNUSED CURL *easy, curl_socket_t fd, int what, void *arg,
    UNUSED void *assigned)
{
	struct lane *l = arg;
	int events = (what & CURL_POLL_IN ? POLLIN : 0) |
	    (what & CURL_POLL_OUT ? POLLOUT : 0);

	if (what == CURL_POLL_REMOVE && fd != l->fd)
		return 0;
	loop_drop(&l->watch);
	l->fd = fd;
	if (what != CURL_POLL_REMOVE)
		l->watch = loop_watch(fd, (short)events, on_ready, l);
	return 0;
}

static void
on_due(void *arg)
{
	((struct lane *)arg)->due = true;
}

static int
on_timer(UNUSED CURLM *multi, long ms, void *arg)
{
	struct lane *l = arg;

	loop_drop(&l->timer);
	l->due = ms == 0;
	if (ms > 0)
		l->timer = loop_timer(ms, on_due, l);
	return 0;
}

static curl_socket_t
open_socket(void *arg, UNUSED curlsocktype kind, UNUSED struct curl_sockaddr *a)
{
	struct transfer *t = arg;
	int fd = dial(t->h->url, t->err);

	if (fd >= 0 && t->h->accept_socket &&
	    !t->h->accept_socket(fd, t->err)) {
		close(fd);
		fd = -EACCES;
	}
	t->dial_error = fd < 0 ? fd : 0;
	return fd < 0 ? CURL_SOCKET_BAD : fd;
}

static int
connected(UNUSED void *arg, UNUSED curl_socket_t fd, UNUSED curlsocktype kind)
{
	return CURL_SOCKOPT_ALREADY_CONNECTED;
}

/*
 * libcurl 7.88 connects whatever connected() says, and the sandbox refuses the
 * system call. Its sockets all come connected, so this takes libc's place.
 */
int connect_stand_in(int fd, const void *to, unsigned len) __asm__("connect");

int
connect_stand_in(UNUSED int fd, UNUSED const void *to, UNUSED unsigned len)
{
	return 0;
}

static size_t
on_send(char *out, UNUSED size_t one, size_t room, void *arg)
{
	struct transfer *t = arg;
	size_t done = 0;

	while (done < room && t->part < t->h->parts) {
		const struct iovec *v = &t->h->body[t->part];
		size_t n = v->iov_len - t->offset;

		n = n < room - done ? n : room - done;
		if (n)
			memcpy(out + done, (char *)v->iov_base + t->offset, n);
		done += n;
		if ((t->offset += n) == v->iov_len) {
			t->part++;
			t->offset = 0;
		}
	}
	t->heard = now_ms();
	return done;
}

/* A kept connection turned out to be dead. */
static int
on_rewind(void *arg, curl_off_t offset, UNUSED int origin)
{
	struct transfer *t = arg;

	t->part = t->offset = 0;
	return offset ? CURL_SEEKFUNC_CANTSEEK : CURL_SEEKFUNC_OK;
}

static size_t
on_header(char *bytes, UNUSED size_t one, size_t len, void *arg)
{
	struct lane *l = arg;
	struct http *h = l->now.h;
	scoped_free char *name = xstrndup(bytes, len);
	char *value = strchr(name, ':');
	long status = 0;

	curl_easy_getinfo(l->easy, CURLINFO_RESPONSE_CODE, &status);
	h->status = (int)status;
	if (!value || cJSON_GetArraySize(h->reply_headers) >= HEADERS_MAX)
		return len;
	*value++ = '\0';
	for (char *c = name; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	json_set(h->reply_headers, name, json_s(text_trim(value)));
	return len;
}

static size_t
on_body(char *bytes, UNUSED size_t one, size_t len, void *arg)
{
	struct transfer *t = arg;
	struct http *h = t->h;

	t->heard = now_ms();
	if (h->data && h->status / 100 == 2) {
		t->ended = !h->data(h, bytes, len);
	} else {
		t->ended = h->cut = len > h->max - h->text.len;
		buf_add(&h->text, bytes, h->cut ? h->max - h->text.len : len);
	}
	return t->ended ? 0 : len;
}

/* Looking a root up by its hash costs nothing; parsing the bundle, 30 ms. */
static bool
hashed_roots(void)
{
	static int found = -1;

	if (found < 0 && ca_dir) {
		scoped_free char *pattern = xformat("%s/????????.0", ca_dir);
		glob_t names;

		found = glob(pattern, GLOB_NOSORT, NULL, &names) == 0;
		globfree(&names);
	}
	return found > 0;
}

static void
trust(CURL *easy)
{
	static bool joined;

	if (hashed_roots())
		curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
	else if (private_ca.len && ca_bundle && !joined)
		joined = buf_load(&private_ca, ca_bundle, 2 * CA_MAX) == 0;
	if (private_ca.len)
		curl_easy_setopt(easy, CURLOPT_CAINFO_BLOB,
		    (&(struct curl_blob){
		        private_ca.data, private_ca.len, CURL_BLOB_COPY }));
}

static struct lane *
lane_new(void)
{
	static struct curl_slist no_lookup = { "::127.0.0.1:", NULL };
	struct lane *l = xalloc(sizeof(*l));
	CURL *e = l->easy = curl_easy_init();

	if (!e || !(l->multi = curl_multi_init()))
		die("cannot start libcurl");
	curl_multi_setopt(l->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
	curl_multi_setopt(l->multi, CURLMOPT_SOCKETDATA, l);
	curl_multi_setopt(l->multi, CURLMOPT_TIMERFUNCTION, on_timer);
	curl_multi_setopt(l->multi, CURLMOPT_TIMERDATA, l);
	curl_easy_setopt(e, CURLOPT_CONNECT_TO, &no_lookup);
	curl_easy_setopt(e, CURLOPT_PROXY, "");
	curl_easy_setopt(e, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(e, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(e, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(e, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
	curl_easy_setopt(e, CURLOPT_USERAGENT, "bulkhead/" PACKAGE_VERSION);
	curl_easy_setopt(e, CURLOPT_ACCEPT_ENCODING, "");
	curl_easy_setopt(e, CURLOPT_UPLOAD_BUFFERSIZE, (long)SEND_SIZE);
	curl_easy_setopt(e, CURLOPT_BUFFERSIZE, (long)RECEIVE_SIZE);
	curl_easy_setopt(e, CURLOPT_OPENSOCKETFUNCTION, open_socket);
	curl_easy_setopt(e, CURLOPT_OPENSOCKETDATA, &l->now);
	curl_easy_setopt(e, CURLOPT_SOCKOPTFUNCTION, connected);
	curl_easy_setopt(e, CURLOPT_READFUNCTION, on_send);
	curl_easy_setopt(e, CURLOPT_READDATA, &l->now);
	curl_easy_setopt(e, CURLOPT_SEEKFUNCTION, on_rewind);
	curl_easy_setopt(e, CURLOPT_SEEKDATA, &l->now);
	curl_easy_setopt(e, CURLOPT_HEADERFUNCTION, on_header);
	curl_easy_setopt(e, CURLOPT_HEADERDATA, l);
	curl_easy_setopt(e, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(e, CURLOPT_WRITEDATA, &l->now);
	return l;
}

int
http_init(const char *ca_file, char **err)
{
	static bool started;

	if (started)
		return 0;
	signal(SIGPIPE, SIG_IGN);
#ifdef __GLIBC__
	/* libcurl frees its buffers after each request; keep their pages. */
	mallopt(M_MMAP_THRESHOLD, 2 * SEND_SIZE);
	mallopt(M_TRIM_THRESHOLD, 4 * SEND_SIZE);
#endif
	if (curl_global_init(CURL_GLOBAL_DEFAULT))
		return fail(err, "cannot start libcurl");
	const curl_version_info_data *v = curl_version_info(CURLVERSION_NOW);
	str_set(&ca_dir, v->capath);
	str_set(&ca_bundle, v->cainfo);
	if (ca_file && *ca_file) {
		int status = buf_load(&private_ca, ca_file, CA_MAX);

		if (status < 0 || (status = text_from_file(&private_ca)) < 0)
			return fail(err, "cannot read the CA file %s: %s",
			    ca_file, strerror(-status));
		if (!strstr(buf_str(&private_ca), "-----BEGIN "))
			return fail(err, "the CA file %s is not PEM", ca_file);
		buf_putc(&private_ca, '\n');
	}
	started = true;
	return 0;
}

void
http_ca_paths(struct strv *out)
{
	if (ca_dir)
		strv_add(out, ca_dir);
	if (ca_bundle)
		strv_add(out, ca_bundle);
}

static int
list_headers(const cJSON *headers, struct curl_slist **list, char **err)
{
	*list = curl_slist_append(NULL, "Expect:");
	json_each (h, headers) {
		const char *value = cJSON_GetStringValue(h);

		if (!value || !h->string || !*h->string ||
		    strpbrk(h->string, ":; \t\r\n") || strpbrk(value, "\r\n"))
			return fail(err,
			    "the header \"%s\" has a bad name or a line break",
			    h->string ? h->string : "");
		scoped_free char *line =
		    xformat("%s%s%s", h->string, *value ? ": " : ";", value);
		*list = curl_slist_append(*list, line);
	}
	return 0;
}

static void
aim(struct lane *l, const struct http *h, struct curl_slist *headers)
{
	curl_off_t size = 0;

	for (size_t i = 0; i < h->parts; i++)
		size += (curl_off_t)h->body[i].iov_len;
	curl_easy_setopt(l->easy, CURLOPT_URL, h->url);
	curl_easy_setopt(l->easy, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(l->easy, CURLOPT_POSTFIELDSIZE_LARGE, size);
	curl_easy_setopt(l->easy, CURLOPT_POST, (long)(h->body != NULL));
	curl_easy_setopt(l->easy, CURLOPT_CUSTOMREQUEST, h->method);
	if (strncasecmp(h->url, "http:", 5) != 0)
		trust(l->easy);
}

/* 0 once libcurl has finished, well or not. */
static int
drive(struct lane *l)
{
	const struct http *h = l->now.h;
	int64_t start = now_ms(), last = 0;
	int running = 1, burst = 0;

	for (l->now.heard = start; running;) {
		int64_t now = now_ms(), end = l->now.heard + h->idle_ms;

		if (h->total_ms && start + h->total_ms < end)
			end = start + h->total_ms;
		/* Under a flood of tiny chunks, read them in fewer calls. */
		burst = now - last < 2 && h->status ? burst + 1 : 0;
		last = now;
		if (burst > BURST && h->data) {
			poll(NULL, 0, PAUSE_MS);
			burst = BURST - 1;
		}
		await_for(end - now, l->ready || l->due || fiber_stopped());
		if (fiber_stopped())
			return -ECANCELED;
		if ((!l->ready && !l->due) ||
		    (h->total_ms && now >= start + h->total_ms))
			return -ETIMEDOUT;
		int ready = l->ready;
		l->due &= ready != 0;
		l->ready = 0;
		curl_multi_socket_action(l->multi,
		    ready ? l->fd : CURL_SOCKET_TIMEOUT, ready, &running);
	}
	return 0;
}

static int
verdict(struct lane *l, const char *detail)
{
	int left;
	const CURLMsg *done = curl_multi_info_read(l->multi, &left);
	CURLcode code = done ? done->data.result : CURLE_FAILED_INIT;

	if (code == CURLE_OK || l->now.ended)
		return 0;
	if (l->now.dial_error)
		return l->now.dial_error;
	fail(l->now.err, "%s%s", *detail ? detail : curl_easy_strerror(code),
	    strstr(detail, "certificate problem")
	        ? " (network.ca_file adds a private authority)"
	        : "");
	return code == CURLE_PEER_FAILED_VERIFICATION ||
	        code == CURLE_SSL_CACERT_BADFILE ||
	        code == CURLE_URL_MALFORMAT ||
	        code == CURLE_UNSUPPORTED_PROTOCOL
	    ? -EACCES
	    : -EIO;
}

static int
transfer(struct lane *l)
{
	char detail[CURL_ERROR_SIZE] = "";
	curl_off_t wait = 0;

	curl_easy_setopt(l->easy, CURLOPT_ERRORBUFFER, detail);
	curl_multi_add_handle(l->multi, l->easy);
	l->ready = 0;
	l->due = true;
	int status = drive(l);
	if (status == 0)
		status = verdict(l, detail);
	else
		fail(l->now.err,
		    status == -ECANCELED ? "cancelled"
		                         : "the server did not answer in time");
	curl_easy_getinfo(l->easy, CURLINFO_RETRY_AFTER, &wait);
	l->now.h->retry_after = wait > 0 ? wait : 0;
	curl_multi_remove_handle(l->multi, l->easy);
	curl_easy_setopt(l->easy, CURLOPT_ERRORBUFFER, NULL);
	loop_drop(&l->watch);
	loop_drop(&l->timer);
	return status;
}

int
http_run(struct http *h, char **err)
{
	struct curl_slist *headers = NULL;
	int status = -EACCES;

	http_free(h);
	h->reply_headers = json_empty();
	if (http_init(NULL, err) == 0 &&
	    list_headers(h->headers, &headers, err) == 0) {
		struct lane *l = idle_lanes ? idle_lanes : lane_new();

		idle_lanes = l->next;
		l->now = (struct transfer){ .h = h, .err = err };
		aim(l, h, headers);
		status = transfer(l);
		l->next = idle_lanes;
		idle_lanes = l;
	}
	curl_slist_free_all(headers);
	return status;
}

const char *
http_header(const struct http *h, const char *name)
{
	return json_text(h->reply_headers, name);
}

void
http_free(struct http *h)
{
	json_drop(&h->reply_headers);
	buf_free(&h->text);
	h->status = 0;
	h->cut = false;
	h->retry_after = 0;
}

char *
http_resolve(const char *base, const char *link)
{
	CURLU *url = curl_url();
	char *text = NULL;

	if (url && !curl_url_set(url, CURLUPART_URL, base, 0) &&
	    !curl_url_set(url, CURLUPART_URL, link, CURLU_ALLOW_SPACE))
		curl_url_get(url, CURLUPART_URL, &text, 0);
	char *copy = xstrdup(text);
	curl_free(text);
	curl_url_cleanup(url);
	return copy;
}
