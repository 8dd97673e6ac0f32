/*
 * memory_limit.c - detect that an executor's programs use too much memory.
 *
 * Runs in:   executors.
 * Distrusts: the programs.
 */

/*
 * RLIMIT_AS would break JVMs and ASan, which reserve far more than they touch,
 * and few users can create a cgroup. So the executor samples.
 */
#include "toolexec/memory_limit.h"

#include <inttypes.h>
#include <sys/param.h>

#include "lib/loop.h"
#include "sandbox/os.h"
#include "toolexec/executor.h"

#define INTERVAL_MIN_MS 20 /* a trivial command exits before any sample */
#define INTERVAL_MAX_MS 500
/* The fastest allocation that the interval allows for: 16 GiB a second. */
#define ALLOCATION_BYTES_PER_MS ((int64_t)(16 * MIB))
#define DEFAULT_LIMIT_PERCENT 75
#define RESERVE_PERCENT 5
#define RESERVE_MAX ((int64_t)(1024 * MIB))

static struct watch *timer;
static void (*report_exceeded)(const char *reason);

static int64_t
to_mib(int64_t bytes)
{
	return bytes / (int64_t)MIB;
}

static void
sample_memory(UNUSED void *arg)
{
	int64_t start_ms = now_ms(), limit = executor_grant()->memory_limit;
	struct host_memory host;

	loop_drop(&timer);
	if (!os_get_host_memory(&host))
		host.total = host.available = INT64_MAX / 100;
	if (!limit)
		limit = host.total * DEFAULT_LIMIT_PERCENT / 100;
	/* On a nearly full host, any command larger than the reserve is killed.
	 */
	int64_t reserve = MIN(host.total * RESERVE_PERCENT / 100, RESERVE_MAX);
	int64_t threshold =
	    host.available < reserve ? MIN(limit, reserve) : limit;
	int64_t used = os_measure_descendants(threshold);

	/* A process that exits during a sample can be counted twice. */
	if (used > threshold)
		used = os_measure_descendants(threshold);
	if (used <= threshold) {
		int64_t headroom = MIN(limit - used, host.available - reserve);
		int64_t interval_ms =
		    MAX(headroom / ALLOCATION_BYTES_PER_MS, INTERVAL_MIN_MS);
		int64_t sample_ms = now_ms() - start_ms;

		timer = loop_timer(
		    MIN(MAX(interval_ms, 4 * sample_ms), INTERVAL_MAX_MS),
		    sample_memory, NULL);
		return;
	}
	scoped_free char *reason = used > limit
	    ? xformat("it used %" PRId64
	              " MiB of memory, over the limit of %" PRId64
	              " MiB; the user can change sandbox.max_memory_mb",
	          to_mib(used), to_mib(limit))
	    : xformat("it used %" PRId64 " MiB of memory while only %" PRId64
	              " MiB was available, though sandbox.max_memory_mb allows "
	              "%" PRId64,
	          to_mib(used), to_mib(MAX(host.available, 0)), to_mib(limit));
	report_exceeded(reason);
}

void
memory_limit_start(void (*on_exceeded)(const char *reason))
{
	if (timer)
		return;
	report_exceeded = on_exceeded;
	os_start_memory_accounting();
	timer = loop_timer(INTERVAL_MIN_MS, sample_memory, NULL);
}

void
memory_limit_stop(void)
{
	loop_drop(&timer);
}
