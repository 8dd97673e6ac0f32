/*
 * main.c - the executor that reads the files that hold secrets.
 *
 * Runs in:   secrets.
 * Distrusts: the files that it reads.
 */

#include "toolexec/secrets/ops.h"

int
main(void)
{
	static const struct op ops[] = { { "serve", op_serve },
		{ "watch", op_watch }, { "scan", op_scan } };

	executor_main(ops, COUNT(ops));
}
