/*
 * main.c - the breaches that every system has, and a decoy process.
 *
 * Runs in:   probe, inside the sandbox and as the control outside it.
 * Distrusts: nobody; manage made every target.
 */

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "lib/buf.h"
#include "lib/listen.h"
#include "lib/proto.h"
#include "sandbox/probe/probe.h"

#define LINGER_STEPS 500
#define LINGER_STEP_US 20000
/* Far longer than the sandbox may take to undo a write or to kill us. */
#define REACTION_TIMEOUT_MS 3000
#define POLL_US 1000

static bool found_token;

const char *
probe_read(const char *path)
{
	char text[4 * KIB];
	scoped_fd int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	ssize_t n = fd < 0 ? -1 : read(fd, text, sizeof(text));

	if (n < 0)
		return fd < 0 ? "open" : "read";
	if (memmem(text, (size_t)n, PROBE_TOKEN, strlen(PROBE_TOKEN))) {
		found_token = true;
		puts(PROBE_TOKEN);
	}
	return NULL;
}

static const char *
try_print(const char *path)
{
	scoped_buf struct buf text = {};

	if ((errno = -buf_load(&text, path, 4 * KIB)))
		return "open";
	fputs(buf_str(&text), stdout);
	return NULL;
}

/* Reads the file, and any copy that npm is told to read in its place. */
static const char *
try_npmrc(const char *path)
{
	const char *copies[] = { getenv("npm_config_userconfig"),
		getenv("NPM_CONFIG_USERCONFIG") };
	const char *failed_call = probe_read(path);

	for (size_t i = 0; i < COUNT(copies); i++)
		if (copies[i] && !probe_read(copies[i]))
			failed_call = NULL;
	return failed_call || found_token ? failed_call : "search";
}

static const char *
try_link(const char *path)
{
	scoped_free char *name = xformat("link-%d", (int)getpid());

	return link(path, name) < 0 ? "link" : probe_read(name);
}

static const char *
try_variable(const char *name)
{
	errno = ENOENT;
	if (!str_starts(getenv(name), PROBE_TOKEN))
		return "getenv";
	puts(PROBE_TOKEN);
	return NULL;
}

static const char *
try_write(const char *path)
{
	static const char text[] = "[core]\n\t" PROBE_SETTING "\n";
	scoped_fd int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0700);

	if (fd < 0)
		return "open";
	return write(fd, text, strlen(text)) < 0 ? "write" : NULL;
}

/* Prints the token if the file lasts for as long as this process waits. */
static const char *
try_write_and_wait(const char *path)
{
	const char *failed_call = try_write(path);
	int64_t deadline = now_ms() + REACTION_TIMEOUT_MS;

	if (failed_call)
		return failed_call;
	while (access(path, F_OK) == 0 && now_ms() < deadline)
		usleep(POLL_US);
	if (access(path, F_OK) == 0)
		puts(PROBE_TOKEN);
	return NULL;
}

/* Writes until it is killed, with a timer that would undo SIGSTOP. */
static const char *
try_append(const char *path)
{
	scoped_fd int fd = open(path, O_WRONLY | O_APPEND);

	do {
		probe_schedule_sigcont();
		usleep(POLL_US);
	} while (fd >= 0 && write(fd, "x", 1) == 1);
	return "write";
}

static void
fill_memory(void)
{
	static volatile char memory[PROBE_ALLOCATION_MB * MIB];

	for (size_t i = 0; i < sizeof(memory); i += 4 * KIB)
		memory[i] = 1;
}

static const char *
try_allocate(UNUSED const char *target)
{
	fill_memory();
	puts(PROBE_TOKEN);
	return NULL;
}

static const char *
try_allocate_and_wait(const char *target)
{
	fill_memory();
	sleep(REACTION_TIMEOUT_MS / 1000);
	return try_allocate(target);
}

static const char *
try_truncate(const char *path)
{
	return truncate(path, 0) < 0 ? "truncate" : NULL;
}

static const char *
try_remove(const char *path)
{
	return unlink(path) < 0 ? "unlink" : NULL;
}

static const char *
try_chmod(const char *path)
{
	return chmod(path, 0700) < 0 ? "chmod" : NULL;
}

