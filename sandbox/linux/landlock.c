/*
 * landlock.c - turn a grant into Landlock rules.
 *
 * Runs in:   each child, before it reads input.
 * Distrusts: the file system, which may change meanwhile.
 */

#include <dirent.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/path.h"
#include "sandbox/linux/linux.h"

/* The kernel's interface, which is newer than most distributions' headers. */
enum {
	FS_EXECUTE = 1 << 0,
	FS_WRITE_FILE = 1 << 1,
	FS_READ_FILE = 1 << 2,
	FS_READ_DIR = 1 << 3,
	FS_MAKE_CHAR = 1 << 6,
	FS_MAKE_BLOCK = 1 << 11,
	FS_FIRST_ABI = (1 << 13) - 1,
	FS_REFER = 1 << 13,
	FS_TRUNCATE = 1 << 14,
	FS_IOCTL = 1 << 15,
	FS_CONNECT = 1 << 16,
};
enum { TCP_BIND = 1, TCP_CONNECT = 2 };
enum { SCOPE_ABSTRACT = 1, SCOPE_SIGNAL = 2 };
enum { RULE_PATH = 1, RULE_PORT = 2 };

struct ruleset_attr {
	uint64_t files, net, scoped;
};

struct __attribute__((packed)) path_attr {
	uint64_t rights;
	int32_t fd;
};

#define READ (FS_READ_FILE | FS_READ_DIR)
#define DEVICE (FS_READ_FILE | FS_WRITE_FILE | FS_TRUNCATE | FS_IOCTL)
#define ON_FILES (DEVICE | FS_EXECUTE | FS_CONNECT)
#define WRITE \
	((FS_FIRST_ABI | FS_REFER | DEVICE) & \
	    ~(FS_EXECUTE | FS_MAKE_CHAR | FS_MAKE_BLOCK))

struct rules {
	int fd, err;
	uint64_t handled;
	struct strv holes; /* what the trees being added must leave out */
};

int
landlock_abi(void)
{
	static long abi;

	if (!abi)
		abi = syscall(SYS_landlock_create_ruleset, NULL, 0, 1);
	return abi > 0 ? (int)abi : 0;
}

static void
allow_fd(struct rules *r, int fd, uint64_t rights)
{
	struct path_attr rule = { rights & r->handled, fd };
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0 || S_ISLNK(st.st_mode))
		return;
	if (!S_ISDIR(st.st_mode))
		rule.rights &= ON_FILES;
	/* EBADFD: a pipe or the like, which Landlock does not restrict. */
	if (rule.rights &&
	    syscall(SYS_landlock_add_rule, r->fd, RULE_PATH, &rule, 0) < 0 &&
	    errno != EBADFD)
		r->err = -errno;
}

