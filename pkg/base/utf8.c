#include "base/utf8.h"

#include "base/buf.h"

static size_t decode(struct str text, uint32_t *code_point) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text.ptr;
    if (!text.len) return 0;
    *code_point = bytes[0];
    if (bytes[0] < 0x80) return 1;
    size_t len = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4 || len > text.len) return 0;
    *code_point &= 0x7FU >> len;
    for (size_t i = 1; i < len; i++) {
        if ((bytes[i] & 0xC0) != 0x80) return 0;
        *code_point = *code_point << 6 | (bytes[i] & 0x3F);
    }
    bool is_surrogate = *code_point >= 0xD800 && *code_point <= 0xDFFF;
    return *code_point < smallest[len] || *code_point > 0x10FFFF || is_surrogate ? 0 : len;
}

size_t utf8_char_len(struct str text) {
    uint32_t code_point;
    return decode(text, &code_point);
}

size_t utf8_encode(uint32_t code_point, char *out) {
    size_t len = code_point < 0x80 ? 1 : code_point < 0x800 ? 2 : code_point < 0x10000 ? 3 : 4;
    for (size_t i = len - 1; i > 0; i--, code_point >>= 6) out[i] = (char)(0x80 | (code_point & 0x3F));
    out[0] = (char)(len == 1 ? code_point : 0xFF00U >> len | code_point);
    return len;
}

/* These reorder the text around them, so that a name could pass for another or garble its line. */
static bool changes_direction(uint32_t c) {
    return c == 0x061C || c == 0x200E || c == 0x200F || (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

/* Controls, and what YAML takes for a line break or refuses: server-side apply reads JSON as YAML. */
static bool needs_escape(uint32_t c) {
    return c < ' ' || (c >= 0x7F && c < 0xA0) || c == 0x2028 || c == 0x2029 || c == 0xFEFF || c == 0xFFFE ||
           c == 0xFFFF || changes_direction(c);
}

void buf_add_printable(struct buf *buf, struct str text) {
    while (text.len) {
        uint32_t c;
        size_t len = decode(text, &c);
        if (*text.ptr == '\n')
            buf_add_text(buf, "\\n");
        else if (!len || (len == 1 && needs_escape(c)))
            buf_printf(buf, "\\x%02x", (unsigned char)*text.ptr);
        else if (needs_escape(c))
            buf_printf(buf, "\\u%04x", c);
        else
            for (size_t i = 0; i < len; i++) buf_add_char(buf, text.ptr[i]);
        len += !len;
        text = (struct str){text.ptr + len, text.len - len};
    }
}

void buf_add_quoted(struct buf *buf, struct str text) {
    buf_add_char(buf, '"');
    while (text.len) {
        uint32_t c;
        size_t len = decode(text, &c);
        if (!len) {
            buf_add_text(buf, "\\ufffd");
            len = 1;
        } else if (c == '"' || c == '\\' || c == '\n') {
            buf_add_char(buf, '\\');
            buf_add_char(buf, (char)(c == '\n' ? 'n' : c));
        } else if (needs_escape(c)) {
            buf_printf(buf, "\\u%04x", c);
        } else {
            for (size_t i = 0; i < len; i++) buf_add_char(buf, text.ptr[i]);
        }
        text = (struct str){text.ptr + len, text.len - len};
    }
    buf_add_char(buf, '"');
}
