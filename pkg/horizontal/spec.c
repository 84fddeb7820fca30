#include "horizontal/spec.h"

#include "base/program.h"
#include "horizontal/sources/sources.h"

#define TUNABLE(field, setting, member)                                                                                \
    { field, SETTING_ID_##setting, offsetof(struct load_rules, member) }
const struct policy_tunable policy_tunables[POLICY_TUNABLE_COUNT] = {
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

struct short_text resource_goal_text(enum resource resource, const struct resource_goal *goal) {
    if (goal->percent) return short_printf("%ld%%", goal->percent);
    if (resource == RESOURCE_CPU && goal->amount >= UNLIKELY_MILLICORES) return short_printf("%ldm", goal->amount);
    return amount_text(resource, goal->amount);
}

static bool is_node_group(const struct target_ref *target) {
    return list_contains("MachineDeployment,MachineSet,MachinePool", target->kind) &&
           (text_empty(target->api_version) || str_is(kube_group(target->api_version), "cluster.x-k8s.io"));
}

static bool resolve_resources(const struct scale_policy *policy, struct load_rules *rules, struct error *err) {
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

static bool check_load(const struct load_spec *load, struct error *err) {
    struct resource_goal goal;
    if (!text_empty(load->goal)) return resource_goal_parse(load->resource, load->goal, &goal, err);
    if (load->target >= SMALLEST_TARGET) return load_source_check(load, err);
    return error_set(err, ERROR_INVALID, "load needs a target for each pod of at least %g; give --target",
                     SMALLEST_TARGET);
}

static bool can_wake(const struct scale_policy *policy) {
    VEC_EACH (load, &policy->loads)
        if (text_empty(load->goal) && !load_source_of(load)->reads_pods) return true;
    return !text_empty(policy->wake_service);
}

static bool check_loads(const struct scale_policy *policy, const struct load_rules *rules, struct error *err) {
    VEC_EACH (load, &policy->loads)
        if (!check_load(load, err))
            return policy->loads.len > 1 && error_wrap(err, "load %d", (int)(load - policy->loads.items) + 1);
    /* More pods do not thin out a leak or a busy loop, so the count could rise without end. */
    if (policy_names_a_resource(policy) && rules->max == 0)
        return error_set(err, ERROR_INVALID, "scaling on CPU or memory needs a maximum; give --max (spec.maxReplicas)");
    return rules->min > 0 || can_wake(policy) ||
           error_set(err, ERROR_INVALID,
                     "this policy could reach zero but never wake, since zero pods leave nothing to "
                     "scrape; give --min 1 or --wake-service");
}

static bool check_trust(const struct scale_policy *policy, const struct settings *settings, struct error *err) {
    const char *trusted = settings->trusted_namespaces, *namespace = policy->meta.namespace, *privilege = NULL;
    if (list_contains(trusted, "*") || list_contains(trusted, namespace)) return true;
    VEC_EACH (load, &policy->loads)
        if (!privilege && text_empty(load->goal)) privilege = load_source_of(load)->privilege;
    if (!privilege && text_empty(policy->wake_service)) return true;
    return error_set(err, ERROR_FORBIDDEN,
                     "policies in namespace %s may not %s; add it to the controller's setting trusted-namespaces",
                     namespace, text_or(privilege, "wake on connections"));
}

static bool apply_tuning(const struct scale_policy *policy, struct load_rules *rules, struct error *err) {
    struct arena scratch = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < POLICY_TUNABLE_COUNT; i++) {
        const char *text = labels_get(&policy->tuning, policy_tunables[i].field);
        if (text_empty(text)) continue;
        ok = setting_parse(&setting_table[policy_tunables[i].setting], text, &scratch,
                           (char *)rules + policy_tunables[i].at, err) != NULL ||
             error_wrap(err, "spec.load.%s", policy_tunables[i].field);
    }
    arena_release(&scratch);
    return ok;
}

static bool resolve_load(const struct scale_policy *policy, const struct settings *settings, struct load_rules *rules,
                         struct error *err) {
    if (rules->max && policy->fallback > rules->max)
        return error_set(err, ERROR_INVALID, "the fallback count %ld is above the maximum %ld", policy->fallback,
                         rules->max);
    rules->target = policy->load.target;
    rules->fallback = policy->fallback;
    rules->needs_route = !text_empty(policy->wake_service);
    if (!settings->enable_scale_to_zero) rules->min = MAX(rules->min, 1);
    return check_loads(policy, rules, err) && apply_tuning(policy, rules, err) && check_trust(policy, settings, err);
}

struct load_rules rules_of_settings(const struct settings *settings) {
    _Static_assert(sizeof(double) == sizeof(int64_t), "every tunable is copied alike");
    struct load_rules rules = {0};
    for (size_t i = 0; i < POLICY_TUNABLE_COUNT; i++)
        memcpy((char *)&rules + policy_tunables[i].at,
               (const char *)settings + setting_table[policy_tunables[i].setting].offset, sizeof(int64_t));
    return rules;
}

bool policy_resolve(const struct scale_policy *policy, const struct settings *settings, struct load_rules *rules,
                    struct error *err) {
    *rules = rules_of_settings(settings);
    rules->min = MAX(policy->min, 0);
    rules->max = MAX(policy->max, 0);
    if (rules->max > 0 && rules->min > rules->max)
        return error_set(err, ERROR_INVALID, "the minimum %ld is above the maximum %ld", rules->min, rules->max);
    if (policy->has_load && *policy->behavior)
        return error_set(err, ERROR_INVALID, "a load policy has no HPA to take a behavior; see --scale-down-delay");
    if (!policy->has_load && *policy->wake_service) {
        if (!policy->schedules.len)
            return error_set(err, ERROR_INVALID,
                             "only a load policy, or one with schedules, can wake on connections; give --target and a "
                             "source, or a --schedule with max=0");
        if (!check_trust(policy, settings, err)) return false;
        rules->needs_route = true;
    }
    enum policy_mode mode = policy_mode(policy);
    if (mode == POLICY_MODE_FIXED) rules->min = rules->max;
    return mode == POLICY_MODE_FIXED || (mode == POLICY_MODE_LOAD ? resolve_load(policy, settings, rules, err)
                                                                  : resolve_resources(policy, rules, err));
}

static int64_t own_minimum(const struct scale_policy *policy) {
    return policy->min >= 0 ? policy->min : policy->has_load ? 0 : 1;
}

bool policy_timetable(const struct scale_policy *policy, const struct settings *settings, struct timetable *timetable,
                      struct error *err) {
    enum policy_mode mode = policy_mode(policy);
    bool is_fixed = mode == POLICY_MODE_FIXED;
    bool may_idle = is_fixed || (mode == POLICY_MODE_LOAD && settings->enable_scale_to_zero && can_wake(policy));
    *timetable = (struct timetable){
        .own = {.min = own_minimum(policy), .max = is_fixed || policy->max > 0 ? policy->max : BOUND_UNSET},
        .least = may_idle ? 0 : 1,
        .is_fixed = is_fixed};
    bool ok = override_parse(policy->override, &timetable->override, err);
    return timetable_add(timetable, &policy->schedules, err) && ok;
}

static void add_bounds(struct buf *out, const struct scale_policy *policy) {
    int64_t min = own_minimum(policy);
    if (policy_mode(policy) == POLICY_MODE_FIXED)
        buf_printf(out, "fixed at %ld replica%s", min, plural(min));
    else if (policy->max > 0)
        buf_printf(out, "%ld to %ld replicas", min, policy->max);
    else
        buf_printf(out, "%ld or more replicas", min);
}

const char *policy_text(struct arena *arena, const struct scale_policy *policy) {
    struct buf text = {0};
    add_bounds(&text, policy);
    enum policy_mode mode = policy_mode(policy);
    const char *joint = "on";
    VEC_EACH (load, &policy->loads) {
        if (mode != POLICY_MODE_LOAD || !text_empty(load->goal)) continue;
        buf_printf(&text, " %s load (target %g)", joint, load->target);
        joint = "and";
    }
    for (enum resource r = RESOURCE_CPU; r < RESOURCE_COUNT && mode != POLICY_MODE_FIXED; r++) {
        struct resource_goal goal = policy_resource_goal(policy, r);
        if (!goal.percent && !goal.amount) continue;
        buf_printf(&text, " %s %s %s", joint, resource_name(r), resource_goal_text(r, &goal).text);
        joint = "and";
    }
    if (policy->schedules.len)
        buf_printf(&text, ", with %zu schedule%s", policy->schedules.len, plural((int64_t)policy->schedules.len));
    return arena_take(arena, &text);
}
