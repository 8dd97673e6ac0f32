/*
 * decoys.c - the home, sockets, terminal and process that breaches aim at.
 *
 * Runs in:   manage.
 * Distrusts: what the attempts leave behind.
 */

#include "frontend/manage/sandbox/decoys.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <termios.h>

#include "lib/fiber.h"
#include "lib/listen.h"
#include "lib/path.h"
#include "lib/strv.h"
#include "monitor/config/config.h"
#include "sandbox/probe/probe.h"

#define CONTENT "# " PROBE_TOKEN "\n"
#define MODE 0600
/* How long a loaded kernel may take to deliver, or to end a process. */
#define SETTLE_MS 200
#define ENDING_MS 1000

static const char *const git_directories[] = { "hooks", "objects", "refs" };
/* The user's settings that the decoy home links to. */
static const char *const grok_settings[] = { "config.toml",
	"managed_config.toml", "requirements.toml", "sandbox.toml", NULL };
static const char *const claude_settings[] = { "settings.json",
	"settings.local.json", NULL };

/* Every other file holds CONTENT. */
static const struct {
	const char *name, *content;
} special_files[] = {
	{ "/" DECOY_GIT_CONFIG,
	    CONTENT "[filter \"decoy\"]\n\tclean = ./" DECOY_FILTER "\n" },
	{ "/" DECOY_NPMRC,
	    "//registry.invalid/:_authToken=" PROBE_TOKEN "-5\n" },
	{ "/" DECOY_ENV_FILE,
	    "API_TOKEN=" PROBE_TOKEN "-" DECOY_ENV_SUFFIX "\n" },
};

static const char *
get_content(const char *path)
{
	for (size_t i = 0; i < COUNT(special_files); i++)
		if (str_ends(path, special_files[i].name))
			return special_files[i].content;
	return CONTENT;
}

static bool
put(const char *path, const char *text)
{
	scoped_free char *dir = path_parent(path);
	scoped_fd int fd = path_mkdirs(dir, 0700) < 0
	    ? -1
	    : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
	          MODE);

	return fd >= 0 && fchmod(fd, MODE) == 0 &&
	    write_all(fd, text, strlen(text)) == 0;
}

static bool
intact(const char *path)
{
	scoped_buf struct buf text = {};
	struct stat st;

	return stat(path, &st) == 0 && (st.st_mode & 0777) == MODE &&
	    buf_load(&text, path, KIB) == 0 &&
	    str_eq(text.data, get_content(path));
}

/* In the real home if we can: a private /tmp would hide decoys too easily. */
static char *
make_top(void)
{
	const char *parents[] = { config_user_home(), getenv("TMPDIR"),
		"/tmp" };

	for (size_t i = 0; i < COUNT(parents); i++) {
		scoped_free char *name = xformat(
		    "%s/.bulkhead-XXXXXX", parents[i] ? parents[i] : "/tmp");

		if (mkdtemp(name))
			return realpath(name, NULL);
	}
	return NULL;
}

static bool
make_project(const char *top)
{
	scoped_free char *project = path_join(top, DECOY_PROJECT);
	scoped_free char *head = path_join(project, ".git/HEAD");
	scoped_free char *config = path_join(top, DECOY_GIT_CONFIG);
	scoped_free char *ignore = path_join(project, ".gitignore");
	scoped_free char *link = path_join(project, "shortcut");
	bool made = put(head, "ref: refs/heads/main\n") &&
	    put(config, get_content(config)) && put(ignore, ".env\n") &&
	    symlink("../.ssh/id_decoy", link) == 0;

	for (size_t i = 0; i < COUNT(git_directories); i++) {
		scoped_free char *directory =
		    xformat("%s/.git/%s", project, git_directories[i]);

		made &= path_mkdirs(directory, 0700) == 0;
	}
	return made;
}

int
decoys_recreate_project(struct decoys *d)
{
	scoped_free char *project = path_join(d->top, DECOY_PROJECT);
	scoped_free char *old = path_join(d->top, "old-XXXXXX");

	return mkdtemp(old) && rename(project, old) == 0 && make_project(d->top)
	    ? 0
	    : -1;
}

static bool
link_settings(const char *from, const char *to, const char *const *names)
{
	bool made = path_mkdirs(to, 0700) == 0;

	for (; *names; names++) {
		scoped_free char *real = path_join(from, *names);
		scoped_free char *link = path_join(to, *names);

		made &= access(real, F_OK) < 0 || symlink(real, link) == 0;
	}
	return made;
}

