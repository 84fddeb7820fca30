/* What a ScalePolicy's spec means, the HPA that it asks for, and when its status is rewritten. */
#include "base/file.h"
#include "expect.h"
#include "horizontal/asleep.h"
#include "horizontal/reconcile_steps.h"
#include "horizontal/status.h"
#include "json/writer.h"
#include "json/yaml.h"

static struct arena arena;

static const struct json *yaml(const char *text) {
    struct error err;
    const struct json *value = yaml_parse(&arena, str_of(text), &err);
    assert_non_null(value);
    return value;
}

static const struct scale_policy *policy_of(const char *fields) {
    const struct cache_source source = scale_policy_source(NULL);
    return record_make(&source,
                       yaml(arena_printf(&arena,
                                         "{metadata: {name: web, namespace: shop}, spec: "
                                         "{targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, %s}}",
                                         fields)));
}

static bool resolve(const struct scale_policy *policy, struct assignment setting, struct load_rules *rules,
                    struct error *err) {
    const struct settings *settings = settings_build(&(assignments){&setting, setting.name ? 1 : 0}, NULL, err);
    assert_non_null(settings);
    bool ok = policy_resolve(policy, settings, rules, err);
    settings_release(settings);
    return ok;
}

#define SCRAPE "load: {target: 1, scrape: {port: 80, metric: m}}"
#define QUERY "load: {target: 1, query: q}"

