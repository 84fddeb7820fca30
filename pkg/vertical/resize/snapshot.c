#include "vertical/resize/snapshot.h"

#include "model/sizing/in_place.h"
#include "objects/scale_policy.h"
#include "usage/metrics_api.h"
#include "vertical/resize/stored_evidence.h"

#define FRESH_ENOUGH (5 * TIME_MINUTE)

void resize_reader_open(struct resize_reader *reader) {
    struct cache_source vpas = vpa_source(reader->namespace);
    reader->vpas = caches_acquire(reader->caches, &vpas);
    reader->constraints = (struct constraint_reader){
        .caches = reader->caches, .workloads = reader->workloads, .namespace = reader->namespace};
}

void resize_reader_close(struct resize_reader *reader) {
    constraint_reader_close(&reader->constraints);
    caches_release(reader->caches, reader->policies);
    caches_release(reader->caches, reader->checkpoints);
    caches_release(reader->caches, reader->vpas);
}

const struct vpa *resize_snapshot_acting(const struct resize_snapshot *snapshot, const struct vpa *vpa,
                                         struct arena *arena) {
    return map_get(&snapshot->acting, target_ref_key(arena, vpa->meta.namespace, &vpa->target));
}

bool resize_snapshot_is_advised(const struct resize_snapshot *snapshot, const struct vpa *vpa) {
    return snapshot->has_recommender && vpa_is_served(vpa, snapshot->settings);
}

static bool has_resized_pods(const struct resize_snapshot *snapshot) {
    SNAPSHOT_EACH (struct pod, pod, &snapshot->pods)
        if (resize_detail_of(pod) && resize_detail_of(pod)->note) return true;
    return false;
}

/* The VPAs come in the order of their names, which settles a tie. */
static void choose_acting(struct resize_snapshot *snapshot) {
    SNAPSHOT_EACH (struct vpa, vpa, &snapshot->vpas) {
        if (!mode_is_in_place(vpa->update_mode)) continue;
        const char *key = target_ref_key(&snapshot->arena, vpa->meta.namespace, &vpa->target);
        const struct vpa *other = map_get(&snapshot->acting, key);
        if (!other || vpa->meta.created < other->meta.created) map_put(&snapshot->acting, key, (void *)vpa);
    }
}

static bool needs_checkpoints(const struct resize_snapshot *snapshot) {
    SNAPSHOT_EACH (struct vpa, vpa, &snapshot->vpas)
        if (!resize_snapshot_is_advised(snapshot, vpa) &&
            (mode_is_in_place(vpa->update_mode) || text_equal(vpa->update_mode, "Off")))
            return true;
    return false;
}

static void start_reading(struct resize_reader *reader, struct cache **cache, struct cache_source source) {
    if (!*cache) *cache = caches_acquire(reader->caches, &source);
}

static bool read_the_rest(struct resize_snapshot *snapshot, struct error *err) {
    struct resize_reader *reader = snapshot->reader;
    for (enum constraint_kind kind = 0; kind < CONSTRAINT_COUNT; kind++)
        constraint_reader_start(&reader->constraints, kind);
    start_reading(reader, &reader->policies, scale_policy_source(reader->namespace));
    if (needs_checkpoints(snapshot)) {
        start_reading(reader, &reader->checkpoints, stored_evidence_source(reader->namespace));
        if (!cache_ready(reader->checkpoints, err) && err->kind != ERROR_NOT_FOUND) return false;
        snapshot->checkpoints = cache_snapshot(reader->checkpoints, NULL);
    }
    if (!constraint_reader_refresh(&reader->constraints, err)) return false;
    /* Without the horizontal engine there may be neither the kind nor the right to read it. */
    if (!cache_ready(reader->policies, err) && err->kind != ERROR_NOT_FOUND && err->kind != ERROR_FORBIDDEN)
        return false;
    snapshot->policies = cache_snapshot(reader->policies, NULL);
    return true;
}

/* Nothing but VPAs and pods is read until there is something to resize or to return. */
bool resize_snapshot_take(struct resize_snapshot *snapshot, struct error *err) {
    struct resize_reader *reader = snapshot->reader;
    if (!cache_ready(reader->vpas, err)) return false;
    snapshot->vpas = cache_snapshot(reader->vpas, NULL);
    if (!snapshot->vpas.len) return true;
    if (!cache_ready(reader->pods, err)) return false;
    choose_acting(snapshot);
    snapshot->pods = cache_snapshot(reader->pods, NULL);
    if (!snapshot->acting.len && !has_resized_pods(snapshot)) return true;
    if (!read_the_rest(snapshot, err)) return false;
    snapshot->advice = published_advice_acquire();
    snapshot->owners = owners_open(reader->workloads, &snapshot->pods);
    return true;
}

void resize_snapshot_release(struct resize_snapshot *snapshot) {
    owners_close(snapshot->owners);
    published_advice_release(snapshot->advice);
    map_release(&snapshot->acting);
    snapshot_release(&snapshot->vpas);
    snapshot_release(&snapshot->pods);
    snapshot_release(&snapshot->checkpoints);
    snapshot_release(&snapshot->policies);
    arena_release(&snapshot->arena);
}

void resize_snapshot_leave_namespace(struct resize_snapshot *snapshot) {
    struct resize_namespace *namespace = &snapshot->namespace;
    owners_trim(snapshot->owners);
    map_release(&namespace->claimed);
    map_release(&namespace->use);
    arena_release(&namespace->arena);
    *namespace = (struct resize_namespace){0};
}

static void take_use(void *context, const struct series series[RESOURCE_COUNT]) {
    struct resize_snapshot *snapshot = context;
    struct resize_namespace *namespace = &snapshot->namespace;
    if (snapshot->now - series->samples->time > FRESH_ENOUGH) return;
    struct container_use *use = ARENA_NEW(&namespace->arena, struct container_use);
    RESOURCE_EACH (r) use->amounts[r] = series[r].count ? series[r].samples->amount : AMOUNT_UNSET;
    map_put(&namespace->use, arena_printf(&namespace->arena, "%s/%s", series->pod, series->container), use);
}

const struct container_use *resize_snapshot_use(struct resize_snapshot *snapshot, const struct pod *pod,
                                                struct arena *arena) {
    struct resize_namespace *namespace = &snapshot->namespace;
    struct error unknown;
    if (!namespace->has_use)
        metrics_api_visit(snapshot->reader->kube, pod->meta.namespace, take_use, snapshot, &unknown);
    namespace->has_use = true;
    struct container_use *all = ARENA_ARRAY(arena, struct container_use, pod->containers.len);
    for (size_t i = 0; i < pod->containers.len; i++) {
        const struct container_use *use =
            map_get(&namespace->use, arena_printf(arena, "%s/%s", pod->meta.name, pod->containers.items[i].name));
        all[i] = use ? *use : (struct container_use){.amounts = {AMOUNT_UNSET, AMOUNT_UNSET}};
    }
    return all;
}
