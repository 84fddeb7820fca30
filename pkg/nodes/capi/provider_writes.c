/* The provider: resizing a group, and removing one particular machine. */
#include "base/clock.h"
#include "base/timestamp.h"
#include "kube/scale.h"
#include "nodes/capi/provider_state.h"
#include "json/writer.h"

#define FENCE_ANNOTATION "kubectl-autoscale.dev/removal-cancelled"

struct machine_handle {
    struct arena *arena;
    const struct capi_machine *machine;
    const struct capi_group *group; /* NULL if the machine is no longer in it */
};

/* A leader that has lost its Lease must not write to the management cluster either. */
static struct kube *writer(struct provider *provider) {
    if (provider->kube != provider->home) kube_fence_writes(provider->kube, kube_fence(provider->home));
    return provider->kube;
}

static bool patch(struct provider *provider, struct arena *arena, enum capi_kind kind, const struct record *object,
                  const char *subresource, const char *body, struct error *err) {
    const struct kube_api *api = capi_find_api(provider, kind, err);
    if (!api) return false;
    const char *path = kube_path(arena, &api->resource, object->namespace, object->name, subresource);
    return kube_patch(writer(provider), arena, path, KUBE_MERGE_PATCH, body, err) ||
           error_wrap(err, "patch %s %s", capi_kind_name(kind), object->key);
}

/* Unlike scale_write, this fails after any change at all to the group, which is what a cancellation relies on. */
static bool shrink(struct provider *provider, struct arena *arena, const struct capi_group *group, int64_t size,
                   struct error *err) {
    const struct record *meta = &group->object->meta;
    const char *body =
        json_format(arena, "{'metadata':{'resourceVersion':%s},'spec':{'replicas':%ld}}", meta->version, size);
    if (!patch(provider, arena, group->kind, meta, "scale", body, err)) return false;
    capi_note_write(provider, group->object, size);
    return true;
}

static bool annotate(struct provider *provider, struct arena *arena, enum capi_kind kind, const struct record *object,
                     const char *key, const char *value, struct error *err) {
    struct buf body = {0};
    json_write(&body, "{'metadata':{'resourceVersion':%s,'annotations':{%s:", object->version, key);
    json_write_raw(&body, value ? json_format(arena, "%s", value) : "null");
    json_write(&body, "}}}");
    return patch(provider, arena, kind, object, NULL, arena_take(arena, &body), err);
}

struct capi_listing {
    struct arena *arena;
    struct cache_source source;
    VEC(const struct record *) records;
};

static bool take_record(void *context, const struct json *object, UNUSED struct error *err) {
    struct capi_listing *listing = context;
    const struct record *record = record_decode_whole(listing->arena, &listing->source, object);
    *VEC_PUSH(listing->arena, &listing->records) = record;
    return true;
}

static bool list(struct provider *provider, struct arena *arena, enum capi_kind kind, const char *namespace,
                 const char *name, struct snapshot *objects, struct error *err) {
    const struct kube_api *api = capi_find_api(provider, kind, err);
    if (!api) return false;
    struct capi_listing listing = {.arena = arena, .source = capi_source(api, kind, namespace)};
    if (name) listing.source.query.field_selector = arena_printf(arena, "metadata.name=%s", name);
    if (!kube_list(provider->kube, &listing.source.query, take_record, &listing, NULL, err)) return false;
    objects[kind] = (struct snapshot){listing.records.items, listing.records.len};
    return true;
}

/* The group is read first. A write that holds its version therefore acts on machines that were listed after the last
 * change of its size. */
static bool read_group(struct provider *provider, struct arena *arena, enum capi_kind kind, const char *namespace,
                       const char *name, struct snapshot *objects, struct error *err) {
    return list(provider, arena, kind, namespace, name, objects, err) &&
           (kind != CAPI_DEPLOYMENT || list(provider, arena, CAPI_SET, namespace, NULL, objects, err)) &&
           list(provider, arena, CAPI_MACHINE, namespace, NULL, objects, err);
}

static const struct capi_group *only_group(struct arena *arena, const struct snapshot *objects, enum capi_kind kind) {
    capi_group_list groups = capi_assemble(arena, objects);
    VEC_EACH (group, &groups)
        if ((*group)->kind == kind) return *group;
    return NULL;
}

static bool give_back(struct provider *provider, struct arena *arena, const struct node_group *planned, int64_t size,
                      struct error *err) {
    const struct capi_group *source = planned->source;
    struct snapshot objects[CAPI_KIND_COUNT] = {0};
    if (!read_group(provider, arena, source->kind, source->object->meta.namespace, planned->name, objects, err))
        return false;
    const struct capi_group *group = only_group(arena, objects, source->kind);
    if (!group || group->object->replicas != planned->size || capi_live_machines(group) > size ||
        capi_why_cannot_shrink(arena, group))
        return error_set(err, ERROR_CONFLICT, "the group has changed");
    return shrink(provider, arena, group, size, err);
}

