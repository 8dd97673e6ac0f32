/*
 * sockets.c - connect a command to what its grant allows.
 *
 * Runs in:   a thread of an executor, inside its Landlock domain.
 * Distrusts: the command, which may change its memory and descriptors at any
 * time.
 */

/*
 * Where pidfd_getfd(2) is allowed we connect the command's own socket. Docker
 * refuses it. There the command never holds a Unix socket that could connect:
 * it gets a spent one, and at connect(2) or bind(2) we put ours in its place.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <time.h>

#include "lib/path.h"
#include "sandbox/linux/broker/broker.h"

#define PROTOCOL_MAX 32

static const struct grant *grant;
static struct timespec began;
static struct stat temp;
static bool borrows; /* the command's descriptors */

void
sockets_open(const struct grant *g)
{
	scoped_fd int self = (int)syscall(SYS_pidfd_open, getpid(), 0);
	scoped_fd int copy = (int)syscall(SYS_pidfd_getfd, self, self, 0);

	borrows = copy >= 0;
	grant = g;
	if (g->temp)
		stat(g->temp, &temp);
	/* File times come from the coarse clock. */
	clock_gettime(CLOCK_REALTIME_COARSE, &began);
}

/* Granted, in the session's temp, or made in a writable tree by this call. */
static bool
may_connect(int fd, const char *path)
{
	struct stat st;
	struct statx born;

	if (paths_holding(&grant->sockets, path) ||
	    (grant->temp && path_within(path, grant->temp)))
		return true;
	if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME | STATX_MNT_ID, &born) < 0)
		return false;
	/* With mounts, /tmp is the temp, but the host's files may show in it.
	 */
	struct statx tmp;
	if (stat("/tmp", &st) == 0 && st.st_ino == temp.st_ino &&
	    st.st_dev == temp.st_dev && os_isolated() &&
	    statx(AT_FDCWD, "/tmp", 0, STATX_MNT_ID, &tmp) == 0 &&
	    tmp.stx_mnt_id == born.stx_mnt_id)
		return true;
	return grant_writes(grant, path) && born.stx_mask & STATX_BTIME &&
	    (born.stx_btime.tv_sec > began.tv_sec ||
	        (born.stx_btime.tv_sec == began.tv_sec &&
	            born.stx_btime.tv_nsec > began.tv_nsec));
}

/* pidfd_open() wants the first thread. */
static int
borrow(call_t n)
{
	scoped_fd int process = (int)syscall(
	    SYS_pidfd_open, proc_number((pid_t)n->pid, "status", "\nTgid:"), 0);

	return (int)syscall(SYS_pidfd_getfd, process, (int)n->data.args[0], 0);
}

/* Such as "TCPv6" or "UNIX-STREAM"; empty for what is no socket. */
static void
get_protocol(pid_t pid, int fd, char name[PROTOCOL_MAX])
{
	scoped_free char *path = xformat("/proc/%d/fd/%d", pid, fd);

	memset(name, 0, PROTOCOL_MAX);
	getxattr(path, "system.sockprotoname", name, PROTOCOL_MAX - 1);
}

bool
sockets_is_tcp(int file)
{
	char protocol[PROTOCOL_MAX];

	get_protocol(gettid(), file, protocol);
	return str_starts(protocol, "TCP");
}

bool
sockets_has_protocol(call_t n, const char *prefix)
{
	char protocol[PROTOCOL_MAX];

	get_protocol((pid_t)n->pid, (int)n->data.args[0], protocol);
	return str_starts(protocol, prefix);
}

bool
sockets_is_connected(call_t n)
{
	scoped_fd int sock = borrows ? borrow(n) : -1;
	union address peer;

	return sock >= 0 &&
	    getpeername(sock, &peer.any, &(socklen_t){ sizeof(peer) }) == 0;
}

/* A new socket of the same kind as the caller's, or a negative errno. */
static int
create_replacement(call_t n)
{
	char theirs[PROTOCOL_MAX], ours[PROTOCOL_MAX] = "";

	get_protocol((pid_t)n->pid, (int)n->data.args[0], theirs);
	if (str_starts(theirs, "TCP"))
		return network_create_tcp_socket(
		    theirs[3] ? AF_INET6 : AF_INET, 0);
	if (!str_starts(theirs, "UNIX"))
		return -ENOTSOCK;
	scoped_fd int sock = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	fgetxattr(sock, "system.sockprotoname", ours, sizeof(ours) - 1);
	if (str_eq(ours, theirs))
		return fd_move(&sock);
	int other = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	return other < 0 ? -errno : other;
}

int
sockets_take(call_t n)
{
	if (!borrows)
		return create_replacement(n);
	int sock = borrow(n);
	return sock < 0 ? -errno : sock;
}

