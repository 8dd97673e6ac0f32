/*
 * process.c - start, tie and end processes.
 *
 * Runs in:   every program.
 * Distrusts: nobody.
 */

#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "sandbox/os.h"

#define POPULATE_READ 22 /* for madvise(2), from Linux 5.14 */

void
os_tie(int signo)
{
	prctl(PR_SET_PDEATHSIG, signo, 0, 0, 0);
}

void
os_adopt(void)
{
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
}

/* A traced leader is not reaped until its tracer has reaped its threads. */
static void
reap_child(pid_t pid, bool reap_others)
{
	int status;

	for (pid_t reaped;
	    (reaped = waitpid(reap_others ? -1 : pid, &status, __WALL)) > 0;)
		if (reaped == pid && !WIFSTOPPED(status))
			return;
}

/* One round; a victim's own children are ours once it has been reaped. */
static bool
kill_some(bool (*spared)(pid_t))
{
	char list[4096];
	scoped_fd int fd =
	    open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC);
	ssize_t n = fd < 0 ? 0 : read(fd, list, sizeof(list));
	bool any = false;
	pid_t pid = 0;

	for (ssize_t i = 0; i < n; i++) {
		if (list[i] != ' ') {
			pid = pid * 10 + (list[i] - '0');
			continue;
		}
		if (pid > 0 && !(spared && spared(pid)) &&
		    kill(pid, SIGKILL) == 0) {
			kill(-pid, SIGKILL);
			reap_child(pid, !spared);
			any = true;
		}
		pid = 0;
	}
	return any;
}

void
os_kill_children(bool (*spared)(pid_t))
{
	while (kill_some(spared))
		continue;
}

void
os_close_from(int fd)
{
	closefrom(fd);
}

char *
os_own_path(void)
{
	return realpath("/proc/self/exe", NULL);
}

int
os_seal(int fd)
{
	scoped_fd int copy =
	    memfd_create("bulkhead", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	ssize_t n = copy;

	while (n > 0)
		n = sendfile(copy, fd, NULL, 64 * MIB);
	if (n < 0 ||
	    fcntl(copy, F_ADD_SEALS,
	        F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) < 0)
		return -errno;
	return fd_move(&copy);
}

/* Copying the page tables only to drop them is a tenth of a short command. */
pid_t
os_start(void (*fn)(const void *), const void *arg)
{
	/* posix_spawn() cannot enter Landlock. */
	/* NOLINTBEGIN(*.vfork,*.Vfork,*-unsafe-functions) */
	pid_t pid = vfork();

	if (pid == 0) {
		fn(arg);
		_exit(127);
	}
	/* NOLINTEND(*.vfork,*.Vfork,*-unsafe-functions) */
	return pid;
}

static int
map_object(struct dl_phdr_info *info, UNUSED size_t size, UNUSED void *arg)
{
	uintptr_t page = (uintptr_t)getpagesize();

	for (int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *h = &info->dlpi_phdr[i];
		uintptr_t from = info->dlpi_addr + h->p_vaddr;
		bool data = h->p_flags & PF_W;

		if (h->p_type == PT_LOAD && !data)
			madvise((void *)(from & -page),
			    from % page + h->p_filesz, POPULATE_READ);
	}
	return 0;
}

void
os_warm(void)
{
	dl_iterate_phdr(map_object, NULL);
}

void
os_exec(int fd, char *const argv[], char *const env[])
{
	fexecve(fd, argv, env);
}
