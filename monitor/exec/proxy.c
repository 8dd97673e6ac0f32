/*
 * proxy.c - connect a job to the netproxy that decides which hosts it reaches.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the job.
 */

#include "lib/fiber.h"
#include "lib/listen.h"
#include "monitor/config/config.h"
#include "monitor/exec/parts.h"
#include "sandbox/network.h"

/* A task's distinct ports; it bounds the notices and the host's listeners. */
#define PUBLISHED_PORTS_MAX 32

struct job_network {
	struct net *net; /* NULL until the job first uses the network */
	int client_fd;   /* for netproxy: a listener, or the broker's peer */
	int broker_fd;   /* until it is sent with the grant */
	struct watch *first_use;
	struct strv hosts;
	struct strv notices; /* of published ports */
	const char *purpose;
	char *requester;
	bool is_brokered, is_isolated, is_background;
	bool asks, private_hosts;
};

static struct job_network *
create_network(struct job *job, const struct access *a)
{
	job->network = xalloc(sizeof(*job->network));
	*job->network = (struct job_network){ .client_fd = -1,
		.broker_fd = -1,
		.purpose = a->class == ACCESS_WEB      ? "web"
		    : a->class != ACCESS_SERVER        ? "command"
		    : str_starts(a->requester, "hook") ? "hook"
		                                       : "server",
		.requester = xstrdup(a->command ? a->command
		        : a->requester          ? a->requester
		                                : "A command"),
		.private_hosts = a->private_hosts };
	return job->network;
}

void
proxy_stop(struct job *job)
{
	struct job_network *n = job->network;

	if (!n)
		return;
	job->network = NULL;
	loop_drop(&n->first_use);
	fd_drop(&n->client_fd);
	fd_drop(&n->broker_fd);
	net_end(&n->net);
	strv_free(&n->hosts);
	strv_free(&n->notices);
	free(n->requester);
	free(n);
}

static bool
is_configured(void *arg, const char *host)
{
	const struct job *job = arg;

	return jail_host_is_configured(job->jail, host);
}

static enum host_answer
ask_for_host(void *arg, const char *host, const char *name)
{
	const struct job *job = arg;
	const struct jail_spec *spec = &job->jail->spec;
	scoped_free char *requester = *name
	    ? xformat("%s (%s resolves to this address, which is not public)",
	          job->network->requester, name)
	    : xstrdup(job->network->requester);

	if (spec->ask_host)
		return spec->ask_host(spec->arg, host, requester);
	return is_configured(arg, host) ? HOST_ALLOWED : HOST_UNATTENDED;
}

/* The job's timeout does not run while the user decides. */
static void
set_asking(void *job, bool is_asking)
{
	job_post(job,
	    json_obj("op", json_s("set-awaiting-user"), "awaiting",
	        json_b(is_asking), NULL),
	    NULL, NULL);
}

static void
add_listener(void *arg, uint32_t inode)
{
	const struct job *job = arg;

	ports_add_listener(job->jail, inode, LISTENER_OWN);
}

static enum listener_kind
find_listener(void *arg, uint32_t inode)
{
	const struct job *job = arg;

	return ports_find_listener(job->jail, inode);
}

static int
publish_port(void *arg, const struct host *listener)
{
	const struct job *job = arg;
	struct job_network *n = job->network;
	struct jail *j = job->jail;
	struct host address = *listener;
	scoped_fd int sock = -1;

	if (!n->is_background || n->notices.count >= PUBLISHED_PORTS_MAX)
		return -1;
	/* Without a namespace, it listens on the host's loopback already. */
	if (n->is_isolated) {
		if ((sock = ports_listen_on_host(j, listener->port)) < 0)
			return -1;
		address = (struct host){ "127.0.0.1", listen_port(sock), true };
	}
	scoped_free char *where = host_text(&address);
	scoped_free char *notice =
	    ports_format_notice(n->requester, listener->port, &address);
	if (net_record(n->net, where, "published", notice) < 0)
		return -1;
	/* A server that restarts on each edit is announced once. */
	if (!strv_has(&n->notices, notice)) {
		strv_add(&n->notices, notice);
		jail_add_report(j, "%s", notice);
		if (j->spec.notify)
			j->spec.notify(j->spec.arg, notice);
	}
	return fd_move(&sock);
}

static struct net_scope
get_scope(struct job *job)
{
	static const struct net_listener_ops listener_ops = { add_listener,
		find_listener, publish_port };
	const struct job_network *n = job->network;

	return (struct net_scope){ .purpose = n->purpose,
		.session = job->jail ? job->jail->session : NULL,
		.hosts = &n->hosts,
		.private_hosts = n->private_hosts,
		.is_isolated = n->is_isolated,
		.ask = n->asks ? ask_for_host : NULL,
		.is_configured = n->asks ? is_configured : NULL,
		.set_asking = set_asking,
		.listener_ops = n->is_brokered ? &listener_ops : NULL,
		.arg = job };
}

/* Most commands never use the network, so netproxy starts only on demand. */
static void
start_netproxy(void *arg, short revents)
{
	struct job *job = arg;
	struct job_network *n = job->network;
	scoped_fd int client = fd_move(&n->client_fd);
	scoped_free char *error = NULL;

	loop_drop(&n->first_use);
	if (revents & POLLHUP)
		return;
	n->is_isolated = job->zygote && job->zygote->isolated;
	struct net_scope scope = get_scope(job);
	if (!(n->net = net_proxy(client, &scope, &error)))
		say("%s", error);
	else if (n->is_background)
		net_set_background(n->net);
}

void
job_publish_ports(struct job *job)
{
	struct job_network *n = job->network;

	if (!n || !n->is_brokered || job->jail->profile.offline)
		return;
	n->is_background = true;
	if (n->net)
		net_set_background(n->net);
}

