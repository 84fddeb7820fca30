#include "model/packing/daemon_pods.h"

static int smallest_first(const void *left, const void *right) {
    const int64_t *a = ((const struct known_pod *)left)->facts->requests.of;
    const int64_t *b = ((const struct known_pod *)right)->facts->requests.of;
    RESOURCE_EACH (r)
        if (a[r] != b[r]) return a[r] < b[r] ? -1 : 1;
    return 0;
}

known_pods daemon_pods_expected(struct arena *arena, const struct cluster_snapshot *snapshot) {
    struct id_map pods_of_set = {0};
    VEC_EACH (set, &snapshot->daemon_sets)
        id_map_at(arena, &pods_of_set, id_of_name("", set->meta->uid))->value = ARENA_NEW(arena, known_pods);
    VEC_EACH (pod, &snapshot->pods) {
        if (!pod->facts->daemon || pod->facts->stage == POD_STAGE_INERT || pod->meta->deleted) continue;
        known_pods *pods = id_map_find(&pods_of_set, "", pod->meta->owner.uid);
        if (pods) *VEC_PUSH(arena, pods) = *pod;
    }
    known_pods expected = {0};
    VEC_EACH (set, &snapshot->daemon_sets) {
        struct known_pod *pod = VEC_PUSH(arena, &expected);
        known_pods *pods = id_map_find(&pods_of_set, "", set->meta->uid);
        *pod = *set;
        if (!pods->len) continue;
        VEC_SORT(pods, smallest_first);
        const struct pod_scheduling *middle = pods->items[pods->len / 2].facts;
        struct pod_scheduling *facts = ARENA_NEW(arena, struct pod_scheduling);
        *facts = *set->facts;
        facts->requests = middle->requests;
        facts->size_id = middle->size_id;
        pod->facts = facts;
    }
    return expected;
}
