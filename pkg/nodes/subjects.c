#include "nodes/subjects.h"

#include "nodes/decode.h"
#include "nodes/priorities.h"
#include "nodes/rivals.h"

static const struct kube_resource budgets = {"policy/v1", "poddisruptionbudgets", "PodDisruptionBudget"},
                                  claims = {"v1", "persistentvolumeclaims", "PersistentVolumeClaim"},
                                  volumes = {"v1", "persistentvolumes", "PersistentVolume"},
                                  storage_classes = {"storage.k8s.io/v1", "storageclasses", "StorageClass"},
                                  csi_nodes = {"storage.k8s.io/v1", "csinodes", "CSINode"};

static void file(struct sighting *sighting, struct id_map *map, const struct record *meta, const void *value) {
    id_map_at(sighting->arena, map, world_key(meta->namespace, meta->name))->value = (void *)value;
}

static void see_node(struct sighting *s, const void *record) { *VEC_PUSH(s->arena, &s->world->nodes) = record; }
static void see_budget(struct sighting *s, const void *record) {
    *VEC_PUSH(s->arena, &s->world->budgets) = &((const struct budget_record *)record)->budget;
}
static void see_owner(struct sighting *s, const void *record) {
    const struct owner_record *owner = record;
    id_map_at(s->arena, &s->world->owners, world_key("", owner->meta.uid))->value = (void *)&owner->owner;
}
static void see_daemon_set(struct sighting *s, const void *record) {
    const struct daemon_set_record *set = record;
    *VEC_PUSH(s->arena, &s->world->daemon_sets) = (struct known_pod){&set->pod_meta, set->pod};
}
static void see_namespace(struct sighting *s, const void *record) {
    file(s, &s->world->namespace_labels, record, &((const struct record *)record)->labels);
}
static void see_claim(struct sighting *s, const void *record) {
    file(s, &s->world->claims, record, &((const struct claim_record *)record)->claim);
}
static void see_volume(struct sighting *s, const void *record) {
    file(s, &s->world->volumes, record, &((const struct volume_record *)record)->volume);
}
static void see_storage_class(struct sighting *s, const void *record) {
    file(s, &s->world->storage_classes, record, &((const struct storage_class_record *)record)->storage_class);
}
static void see_csi_node(struct sighting *s, const void *record) {
    file(s, &s->world->attach_limits, record, &((const struct csi_node_record *)record)->limits);
}
static void see_rival(struct sighting *s, const void *record) {
    const struct rival_record *rival = record;
    if (s->now < rival->active_until) s->world->rival = rival->description;
}
static void see_priorities(struct sighting *s, const void *record) {
    s->priorities = ((const struct priorities_record *)record)->text;
}

#define NAMED(name) "metadata.name=" name
const struct subject subjects[SUBJECT_COUNT] = {
    [SUBJECT_NODES] = {{{&kube_nodes}, sizeof(struct node), node_decode}, see_node},
    {{{&budgets}, sizeof(struct budget_record), budget_decode}, see_budget},
    {{{&kube_replica_sets}, sizeof(struct owner_record), replica_set_decode}, see_owner},
    {{{&kube_replication_controllers}, sizeof(struct owner_record), replica_set_decode}, see_owner},
    {{{&kube_stateful_sets}, sizeof(struct owner_record), owner_decode}, see_owner},
    {{{&kube_jobs}, sizeof(struct owner_record), owner_decode}, see_owner},
    {{{&kube_daemon_sets}, sizeof(struct daemon_set_record), daemon_set_decode}, see_daemon_set},
    {{{&kube_namespaces}, sizeof(struct record)}, see_namespace, true},
    {{{&claims}, sizeof(struct claim_record), claim_decode}, see_claim, true},
    {{{&volumes}, sizeof(struct volume_record), volume_decode}, see_volume, true},
    {{{&storage_classes}, sizeof(struct storage_class_record), storage_class_decode}, see_storage_class, true},
    {{{&csi_nodes}, sizeof(struct csi_node_record), csi_node_decode}, see_csi_node, true},
    {{{&kube_leases, .field_selector = NAMED(UPSTREAM_LEASE)}, sizeof(struct rival_record), rival_decode},
     see_rival,
     true},
    {{{&kube_leases, .field_selector = NAMED(KARPENTER_LEASE)}, sizeof(struct rival_record), rival_decode},
     see_rival,
     true},
    {{{&kube_config_maps, .field_selector = NAMED(UPSTREAM_STATUS)}, sizeof(struct rival_record), rival_decode},
     see_rival,
     true},
    {{{&kube_config_maps, PRIORITIES_NAMESPACE, .field_selector = NAMED(PRIORITIES_NAME)},
      sizeof(struct priorities_record),
      priorities_decode},
     see_priorities,
     true},
};
