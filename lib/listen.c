/*
 * listen.c - TCP listeners on loopback.
 *
 * Runs in:   monitor and executors.
 * Distrusts: nobody.
 */

#include "lib/listen.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "lib/util.h"

int
listen_loopback(void)
{
	return listen_loopback_port(0);
}

int
listen_loopback_port(int port)
{
	const int reuses = port != 0;
	struct sockaddr_in at = { .sin_family = AF_INET,
		.sin_port = htons((uint16_t)port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	scoped_fd int sock = socket(AF_INET, SOCK_STREAM, 0);

	if (sock < 0 || fcntl(sock, F_SETFD, FD_CLOEXEC) < 0 ||
	    setsockopt(
	        sock, SOL_SOCKET, SO_REUSEADDR, &reuses, sizeof(reuses)) < 0 ||
	    bind(sock, (struct sockaddr *)&at, sizeof(at)) < 0 ||
	    listen(sock, SOMAXCONN) < 0)
		return -errno;
	return fd_move(&sock);
}

int
listen_port(int sock)
{
	struct sockaddr_in at = {};

	getsockname(sock, (struct sockaddr *)&at, &(socklen_t){ sizeof(at) });
	return ntohs(at.sin_port);
}
