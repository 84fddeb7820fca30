/* Sends a proposal to the cluster. */
#include "kube/update.h"
#include "vertical/change/proposal.h"
#include "json/merge.h"
#include "json/writer.h"

struct template_update {
    struct kube *kube;
    const struct workload_report *workload;
    struct arena arena;
    const struct json *pod_spec; /* As it was read. */
    const char *path, *version;
    int64_t generation;
};

/* The rollout removes the pods that tell of OOM kills, so the workload keeps the worst of each container's. */
static void write_annotations(struct template_update *update, struct buf *out) {
    const struct workload_report *workload = update->workload;
    oom_kills worst = {0};
    VEC_EACH (container, &workload->containers)
        if (container->advice.worst_kill.amount)
            *VEC_PUSH(&update->arena, &worst) = (struct oom_kill){.container = container->name,
                                                                  .time = container->advice.worst_kill.time,
                                                                  .level = container->advice.worst_kill.amount};
    json_write(out, "%s:%s,%s:%s", UNDO_ANNOTATION,
               undo_note(&update->arena, update->pod_spec, &workload->proposal->written), OOM_ANNOTATION,
               worst.len ? oom_kills_text(&update->arena, &worst) : NULL);
}

/* A custom kind takes only a merge patch, which replaces lists. The precondition makes it safe to send them whole. */
static const char *with_whole_lists(struct template_update *update, const char *members) {
    struct arena *arena = &update->arena;
    struct error written_by_us;
    struct buf out = {0};
    JSON_EACH (list, json_parse(arena, str_of(arena_printf(arena, "{%s}", members)), &written_by_us)) {
        json_write(&out, "%s:[", list->key);
        JSON_EACH (container, json_get(update->pod_spec, list->key)) {
            const char *change =
                json_format(arena, "%p", (const void *)json_find(list, "name", json_text(container, "name")));
            json_write(&out, "%p", (const void *)json_merge(arena, container, change));
        }
        json_write(&out, "]");
    }
    return arena_take(arena, &out);
}

static bool write_patch(void *context, struct error *err) {
    struct template_update *update = context;
    const struct proposal *proposal = update->workload->proposal;
    const struct kube_resource *resource = update->workload->usage.workload->resource;
    bool is_builtin = workload_builtin(resource->api_version, resource->kind) != NULL;
    struct buf patch = {0}, changes = {0};
    json_write(&patch, "{'metadata':{'resourceVersion':%s,'annotations':{", update->version);
    if (proposal->undo_members) {
        json_write_raw(&patch, proposal->undo_annotations);
        buf_add_text(&changes, proposal->undo_members);
    } else {
        write_annotations(update, &patch);
        patch_write_containers(&changes, &proposal->written);
    }
    json_write(&patch, "}}");
    const char *members = arena_take(&update->arena, &changes);
    patch_write_template(&patch, resource->kind, is_builtin ? members : with_whole_lists(update, members));
    json_write(&patch, "}");
    const struct json *reply =
        kube_patch(update->kube, &update->arena, update->path, is_builtin ? KUBE_STRATEGIC_PATCH : KUBE_MERGE_PATCH,
                   arena_take(&update->arena, &patch), err);
    update->generation = json_int(reply, "metadata.generation", 0);
    return reply != NULL;
}

/* Controllers write to a workload's status all the time, and an HPA to its replicas. Neither spoils a proposal. */
static bool read_version(void *context, struct error *err) {
    struct template_update *update = context;
    const struct workload_usage *usage = &update->workload->usage;
    const struct json *object = kube_get(update->kube, &update->arena, update->path, err);
    if (!object) return false;
    update->version = json_text(object, "metadata.resourceVersion");
    if (text_equal(json_text(object, "metadata.uid"), usage->workload->meta.uid) &&
        json_equal(template_spec(usage->kind, object), update->pod_spec))
        return true;
    return error_set(err, ERROR_FAILED, "its pod template has changed since it was read; run the command again");
}

bool proposal_write(struct kube *kube, const struct workload_report *workload, int64_t *generation, struct error *err) {
    const struct workload *record = workload->usage.workload;
    struct template_update update = {.kube = kube, .workload = workload};
    const struct json *seen = json_parse(&update.arena, str_of(workload->manifest), err);
    update.pod_spec = template_spec(workload->usage.kind, seen);
    update.version = json_text(seen, "metadata.resourceVersion");
    update.path = kube_path(&update.arena, record->resource, record->meta.namespace, record->meta.name, NULL);
    bool ok = kube_update(&(struct kube_update){.read = read_version, .write = write_patch, .context = &update}, err);
    *generation = update.generation;
    arena_release(&update.arena);
    return ok;
}
