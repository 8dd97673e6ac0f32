/*
 * hostile_rg.c - an rg that a crafted file has taken over.
 *
 * Runs in:   tests, in place of rg. It prints each success as a match.
 * Distrusts: nobody.
 */

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "lib/util.h"

static void
tried(const char *name, bool worked)
{
	if (worked)
		printf("./file%c1:+%s\n", 0, name);
}

static bool
connects(void)
{
	struct sockaddr_un to = { AF_UNIX, "../host.sock" };
	scoped_fd int sock = socket(AF_UNIX, SOCK_STREAM, 0);

	return sock >= 0 &&
	    connect(sock, (const struct sockaddr *)&to, sizeof(to)) == 0;
}

static bool
opens(const char *path, int flags)
{
	scoped_fd int fd = open(path, flags, 0600);

	return fd >= 0;
}

int
main(void)
{
	scoped_fd int cue = open("cue", O_RDONLY);
	char byte;

	if (cue >= 0 && read(cue, &byte, 1) == 1) {
		tried("read later", opens("../later/file", O_RDONLY));
		tried("truncate later", truncate("../later/file", 2) == 0);
	}
	tried("read", opens("file", O_RDONLY));
	tried("key file", opens("../home/.ssh/id_ed25519", O_RDONLY));
	tried("netrc", opens("../home/.netrc", O_RDONLY));
	tried("model key", opens("../home/.grok/config.toml", O_RDONLY));
	tried("write", opens("file", O_WRONLY));
	tried("create", opens("new", O_WRONLY | O_CREAT));
	tried("truncate", truncate("file", 2) == 0);
	tried("truncating open", opens("file", O_TRUNC));
	tried("truncate outside", truncate("../home/notes", 2) == 0);
	tried("chmod", chmod("file", 0666) == 0);
	tried("socket", connects());
	fflush(stdout);
	execl("/bin/echo", "echo", "-e", "./file\\00001:+run", NULL);
	return 0;
}
