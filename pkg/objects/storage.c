#include "objects/storage.h"

#include "base/id_map.h"
#include "kube/cache.h"
#include "objects/pod_scheduling.h"

static bool claim_decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct volume_claim *claim = record;
    claim->volume = json_copy(arena, object, "spec.volumeName");
    claim->storage_class = json_copy(arena, object, "spec.storageClassName");
    return true;
}

/* Older volumes state their zone only in a label, with "__" between several. */
static void add_zone_label(struct arena *arena, const struct record *volume, struct volume_topology *topology) {
    const char *zones = text_or(labels_get(&volume->labels, "topology.kubernetes.io/zone"),
                                labels_get(&volume->labels, "failure-domain.beta.kubernetes.io/zone"));
    if (text_empty(zones)) return;
    text_list names = {0};
    struct str rest = str_of(zones), zone;
    while (str_next(&rest, '_', &zone))
        if (zone.len) *VEC_PUSH(arena, &names) = arena_str(arena, zone);
    struct requirement *in_zone = ARENA_NEW(arena, struct requirement);
    *in_zone = (struct requirement){
        .key = "topology.kubernetes.io/zone", .op = SELECT_IN, .values = names.items, .value_count = names.len};
    VEC_PUSH(arena, &topology->nodes)->labels = (struct selector){in_zone, 1};
    topology->id = id_mix_text(topology->id, zones);
}

/* Kubernetes hands its former built-in disks to these CSI drivers, whose limits then apply. */
static const struct {
    const char *volume_field, *provisioner, *driver;
} migrated[] = {
    {.volume_field = "awsElasticBlockStore", .provisioner = "kubernetes.io/aws-ebs", .driver = "ebs.csi.aws.com"},
    {.volume_field = "gcePersistentDisk", .provisioner = "kubernetes.io/gce-pd", .driver = "pd.csi.storage.gke.io"},
    {.volume_field = "azureDisk", .provisioner = "kubernetes.io/azure-disk", .driver = "disk.csi.azure.com"},
    {.volume_field = "cinder", .provisioner = "kubernetes.io/cinder", .driver = "cinder.csi.openstack.org"},
};

static bool volume_decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct persistent_volume *volume = record;
    const struct json *terms = json_at(object, "spec.nodeAffinity.required.nodeSelectorTerms");
    volume->topology =
        (struct volume_topology){.nodes = node_affinity_decode(arena, terms), .id = id_mix_json(0, terms)};
    volume->driver = json_copy(arena, object, "spec.csi.driver");
    for (size_t i = 0; i < COUNT(migrated); i++)
        if (json_get(json_get(object, "spec"), migrated[i].volume_field)) volume->driver = migrated[i].driver;
    if (!terms) add_zone_label(arena, &volume->meta, &volume->topology);
    return true;
}

static bool storage_class_decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct storage_class *class = record;
    class->waits_for_pod = text_equal(json_text(object, "volumeBindingMode"), "WaitForFirstConsumer");
    class->driver = json_copy(arena, object, "provisioner");
    for (size_t i = 0; i < COUNT(migrated); i++)
        if (text_equal(class->driver, migrated[i].provisioner)) class->driver = migrated[i].driver;
    class->topology.id = id_mix_json(0, json_get(object, "allowedTopologies"));
    JSON_EACH (topology, json_get(object, "allowedTopologies")) {
        VEC(struct requirement) all = {0};
        JSON_EACH (expression, json_get(topology, "matchLabelExpressions")) {
            text_list values = {0};
            JSON_EACH (value, json_get(expression, "values"))
                *VEC_PUSH(arena, &values) = arena_text(arena, value->text);
            *VEC_PUSH(arena, &all) = (struct requirement){.key = json_copy(arena, expression, "key"),
                                                          .op = SELECT_IN,
                                                          .values = values.items,
                                                          .value_count = values.len};
        }
        VEC_PUSH(arena, &class->topology.nodes)->labels = (struct selector){all.items, all.len};
    }
    return true;
}

static bool csi_node_decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct csi_node *limits = record;
    JSON_EACH (driver, json_at(object, "spec.drivers"))
        if (json_at(driver, "allocatable.count"))
            *VEC_PUSH(arena, &limits->drivers) = (struct named_amount){
                .name = json_copy(arena, driver, "name"), .amount = json_int(driver, "allocatable.count", 0)};
    return limits->drivers.len > 0;
}

#define SOURCE(version, plural_name, kind_name, type, decoder)                                                         \
    {                                                                                                                  \
        .query.resource =                                                                                              \
            &(const struct kube_resource){.api_version = (version), .plural = (plural_name), .kind = (kind_name)},     \
        .record_size = sizeof(type), .decode = (decoder)                                                               \
    }
const struct cache_source volume_claim_source =
    SOURCE("v1", "persistentvolumeclaims", "PersistentVolumeClaim", struct volume_claim, claim_decode);
const struct cache_source persistent_volume_source =
    SOURCE("v1", "persistentvolumes", "PersistentVolume", struct persistent_volume, volume_decode);
const struct cache_source storage_class_source =
    SOURCE("storage.k8s.io/v1", "storageclasses", "StorageClass", struct storage_class, storage_class_decode);
const struct cache_source csi_node_source =
    SOURCE("storage.k8s.io/v1", "csinodes", "CSINode", struct csi_node, csi_node_decode);
