/*
 * proto.h - the frames between the monitor and its network programs.
 *
 * Runs in:   monitor, netproxy and netserve.
 * Distrusts: nobody.
 */
#pragma once

/* Where each finds its client, or the socket on which it accepts clients. */
#define CLIENT_FD 4

/* The shortest secret for an address that other machines can reach. */
#define NET_SECRET_MIN 16

/* How long a job's netproxy may outlive it, to deliver what it has sent. */
#define NET_DRAIN_MS 2000

enum to_netproxy {
	NET_SETUP = 1, /* JSON; first, and once */
	NET_YES,       /* an answer has the id of its question */
	NET_NO,
	NET_CHANNEL, /* yes, with a client's ACP socket or a published listener
	              */
	NET_STALE,   /* the listener only mirrors the session's on the same port
	              */
	NET_BACKGROUND, /* the job is now a background task; no answer */
};

enum from_netproxy {
	NET_RECORD = 1, /* host:port, outcome, detail; yes once it is stored */
	NET_ASK, /* an unlisted host:port; "" or the name that resolves to it */
	NET_READY, /* the URL that it serves; or "", and why not */
	NET_LOGIN, /* the secret presented, the client's address */
	NET_CHECK, /* host:port; yes if it is configured, and nobody is asked */
	NET_ADD_LISTENER,  /* the inode of a command's listener */
	NET_FIND_LISTENER, /* an inode; yes if that listener is the session's */
	NET_PUBLISH, /* address:port, on which a background task listens */
};
