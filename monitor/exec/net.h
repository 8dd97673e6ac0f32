/*
 * net.h - start netproxy instances and hear their reports.
 *
 * Runs in:   monitor and manage.
 * Distrusts: netproxy.
 */
#pragma once

#include "lib/chan.h"
#include "lib/json.h"
#include "monitor/exec/jail.h"
#include "monitor/exec/ports.h"
#include "monitor/exec/spawn.h"

/* Beyond so many, a call's refusals are recorded but not reported. */
#define NET_REFUSALS_MAX 16

struct net_refusal {
	char host[HOST_NAME_LIMIT + 16]; /* "host:port" */
	char name[HOST_NAME_LIMIT + 1];  /* "", or the name with that address */
	enum host_answer answer; /* HOST_ALLOWED if netproxy itself refused */
};

/* For a netproxy that serves a job's broker; see ports.h. None may await. */
struct net_listener_ops {
	void (*add)(void *arg, uint32_t inode);
	enum listener_kind (*find)(void *arg, uint32_t inode);
	/* A listener on the host to relay for a task's `listener`, or -1. */
	int (*publish)(void *arg, const struct host *listener);
};

/* All of it is copied. */
struct net_scope {
	const char *purpose;      /* a constant, for the audit log */
	const char *session;      /* may be NULL */
	const struct strv *hosts; /* patterns of lib/host.h; may be NULL */
	bool private_hosts;       /* they may resolve to private addresses */
	bool is_isolated;         /* the job is in a network namespace */
	/*
	 * Decides on a well-formed "host:port" that is not in `hosts`; `name`
	 * is "" or the name that resolves to it. It runs in a fiber that may
	 * outlast net_end(), one question at a time. A yes holds for good, a no
	 * until net_take_refusal(). NULL refuses.
	 */
	enum host_answer (*ask)(void *arg, const char *host, const char *name);
	/* Whether `ask`, which it must accompany, would need no prompt. */
	bool (*is_configured)(void *arg, const char *host);
	/* Called before and after `ask`, unless net_end() came first. */
	void (*set_asking)(void *arg, bool is_asking);
	const struct net_listener_ops *listener_ops; /* NULL without a broker */
	void *arg;
};

struct net {
	struct child *child;
	struct chan *chan;      /* NULL once the program has ended */
	struct net_scope scope; /* without `hosts` */
	char *session;
	struct net_refusal *question; /* open; or NULL */
	uint32_t question_id;
	struct net_refusal *refusals;
	size_t refusal_count, rejection_count;
	struct watch *drain_timer;
	bool ended;
};

/*
 * Starts a netproxy that hands connected sockets to whoever holds the other end
 * of `sock`, which is borrowed. Does not wait. NULL, with *err set, on failure.
 */
struct net *net_dialer(int sock, const struct net_scope *scope, char **err);
/*
 * The same for an HTTP and SOCKS5 proxy. `sock` is a TCP listener or, with
 * `listener_ops`, the channel of sandbox/network.h.
 */
struct net *net_proxy(int sock, const struct net_scope *scope, char **err);
/* Has it publish the job's listeners from now on. */
void net_set_background(struct net *n);
/* Adds a connection record to the audit log. 0 or a negative errno. */
MUST_CHECK int net_record(const struct net *n, const char *host,
    const char *outcome, const char *detail);
/* Removes the oldest refusal not yet taken. False if there is none. */
bool net_take_refusal(struct net *n, struct net_refusal *refusal);
/*
 * Listens for `agent serve`. `accepted` takes one socket for each client that
 * has authenticated, on which ACP flows one message to a line. May await.
 */
struct net *net_serve(void (*accepted)(int sock), char **err);
/* Clears the handle, which may be NULL. */
void net_end(struct net **n);

/* "host:port" of an http or https URL, strictly parsed; else NULL. */
char *net_url_host(const char *url);
/* Starts a network program, sends it `setup` and serves it by `table`. */
struct net *net_spawn(struct spawn how, const cJSON *setup,
    const struct chan_rule *table, size_t count, char **err);
