#include "kube/scale.h"

#include "kube/update.h"
#include "json/writer.h"

static bool read_scale(struct kube *kube, struct arena *arena, const struct scale_target *target, bool urgent,
                       struct scale *scale, struct error *err) {
    const char *path = kube_path(arena, target->resource, target->namespace, target->name, "scale");
    const struct json *reply = kube_call(kube, arena, &(struct kube_request){.path = path, .urgent = urgent}, err);
    if (!reply) return false;
    /* The server leaves a count of zero out. */
    *scale = (struct scale){.replicas = json_int(reply, "spec.replicas", 0),
                            .present_replicas = json_int(reply, "status.replicas", 0),
                            .version = json_text(reply, "metadata.resourceVersion")};
    return true;
}

bool scale_read(struct kube *kube, struct arena *arena, const struct scale_target *target, struct scale *scale,
                struct error *err) {
    return read_scale(kube, arena, target, false, scale, err);
}

bool scale_check_from(const struct scale *scale, const struct scale_change *change, struct error *err) {
    if (change->from == SCALE_FROM_ANY || change->from == scale->replicas) return true;
    return error_set(err, ERROR_CONFLICT, "it has %ld replica%s, not the %ld expected", scale->replicas,
                     plural(scale->replicas), change->from);
}

struct scale_update {
    struct kube *kube;
    const struct scale_target *target;
    const struct scale_change *change;
    struct scale scale;
    struct arena arena;
};

static bool read_unchanged(void *context, struct error *err) {
    struct scale_update *update = context;
    return read_scale(update->kube, &update->arena, update->target, update->change->urgent, &update->scale, err) &&
           scale_check_from(&update->scale, update->change, err);
}

static bool patch(void *context, struct error *err) {
    struct scale_update *update = context;
    const struct scale_target *target = update->target;
    const struct scale_change *change = update->change;
    struct arena *arena = &update->arena;
    const struct kube_request request = {
        .method = "PATCH",
        .path = kube_path(arena, target->resource, target->namespace, target->name, "scale"),
        .body = change->from == SCALE_FROM_ANY
                    ? json_format(arena, "{'spec':{'replicas':%ld}}", change->to)
                    : json_format(arena, "{'metadata':{'resourceVersion':%s},'spec':{'replicas':%ld}}",
                                  update->scale.version, change->to),
        .content_type = KUBE_MERGE_PATCH,
        .urgent = change->urgent,
        .unfenced = change->unfenced};
    return kube_call(update->kube, arena, &request, err) != NULL;
}

bool scale_write(struct kube *kube, const struct scale_target *target, const struct scale_change *change,
                 struct error *err) {
    struct scale_update update = {.kube = kube, .target = target, .change = change, .scale.version = change->version};
    bool read_first = change->from != SCALE_FROM_ANY && text_empty(change->version);
    bool ok = kube_update(
        &(struct kube_update){.read = read_unchanged, .write = patch, .context = &update, .read_first = read_first},
        err);
    arena_release(&update.arena);
    return ok;
}

bool scale_up_from_zero(struct kube *kube, const struct scale_target *target, int64_t replicas, bool *raised,
                        struct error *err) {
    bool written = scale_write(kube, target, &(struct scale_change){.from = 0, .to = replicas, .urgent = true}, err);
    if (raised) *raised = written;
    return written || err->kind == ERROR_CONFLICT || err->kind == ERROR_NOT_FOUND;
}

/* A custom resource may keep its count under any name, but a write through /scale is marked as such. */
static bool sets_replicas(const struct json *entry) {
    return json_at(entry, "fieldsV1.f:spec.f:replicas") || text_equal(json_text(entry, "subresource"), "scale");
}

static const struct json *last_writer(const struct json *object) {
    const struct json *latest = NULL;
    JSON_EACH (entry, json_at(object, "metadata.managedFields"))
        if (sets_replicas(entry) && (!latest || json_time(entry, "time") >= json_time(latest, "time"))) latest = entry;
    return latest;
}

const char *scale_manager(const struct json *object) { return json_text(last_writer(object), "manager"); }

bool scale_was_written(const struct json *object) {
    const struct json *writer = last_writer(object);
    return !writer || text_equal(json_text(writer, "subresource"), "scale");
}
