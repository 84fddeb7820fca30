#include "nodes/capi/objects.h"

#include "kube/condition.h"
#include "kube/scale.h"

const char *capi_kind_name(enum capi_kind kind) {
    static const char *const names[CAPI_KIND_COUNT] = {"MachineDeployment", "MachineSet", "MachinePool", "Machine",
                                                       "Cluster"};
    return names[kind];
}

static const char *owner_name(struct arena *arena, const struct json *object, enum capi_kind kind) {
    return json_copy(arena, json_find(json_at(object, "metadata.ownerReferences"), "kind", capi_kind_name(kind)),
                     "name");
}

static const char *cluster_of(struct arena *arena, const struct json *object, const struct record *meta) {
    return text_or(json_copy(arena, object, "spec.clusterName"),
                   text_or(labels_get(&meta->labels, CAPI_PREFIX "cluster-name"), ""));
}

static struct owner infrastructure_of(struct arena *arena, const struct json *reference) {
    const char *version = json_text(reference, "apiVersion"); /* v1beta2 has only the group */
    return (struct owner){.api_version = *version ? arena_text(arena, version)
                                                  : arena_printf(arena, "%s/", json_text(reference, "apiGroup")),
                          .kind = json_copy(arena, reference, "kind"),
                          .name = json_copy(arena, reference, "name"),
                          .uid = ""};
}

/* While this holds, Cluster API's controllers leave the object alone. v1beta1 keeps the newer conditions apart. */
static bool is_paused(const struct json *object) {
    const struct json *condition = json_find(json_at(object, "status.v1beta2.conditions"), "type", "Paused");
    return json_bool(object, "spec.paused") ||
           json_get(json_at(object, "metadata.annotations"), CAPI_PREFIX "paused") ||
           condition_of(object, "Paused").status == CONDITION_TRUE ||
           text_equal(json_text(condition, "status"), "True");
}

bool capi_cluster_decode(UNUSED struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    ((struct capi_cluster *)record)->paused = json_bool(object, "spec.paused");
    return true;
}

bool capi_scalable_decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct capi_scalable *scalable = record;
    const struct record *meta = &scalable->meta;
    scalable->annotations = labels_decode(arena, json_at(object, "metadata.annotations"));
    scalable->cluster = cluster_of(arena, object, meta);
    scalable->deployment = owner_name(arena, object, CAPI_DEPLOYMENT);
    scalable->manager = arena_text(arena, scale_manager(object));
    scalable->replicas = MIN(json_int(object, "spec.replicas", -1), INT32_MAX);
    scalable->paused = is_paused(object);
    scalable->unobserved = json_int(object, "status.observedGeneration", meta->generation) < meta->generation;
    scalable->machine_labels = labels_decode(arena, json_at(object, "spec.template.metadata.labels"));
    scalable->machine_taints = taints_decode(arena, json_at(object, "spec.template.spec.taints"));
    scalable->infrastructure = infrastructure_of(arena, json_at(object, "spec.template.spec.infrastructureRef"));
    JSON_EACH (id, json_at(object, "spec.providerIDList"))
        *VEC_PUSH(arena, &scalable->provider_ids) = arena_text(arena, id->text);
    return true;
}

/* v1beta2 has moved these fields, and never sets that phase. */
static bool tells_of_failure(const struct json *status) {
    return *json_text(status, "failureMessage") || *json_text(status, "failureReason") ||
           text_equal(json_text(status, "phase"), "Failed");
}

bool capi_machine_decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct capi_machine *machine = record;
    const struct json *mark = json_get(json_at(object, "metadata.annotations"), DELETE_ANNOTATION);
    machine->cluster = cluster_of(arena, object, &machine->meta);
    machine->provider_id = json_copy(arena, object, "spec.providerID");
    machine->node = json_copy(arena, object, "status.nodeRef.name");
    machine->set = owner_name(arena, object, CAPI_SET);
    machine->pool = text_or(owner_name(arena, object, CAPI_POOL),
                            text_or(labels_get(&machine->meta.labels, CAPI_PREFIX "pool-name"), ""));
    machine->delete_mark = mark ? arena_text(arena, mark->text) : NULL;
    machine->failed =
        tells_of_failure(json_get(object, "status")) || tells_of_failure(json_at(object, "status.deprecated.v1beta1"));
    return true;
}

