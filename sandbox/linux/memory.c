/*
 * memory.c - measure the memory of the host and of all descendants.
 *
 * Runs in:   executors.
 * Distrusts: the descendants.
 */

#include <dirent.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/param.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include "sandbox/linux/descendants.h"
#include "sandbox/os.h"

#define MEMFD_PREFIX "/memfd:"
#define BLOCK_BYTES 512
/* How long after its last CPU tick a command counts as running. */
#define ACTIVITY_WINDOW_MS 100

static const struct cgroup_version {
	const char *controller; /* as /proc/self/cgroup spells it */
	const char *mount_point, *limit_file, *anonymous_key, *shared_key;
} cgroup_versions[] = {
	{ "0::", "/sys/fs/cgroup", "memory.max", "anon ", "shmem " },
	{ ":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes",
	    "total_rss ", "total_shmem " },
};

/* The growth of the session's shared memory that is charged to this command. */
static struct {
	int64_t previous_bytes, charged_bytes;
	int64_t cpu_ticks, last_active_ms;
} session_memory;

static int64_t
parse_kib_field(const char *text, const char *key)
{
	int64_t kib = parse_kernel_field(text, key);

	return kib > 0 ? kib * (int64_t)KIB : 0;
}

void
os_prefer_oom_kill(void)
{
	scoped_fd int fd =
	    open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

	if (fd >= 0)
		write_all(fd, "1000", 4);
}

/* The page cache is reclaimable, so it does not count as used. */
static void
apply_cgroup_limit(const struct cgroup_version *version, const char *cgroup,
    struct host_memory *memory)
{
	scoped_free char *limit_text = read_kernel_file(
	    "%s%s/%s", version->mount_point, cgroup, version->limit_file);
	int64_t limit = strtoll(limit_text, NULL, 10);

	if (limit <= 0 || limit > memory->total + memory->available)
		return;
	scoped_free char *usage =
	    read_kernel_file("%s%s/memory.stat", version->mount_point, cgroup);
	int64_t available = limit -
	    parse_kernel_field(usage, version->anonymous_key) -
	    parse_kernel_field(usage, version->shared_key);

	memory->total = MIN(memory->total, limit);
	memory->available = MIN(memory->available, available);
}

bool
os_get_host_memory(struct host_memory *memory)
{
	scoped_free char *meminfo = read_kernel_file("/proc/meminfo");
	scoped_free char *cgroups = read_kernel_file("/proc/self/cgroup");

	memory->total = parse_kib_field(meminfo, "MemTotal:");
	memory->available = parse_kib_field(meminfo, "MemAvailable:") +
	    parse_kib_field(meminfo, "SwapFree:");
	for (size_t i = 0; i < COUNT(cgroup_versions); i++) {
		const struct cgroup_version *version = &cgroup_versions[i];
		const char *line = strstr(cgroups, version->controller);

		if (!line)
			continue;
		line += strlen(version->controller);
		scoped_free char *cgroup = xstrndup(line, strcspn(line, "\n"));
		/* A container sees its own cgroup at the mount point. */
		for (char *end = strchr(cgroup, '\0'); end;
		    end = strrchr(cgroup, '/')) {
			*end = '\0';
			apply_cgroup_limit(version, cgroup, memory);
		}
	}
	return memory->total > 0;
}

/* /dev/shm and System V segments, where they belong to the session alone. */
static int64_t
measure_session_memory(void)
{
	struct statvfs usage = {};
	struct shm_info segments = {};

	if (!os_isolated())
		return 0;
	statvfs("/dev/shm", &usage);
	shmctl(0, SHM_INFO, (struct shmid_ds *)&segments);
	return (int64_t)((usage.f_blocks - usage.f_bfree) * usage.f_frsize +
	    (segments.shm_rss + segments.shm_swp) * (size_t)getpagesize());
}

void
os_start_memory_accounting(void)
{
	session_memory.previous_bytes = measure_session_memory();
	session_memory.charged_bytes = 0;
	session_memory.cpu_ticks = -1;
}

/* The kernel does not record who filled a file. An idle command did not. */
static int64_t
charge_session_memory(int64_t cpu_ticks)
{
	int64_t bytes = measure_session_memory();
	int64_t growth = bytes - session_memory.previous_bytes;

	if (cpu_ticks != session_memory.cpu_ticks)
		session_memory.last_active_ms = now_ms();
	if (growth < 0 ||
	    now_ms() - session_memory.last_active_ms <= ACTIVITY_WINDOW_MS)
		session_memory.charged_bytes =
		    MAX(session_memory.charged_bytes + growth, 0);
	session_memory.cpu_ticks = cpu_ticks;
	session_memory.previous_bytes = bytes;
	return session_memory.charged_bytes;
}

/* User and system time, that of reaped children included. */
static int64_t
get_cpu_ticks(pid_t pid)
{
	scoped_free char *text = read_kernel_file("/proc/%d/stat", pid);
	char *cursor = strrchr(text, ')');
	int64_t ticks = 0;

	for (int field = 2; cursor && field < 14; field++)
		cursor = strchr(cursor + 1, ' ');
	for (int field = 14; cursor && field <= 17; field++)
		ticks += strtoll(cursor, &cursor, 10);
	return ticks;
}

/* A page that several processes share is counted once for each. */
static int64_t
parse_resident_bytes(const char *status)
{
	return parse_kib_field(status, "RssAnon:") +
	    parse_kib_field(status, "RssShmem:") +
	    parse_kib_field(status, "VmSwap:") +
	    parse_kib_field(status, "VmPTE:");
}

