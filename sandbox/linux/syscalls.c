/*
 * syscalls.c - which system calls each process may make.
 *
 * Runs in:   the build; it prints the programs of filters.h as C.
 * Distrusts: nobody.
 */

/* Compiling takes libseccomp longer than a tool call, so it is done once. */
#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "sandbox/linux/filters.h"

#define F(name) (1U << FILTER_##name)
#define ROLES (F(AGENTD) | F(NETPROXY) | F(FRONTEND))
#define JOBS (F(JOB) | F(READER))
#define EXECUTORS (F(COMMAND) | JOBS)
#define METADATA (F(READER) | F(NO_METADATA))
#define ASK_SIGNALS (F(ASK_SIGNALS) | F(ASK_ALL))
#define ASK_METADATA \
	(F(ASK_METADATA) | F(ASK_NETWORK_AND_METADATA) | F(ASK_BOTH) | \
	    ASK_SIGNALS)
#define ASK_CONNECT (F(ASK_CONNECT) | F(ASK_BOTH) | F(ASK_ALL))
#define ASK_IP_CALLS \
	(F(ASK_NETWORK) | F(ASK_NETWORK_AND_METADATA) | ASK_CONNECT)
#define ASK_IP_SOCKETS (F(ASK_NETWORK_AND_METADATA) | F(ASK_BOTH) | F(ASK_ALL))
#define NO_FAST_OPEN (JOBS | F(TCP_ONLY) | F(SHARED_LOOPBACK))

#define ALLOW SCMP_ACT_ALLOW
#define REFUSE SCMP_ACT_ERRNO(EPERM)
#define ABSENT SCMP_ACT_ERRNO(ENOSYS) /* so that libc takes the older call */
#define IGNORE SCMP_ACT_ERRNO(0)      /* it succeeds and does nothing */
#define ASK SCMP_ACT_NOTIFY

#define ALWAYS .count = 0
#define BITS(arg, mask, bits) \
	1, \
	{ \
		{ \
			arg, SCMP_CMP_MASKED_EQ, mask, bits \
		} \
	}
#define IS(arg, n) BITS(arg, 0xffffffffU, (unsigned)(n))
#define HAS(arg, bit) BITS(arg, bit, bit)
#define LACKS(arg, bit) BITS(arg, bit, 0)
#define SOCKET(family, type) \
	2, \
	{ \
		{ 0, SCMP_CMP_MASKED_EQ, 0xffffffffU, family }, \
		{ \
			1, SCMP_CMP_MASKED_EQ, 0xf, type \
		} \
	}

#define BOTH_ARE(arg, n, other_arg, other_n) \
	2, \
	{ \
		{ arg, SCMP_CMP_MASKED_EQ, 0xffffffffU, n }, \
		{ \
			other_arg, SCMP_CMP_MASKED_EQ, 0xffffffffU, other_n \
		} \
	}

#define BY_PATH(mask, bits) \
	2, \
	{ \
		{ 0, SCMP_CMP_MASKED_EQ, 0xffffffffU, (unsigned)AT_FDCWD }, \
		{ \
			2, SCMP_CMP_MASKED_EQ, mask, bits \
		} \
	}

#define CHANGES_METADATA \
	"chmod fchmod fchmodat chown fchown lchown fchownat utimensat"

