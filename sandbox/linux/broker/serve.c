/*
 * serve.c - make the calls that Landlock cannot judge, for a command.
 *
 * Runs in:   a thread of an executor, inside its Landlock domain.
 * Distrusts: the command, which may change its memory and descriptors at any
 * time.
 */

/*
 * Landlock does not cover chmod and its kin, nor, before its ninth version,
 * connecting to a Unix socket. Refusing them would break git and most builds.
 * So seccomp hands them to us: we copy the arguments once, open the file once,
 * judge what we hold and act on it. The command's own call proceeds only where
 * no change to its memory or descriptors could gain it anything.
 */
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "sandbox/linux/broker/broker.h"

#define WAIT_KILLABLE (1U << 5) /* a signal does not repeat the call; 5.19 */
/* Has the kernel switch straight to us and back; 6.6. */
#define SET_FLAGS SECCOMP_IOW(4, __u64)
#define SYNC_WAKE_UP 1UL

static const struct grant *grant;
static int listener;
static sem_t listening;

static void *
answer(void *arg)
{
	static int (*const parts[])(
	    call_t, const struct grant *) = { shm_answer, metadata_answer,
		sockets_answer, signals_answer, terminal_answer };
	scoped_free struct seccomp_notif *n = arg;
	struct seccomp_notif_resp reply = { .id = n->id };
	int result = NOT_MINE;

	for (size_t i = 0; i < COUNT(parts) && result == NOT_MINE; i++)
		result = parts[i](n, grant);
	if (result == PROCEED)
		reply.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	else if (result < 0)
		reply.error = result == NOT_MINE ? -ENOSYS : result;
	else
		reply.val = result;
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
	return NULL;
}

static bool
may_block(call_t n)
{
	return n->data.nr == SYS_connect || n->data.nr == SYS_listen;
}

static void *
serve(UNUSED void *arg)
{
	sem_wait(&listening);
	caller_setup(listener);
	ioctl(listener, SET_FLAGS, SYNC_WAKE_UP);
	while (listener >= 0) {
		struct seccomp_notif *n = xalloc(sizeof(*n));

		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, n) < 0) {
			if (errno != ENOENT && errno != EINTR)
				_exit(1);
			free(n);
		} else if (!may_block(n) || broker_thread(answer, n) < 0) {
			answer(n);
		}
	}
	return NULL;
}

int
broker_thread(void *(*fn)(void *), void *arg)
{
	sigset_t all, before;
	pthread_t thread;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int err = pthread_create(&thread, NULL, fn, arg);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return -(err ? err : pthread_detach(thread));
}

int
broker_start(const struct grant *g, int filter)
{
#ifdef M_ARENA_MAX
	mallopt(M_ARENA_MAX, 1); /* mapping a second arena slows every call */
#endif
	grant = g;
	sockets_open(g);
	network_open(g);
	sem_init(&listening, 0, 0);
	/* A filter binds only the thread that loads it, and its children. */
	int err = broker_thread(serve, NULL);
	if (err)
		return err;
	listener = filter_load(
	    &filters[filter], SECCOMP_FILTER_FLAG_NEW_LISTENER | WAIT_KILLABLE);
	if (listener == -EINVAL)
		listener = filter_load(
		    &filters[filter], SECCOMP_FILTER_FLAG_NEW_LISTENER);
	sem_post(&listening);
	return listener < 0 ? listener : 0;
}