struct memfd_set {
	ino_t *inodes;
	size_t count;
	int64_t bytes;
};

static bool
memfd_set_contains(const struct memfd_set *set, ino_t inode)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->inodes[i] == inode)
			return true;
	return false;
}

static void
collect_memfds(pid_t tid, struct memfd_set *set)
{
	scoped_free char *path = xformat("/proc/%d/fd", tid);
	DIR *directory = opendir(path);

	if (!directory)
		return;
	for (struct dirent *entry; (entry = readdir(directory));) {
		char target[sizeof(MEMFD_PREFIX)] = "";
		struct stat st;

		if (readlinkat(dirfd(directory), entry->d_name, target,
		        sizeof(target) - 1) < 0 ||
		    !str_eq(target, MEMFD_PREFIX) ||
		    fstatat(dirfd(directory), entry->d_name, &st, 0) < 0 ||
		    memfd_set_contains(set, st.st_ino))
			continue;
		set->inodes = xgrow(set->inodes, set->count + 1, sizeof(ino_t));
		set->inodes[set->count++] = st.st_ino;
		set->bytes += st.st_blocks * BLOCK_BYTES;
	}
	closedir(directory);
}

/* Whether the smaps header `line` maps a file that is counted as a whole. */
static bool
maps_counted_file(const char *line, const struct memfd_set *memfds)
{
	const char *path = strchr(line, '/');
	const char *inode = strchr(strchr(line, ':'), ' ');

	if (str_starts(path, MEMFD_PREFIX))
		return memfd_set_contains(memfds, strtoull(inode, NULL, 10));
	return os_isolated() &&
	    (str_starts(path, "/dev/shm/") || str_starts(path, "/SYSV"));
}

static int64_t
measure_counted_mappings(pid_t tid, const struct memfd_set *memfds)
{
	scoped_free char *smaps = read_kernel_file("/proc/%d/smaps", tid);
	bool is_counted = false;
	int64_t bytes = 0;
	char *rest = smaps;

	for (const char *line; (line = strsep(&rest, "\n")) && *line;) {
		if (line[strspn(line, "0123456789abcdef")] == '-')
			is_counted = maps_counted_file(line, memfds);
		else if (is_counted)
			bytes += parse_kib_field(line, "Pss:");
	}
	return bytes;
}

/* Whether it is a vfork(2) child, which reports its parent's pages. */
static bool
shares_parent_memory(const struct descendant *thread, const char *status)
{
	long order =
	    syscall(SYS_kcmp, thread->tid, thread->parent_pid, KCMP_VM, 0, 0);

	if (order >= 0)
		return order == 0;
	/* Docker refuses kcmp(2). A fork(2) child has fewer file pages. */
	scoped_free char *parent =
	    read_kernel_file("/proc/%d/status", thread->parent_pid);
	return parse_kernel_field(status, "VmSize:") ==
	    parse_kernel_field(parent, "VmSize:") &&
	    parse_kernel_field(status, "RssFile:") ==
	    parse_kernel_field(parent, "RssFile:");
}

/* Each shared page is divided among the processes that map it. */
static int64_t
measure_process(const struct descendant *thread, const struct memfd_set *memfds)
{
	scoped_free char *status =
	    read_kernel_file("/proc/%d/status", thread->tid);

	if (shares_parent_memory(thread, status))
		return 0;
	scoped_free char *rollup =
	    read_kernel_file("/proc/%d/smaps_rollup", thread->tid);
	/* It is unreadable for a process that forbids tracing. */
	if (parse_kernel_field(rollup, "Pss_Anon:") < 0)
		return parse_resident_bytes(status);
	int64_t shared = parse_kib_field(rollup, "Pss_Shmem:");
	if (shared)
		shared -= measure_counted_mappings(thread->tid, memfds);
	return parse_kib_field(rollup, "Pss_Anon:") + MAX(shared, 0) +
	    parse_kib_field(rollup, "SwapPss:") +
	    parse_kib_field(status, "VmPTE:");
}

static int64_t
measure_processes(const struct descendants *processes)
{
	struct memfd_set memfds = {};
	int64_t bytes = 0;

	descendants_each (thread, processes)
		collect_memfds(thread->tid, &memfds);
	descendants_each (thread, processes)
		bytes += measure_process(thread, &memfds);
	free(memfds.inodes);
	return bytes + memfds.bytes;
}

int64_t
os_measure_descendants(int64_t threshold)
{
	scoped_descendants struct descendants list = {};
	scoped_free char *meminfo = read_kernel_file("/proc/meminfo");
	int64_t upper_bound = parse_kib_field(meminfo, "Shmem:"), cpu_ticks = 0;
	size_t process_count = 0;

	descendants_scan(&list);
	/* Keep one live thread of each process; its leader may have exited. */
	descendants_each (thread, &list) {
		if (process_count &&
		    list.threads[process_count - 1].pid == thread->pid)
			continue;
		scoped_free char *status =
		    read_kernel_file("/proc/%d/status", thread->tid);
		int64_t resident_bytes = parse_resident_bytes(status);

		if (!resident_bytes)
			continue;
		upper_bound += resident_bytes;
		cpu_ticks += get_cpu_ticks(thread->pid);
		list.threads[process_count++] = *thread;
	}
	list.count = process_count;
	int64_t session_bytes = charge_session_memory(cpu_ticks);
	/* The exact figure needs a walk of every page table. */
	return upper_bound <= threshold
	    ? upper_bound
	    : measure_processes(&list) + session_bytes;
}
