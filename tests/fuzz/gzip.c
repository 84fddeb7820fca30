/* A compressed body means the same however its bytes are cut, and never grows past its limit. */
#include "net/gzip.h"
#include "fuzz.h"

enum { LIMIT = 1 << 20 };

static bool collect(void *body, struct str bytes, UNUSED struct error *err) {
    buf_add_str(body, bytes);
    return true;
}

static bool inflate_body(struct str input, size_t piece_size, struct buf *body, struct error *err) {
    struct gzip_reader *reader = gzip_open(LIMIT);
    bool ok = true;
    for (struct str piece; ok && next_piece(&input, piece_size, &piece);)
        ok = gzip_feed(reader, piece, collect, body, err);
    ok = ok && gzip_finish(reader, err);
    gzip_close(reader);
    MUST(body->len <= LIMIT);
    return ok;
}

static void fuzz(UNUSED struct arena *arena, struct str input, struct error *err) {
    struct buf whole = {0}, cut = {0};
    bool ok = inflate_body(input, input.len, &whole, err);
    MUST(ok == inflate_body(input, 1, &cut, err));
    MUST(!ok || str_equal(buf_str(&whole), buf_str(&cut)));
    buf_release(&whole);
    buf_release(&cut);
}
