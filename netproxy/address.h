/*
 * address.h - which addresses are not on the public Internet.
 *
 * Runs in:   netproxy.
 * Distrusts: the resolver.
 */
#pragma once

#include "lib/host.h"

/* IPv4 is held in its mapped form, ::ffff:a.b.c.d. */
struct address {
	unsigned char bytes[16];
};

MUST_CHECK bool address_parse(struct address *a, const char *text);
bool address_is_v4(const struct address *a);
/* The address as a literal host on `port`. */
struct host address_host(const struct address *a, int port);
/* Whether it lies in "address/bits". */
bool address_within(const struct address *a, const char *range);
/* "loopback", "private" and the like; NULL for a public address. */
const char *address_kind(const struct address *a);
/* 127.0.0.1 or ::1. */
struct address address_get_loopback(bool is_v4);
/* 0.0.0.0 or ::. */
bool address_is_unspecified(const struct address *a);
/* The address that a connection to `a` reaches: loopback if unspecified. */
struct address address_replace_unspecified(const struct address *a);
