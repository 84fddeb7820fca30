#include "base/error.h"

#include <stdio.h>

#include "base/buf.h"

/* Releases the text. A long one is cut between characters. */
static bool store(struct error *err, struct buf *text) {
    size_t len = MIN(text->len, sizeof err->message - 1);
    while (len && len < text->len && (text->ptr[len] & 0xC0) == 0x80) len--;
    snprintf(err->message, len + 1, "%s", buf_text(text));
    buf_release(text);
    return false;
}

bool error_fill(struct error *err, enum error_kind kind, const char *format, ...) {
    struct buf text = {0};
    BUF_ADD_FORMATTED(&text, format);
    err->kind = kind;
    err->http_status = 0;
    err->api_missing = false;
    return store(err, &text);
}

bool error_prefix(struct error *err, const char *format, ...) {
    struct buf text = {0};
    BUF_ADD_FORMATTED(&text, format);
    buf_printf(&text, ": %s", err->message);
    return store(err, &text);
}

bool error_suffix(struct error *err, const char *format, ...) {
    struct buf text = {0};
    buf_printf(&text, "%s; ", err->message);
    BUF_ADD_FORMATTED(&text, format);
    return store(err, &text);
}
