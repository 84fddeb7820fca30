/* UTF-8, as far as JSON and terminals need it. */
#pragma once
#include "base/str.h"

/* The length of the well-formed character that opens the text, or 0. */
size_t utf8_char_len(struct str text);
/* Writes up to four bytes and returns how many. */
size_t utf8_encode(uint32_t code_point, char *out);
/* Adds text in double quotes with JSON's escapes, which YAML reads too. Malformed bytes become U+FFFD. */
struct buf;
void buf_add_quoted(struct buf *buf, struct str text);
