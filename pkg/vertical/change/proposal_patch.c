/* A proposal as a patch, to print or to send. */
#include "kube/update.h"
#include "vertical/change/proposal.h"
#include "json/writer.h"

const char *proposal_patch(struct arena *arena, const struct workload_report *workload, bool with_namespace) {
    struct buf out = {0};
    json_write(&out, "{'apiVersion':%s,'kind':%s,'metadata':{'name':%s",
               workload->usage.workload->resource->api_version, workload->usage.kind, workload->usage.name);
    if (with_namespace) json_write(&out, "'namespace':%s", workload->usage.namespace);
    json_write(&out, "}");
    patch_write_template(&out, workload->usage.kind, workload->proposal->pod_spec_members);
    json_write(&out, "}");
    return arena_take(arena, &out);
}

/* The rollout removes the pods that tell of OOM kills, so the workload keeps the worst of each container's. */
static const char *guarded_patch(struct arena *arena, const struct workload_report *workload, const char *version) {
    oom_kills worst = {0};
    VEC_EACH (container, &workload->containers)
        if (container->advice.worst_kill.amount)
            *VEC_PUSH(arena, &worst) = (struct oom_kill){.container = container->name,
                                                         .time = container->advice.worst_kill.time,
                                                         .level = container->advice.worst_kill.amount};
    struct buf out = {0};
    json_write(&out, "{'metadata':{'resourceVersion':%s,'annotations':{%s:%s", version, UNDO_ANNOTATION,
               workload->proposal->undo_note);
    if (workload->proposal->undo_note)
        json_write(&out, "%s:%s", OOM_ANNOTATION, worst.len ? oom_kills_text(arena, &worst) : NULL);
    json_write(&out, "}}");
    patch_write_template(&out, workload->usage.kind, workload->proposal->pod_spec_members);
    json_write(&out, "}");
    return arena_take(arena, &out);
}

struct template_update {
    struct kube *kube;
    const struct workload_report *workload;
    struct arena arena;
    const char *path, *version;
};

/* Controllers write to a workload's status all the time, and an HPA to its replicas. Neither spoils a proposal. */
static bool read_version(void *context, struct error *err) {
    struct template_update *update = context;
    const struct workload_usage *usage = &update->workload->usage;
    const struct json *object = kube_get(update->kube, &update->arena, update->path, err);
    if (!object) return false;
    const struct json *seen = json_parse(&update->arena, str_of(update->workload->manifest), err);
    update->version = json_text(object, "metadata.resourceVersion");
    if (text_equal(json_text(object, "metadata.uid"), usage->workload->meta.uid) &&
        json_equal(template_spec(usage->kind, object), template_spec(usage->kind, seen)))
        return true;
    return error_set(err, ERROR_FAILED, "its pod template has changed since it was read; run the command again");
}

static bool write_patch(void *context, struct error *err) {
    struct template_update *update = context;
    return kube_patch(update->kube, &update->arena, update->path, KUBE_STRATEGIC_PATCH,
                      guarded_patch(&update->arena, update->workload, update->version), err);
}

bool proposal_write(struct kube *kube, const struct workload_report *workload, struct error *err) {
    const struct workload *record = workload->usage.workload;
    struct template_update update = {.kube = kube, .workload = workload, .version = record->meta.version};
    update.path = kube_path(&update.arena, record->resource, record->meta.namespace, record->meta.name, NULL);
    bool ok = kube_update(&(struct kube_update){.read = read_version, .write = write_patch, .context = &update}, err);
    arena_release(&update.arena);
    return ok;
}
