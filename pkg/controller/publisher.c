#include "controller/publisher.h"

#include "base/clock.h"
#include "base/map.h"
#include "kube/namespace.h"
#include "json/writer.h"

#define HEARTBEAT_INTERVAL (20 * TIME_SECOND)
#define HEARTBEAT_LASTS (3 * HEARTBEAT_INTERVAL)
#define WRITE_TIMEOUT (5 * TIME_SECOND)
#define SHORTEST_INTERVAL (TIME_SECOND / 10)
#define COUNTS_INTERVAL (2 * TIME_SECOND)
#define RETRY_INTERVAL (2 * TIME_SECOND)

/* Times change with every pass, and wait for the heartbeat. */
static uint64_t hash_of_news(const struct controller_state *state) {
    struct buf news = {0};
    buf_printf(&news, "%s %s", state->seen_digest, state->seen_version);
    VEC_EACH (engine, &state->engines)
        buf_printf(&news, " %s %d %s %s %s", engine->name, engine->last_pass > 0, engine->error, engine->problem,
                   engine->memory);
    uint64_t hash = str_hash(buf_str(&news));
    buf_release(&news);
    return hash;
}

static uint64_t hash_of_counts(const struct controller_state *state) {
    uint64_t hash = 0;
    VEC_EACH (engine, &state->engines) hash = hash * 31 + str_hash(str_of(engine->summary));
    VEC_EACH (action, &state->would_have) hash = hash * 31 + str_hash(str_of(*action));
    return hash;
}

static bool write_state(struct publisher *publisher, const struct controller_state *state) {
    const struct controller_home *home = publisher->home;
    struct arena arena = {0};
    struct buf body = {0};
    struct error err = {0};
    json_write(&body, "{'metadata':{'name':%s},'data':", home->status_name);
    controller_state_encode(state, &body);
    json_write(&body, "}");
    struct kube_request request = {.method = "PATCH",
                                   .path =
                                       kube_path(&arena, &kube_config_maps, home->namespace, home->status_name, NULL),
                                   .body = buf_text(&body),
                                   .content_type = KUBE_MERGE_PATCH,
                                   .timeout = WRITE_TIMEOUT,
                                   .urgent = true};
    bool written = kube_call(publisher->kube, &arena, &request, &err) != NULL;
    if (!written && err.kind == ERROR_NOT_FOUND) {
        request.method = "POST";
        request.path = kube_path(&arena, &kube_config_maps, home->namespace, NULL, NULL);
        request.content_type = NULL;
        written = kube_create_with_namespace(publisher->kube, &arena, home->namespace, &request, &err) != NULL;
    }
    if (written)
        once_clear(&publisher->logged);
    else if (err.kind != ERROR_STOPPED)
        once_warn(&publisher->logged, "cannot publish our state, so `status` will not see us: %s", err.message);
    if (!written)
        publisher->not_before = clock_now() + (err.kind == ERROR_FORBIDDEN ? HEARTBEAT_INTERVAL : RETRY_INTERVAL);
    buf_release(&body);
    arena_release(&arena);
    return written;
}

int64_t publisher_offer(struct publisher *publisher, struct controller_state *state) {
    uint64_t news = hash_of_news(state), counts = hash_of_counts(state);
    int64_t interval = counts == publisher->counts ? HEARTBEAT_INTERVAL : COUNTS_INTERVAL;
    int64_t due = MAX(news == publisher->published ? publisher->written_at + interval : 0, publisher->not_before);
    if (clock_now() < due) return due;
    state->heartbeat = clock_wall();
    state->heartbeat_lasts = HEARTBEAT_LASTS;
    if (!write_state(publisher, state)) return publisher->not_before;
    publisher->published = news;
    publisher->counts = counts;
    publisher->written_at = clock_now();
    publisher->not_before = publisher->written_at + SHORTEST_INTERVAL;
    return publisher->written_at + HEARTBEAT_INTERVAL;
}

void publisher_sign_off(struct publisher *publisher, struct controller_state *state) {
    state->heartbeat = clock_wall();
    state->heartbeat_lasts = 0;
    write_state(publisher, state);
}
