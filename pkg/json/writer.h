/* Writing JSON, and showing it as indented JSON or YAML. */
#pragma once
#include "json/json.h"

/* Appends a fragment of compact JSON, after a comma if one is due:
 *     json_write(&out, "{'name':%s,'items':[", name);   json_write(&out, "%d", 1);   json_write(&out, "]}");
 * In the template ' stands for ". Arguments can never break out of their value:
 *     %s, %.*s  a quoted, escaped string (NULL gives null)      %d, %ld, %zu  an integer
 *     %g        a double that reads back exactly (null if not finite)
 *     %c        true or false, as an int                        %p  a `const struct json *` (NULL gives null) */
void json_write(struct buf *out, const char *format, ...) PRINTF(2, 3);
/* The same for a whole value, which lives in the arena. */
char *json_format(struct arena *arena, const char *format, ...) PRINTF(2, 3);
/* Appends text that is JSON already, after a comma if one is due. */
void json_write_raw(struct buf *out, const char *json);
/* Appends "key":"text", unless the text is empty. */
void json_write_nonempty(struct buf *out, const char *key, const char *text);
/* Appends "key":["text",...]. */
void json_write_texts(struct buf *out, const char *key, const text_list *texts);

/* Four spaces to a level, as kubectl prints it, starting at `level`. No final newline. */
void json_render_pretty(struct buf *out, const struct json *value, int level);
/* A block-style YAML document, with its final newline. */
void json_render_yaml(struct buf *out, const struct json *value);
