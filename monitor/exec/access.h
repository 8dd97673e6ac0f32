/*
 * access.h - what one job was approved for.
 *
 * Runs in:   monitor and manage.
 * Distrusts: nobody.
 */
#pragma once

#include "lib/json.h"

/* The rows of the grant table in docs/security.md. */
enum access_class {
	ACCESS_OWN,  /* our own job: the system's files and the lists below */
	ACCESS_READ, /* read the profile; run only rg */
	ACCESS_EDIT, /* also write near `write`, if the profile could */
	ACCESS_INSPECT, /* a shell that writes only scratch; no network */
	ACCESS_AUTO,    /* a shell with the profile's files and allowed hosts */
	ACCESS_SHELL,   /* a shell with the whole profile */
	ACCESS_WEB,     /* no files; a dialer for `hosts` on DIALER_FD */
	ACCESS_SERVER,  /* a hook or MCP server: the profile and own paths */
	ACCESS_LSP,     /* read the profile; write scratch and own data */
};

/* The jail turns this and the profile into the grant that the kernel gets. */
struct access {
	enum access_class class;
	struct strv read, write, sockets, hosts; /* beyond the class */
	struct strv env;        /* names of withheld variables to pass */
	struct strv hide;       /* globs from Read deny rules */
	struct strv deny_write; /* globs from Edit deny rules */
	const char
	    *requester;   /* "hook NAME" or "server NAME", or NULL; borrowed */
	const char *only; /* ACCESS_READ: the one path it needs; borrowed */
	const char *command; /* a shell's text, or NULL; borrowed */
	bool searches;       /* ACCESS_READ: it runs rg even on one file */
	bool read_only;      /* plan mode or a read-only role: workspace too */
	bool background;     /* a shell that is started as a task */
	bool restores;       /* /rewind: it may put auto-run files back */
	bool stand_in; /* an idle writer that represents a subagent's jail */
	bool host_network;  /* the host's own network, as for a dev server */
	bool private_hosts; /* `hosts` may resolve to private addresses */
	bool unconfined;    /* a person turned the sandbox off for it */
};

/* Adds the lists and flags of `more`, keeping the class. */
void access_add(struct access *a, const struct access *more);
/* Whether it asks for anything beyond its class. */
bool access_widens(const struct access *a);
/* {class, read, write, sockets, hosts, env, hostNetwork, unconfined} */
cJSON *access_json(const struct access *a);
/* Adds what such an object lists; the class is not read. */
void access_read(struct access *a, const cJSON *object);
void access_free(struct access *a);
