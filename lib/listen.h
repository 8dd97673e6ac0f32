/*
 * listen.h - TCP listeners on loopback.
 *
 * Runs in:   monitor and executors.
 * Distrusts: nobody.
 */
#pragma once

/* A listener on a free port of 127.0.0.1, or a negative errno. */
int listen_loopback(void);
/* The same on `port`, even if closed connections still use that. */
int listen_loopback_port(int port);
/* The port of such a listener. */
int listen_port(int sock);
