#include "net/http_parser.h"

#include <ctype.h>
#include <stdlib.h>

enum { MAX_CHUNK_DIGITS = 15, UNTIL_CLOSED = -1 };

bool http_next_header(struct str *rest, const char *name, struct str *value) {
    struct str line, key;
    while (str_next(rest, '\n', &line)) {
        if (!str_cut(line, ':', &key, value) || !str_is_nocase(key, name)) continue;
        *value = str_trim(*value);
        return true;
    }
    *value = str_of("");
    return false;
}

struct str http_header(struct str head, const char *name) {
    struct str value;
    http_next_header(&head, name, &value);
    return value;
}

static bool header_lists(struct str head, const char *name, const char *word) {
    struct str value, item;
    while (http_next_header(&head, name, &value))
        while (str_next(&value, ',', &item))
            if (str_is_nocase(str_trim(item), word)) return true;
    return false;
}

static bool malformed(struct error *err, const char *problem) {
    return error_set(err, ERROR_INVALID, "the reply is not valid HTTP: %s", problem);
}

static struct str take(struct str *input, size_t count) {
    struct str front = {input->ptr, count};
    *input = (struct str){input->ptr + count, input->len - count};
    return front;
}

/* Moves input to `into` up to a line end, and says whether it met one. */
static bool take_line(struct str *input, struct buf *into) {
    const char *end = memchr(input->ptr, '\n', input->len);
    size_t len = end ? (size_t)(end - input->ptr) + 1 : input->len;
    buf_add_str(into, take(input, MIN(len, (size_t)HTTP_MAX_HEAD_BYTES + 1)));
    return end != NULL;
}

static bool read_length(struct http_parser *parser, struct error *err) {
    struct str rest = buf_str(&parser->head), value;
    parser->left = UNTIL_CLOSED;
    while (http_next_header(&rest, "Content-Length", &value)) {
        int64_t length;
        if (!str_to_int(value, &length) || !isdigit((unsigned char)value.ptr[0]) ||
            (parser->left != UNTIL_CLOSED && parser->left != length))
            return malformed(err, "its Content-Length is not one number");
        parser->left = length;
    }
    if (parser->left == UNTIL_CLOSED) parser->keep_alive = false;
    parser->stage = parser->left ? HTTP_BODY : HTTP_DONE;
    return true;
}

static bool end_head(struct http_parser *parser, struct error *err) {
    struct str head = buf_str(&parser->head), version, rest;
    str_cut(head, ' ', &version, &rest);
    int64_t status;
    if (version.len != strlen("HTTP/1.1") || rest.len <= 3 || !str_to_int((struct str){rest.ptr, 3}, &status) ||
        status < HTTP_CONTINUE || !isspace((unsigned char)rest.ptr[3]))
        return malformed(err, "it has no status code");
    if (status < HTTP_OK) {
        parser->skipped += parser->head.len;
        buf_truncate(&parser->head, parser->line_start = 0);
        return true;
    }
    parser->status = (int)status;
    parser->keep_alive = str_is(version, "HTTP/1.0") ? header_lists(head, "Connection", "keep-alive")
                                                     : !header_lists(head, "Connection", "close");
    struct str coding = http_header(head, "Transfer-Encoding");
    if (parser->no_body || status == HTTP_NO_CONTENT || status == HTTP_NOT_MODIFIED)
        parser->stage = HTTP_DONE;
    else if (str_is_nocase(coding, "chunked"))
        parser->stage = HTTP_CHUNK_SIZE;
    else
        return coding.len ? malformed(err, "its Transfer-Encoding is not chunked") : read_length(parser, err);
    return true;
}

static bool feed_head(struct http_parser *parser, struct str *input, struct error *err) {
    static const char opening[] = "HTTP/1.";
    struct buf *head = &parser->head;
    bool whole = take_line(input, head);
    if (memcmp(head->ptr, opening, MIN(head->len, strlen(opening))) != 0)
        return malformed(err, "it has no status line");
    if (head->len + parser->skipped > HTTP_MAX_HEAD_BYTES) return malformed(err, "its headers are over 64 KiB");
    if (!whole) return true;
    struct str line = {head->ptr + parser->line_start, head->len - parser->line_start};
    parser->line_start = head->len;
    return str_is(line, "\r\n") || str_is(line, "\n") ? end_head(parser, err) : true;
}

static bool start_chunk(struct http_parser *parser, struct str line, struct error *err) {
    struct str digits, extensions;
    str_cut(line, ';', &digits, &extensions);
    digits = str_trim(digits);
    if (!digits.len || digits.len > MAX_CHUNK_DIGITS || strspn(digits.ptr, "0123456789abcdefABCDEF") != digits.len)
        return malformed(err, "a chunk has no size");
    parser->left = strtoll(digits.ptr, NULL, 16);
    parser->stage = parser->left ? HTTP_CHUNK : HTTP_TRAILER;
    return true;
}

/* The lines around chunks. */
static bool feed_framing(struct http_parser *parser, struct str *input, struct error *err) {
    bool whole = take_line(input, &parser->line), ok = true;
    if (parser->line.len + parser->skipped > HTTP_MAX_HEAD_BYTES)
        return malformed(err, "a chunk's size or the trailer is over 64 KiB");
    if (!whole) return true;
    struct str line = str_trim(buf_str(&parser->line));
    if (parser->stage == HTTP_CHUNK_SIZE) {
        ok = start_chunk(parser, line, err);
    } else if (parser->stage == HTTP_CHUNK_END) {
        ok = !line.len || malformed(err, "a chunk is longer than its size");
        parser->stage = HTTP_CHUNK_SIZE;
    } else if (line.len) {
        parser->skipped += parser->line.len;
    } else {
        parser->stage = HTTP_DONE;
    }
    buf_truncate(&parser->line, 0);
    return ok;
}

static bool feed_body(struct http_parser *parser, struct str *input, http_sink *sink, void *context,
                      struct error *err) {
    bool counted = parser->left != UNTIL_CLOSED;
    struct str bytes = take(input, counted ? MIN(input->len, (size_t)parser->left) : input->len);
    if (counted) parser->left -= (int64_t)bytes.len;
    if (!parser->left) parser->stage = parser->stage == HTTP_CHUNK ? HTTP_CHUNK_END : HTTP_DONE;
    return !sink || sink(context, bytes, err);
}

bool http_parser_feed(struct http_parser *parser, struct str *input, http_sink *sink, void *context,
                      struct error *err) {
    bool ok = true;
    while (ok && input->len && parser->stage != HTTP_DONE) {
        if (parser->stage == HTTP_HEAD)
            ok = feed_head(parser, input, err);
        else if (parser->stage == HTTP_BODY || parser->stage == HTTP_CHUNK)
            ok = feed_body(parser, input, sink, context, err);
        else
            ok = feed_framing(parser, input, err);
    }
    return ok;
}

bool http_parser_eof(struct http_parser *parser, struct error *err) {
    if (parser->stage == HTTP_BODY && parser->left == UNTIL_CLOSED) parser->stage = HTTP_DONE;
    parser->keep_alive = false;
    if (parser->stage == HTTP_DONE) return true;
    return error_set(err, ERROR_NETWORK, "the connection closed %s",
                     parser->head.len ? "in the middle of the reply" : "without a reply");
}

void http_parser_release(struct http_parser *parser) {
    buf_release(&parser->head);
    buf_release(&parser->line);
    *parser = (struct http_parser){0};
}
