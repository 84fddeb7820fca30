/* One watch request: a JSON event on each line. */
#include "base/clock.h"
#include "kube/client_state.h"
#include "kube/failure.h"

/* A server that has stalled looks like a quiet one until it fails to end a watch on time, so watches are short: a few
 * request timeouts. Random lengths keep them from all ending together. */
enum { TIMEOUTS_PER_WATCH = 2 };
#define WATCH_LENGTH_CAP (5 * TIME_MINUTE)
enum { BUSY_EVENTS = 100 };

struct watch_stream {
    struct kube *kube;
    kube_watcher *changed;
    void *context;
    struct buf *version;
    struct buf partial; /* a line that has not ended yet */
    struct arena arena; /* for one event */
    size_t events;
};

static bool take_event(struct watch_stream *watch, struct arena *arena, struct str line, struct error *err) {
    const struct json *event = json_parse(arena, line, err);
    if (!event) return error_wrap(err, "watch event");
    const struct json *object = json_get(event, "object");
    const char *type = json_text(event, "type"), *version = json_text(object, "metadata.resourceVersion");
    if (text_equal(type, "ERROR"))
        return error_set(err, kube_failure_kind((int)json_int(object, "code", HTTP_SERVER_ERROR), object),
                         "the watch ended: %s", json_text(object, "message"));
    if (!list_contains("ADDED,MODIFIED,DELETED,BOOKMARK", type) || !json_is(object, JSON_OBJECT))
        return error_set(err, ERROR_INVALID, "%s sent something that is not a watch event", kube_server(watch->kube));
    if (!text_equal(type, "BOOKMARK")) watch->changed(watch->context, text_equal(type, "DELETED"), object);
    if (*version) {
        buf_truncate(watch->version, 0);
        buf_add_text(watch->version, version);
    }
    return true;
}

/* Most watches are quiet, and hold no buffer between events. A busy one would map and unmap it for each. */
static bool take_bytes(void *context, struct str bytes, struct error *err) {
    struct watch_stream *watch = context;
    struct str line;
    bool ok = true;
    while (ok && str_cut(bytes, '\n', &line, &bytes)) {
        if (watch->partial.len) {
            buf_add_str(&watch->partial, line);
            line = buf_str(&watch->partial);
        }
        ok = !str_trim(line).len || take_event(watch, &watch->arena, line, err);
        buf_release(&watch->partial);
        arena_reset(&watch->arena);
        watch->events++;
    }
    if (watch->events < BUSY_EVENTS) arena_release(&watch->arena);
    if (!ok) return false;
    if (line.len) buf_add_str(&watch->partial, line);
    return watch->partial.len <= JSON_MAX_BYTES ||
           error_set(err, ERROR_INVALID, "a watch event is larger than the limit of %d MiB", JSON_MAX_BYTES >> 20);
}

bool kube_watch(struct kube *kube, const struct kube_query *query, bool brief, kube_watcher *changed, void *context,
                struct buf *version, struct error *err) {
    struct arena arena = {0};
    int64_t shortest = MAX(MIN(TIMEOUTS_PER_WATCH * kube->timeout, WATCH_LENGTH_CAP), TIME_SECOND);
    int64_t length = brief ? TIME_SECOND : shortest + (int64_t)random_below((uint64_t)shortest);
    struct kube_request request = {
        .path = arena_printf(&arena, "%swatch=true&allowWatchBookmarks=true&timeoutSeconds=%ld&resourceVersion=%s",
                             kube_query_path(&arena, query), length / TIME_SECOND, url_encode(&arena, version->ptr)),
        .urgent = true};
    struct watch_stream watch = {.kube = kube, .changed = changed, .context = context, .version = version};
    bool ok = kube_stream_lasting(kube, &request, length, take_bytes, &watch, err);
    if (ok && !take_bytes(&watch, str_of("\n"), err)) {
        /* A proxy may end the reply in good order, but in the middle of an event. */
        if (err->kind == ERROR_INVALID) err->kind = ERROR_NETWORK;
        ok = false;
    }
    buf_release(&watch.partial);
    arena_release(&watch.arena);
    arena_release(&arena);
    return ok;
}
