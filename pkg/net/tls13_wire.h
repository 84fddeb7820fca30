/* The numbers and vectors of TLS's messages (RFC 8446, 3). */
#pragma once
#include "base/buf.h"

/* A read past the end gives zero or nothing, and marks the reader, so a message is checked once, at its end. */
struct wire_reader {
    struct str rest;
    bool overran;
};
struct str wire_bytes(struct wire_reader *reader, size_t len);
uint32_t wire_number(struct wire_reader *reader, size_t width);
/* The content of a vector whose length takes `width` bytes. */
struct str wire_vector(struct wire_reader *reader, size_t width);
static inline bool wire_is_done(const struct wire_reader *reader) { return !reader->overran && !reader->rest.len; }

void wire_add_number(struct buf *out, uint32_t number, size_t width);
void wire_add_vector(struct buf *out, struct str content, size_t width);

/* A vector whose length is filled in at its end. */
struct wire_mark {
    size_t at, width;
};
struct wire_mark wire_begin(struct buf *out, size_t width);
void wire_end(struct buf *out, struct wire_mark mark);
