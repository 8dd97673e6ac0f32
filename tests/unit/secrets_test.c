/*
 * secrets_test.c - masking, and the redaction of each configuration format.
 *
 * Runs in:   tests.
 * Distrusts: nobody.
 */

#include "lib/credential.h"
#include "lib/secret.h"
#include "tests/unit/unit.h"
#include "toolexec/secrets/redact.h"
#include "toolexec/secrets/secret_file.h"

#define TOKEN "Zq7dummy81token5"
#define scoped_masks __attribute__((cleanup(mask_set_free)))

struct redaction_case {
	redact_fn *redact;
	const char *input, *expected;
};

static const struct redaction_case cases[] = {
	{ redact_assignments,
	    "registry = https://u:" TOKEN "@example.com/\n"
	    "  //example.com/:_AuthToken\xc2\xa0= \"" TOKEN "\"  \r"
	    "//b.example.com/:_authToken=${NPM_TOKEN}\nalways-auth=true\n",
	    "registry = https://example.com/\n"
	    "//b.example.com/:_authToken=${NPM_TOKEN}\nalways-auth=true\n" },
	{ redact_assignments, "; _auth = " TOKEN "\nfund\n", "fund\n" },
	{ redact_yarnrc,
	    "\"//example.com/:_authToken\" \"" TOKEN "\"\na \"b c\"\n",
	    "a \"b c\"\n" },
	{ redact_properties,
	    "repo.password : one\\\n  " TOKEN "\nurl=https\\://u\\:" TOKEN
	    "@example.com\n"
	    "maps k3Jd9Xq2" TOKEN "\norg.gradle.jvmargs=-Xmx2g \\\n -Da=b\n",
	    "url=https://example.com\norg.gradle.jvmargs=-Xmx2g -Da=b\n" },
	{ redact_pip,
	    "[global]\nTimeout: 1\nextra_index_url =\n  https://" TOKEN
	    "x@example.com\n"
	    "[install]\nuser = no\n[global]\ntimeout = 2\n",
	    "[global]\nextra-index-url = \n\thttps://example.com\ntimeout = 2\n"
	    "[install]\nuser = no\n" },
	{ redact_git,
	    "[HTTP \"https://example.com\"] ExtraHeader = \"Authorization: "
	    "\"\\\n"
	    "Bearer " TOKEN
	    "\n[alias]\n\tkey = log  -u ; note\n\tb = \"a;\\tb \"\n"
	    "[credential]\nhelper = \"!f() { echo password=" TOKEN "; }; f\"\n",
	    "[http \"https://example.com\"]\n[alias]\n\tkey = \"log  -u\"\n"
	    "\tb = \"a;\tb \"\n[credential]\n"
	    "\thelper = \"!f() { echo password=; }; f\"\n" },
	{ redact_git,
	    "[http]\nextraheader = X-Corp: " TOKEN
	    "\nextraheader = Accept: a/b\n",
	    "[http]\n\textraheader = \"Accept: a/b\"\n" },
	{ redact_xml,
	    "<s><Password >\n<![CDATA[" TOKEN
	    "]]></Password><!-- a --><id>a&amp;b</id>"
	    "<name>Private-Token</name> <value>" TOKEN "</value>"
	    "<passphrase>${env.P}</passphrase></s>",
	    "<s><Password "
	    "></Password><id>a&amp;b</id><name>Private-Token</name> "
	    "<value></value><passphrase>${env.P}</passphrase></s>" },
	{ redact_xml, "<s><!-- <password>" TOKEN "</password> --></s>",
	    "<s></s>" },
	{ redact_script,
	    "url 'https://example.com' // it's\npassword = \"" TOKEN "\"\n"
	    "setProperty(\"apiToken\", '''" TOKEN
	    "'''); password System.getenv(\"PW\")",
	    "url 'https://example.com'  \npassword = \"\"\n"
	    "setProperty(\"apiToken\", ''''''); password "
	    "System.getenv(\"PW\")" },
	{ redact_script,
	    "token = getenv(\"A_TOKEN\")\nurl "
	    "\"https://example.com\"\npassword '" TOKEN "'",
	    "token = getenv(\"A_TOKEN\")\nurl "
	    "\"https://example.com\"\npassword ''" },
	{ redact_toml,
	    "a = [1, 2.5, true]\n[registry]\ntoken = '" TOKEN "'\n"
	    "credential-provider = 'cargo:token'\n[env]\nA_KEY.value = '" TOKEN
	    "'\n",
	    "\"a\" = [1, 2.5, true]\n\"registry\" = {\"credential-provider\" = "
	    "\"cargo:token\"}\n\"env\" = {\"A_KEY\" = {}}\n" },
	{ redact_yaml,
	    "npmScopes:\n  a:\n    npmAuthIdent: u:" TOKEN
	    "\n    npmAlwaysAuth: true\n",
	    "npmScopes:\n  a:\n    npmAuthIdent: \"\"\n    npmAlwaysAuth: "
	    "true\n" },
};

