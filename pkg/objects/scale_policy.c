#include "objects/scale_policy.h"

#include "kube/cache.h"
#include "json/writer.h"

const struct kube_resource kube_scale_policies = {"kubectl-autoscale.dev/v1alpha1", "scalepolicies", "ScalePolicy"};

static struct load_spec decode_load(struct arena *arena, const struct json *load) {
    return (struct load_spec){.target = json_double(load, "target", 0),
                              .query = json_copy(arena, load, "query"),
                              .scrape = {.port = json_copy(arena, load, "scrape.port"),
                                         .path = text_or(json_copy(arena, load, "scrape.path"), "/metrics"),
                                         .metric = json_copy(arena, load, "scrape.metric"),
                                         .rate = json_bool(load, "scrape.rate")},
                              .goal = ""};
}

static bool decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct scale_policy *policy = record;
    const struct json *spec = json_get(object, "spec"), *load = json_get(spec, "load");
    const struct json *behavior = json_get(spec, "behavior");
    policy->target = target_ref_decode(arena, json_get(spec, "targetRef"));
    policy->min = json_int(spec, "minReplicas", -1);
    policy->max = json_int(spec, "maxReplicas", -1);
    policy->paused = json_bool(spec, "paused");
    JSON_EACH (schedule, json_get(spec, "schedules"))
        *VEC_PUSH(arena, &policy->schedules) = json_copy(arena, schedule, "");
    policy->override = arena_text(arena, annotation_of(object, POLICY_OVERRIDE_ANNOTATION));
    policy->adopted_uid = arena_text(arena, annotation_of(object, POLICY_ADOPTED_UID_ANNOTATION));
    RESOURCE_EACH (r) policy->resources[r] = json_copy(arena, spec, resource_name(r));
    policy->behavior = behavior ? json_format(arena, "%p", (const void *)behavior) : "";
    policy->has_load = load != NULL;
    policy->load = decode_load(arena, load);
    if (load) *VEC_PUSH(arena, &policy->loads) = policy->load;
    JSON_EACH (other, json_get(load, "additional")) *VEC_PUSH(arena, &policy->loads) = decode_load(arena, other);
    RESOURCE_EACH (r) {
        if (!load || !*policy->resources[r]) continue;
        struct load_spec *use = VEC_PUSH(arena, &policy->loads);
        *use = decode_load(arena, NULL);
        use->goal = policy->resources[r];
        use->resource = r;
    }
    policy->fallback = json_int(load, "fallbackReplicas", 0);
    policy->wake_service = json_copy(arena, spec, "wakeService");
    policy->wake_bypasses_network_policy = json_bool(spec, "wakeBypassesNetworkPolicy");
    struct label *tuning = ARENA_ARRAY(arena, struct label, json_count(load));
    policy->tuning.items = tuning;
    JSON_EACH (field, load)
        if (!list_contains("target,query,scrape,additional,fallbackReplicas", field->key))
            tuning[policy->tuning.len++] =
                (struct label){.key = arena_text(arena, field->key), .value = json_copy(arena, field, "")};
    policy_status_decode(arena, json_get(object, "status"), &policy->status);
    return true;
}

struct cache_source scale_policy_source(const char *namespace) {
    return (struct cache_source){.query = {.resource = &kube_scale_policies, .namespace = namespace},
                                 .record_size = sizeof(struct scale_policy),
                                 .decode = decode};
}

enum policy_mode policy_mode(const struct scale_policy *policy) {
    /* A schedule may part equal bounds, and then the policy has use for what it measures. */
    if (policy->schedules.len && policy->has_load) return POLICY_MODE_LOAD;
    if (policy->schedules.len && policy->max > 0 && policy_names_a_resource(policy)) return POLICY_MODE_RESOURCES;
    if (policy->has_load) return policy->max > 0 && policy->min == policy->max ? POLICY_MODE_FIXED : POLICY_MODE_LOAD;
    return policy->max == (policy->min < 0 ? 1 : policy->min) ? POLICY_MODE_FIXED : POLICY_MODE_RESOURCES;
}

const char *policy_mode_name(enum policy_mode mode) {
    static const char *const names[] = {
        [POLICY_MODE_FIXED] = "Fixed", [POLICY_MODE_RESOURCES] = "Resources", [POLICY_MODE_LOAD] = "Load"};
    return names[mode];
}

bool policy_targets(const struct scale_policy *policy, const struct target_ref *target) {
    const struct target_ref *own = &policy->target;
    if (!text_equal(own->name, target->name) || !text_equal(own->kind, target->kind)) return false;
    return text_empty(own->api_version) || text_empty(target->api_version) ||
           str_equal(kube_group(own->api_version), kube_group(target->api_version));
}

bool resource_goal_parse(enum resource resource, const char *text, struct resource_goal *goal, struct error *err) {
    *goal = (struct resource_goal){0};
    struct str number = str_of(text);
    bool valid = str_strip_suffix(&number, "%")
                     ? str_to_int(number, &goal->percent) && goal->percent > 0 && goal->percent <= INT32_MAX
                     : amount_parse(resource, number, &goal->amount) && goal->amount > 0;
    if (valid) return true;
    return error_set(err, ERROR_INVALID,
                     "%s \"%s\" is neither a share of the request, such as 70%%, nor an amount, such as %s",
                     resource_name(resource), text, resource == RESOURCE_CPU ? "500m" : "1Gi");
}

struct resource_goal policy_resource_goal(const struct scale_policy *policy, enum resource resource) {
    enum { DEFAULT_CPU_PERCENT = 50 };
    if (!policy_names_a_resource(policy) && !policy->has_load)
        return (struct resource_goal){.percent = resource == RESOURCE_CPU ? DEFAULT_CPU_PERCENT : 0};
    struct resource_goal goal;
    struct error absent;
    return resource_goal_parse(resource, policy->resources[resource], &goal, &absent) ? goal
                                                                                      : (struct resource_goal){0};
}
