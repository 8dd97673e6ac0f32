/*
 * wire.h - exact reads and writes on a socket, with a deadline.
 *
 * Runs in:   netproxy and netserve, in a fiber.
 * Distrusts: the peer.
 */
#pragma once

#include "lib/buf.h"

/* Nothing is read ahead, so the socket can be handed on at any point. */
struct wire {
	int fd;           /* non-blocking */
	int64_t deadline; /* by now_ms() */
};

/* Each awaits, and is false if the peer leaves or the deadline passes. */
MUST_CHECK bool wire_wait(const struct wire *w, short events);
MUST_CHECK bool wire_peek(const struct wire *w, unsigned char *byte);
MUST_CHECK bool wire_read(const struct wire *w, void *data, size_t len);
bool wire_write(const struct wire *w, const void *data, size_t len);
/* Reads an HTTP head up to its blank line; false too past HTTP_HEAD_MAX. */
MUST_CHECK bool wire_head(const struct wire *w, struct buf *head);
/* Reads one byte, and returns the descriptor sent with it or a negative errno.
 */
MUST_CHECK int wire_receive_fd(const struct wire *w);
/* Lets the peer read our last words, which a close over unread bytes loses. */
void wire_linger(const struct wire *w);
/* Awaits the next client of a listening socket. */
int wire_accept(int listener);
/* Makes a TCP socket non-blocking and prompt, and has it notice a dead peer. */
void wire_tune(int fd);
