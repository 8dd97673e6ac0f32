/*
 * network.c - hand a command's IP connections to its netproxy.
 *
 * Runs in:   a thread of an executor, inside its Landlock domain.
 * Distrusts: the command, which may change its memory and descriptors at any
 * time.
 */

/*
 * A command's TCP socket never leaves loopback: it is in the session's network
 * namespace, or else it was created here, bound to the loopback device. Once
 * netproxy has connected to the destination, we connect the command's socket to
 * a temporary listener and pass the accepted end to netproxy, which relays.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sys/stat.h>

#include "lib/frame.h"
#include "lib/host.h"
#include "lib/listen.h"
#include "lib/stream.h"
#include "sandbox/linux/broker/broker.h"
#include "sandbox/network.h"

#define DNS_PORT 53
#define ACCEPT_TIMEOUT_MS 10000

static int channel = -1; /* to netproxy */

void
network_open(const struct grant *g)
{
	channel = g->network_fd;
}

static int
open_requested_socket(unsigned type)
{
	if (type == BROKER_OPEN_LISTENER_TABLE)
		return os_open_listener_table();
	return socket(type == BROKER_OPEN_IPV6 ? AF_INET6 : AF_INET,
	    SOCK_STREAM | SOCK_CLOEXEC, 0);
}

/* Gives netproxy sockets in the session's network namespace. */
static void *
serve_netproxy(UNUSED void *arg)
{
	scoped_buf struct buf store = {};
	struct frame request;

	while (frame_receive(channel, &store, &request) == 0) {
		scoped_fd int reply = request.fd;
		scoped_fd int sock = open_requested_socket(request.type);

		send_with_fd(reply, "", 1, sock < 0 ? -1 : sock);
	}
	return NULL;
}

static int
send_request(enum from_broker type, uint32_t id, int fd, const char *text)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static bool is_serving;

	pthread_mutex_lock(&lock);
	if (!is_serving && os_isolated())
		is_serving = broker_thread(serve_netproxy, NULL) == 0;
	int error = frame_send(channel, type, id, fd, text, NULL);
	pthread_mutex_unlock(&lock);
	return error < 0 ? -ENETUNREACH : 0;
}

/* Sends one end of a new pair with the request, and returns the other. */
static int
open_request(enum from_broker type, uint32_t id, const char *text)
{
	int pair[2];

	if (socketpair(AF_UNIX,
	        SOCK_CLOEXEC |
	            (type == BROKER_RESOLVE ? SOCK_SEQPACKET : SOCK_STREAM),
	        0, pair) < 0)
		return -errno;
	scoped_fd int ours = pair[0];
	scoped_fd int theirs = pair[1];
	int error = send_request(type, id, theirs, text);
	return error ? error : fd_move(&ours);
}

/* Has no timeout, because the user may have been asked. */
static int
read_answer(int reply)
{
	uint8_t answer;

	return reply < 0 || read(reply, &answer, 1) != 1 ? ENETUNREACH : answer;
}

int
network_create_tcp_socket(int family, int flags)
{
	scoped_fd int sock =
	    socket(family, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);

	/* Changing the device afterwards needs CAP_NET_RAW. */
	if (sock < 0 ||
	    (!os_isolated() &&
	        setsockopt(sock, SOL_SOCKET, SO_BINDTODEVICE, "lo", 3) < 0))
		return -errno;
	return fd_move(&sock);
}

/*
 * We cannot check where sendmsg(2) aims a datagram, so this socket can be
 * bound, as Gradle requires, but neither sends nor receives. No call reverses
 * that.
 */
static int
create_inert_udp_socket(int family, int flags)
{
	struct sock_filter drop_all = BPF_STMT(BPF_RET | BPF_K, 0);
	const struct sock_fprog filter = { 1, &drop_all };
	const int on = 1;
	scoped_fd int sock =
	    socket(family, SOCK_DGRAM | SOCK_CLOEXEC | flags, 0);

	/* shutdown(2) reports ENOTCONN, but takes effect. */
	if (sock < 0 || (shutdown(sock, SHUT_WR) < 0 && errno != ENOTCONN) ||
	    setsockopt(sock, SOL_SOCKET, SO_ATTACH_FILTER, &filter,
	        sizeof(filter)) < 0 ||
	    setsockopt(sock, SOL_SOCKET, SO_LOCK_FILTER, &on, sizeof(on)) < 0)
		return -errno;
	return fd_move(&sock);
}

