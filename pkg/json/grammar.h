/* jsmn accepts malformed JSON, so this checks the grammar of RFC 8259 before jsmn sees the text. */
#pragma once
#include "base/error.h"
#include "base/str.h"

/* The text must be followed by a NUL. Counts the tokens that jsmn will need, and how many of them are keys. */
bool json_check(struct str text, size_t *tokens, size_t *keys, struct error *err);

/* Reads the \uXXXX escape, or surrogate pair of them, at `at`. Returns its length, or 0 if it is malformed. */
size_t json_unicode_escape(const char *at, uint32_t *code_point);
