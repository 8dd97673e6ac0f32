/*
 * namespaces.c - one user and network namespace a session, the rest a call.
 *
 * Runs in:   zygotes and executors, before they read input.
 * Distrusts: nobody.
 */

#include <fcntl.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "sandbox/linux/linux.h"

static int
write_file(const char *path, const char *text)
{
	scoped_fd int fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? -errno : write_all(fd, text, strlen(text));
}

int
ns_enter(int kinds)
{
	scoped_free char *uid = xformat("%1$u %1$u 1", geteuid());
	scoped_free char *gid = xformat("%1$u %1$u 1", getegid());
	struct stat here;

	if (unshare(kinds) == 0)
		return 0;
	/* In a user namespace, root could not write another user's checkout. */
	if (geteuid() == 0 && stat(".", &here) == 0 && here.st_uid != 0)
		return -EPERM;
	if (unshare(kinds | CLONE_NEWUSER) < 0)
		return -errno;
	int err = write_file("/proc/self/setgroups", "deny");
	if (!err)
		err = write_file("/proc/self/uid_map", uid);
	return err ? err : write_file("/proc/self/gid_map", gid);
}

/* Runs `fn` in a child, whose namespaces are its own but not its descriptors.
 */
static int
aside(int kinds, int (*fn)(const void *), const void *arg)
{
	int status;
	pid_t pid = (pid_t)syscall(
	    SYS_clone, kinds | CLONE_FILES | SIGCHLD, 0, 0, 0, 0);

	if (pid == 0)
		_exit(-fn(arg));
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		return -errno;
	return WIFEXITED(status) ? -WEXITSTATUS(status) : -ECHILD;
}

static int
keep_network(const void *slot)
{
	struct ifreq lo = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	scoped_fd int sock = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	scoped_fd int ns = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);

	return sock < 0 || ns < 0 || ioctl(sock, SIOCSIFFLAGS, &lo) < 0 ||
	        dup2(ns, *(const int *)slot) < 0
	    ? -errno
	    : 0;
}

static int
try_call(UNUSED const void *arg)
{
	return mounts_proc();
}

/* AppArmor and containers allow the first steps and refuse a later one. */
static int
try_session(UNUSED const void *arg)
{
	int err = ns_enter(CLONE_NEWNS | CLONE_NEWIPC);

	if (!err)
		err = mounts_session();
	return err ? err : aside(CLONE_NEWNS | CLONE_NEWPID, try_call, NULL);
}

bool
ns_session(void)
{
	static const int slots[] = { SESSION_NET_FD, QUIET_NET_FD };

	if (aside(0, try_session, NULL) < 0)
		return false;
	int err = ns_enter(CLONE_NEWNS | CLONE_NEWIPC);
	if (!err)
		err = mounts_session();
	if (err)
		die("cannot make namespaces: %s", strerror(-err));
	for (size_t i = 0; i < COUNT(slots) && !err; i++)
		err = aside(CLONE_NEWNET, keep_network, &slots[i]);
	return !err;
}

/* Before Linux 6.14 the limit on process ids is the whole machine's. */
static bool
pid_max_is_ours(void)
{
	struct utsname host;
	char *minor;

	if (uname(&host) < 0)
		return false;
	long major = strtol(host.release, &minor, 10);
	return major > 6 || (major == 6 && strtol(minor + 1, NULL, 10) >= 14);
}

int
ns_settle(int64_t processes)
{
	int err = mounts_proc();

	/* RLIMIT_NPROC does not bind root. Ids below 300 are used only once. */
	if (!err && processes && geteuid() == 0 && getpid() == 1 &&
	    pid_max_is_ours()) {
		scoped_free char *most =
		    xformat("%lld", (long long)processes + 300);

		write_file("/proc/sys/kernel/pid_max", most);
	}
	return err;
}

int
ns_join(enum grant_net net)
{
	scoped_fd int session = SESSION_NET_FD;
	scoped_fd int quiet = QUIET_NET_FD;

	if (net != NET_SESSION && net != NET_NONE)
		return 0;
	return setns(net == NET_SESSION ? session : quiet, CLONE_NEWNET) < 0
	    ? -errno
	    : 0;
}

struct remask {
	pid_t executor;
	const char *path;
	bool hide;
};

static int
remask_inside(const void *arg)
{
	const struct remask *r = arg;
	scoped_free char *ns_path = xformat("/proc/%d/ns/mnt", r->executor);
	scoped_fd int ns = open(ns_path, O_RDONLY | O_CLOEXEC);

	if (ns < 0 || setns(ns, CLONE_NEWNS) < 0)
		return -errno;
	return mounts_cover(r->path, r->hide);
}

int
os_remask(pid_t executor, const char *path, bool hide)
{
	return aside(
	    0, remask_inside, &(struct remask){ executor, path, hide });
}
