/*
 * transfer.c - move bytes between sockets without copying them.
 *
 * Runs in:   netproxy, on its main thread.
 * Distrusts: both peers.
 */

#include <fcntl.h>
#include <sys/socket.h>

#include "sandbox/network.h"

ssize_t
os_transfer(int from, int to, char *buffer, size_t size, size_t *sent)
{
	/* Empty between calls, so that all connections can share it. */
	static int pipe_fds[2] = { -1, -1 };

	*sent = 0;
	if (pipe_fds[0] < 0) {
		if (pipe_pair(pipe_fds) < 0)
			return recv(from, buffer, size, 0);
		fcntl(pipe_fds[1], F_SETPIPE_SZ, (int)size);
	}
	ssize_t received =
	    splice(from, NULL, pipe_fds[1], NULL, size, SPLICE_F_NONBLOCK);
	if (received <= 0)
		return received;
	ssize_t written = splice(
	    pipe_fds[0], NULL, to, NULL, (size_t)received, SPLICE_F_NONBLOCK);
	*sent = written > 0 ? (size_t)written : 0;
	size_t rest = (size_t)received - *sent;
	if (rest && read(pipe_fds[0], buffer + *sent, rest) != (ssize_t)rest)
		die("cannot empty the splice pipe");
	return received;
}
