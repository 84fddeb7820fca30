/* The one growable buffer. Zero is an empty buffer; once written, ptr[len] is NUL. */
#pragma once
#include <stdarg.h>

#include "base/str.h"

struct buf {
    char *ptr;
    size_t len, cap;
    bool is_on_stack;
};

/* An empty buffer that needs no allocation until it outgrows its room, for text that is built thousands of times a
 * second. It must not outlive the enclosing block, and is released like any other. */
#define BUF_ON_STACK ((struct buf){.ptr = (char[BUF_STACK_ROOM]){0}, .cap = BUF_STACK_ROOM, .is_on_stack = true})
enum { BUF_STACK_ROOM = 320 };

/* Makes room for `extra` more bytes and the NUL. */
void buf_reserve(struct buf *buf, size_t extra);
void buf_add(struct buf *buf, const void *bytes, size_t len);
void buf_add_char(struct buf *buf, char c);
static inline void buf_add_str(struct buf *buf, struct str s) { buf_add(buf, s.ptr, s.len); }
static inline void buf_add_text(struct buf *buf, const char *text) { buf_add_str(buf, str_of(text)); }
/* Adds text for a terminal or a log line: controls, changes of direction and stray bytes become escapes. */
void buf_add_printable(struct buf *buf, struct str text);
/* Adds the separator unless the buffer is empty. */
void buf_separate(struct buf *buf, const char *separator);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list args) PRINTF(2, 0);
/* In a function whose last named parameter is `format`: adds the text that its caller asked for. */
#define BUF_ADD_FORMATTED(buf, format)                                                                                 \
    do {                                                                                                               \
        va_list args;                                                                                                  \
        va_start(args, format);                                                                                        \
        buf_vprintf(buf, format, args);                                                                                \
        va_end(args);                                                                                                  \
    } while (0)
void buf_truncate(struct buf *buf, size_t len);
void buf_drop_front(struct buf *buf, size_t len);
void buf_release(struct buf *buf);
static inline const char *buf_text(const struct buf *buf) { return buf->ptr ? buf->ptr : ""; }
static inline struct str buf_str(const struct buf *buf) { return (struct str){buf_text(buf), buf->len}; }

/* A short text returned by value, valid to the end of the calling statement: printf("%s", cpu_text(250).text). */
struct short_text {
    char text[48];
};
struct short_text short_printf(const char *format, ...) PRINTF(1, 2);