int
sockets_return(call_t n, int sock)
{
	return borrows ? 0 : caller_replace(n, (int)n->data.args[0], sock);
}

/* Answers socket(2) with a Unix socket that can never connect. */
static int
give_disconnected_socket(call_t n, int type)
{
	int pair[2];

	if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	scoped_fd int sock = pair[0];
	close(pair[1]);
	return caller_give(n, sock, type & SOCK_CLOEXEC);
}

static bool
read_address(call_t n, union address *to, socklen_t *len)
{
	*to = (union address){ .bytes = "" };
	*len = (socklen_t)n->data.args[2];
	return *len < sizeof(to->bytes) &&
	    caller_read(n, n->data.args[1], to, *len);
}

static const char *
path_in(const union address *a)
{
	return a->bytes + offsetof(struct sockaddr_un, sun_path);
}

/* It listens at once, since a listener cannot connect. */
static int
bind_twin(call_t n)
{
	union address at;
	socklen_t len;

	if (!read_address(n, &at, &len) || at.any.sa_family != AF_UNIX)
		return PROCEED;
	if (*path_in(&at) && *path_in(&at) != '/') {
		scoped_free char *path =
		    xformat("/proc/%u/cwd/%s", n->pid, path_in(&at));

		if (strlen(path) >= sizeof(at.un.sun_path))
			return -ENAMETOOLONG;
		memcpy(at.un.sun_path, path, strlen(path) + 1);
		len = sizeof(at.un);
	}
	scoped_fd int sock = create_replacement(n);
	if (sock < 0)
		return sock;
	long mask = proc_number((pid_t)n->pid, "status", "\nUmask:");
	if (fchmod(sock, (mode_t)(0777 & ~mask)) < 0 ||
	    bind(sock, &at.any, len) < 0 || listen(sock, SOMAXCONN) < 0)
		return -errno;
	return caller_replace(n, (int)n->data.args[0], sock);
}

static int
connect_to(call_t n, const union address *to, socklen_t len)
{
	scoped_fd int sock = sockets_take(n);

	if (sock < 0)
		return sock;
	return connect(sock, &to->any, len) < 0 ? -errno
	                                        : sockets_return(n, sock);
}

static int
connect_unix(call_t n, union address *to, socklen_t len)
{
	/* Abstract names belong to the network namespace. */
	if (!*path_in(to))
		return landlock_abi() >= ABI_SCOPES ||
		        (os_isolated() && grant->net < NET_PROXY)
		    ? connect_to(n, to, len)
		    : -EACCES;
	scoped_fd int file = caller_open(n, AT_FDCWD, path_in(to), 0);
	if (file < 0)
		return file;
	scoped_free char *path = true_name(file);
	if (!may_connect(file, path))
		return -EACCES;
	snprintf(
	    to->un.sun_path, sizeof(to->un.sun_path), "/proc/self/fd/%d", file);
	return connect_to(n, to, sizeof(to->un));
}

static int
connect_socket(call_t n)
{
	union address to;
	socklen_t len;
	bool known = read_address(n, &to, &len);
	bool is_unix = known && to.any.sa_family == AF_UNIX;
	bool is_brokered = grant->net == NET_SESSION;
	bool shares_loopback = is_brokered && !os_isolated();

	if (known && !is_unix && is_brokered) {
		int result = network_connect(n, &to, len);

		if (result != NOT_MINE)
			return result;
		if (shares_loopback)
			return connect_to(n, &to, len);
	}
	/*
	 * The kernel reads the address again, so it must restrict every other
	 * one. Landlock does from ABI_SOCKETS on; see landlock_part() for TCP.
	 */
	if (landlock_abi() >= ABI_SOCKETS ||
	    (!is_unix && !borrows && !shares_loopback))
		return PROCEED;
	if (!known)
		return -EINVAL;
	return is_unix ? connect_unix(n, &to, len) : connect_to(n, &to, len);
}

static int
create_socket(call_t n)
{
	if ((int)n->data.args[0] != AF_UNIX)
		return grant->net == NET_SESSION ? network_create_socket(n)
		                                 : PROCEED;
	return borrows ? PROCEED
	               : give_disconnected_socket(n, (int)n->data.args[1]);
}

int
sockets_answer(call_t n, UNUSED const struct grant *g)
{
	switch (n->data.nr) {
	case SYS_socket:
		return create_socket(n);
	case SYS_bind:
		return borrows ? PROCEED : bind_twin(n);
	case SYS_listen:
		return grant->net == NET_SESSION ? network_listen(n) : PROCEED;
	case SYS_connect:
		return connect_socket(n);
	default:
		return NOT_MINE;
	}
}