/* Roles may make only the calls allowed here; the rest, all but those named. */
static const struct rule {
	unsigned filters;
	uint32_t action;
	const char *calls; /* a number is a call that libseccomp may not know */
	unsigned count;
	struct scmp_arg_cmp when[2];
} rules[] = {
	/* Memory, time, signals and the descriptors that it holds. */
	{ ROLES, ALLOW,
	    "brk mmap munmap mremap mprotect madvise futex getrandom "
	    "clock_gettime clock_getres gettimeofday time nanosleep "
	    "clock_nanosleep sched_yield sched_getaffinity restart_syscall "
	    "rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack exit "
	    "exit_group getpid gettid getppid getpgrp getpgid getuid geteuid "
	    "getgid getegid uname sysinfo getrusage read readv pread64 write "
	    "writev lseek close fcntl dup dup2 dup3 pipe pipe2 eventfd2 poll "
	    "ppoll select pselect6 recvmsg recvfrom shutdown getsockopt "
	    "setsockopt getsockname getpeername",
	    ALWAYS },
	/* TCP Fast Open would aim a socket elsewhere without connect(2). */
	{ ROLES, ALLOW, "sendmsg", LACKS(2, MSG_FASTOPEN) },
	{ ROLES, ALLOW, "sendto", LACKS(3, MSG_FASTOPEN) },
	/* libcurl wakes itself through a pair. */
	{ ROLES, ALLOW, "socketpair", SOCKET(AF_UNIX, SOCK_STREAM) },
	/* Reading the few files that Landlock leaves it. */
	{ ROLES, ALLOW,
	    "stat lstat fstat newfstatat statx access faccessat faccessat2 "
	    "readlink readlinkat getdents64 getcwd",
	    ALWAYS },
	{ ROLES, ALLOW, "open", LACKS(1, O_ACCMODE | O_CREAT | O_TRUNC) },
	{ ROLES, ALLOW, "openat", LACKS(2, O_ACCMODE | O_CREAT | O_TRUNC) },
	{ ROLES, ALLOW, "prlimit64", IS(0, 0) },
	{ ROLES, ALLOW, "ioctl", IS(1, FIONBIO) },
	{ ROLES, ALLOW, "ioctl", IS(1, FIONREAD) },
	{ ROLES, ALLOW, "ioctl", IS(1, TCGETS) },
	{ ROLES | EXECUTORS, ABSENT, "clone3", ALWAYS },

	/* The resolver runs in threads. */
	{ F(NETPROXY), ALLOW, "clone", HAS(0, CLONE_THREAD) },
	{ F(NETPROXY), ALLOW,
	    "set_robust_list rseq connect accept accept4 sendmmsg recvmmsg "
	    "splice",
	    ALWAYS },
	{ F(NETPROXY), ALLOW, "socket", IS(0, AF_INET) },
	{ F(NETPROXY), ALLOW, "socket", IS(0, AF_INET6) },
	{ F(NETPROXY), ALLOW, "socket", IS(0, AF_UNIX) },
	/* It finds out who listens on a loopback port without connecting. */
	{ F(NETPROXY), ALLOW, "socket",
	    BOTH_ARE(0, AF_NETLINK, 2, NETLINK_SOCK_DIAG) },

	/* Terminal modes and Ctrl+Z, but no typing on the user's behalf. */
	{ F(FRONTEND), ALLOW, "ioctl", IS(1, TCSETS) },
	{ F(FRONTEND), ALLOW, "ioctl", IS(1, TCSETSW) },
	{ F(FRONTEND), ALLOW, "ioctl", IS(1, TCSETSF) },
	{ F(FRONTEND), ALLOW, "ioctl", IS(1, TCGETS2) },
	{ F(FRONTEND), ALLOW, "ioctl", IS(1, TCSETS2) },
	{ F(FRONTEND), ALLOW, "ioctl", IS(1, TCSETSW2) },
	{ F(FRONTEND), ALLOW, "ioctl", IS(1, TCSETSF2) },
	{ F(FRONTEND), ALLOW, "ioctl", IS(1, TCSBRK) },
	{ F(FRONTEND), ALLOW, "ioctl", IS(1, TCFLSH) },
	{ F(FRONTEND), ALLOW, "ioctl", IS(1, TIOCGWINSZ) },
	{ F(FRONTEND), ALLOW, "ioctl", IS(1, TIOCGPGRP) },
	{ F(FRONTEND), ALLOW, "kill", IS(1, SIGTSTP) },
	{ F(FRONTEND), ALLOW, "tgkill", IS(2, SIGTSTP) },
	{ F(FRONTEND), ALLOW, "tgkill", IS(2, SIGSTOP) },

	/* io_uring makes calls that no filter sees. */
	{ EXECUTORS, ABSENT, "io_uring_setup io_uring_enter io_uring_register",
	    ALWAYS },
	/* The user's keys, files by handle, and the kernel's own insides. */
	{ EXECUTORS, REFUSE,
	    "keyctl add_key request_key open_by_handle_at bpf perf_event_open "
	    "userfaultfd fanotify_init syslog kexec_load kexec_file_load "
	    "init_module finit_module delete_module",
	    ALWAYS },
	/* A new user namespace would bring back every capability. */
	{ EXECUTORS, REFUSE, "clone unshare", HAS(0, CLONE_NEWUSER) },
	{ EXECUTORS, REFUSE, "ioctl", IS(1, TIOCSTI) },
	{ EXECUTORS, REFUSE, "ioctl", IS(1, TIOCLINUX) },
	/* Families above netlink, vsock among them, pass network namespaces. */
	{ F(COMMAND), REFUSE, "socket", 1,
	    { { 0, SCMP_CMP_GT, AF_NETLINK, 0 } } },

	{ JOBS, REFUSE, "socket connect bind listen", ALWAYS },
	{ NO_FAST_OPEN, REFUSE, "sendmsg", HAS(2, MSG_FASTOPEN) },
	{ NO_FAST_OPEN, REFUSE, "sendto sendmmsg", HAS(3, MSG_FASTOPEN) },
	{ JOBS | F(NO_NAMESPACES), REFUSE,
	    "shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd "
	    "msgrcv msgctl mq_open mq_unlink",
	    ALWAYS },
	{ JOBS | F(NO_NAMESPACES), REFUSE, "kill", IS(0, -1) },
	/* A low limit would end or blind the keeper as surely as a signal. */
	{ JOBS | F(NO_NAMESPACES), REFUSE, "prlimit64", 2,
	    { { 0, SCMP_CMP_NE, 0, 0 }, { 2, SCMP_CMP_NE, 0, 0 } } },

	/* Go sends itself the harmless SIGURG all the time. */
	{ ASK_SIGNALS, ASK, "tgkill", 1, { { 2, SCMP_CMP_NE, SIGURG, 0 } } },
	{ ASK_SIGNALS, ASK, "kill tkill rt_sigqueueinfo rt_tgsigqueueinfo",
	    ALWAYS },
	{ ASK_SIGNALS, ABSENT, "pidfd_send_signal", ALWAYS },
	/* The owner of a descriptor gets signals from it. */
	{ ASK_SIGNALS, REFUSE, "fcntl", IS(1, F_SETOWN) },
	{ ASK_SIGNALS, REFUSE, "fcntl", IS(1, F_SETOWN_EX) },
	{ ASK_SIGNALS, REFUSE, "ioctl", IS(1, FIOSETOWN) },
	{ ASK_SIGNALS, REFUSE, "ioctl", IS(1, SIOCSPGRP) },

	{ F(NO_IP), REFUSE, "socket", 1, { { 0, SCMP_CMP_NE, AF_UNIX, 0 } } },
	{ F(TCP_ONLY), REFUSE, "socket", BITS(1, 0xf, SOCK_DGRAM) },
	{ F(TCP_ONLY), REFUSE, "socket", BITS(1, 0xf, SOCK_DCCP) },
	{ F(TCP_ONLY), REFUSE, "socket", SOCKET(AF_INET, SOCK_SEQPACKET) },
	{ F(TCP_ONLY), REFUSE, "socket", SOCKET(AF_INET6, SOCK_SEQPACKET) },
	{ F(TCP_ONLY), REFUSE, "socket", 1,
	    { { 2, SCMP_CMP_GT, IPPROTO_TCP, 0 } } },
	/* With it, a command could take over the port of a host's service. */
	{ F(SHARED_LOOPBACK), IGNORE, "setsockopt",
	    BOTH_ARE(1, SOL_SOCKET, 2, SO_REUSEPORT) },
	/* It would delay the connection until after the broker's check. */
	{ F(SHARED_LOOPBACK), IGNORE, "setsockopt",
	    BOTH_ARE(1, IPPROTO_TCP, 2, TCP_FASTOPEN_CONNECT) },
	{ F(NO_UNIX), REFUSE, "socket", IS(0, AF_UNIX) },
	/* A datagram socket, even of a pair, can send to any address. */
	{ JOBS | F(NO_UNIX) | ASK_CONNECT, REFUSE, "socket socketpair",
	    SOCKET(AF_UNIX, SOCK_DGRAM) },
	{ JOBS | F(NO_UNIX) | ASK_CONNECT, REFUSE, "socket socketpair",
	    SOCKET(AF_UNIX, SOCK_RAW) },
	{ ASK_IP_CALLS, ASK, "connect listen", ALWAYS },
	{ ASK_CONNECT, ASK, "bind", ALWAYS },
	/* Without namespaces, the broker creates the IP sockets. */
	{ ASK_IP_SOCKETS, ASK, "socket", 1,
	    { { 0, SCMP_CMP_NE, AF_UNIX, 0 } } },
	{ ASK_CONNECT, ASK, "socket", SOCKET(AF_UNIX, SOCK_STREAM) },
	{ ASK_CONNECT, ASK, "socket", SOCKET(AF_UNIX, SOCK_SEQPACKET) },

	/* What sem_open(3), shm_open(3) and openpty(3) do, and little else. */
	{ ASK_METADATA, ASK, "open", HAS(1, O_RDWR | O_NOFOLLOW) },
	{ ASK_METADATA, ASK, "open", HAS(1, O_RDWR | O_CREAT | O_EXCL) },
	{ ASK_METADATA, ASK, "openat",
	    BY_PATH(O_RDWR | O_NOFOLLOW, O_RDWR | O_NOFOLLOW) },
	{ ASK_METADATA, ASK, "openat",
	    BY_PATH(O_RDWR | O_CREAT | O_EXCL, O_RDWR | O_CREAT | O_EXCL) },
	{ ASK_METADATA, ASK, "openat",
	    BY_PATH(O_NOFOLLOW | O_CLOEXEC | O_ACCMODE | O_PATH | O_DIRECTORY |
	            O_NONBLOCK,
	        O_NOFOLLOW | O_CLOEXEC) },
	{ ASK_METADATA, ASK, "link unlink", ALWAYS },
#ifndef SYS_link
	{ ASK_METADATA, ASK, "linkat unlinkat", IS(0, AT_FDCWD) },
#endif
	{ ASK_METADATA, ASK, "ioctl", IS(1, TIOCGPTPEER) },
	{ F(PEERS), ALLOW, "ioctl", IS(1, TIOCGPTPEER) },
	{ F(PEERS), ALLOW, "futex restart_syscall", ALWAYS },

	/* Landlock does not cover modes, owners, times and attributes. */
	{ METADATA, REFUSE, CHANGES_METADATA, ALWAYS },
	{ ASK_METADATA, ASK, CHANGES_METADATA, ALWAYS },
	{ METADATA | ASK_METADATA, SCMP_ACT_ERRNO(EOPNOTSUPP),
	    "setxattr lsetxattr fsetxattr removexattr lremovexattr "
	    "fremovexattr",
	    ALWAYS },
	/* The numbers: fchmodat2, setxattrat, removexattrat, file_setattr. */
	{ METADATA | ASK_METADATA, ABSENT,
	    "utime utimes futimesat 452 463 466 469", ALWAYS },
	{ METADATA | ASK_METADATA, REFUSE, "ioctl", IS(1, FS_IOC_SETFLAGS) },
	{ METADATA | ASK_METADATA, REFUSE, "ioctl", IS(1, FS_IOC_FSSETXATTR) },

	/* Before its third version it lets a reader truncate. */
	{ F(NO_TRUNCATE), REFUSE, "truncate", ALWAYS },
	{ F(NO_TRUNCATE), ABSENT, "openat2", ALWAYS },
	{ F(NO_TRUNCATE), REFUSE, "open",
	    BITS(1, O_ACCMODE | O_TRUNC, O_TRUNC) },
	{ F(NO_TRUNCATE), REFUSE, "openat",
	    BITS(2, O_ACCMODE | O_TRUNC, O_TRUNC) },
	{ F(NO_TRUNCATE), REFUSE, "open", HAS(1, O_ACCMODE) },
	{ F(NO_TRUNCATE), REFUSE, "openat", HAS(2, O_ACCMODE) },
};