TEST(specs_are_resolved_or_refused) {
    static const struct {
        const char *spec;
        enum policy_mode mode;
        int64_t min, max;
        const char *error;
        struct assignment setting;
    } cases[] = {
        {"minReplicas: 3, maxReplicas: 3, cpu: 70%", POLICY_MODE_FIXED, 3, 3},
        {"maxReplicas: 1", POLICY_MODE_FIXED, 1, 1},
        {"minReplicas: 0, maxReplicas: 0", POLICY_MODE_FIXED, 0, 0},
        {"minReplicas: 2, maxReplicas: 2, " QUERY, POLICY_MODE_FIXED, 2, 2},
        {"maxReplicas: 5", POLICY_MODE_RESOURCES, 1, 5},
        {"minReplicas: 0, maxReplicas: 0, " QUERY, POLICY_MODE_LOAD, 0, 0},
        {"minReplicas: 4, maxReplicas: 0, " SCRAPE, POLICY_MODE_LOAD, 4, 0},
        {"wakeService: web, " SCRAPE, POLICY_MODE_LOAD, 0, 0},
        {QUERY, POLICY_MODE_LOAD, 1, 0, .setting = {"enable-scale-to-zero", "false"}},
        {QUERY, POLICY_MODE_LOAD, 0, 0, .setting = {"trusted-namespaces", "a,shop"}},
        {"minReplicas: 1, " SCRAPE, POLICY_MODE_LOAD, 1, 0, .setting = {"trusted-namespaces", ""}},
        {QUERY, .error = "may not query Prometheus", .setting = {"trusted-namespaces", "a"}},
        {"wakeService: web, " SCRAPE, .error = "may not wake", .setting = {"trusted-namespaces", ""}},
        {"minReplicas: 5, maxReplicas: 3", .error = "minimum 5 is above the maximum 3"},
        {"minReplicas: 0, maxReplicas: 3", .error = "at least 1"},
        {"minReplicas: 2", .error = "needs a maximum"},
        {"maxReplicas: 3, cpu: 0%", .error = "neither a share"},
        {"maxReplicas: 3, memory: lots", .error = "neither a share"},
        {"maxReplicas: 3, wakeService: web", .error = "only a load policy"},
        {"behavior: {}, " QUERY, .error = "no HPA to take a behavior"},
        {SCRAPE, .error = "never wake"},
        {"load: {target: 1, query: \"sum(rate(a{b=')\\\\'',c=`\\\\`}[1m])) # (\\n or vector(0)\"}", POLICY_MODE_LOAD, 0,
         0},
        {"load: {target: 1, query: 'sum(rate(a[1m])'}", .error = "( at character 4 is never closed"},
        {"load: {target: 1, query: 'sum(a[1m)'}", .error = "[ at character 6 is never closed"},
        {"load: {target: 1, query: 'sum(a))'}", .error = ") at character 7 closes nothing"},
        {"load: {target: 1, query: 'a{b=\"c}'}", .error = "\" at character 5 is never closed"},
        {"memory: 1Gi, " QUERY, .error = "needs a maximum"},
        {"load: {query: q}", .error = "give --target"},
        {"load: {target: 1}", .error = "one source"},
        {"maxReplicas: 2, load: {target: 1, query: q, fallbackReplicas: 3}", .error = "above the maximum"},
        {"load: {target: 1, query: q, stableWindow: 5s}", .error = "spec.load.stableWindow"},
        {"load: {target: 1, query: q, stableWindow: 6500ms}", .error = "whole number of seconds"},
        {"minReplicas: 1, load: {target: 1, scrape: {port: 70000, metric: m}}", .error = "port 70000"},
        {"minReplicas: 1, load: {target: 1, scrape: {port: 80, metric: m, path: \"/ HTTP/1.1\\r\\n\"}}",
         .error = "no spaces"},
        {"minReplicas: 1, load: {target: 1, scrape: {port: 80, metric: m, path: 'http://a/'}}",
         .error = "start with /"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct scale_policy *policy = policy_of(cases[i].spec);
        struct load_rules rules;
        struct error err = {0};
        expect_row(cases[i].spec, resolve(policy, cases[i].setting, &rules, &err) == !cases[i].error);
        if (cases[i].error)
            expect_contains(err.message, cases[i].error);
        else
            expect_row(cases[i].spec,
                       policy_mode(policy) == cases[i].mode && rules.min == cases[i].min && rules.max == cases[i].max);
        record_release(policy);
    }
}

TEST(a_node_group_gets_no_hpa) {
    const struct scale_policy *stored = policy_of("minReplicas: 0, maxReplicas: 5");
    struct scale_policy policy = *stored;
    policy.target = (struct target_ref){"cluster.x-k8s.io/v1beta1", "MachineDeployment", "workers"};
    struct load_rules rules;
    struct error err;
    assert_false(resolve(&policy, (struct assignment){0}, &rules, &err));
    expect_contains(err.message, "reconfigure --nodes 0:5:shop/workers");
    policy.min = 5;
    assert_true(resolve(&policy, (struct assignment){0}, &rules, &err));
    record_release(stored);
}

TEST(the_spec_wins_over_the_settings) {
    const struct scale_policy *policy =
        policy_of("load: {target: 5, query: q, stableWindow: 2m, maxScaleDownRate: 1.5}");
    struct load_rules rules;
    struct error err;
    assert_true(resolve(policy, (struct assignment){"stable-window", "10s"}, &rules, &err));
    assert_true(rules.stable_window == 2 * TIME_MINUTE && rules.max_down_rate == 1.5 &&
                rules.utilization_percent == 70);
    assert_true(resolve(policy, (struct assignment){"activation-scale", "4"}, &rules, &err));
    assert_int_equal(rules.activation_scale, 4);
    record_release(policy);
}

#define TARGET_REF "scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, "
#define METRIC(name, target) "metrics: [{type: Resource, resource: {name: " name ", target: {" target "}}}]"
#define HALF_CPU METRIC("cpu", "averageUtilization: 50")
#define DEFAULT_UP                                                                                                     \
    "scaleUp: {stabilizationWindowSeconds: 0, selectPolicy: Max, policies: [{type: Pods, value: 4, periodSeconds: 15}, {type: Percent, value: 100, periodSeconds: 15}]}"

TEST(drift_is_judged_by_value) {
    static const struct {
        const char *policy, *hpa;
        bool drifts;
    } cases[] = {
        {"", TARGET_REF "minReplicas: 1, maxReplicas: 5, " HALF_CPU, false},
        {"", TARGET_REF "minReplicas: 2, maxReplicas: 5, " HALF_CPU, true},
        {"", TARGET_REF "maxReplicas: 6, " HALF_CPU, true},
        {"", "scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: web}, maxReplicas: 5, " HALF_CPU, true},
        {"", TARGET_REF "maxReplicas: 5, behavior: {}, " HALF_CPU, true},
        {"cpu: 51%", TARGET_REF "maxReplicas: 5, " HALF_CPU, true},
        {"memory: 1.5Gi", TARGET_REF "maxReplicas: 5, " METRIC("memory", "averageValue: 1536Mi"), false},
        {"behavior: {scaleDown: {stabilizationWindowSeconds: 9}}",
         TARGET_REF "maxReplicas: 5, behavior: {" DEFAULT_UP ", scaleDown: {stabilizationWindowSeconds: 9}}, " HALF_CPU,
         false},
        {"behavior: {scaleDown: {}}",
         TARGET_REF "maxReplicas: 5, behavior: {scaleDown: {selectPolicy: Disabled}}, " HALF_CPU, true},
    };
    const struct cache_source source = hpa_source(NULL);
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct scale_policy *policy = policy_of(cases[i].policy);
        const struct hpa *hpa = record_make(
            &source,
            yaml(arena_printf(
                &arena, "{metadata: {labels: {team: a, app.kubernetes.io/managed-by: kubectl-autoscale}}, spec: {%s}}",
                cases[i].hpa)));
        const char *wanted = hpa_wanted_spec(&arena, policy, &(struct load_rules){.min = 1, .max = 5},
                                             &kube_deployments, &(struct hpa_overrides){0});
        expect_row(cases[i].hpa,
                   hpa_drifts(&arena, hpa, policy, wanted, &(struct hpa_overrides){0}) == cases[i].drifts);
        record_release(policy);
        record_release(hpa);
    }
}

