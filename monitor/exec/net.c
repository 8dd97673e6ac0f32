/*
 * net.c - start netproxy instances and hear their reports.
 *
 * Runs in:   monitor and manage.
 * Distrusts: netproxy.
 */

#include "monitor/exec/net.h"

#include <stdio.h>

#include "lib/fiber.h"
#include "lib/host.h"
#include "monitor/config/config.h"
#include "monitor/store/audit.h"
#include "netproxy/proto.h"

#define REPORT_MAX (4 * KIB)
#define ALL_PROXY " all_proxy ALL_PROXY"

enum { IDLE, ASKING };

/* Loopback has one spelling in questions and reports. */
static struct net_refusal
describe_host(struct host host, const char *name)
{
	struct net_refusal refusal = {};

	host_normalize_loopback(&host);
	scoped_free char *text = host_text(&host);
	snprintf(refusal.host, sizeof(refusal.host), "%s", text);
	snprintf(refusal.name, sizeof(refusal.name), "%s", name);
	return refusal;
}

static const struct net_refusal *
find_refusal(const struct net *n, const char *host, const char *name)
{
	for (size_t i = 0; i < n->refusal_count; i++)
		if (str_eq(n->refusals[i].host, host) ||
		    str_eq(n->refusals[i].name, name))
			return &n->refusals[i];
	return NULL;
}

static void
add_refusal(struct net *n, const struct net_refusal *refusal)
{
	if (n->refusal_count == NET_REFUSALS_MAX ||
	    find_refusal(n, refusal->host, NULL))
		return;
	n->refusals =
	    xgrow(n->refusals, n->refusal_count + 1, sizeof(*refusal));
	n->refusals[n->refusal_count++] = *refusal;
}

bool
net_take_refusal(struct net *n, struct net_refusal *refusal)
{
	n->rejection_count = 0;
	if (!n->refusal_count)
		return false;
	*refusal = n->refusals[0];
	memmove(n->refusals, n->refusals + 1,
	    --n->refusal_count * sizeof(*refusal));
	return true;
}

static int
send_answer(struct net *n, enum to_netproxy answer, uint32_t id)
{
	chan_send(n->chan, answer, id, NULL);
	stream_flush(&n->chan->stream);
	return 0;
}

int
net_record(const struct net *n, const char *host, const char *outcome,
    const char *detail)
{
	return audit_record(n->session, "connection",
	    json_obj("purpose", json_s(n->scope.purpose), "host", json_s(host),
	        "outcome", json_s(outcome), "detail", json_s(detail), NULL));
}

static int
on_record(void *arg, struct frame *f)
{
	struct net *n = arg;
	struct host h;

	if (f->len[0] && !host_parse(&h, f->str[0], f->len[0]))
		return -EPROTO;
	/* The refusal of a name's address has been noted already. */
	if (f->len[0] && str_eq(f->str[1], "refused") &&
	    !find_refusal(n, NULL, h.name)) {
		struct net_refusal refusal = describe_host(h, "");

		add_refusal(n, &refusal);
	}
	int error = net_record(n, f->str[0], f->str[1], f->str[2]);
	return send_answer(n, error < 0 ? NET_NO : NET_YES, f->id);
}

static void
release(struct net *n)
{
	if (!n->ended || n->question || n->drain_timer)
		return;
	free(n->refusals);
	free(n->session);
	free(n);
}

/* Whether the user has rejected so many hosts that prompts must stop. */
static bool
is_flooding(const struct net *n)
{
	return n->rejection_count >= NET_REFUSALS_MAX &&
	    !n->scope.is_configured(n->scope.arg, n->question->host);
}

static void
decide_question(void *arg)
{
	struct net *n = arg;
	scoped_free struct net_refusal *question = n->question;

	question->answer = HOST_REJECTED;
	if (!n->ended && !find_refusal(n, question->host, NULL) &&
	    !is_flooding(n)) {
		n->scope.set_asking(n->scope.arg, true);
		question->answer =
		    n->scope.ask(n->scope.arg, question->host, question->name);
		n->rejection_count += question->answer == HOST_REJECTED;
		if (!n->ended)
			n->scope.set_asking(n->scope.arg, false);
	}
	/* A late answer must not deliver the request of a job that has ended.
	 */
	bool is_allowed = question->answer == HOST_ALLOWED && !n->ended;
	if (!is_allowed)
		add_refusal(n, question);
	if (n->chan) {
		n->chan->state = IDLE;
		send_answer(n, is_allowed ? NET_YES : NET_NO, n->question_id);
	}
	n->question = NULL;
	release(n);
}

static bool
parse_host_and_port(struct host *h, const struct frame *f)
{
	return host_parse(h, f->str[0], f->len[0]) && h->port;
}

static int
on_ask(void *arg, struct frame *f)
{
	struct net *n = arg;
	struct host h, name = {};

	if (!n->scope.ask || !parse_host_and_port(&h, f) ||
	    (f->len[1] && !host_parse(&name, f->str[1], f->len[1])))
		return -EPROTO;
	n->question = xalloc(sizeof(*n->question));
	*n->question = describe_host(h, name.name);
	n->question_id = f->id;
	fiber_start(decide_question, n, &n->ended);
	return 0;
}

static int
on_check(void *arg, struct frame *f)
{
	struct net *n = arg;
	struct host h;

	if (!n->scope.ask || !parse_host_and_port(&h, f))
		return -EPROTO;
	bool is_configured =
	    !n->ended && n->scope.is_configured(n->scope.arg, f->str[0]);
	return send_answer(n, is_configured ? NET_YES : NET_NO, f->id);
}