static void
check(int result, const char *what)
{
	if (result < 0) {
		fprintf(stderr, "syscalls: %s: %s\n", what, strerror(-result));
		exit(1);
	}
}

static void
add(scmp_filter_ctx ctx, const struct rule *r)
{
	char name[32];
	int used;

	for (const char *at = r->calls; sscanf(at, "%31s%n", name, &used) == 1;
	    at += used) {
		int call = (int)strtol(name, NULL, 10);

		if (!call)
			call = seccomp_syscall_resolve_name(name);
		check(call == __NR_SCMP_ERROR ? -ENOSYS : 0, name);
		if (call >= 0) /* else this architecture lacks it */
			check(seccomp_rule_add_array(
			          ctx, r->action, call, r->count, r->when),
			    name);
	}
}

static void
print(int filter)
{
	scmp_filter_ctx ctx =
	    seccomp_init(((ROLES | F(PEERS)) >> filter) & 1 ? REFUSE : ALLOW);
	FILE *code = tmpfile();
	struct sock_filter op;
	int length = 0;

	check(ctx && code ? 0 : -ENOMEM, "start");
	check(seccomp_attr_set(
	          ctx, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS),
	    "architecture");
	check(seccomp_attr_set(ctx, SCMP_FLTATR_CTL_OPTIMIZE, 2), "optimise");
	for (size_t i = 0; i < sizeof(rules) / sizeof(*rules); i++)
		if ((rules[i].filters >> filter) & 1)
			add(ctx, &rules[i]);
	check(seccomp_export_bpf(ctx, fileno(code)), "export");
	check(fseek(code, 0, SEEK_SET), "seek");
	printf("[%d] = { .filter = (void *)(const struct sock_filter[]){\n",
	    filter);
	for (; fread(&op, sizeof(op), 1, code) == 1; length++)
		printf("{ %d, %d, %d, %uU },\n", op.code, op.jt, op.jf, op.k);
	printf("}, .len = %d },\n", length);
	fclose(code);
	seccomp_release(ctx);
}

int
main(void)
{
	/* Compile for the hosts that will run it, not for this one. */
	check(seccomp_api_set(5), "level");
	puts("#include \"sandbox/linux/filters.h\"");
	puts("const struct sock_fprog role_filters[FILTER_COMMAND] = {");
	for (int filter = 0; filter < FILTER_COUNT; filter++) {
		if (filter == FILTER_COMMAND)
			puts("};\nconst struct sock_fprog "
			     "filters[FILTER_COUNT] = {");
		print(filter);
	}
	puts("};");
	return fflush(stdout) != 0;
}
