/* Standard, padded base64. */
#pragma once
#include "base/buf.h"

void base64_encode(struct buf *out, struct str bytes);
/* Appends the bytes. White space is ignored. On malformed text returns false, and some may have been appended. */
bool base64_decode(struct buf *out, struct str text);
