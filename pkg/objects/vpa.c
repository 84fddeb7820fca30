#include "objects/vpa.h"

#include "base/program.h"
#include "kube/cache.h"
#include "json/writer.h"

const struct container_policy *container_policy_for(const struct container_policies *policies, const char *container) {
    static const struct container_policy unlimited = {.container = "*", .overrides = {-1, -1, -1, -1}};
    const struct container_policy *wildcard = &unlimited;
    for (size_t i = 0; policies && i < policies->len; i++) {
        const struct container_policy *policy = &policies->items[i];
        if (text_equal(policy->container, container)) return policy;
        if (text_equal(policy->container, "*")) wildcard = policy;
    }
    return wildcard;
}

const char *estimate_name(enum estimate estimate) {
    static const char *const names[] = {[ESTIMATE_LOWER_BOUND] = "lowerBound",
                                        [ESTIMATE_TARGET] = "target",
                                        [ESTIMATE_UNCAPPED_TARGET] = "uncappedTarget",
                                        [ESTIMATE_UPPER_BOUND] = "upperBound"};
    return names[estimate];
}

struct short_text recommendation_text(const struct recommendation *recommendation, enum estimate estimate,
                                      enum resource resource) {
    int64_t amount = recommendation->amounts[estimate][resource];
    /* Thousandths are what is written with decimal suffixes. */
    if (resource == RESOURCE_MEMORY && recommendation->memory_is_decimal[estimate] && amount <= AMOUNT_MAX)
        return amount_text(RESOURCE_CPU, amount * MILLICORES);
    return amount_text(resource, amount);
}

static bool read_limits(const struct json *list, int64_t limits[RESOURCE_COUNT], bool *is_decimal) {
    bool readable = true;
    RESOURCE_EACH (r) {
        limits[r] = json_amount(list, r);
        readable &= limits[r] != AMOUNT_UNSET || !json_get(list, resource_name(r));
    }
    *is_decimal = !strchr(json_text(list, "memory"), 'i');
    return readable;
}

/* -1 if it is absent or unreadable. */
static double quantity_at(const struct json *object, const char *key) {
    int64_t milli;
    return quantity_parse_milli(str_of(json_text(object, key)), &milli) ? (double)milli / 1000 : -1;
}

static bool decode_policy(struct arena *arena, const struct json *entry, struct container_policy *policy) {
    policy->container = json_intern(arena, entry, "containerName");
    policy->off = text_equal(json_text(entry, "mode"), "Off");
    policy->requests_only = text_equal(json_text(entry, "controlledValues"), "RequestsOnly");
    policy->keeps_ratio = text_equal(json_text(entry, "controlledValues"), "RequestsAndLimits");
    const struct json *controlled = json_get(entry, "controlledResources");
    RESOURCE_EACH (r) {
        policy->uncontrolled[r] = controlled != NULL;
        JSON_EACH (name, controlled)
            if (text_equal(name->text, resource_name(r))) policy->uncontrolled[r] = false;
    }
    int64_t seconds = json_int(entry, "memoryAggregationIntervalSeconds", -1);
    policy->overrides = (struct memory_rules){
        .interval = MIN(MAX(seconds, -1), INT32_MAX) * TIME_SECOND,
        .interval_count = json_int(entry, "memoryAggregationIntervalCount", -1),
        .oom_bump_ratio = quantity_at(entry, "oomBumpUpRatio"),
        .oom_min_bump = quantity_at(entry, "oomMinBumpUp"),
    };
    return read_limits(json_get(entry, "minAllowed"), policy->min_allowed, &policy->min_is_decimal) &&
           read_limits(json_get(entry, "maxAllowed"), policy->max_allowed, &policy->max_is_decimal);
}

static void decode_policies(struct arena *arena, const struct json *entries, struct vpa *vpa) {
    struct container_policy *policies = ARENA_ARRAY(arena, struct container_policy, json_count(entries));
    vpa->policies.items = policies;
    JSON_EACH (entry, entries) {
        struct container_policy *policy = &policies[vpa->policies.len++];
        if (!decode_policy(arena, entry, policy))
            vpa->problem = arena_printf(
                arena, "minAllowed or maxAllowed of container %s is not a quantity of 0 or more", policy->container);
    }
}

static struct vpa_status decode_status(struct arena *arena, const struct json *status) {
    const struct json *entries = json_at(status, "recommendation.containerRecommendations");
    recommendations containers = {.items = ARENA_ARRAY(arena, struct recommendation, json_count(entries))};
    JSON_EACH (entry, entries) {
        struct recommendation *recommendation = &containers.items[containers.len++];
        recommendation->container = json_intern(arena, entry, "containerName");
        for (enum estimate e = 0; e < ESTIMATE_COUNT; e++)
            RESOURCE_EACH (r) recommendation->amounts[e][r] = json_amount(json_get(entry, estimate_name(e)), r);
    }
    return (struct vpa_status){.containers = containers,
                               .conditions = conditions_decode(arena, json_get(status, "conditions")),
                               .observed_generation = json_int(status, "observedGeneration", 0)};
}

static const char *take_list(struct arena *arena, struct buf *list) { return list->len ? arena_take(arena, list) : ""; }

