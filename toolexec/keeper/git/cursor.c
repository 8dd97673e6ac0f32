/*
 * cursor.c - bounds-checked reads of git's binary formats.
 *
 * Runs in:   keeper.
 * Distrusts: every byte.
 */

#include "toolexec/keeper/git/git.h"

const uint8_t *
cursor_get_bytes(struct cursor *cursor, size_t size)
{
	const uint8_t *bytes = cursor->at;

	cursor->failed |= size > cursor->remaining;
	if (cursor->failed)
		return NULL;
	cursor->at += size;
	cursor->remaining -= size;
	return bytes;
}

uint64_t
cursor_get_integer(struct cursor *cursor, size_t size)
{
	const uint8_t *bytes = cursor_get_bytes(cursor, size);
	uint64_t value = 0;

	for (size_t i = 0; bytes && i < size; i++)
		value = value << 8 | bytes[i];
	return value;
}

uint64_t
cursor_get_offset(struct cursor *cursor)
{
	uint64_t byte = cursor_get_integer(cursor, 1), value = byte & 0x7f;

	while (byte & 0x80) {
		byte = cursor_get_integer(cursor, 1);
		value = (value + 1) << 7 | (byte & 0x7f);
	}
	return value;
}

uint64_t
cursor_get_size(struct cursor *cursor)
{
	uint64_t byte = 0x80, value = 0;

	for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
		byte = cursor_get_integer(cursor, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}