TEST(a_status_is_rewritten_only_when_it_matters) {
    const struct json *object = yaml(
        "{observedGeneration: 2, mode: Load, replicas: 3, readyReplicas: 3, desiredReplicas: 3,"
        "conditions: [{type: Ready, status: 'True', reason: InForce, lastTransitionTime: '2026-01-01T00:00:00Z'}],"
        "decision: {time: '2026-01-01T00:00:00Z', loadTime: '2026-01-01T00:00:00Z', limit: Panic, loadPerPod: 7, panicking: true,"
        "load: 100, stableAverage: 90, panicAverage: 95}, changes: [{time: '2026-01-01T00:00:00Z', from: 1, to: 3, reason: Load}]}");
    struct policy_status stored;
    policy_status_decode(&arena, object, &stored);
    struct buf text = {0};
    policy_status_encode(&stored, &text);
    assert_true(json_equal(yaml(arena_take(&arena, &text)), object));

    struct policy_status status = stored;
    status.decision.time = status.decision.load_time += TIME_HOUR;
    status.decision.load = 109;
    assert_int_equal(policy_status_compare(&status, &stored), STATUS_SAME);
    status.decision.load = 111;
    assert_int_equal(policy_status_compare(&status, &stored), STATUS_DRIFTED);
    status.decision.limit = limit_name(LIMIT_MAX);
    assert_int_equal(policy_status_compare(&status, &stored), STATUS_CHANGED);
}

/* These files are as the first release wrote them, for a workload that it had put to sleep. */
static const char *stored_text(const char *name) {
    struct str text;
    struct error err;
    assert_true(file_read(&arena, short_printf("tests/cases/stored/%s.json", name).text, MIB, &text, &err));
    return arena_str(&arena, text);
}

static struct scale_policy *stored_policy(void) {
    const struct cache_source source = scale_policy_source(NULL);
    return record_decode_whole(&arena, &source, yaml(stored_text("scale-policy")));
}

