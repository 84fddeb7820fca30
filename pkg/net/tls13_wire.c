#include "net/tls13_wire.h"

struct str wire_bytes(struct wire_reader *reader, size_t len) {
    if (len > reader->rest.len) {
        *reader = (struct wire_reader){.rest = str_of(""), .overran = true};
        return reader->rest;
    }
    struct str taken = {.ptr = reader->rest.ptr, .len = len};
    reader->rest = (struct str){.ptr = taken.ptr + len, .len = reader->rest.len - len};
    return taken;
}

uint32_t wire_number(struct wire_reader *reader, size_t width) {
    struct str bytes = wire_bytes(reader, width);
    uint32_t number = 0;
    for (size_t i = 0; i < bytes.len; i++) number = number << 8 | (unsigned char)bytes.ptr[i];
    return number;
}

struct str wire_vector(struct wire_reader *reader, size_t width) {
    return wire_bytes(reader, wire_number(reader, width));
}

void wire_add_number(struct buf *out, uint32_t number, size_t width) {
    while (width--) buf_add_char(out, (char)(number >> 8 * width));
}

void wire_add_vector(struct buf *out, struct str content, size_t width) {
    wire_add_number(out, (uint32_t)content.len, width);
    buf_add_str(out, content);
}

struct wire_mark wire_begin(struct buf *out, size_t width) {
    wire_add_number(out, 0, width);
    return (struct wire_mark){.at = out->len, .width = width};
}

void wire_end(struct buf *out, struct wire_mark mark) {
    for (size_t i = 0; i < mark.width; i++) out->ptr[mark.at - 1 - i] = (char)((out->len - mark.at) >> 8 * i);
}
