/*
 * publish.c - make a background task's listeners reachable from the host.
 *
 * Runs in:   netproxy.
 * Distrusts: the task, and the clients of a published port.
 */

#include "netproxy/publish.h"

#include <sys/socket.h>

#include "lib/fiber.h"
#include "netproxy/loopback.h"
#include "netproxy/proxy.h"
#include "netproxy/relay.h"
#include "netproxy/uplink.h"

/* A listener is published once two consecutive scans have found it. */
#define SCAN_INTERVAL_MS 150
#define RECENT_LISTENERS 1024

struct port {
	struct port *next;
	struct loopback_target target;
	uint32_t inode;
	int host_listener; /* -1 unless we relay for it */
	struct watch *watch;
	bool is_offered; /* to the monitor */
	bool is_listening;
};

struct client {
	int sock;
	struct loopback_target target;
};

static uint32_t recent_inodes[RECENT_LISTENERS];
static size_t inode_count, connecting_count;
static struct port *ports;
static bool is_stopped;

static void
relay_client(void *arg)
{
	scoped_free struct client *client = arg;
	scoped_fd int sock = client->sock;
	scoped_fd int server = loopback_connect(&client->target);
	scoped_free char *where = xformat("localhost:%d", client->target.port);

	if (uplink_ask(NET_RECORD, NULL, where,
	        server < 0 ? "failed" : "accepted",
	        "from the host, through a published port") &&
	    server >= 0)
		relay_start(fd_move(&sock), fd_move(&server), NULL);
	connecting_count--;
}

static void
accept_client(void *arg, UNUSED short revents)
{
	const struct port *port = arg;
	scoped_fd int sock = accept(port->host_listener, NULL, NULL);

	if (sock < 0 || connecting_count + relay_count() >= PROXY_CLIENTS_MAX)
		return;
	struct client *client = xalloc(sizeof(*client));
	wire_tune(sock);
	*client = (struct client){ fd_move(&sock), port->target };
	connecting_count++;
	fiber_start(relay_client, client, NULL);
}

static void
offer_port(struct port *port)
{
	struct host host =
	    address_host(&port->target.address, port->target.port);
	scoped_free char *where = host_text(&host);

	port->is_offered = true;
	uplink_ask(NET_PUBLISH, &port->host_listener, where, NULL, NULL);
	if (port->host_listener < 0)
		return;
	fd_nonblock(port->host_listener);
	port->watch =
	    loop_watch(port->host_listener, POLLIN, accept_client, port);
}

static void
close_port(struct port *port)
{
	loop_drop(&port->watch);
	fd_drop(&port->host_listener);
}

static bool
is_job_listener(uint32_t inode)
{
	for (size_t i = 0; i < COUNT(recent_inodes); i++)
		if (recent_inodes[i] == inode)
			return true;
	return false;
}

static void
note_listener(const struct listener *listener)
{
	struct port *port = ports;

	while (port && port->target.port != listener->port)
		port = port->next;
	if (port && port->is_listening)
		return;
	if (!(port && port->inode == listener->inode) &&
	    !is_job_listener(listener->inode))
		return;
	bool is_new = !port;
	if (is_new) {
		port = xalloc(sizeof(*port));
		*port = (struct port){ .next = ports, .host_listener = -1 };
		ports = port;
	}
	port->target = loopback_get_target(listener);
	port->inode = listener->inode;
	port->is_listening = true;
	if (!is_new && !port->is_offered)
		offer_port(port);
}

static void
scan_listeners(void)
{
	struct listeners list = {};
	int error = loopback_list_listeners(0, &list);

	list_each (port, ports)
		port->is_listening = error < 0;
	for (size_t i = 0; i < list.count && !error; i++)
		note_listener(&list.at[i]);
	free(list.at);
	for (struct port **at = &ports, *port; (port = *at);) {
		if (port->is_listening) {
			at = &port->next;
			continue;
		}
		*at = port->next;
		close_port(port);
		free(port);
	}
}

static void
watch_listeners(UNUSED void *arg)
{
	await(uplink_is_background());
	while (!is_stopped) {
		scan_listeners();
		await_for(SCAN_INTERVAL_MS, false);
	}
}

void
publish_add_listener(uint32_t inode)
{
	if (inode_count == 0)
		fiber_start(watch_listeners, NULL, NULL);
	recent_inodes[inode_count++ % COUNT(recent_inodes)] = inode;
}

void
publish_stop(void)
{
	is_stopped = true;
	list_each (port, ports)
		close_port(port);
}
