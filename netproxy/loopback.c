/*
 * loopback.c - tell the session's loopback listeners from the host's.
 *
 * Runs in:   netproxy, in a fiber.
 * Distrusts: the destination.
 */

#include "netproxy/loopback.h"

#include "lib/fiber.h"
#include "netproxy/connect.h"
#include "netproxy/uplink.h"
#include "netproxy/wire.h"

static struct chan *broker;
static bool has_namespace;

void
loopback_setup(struct chan *chan, bool is_isolated)
{
	broker = chan;
	has_namespace = is_isolated;
}

/* A socket in the session's namespace, or a negative errno. */
static int
request_socket(enum to_broker type)
{
	int pair[2];
	int error = socket_pair(pair);

	if (error < 0)
		return error;
	scoped_fd int reply = pair[0];
	error = chan_send_fd(broker, type, 0, pair[1], NULL);
	close(pair[1]);
	return error < 0
	    ? error
	    : wire_receive_fd(&(struct wire){ reply, now_ms() + CONNECT_MS });
}

static int
list_listeners(bool in_namespace, int port, struct listeners *list)
{
	static int tables[2] = { -1, -1 };
	int *table = &tables[in_namespace];

	if (*table < 0) {
		scoped_fd int opened = in_namespace
		    ? request_socket(BROKER_OPEN_LISTENER_TABLE)
		    : os_open_listener_table();

		if (opened < 0)
			return opened;
		fd_drop(table); /* another fiber may have opened one too */
		*table = fd_move(&opened);
	}
	int error = os_list_listeners(*table, port, list);
	if (error < 0)
		fd_drop(table);
	return error;
}

int
loopback_list_listeners(int port, struct listeners *list)
{
	return list_listeners(has_namespace, port, list);
}

static struct address
get_bound_address(const struct listener *listener)
{
	struct address address;

	memcpy(address.bytes, &listener->address, sizeof(address.bytes));
	return address;
}

struct loopback_target
loopback_get_target(const struct listener *listener)
{
	struct address bound = get_bound_address(listener);

	return (struct loopback_target){ .address = listener->is_dual_stack
		    ? address_get_loopback(true)
		    : address_replace_unspecified(&bound),
		.port = listener->port,
		.is_in_namespace = has_namespace };
}

static bool
accepts_address(const struct listener *listener, const struct address *to)
{
	struct address bound = get_bound_address(listener);

	if (address_is_unspecified(&bound))
		return listener->is_dual_stack ||
		    address_is_v4(&bound) == address_is_v4(to);
	return memcmp(&bound, to, sizeof(bound)) == 0;
}

/* Whether the monitor knows a listener in our namespace as the session's. */
static enum loopback_owner
ask_for_owner(const struct listener *listener)
{
	scoped_free char *inode = xformat("%u", listener->inode);

	switch (uplink_request(NET_FIND_LISTENER, NULL, inode, NULL, NULL)) {
	case NET_YES:
		return OWNER_SESSION;
	case NET_STALE:
		return OWNER_NOBODY;
	default:
		return OWNER_HOST;
	}
}

/* The owner of `to` in one namespace. Sets *uses_port if the session does. */
static enum loopback_owner
find_address_owner(const struct listeners *list, bool in_namespace,
    const struct address *to, bool *uses_port)
{
	bool has_host = false, has_session = false;

	for (size_t i = 0; i < list->count; i++) {
		enum loopback_owner owner =
		    in_namespace ? OWNER_SESSION : ask_for_owner(&list->at[i]);

		*uses_port |= owner == OWNER_SESSION;
		if (accepts_address(&list->at[i], to)) {
			has_host |= owner == OWNER_HOST;
			has_session |= owner == OWNER_SESSION;
		}
	}
	/* If both match, the kernel might choose either. */
	return has_host   ? OWNER_HOST
	    : has_session ? OWNER_SESSION
	                  : OWNER_NOBODY;
}

static enum loopback_owner
find_owner_in(
    const struct host *to, struct loopback_target *target, bool *uses_port)
{
	struct listeners list = {};
	struct addresses addresses;
	scoped_free char *error = NULL;
	enum loopback_owner result = OWNER_NOBODY;

	if (connect_lookup(to, &addresses, &error) < 0 ||
	    list_listeners(target->is_in_namespace, to->port, &list) < 0) {
		addresses.count = 0;
		result = OWNER_HOST;
	}
	for (size_t i = 0; i < addresses.count && result != OWNER_SESSION;
	    i++) {
		target->address = address_replace_unspecified(&addresses.at[i]);
		enum loopback_owner owner = find_address_owner(&list,
		    target->is_in_namespace, &target->address, uses_port);
		if (owner != OWNER_NOBODY)
			result = owner;
	}
	free(list.at);
	return result;
}

enum loopback_owner
loopback_find_owner(const struct host *to, struct loopback_target *target)
{
	enum loopback_owner owner = OWNER_HOST;
	bool uses_port = false;

	*target = (struct loopback_target){ .port = to->port,
		.is_in_namespace = has_namespace };
	if (broker)
		owner = find_owner_in(to, target, &uses_port);
	if (has_namespace && !uses_port) {
		target->is_in_namespace = false;
		owner = find_owner_in(to, target, &uses_port);
	}
	/* A client that tries ::1 first must go on to the session's 127.0.0.1.
	 */
	return owner == OWNER_HOST && uses_port ? OWNER_NOBODY : owner;
}

int
loopback_connect(const struct loopback_target *target)
{
	bool is_v4 = address_is_v4(&target->address);
	int sock = target->is_in_namespace
	    ? request_socket(is_v4 ? BROKER_OPEN_IPV4 : BROKER_OPEN_IPV6)
	    : connect_create_socket(&target->address);

	return sock < 0 ? sock
	                : connect_socket(sock, &target->address, target->port);
}