TEST(a_stored_policy_opens_whole) {
    const struct scale_policy *policy = stored_policy();
    struct load_rules rules;
    struct error err;
    assert_true(resolve(policy, (struct assignment){0}, &rules, &err));
    assert_string_equal(policy->load.query, "vector(0)");
    assert_true(rules.min == 0 && rules.max == 8 && rules.target == 10 && rules.fallback == 2 &&
                rules.stable_window == 6 * TIME_SECOND && rules.grace_period == TIME_SECOND);
    struct buf status = {0};
    policy_status_encode(&policy->status, &status);
    assert_true(json_equal(yaml(arena_take(&arena, &status)), json_get(yaml(stored_text("scale-policy")), "status")));
}

/* Every shape of spec that the first release's CRD took, with the kind and the bounds that it gave them. */
TEST(the_specs_of_the_first_release_keep_their_meaning) {
    static const struct {
        const char *spec;
        enum policy_mode mode;
        int64_t min, max;
        const char *text;
    } cases[] = {
        {"maxReplicas: 1", POLICY_MODE_FIXED, 1, 1, "fixed at 1 replica"},
        {"minReplicas: 0, maxReplicas: 0", POLICY_MODE_FIXED, 0, 0, "fixed at 0 replicas"},
        {"minReplicas: 3, maxReplicas: 3, cpu: 70%", POLICY_MODE_FIXED, 3, 3, "fixed at 3 replicas"},
        {"minReplicas: 2, maxReplicas: 2, " QUERY, POLICY_MODE_FIXED, 2, 2, "fixed at 2 replicas"},
        {"maxReplicas: 5", POLICY_MODE_RESOURCES, 1, 5, "1 to 5 replicas on cpu 50%"},
        {"minReplicas: 2, maxReplicas: 5, memory: 1Gi, behavior: {}", POLICY_MODE_RESOURCES, 2, 5,
         "2 to 5 replicas on memory 1Gi"},
        {"maxReplicas: 5, cpu: 2, memory: 80%", POLICY_MODE_RESOURCES, 1, 5, "1 to 5 replicas on cpu 2 and memory 80%"},
        {QUERY, POLICY_MODE_LOAD, 0, 0, "0 or more replicas on load (target 1)"},
        {"minReplicas: 0, maxReplicas: 0, " QUERY, POLICY_MODE_LOAD, 0, 0, "0 or more replicas on load (target 1)"},
        {"minReplicas: 4, maxReplicas: 0, " SCRAPE, POLICY_MODE_LOAD, 4, 0, "4 or more replicas on load (target 1)"},
        {"maxReplicas: 8, wakeService: web, " SCRAPE, POLICY_MODE_LOAD, 0, 8, "0 to 8 replicas on load (target 1)"},
    };
    struct error err;
    const struct settings *settings = settings_build(NULL, NULL, &err);
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct scale_policy *policy = policy_of(cases[i].spec);
        struct reconcile_result result = {.mode = policy_mode(policy), .counts.replicas = 1};
        assert_true(policy_resolve(policy, settings, &result.rules, &err));
        reconcile_bounds(&(struct reconcile_request){.policy = policy, .settings = settings}, &result);
        expect_row(cases[i].spec, result.mode == cases[i].mode && result.rules.min == cases[i].min &&
                                      result.rules.max == cases[i].max && !result.rules.sleeps &&
                                      result.bounds_until == TIME_NEVER && policy->loads.len == policy->has_load);
        assert_string_equal(policy_text(&arena, policy), cases[i].text);
        record_release(policy);
    }
    settings_release(settings);
}