int
network_create_socket(call_t n)
{
	int family = (int)n->data.args[0], flags = (int)n->data.args[1];
	int type = flags & ~(SOCK_CLOEXEC | SOCK_NONBLOCK);
	int protocol = (int)n->data.args[2];
	bool is_tcp = type == SOCK_STREAM;

	if (family == AF_NETLINK && protocol == NETLINK_ROUTE)
		return PROCEED; /* getifaddrs(3) */
	if ((family != AF_INET && family != AF_INET6) ||
	    (!is_tcp && type != SOCK_DGRAM) ||
	    (protocol && protocol != (is_tcp ? IPPROTO_TCP : IPPROTO_UDP)))
		return -EPERM;
	scoped_fd int sock = is_tcp
	    ? network_create_tcp_socket(family, flags & SOCK_NONBLOCK)
	    : create_inert_udp_socket(family, flags & SOCK_NONBLOCK);
	return sock < 0 ? sock : caller_give(n, sock, flags & SOCK_CLOEXEC);
}

int
network_listen(call_t n)
{
	scoped_fd int file = caller_open(n, (int)n->data.args[0], "", 0);
	struct stat status;

	/* Another file's inode number could equal that of a host's listener. */
	if (!sockets_is_tcp(file) || fstat(file, &status) < 0)
		return PROCEED;
	scoped_fd int reply =
	    open_request(BROKER_LISTEN, (uint32_t)status.st_ino, NULL);
	/* On the host's loopback, only this record makes it the session's. */
	if (!os_isolated())
		read_answer(reply);
	return PROCEED;
}

static int
get_port(const union address *address)
{
	return ntohs(address->v4.sin_port); /* sin6_port has the same offset */
}

static bool
parse_destination(const union address *to, socklen_t length, struct host *host)
{
	char name[INET6_ADDRSTRLEN];
	bool is_v4 = to->any.sa_family == AF_INET;

	if (length < (is_v4 ? sizeof(to->v4)
	                    : offsetof(struct sockaddr_in6, sin6_scope_id)) ||
	    !inet_ntop(to->any.sa_family,
	        is_v4 ? (const void *)&to->v4.sin_addr : &to->v6.sin6_addr,
	        name, sizeof(name)))
		return false;
	scoped_free char *text =
	    is_v4 ? xformat("%s", name) : xformat("[%s]", name);
	if (!host_parse(host, text, strlen(text)))
		return false;
	host->port = get_port(to);
	return true;
}

/* Accepts the connection of `client`, and drops those of other processes. */
static int
accept_client(int listener, int client)
{
	int64_t deadline = now_ms() + ACCEPT_TIMEOUT_MS;
	union address local = {};
	struct host expected, actual;
	socklen_t length = sizeof(local);

	if (getsockname(client, &local.any, &length) < 0 ||
	    !parse_destination(&local, length, &expected))
		return -EINVAL;
	for (int64_t left; (left = deadline - now_ms()) > 0;) {
		union address peer = {};

		length = sizeof(peer);
		poll(&(struct pollfd){ listener, POLLIN, 0 }, 1, (int)left);
		scoped_fd int sock =
		    accept4(listener, &peer.any, &length, SOCK_CLOEXEC);
		if (sock >= 0 && parse_destination(&peer, length, &actual) &&
		    actual.port == expected.port &&
		    str_eq(actual.name, expected.name))
			return fd_move(&sock);
	}
	return -ETIMEDOUT;
}

