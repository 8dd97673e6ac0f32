/*
 * secrets_fuzz.c - the redactors, the .env parser and masking.
 *
 * Runs in:   the fuzzer.
 * Distrusts: its input.
 */

#include "tests/fuzz/fuzz.h"
#include "toolexec/secrets/redact.h"
#include "toolexec/secrets/secret_file.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static redact_fn *const redactors[] = { redact_assignments,
		redact_yarnrc, redact_properties, redact_pip, redact_git,
		redact_xml, redact_script, redact_toml, redact_yaml };
	scoped_buf struct buf text = {};
	struct mask_set found = {};

	buf_add(&text, data, size);
	if (redact_decode(&text) < 0)
		return 0;
	for (size_t i = 0; i < COUNT(redactors); i++) {
		scoped_redaction struct redaction first = { .found = &found };
		scoped_redaction struct redaction second = {};

		/* The copy of a git config that parses must parse too. */
		if (redactors[i](&first, buf_str(&text)) &&
		    redactors[i] == redact_git)
			must(redact_git(&second, buf_str(&first.out)));
	}
	secret_file_parse(".env", buf_str(&text), &found);
	secret_file_parse("a.pem", buf_str(&text), &found);
	secret_file_parse("key.json", buf_str(&text), &found);
	mask_apply(&found, &text, MASK_PAGED);
	mask_set_free(&found);
	return 0;
}