TEST(sleep_waits_for_a_thaw_a_controller_and_schedules_that_can_be_read) {
    static const struct {
        const char *schedules;
        bool frozen, unattended;
        int64_t min, max;
    } cases[] = {
        {"UTC max=0", .min = 0, .max = 1},
        {"UTC max=0", .frozen = true, .min = 2, .max = 5},
        {"UTC max=0", .unattended = true, .min = 2, .max = 5},
        {"UTC max=0, Atlantis min=4", .min = 7, .max = 7},
    };
    const struct settings *settings = settings_build(NULL, NULL, &(struct error){0});
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct scale_policy *policy =
            policy_of(arena_printf(&arena, "minReplicas: 2, maxReplicas: 5, schedules: [%s]", cases[i].schedules));
        struct reconcile_result result = {.frozen = cases[i].frozen, .counts.replicas = 7};
        reconcile_bounds(
            &(struct reconcile_request){.policy = policy, .settings = settings, .unattended = cases[i].unattended},
            &result);
        expect_row(cases[i].schedules, result.rules.min == cases[i].min && result.rules.max == cases[i].max &&
                                           result.rules.sleeps == (cases[i].min == 0));
        reconcile_result_release(&result);
        record_release(policy);
    }
    settings_release(settings);
}

TEST(a_stored_memory_opens_whole) {
    struct scale_policy *policy = stored_policy();
    struct asleep asleep = {0};
    asleep_decode(&asleep, stored_text("horizontal-memory"), "another-namespace");
    assert_string_equal(asleep_encode(&asleep), "[]");
    asleep_decode(&asleep, stored_text("horizontal-memory"), NULL);
    asleep_claim(&asleep, policy);
    assert_true(asleep_has(&asleep, policy));
    assert_true(json_equal(yaml(asleep_encode(&asleep)), yaml(stored_text("horizontal-memory"))));
    asleep_set(&asleep, policy, NULL);
    assert_string_equal(asleep_encode(&asleep), "[]");
    asleep_release(&asleep);
}

TEST(an_outdated_memory_wakes_nothing_and_loses_nothing) {
    struct scale_policy *policy = stored_policy();
    struct asleep asleep = {0};
    asleep_decode(&asleep, stored_text("horizontal-memory"), NULL);
    policy->status.conditions.len = 0;

    /* The policy was made again for another workload, so the first is still to be woken. */
    struct scale_policy successor = *policy;
    successor.target.name = "another";
    asleep_claim(&asleep, &successor);
    asleep_set(&asleep, &successor, NULL);
    expect_contains(asleep_encode(&asleep), policy->target.name);

    /* A command has rewritten the status since, so a count of zero is now the user's own. */
    asleep_claim(&asleep, policy);
    assert_false(asleep_has(&asleep, policy));
    asleep_release(&asleep);
}

static int release_arena(UNUSED void **state) {
    arena_release(&arena);
    return 0;
}

TEST(a_fixed_count_of_zero_by_schedule_waits_for_a_controller) {
    const struct settings *settings = settings_build(NULL, NULL, &(struct error){0});
    const struct scale_policy *policy = policy_of("minReplicas: 2, maxReplicas: 2, schedules: [UTC min=0]");
    for (int unattended = 0; unattended <= 1; unattended++) {
        struct reconcile_result result = {.mode = policy_mode(policy), .counts.replicas = 2};
        reconcile_bounds(&(struct reconcile_request){.policy = policy, .settings = settings, .unattended = unattended},
                         &result);
        assert_int_equal(result.rules.min, unattended ? 2 : 0);
        reconcile_result_release(&result);
    }
    record_release(policy);
    settings_release(settings);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(specs_are_resolved_or_refused),
        cmocka_unit_test(a_node_group_gets_no_hpa),
        cmocka_unit_test(the_spec_wins_over_the_settings),
        cmocka_unit_test(drift_is_judged_by_value),
        cmocka_unit_test(a_stored_policy_opens_whole),
        cmocka_unit_test(the_specs_of_the_first_release_keep_their_meaning),
        cmocka_unit_test(a_fixed_count_of_zero_by_schedule_waits_for_a_controller),
        cmocka_unit_test(sleep_waits_for_a_thaw_a_controller_and_schedules_that_can_be_read),
        cmocka_unit_test(a_stored_memory_opens_whole),
        cmocka_unit_test(an_outdated_memory_wakes_nothing_and_loses_nothing),
        cmocka_unit_test(a_status_is_rewritten_only_when_it_matters),
    };
    return cmocka_run_group_tests(tests, NULL, release_arena);
}
