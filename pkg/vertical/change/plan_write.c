/* A plan as a patch, to print or to send. */
#include "kube/client.h"
#include "vertical/change/plan.h"
#include "json/writer.h"

enum { MAX_ATTEMPTS = 8 };

const char *plan_patch(struct arena *arena, const struct subject *subject, bool with_namespace) {
    struct buf out = {0};
    json_write(&out, "{'apiVersion':%s,'kind':%s,'metadata':{'name':%s", subject->workload->resource->api_version,
               subject->kind, subject->name);
    if (with_namespace) json_write(&out, "'namespace':%s", subject->namespace);
    json_write(&out, "}");
    patch_write_template(&out, subject->kind, subject->plan->pod_spec_members);
    json_write(&out, "}");
    return arena_take(arena, &out);
}

/* The rollout removes the pods that tell of OOM kills, so the workload keeps the worst of each container's. */
static const char *guarded_patch(struct arena *arena, const struct subject *subject, const char *version) {
    oom_kills worst = {0};
    VEC_EACH (studied, &subject->containers)
        if (studied->worst_kill.level) *VEC_PUSH(arena, &worst) = studied->worst_kill;
    struct buf out = {0};
    json_write(&out, "{'metadata':{'resourceVersion':%s,'annotations':{%s:%s", version, UNDO_ANNOTATION,
               subject->plan->undo_note);
    if (subject->plan->undo_note)
        json_write(&out, "%s:%s", OOM_ANNOTATION, worst.len ? oom_kills_text(arena, &worst) : NULL);
    json_write(&out, "}}");
    patch_write_template(&out, subject->kind, subject->plan->pod_spec_members);
    json_write(&out, "}");
    return arena_take(arena, &out);
}

/* Controllers write to a workload's status all the time, and an HPA to its replicas. Neither spoils a plan. */
static bool is_as_planned(struct arena *arena, const struct subject *subject, const struct json *object,
                          struct error *err) {
    const struct json *planned = json_parse(arena, str_of(subject->manifest), err);
    if (text_equal(json_text(object, "metadata.uid"), subject->workload->meta.uid) &&
        json_equal(template_spec(subject->kind, object), template_spec(subject->kind, planned)))
        return true;
    return error_set(err, ERROR_FAILED, "its pod template has changed since it was read; run the command again");
}

bool plan_write(const struct study *study, const struct subject *subject, struct error *err) {
    struct arena arena = {0};
    const char *path = kube_path(&arena, subject->workload->resource, subject->namespace, subject->name, NULL);
    const char *version = subject->workload->meta.version;
    bool written = false;
    for (int attempt = 1;; attempt++) {
        written =
            kube_patch(study->kube, &arena, path, KUBE_STRATEGIC_PATCH, guarded_patch(&arena, subject, version), err);
        if (written || err->kind != ERROR_CONFLICT || attempt == MAX_ATTEMPTS) break;
        const struct json *object = kube_get(study->kube, &arena, path, err);
        if (!object || !is_as_planned(&arena, subject, object, err)) break;
        version = json_text(object, "metadata.resourceVersion");
    }
    arena_release(&arena);
    return written;
}
