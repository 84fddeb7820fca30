/* Inflates a gzip body from bytes cut anywhere. */
#pragma once
#include "net/http_parser.h"

/* Far above a page of a list or a batch of samples. Deflate packs up to 1,000 to 1, so the bytes sent bound nothing. */
#define GZIP_MAX_INFLATED_BYTES ((size_t)1 << 30)

struct gzip_reader;

struct gzip_reader *gzip_open(size_t max_inflated_bytes);
void gzip_close(struct gzip_reader *reader);
/* Damaged input, and output past the limit, are ERROR_INVALID. */
bool gzip_feed(struct gzip_reader *reader, struct str input, http_sink *sink, void *context, struct error *err);
/* Fails if the input stopped before its checksum. */
bool gzip_finish(const struct gzip_reader *reader, struct error *err);
