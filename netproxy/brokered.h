/*
 * brokered.h - serve the connections that a job's seccomp broker intercepts.
 *
 * Runs in:   netproxy.
 * Distrusts: the broker, and the command behind it.
 */
#pragma once

/*
 * Takes `sock` and serves the requests of sandbox/network.h. When the job ends,
 * it delivers what the command has sent, and exits.
 */
[[noreturn]] void brokered_serve(int sock, bool is_isolated);
