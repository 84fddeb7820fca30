#include "kube/scale.h"

#include "json/writer.h"

enum { MAX_ATTEMPTS = 8 };

static bool read_scale(struct kube *kube, struct arena *arena, const struct scale_target *target, bool urgent,
                       struct scale *scale, struct error *err) {
    const char *path = kube_path(arena, target->resource, target->namespace, target->name, "scale");
    const struct json *reply = kube_call(kube, arena, &(struct kube_request){.path = path, .urgent = urgent}, err);
    if (!reply) return false;
    /* A count of zero is left out. */
    *scale = (struct scale){json_int(reply, "spec.replicas", 0), json_int(reply, "status.replicas", 0),
                            json_text(reply, "metadata.resourceVersion")};
    return true;
}

bool scale_read(struct kube *kube, struct arena *arena, const struct scale_target *target, struct scale *scale,
                struct error *err) {
    return read_scale(kube, arena, target, false, scale, err);
}

static bool patch(struct kube *kube, struct arena *arena, const struct scale_target *target,
                  const struct scale_change *change, const char *version, struct error *err) {
    const struct kube_request request = {
        .method = "PATCH",
        .path = kube_path(arena, target->resource, target->namespace, target->name, "scale"),
        .body = version ? json_format(arena, "{'metadata':{'resourceVersion':%s},'spec':{'replicas':%ld}}", version,
                                      change->to)
                        : json_format(arena, "{'spec':{'replicas':%ld}}", change->to),
        .content_type = KUBE_MERGE_PATCH,
        .urgent = change->urgent,
        .unfenced = change->unfenced};
    return kube_call(kube, arena, &request, err) != NULL;
}

bool scale_check_from(const struct scale *scale, const struct scale_change *change, struct error *err) {
    if (change->from == SCALE_FROM_ANY || change->from == scale->replicas) return true;
    return error_set(err, ERROR_CONFLICT, "it has %ld replica%s, not the %ld expected", scale->replicas,
                     plural(scale->replicas), change->from);
}

static bool patch_unless_changed(struct kube *kube, struct arena *arena, const struct scale_target *target,
                                 const struct scale_change *change, struct error *err) {
    struct scale scale = {.replicas = change->from, .version = change->version};
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        bool must_read = attempt > 0 || text_empty(scale.version);
        if (must_read && !read_scale(kube, arena, target, change->urgent, &scale, err)) return false;
        if (!scale_check_from(&scale, change, err)) return false;
        if (patch(kube, arena, target, change, scale.version, err)) return true;
        if (err->kind != ERROR_CONFLICT) return false;
    }
    return error_set(err, ERROR_BUSY, "the object changed during each of %d attempts to scale it", MAX_ATTEMPTS);
}

bool scale_write(struct kube *kube, const struct scale_target *target, const struct scale_change *change,
                 struct error *err) {
    struct arena arena = {0};
    bool ok = change->from == SCALE_FROM_ANY ? patch(kube, &arena, target, change, NULL, err)
                                             : patch_unless_changed(kube, &arena, target, change, err);
    arena_release(&arena);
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

const char *scale_manager(const struct json *object) {
    const struct json *latest = NULL;
    JSON_EACH (entry, json_at(object, "metadata.managedFields"))
        if (sets_replicas(entry) && (!latest || json_time(entry, "time") >= json_time(latest, "time"))) latest = entry;
    return json_text(latest, "manager");
}
