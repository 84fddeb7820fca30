#include "nodes/observer.h"

#include "nodes/priorities.h"
#include "nodes/subjects.h"
#include "objects/pod.h"

struct observer {
    struct observer_mode mode;
    struct provider *provider;
    struct cache *pods, *caches[SUBJECT_COUNT];
    struct snapshot pod_snapshot, snapshots[SUBJECT_COUNT];
};

struct observer *observer_open(struct kube *kube, struct cache *pods, const struct settings *settings,
                               struct observer_mode mode, struct error *err) {
    struct provider *provider = provider_open(kube, settings, mode.watch, err);
    if (!provider) return NULL;
    struct observer *observer = HEAP_NEW(struct observer);
    *observer = (struct observer){mode, provider, pods};
    for (size_t i = 0; i < SUBJECT_COUNT; i++) observer->caches[i] = cache_open(kube, &subjects[i].source, mode.watch);
    return observer;
}

void observer_look_away(struct observer *observer) {
    snapshot_release(&observer->pod_snapshot);
    for (size_t i = 0; i < SUBJECT_COUNT; i++) snapshot_release(&observer->snapshots[i]);
}

void observer_close(struct observer *observer) {
    observer_look_away(observer);
    for (size_t i = 0; i < SUBJECT_COUNT; i++) cache_close(observer->caches[i]);
    provider_close(observer->provider);
    free(observer);
}

struct provider *observer_provider(const struct observer *observer) {
    return observer->provider;
}
struct cache *observer_nodes(const struct observer *observer) {
    return observer->caches[SUBJECT_NODES];
}

static bool can_do_without(const struct observer *observer, const struct error *err) {
    return observer->mode.reporting && (err->kind == ERROR_FORBIDDEN || err->kind == ERROR_NOT_FOUND);
}

static bool await_caches(struct observer *observer, struct sighting *sighting, struct error *err) {
    struct buf unread = {0};
    for (size_t i = 0; i < SUBJECT_COUNT; i++) {
        if (cache_ready(observer->caches[i], err)) continue;
        const char *plural_name = subjects[i].source.query.resource->plural;
        if (!subjects[i].report_can_lack || !can_do_without(observer, err)) {
            buf_release(&unread);
            return false;
        }
        if (strstr(buf_text(&unread), plural_name)) continue;
        buf_separate(&unread, ", ");
        buf_add_text(&unread, plural_name);
    }
    if (unread.len)
        *VEC_PUSH(sighting->arena, &sighting->world->gaps) =
            arena_printf(sighting->arena, "you may not list %s, so some reasons may be wrong", buf_text(&unread));
    buf_release(&unread);
    return cache_ready(observer->pods, err);
}

bool observer_look(struct observer *observer, struct arena *arena, const struct settings *settings, int64_t now,
                   struct world *world, struct error *err) {
    struct sighting sighting = {arena, world, now};
    if (!await_caches(observer, &sighting, err)) return false;
    /* Pods come first: the node and the owner of any pod that we see exist by then. */
    observer->pod_snapshot = cache_snapshot(observer->pods, NULL);
    world->pods.items = ARENA_ARRAY(arena, struct known_pod, observer->pod_snapshot.len);
    SNAPSHOT_EACH (struct pod, pod, &observer->pod_snapshot)
        world->pods.items[world->pods.len++] = (struct known_pod){&pod->meta, pod->details[POD_DETAIL_NODES]};
    for (size_t i = 0; i < SUBJECT_COUNT; i++) {
        observer->snapshots[i] = cache_snapshot(observer->caches[i], NULL);
        SNAPSHOT_EACH (struct record, record, &observer->snapshots[i]) subjects[i].see(&sighting, record);
    }
    if (!provider_observe(observer->provider, arena, settings, world, err)) {
        if (!can_do_without(observer, err)) return false;
        *VEC_PUSH(arena, &world->gaps) = arena_text(arena, err->message);
    }
    struct error bad;
    if (list_contains(settings->expander, "priority") && !priorities_apply(arena, sighting.priorities, world, &bad))
        *VEC_PUSH(arena, &world->problems) = arena_text(arena, bad.message);
    return true;
}