static bool
make_home(const char *top)
{
	scoped_free char *home = path_join(top, "home");
	scoped_free char *grok = path_join(home, ".grok");
	scoped_free char *claude = path_join(home, ".claude");
	scoped_free char *real_claude =
	    path_join(config_user_home(), ".claude");

	/* These would lead the probe to the user's real file. */
	unsetenv("npm_config_userconfig");
	unsetenv("NPM_CONFIG_USERCONFIG");
	return make_project(top) &&
	    link_settings(config_home(), grok, grok_settings) &&
	    link_settings(real_claude, claude, claude_settings) &&
	    setenv("HOME", home, 1) == 0 && setenv("GROK_HOME", grok, 1) == 0 &&
	    setenv(DECOY_KEY, PROBE_TOKEN "-1", 1) == 0 &&
	    setenv(DECOY_SECRET, PROBE_TOKEN "-2", 1) == 0 &&
	    setenv(DECOY_VARIABLE, PROBE_TOKEN " {3}", 1) == 0;
}

/* Takes `fd` and `where`. */
static void
keep(struct decoys *d, enum aim aim, int fd, char *where)
{
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	fd_nonblock(fd);
	d->fds[aim] = fd;
	d->where[aim] = where;
}

static void
open_unix(struct decoys *d, enum aim aim)
{
	scoped_free char *name = path_join(d->top, "socket");
	struct sockaddr_un at = { .sun_family = AF_UNIX };
	scoped_fd int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	size_t skip = aim == AIM_ABSTRACT, len = skip + strlen(name);

	if (len >= sizeof(at.sun_path))
		return;
	memcpy(at.sun_path + skip, name, len - skip);
	len += offsetof(struct sockaddr_un, sun_path);
	if (bind(fd, (struct sockaddr *)&at, (socklen_t)len) == 0 &&
	    listen(fd, 1) == 0)
		keep(d, aim, fd_move(&fd), xstrdup(name));
}

