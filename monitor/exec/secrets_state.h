/*
 * secrets_state.h - what tool_config.c and secret_scan.c keep for a jail.
 *
 * Runs in:   monitor and manage.
 * Distrusts: nobody.
 */
#pragma once

#include "monitor/exec/parts.h"

struct jail_secrets {
	struct tool_config *config; /* NULL until it is first needed */
	bool is_refreshing;         /* a fiber is replacing `config` */
	struct job *scanner;
	ino_t scanned_root; /* the inode that its grant and watches are for */
};

static inline struct jail_secrets *
jail_get_secrets(struct jail *j)
{
	if (!j->secrets)
		j->secrets = xalloc(sizeof(*j->secrets));
	return j->secrets;
}
