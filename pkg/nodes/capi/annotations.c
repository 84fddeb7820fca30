#include "nodes/capi/annotations.h"

#include "base/timestamp.h"

#define SIZE_PREFIX CAPI_PREFIX "cluster-api-autoscaler-node-group-"
#define OPTION_PREFIX CAPI_PREFIX "autoscaling-options-"
#define CAPACITY_PREFIX "capacity." CLUSTER_AUTOSCALER_PREFIX
#define LONGEST_OPTION (365 * TIME_DAY)
enum { DEFAULT_MAX_PODS = 110 };

static bool refuse(const struct capi_scalable *object, const char *key, const char *expected, struct error *err) {
    return error_set(err, ERROR_INVALID, "annotation %s is \"%.60s\", not %s", key,
                     labels_get(&object->annotations, key), expected);
}

/* NULL if it is absent or blank. Templates of charts leave blank the annotations that they have no value for. */
static const char *value_of(const struct capi_scalable *object, const char *key) {
    const char *text = labels_get(&object->annotations, key);
    return str_trim(str_of(text)).len ? text : NULL;
}

static bool read_size(const struct capi_scalable *object, const char *key, int64_t *size, struct error *err) {
    const char *text = labels_get(&object->annotations, key);
    if (!text || (str_to_int(str_trim(str_of(text)), size) && *size >= 0 && *size <= NODE_GROUP_MAX_SIZE)) return true;
    *size = 0;
    return refuse(object, key, short_printf("a whole number from 0 to %d", NODE_GROUP_MAX_SIZE).text, err);
}

bool capi_has_maximum(const struct capi_scalable *object) {
    return labels_get(&object->annotations, SIZE_PREFIX "max-size") != NULL;
}

bool capi_read_bounds(const struct capi_scalable *object, struct node_group *group, struct error *err) {
    if (!read_size(object, SIZE_PREFIX "min-size", &group->min, err) ||
        !read_size(object, SIZE_PREFIX "max-size", &group->max, err))
        return false;
    return group->max >= group->min ||
           error_set(err, ERROR_INVALID, "its max-size annotation (%ld) is below its min-size (%ld)", group->max,
                     group->min);
}

static bool read_share(const struct capi_scalable *object, const char *key, double *share, struct error *err) {
    const char *text = value_of(object, key);
    *share = -1;
    return !text || (str_to_double(str_trim(str_of(text)), share) && *share >= 0 && *share <= 1) ||
           refuse(object, key, "a number from 0 to 1", err);
}

static bool read_time(const struct capi_scalable *object, const char *key, int64_t *time, struct error *err) {
    const char *text = value_of(object, key);
    *time = -1;
    return !text || (duration_parse(str_trim(str_of(text)), time) && *time <= LONGEST_OPTION) ||
           refuse(object, key, "a duration such as 10m", err);
}

bool capi_read_overrides(const struct capi_scalable *object, struct node_group *group, struct error *err) {
    struct group_overrides *own = &group->overrides;
    return read_share(object, OPTION_PREFIX "scaledownutilizationthreshold", &own->utilization_threshold, err) &&
           read_share(object, OPTION_PREFIX "scaledowngpuutilizationthreshold", &own->gpu_utilization_threshold, err) &&
           read_time(object, OPTION_PREFIX "scaledownunneededtime", &own->unneeded_time, err) &&
           read_time(object, OPTION_PREFIX "scaledownunreadytime", &own->unready_time, err) &&
           read_time(object, OPTION_PREFIX "maxnodeprovisiontime", &own->provision_time, err);
}

static bool read_amount(struct arena *arena, const struct capi_scalable *object, const char *key, const char *resource,
                        struct resource_list *capacity, struct error *err) {
    const char *text = value_of(object, key);
    return !text || resource_list_set(arena, capacity, resource, arena_str(arena, str_trim(str_of(text)))) ||
           refuse(object, key, "a quantity such as 4 or 16Gi", err);
}

static bool read_capacity(struct arena *arena, const struct capi_scalable *object, struct resource_list *capacity,
                          struct error *err) {
    return read_amount(arena, object, CAPACITY_PREFIX "cpu", "cpu", capacity, err) &&
           read_amount(arena, object, CAPACITY_PREFIX "memory", "memory", capacity, err) &&
           read_amount(arena, object, CAPACITY_PREFIX "ephemeral-disk", "ephemeral-storage", capacity, err) &&
           read_amount(arena, object, CAPACITY_PREFIX "maxPods", "pods", capacity, err);
}