static const char *decode_recommenders(struct arena *arena, const struct json *entries) {
    struct buf names = {0};
    JSON_EACH (entry, entries) {
        buf_separate(&names, ",");
        buf_add_text(&names, text_or(json_text(entry, "name"), "(unnamed)"));
    }
    return take_list(arena, &names);
}

static const char *decode_whole_core_containers(struct arena *arena, const struct json *annotations) {
    struct buf names = {0};
    JSON_EACH (annotation, annotations) {
        struct str key = str_of(annotation->key);
        if (!str_strip_prefix(&key, "vpa-post-processor.kubernetes.io/") || !str_strip_suffix(&key, "_integerCPU") ||
            !text_equal(annotation->text, "true") || !key.len)
            continue;
        buf_separate(&names, ",");
        buf_add_str(&names, key);
    }
    return take_list(arena, &names);
}

/* Its field manager is the name of its binary: "recommender", or "vpa-recommender" in some distributions. */
static int64_t last_upstream_write(const struct json *managed_fields) {
    int64_t latest = 0;
    JSON_EACH (entry, managed_fields)
        if (strstr(json_text(entry, "manager"), "recommender") && json_get(json_get(entry, "fieldsV1"), "f:status"))
            latest = MAX(latest, json_time(entry, "time"));
    return latest;
}

bool vpa_decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct vpa *vpa = record;
    const struct json *spec = json_get(object, "spec");
    vpa->target = target_ref_decode(arena, json_get(spec, "targetRef"));
    vpa->update_mode = text_or(json_intern(arena, spec, "updatePolicy.updateMode"), "Recreate");
    vpa->min_replicas = json_int(spec, "updatePolicy.minReplicas", 0);
    vpa->recommenders = decode_recommenders(arena, json_get(spec, "recommenders"));
    vpa->whole_core_containers = decode_whole_core_containers(arena, json_at(object, "metadata.annotations"));
    vpa->problem = *vpa->target.kind && *vpa->target.name ? "" : "targetRef needs a kind and a name";
    vpa->strategy = arena_text(arena, annotation_of(object, STRATEGY_ANNOTATION));
    const char *strategies = setting_table[SETTING_ID_strategy].choices;
    if (*vpa->strategy && !list_contains(strategies, vpa->strategy))
        vpa->problem = arena_printf(arena, "the annotation " STRATEGY_ANNOTATION " is \"%.40s\", not one of %s",
                                    vpa->strategy, strategies);
    decode_policies(arena, json_at(spec, "resourcePolicy.containerPolicies"), vpa);
    vpa->status = decode_status(arena, json_get(object, "status"));
    vpa->upstream_wrote = last_upstream_write(json_at(object, "metadata.managedFields"));
    return true;
}

struct cache_source vpa_source(const char *namespace) {
    return (struct cache_source){.query = {.resource = &kube_vpas, .namespace = namespace},
                                 .record_size = sizeof(struct vpa),
                                 .decode = vpa_decode};
}

bool vpa_explain_unlisted(struct error *err) {
    if (err->kind != ERROR_NOT_FOUND) return false;
    return error_set(err, ERROR_NOT_FOUND,
                     "waiting for the VerticalPodAutoscaler CRD; add it with `%s install --crds-only`", program_name());
}

bool vpa_namespace_in_scope(const char *namespace, const struct settings *settings) {
    if (*settings->vpa_namespace) return text_equal(namespace, settings->vpa_namespace);
    return !list_contains(settings->ignored_vpa_namespaces, namespace);
}

bool vpa_is_served(const struct vpa *vpa, const struct settings *settings) {
    return vpa_namespace_in_scope(vpa->meta.namespace, settings) &&
           list_contains(text_or(vpa->recommenders, "default"), settings->recommender_name);
}

const char *target_ref_key(struct arena *arena, const char *namespace, const struct target_ref *target) {
    struct str group = kube_group(workload_builtin(target->api_version, target->kind) ? "" : target->api_version);
    return arena_printf(arena, "%s/%s.%.*s/%s", namespace, target->kind, STR_ARG(group), target->name);
}

const struct recommendation *recommendations_find(const recommendations *list, const char *container) {
    VEC_EACH (recommendation, list)
        if (text_equal(recommendation->container, container)) return recommendation;
    return NULL;
}

void recommendation_write_members(struct buf *out, const struct recommendation *recommendation) {
    json_write(out, "'containerName':%s", recommendation->container);
    for (enum estimate e = 0; e < ESTIMATE_COUNT; e++) {
        json_write(out, "%s:{", estimate_name(e));
        RESOURCE_EACH (r)
            if (recommendation->amounts[e][r] != AMOUNT_UNSET)
                json_write(out, "%s:%s", resource_name(r), recommendation_text(recommendation, e, r).text);
        json_write(out, "}");
    }
}

void vpa_status_write(struct buf *out, const struct vpa_status *status) {
    json_write(out, "{'observedGeneration':%ld", status->observed_generation);
    conditions_write(out, &status->conditions);
    json_write(out, "'recommendation':{");
    if (status->containers.len) {
        json_write(out, "'containerRecommendations':[");
        VEC_EACH (recommendation, &status->containers) {
            json_write(out, "{");
            recommendation_write_members(out, recommendation);
            json_write(out, "}");
        }
        json_write(out, "]");
    }
    json_write(out, "}}");
}
