/*
 * text_test.c - buffers, lists, text, paths and JSON.
 *
 * Runs in:   tests.
 * Distrusts: nobody.
 */

#include "tests/unit/unit.h"

#include <stdio.h>
#include <sys/stat.h>

#include "lib/json.h"
#include "lib/nearest.h"
#include "lib/path.h"
#include "lib/sha256.h"
#include "lib/text.h"

#define BYTES(s) s, sizeof(s) - 1

static char *
through(void (*filter)(struct buf *, const char *, size_t), const char *s,
    size_t len)
{
	struct buf out = {};

	filter(&out, s, len);
	return buf_take(&out);
}

static char *
from_file(const char *s, size_t len)
{
	scoped_buf struct buf b = {};

	buf_add(&b, s, len);
	return text_from_file(&b) < 0 ? NULL : buf_take(&b);
}

TEST(a_buffer_stays_terminated)
{
	scoped_buf struct buf b = {};

	assert_string_equal(buf_str(&b), "");
	for (int i = 0; i < 5000; i++)
		buf_printf(&b, "%04d", i);
	buf_shift(&b, 19992);
	assert_string_equal(b.data, "49984999");
	buf_cut(&b, 3);
	assert_made(buf_take(&b), "499");
	assert_int_equal(b.len, 0);
}

TEST(lists_split_sort_and_join)
{
	scoped_strv struct strv v = {};

	strv_split(&v, " b ,,a;c ", ",;");
	strv_sort(&v);
	assert_made(strv_join(&v, "+"), "a+b+c");
	assert_true(strv_has(&v, "c"));
	assert_false(strv_has(&v, ""));
	assert_null(v.at[v.count]);
}

TEST(every_character_survives_utf8)
{
	scoped_buf struct buf b = {};
	uint32_t back;

	for (uint32_t code = 1; code <= 0x110000; code++) {
		bool valid =
		    code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);

		buf_cut(&b, 0);
		utf8_put(&b, code);
		assert_int_equal(
		    utf8_next(b.data, b.len, &back), valid ? b.len : 0);
		assert_true(!valid || back == code);
	}
	assert_false(utf8_valid(BYTES("\xc0\xaf")));
	assert_false(utf8_valid(BYTES("\xe2\x82")));
	assert_int_equal(utf8_fit(BYTES("a\xe2\x82\xac"), 3), 1);
}

TEST(hostile_text_becomes_inert)
{
	assert_made(through(text_inert, BYTES("a\033[2J\r\n\t\xc2\x9b\xff")),
	    "a\\x1b[2J\\x0d\n\t\\u{9b}\\xff");
	assert_made(
	    through(text_scrub, BYTES("a\0\xff")), "a\xef\xbf\xbd\xef\xbf\xbd");
	assert_made(through(json_quote, BYTES("\"\n\x01\xff")),
	    "\"\\\"\\n\\u0001\xef\xbf\xbd\"");
}

TEST(files_load_as_editors_save_them)
{
	assert_made(from_file(BYTES("\xef\xbb\xbfx\r\ny\r")), "x\ny\r");
	assert_made(from_file(BYTES("\xff\xfex\0\r\0\n\0\x3d\xd8\x00\xde")),
	    "x\n\xf0\x9f\x98\x80");
	assert_made(from_file(BYTES("\xfe\xff\0x")), "x");
	assert_null(from_file(BYTES("\xff\xfe\x3d\xd8x\0")));
}

TEST(paths_fold_and_nest)
{
	assert_made(path_join("/a/b", "../../../c//./d/"), "/c/d");
	assert_made(path_join("/a", "/"), "/");
	assert_made(path_parent("/a"), "/");
	assert_true(path_within("/a/b", "/a"));
	assert_true(path_within("/a", "/"));
	assert_false(path_within("/ab", "/a"));
}

TEST(links_resolve_and_only_files_load)
{
	char made[] = "/tmp/bulkhead-test-XXXXXX";
	scoped_buf struct buf b = {};

	assert_non_null(mkdtemp(made));
	assert_int_equal(chdir(made), 0);
	assert_int_equal(symlink("/none/deep", "dangling") |
	        symlink("loop", "loop") | mkfifo("fifo", 0600),
	    0);
	assert_made(path_resolve(made, "dangling/../x"), "/none/x");
	assert_null(path_resolve(made, "loop"));
	assert_made(path_resolve(made, "dangling"), "/none/deep");
	assert_made(path_resolve(made, "./dangling//x"), "/none/deep/x");
	assert_made(path_resolve(made, "missing/../dangling"), "/none/deep");
	scoped_free char *link = path_join(made, "dangling");
	assert_made(path_resolve(link, "x"), "/none/deep/x");
	assert_made(path_resolve("/none", "./deep//x/"), "/none/deep/x");
	assert_int_equal(buf_load(&b, "fifo", 10), -EINVAL);
	assert_int_equal(path_save("file", BYTES("12345"), 0600), 0);
	assert_int_equal(buf_load(&b, "file", 5), 0);
	assert_string_equal(b.data, "12345");
	buf_cut(&b, 0);
	assert_int_equal(buf_load(&b, "file", 4), -EFBIG);
	assert_int_equal(remove("dangling") | remove("loop") | remove("fifo") |
	        remove("file") | chdir("/") | remove(made),
	    0);
}

TEST(json_has_one_reading)
{
	static const char *const refused[] = { "", "{} x",
		"[{\"a\":1,\"\\u0061\":2}]", "\"\\u0000\"", "\"\\u00zz\"",
		"\"\xff\"", "[1,]" };
	static const char good[] =
	    "{\"a\":[1,-2.5,0.30000000000000004,true,null],\"A\":\"\xc3\xa9\"}";
	scoped_json cJSON *value = json_parse(BYTES(good), NULL);
	char deep[2 * (JSON_DEPTH_MAX + 1)];

	for (size_t i = 0; i < COUNT(refused); i++)
		assert_null(json_parse(refused[i], strlen(refused[i]), NULL));
	assert_made(json_print(value), good);
	assert_int_equal(json_int(value, "A", 7), 7);
	memset(deep, '[', sizeof(deep) / 2);
	memset(deep + sizeof(deep) / 2, ']', sizeof(deep) / 2);
	assert_null(json_parse(deep, sizeof(deep), NULL));
	scoped_json cJSON *deepest =
	    json_parse(deep + 1, sizeof(deep) - 2, NULL);
	assert_non_null(deepest);
}

TEST(digests_and_ids)
{
	char hex[SHA256_HEX], one[37], other[37];

	sha256_hex(BYTES("abc"), hex);
	assert_string_equal(hex,
	    "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
	uuid_new(one);
	uuid_new(other);
	assert_true(uuid_valid(one) && one[14] == '7' && !str_eq(one, other));
	assert_false(uuid_valid("0"));
}

TEST(slips_are_near)
{
	assert_int_equal(name_distance("kitten", "sitting"), 3);
	assert_int_equal(name_distance("MODLE", "model"), 1);
	assert_false(name_near("deny", "ask"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_buffer_stays_terminated),
		cmocka_unit_test(lists_split_sort_and_join),
		cmocka_unit_test(every_character_survives_utf8),
		cmocka_unit_test(hostile_text_becomes_inert),
		cmocka_unit_test(files_load_as_editors_save_them),
		cmocka_unit_test(paths_fold_and_nest),
		cmocka_unit_test(links_resolve_and_only_files_load),
		cmocka_unit_test(json_has_one_reading),
		cmocka_unit_test(digests_and_ids),
		cmocka_unit_test(slips_are_near),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
