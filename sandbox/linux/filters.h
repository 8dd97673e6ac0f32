/*
 * filters.h - the seccomp programs, which are compiled with bulkhead.
 *
 * Runs in:   each child.
 * Distrusts: nobody.
 */
#pragma once

#include <linux/filter.h>

enum filter {
	/* Each process gets exactly one of these. */
	FILTER_AGENTD,
	FILTER_NETPROXY,
	FILTER_FRONTEND,
	FILTER_COMMAND,
	FILTER_JOB,    /* our own code, without sockets */
	FILTER_READER, /* the same, writing nothing */
	FILTER_PEERS,  /* the thread that opens pseudo-terminals */
	               /* These fill in for what a host lacks. */
	FILTER_NO_NAMESPACES,
	FILTER_NO_IP,
	FILTER_TCP_ONLY,
	FILTER_SHARED_LOOPBACK,
	FILTER_NO_UNIX,
	FILTER_NO_METADATA,
	FILTER_NO_TRUNCATE,
	/* A process can have only one filter that asks the broker. */
	FILTER_ASK_METADATA,
	FILTER_ASK_NETWORK, /* where Landlock restricts Unix sockets */
	FILTER_ASK_NETWORK_AND_METADATA,
	FILTER_ASK_CONNECT,
	FILTER_ASK_BOTH,
	FILTER_ASK_SIGNALS, /* and metadata */
	FILTER_ASK_ALL,
	FILTER_COUNT
};

/* In two tables, so that a program links only the one that it needs. */
extern const struct sock_fprog role_filters[FILTER_COMMAND];
extern const struct sock_fprog filters[FILTER_COUNT];
