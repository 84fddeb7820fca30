#include "nodes/decode.h"

bool budget_decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct budget_record *budget = record;
    /* The API server refuses evictions while the status is behind the spec. */
    bool current = json_int(object, "status.observedGeneration", 0) >= budget->meta.generation;
    budget->budget = (struct budget){budget->meta.namespace, budget->meta.name,
                                     selector_decode(arena, json_at(object, "spec.selector")),
                                     current ? json_int(object, "status.disruptionsAllowed", 0) : 0};
    return true;
}

bool owner_decode(UNUSED struct arena *arena, UNUSED const struct json *object, void *record, UNUSED void *context) {
    ((struct owner_record *)record)->owner.replicas = -1;
    return true;
}

bool replica_set_decode(UNUSED struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    int64_t replicas = ((struct owner_record *)record)->owner.replicas = json_int(object, "spec.replicas", 1);
    return replicas || json_int(object, "status.replicas", 0); /* most are the empty remains of rollouts */
}

bool daemon_set_decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct daemon_set_record *set = record;
    const struct json *template = json_at(object, "spec.template");
    set->pod_meta = set->meta;
    set->pod_meta.labels = labels_decode(arena, json_at(template, "metadata.labels"));
    struct pod_facts *pod = pod_template_decode(arena, template, set->meta.namespace);
    pod->daemon = true;
    set->pod = pod;
    return !set->meta.deleted && !*pod->placement.node_name;
}

bool claim_decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    ((struct claim_record *)record)->claim =
        (struct claim){json_copy(arena, object, "spec.volumeName"), json_copy(arena, object, "spec.storageClassName")};
    return true;
}

/* Older volumes state their zone only in a label, with "__" between several. */
static void add_zone_label(struct arena *arena, const struct record *volume, struct volume_reach *reach) {
    const char *zones = text_or(labels_get(&volume->labels, "topology.kubernetes.io/zone"),
                                labels_get(&volume->labels, "failure-domain.beta.kubernetes.io/zone"));
    if (text_empty(zones)) return;
    text_list names = {0};
    struct str rest = str_of(zones), zone;
    while (str_next(&rest, '_', &zone))
        if (zone.len) *VEC_PUSH(arena, &names) = arena_str(arena, zone);
    struct requirement *in_zone = ARENA_NEW(arena, struct requirement);
    *in_zone = (struct requirement){"topology.kubernetes.io/zone", SELECT_IN, names.items, names.len};
    VEC_PUSH(arena, &reach->nodes)->labels = (struct selector){in_zone, 1};
    reach->id = id_mix_text(reach->id, zones);
}

bool volume_decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct volume_record *volume = record;
    const struct json *terms = json_at(object, "spec.nodeAffinity.required.nodeSelectorTerms");
    volume->volume = (struct volume){{node_affinity_decode(arena, terms), id_mix_json(0, terms)},
                                     json_copy(arena, object, "spec.csi.driver")};
    if (!terms) add_zone_label(arena, &volume->meta, &volume->volume.reach);
    return true;
}

bool storage_class_decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct storage_class *class = &((struct storage_class_record *)record)->storage_class;
    class->waits_for_pod = text_equal(json_text(object, "volumeBindingMode"), "WaitForFirstConsumer");
    class->reach.id = id_mix_json(0, json_get(object, "allowedTopologies"));
    JSON_EACH (topology, json_get(object, "allowedTopologies")) {
        VEC(struct requirement) all = {0};
        JSON_EACH (expression, json_get(topology, "matchLabelExpressions")) {
            text_list values = {0};
            JSON_EACH (value, json_get(expression, "values"))
                *VEC_PUSH(arena, &values) = arena_text(arena, value->text);
            *VEC_PUSH(arena, &all) =
                (struct requirement){json_copy(arena, expression, "key"), SELECT_IN, values.items, values.len};
        }
        VEC_PUSH(arena, &class->reach.nodes)->labels = (struct selector){all.items, all.len};
    }
    return true;
}

bool csi_node_decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct attach_limits *limits = &((struct csi_node_record *)record)->limits;
    JSON_EACH (driver, json_at(object, "spec.drivers"))
        if (json_at(driver, "allocatable.count"))
            *VEC_PUSH(arena, &limits->drivers) =
                (struct named_amount){json_copy(arena, driver, "name"), json_int(driver, "allocatable.count", 0)};
    return limits->drivers.len > 0;
}
