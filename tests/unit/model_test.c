/*
 * model_test.c - stream decoding at every byte, and schemas.
 *
 * Runs in:   tests.
 * Distrusts: nobody.
 */

#include "tests/unit/unit.h"

#include "agentd/api/api.h"
#include "agentd/schema.h"
#include "lib/loose.h"

/* In these texts ' stands for ", and | ends an event. */
static const struct {
	const struct api *api;
	const char *events;
} streams[] = {
	{ &chat_api,
	    "{'choices':[{'delta':{'reasoning':'hm','content':'h\xc3\xa9'}}]}|"
	    "{'choices':[{'delta':{'tool_calls':[{'function':{'name':'f',"
	    "'arguments':'{'}}]}}]}|"
	    "{'choices':[{'delta':{'tool_calls':[{'function':"
	    "{'arguments':'}'}}]},'finish_reason':'stop'}]}|[DONE]|" },
	{ &responses_api,
	    "{'type':'response.reasoning_text.delta','delta':'hm'}|"
	    "{'type':'response.output_text.delta','delta':'h\xc3\xa9'}|"
	    "{'type':'response.completed','response':{'output':[{'type':"
	    "'message','content':[{'text':'h\xc3\xa9'}]},{'type':"
	    "'function_call','name':'f','arguments':'{}'}]}}|" },
	{ &messages_api,
	    "{'type':'content_block_start','content_block':{'type':'thinking',"
	    "'thinking':'hm'}}|"
	    "{'type':'content_block_delta','delta':{'type':'text_delta',"
	    "'text':'h\xc3\xa9'}}|"
	    "{'type':'content_block_start','index':2,'content_block':"
	    "{'type':'tool_use','name':'f','input':{}}}|"
	    "{'type':'content_block_delta','index':2,'delta':"
	    "{'partial_json':'{}'}}|"
	    "{'type':'message_delta','delta':{'stop_reason':'tool_use'}}|"
	    "{'type':'message_stop'}|" },
};

static char *
spelled(const char *text, const char *line_end)
{
	struct buf out = {};

	for (const char *c = text; *c; c++) {
		if (line_end && (c == text || c[-1] == '|'))
			buf_printf(&out, ": ping%sdata: ", line_end);
		if (line_end && *c == '|')
			buf_printf(&out, "%s%s", line_end, line_end);
		else
			buf_putc(&out, (char)(*c == '\'' ? '"' : *c));
	}
	return buf_take(&out);
}

static void
assert_whole(const struct reply *r)
{
	assert_string_equal(buf_str(&r->text), "h\xc3\xa9");
	assert_string_equal(buf_str(&r->thought), "hm");
	assert_int_equal(r->call_count, 1);
	assert_string_equal(buf_str(&r->calls[0].arguments), "{}");
}

static void
try_cuts(const struct api *api, const char *body)
{
	size_t len = strlen(body);

	for (size_t at = 0; at <= len; at++) {
		struct reply *split = reply_new(api), *cut = reply_new(api);

		assert_true(reply_feed(split, body, at));
		assert_true(reply_feed(split, body + at, len - at));
		assert_true(split->ended);
		assert_whole(split);
		/* A cut is never a lasting error, and never passes for an end.
		 */
		reply_feed(cut, body, at);
		reply_finish(cut);
		assert_null(cut->error);
		if (cut->ended || cut->stop)
			assert_whole(cut);
		reply_free(&split);
		reply_free(&cut);
	}
}

TEST(a_stream_may_be_split_or_cut_at_any_byte)
{
	static const char *const ends[] = { "\n", "\r\n", "\r" };

	for (size_t i = 0; i < COUNT(streams) * COUNT(ends); i++) {
		scoped_free char *body = spelled(
		    streams[i / COUNT(ends)].events, ends[i % COUNT(ends)]);

		try_cuts(streams[i / COUNT(ends)].api, body);
	}
}

static cJSON *
value(const char *text)
{
	scoped_free char *json = spelled(text, NULL);
	cJSON *parsed = cJSON_Parse(json);

	assert_non_null(parsed);
	return parsed;
}

