#include "vertical/resize/restore.h"

#include "model/sizing/resize_return.h"
#include "vertical/change/patch.h"
#include "json/writer.h"

const char *resize_patch(struct arena *arena, const struct pod *pod, const char *version,
                         const struct containers *wanted) {
    struct buf patch = {0};
    json_write(&patch, "{'metadata':{'resourceVersion':%s},'spec':{", version);
    patch_write_containers(&patch, &(struct resource_change){.before = pod->containers, .after = *wanted});
    json_write(&patch, "}}");
    return arena_take(arena, &patch);
}

const char *resize_restore_patch(struct arena *arena, const struct pod *pod,
                                 const struct containers *admitted_template) {
    struct size_goal *goals = ARENA_ARRAY(arena, struct size_goal, pod->containers.len);
    for (size_t i = 0; pod->kills && i < pod->containers.len; i++)
        goals[i].oom_level = oom_kills_worst(pod->kills, pod->containers.items[i].name, 0).level;
    struct sized sized = resize_return(arena, &pod->containers, admitted_template, goals);
    return sized.changed ? resize_patch(arena, pod, pod->meta.version, &sized.containers) : NULL;
}
