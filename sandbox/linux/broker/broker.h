/*
 * broker.h - the parts of the broker.
 *
 * Runs in:   a thread of an executor, inside its Landlock domain.
 * Distrusts: the command, which may change its memory and descriptors at any
 * time.
 */
#pragma once

#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "sandbox/linux/linux.h"

/* Each answer is the call's result, a negative errno, or one of these. */
enum {
	NOT_MINE = -5000,
	PROCEED /* the kernel makes the call, with whatever its arguments are by
	           then */
};

typedef const struct seccomp_notif *call_t;

union address {
	struct sockaddr any;
	struct sockaddr_un un;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	char bytes[sizeof(struct sockaddr_storage) + 1];
};

int metadata_answer(call_t n, const struct grant *g);
int signals_answer(call_t n, const struct grant *g);
int sockets_answer(call_t n, const struct grant *g);
void sockets_open(const struct grant *g);
int shm_answer(call_t n, const struct grant *g);
int terminal_answer(call_t n, const struct grant *g);

/* Starts a thread that takes no signals. 0 or a negative errno. */
int broker_thread(void *(*fn)(void *), void *arg);

/* sockets.c: the socket that is the call's first argument. */

/* Whether its protocol, such as "TCPv6" or "UNIX-STREAM", has this prefix. */
bool sockets_has_protocol(call_t n, const char *prefix);
/* Whether `file`, from caller_open(), is a TCP socket. */
bool sockets_is_tcp(int file);
/* False too if the socket cannot be inspected. */
bool sockets_is_connected(call_t n);
/* A duplicate of it or, failing that, a new one of its kind; or -errno. */
int sockets_take(call_t n);
/* Makes the result of sockets_take() the caller's. 0 or a negative errno. */
int sockets_return(call_t n, int sock);

/* network.c: IP sockets under NET_SESSION. */

void network_open(const struct grant *g);
/* A TCP socket that cannot leave loopback, or a negative errno. */
int network_create_tcp_socket(int family, int flags);
/* Answers socket(2) for a family other than AF_UNIX, without namespaces. */
int network_create_socket(call_t n);
int network_listen(call_t n);
/* NOT_MINE if the socket should be connected to `to`, which this may change. */
int network_connect(call_t n, union address *to, socklen_t length);

/* caller.c: the thread that made the call. */

void caller_setup(int listener);
/* Whether all `size` bytes at that address could be read. */
bool caller_read(call_t n, uint64_t from, void *to, size_t size);
/* The path at that address, or NULL. */
char *caller_string(call_t n, uint64_t from);
/* An O_PATH descriptor for what `name` under `dir` means to it; or -errno. */
int caller_open(call_t n, int dir, const char *name, int flags);
/* Gives it a copy of `fd`, and returns that number. */
int caller_give(call_t n, int fd, bool cloexec);
/* The open(2) flags of its descriptor `theirs`. */
int caller_get_flags(call_t n, int theirs);
/* Puts `fd` in place of its descriptor `theirs`, keeping the flags. */
int caller_replace(call_t n, int theirs, int fd);
/* The number after `label` in a file of /proc/PID; 0 if it has gone. */
long proc_number(pid_t pid, const char *file, const char *label);
/* The path of an open file of ours, or "". */
NEVER_NULL char *true_name(int fd);
