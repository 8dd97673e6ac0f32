/*
 * trees.c - redact TOML and YAML.
 *
 * Runs in:   secrets.
 * Distrusts: the file.
 */

#include <yaml.h>

#include "lib/toml.h"
#include "toolexec/secrets/redact.h"

static void write_toml_members(struct redaction *r, const cJSON *parent,
    const char *name, const char *separator);

/* Returns false, having written nothing, if the value is a secret. */
static bool
write_toml_value(struct redaction *r, const cJSON *value, const char *name)
{
	if (cJSON_IsObject(value) || cJSON_IsArray(value)) {
		buf_putc(&r->out, cJSON_IsObject(value) ? '{' : '[');
		write_toml_members(r, value, name, ", ");
		buf_putc(&r->out, cJSON_IsObject(value) ? '}' : ']');
		return true;
	}
	if (!value->valuestring) {
		json_write(&r->out, value);
		return true;
	}
	scoped_free char *redacted = redact_value(r, name, value->valuestring);
	if (redacted && toml_kind(value) != TOML_OTHER)
		buf_puts(&r->out, redacted);
	else if (redacted)
		json_quote(&r->out, redacted, strlen(redacted));
	return redacted != NULL;
}

static void
write_toml_members(struct redaction *r, const cJSON *parent, const char *name,
    const char *separator)
{
	size_t start = r->out.len;

	json_each (member, parent) {
		size_t before = r->out.len;
		const char *key =
		    cJSON_IsObject(parent) ? member->string : NULL;

		buf_puts(&r->out, before > start ? separator : "");
		if (key) {
			scoped_free char *stripped = redact_value(r, "", key);

			json_quote(
			    &r->out, stripped, stripped ? strlen(stripped) : 0);
			buf_puts(&r->out, " = ");
		}
		/* Cargo's [env] has NAME = { value = "..." }. */
		if (!write_toml_value(
		        r, member, key && !str_eq(key, "value") ? key : name))
			buf_cut(&r->out, before);
	}
}

static void
redact_hash_comments(struct redaction *r, const char *text)
{
	while ((text = strchr(text, '#'))) {
		size_t length = strcspn(text, "\n");

		redact_comment(r, text, length);
		text += length;
	}
}

bool
redact_toml(struct redaction *r, const char *text)
{
	scoped_free char *err = NULL;
	scoped_json cJSON *tree = toml_parse(text, strlen(text), "", &err);

	redact_hash_comments(r, text);
	write_toml_members(r, tree, "", "\n");
	buf_putc(&r->out, '\n');
	return tree != NULL;
}

static int
append_yaml(void *out, unsigned char *data, size_t size)
{
	buf_add(out, data, size);
	return 1;
}

static void
redact_yaml_scalar(struct redaction *r, yaml_node_t *node, const char *name)
{
	if (node->type != YAML_SCALAR_NODE)
		return;
	scoped_free char *redacted =
	    redact_value(r, name, (char *)node->data.scalar.value);
	const char *text = redacted ? redacted : "";

	/* Redaction never makes a value longer. */
	node->data.scalar.length = strlen(text);
	memcpy(node->data.scalar.value, text, strlen(text) + 1);
	if (!redacted)
		node->data.scalar.style = YAML_DOUBLE_QUOTED_SCALAR_STYLE;
}

static void
redact_yaml_document(struct redaction *r, yaml_document_t *document)
{
	for (yaml_node_t *node = document->nodes.start;
	    node < document->nodes.top; node++) {
		redact_yaml_scalar(r, node, "");
		if (node->type != YAML_MAPPING_NODE)
			continue;
		for (yaml_node_pair_t *pair = node->data.mapping.pairs.start;
		    pair < node->data.mapping.pairs.top; pair++) {
			const yaml_node_t *key =
			    yaml_document_get_node(document, pair->key);

			if (key->type == YAML_SCALAR_NODE)
				redact_yaml_scalar(r,
				    yaml_document_get_node(
				        document, pair->value),
				    (char *)key->data.scalar.value);
		}
	}
}

bool
redact_yaml(struct redaction *r, const char *text)
{
	yaml_parser_t parser;
	yaml_emitter_t emitter;
	yaml_document_t document;

	if (!yaml_parser_initialize(&parser) ||
	    !yaml_emitter_initialize(&emitter))
		die("out of memory");
	redact_hash_comments(r, text);
	yaml_parser_set_input_string(
	    &parser, (const unsigned char *)text, strlen(text));
	yaml_emitter_set_output(&emitter, append_yaml, &r->out);
	yaml_emitter_set_width(&emitter, -1);
	bool parsed = yaml_parser_load(&parser, &document);
	if (parsed) {
		redact_yaml_document(r, &document);
		/* This frees the document. */
		parsed = yaml_emitter_dump(&emitter, &document) &&
		    yaml_emitter_flush(&emitter);
	}
	yaml_emitter_delete(&emitter);
	yaml_parser_delete(&parser);
	return parsed;
}
