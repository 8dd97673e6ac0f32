/*
 * gitconfig_fuzz.c - the keeper's readers of git's files.
 *
 * Runs in:   the fuzzer.
 * Distrusts: its input.
 */

#include "tests/fuzz/fuzz.h"
#include "toolexec/keeper/git/git.h"

static void
check_ref(UNUSED void *arg, const struct git_ref *ref)
{
	if (!ref->name || !ref->id == !ref->target)
		abort();
}

static void
check_binary_formats(const struct buf *input)
{
	scoped_buf struct buf table = {}, delta = {}, result = {};

	buf_add(&table,
	    "REFT\1\0\0\0"
	    "12345678"
	    "12345678"
	    "r\0\0",
	    27);
	buf_add(&table, buf_str(input), input->len);
	git_reftable_list(&table, &(struct git_ref){}, check_ref, NULL);
	buf_putc(&delta, (char)(input->len & 0x7f));
	buf_add(&delta, buf_str(input), input->len);
	git_apply_delta(input, &delta, &result);
}

static void
check_todo(const struct buf *input)
{
	scoped_buf struct buf kept = {};

	buf_putc(&kept, '\n');
	git_sequencer_filter("git-rebase-todo", input, &(struct buf){}, &kept);
	if (strstr(kept.data, "\nexec ") || strstr(kept.data, "\nx "))
		abort();
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped_buf struct buf text = {};
	scoped_buf struct buf kept = {};
	scoped_buf struct buf again = {};
	struct git_config_references named = {};
	const struct buf empty = {};
	const struct strv trees = {};

	buf_add(&text, data, size);
	check_binary_formats(&text);
	check_todo(&text);
	git_config_filter(&text, &empty, "/w/.git", &trees, &kept);
	/* What is kept passes as it is, and names no program or file. */
	if (!git_config_filter(&kept, &empty, "/w/.git", &trees, &again))
		abort();
	git_config_find_references(&kept, "/w/.git/config", "/w", &named);
	if (named.includes.count || named.programs.count)
		abort();
	git_config_find_references(&text, "/w/.git/config", "/w", &named);
	strv_free(&named.includes);
	strv_free(&named.programs);
	return 0;
}
