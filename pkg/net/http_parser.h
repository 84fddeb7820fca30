/* Reads an HTTP/1.x response from bytes cut anywhere. It never sees a socket. */
#pragma once
#include "base/buf.h"
#include "base/error.h"

enum { HTTP_MAX_HEAD_BYTES = 64 * 1024 };

enum http_status {
    HTTP_CONTINUE = 100,
    HTTP_OK = 200,
    HTTP_NO_CONTENT = 204,
    HTTP_FIRST_REDIRECT = 300,
    HTTP_NOT_MODIFIED = 304,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_PROXY_UNAUTHORIZED = 407,
    HTTP_CONFLICT = 409,
    HTTP_GONE = 410,
    HTTP_UNPROCESSABLE = 422,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_SERVER_ERROR = 500,
};

/* Receives the next bytes of a body. Returning false, with err filled, ends the exchange. */
typedef bool http_sink(void *context, struct str bytes, struct error *err);

enum http_stage { HTTP_HEAD, HTTP_BODY, HTTP_CHUNK_SIZE, HTTP_CHUNK, HTTP_CHUNK_END, HTTP_TRAILER, HTTP_DONE };

/* Zero is ready for a response. */
struct http_parser {
    bool no_body; /* set by the caller for the reply to HEAD or CONNECT */

    /* Valid once http_parser_has_head. */
    int status;
    bool keep_alive;
    struct buf head; /* the status line and the headers */

    /* Private. */
    enum http_stage stage;
    int64_t left; /* of the body or chunk; -1 until the connection closes */
    size_t line_start, skipped;
    struct buf line;
};

/* Takes bytes off the front of *input up to the end of the response, so what is left belongs to the next one. The body
 * goes to `sink` (or nowhere if NULL), which may read the status and headers. Interim 1xx responses are skipped.
 * Malformed input is ERROR_INVALID. */
bool http_parser_feed(struct http_parser *parser, struct str *input, http_sink *sink, void *context, struct error *err);
/* Tells the parser that the peer closed the connection. Fails with ERROR_NETWORK if that cut the response short. */
bool http_parser_eof(struct http_parser *parser, struct error *err);
static inline bool http_parser_has_head(const struct http_parser *parser) { return parser->stage != HTTP_HEAD; }
static inline bool http_parser_done(const struct http_parser *parser) { return parser->stage == HTTP_DONE; }
/* Frees the buffers and leaves the parser zero. */
void http_parser_release(struct http_parser *parser);

/* The first value of a header in the head of a response or request, by name in any letter case; empty if absent. */
struct str http_header(struct str head, const char *name);
/* Each value in turn: while (http_next_header(&rest, "Warning", &value)). */
bool http_next_header(struct str *rest, const char *name, struct str *value);