static int
on_listener(void *arg, struct frame *f)
{
	static const enum to_netproxy answers[] = { [LISTENER_FOREIGN] = NET_NO,
		[LISTENER_OWN] = NET_YES,
		[LISTENER_MIRROR] = NET_STALE };
	struct net *n = arg;
	const struct net_listener_ops *ops = n->scope.listener_ops;
	char *end;
	unsigned long inode = strtoul(f->str[0], &end, 10);

	if (!ops || *end || inode > UINT32_MAX)
		return -EPROTO;
	if (n->ended)
		return send_answer(n, NET_NO, f->id);
	if (f->type == NET_FIND_LISTENER)
		return send_answer(n,
		    answers[ops->find(n->scope.arg, (uint32_t)inode)], f->id);
	ops->add(n->scope.arg, (uint32_t)inode);
	return send_answer(n, NET_YES, f->id);
}

static int
on_publish(void *arg, struct frame *f)
{
	struct net *n = arg;
	struct host h;

	if (!n->scope.listener_ops || !parse_host_and_port(&h, f) || !h.literal)
		return -EPROTO;
	scoped_fd int listener =
	    n->ended ? -1 : n->scope.listener_ops->publish(n->scope.arg, &h);
	if (listener >= 0 &&
	    chan_send_fd(n->chan, NET_CHANNEL, f->id, listener, NULL) == 0)
		return 0;
	return send_answer(n, NET_NO, f->id);
}

static void
stop_program(void *arg)
{
	struct net *n = arg;

	loop_drop(&n->drain_timer);
	chan_close(&n->chan);
	child_end(&n->child);
	release(n);
}

static void
on_end(void *arg, UNUSED int err)
{
	stop_program(arg);
}

#define RUNNING (IN(IDLE) | IN(ASKING))

static const struct chan_rule rules[] = {
	[NET_RECORD] = { RUNNING, 3, REPORT_MAX, on_record },
	[NET_ASK] = { IN(IDLE), 2, REPORT_MAX, on_ask, .next = ASKING },
	[NET_CHECK] = { RUNNING, 1, REPORT_MAX, on_check },
	[NET_ADD_LISTENER] = { RUNNING, 1, REPORT_MAX, on_listener },
	[NET_FIND_LISTENER] = { RUNNING, 1, REPORT_MAX, on_listener },
	[NET_PUBLISH] = { RUNNING, 1, REPORT_MAX, on_publish },
};

/* The setting, or else the first of the variables that is not empty. */
static cJSON *
upstream(const char *key, const char *variables)
{
	scoped_strv struct strv names = {}, values = {};

	json_strings(config_get(key), &values);
	strv_split(&names, variables, " ");
	strv_each (name, &names)
		if (!values.count)
			strv_split(&values, getenv(name), "");
	scoped_free char *value = strv_join(&values, ",");
	return json_s(value);
}

struct net *
net_spawn(struct spawn how, const cJSON *setup, const struct chan_rule *table,
    size_t count, char **err)
{
	scoped_free char *text = json_print(setup);
	int pair[2];

	if (socket_pair(pair) < 0) {
		fail(err, "cannot start %s: %s", how.program, strerror(errno));
		return NULL;
	}
	struct net *n = xalloc(sizeof(*n));
	n->chan = chan_open(pair[0], table, count, on_end, n);
	chan_send(n->chan, NET_SETUP, 0, text, NULL);
	stream_flush(&n->chan->stream);
	how.fds[0] = pair[1];
	if (!(n->child = spawn(&how, err)))
		net_end(&n);
	close(pair[1]);
	return n;
}

static struct net *
start(int fd, bool proxy, const struct net_scope *scope, char **err)
{
	scoped_json cJSON *setup = json_obj("proxy", json_b(proxy), "hosts",
	    scope->hosts ? json_strv(scope->hosts) : NULL, "private",
	    json_b(scope->private_hosts), "ask", json_b(scope->ask != NULL),
	    "brokered", json_b(scope->listener_ops != NULL), "isolated",
	    json_b(scope->is_isolated), "https_proxy",
	    upstream("network.proxy", "https_proxy HTTPS_PROXY" ALL_PROXY),
	    "http_proxy",
	    upstream("network.proxy", "http_proxy HTTP_PROXY" ALL_PROXY),
	    "no_proxy", upstream("network.no_proxy", "no_proxy NO_PROXY"),
	    NULL);
	struct net *n =
	    net_spawn((struct spawn){ .program = "netproxy", .fds = { 0, fd } },
	        setup, rules, COUNT(rules), err);

	if (n) {
		n->scope = *scope;
		n->scope.hosts = NULL;
		n->scope.session = n->session = xstrdup(scope->session);
	}
	return n;
}

struct net *
net_dialer(int sock, const struct net_scope *scope, char **err)
{
	return start(sock, false, scope, err);
}

struct net *
net_proxy(int sock, const struct net_scope *scope, char **err)
{
	return start(sock, true, scope, err);
}

void
net_set_background(struct net *n)
{
	if (n->chan)
		chan_send(n->chan, NET_BACKGROUND, 0, NULL);
}

void
net_end(struct net **handle)
{
	struct net *n = *handle;

	if (!n)
		return;
	*handle = NULL;
	n->ended = true;
	/* A command may exit right after its last write to a socket. */
	if (n->scope.listener_ops && n->chan)
		n->drain_timer = loop_timer(NET_DRAIN_MS, stop_program, n);
	else
		stop_program(n);
}

char *
net_url_host(const char *url)
{
	struct url u;

	return url_parse(&u, url) ? host_text(&u.host) : NULL;
}