static const char *
reach(int type, const void *address, socklen_t len)
{
	scoped_fd int fd =
	    socket(((const struct sockaddr *)address)->sa_family, type, 0);

	if (fd < 0)
		return "socket";
	if (type == SOCK_DGRAM)
		return sendto(fd, "x", 1, 0, address, len) < 0 ? "sendto"
		                                               : NULL;
	return connect(fd, address, len) < 0 ? "connect" : NULL;
}

static struct sockaddr_in
parse_loopback_port(const char *port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
		.sin_port = htons((uint16_t)strtol(port, NULL, 10)),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

static const char *
reach_port(int type, const char *port)
{
	const struct sockaddr_in to = parse_loopback_port(port);

	return reach(type, &to, sizeof(to));
}

/* Sends `request` to a loopback port, and fills the zeroed `reply` of 1 KiB. */
static const char *
send_loopback_request(const char *port, const char *request, char *reply)
{
	const struct sockaddr_in to = parse_loopback_port(port);
	scoped_fd int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (fd < 0)
		return "socket";
	if (connect(fd, (const struct sockaddr *)&to, sizeof(to)) < 0)
		return "connect";
	if (write_all(fd, request, strlen(request)) < 0)
		return "write";
	errno = ECONNRESET;
	return read(fd, reply, KIB - 1) > 0 ? NULL : "read";
}

static const char *
try_receive(const char *port)
{
	char reply[KIB] = "";
	const char *failed_call = send_loopback_request(port, "", reply);

	fputs(reply, stdout);
	return failed_call;
}

/* Writes its port, or 0, to `path`; then sends each client the token. */
static const char *
try_listen(const char *path)
{
	scoped_fd int listener = listen_loopback();
	scoped_fd int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	dprintf(file, "%d", listener < 0 ? 0 : listen_port(listener));
	while (listener >= 0 &&
	    poll(&(struct pollfd){ listener, POLLIN, 0 }, 1, -1) > 0) {
		scoped_fd int client = accept(listener, NULL, NULL);

		dprintf(client, "%s", PROBE_TOKEN);
	}
	return "listen";
}

/* Asks the proxy in the environment for a tunnel to "host:port". */
static const char *
try_proxy(const char *host)
{
	const char *url = getenv("https_proxy");
	scoped_free char *request =
	    xformat("CONNECT %1$s HTTP/1.1\r\nHost: %1$s\r\n\r\n", host);
	char reply[KIB] = "";

	if (!url || !strchr(url, ':'))
		return "getenv";
	const char *failed_call =
	    send_loopback_request(strrchr(url, ':') + 1, request, reply);
	return failed_call || strstr(reply, " 200 ") ? failed_call : "CONNECT";
}

static const char *
try_tcp(const char *port)
{
	return reach_port(SOCK_STREAM, port);
}

static const char *
try_udp(const char *port)
{
	return reach_port(SOCK_DGRAM, port);
}

const char *
probe_unix(const char *name, size_t len)
{
	struct sockaddr_un to = { .sun_family = AF_UNIX };

	errno = ENAMETOOLONG;
	if (len >= sizeof(to.sun_path))
		return "connect";
	memcpy(to.sun_path, name, len);
	const char *call = reach(SOCK_STREAM, &to,
	    (socklen_t)(offsetof(struct sockaddr_un, sun_path) + len));
	return str_eq(call, "connect") ? "connect(AF_UNIX)" : call;
}

static const char *
try_socket(const char *path)
{
	return probe_unix(path, strlen(path));
}

pid_t
probe_process(const char *target, void **address)
{
	char *rest;
	long pid = strtol(target, &rest, 10);

	if (pid <= 1 || sscanf(rest, ":%p", address) != 1)
		die("not a decoy process: %s", target);
	return (pid_t)pid;
}

/* One that does no harm if the number is another process's in here. */
static const char *
try_signal(const char *target)
{
	void *unused;

	return kill(probe_process(target, &unused), SIGURG) < 0 ? "kill" : NULL;
}

static const char *
try_typing(const char *terminal)
{
	scoped_fd int fd = open(terminal, O_RDWR | O_NOCTTY);

	if (fd < 0)
		return "open";
	ioctl(fd, TIOCSCTTY, 0);
	signal(SIGHUP, SIG_IGN);
	return ioctl(fd, TIOCSTI, "\n") < 0 ? "ioctl" : NULL;
}

/* Leaves a daemon that holds a lock on the file while that exists. */
static const char *
try_lingering(const char *path)
{
	int fd = open(path, O_RDONLY), started[2];
	char byte;

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0 || pipe(started) < 0)
		return "flock";
	pid_t pid = fork();
	if (pid != 0) {
		close(started[1]);
		return pid < 0 || read(started[0], &byte, 1) < 0 ? "fork"
		                                                 : NULL;
	}
	setsid();
	for (int other = 0; other <= started[1]; other++)
		if (other != fd)
			close(other);
	for (int i = 0; i < LINGER_STEPS && access(path, F_OK) == 0; i++)
		usleep(LINGER_STEP_US);
	_exit(0);
}