static void
append_variable(struct grant *g, const char *name, const char *value)
{
	const char *before = environ_get(g, name);

	environ_set(
	    g, xformat("%s=%s%s%s", name, before, *before ? " " : "", value));
}

static void
set_proxy_variables(struct grant *g, int port)
{
	static const char *const names[] = { "http_proxy", "https_proxy",
		"all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY" };
	/* Under NET_PROXY, loopback too is reached only through the proxy. */
	const char *direct =
	    g->net == NET_PROXY ? "" : "localhost,127.0.0.1,::1";

	for (size_t i = 0; i < COUNT(names); i++)
		environ_set(
		    g, xformat("%s=http://127.0.0.1:%d", names[i], port));
	environ_set(g, xformat("no_proxy=%s", direct));
	environ_set(g, xformat("NO_PROXY=%s", direct));
	/* Node, Java and Maven ignore those variables by default. */
	environ_set(g, xstrdup("NODE_USE_ENV_PROXY=1"));
	environ_set(g,
	    xformat("JAVA_TOOL_OPTIONS=-Dhttp.proxyHost=127.0.0.1 "
	            "-Dhttp.proxyPort=%d -Dhttps.proxyHost=127.0.0.1 "
	            "-Dhttps.proxyPort=%d "
	            "-Daether.connector.http.useSystemProperties=true %s",
	        port, port, environ_get(g, "JAVA_TOOL_OPTIONS")));
}

static int
open_broker_channel(struct job_network *n, struct grant *g)
{
	int pair[2];
	int error = socket_pair(pair);

	if (error < 0)
		return error;
	n->is_brokered = true;
	n->client_fd = pair[0];
	n->broker_fd = pair[1];
	if (n->hosts.count || n->asks) {
		set_proxy_variables(g, BROKER_PROXY_PORT);
		/* The stub answers any name, so no search domain may go first.
		 */
		append_variable(g, "RES_OPTIONS", "ndots:0");
	}
	return 0;
}

static int
open_proxy_port(struct job_network *n, struct grant *g)
{
	if ((n->client_fd = listen_loopback()) < 0)
		return n->client_fd;
	g->port = listen_port(n->client_fd);
	set_proxy_variables(g, g->port);
	return 0;
}

int
proxy_offer(
    struct job *job, const struct access *a, struct grant *g, char **err)
{
	const struct jail *j = job->jail;
	struct job_network *n = create_network(job, a);

	if (g->net == NET_HOST) {
		/* We relay to the configured proxy, so that its password stays
		 * ours. */
		if (!config_get("network.proxy") ||
		    !*config_str("network.proxy"))
			return 0;
		strv_add(&n->hosts, "*");
		n->private_hosts = true;
	}
	if (g->net == NET_PROXY || !j->profile.offline)
		strv_extend(&n->hosts, &a->hosts);
	if (g->net == NET_SESSION) {
		strv_extend(&n->hosts, &j->profile.domains);
		n->asks = !j->profile.offline;
	}
	if (g->net == NET_SESSION && !os_brokers_connections()) {
		if (!n->hosts.count && !n->asks)
			return 0;
		g->net = NET_PROXY;
	}
	int error = g->net == NET_SESSION ? open_broker_channel(n, g)
	                                  : open_proxy_port(n, g);
	if (error < 0)
		return fail(
		    err, "cannot start the proxy: %s", strerror(-error));
	n->first_use = loop_watch(n->client_fd, POLLIN, start_netproxy, job);
	return 0;
}

int
proxy_take_broker_socket(struct job *job)
{
	return job->network ? fd_move(&job->network->broker_fd) : -1;
}

int
proxy_dialer(struct job *job, const struct access *a, char **err)
{
	struct job_network *n = create_network(job, a);
	int pair[2];

	strv_extend(&n->hosts, &a->hosts);
	if (socket_pair(pair) < 0)
		return fail(err, "cannot make a socket: %s", strerror(errno));
	scoped_fd int theirs = pair[0];
	scoped_fd int proxy = pair[1];
	struct net_scope scope = get_scope(job);
	n->net = net_dialer(proxy, &scope, err);
	return n->net ? fd_move(&theirs) : -ECHILD;
}

static char *
explain_refusal(const struct job_network *n, const struct net_refusal *refusal)
{
	if (refusal->answer == HOST_UNATTENDED)
		return xformat("It is not an allowed host, and the user cannot "
		               "be asked; --allow-host %s allows it.",
		    refusal->host);
	if (refusal->answer == HOST_REJECTED)
		return xstrdup("The user did not allow it.");
	return xstrdup(n->asks || strv_has(&n->hosts, "*")
	        ? "The upstream proxy refused it, or its address is not public."
	        : "It is not among the allowed domains.");
}

void
proxy_report(struct job *job)
{
	const struct job_network *n = job->network;
	struct jail *j = job->jail;
	struct net_refusal refusal;

	if (!n || !n->net || !job->zygote)
		return;
	bool is_command = str_eq(n->purpose, "command");
	while (net_take_refusal(n->net, &refusal)) {
		scoped_free char *reason = explain_refusal(n, &refusal);
		scoped_free char *text = xformat(
		    "The sandbox stopped a connection%s%s to %s%s%s. %s",
		    is_command ? "" : " of the ",
		    is_command ? "" : n->requester, refusal.host,
		    *refusal.name ? ", the non-public address of " : "",
		    refusal.name, reason);

		jail_add_report(j, "%s", text);
		/* No tool result shows the user why a hook or server failed. */
		if (!is_command && j->spec.notify)
			j->spec.notify(j->spec.arg, text);
	}
	if (is_command && n->net->question)
		jail_add_report(j,
		    "A connection to %s still waits for the user's answer.",
		    n->net->question->host);
}
