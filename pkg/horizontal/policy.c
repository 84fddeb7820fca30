#include "horizontal/policy.h"

#include <ctype.h>

#include "base/program.h"
#include "prometheus/balance.h"
#include "prometheus/exposition.h"
#include "json/writer.h"

const struct kube_resource kube_scale_policies = {"kubectl-autoscale.dev/v1alpha1", "scalepolicies", "ScalePolicy"};

#define TUNABLE(field, setting, member)                                                                                \
    { field, SETTING_ID_##setting, offsetof(struct load_rules, member) }
const struct tunable tunables[TUNABLE_COUNT] = {
    TUNABLE("targetUtilizationPercentage", target_utilization, utilization_percent),
    TUNABLE("stableWindow", stable_window, stable_window),
    TUNABLE("panicWindowPercentage", panic_window, panic_window_percent),
    TUNABLE("panicThresholdPercentage", panic_threshold, panic_threshold_percent),
    TUNABLE("maxScaleUpRate", max_scale_up_rate, max_up_rate),
    TUNABLE("maxScaleDownRate", max_scale_down_rate, max_down_rate),
    TUNABLE("scaleDownDelay", scale_down_delay, scale_down_delay),
    TUNABLE("activationScale", activation_scale, activation_scale),
    TUNABLE("scaleToZeroGracePeriod", zero_grace, grace_period),
    TUNABLE("scaleToZeroPodRetentionPeriod", zero_retention, retention),
    TUNABLE("progressDeadline", progress_deadline, progress_deadline),
};

static bool decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct policy *policy = record;
    const struct json *spec = json_get(object, "spec"), *load = json_get(spec, "load");
    const struct json *behavior = json_get(spec, "behavior");
    policy->target = target_ref_decode(arena, json_get(spec, "targetRef"));
    policy->min = json_int(spec, "minReplicas", -1);
    policy->max = json_int(spec, "maxReplicas", -1);
    policy->paused = json_bool(spec, "paused");
    RESOURCE_EACH (r) policy->resources[r] = json_copy(arena, spec, resource_name(r));
    policy->behavior = behavior ? json_format(arena, "%p", (const void *)behavior) : "";
    policy->has_load = load != NULL;
    policy->load_target = json_double(load, "target", 0);
    policy->fallback = json_int(load, "fallbackReplicas", 0);
    policy->query = json_copy(arena, load, "query");
    policy->wake_service = json_copy(arena, spec, "wakeService");
    policy->scrape = (struct scrape_spec){json_copy(arena, load, "scrape.port"),
                                          text_or(json_copy(arena, load, "scrape.path"), "/metrics"),
                                          json_copy(arena, load, "scrape.metric"), json_bool(load, "scrape.rate")};
    for (size_t i = 0; i < TUNABLE_COUNT; i++) policy->tuning[i] = json_copy(arena, load, tunables[i].field);
    policy_status_decode(arena, json_get(object, "status"), &policy->status);
    return true;
}

struct cache_source policy_source(const char *namespace) {
    return (struct cache_source){{&kube_scale_policies, namespace}, sizeof(struct policy), decode};
}

enum policy_mode policy_mode(const struct policy *policy) {
    if (policy->has_load) return policy->max > 0 && policy->min == policy->max ? MODE_FIXED : MODE_LOAD;
    return policy->max == (policy->min < 0 ? 1 : policy->min) ? MODE_FIXED : MODE_RESOURCES;
}

const char *policy_mode_name(enum policy_mode mode) {
    static const char *const names[] = {[MODE_FIXED] = "Fixed", [MODE_RESOURCES] = "Resources", [MODE_LOAD] = "Load"};
    return names[mode];
}

