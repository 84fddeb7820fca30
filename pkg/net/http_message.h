/* Headers, statuses and receiving: what the HTTP client and the tunnel through a proxy share. */
#pragma once
#include "net/http_parser.h"
#include "net/tls.h"

/* Append a line to a block of headers. They refuse what could break out of it, and never repeat a value in an error. */
bool http_add_header(struct buf *headers, struct str name, struct str value, struct error *err);
bool http_add_bearer(struct buf *headers, struct str token, struct error *err); /* trims the token */
/* `name` is Authorization or Proxy-Authorization, and `userinfo` is "user:password". */
void http_add_basic(struct buf *headers, const char *name, struct str userinfo);

static inline bool http_succeeded(int status) { return status >= HTTP_OK && status < HTTP_FIRST_REDIRECT; }
/* The kind of error that a failed status stands for. */
enum error_kind http_error_kind(int status);
/* Waits for the next bytes of a stream, or its end, and gives them to the parser. */
bool http_receive(struct stream *stream, struct http_parser *parser, http_sink *sink, void *context, int64_t deadline,
                  struct error *err);
