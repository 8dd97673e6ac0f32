/*
 * confine.c - confine a process with what this kernel has.
 *
 * Runs in:   each child, before it reads input.
 * Distrusts: everything that the child reads later.
 */

#include "sandbox/confine.h"

#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "sandbox/linux/linux.h"

/* What a zygote has done already for the executors that it forks. */
static enum { ALONE, FOR_FILES, FOR_COMMANDS, ISOLATED } origin;
static int64_t process_limit;
static bool confined, is_brokered;

bool
os_confines_files(void)
{
	return landlock_abi() > 0;
}

bool
os_isolated(void)
{
	return origin == ISOLATED;
}

static int
load_first(bool commands)
{
	int e =
	    filter_load(&filters[commands ? FILTER_COMMAND : FILTER_JOB], 0);

	if (!e && commands && origin != ISOLATED)
		e = filter_load(&filters[FILTER_NO_NAMESPACES], 0);
	return e;
}

bool
os_zygote(bool commands, int64_t processes)
{
	process_limit = processes;
	origin = !commands ? FOR_FILES : ns_session() ? ISOLATED : FOR_COMMANDS;
	int e = load_first(commands);
	if (e < 0)
		die("this host has no seccomp: %s", strerror(-e));
	return origin == ISOLATED;
}

pid_t
os_fork(void)
{
	pid_t pid = origin != ISOLATED
	    ? fork()
	    : (pid_t)syscall(
	          SYS_clone, CLONE_NEWNS | CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0);
	int e = pid == 0 && origin == ISOLATED ? ns_settle(process_limit) : 0;

	if (e < 0)
		die("cannot mount /proc: %s", strerror(-e));
	return pid;
}

const char *
os_bequeath(void)
{
	if (origin != ISOLATED)
		return "commands";
	privilege_bequeath();
	return "isolated";
}

void
os_inherit(const char *word)
{
	origin = str_eq(word, "isolated") ? ISOLATED : FOR_COMMANDS;
	/* A file that a library opened at start-up would keep its mount
	 * writable. */
	if (origin == ISOLATED && unshare(CLONE_NEWNS) < 0)
		die("cannot make a mount namespace: %s", strerror(errno));
}

static void
lower(int resource, rlim_t most)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) == 0 && most < limit.rlim_cur)
		setrlimit(resource, &(struct rlimit){ most, most });
}

static void
set_limits(const struct grant *g)
{
	struct sysinfo host;

	/* The kernel counts all the user's threads, so allow for those. */
	if (g->processes && sysinfo(&host) == 0)
		lower(RLIMIT_NPROC, (rlim_t)g->processes + host.procs);
	if (g->file_size)
		lower(RLIMIT_FSIZE, (rlim_t)g->file_size);
}

/* Java ignores TMPDIR. */
static void
tell_java(const char *temp)
{
	const char *before = getenv("JAVA_TOOL_OPTIONS");
	scoped_free char *options =
	    xformat("-Djava.io.tmpdir=\"%s\" %s", temp, before ? before : "");

	setenv("JAVA_TOOL_OPTIONS", options, 1);
}

/* The first version refuses every rename between directories. */
static bool
use_landlock(void)
{
	return landlock_abi() >= (origin == ISOLATED ? ABI_REFER : 1);
}

/* Loads the filters that stand in for what Landlock and mounts left open. */
static int
fill_gaps(const struct grant *g, bool sockets)
{
	bool bare = origin != ISOLATED;
	bool writes = g->temp || g->write.count;
	bool unix_open = sockets && landlock_abi() < ABI_SOCKETS;
	bool ask_network = g->foreign && g->net == NET_SESSION;
	bool ask_connect = g->foreign && unix_open;
	/* Our own jobs change only the files that they are meant to. */
	bool ask_metadata = bare && g->foreign;
	bool ask_signals = ask_metadata && landlock_abi() < ABI_SCOPES;
	const bool needed[FILTER_COUNT] = {
		[FILTER_NO_IP] =
		    bare && sockets && g->net < NET_PROXY && !ask_network,
		[FILTER_SHARED_LOOPBACK] = bare && ask_network,
		[FILTER_TCP_ONLY] = g->net == NET_PROXY,
		[FILTER_NO_UNIX] = unix_open && !ask_connect,
		[FILTER_NO_METADATA] = bare && !writes && origin != ALONE,
		[FILTER_NO_TRUNCATE] = bare ? landlock_abi() < ABI_TRUNCATE
		                            : landlock_skips_reads(g),
	};
	int e = 0;

	is_brokered = ask_network;
	if (ask_signals)
		e = broker_start(
		    g, ask_connect ? FILTER_ASK_ALL : FILTER_ASK_SIGNALS);
	else if (ask_metadata)
		e = broker_start(g,
		    ask_connect       ? FILTER_ASK_BOTH
		        : ask_network ? FILTER_ASK_NETWORK_AND_METADATA
		                      : FILTER_ASK_METADATA);
	else if (ask_connect)
		e = broker_start(g, FILTER_ASK_CONNECT);
	else if (ask_network)
		e = broker_start(g, FILTER_ASK_NETWORK);
	for (int filter = 0; filter < FILTER_COUNT && !e; filter++)
		if (needed[filter])
			e = filter_load(&filters[filter], 0);
	return e;
}

