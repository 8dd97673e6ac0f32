/*
 * network.h - the broker's protocol with netproxy, and their OS functions.
 *
 * Runs in:   monitor, executors and netproxy.
 * Distrusts: nobody.
 */
#pragma once

#include <netinet/in.h>

#include "lib/util.h"

/*
 * The port on 127.0.0.1 that a brokered command's proxy variables name. Nothing
 * listens on it: the broker passes such a connection to the job's own netproxy,
 * so no other job or user can reach that. It is above the ephemeral range.
 */
#define BROKER_PROXY_PORT 61080

/*
 * Each request is a frame with a descriptor. On a reply socket the answer is
 * one byte: 0, an errno or BROKER_CONNECT_DIRECTLY.
 */
enum from_broker {
	/* The accepted end of a connection to BROKER_PROXY_PORT. */
	BROKER_PROXY = 1,
	/* A SOCK_SEQPACKET socket that carries DNS queries. */
	BROKER_RESOLVE,
	/*
	 * "address:port" and a reply socket. After an answer of 0, the broker
	 * sends one byte on it with the accepted end of the connection.
	 */
	BROKER_CONNECT,
	/* A reply socket; the frame's id is the inode of a new TCP listener. */
	BROKER_LISTEN,
};

/* The answer if the destination is a listener of the command's own session. */
#define BROKER_CONNECT_DIRECTLY UINT8_MAX

/* Each has a reply socket, and gets a socket of the session's namespace. */
enum to_broker {
	BROKER_OPEN_IPV4 = 1,
	BROKER_OPEN_IPV6,
	BROKER_OPEN_LISTENER_TABLE,
};

struct listener {
	struct in6_addr address; /* IPv4 in its mapped form */
	int port;
	uint32_t inode;
	bool is_dual_stack; /* bound to ::, and accepts IPv4 too */
};

/* Starts zeroed; the caller frees `at`. */
struct listeners {
	struct listener *at;
	size_t count;
};

/* Whether a broker can intercept a command's connect(2) on this system. */
bool os_brokers_connections(void);
/* A handle on the caller's network namespace, or a negative errno. */
int os_open_listener_table(void);
/*
 * Appends the TCP listeners on `port`, or on any port for 0, in the namespace
 * of `table`. Returns 0 or a negative errno, after which `table` is unusable.
 */
MUST_CHECK int os_list_listeners(int table, int port, struct listeners *list);
/*
 * Receives up to `size` bytes from a non-blocking socket, and returns what
 * recv(2) would. The first *sent of them have been sent to `to`; the rest are
 * in `buffer`, from that offset on.
 */
ssize_t os_transfer(int from, int to, char *buffer, size_t size, size_t *sent);