TEST(each_keyword_accepts_and_refuses)
{
	static const char *const rows[][3] = {
		{ "{'type':['integer','null']}", "1.0", "1.5" },
		{ "{'enum':[{'a':1},2]}", "{'a':1}", "{'a':2}" },
		{ "{'exclusiveMinimum':1,'maximum':2}", "2", "1" },
		{ "{'multipleOf':0.1}", "0.3", "0.35" },
		{ "{'maxLength':1}", "'\xc3\xa9'", "'ab'" },
		{ "{'pattern':'^(?:\\\\d|[\\\\-x])+\\\\.$'}", "'1-x.'",
		    "'d.'" },
		{ "{'prefixItems':[{'const':1}],'items':false}", "[1]",
		    "[1,1]" },
		{ "{'uniqueItems':true}", "[1,2]", "[[1],[1]]" },
		{ "{'contains':{'const':1},'minContains':2}", "[1,1]",
		    "[1,2]" },
		{ "{'pattern':'^[а-я]{2}.é+?$'}", "'да語é'", "'да語'" },
		{ "{'pattern':'^[^é]$'}", "'è'", "'é'" },
		{ "{'patternProperties':{'^x':{}},'additionalProperties':"
		  "false}",
		    "{'xa':1}", "{'ax':1}" },
		{ "{'dependentRequired':{'a':['b']}}", "{'b':1}", "{'a':1}" },
		{ "{'oneOf':[{'minimum':1},{'maximum':2}]}", "3", "2" },
		{ "{'if':{'const':1},'else':{'not':{'const':2}}}", "1", "2" },
		{ "{'$defs':{'a/b':{'type':'array','items':{'$ref':'#'}}},"
		  "'$ref':'#/$defs/a~1b'}",
		    "[[[]]]", "[[1]]" },
		{ "{'anyOf':[{'type':'null'},{'not':{'$ref':'#'}}],'const':2}",
		    NULL, "2" },
	};

	for (size_t i = 0; i < COUNT(rows); i++) {
		scoped_json cJSON *schema = value(rows[i][0]);
		scoped_json cJSON *good = rows[i][1] ? value(rows[i][1]) : NULL;
		scoped_json cJSON *bad = value(rows[i][2]);
		scoped_free char *why = NULL;

		assert_int_equal(schema_usable(schema, &why), 0);
		assert_true(!good || schema_check(schema, good, &why) == 0);
		assert_true(schema_check(schema, bad, &why) < 0);
	}
}

TEST(what_cannot_be_checked_is_refused)
{
	static const char *const schemas[] = {
		"{'items':{'$ref':'other.json'}}",
		"{'properties':{'a':{'pattern':'(?=a)'}}}",
		"{'properties':{'a':'string'}}", "{'type':['null','String']}",
		"{'required':'a'}",
		"{'allOf':[{'unevaluatedProperties':false}]}", "{'minimum':'1'}"
	};

	for (size_t i = 0; i < COUNT(schemas); i++) {
		scoped_json cJSON *schema = value(schemas[i]);
		scoped_free char *why = NULL;

		assert_true(schema_usable(schema, &why) < 0);
	}
}

/* Each _ becomes a value, right or wrong, and sometimes a byte is lost. */
static void
vary(const char *shape, struct buf *out)
{
	static const char *const values[] = { "'a'", "'a'", "'ab'", "''", "1",
		"12", "'\\''", "'\\\\'", "'1,\\n'", "'\\u0000\\ud83d'",
		"-1.5e3", "1e", "null", "[2]", "'a','k':'b'", "\xef\xbb\xbf'a'",
		" 1", "'", "" };
	scoped_buf struct buf text = {};

	for (const char *c = shape; *c; c++)
		if (*c == '_')
			buf_puts(&text,
			    values[random_below(
			        random_below(4) ? 4 : COUNT(values))]);
		else if (*c == '#')
			buf_printf(&text, "%zu", random_below(14));
		else if (random_below(1000))
			buf_putc(&text, *c);
	scoped_free char *json = spelled(buf_str(&text), NULL);
	buf_puts(out, json);
}

TEST(an_event_means_the_same_whatever_came_before)
{
	static const char *const shapes[] = {
		"{'id':'c-1','n':#,'c':[{'i':0,'d':{'t':_},'f':null}],'o':_}",
		"{ 'k\\'1' : [ true, {}, _, [], -2e1, # ] , 'k\\'1' : _ } 5",
		"[#,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,"
		"1,"
		"_,1,_]",
		"_",
	};
	struct stencil s = {};
	size_t reused = 0;

	for (size_t i = 0; i < 40000; i++) {
		scoped_buf struct buf text = {}, copy = {};

		vary(shapes[i / 100 % COUNT(shapes)], &text);
		buf_add(&copy, text.data, text.len);
		scoped_json cJSON *whole = loose_parse(copy.data, copy.len);
		scoped_free char *expected = json_print(whole);
		const cJSON *got = stencil_parse(&s, text.data, text.len);
		assert_true(!got == !whole);
		assert_made(json_print(got), expected);
		reused += s.text.len && !str_eq(s.text.data, text.data);
	}
	assert_true(reused > 10000);
	stencil_free(&s);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stream_may_be_split_or_cut_at_any_byte),
		cmocka_unit_test(an_event_means_the_same_whatever_came_before),
		cmocka_unit_test(each_keyword_accepts_and_refuses),
		cmocka_unit_test(what_cannot_be_checked_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