/* Without Landlock, a root that holds only its files does the same. */
static bool
confine_by_mounts(const struct grant *g)
{
	scoped_free char *err = NULL;

	if (ns_enter(CLONE_NEWNS) < 0 || mounts_session() < 0)
		return false;
	if (mounts_apply(g, !strv_has(&g->read, "/"), &err) < 0)
		die("cannot confine: %s", err);
	return true;
}

int
os_confine(const struct grant *g, char **err)
{
	bool isolated = origin == ISOLATED;
	bool sockets =
	    origin == ALONE ? g->net != NET_NONE : origin != FOR_FILES;
	int e = 0;

	confined = true;
	/* Landlock restricts ports but not addresses. */
	if (g->foreign && g->net == NET_PROXY)
		return fail(err, "NET_PROXY cannot confine a command on Linux");
	if (!isolated && !use_landlock() &&
	    !(origin == ALONE && confine_by_mounts(g)) &&
	    (g->foreign || !g->lenient))
		return fail(err,
		    "this host has neither Landlock nor user namespaces, so "
		    "nothing can be confined; --sandbox off runs without");
	if (isolated && (e = ns_join(g->net)) < 0)
		return fail(err, "network namespace: %s", strerror(-e));
	if (isolated &&
	    mounts_apply(g, !use_landlock() && !strv_has(&g->read, "/"), err) <
	        0)
		return -EINVAL;
	if (isolated && mounts_own_tmp(g))
		setenv("TMPDIR", "/tmp", 1);
	if (!isolated && g->temp && g->foreign)
		tell_java(g->temp);
	set_limits(g);
	if ((e = privilege_drop(
	         g->installer ? KEEP_INSTALL : KEEP_FILES, isolated)) < 0)
		return fail(err, "capabilities: %s", strerror(-e));
	if (!isolated && g->foreign && g->temp &&
	    (e = broker_keep_terminals()) < 0)
		return fail(err, "cannot start a thread: %s", strerror(-e));
	if (use_landlock() &&
	    (e = landlock_enter(landlock_rules(g, isolated ? LL_MOUNTED : 0))))
		return fail(err, "Landlock: %s", strerror(-e));
	if (origin == ALONE)
		e = sockets || g->write.count
		    ? load_first(sockets)
		    : filter_load(&filters[FILTER_READER], 0);
	if (!e)
		e = fill_gaps(g, sockets);
	return e ? fail(err, "seccomp: %s", strerror(-e)) : 0;
}

void
os_before_exec(void)
{
	if (confined && origin != ISOLATED)
		landlock_part(is_brokered);
}

void
confine_role(enum role role, const struct strv *read)
{
	static const struct {
		enum filter filter;
		unsigned landlock;
	} roles[] = {
		[ROLE_AGENTD] = { FILTER_AGENTD, 0 },
		[ROLE_NETPROXY] = { FILTER_NETPROXY, LL_SOCKETS },
		[ROLE_FRONTEND] = { FILTER_FRONTEND, LL_SIGNALS },
	};
	struct grant g = {};
	int rules = -1;

	confined = true;
	role_grant(role, read, &g);
	if (landlock_abi())
		rules = landlock_rules(&g, roles[role].landlock);
	else
		confine_by_mounts(&g);
	grant_free(&g);
	if (role != ROLE_FRONTEND)
		privilege_leave_root(read ? read : &g.read);
	/* Changing user undid it. A front end first restores its terminal. */
	os_tie(role == ROLE_FRONTEND ? SIGUSR1 : SIGKILL);
	int e = privilege_drop(KEEP_NOTHING, false);
	if (!e && landlock_abi())
		e = landlock_enter(rules);
	if (!e)
		e = filter_load(&role_filters[roles[role].filter], 0);
	if (e)
		die("cannot confine: %s", strerror(-e));
}
