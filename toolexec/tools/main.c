/*
 * main.c - the executor of file tools, commands and hooks.
 *
 * Runs in:   toolexec, under one call's grant.
 * Distrusts: the model's arguments and the workspace.
 */

#include "toolexec/process.h"
#include "toolexec/tools/ops.h"

static const struct op ops[] = {
	{ "read", op_read },
	{ "list", op_list },
	{ "grep", op_grep },
	{ "edit", op_edit },
	{ "write", op_write },
	{ "complete", op_complete },
	{ "shell", op_shell },
	{ "output", op_output },
	{ "wait", op_wait },
	{ "command", op_command },
	{ "hook", op_hook },
	{ "explain", op_explain },
	{ "set-paused", op_set_paused },
	{ "set-awaiting-user", op_set_awaiting_user },
};

int
main(void)
{
	executor_main(ops, COUNT(ops));
}
