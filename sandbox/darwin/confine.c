/*
 * confine.c - confine a process with Seatbelt, and prove that it holds.
 *
 * Runs in:   each child on macOS, before it reads input.
 * Distrusts: everything that the child reads later, and Seatbelt until tried.
 */

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "lib/listen.h"
#include "sandbox/darwin/profile.h"
#include "sandbox/network.h"
#include "sandbox/os.h"

/* Everyone may write there, so only the sandbox can refuse. */
#define OPEN_DIRECTORY "/private/var/tmp"

/* In libSystem; its header calls it deprecated, and nothing replaces it. */
int sandbox_init(const char *profile, uint64_t flags, char **why);

static bool
opens(const char *path)
{
	scoped_fd int fd =
	    open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	return fd >= 0;
}

static bool
connects(int port)
{
	const struct sockaddr_in to = { .sin_family = AF_INET,
		.sin_port = htons((uint16_t)port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	scoped_fd int fd = socket(AF_INET, SOCK_STREAM, 0);

	return connect(fd, (const struct sockaddr *)&to, sizeof(to)) == 0;
}

/* What works although the grant forbids it, or NULL. */
static const char *
probe(const struct grant *g, int listener)
{
	scoped_free char *decoy =
	    xformat(OPEN_DIRECTORY "/bulkhead-%d", (int)getpid());

	if (!grant_writes(g, decoy) && mkdir(decoy, 0700) == 0) {
		rmdir(decoy);
		return "writing outside the grant";
	}
	if (!grant_reads(g, OPEN_DIRECTORY) && opens(OPEN_DIRECTORY))
		return "reading outside the grant";
	strv_each (path, &g->hide)
		if (grant_hides(g, path) && opens(path))
			return "reading a hidden path";
	if (g->mask.count && opens(g->mask.at[0]))
		return "reading a denied path";
	if (listener >= 0 && connects(listen_port(listener)))
		return "use of the network";
	return NULL;
}

/* Takes `profile`. */
static int
enter(char *profile, const struct grant *g, char **err)
{
	scoped_free char *text = profile;
	scoped_fd int listener = g->net == NET_HOST ? -1 : listen_loopback();
	char *why = NULL;

	if (g->net != NET_HOST && listener < 0)
		return fail(
		    err, "cannot try the sandbox: %s", strerror(-listener));
	if (sandbox_init(text, 0, &why) != 0)
		return fail(err, "Seatbelt: %s", why ? why : "refused");
	const char *hole = probe(g, listener);
	return hole ? fail(err, "Seatbelt does not stop %s", hole) : 0;
}

int
os_confine(const struct grant *g, char **err)
{
	const struct rlimit size = { (rlim_t)g->file_size,
		(rlim_t)g->file_size };

	if (g->file_size)
		setrlimit(RLIMIT_FSIZE, &size);
	return enter(profile_for_grant(g), g, err);
}

void
confine_role(enum role role, const struct strv *read)
{
	scoped_free char *err = NULL;
	struct grant g = { .net = role == ROLE_NETPROXY ? NET_HOST : NET_NONE };

	role_grant(role, read, &g);
	if (enter(profile_for_role(role, &g), &g, &err) < 0)
		die("cannot confine: %s", err);
	grant_free(&g);
}

/* There are no namespaces, so a zygote has nothing to share. */

bool
os_confines_files(void)
{
	return true;
}

bool
os_zygote(UNUSED bool commands, UNUSED int64_t processes)
{
	return false;
}

bool
os_isolated(void)
{
	return false;
}

pid_t
os_fork(void)
{
	return fork();
}

const char *
os_bequeath(void)
{
	return "commands";
}

void
os_inherit(UNUSED const char *word)
{
}

bool
os_brokers_connections(void)
{
	return false;
}

int
os_open_listener_table(void)
{
	return -ENOTSUP;
}

int
os_list_listeners(
    UNUSED int table, UNUSED int port, UNUSED struct listeners *list)
{
	return -ENOTSUP;
}

ssize_t
os_transfer(int from, UNUSED int to, char *buffer, size_t size, size_t *sent)
{
	*sent = 0;
	return recv(from, buffer, size, 0);
}

/* A rule binds the name, whatever file takes it. */
int
os_remask(UNUSED pid_t executor, UNUSED const char *path, UNUSED bool hide)
{
	return 0;
}

void
os_before_exec(void)
{
}
