/* Parses the elements of one big array as their bytes arrive, so that a list is never in memory whole. */
#pragma once
#include "json/json.h"

/* The item is valid during the call only. Returning false, with err filled, stops the parse. */
typedef bool json_visitor(void *context, const struct json *item, struct error *err);

struct json_splitter {
    /* The array's key, and how many objects enclose it: {"items", 1}, or {"result", 2} for data.result. */
    const char *key;
    int key_depth;
    json_visitor *visit;
    void *context;

    /* Private; start with zeros. */
    struct buf outer, item;
    struct arena arena;
    int depth;
    bool in_array, in_string, escaped, item_due;
};

/* Takes the next bytes, cut anywhere. Each item, and the rest of the document, is limited to JSON_MAX_BYTES. */
bool json_splitter_feed(struct json_splitter *splitter, struct str bytes, struct error *err);
/* The rest of the document, with the array empty, or NULL if it is malformed or cut short. */
const struct json *json_splitter_finish(struct json_splitter *splitter, struct arena *arena, struct error *err);
/* Frees the buffers. The splitter can then take another document. */
void json_splitter_release(struct json_splitter *splitter);
