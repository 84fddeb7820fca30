#include "objects/checkpoint.h"

#include <stdio.h>

#include "kube/cache.h"

enum { MAX_NAME = 253 };

static bool decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct checkpoint *checkpoint = record;
    checkpoint->vpa = json_copy(arena, object, "spec.vpaObjectName");
    checkpoint->container = json_copy(arena, object, "spec.containerName");
    checkpoint->first = json_time(object, "status.firstSampleStart");
    checkpoint->last = json_time(object, "status.lastSampleStart");
    checkpoint->samples = json_int(object, "status.totalSamplesCount", 0);
    return true;
}

struct cache_source checkpoint_source(const char *namespace) {
    return (struct cache_source){.query = {.resource = &kube_checkpoints, .namespace = namespace},
                                 .record_size = sizeof(struct checkpoint),
                                 .decode = decode};
}

static bool is_for(const struct checkpoint *checkpoint, const struct vpa *vpa, const char *container) {
    return checkpoint && text_equal(checkpoint->vpa, vpa->meta.name) && text_equal(checkpoint->container, container);
}

const struct checkpoint *checkpoint_find(const struct snapshot *checkpoints, const struct vpa *vpa,
                                         const char *container) {
    char usual_name[MAX_NAME + 1];
    snprintf(usual_name, sizeof usual_name, "%s-%s", vpa->meta.name, container);
    const struct checkpoint *usual = snapshot_find(checkpoints, vpa->meta.namespace, usual_name);
    if (is_for(usual, vpa, container)) return usual;
    struct snapshot neighbours = snapshot_namespace(checkpoints, vpa->meta.namespace);
    SNAPSHOT_EACH (struct checkpoint, checkpoint, &neighbours)
        if (is_for(checkpoint, vpa, container)) return checkpoint;
    return NULL;
}
