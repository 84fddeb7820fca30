#include "net/gzip.h"

#include <stdlib.h>

#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_FRAMING = 16, PIECE_BYTES = 32 << 10 };

struct gzip_reader {
    z_stream stream;
    size_t inflated, limit;
    bool is_between_members;
    char piece[PIECE_BYTES];
};

static void *allocate(UNUSED void *opaque, unsigned count, unsigned size) { return heap_alloc((size_t)count * size); }

struct gzip_reader *gzip_open(size_t max_inflated_bytes) {
    struct gzip_reader *reader = HEAP_NEW(struct gzip_reader);
    reader->limit = max_inflated_bytes;
    reader->stream.zalloc = allocate;
    inflateInit2(&reader->stream, MAX_WBITS + GZIP_FRAMING);
    return reader;
}

void gzip_close(struct gzip_reader *reader) {
    if (reader) inflateEnd(&reader->stream);
    free(reader);
}

bool gzip_feed(struct gzip_reader *reader, struct str input, http_sink *sink, void *context, struct error *err) {
    z_stream *stream = &reader->stream;
    stream->next_in = (const Bytef *)input.ptr;
    stream->avail_in = (uInt)input.len;
    for (bool is_piece_full = false; stream->avail_in || (is_piece_full && !reader->is_between_members);) {
        if (reader->is_between_members) inflateReset(stream);
        stream->next_out = (Bytef *)reader->piece;
        stream->avail_out = sizeof reader->piece;
        int result = inflate(stream, Z_NO_FLUSH);
        reader->is_between_members = result == Z_STREAM_END;
        is_piece_full = !stream->avail_out;
        struct str piece = {.ptr = reader->piece, .len = sizeof reader->piece - stream->avail_out};
        if (result < 0 && result != Z_BUF_ERROR)
            return error_set(err, ERROR_INVALID, "the reply's gzip is damaged (%s); try --disable-compression",
                             text_or(stream->msg, "no detail"));
        if ((reader->inflated += piece.len) > reader->limit)
            return error_set(err, ERROR_INVALID, "the reply inflates past the limit of %zu MiB", reader->limit >> 20);
        if (piece.len && !sink(context, piece, err)) return false;
    }
    return true;
}

bool gzip_finish(const struct gzip_reader *reader, struct error *err) {
    return reader->is_between_members || error_set(err, ERROR_NETWORK, "the reply's gzip stops short");
}