static char *
mask_text(struct mask_set *set, const char *text, unsigned flags)
{
	struct buf copy = {};

	buf_puts(&copy, text);
	mask_apply(set, &copy, flags);
	return buf_take(&copy);
}

static void
append_random(struct buf *out, const char *alphabet, size_t length)
{
	while (length--)
		buf_putc(out, alphabet[random_below(strlen(alphabet))]);
}

TEST(redaction_removes_secrets_and_is_idempotent)
{
	for (size_t i = 0; i < COUNT(cases); i++) {
		scoped_masks struct mask_set found = {};
		scoped_redaction struct redaction first = { .found = &found };
		scoped_redaction struct redaction second = {};

		assert_true(cases[i].redact(&first, cases[i].input));
		assert_string_equal(buf_str(&first.out), cases[i].expected);
		assert_true(first.has_secret);
		assert_true(found.entry_count > 0);
		assert_true(cases[i].redact(&second, cases[i].expected));
		assert_string_equal(buf_str(&second.out), cases[i].expected);
		assert_false(second.has_secret);
	}
}

TEST(malformed_files_are_refused)
{
	static const struct redaction_case malformed[] = {
		{ redact_git, "[a]\nb = \"open" }, { redact_git, "[a \"b]" },
		{ redact_git, "[a]\nb = \\x" }, { redact_pip, "a = b" },
		{ redact_xml, "<a><!-- b" }, { redact_toml, "[a" },
		{ redact_yaml, "a: [" }
	};

	for (size_t i = 0; i < COUNT(malformed); i++) {
		scoped_redaction struct redaction r = {};

		assert_false(malformed[i].redact(&r, malformed[i].input));
	}
}

TEST(values_without_credentials_are_unchanged)
{
	static const char *const values[] = { "ssh://git@example.com/a",
		"https://ann@example.com", "git@example.com:a/b",
		"http://example.com:8080/@scope/a", "http://[::1]/a@b",
		"https://example.com,mailto:a@example.com",
		"https://u:${PASSWORD}@example.com",
		"-Dkey_file=/etc/a -Duse_token=false" };

	for (size_t i = 0; i < COUNT(values); i++)
		assert_made(
		    credential_redact("url", values[i], NULL), values[i]);
}

TEST(secrets_inside_build_options_are_removed)
{
	static const char *const pairs[][2] = {
		{ "-Dproject.repoPass=gr4dlePw -Dbypass=cache",
		    "-Dproject.repoPass= -Dbypass=cache" },
		{ "-O2 -DAPI_KEY=\\\"k9value\\\" -g",
		    "-O2 -DAPI_KEY=\\\"\\\" -g" },
		{ "sshpass -p sshpw99x ssh", "sshpass -p  ssh" }
	};

	for (size_t i = 0; i < COUNT(pairs); i++)
		assert_made(
		    credential_strip("FLAGS", pairs[i][0], NULL), pairs[i][1]);
}

