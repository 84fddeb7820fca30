#include "vertical/change/guard_records.h"

static const struct kube_resource limit_ranges = {"v1", "limitranges", "LimitRange"};
static const struct kube_resource quotas = {"v1", "resourcequotas", "ResourceQuota"};

static bool decode_hpa(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct hpa_guard *hpa = record;
    hpa->target = target_ref_decode(arena, json_at(object, "spec.scaleTargetRef"));
    JSON_EACH (metric, json_at(object, "spec.metrics")) {
        const struct json *source = json_get(metric, "resource");
        if (!source) source = json_get(metric, "containerResource");
        int64_t percent = json_int(source, "target.averageUtilization", 0);
        RESOURCE_EACH (r)
            if (percent > 0 && text_equal(json_text(source, "name"), resource_name(r)))
                *VEC_PUSH(arena, &hpa->targets) =
                    (struct utilisation_target){json_copy(arena, source, "container"), r, percent};
    }
    return hpa->targets.len > 0;
}

static int64_t stricter_ceiling(int64_t a, int64_t b) { return a && b ? MIN(a, b) : MAX(a, b); }

void size_range_combine(struct size_range *into, const struct size_range *other) {
    into->min = MAX(into->min, other->min);
    into->max = stricter_ceiling(into->max, other->max);
    into->ratio = stricter_ceiling(into->ratio, other->ratio);
    if (!into->default_request) into->default_request = other->default_request;
    if (!into->default_limit) into->default_limit = other->default_limit;
}

static int64_t amount_or_zero(const struct json *item, const char *member, enum resource r) {
    return MAX(json_amount(json_get(item, member), r), 0);
}

static bool decode_range(UNUSED struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct range_guard *guard = record;
    JSON_EACH (item, json_at(object, "spec.limits")) {
        const char *type = json_text(item, "type");
        for (enum resource r = RESOURCE_CPU; r < RESOURCE_COUNT && list_contains("Container,Pod", type); r++) {
            struct size_range range = {.min = amount_or_zero(item, "min", r),
                                       .max = amount_or_zero(item, "max", r),
                                       .default_request = amount_or_zero(item, "defaultRequest", r),
                                       .default_limit = amount_or_zero(item, "default", r)};
            quantity_parse_milli(str_of(json_text(json_get(item, "maxLimitRequestRatio"), resource_name(r))),
                                 &range.ratio);
            size_range_combine(text_equal(type, "Pod") ? &guard->pod[r] : &guard->container[r], &range);
        }
    }
    return true;
}

static int64_t prefixed_amount(const struct json *list, const char *prefix, enum resource r) {
    int64_t amount = AMOUNT_UNSET;
    amount_parse(r, str_of(json_text(json_get(list, short_printf("%s%s", prefix, resource_name(r)).text), "")),
                 &amount);
    return MIN(amount, SHAPE_MAX_AMOUNT);
}

/* Of two names for one amount. */
static int64_t least_given(int64_t a, int64_t b) { return a >= 0 && b >= 0 ? MIN(a, b) : MAX(a, b); }

static int64_t pod_count(const struct json *list, const char *name) {
    int64_t thousandths = 0;
    bool is_given = quantity_parse_milli(str_of(json_text(json_get(list, name), "")), &thousandths);
    return is_given ? thousandths / RATIO_ONE : AMOUNT_UNSET;
}

static int64_t quota_pods(const struct json *list) {
    return least_given(pod_count(list, "pods"), pod_count(list, "count/pods"));
}

/* "cpu" is another name for "requests.cpu". */
static struct sizes quota_sizes(const struct json *list) {
    struct sizes sizes;
    RESOURCE_EACH (r) {
        sizes.requests[r] = least_given(prefixed_amount(list, "", r), prefixed_amount(list, "requests.", r));
        sizes.limits[r] = prefixed_amount(list, "limits.", r);
    }
    return sizes;
}

/* A scope that we do not follow is taken to apply, which errs toward less growth. */
static void add_scope(struct arena *arena, struct selector *scopes, const char *name, const struct json *expression) {
    if (!list_contains("Terminating,NotTerminating,PriorityClass", name)) return;
    const char *relation = json_text(expression, "operator");
    const struct json *values = json_get(expression, "values");
    struct requirement *scope = &scopes->items[scopes->len++];
    scope->key = arena_text(arena, name);
    scope->op = text_equal(relation, "In")             ? SELECT_IN
                : text_equal(relation, "NotIn")        ? SELECT_NOT_IN
                : text_equal(relation, "DoesNotExist") ? SELECT_ABSENT
                                                       : SELECT_EXISTS;
    scope->values = ARENA_ARRAY(arena, const char *, json_count(values));
    JSON_EACH (value, values) scope->values[scope->value_count++] = arena_text(arena, value->text);
}

static bool decode_quota(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct quota_guard *quota = record;
    const struct json *plain = json_at(object, "spec.scopes");
    const struct json *selected = json_at(object, "spec.scopeSelector.matchExpressions");
    quota->hard = quota_sizes(json_at(object, "spec.hard"));
    quota->used = quota_sizes(json_at(object, "status.used"));
    quota->hard_pods = quota_pods(json_at(object, "spec.hard"));
    quota->used_pods = quota_pods(json_at(object, "status.used"));
    quota->scopes.items = ARENA_ARRAY(arena, struct requirement, json_count(plain) + json_count(selected));
    JSON_EACH (scope, plain) add_scope(arena, &quota->scopes, scope->text, NULL);
    JSON_EACH (scope, selected) add_scope(arena, &quota->scopes, json_text(scope, "scopeName"), scope);
    return true;
}

static bool decode_node(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct node_guard *node = record;
    const struct json *allocatable = json_at(object, "status.allocatable");
    node->size =
        (struct node_size){{json_amount(allocatable, RESOURCE_CPU), json_amount(allocatable, RESOURCE_MEMORY)}};
    /* Kubernetes's own taints, such as not-ready, come and go. */
    taint_list all = taints_decode(arena, json_at(object, "spec.taints"));
    VEC_EACH (taint, &all)
        if (!text_starts(taint->key, "node.kubernetes.io/")) *VEC_PUSH(arena, &node->taints) = *taint;
    return node->size.allocatable[RESOURCE_CPU] > 0 && node->size.allocatable[RESOURCE_MEMORY] > 0;
}

const struct cache_source guard_sources[GUARD_COUNT] = {
    [GUARD_HPAS] = {{&kube_hpas}, sizeof(struct hpa_guard), decode_hpa},
    [GUARD_RANGES] = {{&limit_ranges}, sizeof(struct range_guard), decode_range},
    [GUARD_QUOTAS] = {{&quotas}, sizeof(struct quota_guard), decode_quota},
    [GUARD_NODES] = {{&kube_nodes}, sizeof(struct node_guard), decode_node},
};
