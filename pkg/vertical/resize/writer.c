#include "vertical/resize/writer.h"

#include "base/clock.h"
#include "model/sizing/resize_record.h"
#include "vertical/resize/restore.h"
#include "json/writer.h"

/* A NULL note is removed. On success `version` is the pod's new one. */
static bool write_note(const struct engine_env *env, struct arena *arena, const struct pod *pod,
                       const struct resize_note *note, const char **version, struct error *err) {
    if (env->dry_run) return true;
    struct buf patch = {0};
    json_write(&patch, "{'metadata':{'resourceVersion':%s,'annotations':{%s:%s", *version, RESIZE_ANNOTATION,
               note ? resize_note_text(arena, note, &pod->containers) : NULL);
    if (oom_kills_any_unnoted(pod->kills)) {
        oom_kills kills = oom_kills_without_repeats(arena, pod->kills);
        json_write(&patch, "%s:%s", OOM_ANNOTATION, oom_kills_text(arena, &kills));
    }
    json_write(&patch, "}}}");
    const struct json *noted =
        kube_patch(env->kube, arena, kube_path(arena, &kube_pods, pod->meta.namespace, pod->meta.name, NULL),
                   KUBE_MERGE_PATCH, arena_take(arena, &patch), err);
    if (!noted) return false;
    cache_note_write(env->pods, noted);
    *version = json_text(noted, "metadata.resourceVersion");
    return true;
}

/* Kubernetes 1.33 refuses any lower memory limit, and the rest of the patch with it. The next pass sends the rest. */
static void note_kept_limit(const struct engine_env *env, struct arena *arena, const struct pod *pod,
                            const char *version, struct error *err) {
    struct resize_note *note = resize_record_open(arena, pod);
    resize_record_kept_limit(note, arena_printf(arena, "the API server refused a resize (%s)", err->message),
                             clock_wall());
    if (write_note(env, arena, pod, note, &version, err)) err->kind = ERROR_CONFLICT;
}

bool resize_write(const struct engine_env *env, struct arena *arena, const struct pod *pod,
                  const struct resize_decision *decision, struct error *err) {
    const char *version = pod->meta.version;
    if (!write_note(env, arena, pod, decision->drops_note ? NULL : decision->note, &version, err)) return false;
    if (decision->outcome != OUTCOME_RESIZE) return true;
    const struct json *resized =
        kube_patch(env->kube, arena, kube_path(arena, &kube_pods, pod->meta.namespace, pod->meta.name, "resize"),
                   KUBE_STRATEGIC_PATCH, resize_patch(arena, pod, version, &decision->sized.containers), err);
    if (env->dry_run) return resized != NULL;
    if (resized)
        cache_note_write(env->pods, resized);
    else if (err->kind == ERROR_INVALID && decision->lowers_memory_limit)
        note_kept_limit(env, arena, pod, version, err);
    return resized != NULL;
}