static bool grow(struct provider *provider, const struct node_group *group, int64_t size, struct error *err) {
    const struct capi_group *source = group->source;
    const struct record *meta = &source->object->meta;
    const struct kube_api *api = capi_find_api(provider, source->kind, err);
    const struct scale_change change = {
        .from = group->size, .to = size, .version = source->object->replicas == group->size ? meta->version : NULL};
    if (!api || !scale_write(writer(provider),
                             &(struct scale_target){
                                 .resource = &api->resource, .namespace = meta->namespace, .name = meta->name},
                             &change, err))
        return false;
    capi_note_write(provider, source->object, size);
    return true;
}

bool provider_resize(struct provider *provider, const struct node_group *group, int64_t size, struct error *err) {
    if (size > group->size) return grow(provider, group, size, err);
    struct arena arena = {0};
    bool ok = give_back(provider, &arena, group, size, err);
    arena_release(&arena);
    return ok;
}

const char *provider_machine_id(struct arena *arena, const struct node_group *group,
                                const struct group_machine *machine) {
    return arena_printf(arena, "%s/%s", group->id, machine->name);
}

static void describe_group(struct machine_handle *handle, const struct capi_group *group, struct machine_state *state) {
    bool another_marked = false;
    VEC_EACH (machine, &group->machines) {
        if (*machine == handle->machine)
            handle->group = group;
        else
            another_marked |= (*machine)->delete_mark && !(*machine)->meta.deleted;
    }
    if (!handle->group) return;
    state->size = group->object->replicas;
    state->live = capi_live_machines(group);
    state->cannot_shrink = capi_why_cannot_shrink(handle->arena, group);
    state->settling = another_marked || group->object->unobserved || state->live != state->size;
}

bool provider_inspect(struct provider *provider, struct arena *arena, const char *machine_id,
                      struct machine_state *state, struct error *err) {
    struct str kind_name, namespace, group_name, name = str_of(machine_id);
    bool complete = str_cut(name, '/', &kind_name, &name) && str_cut(name, '/', &namespace, &name) &&
                    str_cut(name, '/', &group_name, &name) && namespace.len;
    enum capi_kind kind = 0;
    while (kind < CAPI_MACHINE && !(complete && str_is(kind_name, capi_kind_name(kind)))) kind++;
    if (kind == CAPI_MACHINE) return error_set(err, ERROR_USAGE, "\"%s\" names no machine", machine_id);

    struct snapshot objects[CAPI_KIND_COUNT] = {0};
    if (!read_group(provider, arena, kind, arena_str(arena, namespace), arena_str(arena, group_name), objects, err))
        return false;
    struct machine_handle *handle = ARENA_NEW(arena, struct machine_handle);
    handle->arena = arena;
    SNAPSHOT_EACH (struct capi_machine, machine, &objects[CAPI_MACHINE])
        if (str_is(name, machine->meta.name)) handle->machine = machine;
    *state = (struct machine_state){.going = !handle->machine || handle->machine->meta.deleted,
                                    .node = "",
                                    .cannot_shrink = "its machine has left the group",
                                    .handle = handle};
    if (state->going) return true;
    state->marked = capi_is_marked_by_us(handle->machine);
    state->node = handle->machine->node;
    const struct capi_group *group = only_group(arena, objects, kind);
    if (group) describe_group(handle, group, state);
    return true;
}

bool provider_mark(struct provider *provider, const struct machine_state *state, struct error *err) {
    const struct machine_handle *handle = state->handle;
    return annotate(provider, handle->arena, CAPI_MACHINE, &handle->machine->meta, DELETE_ANNOTATION,
                    DELETE_ANNOTATION_VALUE, err);
}

bool provider_shrink(struct provider *provider, const struct machine_state *state, struct error *err) {
    return shrink(provider, state->handle->arena, state->handle->group, state->size - 1, err);
}

bool provider_unmark(struct provider *provider, const struct machine_state *state, struct error *err) {
    const struct machine_handle *handle = state->handle;
    /* A new value gives the group a new version, so a shrink that is still in flight fails its precondition. */
    if (handle->group && !annotate(provider, handle->arena, handle->group->kind, &handle->group->object->meta,
                                   FENCE_ANNOTATION, timestamp_micro_text(clock_wall()).text, err))
        return false;
    return annotate(provider, handle->arena, CAPI_MACHINE, &handle->machine->meta, DELETE_ANNOTATION, NULL, err);
}