capi_group_list capi_assemble(struct arena *arena, const struct snapshot *objects) {
    capi_group_list groups = {0};
    struct id_map by_name[CAPI_MACHINE] = {0}; /* a MachineDeployment's sets lead to the deployment */
    for (enum capi_kind kind = 0; kind < CAPI_MACHINE; kind++) {
        SNAPSHOT_EACH (struct capi_scalable, object, &objects[kind]) {
            struct capi_group *group;
            if (kind == CAPI_SET && *object->deployment) {
                group = id_map_find(&by_name[CAPI_DEPLOYMENT], object->meta.namespace, object->deployment);
                if (group) *VEC_PUSH(arena, &group->sets) = object;
                if (group) group->paused |= object->paused && object->replicas > 0;
            } else {
                group = *VEC_PUSH(arena, &groups) = ARENA_NEW(arena, struct capi_group);
                const struct capi_cluster *cluster =
                    snapshot_find(&objects[CAPI_CLUSTER], object->meta.namespace, object->cluster);
                *group = (struct capi_group){
                    .kind = kind, .object = object, .paused = object->paused || (cluster && cluster->paused)};
            }
            id_map_at(arena, &by_name[kind], id_of_name(object->meta.namespace, object->meta.name))->value = group;
        }
    }
    SNAPSHOT_EACH (struct capi_machine, machine, &objects[CAPI_MACHINE]) {
        struct capi_group *group = id_map_find(&by_name[CAPI_SET], machine->meta.namespace, machine->set);
        if (!group) group = id_map_find(&by_name[CAPI_POOL], machine->meta.namespace, machine->pool);
        if (group) *VEC_PUSH(arena, &group->machines) = machine;
    }
    return groups;
}

const char *capi_group_id(struct arena *arena, const struct capi_group *group) {
    return arena_printf(arena, "%s/%s", capi_kind_name(group->kind), group->object->meta.key);
}

bool capi_is_marked_by_us(const struct capi_machine *machine) {
    return text_equal(machine->delete_mark, DELETE_ANNOTATION_VALUE);
}

int64_t capi_live_machines(const struct capi_group *group) {
    int64_t live = 0;
    VEC_EACH (machine, &group->machines) live += !(*machine)->meta.deleted;
    return live;
}

static int64_t revision_of(const struct capi_scalable *set) {
    int64_t revision;
    const char *text = labels_get(&set->annotations, "machinedeployment.clusters.x-k8s.io/revision");
    return str_to_int(str_of(text), &revision) ? revision : 0;
}

/* In a rollout, the deployment decides which of its sets shrinks, and that need not be the one with our machine. */
static bool is_rolling_out(const struct capi_group *group) {
    int64_t newest = 0, with_replicas = 0;
    VEC_EACH (set, &group->sets) newest = MAX(newest, revision_of(*set));
    VEC_EACH (set, &group->sets)
        if ((*set)->replicas > 0 && (++with_replicas > 1 || revision_of(*set) < newest)) return true;
    return false;
}

const char *capi_why_cannot_shrink(struct arena *arena, const struct capi_group *group) {
    if (group->paused) return "its group is paused";
    if (is_rolling_out(group)) return "its group is in a rollout";
    if (group->kind == CAPI_POOL && group->machines.len < MAX(group->object->provider_ids.len, (size_t)1))
        return "its MachinePool has no Machine for each node, so one cannot be singled out";
    VEC_EACH (machine, &group->machines)
        if ((*machine)->delete_mark && !capi_is_marked_by_us(*machine) && !(*machine)->meta.deleted)
            return arena_printf(arena, "Machine %s of its group already carries the delete annotation",
                                (*machine)->meta.name);
    return NULL;
}