/* Connects the caller's socket, and returns the other end of the connection. */
static int
connect_to_relay(call_t n, sa_family_t family)
{
	scoped_fd int listener = listen_loopback();
	scoped_fd int sock = sockets_take(n);
	union address to = {};
	const int off = 0;

	if (listener < 0 || sock < 0)
		return listener < 0 ? listener : sock;
	fd_nonblock(listener);
	to.any.sa_family = family;
	to.v4.sin_port = htons((uint16_t)listen_port(listener));
	if (family == AF_INET) {
		to.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	} else {
		inet_pton(AF_INET6, "::ffff:127.0.0.1", &to.v6.sin6_addr);
		setsockopt(sock, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off));
	}
	/* With this option, connect(2) sends nothing until the first write. */
	setsockopt(sock, IPPROTO_TCP, TCP_FASTOPEN_CONNECT, &off, sizeof(off));
	if (connect(sock, &to.any, sizeof(to.v6)) < 0 && errno != EINPROGRESS)
		return -errno;
	scoped_fd int accepted = accept_client(listener, sock);
	int error = accepted < 0 ? accepted : sockets_return(n, sock);
	return error ? error : fd_move(&accepted);
}

static int
connect_to_proxy(call_t n, sa_family_t family)
{
	scoped_fd int accepted = connect_to_relay(n, family);

	return accepted < 0 ? accepted
	                    : send_request(BROKER_PROXY, 0, accepted, NULL);
}

static int
connect_to_resolver(call_t n)
{
	scoped_fd int sock = open_request(BROKER_RESOLVE, 0, NULL);

	return sock < 0 ? sock : caller_replace(n, (int)n->data.args[0], sock);
}

static int
connect_through_netproxy(call_t n, sa_family_t family, const struct host *to)
{
	scoped_free char *text = host_text(to);
	scoped_fd int reply = open_request(BROKER_CONNECT, 0, text);
	int answer = read_answer(reply);

	if (answer)
		return answer == BROKER_CONNECT_DIRECTLY ? NOT_MINE : -answer;
	scoped_fd int accepted = connect_to_relay(n, family);
	if (accepted < 0)
		return accepted;
	return send_with_fd(reply, "", 1, accepted) < 0 ? -ENETUNREACH : 0;
}

/* Also true if that is unknown, so that the kernel decides. */
static bool
has_session_listener(int port)
{
	scoped_fd int table = os_open_listener_table();
	struct listeners list = {};
	int error = table < 0 ? table : os_list_listeners(table, port, &list);

	free(list.at);
	return error || list.count;
}

/* getaddrinfo(3) also connects UDP sockets, blocking ones, to sort results. */
static bool
is_dns_query(call_t n, const struct host *to)
{
	return to->port == DNS_PORT && sockets_has_protocol(n, "UDP") &&
	    caller_get_flags(n, (int)n->data.args[0]) & O_NONBLOCK;
}

/* The kernel would substitute the socket's source address, which we do not
 * check. */
static void
replace_unspecified(union address *to)
{
	struct in6_addr *v6 = &to->v6.sin6_addr;

	if (to->any.sa_family == AF_INET && !to->v4.sin_addr.s_addr)
		to->v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	if (to->any.sa_family != AF_INET6)
		return;
	if (IN6_IS_ADDR_UNSPECIFIED(v6))
		*v6 = in6addr_loopback;
	else if (IN6_IS_ADDR_V4MAPPED(v6) && !v6->s6_addr32[3])
		v6->s6_addr32[3] = htonl(INADDR_LOOPBACK);
}

int
network_connect(call_t n, union address *to, socklen_t length)
{
	int not_brokered = os_isolated() ? NOT_MINE : -ENETUNREACH;
	struct host host;

	replace_unspecified(to);
	if (!parse_destination(to, length, &host))
		return not_brokered;
	if (is_dns_query(n, &host))
		return connect_to_resolver(n);
	if (!sockets_has_protocol(n, "TCP"))
		return not_brokered;
	if (!host.port)
		return -ECONNREFUSED;
	if (sockets_is_connected(n))
		return -EISCONN;
	if (host.port == BROKER_PROXY_PORT && str_eq(host.name, "127.0.0.1"))
		return connect_to_proxy(n, to->any.sa_family);
	if (os_isolated() && host_is_loopback(&host) &&
	    has_session_listener(host.port))
		return NOT_MINE;
	return connect_through_netproxy(n, to->any.sa_family, &host);
}
