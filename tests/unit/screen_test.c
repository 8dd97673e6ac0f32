/*
 * screen_test.c - keys, wrapping, Markdown, diffs and editing.
 *
 * Runs in:   tests.
 * Distrusts: nobody.
 */

#include <locale.h>

#include "tests/unit/unit.h"

#include "frontend/screen/input/editor.h"
#include "frontend/screen/view/view.h"

struct term term = { .width = 80 };

/* The rows as a person reads them. Frees them. */
static char *
seen(struct strv *rows)
{
	struct buf out = {};
	struct piece p;

	strv_each (row, rows) {
		for (const char *at = row; piece_at(at, &p); at += p.len)
			if (p.kind == GLYPH)
				buf_add(&out, at, p.len);
		while (str_ends(buf_str(&out), " "))
			buf_cut(&out, out.len - 1);
		buf_putc(&out, '\n');
	}
	strv_free(rows);
	return buf_take(&out);
}

static void
keys_decode_whole_or_wait(UNUSED void **state)
{
	static const struct {
		const char *bytes;
		int code;
	} cases[] = { { "é", 0xe9 }, { "\n", K_CTRL | 'j' },
		{ "\034", K_CTRL | '\\' }, { "\033\r", K_ALT | K_ENTER },
		{ "\033[13;2u", K_SHIFT | K_ENTER },
		{ "\033[27;2;13~", K_SHIFT | K_ENTER }, { "\033[27u", K_ESC },
		{ "\033[99;5u", K_CTRL | 'c' },
		{ "\033[1;5D", K_CTRL | K_LEFT }, { "\033OA", K_UP },
		{ "\033[<64;3;9M", K_WHEEL_UP },
		{ "\033[200~a\r\033b\033[201~", K_PASTE },
		{ "\033]11;rgb:ffff/ffff/ffff\033\\", K_LIGHT },
		{ "\033]11;rgb:00/10/00\a", K_DARK }, { "\033[?1u", K_NONE } };
	struct key k;

	for (size_t i = 0; i < COUNT(cases); i++) {
		size_t len = strlen(cases[i].bytes);

		for (size_t n = 0; n < len; n++)
			assert_int_equal(
			    key_decode(cases[i].bytes, n, false, &k), 0);
		assert_int_equal(
		    key_decode(cases[i].bytes, len, false, &k), len);
		assert_int_equal(k.code, cases[i].code);
	}
	assert_int_equal(key_decode("\033", 1, true, &k), 1);
	assert_int_equal(k.code, K_ESC);
}

static void
markdown_is_laid_out(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "one two three four five six",
		    "  one two three four\n  five six\n" },
		{ "日本語日本語日本語日本語",
		    "  日本語日本語日本語\n  日本語\n" },
		{ "# A\n*b* `c` <T> &lt;", "  A\n\n  b c <T> <\n" },
		{ "3. a\n   - b\n4. c\n\nd",
		    "  3. a\n     • b\n  4. c\n\n  d\n" },
		{ "> a\n>\n> b", "  ▎ a\n  ▎\n  ▎ b\n" },
		{ "[a](u)", "  a (u)\n" },
		{ "```c\n\tx\n\ny\n```", "        x\n\n    y\n" },
		{ "|a|b|\n|---|--:|\n|cc|ddd|",
		    "  a  │   b\n  ───┼────\n  cc │ ddd\n" },
		{ "a\033[2J\xe2\x80\xae", "  a\\x1b[2J\\u{202e}\n" },
		{ "r\xe2\x80\x8dm \001", "  r\\u{200d}m \\x01\n" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct strv rows = {};

		markdown_rows(
		    &rows, cases[i][0], strlen(cases[i][0]), PLAIN, 20);
		scoped_free char *text = seen(&rows);
		assert_string_equal(text, cases[i][1]);
	}
}

static void
open_blocks_never_settle(UNUSED void **state)
{
	assert_int_equal(markdown_settled("a\n\nb\nc"), 3);
	assert_int_equal(markdown_settled("````\na\n```\n\nb\n"), 0);
	assert_int_equal(markdown_settled("- a\n\n  b\n\n2. c\n"), 0);
}

