#include "vertical/resize/stored_evidence.h"

#include <stdio.h>

#include "kube/cache.h"
#include "usage/checkpoint_format.h"

enum { MAX_NAME = 253 };

static bool decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    /* No sample is added here, so the half-lives play no part. */
    static const struct settings any = {.cpu_half_life = TIME_DAY, .memory_half_life = TIME_DAY};
    struct stored_evidence *stored = record;
    stored->vpa = json_copy(arena, object, "spec.vpaObjectName");
    stored->container = json_copy(arena, object, "spec.containerName");
    struct workload_history history = {0};
    struct container_history *container = history_container(&history, stored->container, &any);
    struct error unreadable;
    if (checkpoint_merge(container, object, &unreadable)) {
        stored->extent = *history_extent(container);
        stored->evidence = evidence_of(container);
        stored->kills = (oom_kills){.items = ARENA_ARRAY(arena, struct oom_kill, container->kill_count)};
        for (const struct sample *kill = container->kills; stored->kills.len < container->kill_count; kill++)
            stored->kills.items[stored->kills.len++] =
                (struct oom_kill){.container = stored->container, .time = kill->time, .level = kill->amount};
    }
    history_release(&history);
    return true;
}

struct cache_source stored_evidence_source(const char *namespace) {
    return (struct cache_source){.query = {.resource = &kube_checkpoints, .namespace = namespace},
                                 .record_size = sizeof(struct stored_evidence),
                                 .decode = decode};
}

static bool is_for(const struct stored_evidence *checkpoint, const struct vpa *vpa, const char *container) {
    return checkpoint && text_equal(checkpoint->vpa, vpa->meta.name) && text_equal(checkpoint->container, container);
}

const struct stored_evidence *stored_evidence_find(const struct snapshot *checkpoints, const struct vpa *vpa,
                                                   const char *container) {
    char usual_name[MAX_NAME + 1];
    snprintf(usual_name, sizeof usual_name, "%s-%s", vpa->meta.name, container);
    const struct stored_evidence *usual = snapshot_find(checkpoints, vpa->meta.namespace, usual_name);
    if (is_for(usual, vpa, container)) return usual;
    struct snapshot neighbours = snapshot_namespace(checkpoints, vpa->meta.namespace);
    SNAPSHOT_EACH (struct stored_evidence, checkpoint, &neighbours)
        if (is_for(checkpoint, vpa, container)) return checkpoint;
    return NULL;
}
