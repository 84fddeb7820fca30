#include "objects/quota.h"

#include "kube/cache.h"

static int64_t prefixed_amount(const struct json *list, const char *prefix, enum resource r) {
    int64_t amount = AMOUNT_UNSET;
    amount_parse(r, str_of(json_text(json_get(list, short_printf("%s%s", prefix, resource_name(r)).text), "")),
                 &amount);
    return MIN(amount, POD_RESOURCES_MAX);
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
    struct quota *quota = record;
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

struct cache_source quota_source(const char *namespace) {
    static const struct kube_resource resource = {
        .api_version = "v1", .plural = "resourcequotas", .kind = "ResourceQuota"};
    return (struct cache_source){.query = {.resource = &resource, .namespace = namespace},
                                 .record_size = sizeof(struct quota),
                                 .decode = decode_quota};
}

bool quota_covers(const struct quota *quota, const struct pod_extras *pod) {
    struct label traits[] = {{.key = pod->has_deadline ? "Terminating" : "NotTerminating", .value = ""},
                             {.key = "PriorityClass", .value = pod->priority_class}};
    return selector_matches(&quota->scopes,
                            &(struct labels){.items = traits, .len = text_empty(pod->priority_class) ? 1 : 2});
}
