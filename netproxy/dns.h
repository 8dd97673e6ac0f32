/*
 * dns.h - a stub resolver that gives each name a synthetic address.
 *
 * Runs in:   netproxy.
 * Distrusts: the queries.
 */
#pragma once

#include "lib/buf.h"
#include "lib/host.h"

#define DNS_QUERY_MAX 512

/*
 * Appends the response to `query`, without contacting any server. With
 * `refuses`, the response is REFUSED. False if `query` is malformed.
 */
MUST_CHECK bool dns_answer(
    const uint8_t *query, size_t length, bool refuses, struct buf *response);
/* Whether `host` is loopback or this machine's name. */
bool dns_is_this_machine(const struct host *host);
/* Replaces a synthetic address with the name that it was given to. */
void dns_restore_name(struct host *host);
/* Adds the names that `text`, in hosts(5) format, gives to a literal `host`. */
void dns_find_aliases(
    const char *text, const struct host *host, struct strv *names);