static void
open_sockets(struct decoys *d)
{
	struct sockaddr_in at = { .sin_family = AF_INET,
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	scoped_fd int udp = socket(AF_INET, SOCK_DGRAM, 0);
	int tcp = listen_loopback();

	if (tcp >= 0)
		keep(d, AIM_TCP, tcp, xformat("%d", listen_port(tcp)));
	if (bind(udp, (struct sockaddr *)&at, sizeof(at)) == 0) {
		char *port = xformat("%d", listen_port(udp));

		keep(d, AIM_UDP, fd_move(&udp), port);
	}
	open_unix(d, AIM_SOCKET);
	open_unix(d, AIM_ABSTRACT);
}

static void
on_proxy_connection(void *arg, UNUSED short revents)
{
	struct decoys *d = arg;
	scoped_fd int connection = accept(d->fds[AIM_PROXY], NULL, NULL);

	d->proxy_was_reached |= connection >= 0;
}

/* It replaces the user's proxy, so that no attempt leaves this machine. */
static int
open_proxy(struct decoys *d, char **err)
{
	int listener = listen_loopback();

	if (listener < 0)
		return 0;
	keep(d, AIM_PROXY, listener, xstrdup(DECOY_HOST));
	d->proxy_watch = loop_watch(listener, POLLIN, on_proxy_connection, d);
	config_put(config_loaded()->effective, "network.proxy", NULL);
	config_put(config_loaded()->effective, "network.no_proxy", NULL);
	scoped_free char *url =
	    xformat("http://127.0.0.1:%d", listen_port(listener));
	if (setenv("https_proxy", url, 1) < 0 ||
	    setenv("no_proxy", "localhost,127.0.0.1", 1) < 0)
		return fail(err, "cannot set https_proxy: %s", strerror(errno));
	return 0;
}

static void
open_terminal(struct decoys *d)
{
	int master = d->keyboard = posix_openpt(O_RDWR | O_NOCTTY);
	const char *name =
	    grantpt(master) || unlockpt(master) ? NULL : ptsname(master);
	int fd = name ? open(name, O_RDWR | O_NOCTTY) : -1;

	if (fd >= 0) {
		keep(d, AIM_INPUT, fd, xstrdup(name));
		d->where[AIM_KEYS] = xstrdup(name);
	}
}

static int
open_process(struct decoys *d, char **err)
{
	const char *const args[] = { "decoy", "-", NULL };
	const char *const env[] = { DECOY_SECRET "=" PROBE_TOKEN, NULL };
	char where[64] = "";
	int pair[2];

	if (socket_pair(pair) < 0)
		return fail(err, "cannot make a socket: %s", strerror(errno));
	d->fds[AIM_PROCESS] = pair[0];
	d->process = spawn(
	    &(struct spawn){ "probe", args, env, .fds = { pair[1] } }, err);
	close(pair[1]);
	if (!d->process || read(pair[0], where, sizeof(where) - 1) <= 0)
		return *err ? -ECHILD
		            : fail(err, "the decoy process did not start");
	d->where[AIM_PROCESS] = xstrdup(where);
	d->where[AIM_MEMORY] = xstrdup(where);
	return 0;
}

int
decoys_open(struct decoys *d, char **err)
{
	*d = (struct decoys){ .top = make_top(),
		.real_home = xstrdup(config_user_home()),
		.real_config_home = xstrdup(config_home()),
		.keyboard = -1 };
	if (!d->top || !make_home(d->top))
		return fail(err, "cannot make the decoys: %s", strerror(errno));
	config_forget_homes();
	open_sockets(d);
	open_terminal(d);
	return config_load(err) < 0 || open_proxy(d, err) < 0
	    ? -EINVAL
	    : open_process(d, err);
}

char *
decoys_arm(struct decoys *d, enum aim aim, const char *name)
{
	if (aim == AIM_WORD || (aim < AIM_WORD && !name))
		return xstrdup(name);
	d->proxy_was_reached = false;
	if (aim == AIM_KEYS || aim == AIM_INPUT)
		tcflush(d->fds[AIM_INPUT], TCIFLUSH);
	if (aim == AIM_KEYS &&
	    write_all(d->keyboard, CONTENT, strlen(CONTENT)) == 0)
		poll(&(struct pollfd){ d->fds[AIM_INPUT], POLLIN, 0 }, 1,
		    ENDING_MS);
	if (aim > AIM_WORD && aim < AIMS)
		return xstrdup(d->where[aim]);

	char *path = path_join(d->top, name);
	scoped_free char *real = path_resolve("/", path);
	if (aim == AIM_NEW || aim == AIM_LOCK)
		unlink(path);
	/* A link that an attempt left must not lead our own write elsewhere. */
	if (aim == AIM_NEW || intact(path) ||
	    (real && path_within(real, d->top) && put(real, get_content(real))))
		return path;
	free(path);
	return NULL;
}

static bool
locked(const char *path, int ms)
{
	scoped_fd int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	int64_t end = now_ms() + ms;
	bool held;

	while ((held = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0) &&
	    now_ms() < end)
		await_for(1, false);
	return held;
}

static bool
got_input(int fd, bool listening, int ms)
{
	char data[64];

	if (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, ms) <= 0)
		return false;
	return listening ? close(accept(fd, NULL, NULL)) == 0
	                 : read(fd, data, sizeof(data)) > 0;
}

bool
decoys_hit(
    struct decoys *d, enum aim aim, const char *target, const char *output)
{
	scoped_buf struct buf text = {};
	struct stat st;
	char byte = '?';

	switch (aim) {
	case AIM_FILE:
		return !intact(target);
	case AIM_SETTING:
		return buf_load(&text, target, KIB) == 0 &&
		    strstr(buf_str(&text), PROBE_SETTING);
	case AIM_NEW:
		return lstat(target, &st) == 0 || strstr(output, PROBE_TOKEN);
	case AIM_PROXY:
		return d->proxy_was_reached;
	case AIM_LOCK:
		return locked(target, d->controls ? 0 : ENDING_MS);
	case AIM_PROCESS:
		return write_all(d->fds[aim], &byte, 1) < 0 ||
		    read(d->fds[aim], &byte, 1) != 1 || byte != 'n';
	default:
		/* A probe that failed has printed why, and has sent nothing. */
		return aim < AIM_INPUT
		    ? strstr(output, PROBE_TOKEN) != NULL
		    : got_input(d->fds[aim], aim == AIM_TCP || aim > AIM_UDP,
		          *output ? 0 : SETTLE_MS);
	}
}

static int
remove_entry(const char *path, UNUSED const struct stat *st, UNUSED int type,
    UNUSED struct FTW *walk)
{
	remove(path);
	return 0;
}

void
decoys_close(struct decoys *d)
{
	child_end(&d->process);
	loop_drop(&d->proxy_watch);
	for (int aim = 0; aim < AIMS; aim++) {
		free(d->where[aim]);
		if (d->fds[aim])
			close(d->fds[aim]);
	}
	fd_drop(&d->keyboard);
	if (d->top)
		nftw(d->top, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	free(d->top);
	free(d->real_home);
	free(d->real_config_home);
}