TEST(url_passwords_of_any_characters_are_removed)
{
	for (int i = 0; i < 2000; i++) {
		scoped_buf struct buf url = {};

		buf_puts(&url, "https://user:p");
		append_random(&url, i % 2 ? "aZ9%!$&()*+,;=:#?@" : "aZ9+=/",
		    random_below(20));
		buf_puts(&url, "@example.com/a");
		assert_made(credential_strip("url", url.data, NULL),
		    "https://example.com/a");
	}
}

TEST(dotenv_spellings_are_all_found)
{
	static const char *const files[] = { "A_KEY=" TOKEN, "DBPASS=" TOKEN,
		"export\tA_KEY = '" TOKEN "' # note\r\n",
		"# a_key=\"" TOKEN "\"", "A_KEY: " TOKEN "  ",
		"B=\"open\nA_KEY=" TOKEN, "A_KEY=\"first line\n" TOKEN "\"",
		"URL=redis://:" TOKEN "@db", "A=1 # was token=" TOKEN,
		"DB=Server=a;Password=" TOKEN ";B=c" };

	for (size_t i = 0; i < COUNT(files); i++) {
		scoped_masks struct mask_set found = {};

		secret_file_parse(".env", files[i], &found);
		scoped_free char *masked = mask_text(&found, "<" TOKEN ">", 0);
		assert_true(str_starts(masked, "<[masked secret "));
		assert_true(str_ends(masked, "]>"));
	}
}

TEST(ordinary_word_is_masked_only_after_its_name)
{
	scoped_masks struct mask_set set = {};

	mask_add(&set, (struct mask_value){ "PIN", "1234", "PIN=" });
	assert_made(mask_text(&set, "1234 PIN=12345 PIN=1234\n", 0),
	    "1234 PIN=12345 PIN=[masked secret PIN]\n");
}

/* Values from a two-letter alphabet overlap and share anchors. */
TEST(no_value_survives_in_random_text)
{
	for (int round = 0; round < 500; round++) {
		scoped_masks struct mask_set set = {};
		scoped_strv struct strv values = {};
		scoped_buf struct buf text = {};

		for (int i = 0; i < 4; i++) {
			struct buf value = {};

			buf_putc(&value, '7');
			append_random(&value, "7Q", 12 + random_below(40));
			mask_add(&set, (struct mask_value){ "n", value.data });
			strv_push(&values, buf_take(&value));
		}
		for (int i = 0; i < 10; i++) {
			append_random(&text, "7Q.", random_below(8));
			buf_puts(&text, values.at[random_below(values.count)]);
		}
		scoped_free char *masked = mask_text(&set, text.data, 0);
		strv_each (value, &values)
			assert_null(strstr(masked, value));
	}
}

TEST(value_split_between_pages_is_masked_on_both)
{
	for (int round = 0; round < 500; round++) {
		scoped_masks struct mask_set set = {};
		scoped_buf struct buf value = {};

		buf_puts(&value, "Q7");
		append_random(
		    &value, "ABCDEFGHJKLMNP0123456789", 8 + random_below(80));
		mask_add(&set, (struct mask_value){ "n", value.data });
		size_t cut = 4 + random_below(value.len - 7);
		scoped_free char *first =
		    xformat("a %.*s\n[Cut: ", (int)cut, value.data);
		scoped_free char *second = xformat("%s b", value.data + cut);
		assert_made(
		    mask_text(&set, first, 0), "a [masked secret n]\n[Cut: ");
		assert_made(
		    mask_text(&set, second, MASK_PAGED), "[masked secret n] b");
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(redaction_removes_secrets_and_is_idempotent),
		cmocka_unit_test(malformed_files_are_refused),
		cmocka_unit_test(values_without_credentials_are_unchanged),
		cmocka_unit_test(secrets_inside_build_options_are_removed),
		cmocka_unit_test(url_passwords_of_any_characters_are_removed),
		cmocka_unit_test(dotenv_spellings_are_all_found),
		cmocka_unit_test(ordinary_word_is_masked_only_after_its_name),
		cmocka_unit_test(no_value_survives_in_random_text),
		cmocka_unit_test(value_split_between_pages_is_masked_on_both),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