bool policy_targets(const struct policy *policy, const struct target_ref *target) {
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

struct short_text resource_goal_text(enum resource resource, const struct resource_goal *goal) {
    if (goal->percent) return short_printf("%ld%%", goal->percent);
    if (resource == RESOURCE_CPU && goal->amount >= UNLIKELY_MILLICORES) return short_printf("%ldm", goal->amount);
    return amount_text(resource, goal->amount);
}

static bool names_a_resource(const struct policy *policy) {
    return !text_empty(policy->resources[RESOURCE_CPU]) || !text_empty(policy->resources[RESOURCE_MEMORY]);
}

struct resource_goal policy_resource_goal(const struct policy *policy, enum resource resource) {
    if (!names_a_resource(policy))
        return (struct resource_goal){.percent = resource == RESOURCE_CPU ? DEFAULT_CPU_PERCENT : 0};
    struct resource_goal goal;
    struct error absent;
    return resource_goal_parse(resource, policy->resources[resource], &goal, &absent) ? goal
                                                                                      : (struct resource_goal){0};
}

static bool is_node_group(const struct target_ref *target) {
    return list_contains("MachineDeployment,MachineSet,MachinePool", target->kind) &&
           (text_empty(target->api_version) || str_is(kube_group(target->api_version), "cluster.x-k8s.io"));
}

static bool resolve_resources(const struct policy *policy, struct load_rules *rules, struct error *err) {
    if (is_node_group(&policy->target))
        return error_set(err, ERROR_INVALID,
                         "a %s has machines, not pods for an HPA to measure; let the nodes engine scale it with: "
                         "%s reconfigure --nodes %ld:%s:%s/%s",
                         policy->target.kind, program_name(), policy->min < 0 ? 1 : policy->min,
                         policy->max > 0 ? short_printf("%ld", policy->max).text : "MAX", policy->meta.namespace,
                         policy->target.name);
    if (policy->min == 0)
        return error_set(err, ERROR_INVALID,
                         "CPU and memory cannot wake a workload, so the minimum must be at least 1; "
                         "to reach zero, scale on load with --target");
    if (policy->max <= 0)
        return error_set(err, ERROR_INVALID, "scaling on CPU or memory needs a maximum; give --max (spec.maxReplicas)");
    struct resource_goal goal;
    RESOURCE_EACH (r)
        if (!text_empty(policy->resources[r]) && !resource_goal_parse(r, policy->resources[r], &goal, err))
            return false;
    rules->min = MAX(policy->min, 1);
    return true;
}

static bool check_scrape(const struct scrape_spec *scrape, struct error *err) {
    int64_t port = 0;
    if (str_to_int(str_of(scrape->port), &port) && (port < 1 || port > UINT16_MAX))
        return error_set(err, ERROR_INVALID, "port %ld is not from 1 to %d", port, UINT16_MAX);
    bool plain = scrape->path[0] == '/';
    for (const char *at = scrape->path; *at; at++) plain = plain && isgraph((unsigned char)*at);
    if (!plain) return error_set(err, ERROR_INVALID, "the path to scrape must start with / and have no spaces");
    if (text_empty(scrape->metric))
        return error_set(err, ERROR_INVALID, "scraping needs the name of a metric; give --metric");
    struct series_selector selector;
    return series_selector_parse(str_of(scrape->metric), &selector, err);
}

static bool check_source(const struct policy *policy, const struct load_rules *rules, struct error *err) {
    if (policy_scrapes(policy) == !text_empty(policy->query))
        return error_set(err, ERROR_INVALID, "load needs one source; give either --query, or --scrape with --metric");
    if (!policy_scrapes(policy)) return promql_check_balance(policy->query, err);
    if (!check_scrape(&policy->scrape, err)) return false;
    if (rules->min > 0 || rules->needs_route) return true;
    return error_set(err, ERROR_INVALID,
                     "this policy could reach zero but never wake, since zero pods leave nothing to scrape; "
                     "give --min 1 or --wake-service");
}

static bool check_trust(const struct policy *policy, const struct settings *settings, struct error *err) {
    const char *trusted = settings->trusted_namespaces, *namespace = policy->meta.namespace;
    if (list_contains(trusted, "*") || list_contains(trusted, namespace)) return true;
    if (text_empty(policy->query) && text_empty(policy->wake_service)) return true;
    return error_set(err, ERROR_FORBIDDEN,
                     "policies in namespace %s may not %s; add it to the controller's setting trusted-namespaces",
                     namespace, text_empty(policy->query) ? "wake on connections" : "query Prometheus");
}

static bool apply_tuning(const struct policy *policy, struct load_rules *rules, struct error *err) {
    struct arena scratch = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < TUNABLE_COUNT; i++) {
        if (text_empty(policy->tuning[i])) continue;
        ok = setting_parse(&setting_table[tunables[i].setting], policy->tuning[i], &scratch,
                           (char *)rules + tunables[i].at, err) != NULL ||
             error_wrap(err, "spec.load.%s", tunables[i].field);
    }
    arena_release(&scratch);
    return ok;
}

static bool resolve_load(const struct policy *policy, const struct settings *settings, struct load_rules *rules,
                         struct error *err) {
    if (policy->load_target < SMALLEST_TARGET)
        return error_set(err, ERROR_INVALID, "load needs a target for each pod of at least %g; give --target",
                         SMALLEST_TARGET);
    if (rules->max && policy->fallback > rules->max)
        return error_set(err, ERROR_INVALID, "the fallback count %ld is above the maximum %ld", policy->fallback,
                         rules->max);
    rules->target = policy->load_target;
    rules->fallback = policy->fallback;
    rules->needs_route = !text_empty(policy->wake_service);
    if (!settings->enable_scale_to_zero) rules->min = MAX(rules->min, 1);
    return check_source(policy, rules, err) && apply_tuning(policy, rules, err) && check_trust(policy, settings, err);
}

struct load_rules rules_of_settings(const struct settings *settings) {
    _Static_assert(sizeof(double) == sizeof(int64_t), "every tunable is copied alike");
    struct load_rules rules = {0};
    for (size_t i = 0; i < TUNABLE_COUNT; i++)
        memcpy((char *)&rules + tunables[i].at, (const char *)settings + setting_table[tunables[i].setting].offset,
               sizeof(int64_t));
    return rules;
}

bool policy_resolve(const struct policy *policy, const struct settings *settings, struct load_rules *rules,
                    struct error *err) {
    *rules = rules_of_settings(settings);
    rules->min = MAX(policy->min, 0);
    rules->max = MAX(policy->max, 0);
    if (rules->max > 0 && rules->min > rules->max)
        return error_set(err, ERROR_INVALID, "the minimum %ld is above the maximum %ld", rules->min, rules->max);
    if (policy->has_load && (names_a_resource(policy) || *policy->behavior))
        return error_set(err, ERROR_INVALID, "a policy scales either on load or on CPU and memory, not on both");
    if (!policy->has_load && *policy->wake_service)
        return error_set(err, ERROR_INVALID, "only a load policy can wake on connections; give --target and a source");
    enum policy_mode mode = policy_mode(policy);
    if (mode == MODE_FIXED) rules->min = rules->max;
    return mode == MODE_FIXED ||
           (mode == MODE_LOAD ? resolve_load(policy, settings, rules, err) : resolve_resources(policy, rules, err));
}
