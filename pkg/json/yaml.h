/* YAML, and so JSON too, read into the JSON tree. */
#pragma once
#include "json/json.h"

#define NO_BREAK_SPACE "\xC2\xA0"

/* Values are counted with aliases expanded. */
enum { YAML_MAX_BYTES = 16 << 20, YAML_MAX_DEPTH = 64, YAML_MAX_VALUES = 500000 };

/* Reads the first document as kubectl does: UTF-8 or UTF-16, aliases, << merges, the last of duplicate keys, and
 * unquoted null, booleans (yes, no, on and off too) and numbers. A boolean's text is "true" or "false"; a number that
 * JSON could not spell (0x1F, 010) stays a string. Text with no document gives a JSON_NULL value. The tree lives in the
 * arena. Returns NULL with ERROR_INVALID and a message that starts "line N: ". */
const struct json *yaml_parse(struct arena *arena, struct str text, struct error *err);
/* For a document that failed, or is not what was expected: adds to the error the first typing mistake that YAML reads
 * as plain text, if there is one. Returns false. */
bool yaml_hint_at_slip(struct str text, struct error *err);