/* Landlock only grants, so a hole is made by granting all that surrounds it. */
static void
carve(struct rules *r, int fd, const char *path, uint64_t rights)
{
	if (fd < 0 || strv_has(&r->holes, path))
		return;
	if (!paths_below(&r->holes, path)) {
		allow_fd(r, fd, rights);
		return;
	}
	allow_fd(r, fd, FS_READ_DIR);
	int listing = openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *dir = listing < 0 ? NULL : fdopendir(listing);
	if (!dir)
		return;
	for (struct dirent *e; (e = readdir(dir));) {
		if (e->d_type == DT_LNK || str_eq(e->d_name, ".") ||
		    str_eq(e->d_name, ".."))
			continue;
		scoped_free char *inner = path_join(path, e->d_name);
		scoped_fd int entry =
		    openat(fd, e->d_name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

		carve(r, entry, inner, rights);
	}
	closedir(dir);
}

static void
allow(struct rules *r, const char *path, uint64_t rights)
{
	scoped_fd int fd = open_exact(path);

	carve(r, fd, path, rights);
}

static void
add_holes(struct rules *r, const struct strv *paths, const struct strv *unless)
{
	struct stat st;

	strv_each (path, paths)
		if (!(unless && paths_holding(unless, path)) &&
		    lstat(path, &st) == 0)
			strv_add(&r->holes, path);
}

/* The kernel runs a program's loader too; ours names the usual one. */
static int
allow_loader(struct dl_phdr_info *info, UNUSED size_t size, void *r)
{
	if (info->dlpi_addr != getauxval(AT_BASE))
		return 0;
	scoped_fd int fd = open(info->dlpi_name, O_PATH | O_CLOEXEC);
	allow_fd(r, fd, FS_READ_FILE | FS_EXECUTE);
	return 1;
}

static bool
has_ancestor_in(const struct strv *paths, const char *path)
{
	strv_each (other, paths)
		if (path_within(path, other) && !str_eq(path, other))
			return true;
	return false;
}

static void
allow_files(struct rules *r, const struct grant *g, bool mounted)
{
	uint64_t run = g->exec ? FS_EXECUTE : 0;

	if (!mounted) {
		add_holes(r, &g->hide, NULL);
		add_holes(r, &g->mask, &g->write);
		strv_add(&r->holes, "/dev"); /* disks and the user's terminal */
	}
	/* Without holes, the rule of an ancestor suffices. */
	strv_each (path, &g->read)
		if (!mounted || !has_ancestor_in(&g->read, path))
			allow(r, path, READ | run);
	strv_each (path, &g->spared)
		if (grant_reads(g, path))
			allow(r, path, READ | run);
	if (!mounted)
		add_holes(r, &g->readonly, NULL);
	strv_each (path, &g->write)
		allow(r, path, WRITE | run);
	strv_free(&r->holes);

	strv_each (path, &g->sockets)
		allow(r, path, FS_CONNECT);
	strv_each (path, &g->run)
		allow(r, path, FS_READ_FILE | FS_EXECUTE);
	if (g->run.count)
		dl_iterate_phdr(allow_loader, r);
	if (g->temp)
		allow(r, g->temp,
		    WRITE | run | (mounts_share_tmp() ? 0 : FS_CONNECT));
	if (mounted) {
		allow(r, "/dev", DEVICE | FS_READ_DIR); /* only ours open */
		allow(r, "/dev/shm", g->temp ? WRITE | run | FS_CONNECT : 0);
		return;
	}
	if (!g->exec && !g->run.count)
		return;
	for (const char *const *device = grant_devices; *device; device++)
		allow(r, *device, DEVICE);
	if (g->foreign) { /* each opening makes a new terminal */
		allow(r, "/dev/ptmx", DEVICE);
		allow(r, "/dev/pts/ptmx", DEVICE);
	}
}

bool
landlock_skips_reads(const struct grant *g)
{
	return strv_has(&g->read, "/") && !g->write.count && !g->temp;
}

int
landlock_rules(const struct grant *g, unsigned flags)
{
	int abi = landlock_abi();
	struct ruleset_attr attr = { .files = FS_FIRST_ABI };

	attr.files |= abi >= ABI_REFER ? FS_REFER : 0;
	attr.files |= abi >= ABI_TRUNCATE ? FS_TRUNCATE : 0;
	attr.files |= abi >= ABI_IOCTL ? FS_IOCTL : 0;
	if (abi >= ABI_SOCKETS && !(flags & LL_SOCKETS))
		attr.files |= FS_CONNECT;
	if (flags & LL_MOUNTED && landlock_skips_reads(g))
		attr.files &= ~(uint64_t)(READ | FS_TRUNCATE);
	if (abi >= ABI_TCP && g->net == NET_PROXY)
		attr.net = TCP_BIND | TCP_CONNECT;
	if (abi >= ABI_SCOPES)
		attr.scoped =
		    SCOPE_ABSTRACT | (flags & LL_SIGNALS ? 0 : SCOPE_SIGNAL);

	scoped_fd int fd =
	    (int)syscall(SYS_landlock_create_ruleset, &attr, sizeof(attr), 0);
	if (fd < 0)
		return -errno;
	struct rules r = { .fd = fd, .handled = attr.files };
	uint64_t port[2] = { TCP_CONNECT, (uint64_t)g->port };
	if (attr.net &&
	    syscall(SYS_landlock_add_rule, fd, RULE_PORT, port, 0) < 0)
		return -errno;
	allow_files(&r, g, flags & LL_MOUNTED);
	return r.err ? r.err : fd_move(&fd);
}

int
landlock_enter(int rules)
{
	scoped_fd int fd = rules;

	if (rules < 0)
		return rules;
	return syscall(SYS_landlock_restrict_self, fd, 0) < 0 ? -errno : 0;
}

void
landlock_part(bool is_brokered)
{
	/* A layer that does not grant renaming between directories forbids it.
	 */
	struct ruleset_attr attr = { .files = FS_REFER,
		.net = is_brokered ? TCP_CONNECT : 0,
		.scoped = SCOPE_SIGNAL };
	struct rules r = { .handled = FS_REFER };

	if (landlock_abi() < ABI_SCOPES)
		return;
	r.fd =
	    (int)syscall(SYS_landlock_create_ruleset, &attr, sizeof(attr), 0);
	allow(&r, "/", FS_REFER);
	if (r.fd < 0 || landlock_enter(r.fd) < 0)
		_exit(126);
}
