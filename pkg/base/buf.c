#include "base/buf.h"

#include <stdio.h>
#include <stdlib.h>

void buf_reserve(struct buf *buf, size_t extra) {
    if (buf->ptr && buf->len + extra < buf->cap) return;
    buf->cap = MAX(MAX(buf->cap * 2, (size_t)128), buf->len + extra + 1);
    buf->ptr =
        buf->is_on_stack ? memcpy(heap_resize(NULL, buf->cap), buf->ptr, buf->len) : heap_resize(buf->ptr, buf->cap);
    buf->is_on_stack = false;
    buf->ptr[buf->len] = 0;
}

void buf_add(struct buf *buf, const void *bytes, size_t len) {
    buf_reserve(buf, len);
    if (len) memcpy(buf->ptr + buf->len, bytes, len);
    buf->len += len;
    buf->ptr[buf->len] = 0;
}

void buf_add_char(struct buf *buf, char c) {
    buf_reserve(buf, 1);
    buf->ptr[buf->len++] = c;
    buf->ptr[buf->len] = 0;
}

void buf_separate(struct buf *buf, const char *separator) {
    if (buf->len) buf_add_text(buf, separator);
}

void buf_vprintf(struct buf *buf, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    buf_reserve(buf, 64);
    int printed = vsnprintf(buf->ptr + buf->len, buf->cap - buf->len, format, args);
    size_t len = printed < 0 ? 0 : (size_t)printed;
    if (buf->len + len >= buf->cap) {
        buf_reserve(buf, len);
        vsnprintf(buf->ptr + buf->len, len + 1, format, again);
    }
    va_end(again);
    buf->len += len;
}

void buf_printf(struct buf *buf, const char *format, ...) { BUF_ADD_FORMATTED(buf, format); }

void buf_truncate(struct buf *buf, size_t len) {
    if (len >= buf->len) return;
    buf->len = len;
    buf->ptr[len] = 0;
}

void buf_drop_front(struct buf *buf, size_t len) {
    if (!len) return;
    memmove(buf->ptr, buf->ptr + len, buf->len - len);
    buf_truncate(buf, buf->len - len);
}

void buf_release(struct buf *buf) {
    if (!buf->is_on_stack) free(buf->ptr);
    *buf = (struct buf){0};
}

struct short_text short_printf(const char *format, ...) {
    struct short_text result;
    va_list args;
    va_start(args, format);
    vsnprintf(result.text, sizeof result.text, format, args);
    va_end(args);
    return result;
}
