/*
 * stencil_fuzz.c - an event means the same whatever came before it.
 *
 * Runs in:   libFuzzer.
 * Distrusts: the input.
 */

#include "agentd/api/stencil.h"
#include "lib/loose.h"
#include "tests/fuzz/fuzz.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct stencil s = {};

	for (size_t at = 0, n; at < size; at += n + 1) {
		const uint8_t *end = memchr(data + at, '\n', size - at);
		scoped_buf struct buf text = {}, copy = {};

		n = end ? (size_t)(end - data) - at : size - at;
		buf_add(&text, data + at, n);
		buf_add(&copy, data + at, n);
		scoped_json cJSON *whole = loose_parse(copy.data, n);
		const cJSON *got = stencil_parse(&s, text.data, n);
		scoped_free char *expected = json_print(whole);
		scoped_free char *actual = json_print(got);
		must(!got == !whole && str_eq(actual, expected));
	}
	stencil_free(&s);
	return 0;
}
