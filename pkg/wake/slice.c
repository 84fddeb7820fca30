#include "wake/slice.h"

#include "base/map.h"
#include "json/writer.h"

#define SERVICE_LABEL "kubernetes.io/service-name"
#define MANAGER_LABEL "endpointslice.kubernetes.io/managed-by"
#define POLICY_NOTE SLICE_MANAGER "/policy"
#define TARGET_VERSION_NOTE SLICE_MANAGER "/target-api-version"
#define TARGET_KIND_NOTE SLICE_MANAGER "/target-kind"
#define TARGET_NAME_NOTE SLICE_MANAGER "/target-name"
/* Short, since other Services wait their turn behind a request. */
#define REQUEST_TIMEOUT (5 * TIME_SECOND)

const struct kube_resource kube_endpoint_slices = {"discovery.k8s.io/v1", "endpointslices", "EndpointSlice"};

static bool is_ready(const struct json *endpoint) {
    return !json_at(endpoint, "conditions.ready") || json_bool(endpoint, "conditions.ready");
}

static bool decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct slice *slice = record;
    const struct json *ports = json_get(object, "ports");
    const struct json *endpoints = json_get(object, "endpoints"), *endpoint = json_first(endpoints);
    slice->service = text_or(labels_get(&slice->meta.labels, SERVICE_LABEL), "");
    slice->service_uid =
        json_copy(arena, json_find(json_at(object, "metadata.ownerReferences"), "kind", "Service"), "uid");
    slice->policy = arena_text(arena, annotation_of(object, POLICY_NOTE));
    slice->target = (struct target_ref){.api_version = arena_text(arena, annotation_of(object, TARGET_VERSION_NOTE)),
                                        .kind = arena_text(arena, annotation_of(object, TARGET_KIND_NOTE)),
                                        .name = arena_text(arena, annotation_of(object, TARGET_NAME_NOTE))};
    bool usable = json_count(endpoints) == 1 && is_ready(endpoint);
    slice->address = usable ? json_copy(arena, json_first(json_get(endpoint, "addresses")), "") : "";
    slice->node = json_copy(arena, endpoint, "nodeName");
    slice->ports = ARENA_ARRAY(arena, struct named_port, json_count(ports));
    JSON_EACH (port, ports)
        slice->ports[slice->port_count++] =
            (struct named_port){json_copy(arena, port, "name"), (uint16_t)json_int(port, "port", 0)};
    return true;
}

struct cache_source slice_source(const char *namespace) {
    return (struct cache_source){.query = {.resource = &kube_endpoint_slices,
                                           .namespace = namespace,
                                           .label_selector = MANAGER_LABEL "=" SLICE_MANAGER},
                                 .record_size = sizeof(struct slice),
                                 .decode = decode};
}

const char *slice_name(struct arena *arena, const char *service, const char *policy, enum ip_family family) {
    return arena_printf(arena, "%s-wake-%08x-%s", service, (uint32_t)str_hash(str_of(policy)),
                        family == IPV4 ? "ipv4" : "ipv6");
}

int slice_port(const struct slice *slice, const char *name) {
    for (size_t i = 0; slice && i < slice->port_count; i++)
        if (text_equal(slice->ports[i].name, name)) return slice->ports[i].number;
    return 0;
}

bool slice_equal(const struct slice *a, const struct slice *b) {
    for (size_t i = 0; i < a->port_count; i++)
        if (slice_port(b, a->ports[i].name) != a->ports[i].number) return false;
    return a->port_count == b->port_count && text_equal(a->service, b->service) &&
           text_equal(a->service_uid, b->service_uid) && text_equal(a->policy, b->policy) &&
           text_equal(a->target.api_version, b->target.api_version) && text_equal(a->target.kind, b->target.kind) &&
           text_equal(a->target.name, b->target.name) && text_equal(a->address, b->address) &&
           text_equal(a->node, b->node);
}

/* The Service owns the slice, so that it is collected even while no controller runs. */
static const char *render(struct arena *arena, const struct slice *slice) {
    struct buf out = {0};
    json_write(&out, "{'apiVersion':%s,'kind':%s,'metadata':{'name':%s", kube_endpoint_slices.api_version,
               kube_endpoint_slices.kind, slice->meta.name);
    json_write(&out, "'labels':{'" SERVICE_LABEL "':%s,'" MANAGER_LABEL "':'" SLICE_MANAGER "'}", slice->service);
    json_write(&out, "'annotations':{'" POLICY_NOTE "':%s", slice->policy);
    json_write_nonempty(&out, TARGET_VERSION_NOTE, slice->target.api_version);
    json_write_nonempty(&out, TARGET_KIND_NOTE, slice->target.kind);
    json_write_nonempty(&out, TARGET_NAME_NOTE, slice->target.name);
    json_write(&out, "},'ownerReferences':[{'apiVersion':'v1','kind':'Service','name':%s,'uid':%s}]}", slice->service,
               slice->service_uid);
    json_write(&out, "'addressType':%s,'endpoints':[{'addresses':[%s],'conditions':{'ready':true}",
               family_name(family_of(slice->address)), slice->address);
    json_write_nonempty(&out, "nodeName", slice->node);
    json_write(&out, "}],'ports':[");
    for (size_t i = 0; i < slice->port_count; i++)
        json_write(&out, "{'name':%s,'protocol':'TCP','port':%d}", slice->ports[i].name, slice->ports[i].number);
    json_write(&out, "]}");
    return arena_take(arena, &out);
}

static const char *path_of(struct arena *arena, const struct slice *slice) {
    return kube_path(arena, &kube_endpoint_slices, slice->meta.namespace, slice->meta.name, NULL);
}

bool slice_apply(struct kube *kube, struct cache *slices, const struct slice *slice, struct error *err) {
    struct arena arena = {0};
    struct kube_request request = {.method = "PATCH",
                                   .path = arena_printf(&arena, "%s?force=true", path_of(&arena, slice)),
                                   .body = render(&arena, slice),
                                   .content_type = KUBE_APPLY_PATCH,
                                   .timeout = REQUEST_TIMEOUT,
                                   .urgent = true};
    const struct json *reply = kube_call(kube, &arena, &request, err);
    if (reply) cache_note_write(slices, reply);
    arena_release(&arena);
    return reply != NULL;
}

bool slice_delete(struct kube *kube, const struct slice *slice, struct error *err) {
    struct arena arena = {0};
    bool ok = kube_delete(kube, path_of(&arena, slice), slice->meta.uid, err);
    arena_release(&arena);
    return ok;
}

struct ready_search {
    enum ip_family family;
    bool found;
};

static bool note_ready_endpoint(void *context, const struct json *other, UNUSED struct error *err) {
    struct ready_search *search = context;
    if (text_equal(json_text(other, "addressType"), family_name(search->family)))
        JSON_EACH (endpoint, json_get(other, "endpoints")) search->found |= is_ready(endpoint);
    return true;
}

bool slice_is_superseded(struct kube *kube, const struct slice *slice) {
    struct arena arena = {0};
    struct error ignored;
    struct ready_search search = {.family = family_of(slice->address)};
    struct kube_query others = {
        &kube_endpoint_slices, slice->meta.namespace,
        arena_printf(&arena, SERVICE_LABEL "=%s," MANAGER_LABEL "!=" SLICE_MANAGER, slice->service)};
    kube_list(kube, &others, note_ready_endpoint, &search, NULL, &ignored);
    arena_release(&arena);
    return search.found;
}
