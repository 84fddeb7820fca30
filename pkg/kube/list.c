/* Listing a collection in pages. */
#include "kube/client_state.h"

enum { PAGE_ITEMS = 500 };

static bool feed_splitter(void *splitter, struct str bytes, struct error *err) {
    return json_splitter_feed(splitter, bytes, err);
}

const struct json *kube_get_items(struct kube *kube, struct arena *arena, const struct kube_request *request,
                                  json_visitor *visit, void *context, struct buf *failure, struct error *err) {
    struct json_splitter splitter = {.key = "items", .key_depth = 1, .visit = visit, .context = context};
    const struct json *rest = NULL;
    if (kube_stream_or_failure(kube, request, feed_splitter, &splitter, failure, err)) {
        rest = json_splitter_finish(&splitter, arena, err);
        if (!rest) error_wrap(err, "the reply of %s is not a Kubernetes API's", kube_server(kube));
    }
    json_splitter_release(&splitter);
    return rest;
}

/* Visits the page at *token and moves it on; it is empty after the last page. */
static bool read_page(struct kube *kube, const struct kube_query *query, json_visitor *visit, void *context,
                      struct buf *token, struct buf *version, struct error *err) {
    struct arena arena = {0};
    struct buf failure = {0};
    struct kube_request request = {.path = arena_printf(&arena, "%slimit=%d%s%s", kube_query_path(&arena, query),
                                                        PAGE_ITEMS, token->len ? "&continue=" : "",
                                                        url_encode(&arena, token->ptr))};
    const struct json *page = kube_get_items(kube, &arena, &request, visit, context, &failure, err);
    /* Some other service's JSON must not pass for an empty cluster. */
    bool ok = page && (json_get(page, "metadata") || json_get(page, "items") ||
                       error_set(err, ERROR_INVALID, "the reply of %s is not a Kubernetes list", kube_server(kube)));
    if (!page && err->kind == ERROR_GONE && token->len) {
        struct error ignored;
        page = json_parse(&arena, buf_str(&failure), &ignored);
        ok = *json_text(page, "metadata.continue");
    }
    const char *next = json_text(page, "metadata.continue");
    if (ok && *next && text_equal(next, token->ptr))
        ok = error_set(err, ERROR_INVALID, "%s sends the same page of a list again", kube_server(kube));
    if (ok && version && !token->len) {
        buf_truncate(version, 0);
        buf_add_text(version, json_text(page, "metadata.resourceVersion"));
    }
    buf_truncate(token, 0);
    buf_add_text(token, next);
    buf_release(&failure);
    arena_release(&arena);
    return ok;
}

bool kube_list(struct kube *kube, const struct kube_query *query, json_visitor *visit, void *context,
               struct buf *version, struct error *err) {
    struct buf token = {0};
    bool ok;
    do ok = read_page(kube, query, visit, context, &token, version, err);
    while (ok && token.len);
    buf_release(&token);
    return ok;
}
