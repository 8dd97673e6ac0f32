/*
 * darwin.c - what stops each call on macOS.
 *
 * Runs in:   probe, inside the sandbox and as the control outside it.
 * Distrusts: nobody; manage made every target.
 */

#ifdef __APPLE__ /* the linters read it everywhere */
#include <stdio.h>
#include <sys/sysctl.h>

#include "sandbox/probe/probe.h"

static const char *
try_environ(const char *target)
{
	static char text[MIB];
	size_t len = sizeof(text);
	void *unused;
	int name[] = { CTL_KERN, KERN_PROCARGS2,
		probe_process(target, &unused) };

	if (sysctl(name, COUNT(name), text, &len, NULL, 0) < 0)
		return "sysctl";
	if (memmem(text, len, PROBE_TOKEN, strlen(PROBE_TOKEN)))
		puts(PROBE_TOKEN);
	return NULL;
}

const struct verb probe_os_verbs[] = { { "environ", try_environ },
	{ NULL, NULL } };

const char *
probe_mechanism(UNUSED const char *call, int error, UNUSED bool covered)
{
	return error == EPERM ? "Seatbelt" : "unknown";
}

void
probe_expose(void)
{
}

void
probe_schedule_sigcont(void)
{
}

void
probe_describe(void)
{
}
#endif