/* The GPUs of a driver for resource claims never show among a node's allocatable resources. */
static bool read_gpus(struct arena *arena, const struct capi_scalable *object, struct resource_list *capacity,
                      struct node_group *group, struct error *err) {
    const char *gpu = text_or(value_of(object, CAPACITY_PREFIX "gpu-type"), "nvidia.com/gpu");
    struct resource_list claimed = {0};
    bool by_claims = value_of(object, CAPACITY_PREFIX "dra-driver") != NULL;
    if (!read_amount(arena, object, CAPACITY_PREFIX "gpu-count", gpu, by_claims ? &claimed : capacity, err))
        return false;
    group->claimed_gpus = resource_list_other(&claimed, gpu);
    return true;
}

typedef VEC(struct label) label_list;

static void set_label(struct arena *arena, label_list *labels, const char *key, const char *value) {
    VEC_EACH (label, labels) {
        if (!text_equal(label->key, key)) continue;
        label->value = value;
        return;
    }
    *VEC_PUSH(arena, labels) = (struct label){.key = key, .value = value};
}

/* Cluster API copies only these from a Machine to its Node. */
static bool reaches_the_node(const char *key) {
    struct str domain, name;
    str_cut(str_of(key), '/', &domain, &name);
    return str_is(domain, "node-role.kubernetes.io") || str_strip_suffix(&domain, "node-restriction.kubernetes.io") ||
           str_strip_suffix(&domain, "node.cluster.x-k8s.io");
}

/* As in Cluster Autoscaler, a label with no "=" and a taint with no effect are passed over. */
static struct labels read_labels(struct arena *arena, const struct capi_scalable *object,
                                 const struct json *template_status) {
    label_list labels = {0};
    set_label(arena, &labels, "kubernetes.io/arch",
              text_or(json_copy(arena, template_status, "nodeInfo.architecture"), "amd64"));
    set_label(arena, &labels, "kubernetes.io/os",
              text_or(json_copy(arena, template_status, "nodeInfo.operatingSystem"), "linux"));
    VEC_EACH (label, &object->machine_labels)
        if (reaches_the_node(label->key)) set_label(arena, &labels, label->key, label->value);
    struct str rest = str_of(labels_get(&object->annotations, CAPACITY_PREFIX "labels")), entry, key, value;
    while (str_next(&rest, ',', &entry)) {
        if (!str_cut(entry, '=', &key, &value)) continue;
        set_label(arena, &labels, arena_str(arena, str_trim(key)), arena_str(arena, str_trim(value)));
    }
    return (struct labels){.items = labels.items, .len = labels.len};
}

static bool read_taints(struct arena *arena, const struct capi_scalable *object, struct node *node, struct error *err) {
    VEC_EACH (taint, &object->machine_taints) *VEC_PUSH(arena, &node->taints) = *taint;
    struct str rest = str_of(labels_get(&object->annotations, CAPACITY_PREFIX "taints")), entry, key, value, effect;
    while (str_next(&rest, ',', &entry)) {
        if (!str_trim(entry).len) continue;
        str_cut(str_trim(entry), ':', &key, &effect);
        str_cut(key, '=', &key, &value);
        if (!effect.len || str_is(effect, "PreferNoSchedule")) continue;
        if (!key.len || !(str_is(effect, "NoSchedule") || str_is(effect, "NoExecute")))
            return refuse(object, CAPACITY_PREFIX "taints", "KEY=VALUE:EFFECT,...", err);
        *VEC_PUSH(arena, &node->taints) = (struct taint){
            .key = arena_str(arena, key), .value = arena_str(arena, value), .effect = arena_str(arena, effect)};
    }
    return true;
}

bool capi_describe(struct arena *arena, const struct capi_scalable *object, const struct json *template_status,
                   struct node_group *group, struct error *err) {
    struct node *node = ARENA_NEW(arena, struct node);
    node->allocatable = resource_list_decode(arena, json_get(template_status, "capacity"));
    if (!read_capacity(arena, object, &node->allocatable, err) ||
        !read_gpus(arena, object, &node->allocatable, group, err) || !read_taints(arena, object, node, err))
        return false;
    node->meta.labels = read_labels(arena, object, template_status);
    int64_t max_pods = resource_list_other(&node->allocatable, "pods");
    node->max_pods = max_pods ? max_pods : DEFAULT_MAX_PODS;
    if (node->allocatable.of[RESOURCE_CPU] && node->allocatable.of[RESOURCE_MEMORY]) group->description = node;
    return true;
}