static int
longest_common(const char *a, const char *b)
{
	int table[16][16] = {}, n = (int)strlen(a) / 2, m = (int)strlen(b) / 2;

	for (int i = 1; i <= n; i++)
		for (int j = 1; j <= m; j++)
			table[i][j] = a[2 * i - 2] == b[2 * j - 2]
			    ? table[i - 1][j - 1] + 1
			    : clamp(table[i - 1][j], table[i][j - 1], 16);
	return table[n][m];
}

static void
diffs_are_minimal(UNUSED void **state)
{
	for (int round = 0; round < 2000; round++) {
		scoped_buf struct buf a = {}, b = {};
		scoped_strv struct strv rows = {};

		for (size_t n = random_below(15); n; n--)
			buf_printf(&a, "%c\n", "abc"[random_below(3)]);
		for (size_t n = random_below(15); n; n--)
			buf_printf(&b, "%c\n", "abc"[random_below(3)]);
		struct change c = { buf_str(&a), buf_str(&b), 1, 0, 0 };
		int common = longest_common(c.before, c.after);
		diff_rows(&rows, &c, 40);
		assert_int_equal(c.removed, (int)a.len / 2 - common);
		assert_int_equal(c.added, (int)b.len / 2 - common);
	}
}

static void
diffs_show_their_surroundings(UNUSED void **state)
{
	struct change c = { "a\nb\nc\nd\ne\nf\ng\nh\n", "A\nb\nc\nd\ne\nf\ng\n",
		1, 0, 0 };
	struct strv rows = {};

	diff_rows(&rows, &c, 40);
	scoped_free char *text = seen(&rows);
	assert_string_equal(text,
	    "   1 - a\n   1 + A\n   2   b\n   3   c\n   ⋮\n   6   f\n   7   g\n"
	    "   8 - h\n");
}

static void
the_caret_moves_by_grapheme(UNUSED void **state)
{
	static const char *const graphemes[] = { "e\xcc\x81", "🇩🇪", "🇫🇷",
		"👍🏽", "👩\xe2\x80\x8d💻", "日" };
	scoped_editor struct editor e = {};

	for (size_t i = 0; i < COUNT(graphemes); i++)
		editor_splice(&e, e.at, e.at, graphemes[i]);
	for (size_t i = COUNT(graphemes); i--;) {
		size_t len = e.text.len;

		editor_key(&e, &(struct key){ .code = K_BACKSPACE });
		assert_int_equal(len - e.text.len, strlen(graphemes[i]));
	}
}

static void
vim_edits(UNUSED void **state)
{
	static const char *const cases[][2] = { { "dw", "two three\nfour" },
		{ "wcwX", "one X three\nfour" },
		{ "2xp", "eon two three\nfour" }, { "dd", "four" },
		{ "jdd", "one two three" }, { "ddp", "four\none two three" },
		{ "ddu", "one two three\nfour" },
		{ "A!", "one two three!\nfour" }, { "wD", "one \nfour" },
		{ "oX", "one two three\nX\nfour" },
		{ "$rX", "one two threX\nfour" },
		{ "eaX", "oneX two three\nfour" } };

	for (size_t i = 0; i < COUNT(cases); i++) {
		scoped_editor struct editor e = { .normal = true };

		editor_splice(&e, 0, 0, "one two three\nfour");
		e.at = 0;
		for (const char *c = cases[i][0]; *c; c++) {
			const char text[] = { *c, '\0' };
			struct key k = { .code = *c, .text = text, .len = 1 };

			(e.normal ? vim_key : editor_key)(&e, &k);
		}
		assert_string_equal(editor_text(&e), cases[i][1]);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_decode_whole_or_wait),
		cmocka_unit_test(markdown_is_laid_out),
		cmocka_unit_test(open_blocks_never_settle),
		cmocka_unit_test(diffs_are_minimal),
		cmocka_unit_test(diffs_show_their_surroundings),
		cmocka_unit_test(the_caret_moves_by_grapheme),
		cmocka_unit_test(vim_edits),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
