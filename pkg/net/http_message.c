#include "net/http_message.h"

#include <ctype.h>

#include "base/base64.h"

static bool is_header_name(struct str name) {
    for (size_t i = 0; i < name.len; i++)
        if (!isgraph((unsigned char)name.ptr[i]) || strchr("\"(),/:;<=>?@[\\]{}", name.ptr[i])) return false;
    return name.len > 0;
}

static bool is_header_value(struct str value) {
    for (size_t i = 0; i < value.len; i++)
        if (iscntrl((unsigned char)value.ptr[i]) && value.ptr[i] != '\t') return false;
    return true;
}

bool http_add_header(struct buf *headers, struct str name, struct str value, struct error *err) {
    if (!is_header_name(name))
        return error_set(err, ERROR_INVALID, "a header's name is empty or has a space or a separator in it");
    if (!is_header_value(value))
        return error_set(err, ERROR_INVALID, "the value for the header %.*s has a line break or a control character",
                         STR_ARG(name));
    buf_printf(headers, "%.*s: %.*s\r\n", STR_ARG(name), STR_ARG(value));
    return true;
}

bool http_add_bearer(struct buf *headers, struct str token, struct error *err) {
    token = str_trim(token);
    if (!token.len) return error_set(err, ERROR_INVALID, "the token is empty");
    if (!is_header_value(token))
        return error_set(err, ERROR_INVALID, "the token has a line break or a control character; put it on one line");
    buf_printf(headers, "Authorization: Bearer %.*s\r\n", STR_ARG(token));
    return true;
}

void http_add_basic(struct buf *headers, const char *name, struct str userinfo) {
    struct buf pair = {0};
    buf_add_str(&pair, userinfo);
    if (!memchr(pair.ptr, ':', pair.len)) buf_add_char(&pair, ':');
    buf_printf(headers, "%s: Basic ", name);
    base64_encode(headers, buf_str(&pair));
    buf_add_text(headers, "\r\n");
    buf_release(&pair);
}

bool http_receive(struct stream *stream, struct http_parser *parser, http_sink *sink, void *context, int64_t deadline,
                  struct error *err) {
    struct str bytes;
    if (!stream_peek(stream, &bytes, deadline, err)) return false;
    if (!bytes.len) return http_parser_eof(parser, err);
    struct str rest = bytes;
    bool ok = http_parser_feed(parser, &rest, sink, context, err);
    stream_consume(stream, bytes.len - rest.len);
    return ok;
}

enum error_kind http_error_kind(int status) {
    switch (status) {
    case HTTP_BAD_REQUEST:
    case HTTP_UNPROCESSABLE: return ERROR_INVALID;
    case HTTP_UNAUTHORIZED: return ERROR_UNAUTHORIZED;
    case HTTP_FORBIDDEN: return ERROR_FORBIDDEN;
    case HTTP_NOT_FOUND: return ERROR_NOT_FOUND;
    case HTTP_CONFLICT: return ERROR_CONFLICT;
    case HTTP_GONE: return ERROR_GONE;
    case HTTP_TOO_MANY_REQUESTS: return ERROR_BUSY;
    default: return status >= HTTP_SERVER_ERROR ? ERROR_UNAVAILABLE : ERROR_FAILED;
    }
}
