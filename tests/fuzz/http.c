/* A response means the same however its bytes are cut, and any failed one can be explained. */
#include "fuzz.h"
#include "kube/failure.h"

static bool collect(void *body, struct str bytes, UNUSED struct error *err) {
    buf_add_str(body, bytes);
    return true;
}

static int read_response(struct str input, size_t piece_size, struct buf *body, struct error *err) {
    struct http_parser parser = {0};
    bool ok = true;
    for (struct str piece; ok && next_piece(&input, piece_size, &piece);)
        ok = http_parser_feed(&parser, &piece, collect, body, err);
    int status = ok && http_parser_eof(&parser, err) ? parser.status : 0;
    http_parser_release(&parser);
    return status;
}

static void fuzz(struct arena *arena, struct str input, struct error *err) {
    struct buf whole = {0}, cut = {0};
    int status = read_response(input, input.len, &whole, err);
    MUST(status == read_response(input, 1, &cut, err));
    MUST(str_equal(buf_str(&whole), buf_str(&cut)));
    const char *path = arena_str(arena, http_header(input, "Path"));
    kube_explain_failure(&(struct kube_failure){"GET", path, "server", status, buf_str(&whole)}, err);
    buf_release(&whole);
    buf_release(&cut);
}
