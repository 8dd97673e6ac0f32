/*
 * unit.h - cmocka, with the headers that it needs first.
 *
 * Runs in:   tests.
 * Distrusts: nobody.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* cmocka's fail() would clash with the one in lib/util.h. */
#undef fail

#include "lib/util.h"

#define TEST(name) static void name(UNUSED void **state)
/* Compares a string and frees it. */
#define assert_made(made, expected) \
	do { \
		scoped_free char *made_ = (made); \
		assert_non_null(made_); \
		assert_string_equal(made_, expected); \
	} while (0)

/* The same numbers in every run. */
static inline size_t
random_below(size_t n)
{
	static uint64_t seed = 1;

	seed = seed * 6364136223846793005U + 1442695040888963407U;
	return (size_t)(seed >> 33) % n;
}
