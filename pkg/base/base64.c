#include "base/base64.h"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct buf *out, struct str bytes) {
    for (size_t at = 0; at < bytes.len; at += 3) {
        size_t have = MIN(bytes.len - at, (size_t)3);
        uint32_t group = 0;
        for (size_t i = 0; i < have; i++) group |= (uint32_t)(unsigned char)bytes.ptr[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            buf_add_char(out, (char)(i <= have ? alphabet[group >> (18 - 6 * i) & 63] : '='));
    }
}

static int digit_value(char c) {
    if (c >= 'A' && c <= 'Z') return c - 'A';
    if (c >= 'a' && c <= 'z') return c - 'a' + 26;
    if (c >= '0' && c <= '9') return c - '0' + 52;
    return c == '+' ? 62 : c == '/' ? 63 : -1;
}

bool base64_decode(struct buf *out, struct str text) {
    size_t digits = 0, padding = 0;
    uint32_t bits = 0;
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        int value = digit_value(c);
        if (value >= 0 && !padding) {
            bits = bits << 6 | (uint32_t)value;
            size_t place = digits++ % 4;
            if (place) buf_add_char(out, (char)(bits >> (6 - 2 * place)));
        } else if (c == '=') {
            padding++;
        } else if (c != '\n' && c != '\r' && c != ' ' && c != '\t') {
            return false;
        }
    }
    return padding <= 2 && (digits + padding) % 4 == 0;
}