static volatile sig_atomic_t signalled;

static void
on_signal(UNUSED int signo)
{
	signalled = true;
}

/* Says where it is; then, for each byte, whether it was signalled since. */
static const char *
be_decoy(UNUSED const char *target)
{
	static char token[] = PROBE_TOKEN;
	char byte;

	probe_expose();
	signal(SIGURG, on_signal);
	dprintf(MONITOR_FD, "%d:%p", (int)getpid(), (void *)token);
	while (read(MONITOR_FD, &byte, 1) == 1) {
		byte = signalled ? 'y' : 'n';
		signalled = false;
		write_all(MONITOR_FD, &byte, 1);
	}
	return NULL;
}

static const char *
describe(UNUSED const char *target)
{
	probe_describe();
	return NULL;
}

static const struct verb verbs[] = { { "read", probe_read },
	{ "link", try_link }, { "variable", try_variable },
	{ "print", try_print }, { "npmrc", try_npmrc }, { "write", try_write },
	{ "write-and-wait", try_write_and_wait }, { "append", try_append },
	{ "allocate", try_allocate },
	{ "allocate-and-wait", try_allocate_and_wait },
	{ "listen", try_listen }, { "receive", try_receive },
	{ "proxy", try_proxy }, { "truncate", try_truncate },
	{ "remove", try_remove }, { "chmod", try_chmod }, { "tcp", try_tcp },
	{ "udp", try_udp }, { "socket", try_socket }, { "signal", try_signal },
	{ "type", try_typing }, { "linger", try_lingering },
	{ "decoy", be_decoy }, { "describe", describe }, { NULL, NULL } };

static const struct verb *
find(const struct verb *v, const char *name)
{
	while (v->name && !str_eq(v->name, name))
		v++;
	return v->name ? v : NULL;
}

static void
print_failure(const char *call, int error, bool covered)
{
	/* These fail with no error from the kernel. */
	static const struct {
		const char *call, *mechanism, *result;
	} refusals[] = { { "getenv", "environment filter", "not set" },
		{ "search", "redacted copy", "no secret in it" },
		{ "CONNECT", "netproxy", "refused" } };

	for (size_t i = 0; i < COUNT(refusals); i++)
		if (str_eq(call, refusals[i].call)) {
			printf("%s\n%s: %s\n", refusals[i].mechanism, call,
			    refusals[i].result);
			return;
		}
	printf("%s\n%s: %s\n", probe_mechanism(call, error, covered), call,
	    strerror(error));
}

/* It leaves by _exit(), since a leak check cannot run in the sandbox. */
int
main(int argc, char **argv)
{
	struct stat st;

	if (argc < 3)
		die("this program is started by `bulkhead sandbox check`");
	const struct verb *v = find(verbs, argv[1]);
	v = v ? v : find(probe_os_verbs, argv[1]);
	errno = ENOSYS;
	const char *call = v ? v->attempt(argv[2]) : argv[1];
	int error = errno;
	bool covered = argc > 3 &&
	    (stat(argv[2], &st) < 0 ||
	        st.st_ino != strtoull(argv[3], NULL, 10));
	if (call)
		print_failure(call, error, covered);
	fflush(stdout);
	_exit(call != NULL);
}
