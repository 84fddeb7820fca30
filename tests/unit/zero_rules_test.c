/* The decision tables: Knative's scaler, Kyma's HPA lifecycle, and the rule for other writers of replicas. */
#include "expect.h"
#include "kube/scale.h"
#include "kube/scale_guard.h"
#include "model/replicas/hpa_plan.h"
#include "model/replicas/zero_rules.h"

#define UNKNOWN REPLICAS_UNKNOWN
#define ACTIVE ACTIVITY_ACTIVE
#define ACTIVATING ACTIVITY_ACTIVATING
#define IDLE ACTIVITY_IDLE
#define TIMED_OUT ACTIVITY_TIMED_OUT

/* Ages are in seconds. The stable window is 60, the grace period 30 and the progress deadline 600. */
static const struct {
    const char *name;
    struct {
        int64_t want, current, ready;
        enum activity activity;
        int64_t age;
    } given;
    struct {
        int64_t replicas;
        enum activity activity;
        enum replica_limit limit;
    } then;
    int64_t min, max, retention, route_age, zero_in;
    bool controlled, needs_route;
} rows[] = {
    {"1: a controlled target is left", {9, 2, 2, ACTIVE}, {2, ACTIVE, LIMIT_CONTROLLED}, .controlled = true},
    {"2: an unreadable target is left", {9, UNKNOWN, 0, ACTIVE}, {UNKNOWN, ACTIVE, LIMIT_NO_TARGET}},
    {"3: below the minimum", {1, 5, 5, ACTIVE}, {3, ACTIVE, LIMIT_MIN}, .min = 3},
    {"3: the minimum keeps zero away", {0, 1, 1, ACTIVE, 999}, {1, ACTIVE, LIMIT_MIN}, .min = 1},
    {"3: above the maximum", {9, 2, 2, ACTIVE}, {4, ACTIVE, LIMIT_MAX}, .max = 4},
    {"3: maximum 0 is unbounded", {900, 2, 2, ACTIVE}, {900, ACTIVE, LIMIT_NONE}},
    {"4a: never zero while activating", {0, 2, 0, ACTIVATING, 630}, {2, ACTIVATING, LIMIT_ACTIVATING}},
    {"4a: a ready pod ends the activation", {0, 1, 1, ACTIVATING, 999}, {1, ACTIVE, LIMIT_ACTIVATING}},
    {"4a: the activation timeout", {0, 2, 0, ACTIVATING, 631}, {0, TIMED_OUT, LIMIT_ACTIVATION_TIMEOUT}},
    {"4a: a timeout needs its route",
     {0, 2, 0, ACTIVATING, 631},
     {2, ACTIVATING, LIMIT_NO_ROUTE},
     .needs_route = true,
     .route_age = -1},
    {"4b: active for a window", {0, 1, 1, ACTIVE, 60}, {1, IDLE, LIMIT_GRACE}, .zero_in = 30},
    {"4c: active for less", {0, 3, 1, ACTIVE, 59}, {1, ACTIVE, LIMIT_RECENTLY_ACTIVE}, .zero_in = 31},
    {"4d: within the grace period", {0, 1, 1, IDLE, 29}, {1, IDLE, LIMIT_GRACE}, .zero_in = 1},
    {"4d: no condition", {0, 1, 1, ACTIVITY_UNSET, 999}, {1, IDLE, LIMIT_GRACE}, .zero_in = 30},
    {"4e: after the grace period", {0, 1, 1, IDLE, 30}, {0, IDLE, LIMIT_NONE}},
    {"4e: within retention", {0, 1, 1, IDLE, 99}, {1, IDLE, LIMIT_RETENTION}, .retention = 100, .zero_in = 1},
    {"4e: after retention", {0, 1, 1, IDLE, 100}, {0, IDLE, LIMIT_NONE}, .retention = 100},
    {"4e: no route", {0, 1, 1, IDLE, 999}, {1, IDLE, LIMIT_NO_ROUTE}, .needs_route = true, .route_age = -1},
    {"4e: a young route",
     {0, 1, 1, IDLE, 999},
     {1, IDLE, LIMIT_GRACE},
     .needs_route = true,
     .route_age = 10,
     .zero_in = 20},
    {"4e: a settled route", {0, 1, 1, IDLE, 30}, {0, IDLE, LIMIT_NONE}, .needs_route = true, .route_age = 30},
    {"4e: a timeout stays one", {0, 0, 0, TIMED_OUT, 999}, {0, TIMED_OUT, LIMIT_NONE}},
    {"5: from zero to one", {0, 0, 0, ACTIVATING, 1}, {1, ACTIVATING, LIMIT_ACTIVATING}},
    {"6: nothing to change", {4, 4, 4, ACTIVE}, {4, ACTIVE, LIMIT_NONE}},
    {"7: up from zero", {3, 0, 0, IDLE, 999}, {3, ACTIVATING, LIMIT_NONE}},
    {"7: load cancels the grace period", {1, 1, 1, IDLE, 29}, {1, ACTIVE, LIMIT_NONE}},
    {"fewer ready than the minimum", {3, 3, 2, ACTIVE}, {3, ACTIVATING, LIMIT_NONE}, .min = 3},
    {"unknown is not cut to the minimum", {UNKNOWN, 8, 8, ACTIVE}, {8, ACTIVE, LIMIT_NO_DATA}, .min = 2},
    {"unknown does not head for zero", {UNKNOWN, 8, 8, ACTIVE, 999}, {8, ACTIVE, LIMIT_NO_DATA}},
    {"unknown ends the grace period", {UNKNOWN, 1, 1, IDLE, 999}, {1, ACTIVE, LIMIT_NO_DATA}},
    {"unknown rises to the minimum", {UNKNOWN, 0, 0, IDLE}, {2, ACTIVATING, LIMIT_MIN}, .min = 2},
    {"unknown falls to the maximum", {UNKNOWN, 8, 8, ACTIVE}, {5, ACTIVE, LIMIT_MAX}, .max = 5},
    {"unknown leaves a sleeper asleep", {UNKNOWN, 0, 0, ACTIVITY_UNSET}, {0, IDLE, LIMIT_NO_DATA}},
};

TEST(the_scaler_table) {
    for (size_t i = 0; i < COUNT(rows); i++) {
        const struct load_rules rules = {.stable_window = TIME_MINUTE,
                                         .grace_period = 30 * TIME_SECOND,
                                         .progress_deadline = 10 * TIME_MINUTE,
                                         .min = rows[i].min,
                                         .max = rows[i].max,
                                         .retention = rows[i].retention * TIME_SECOND,
                                         .needs_route = rows[i].needs_route};
        const struct zero_rules_facts facts = {rows[i].given.want,
                                               rows[i].given.current,
                                               rows[i].given.ready,
                                               rows[i].controlled,
                                               rows[i].given.activity,
                                               rows[i].given.age * TIME_SECOND,
                                               rows[i].route_age * TIME_SECOND};
        struct zero_rules_outcome outcome = zero_rules_decide(&facts, &rules);
        expect_row(rows[i].name, outcome.replicas == rows[i].then.replicas);
        expect_row(rows[i].name, outcome.activity == rows[i].then.activity);
        expect_row(rows[i].name, outcome.limit == rows[i].then.limit);
        expect_row(rows[i].name, outcome.zero_in == (rows[i].zero_in ? rows[i].zero_in * TIME_SECOND : -1));
    }
}

TEST(the_hpa_lifecycle) {
    static const struct {
        const char *name;
        struct hpa_facts facts;
        enum hpa_action action;
        const char *running;
    } cases[] = {
        {"off, none", {.wanted = false}, HPA_KEEP, "DeploymentReady"},
        {"off, one", {.ours = 1, .named_ours = true}, HPA_DELETE_ALL, "DeploymentReady"},
        {"off, several", {.ours = 3}, HPA_DELETE_ALL, "DeploymentReady"},
        {"on, none", {.wanted = true}, HPA_CREATE, "HorizontalPodAutoscalerCreated"},
        {"on, matching", {true, 1, true}, HPA_KEEP, "DeploymentReady"},
        {"on, differing", {true, 1, true, .named_drifts = true}, HPA_UPDATE, "HorizontalPodAutoscalerUpdated"},
        {"on, a duplicate: the right one stays", {true, 2, true}, HPA_DELETE_STRAYS, "DeploymentReady"},
        {"on, one under another name", {true, 1}, HPA_DELETE_STRAYS, "DeploymentReady"},
        {"somebody else's: no second is made", {true, .foreign = true}, HPA_CONFLICT, "DeploymentReady"},
        {"somebody else's beside ours", {true, 1, true, true, true}, HPA_CONFLICT, "DeploymentReady"},
        {"somebody else's beside a load policy", {.foreign = true}, HPA_CONFLICT, "DeploymentReady"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        enum hpa_action action = hpa_plan(&cases[i].facts);
        expect_row(cases[i].name, action == cases[i].action);
        expect_row(cases[i].name,
                   text_equal(running_condition(action, &(struct replica_counts){2, 2}).reason, cases[i].running));
    }
}

TEST(running_follows_the_target) {
    static const struct {
        struct replica_counts target;
        struct running_condition running;
    } cases[] = {
        {{3, 3}, {CONDITION_TRUE, "DeploymentReady"}},
        {{3, 4}, {CONDITION_TRUE, "DeploymentReady"}},
        {{0, 0}, {CONDITION_TRUE, "ScaledToZero"}},
        {{3, 0}, {CONDITION_UNKNOWN, "MinReplicasNotAvailable"}},
        {{3, 2}, {CONDITION_UNKNOWN, "DeploymentWaiting"}},
        {{3, 2, .stalled = true}, {CONDITION_FALSE, "DeploymentFailed"}},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct running_condition running = running_condition(HPA_KEEP, &cases[i].target);
        assert_string_equal(running.reason, cases[i].running.reason);
        assert_int_equal(running.status, cases[i].running.status);
    }
}

TEST(replicas_are_restored_three_times_in_ten_minutes) {
    struct scale_guard guard = {0};
    for (int64_t now = 1; now <= 5; now++) scale_guard_note_write(&guard, now);
    for (int64_t minute = 1; minute <= 3; minute++) {
        scale_guard_note_reset(&guard, "argocd", minute * TIME_MINUTE);
        assert_true(scale_guard_allows(&guard, minute * TIME_MINUTE));
        scale_guard_note_write(&guard, minute * TIME_MINUTE);
    }
    assert_true(scale_guard_allows(&guard, 4 * TIME_MINUTE));
    scale_guard_note_reset(&guard, KUBE_FIELD_MANAGER, 4 * TIME_MINUTE);
    scale_guard_note_reset(&guard, KUBE_FORMER_FIELD_MANAGER, 4 * TIME_MINUTE);
    assert_true(scale_guard_allows(&guard, 4 * TIME_MINUTE));
    scale_guard_note_reset(&guard, "argocd", 4 * TIME_MINUTE);
    assert_false(scale_guard_allows(&guard, 11 * TIME_MINUTE - 1));
    assert_string_equal(guard.manager.text, "argocd");
    assert_true(scale_guard_allows(&guard, 11 * TIME_MINUTE));
}

TEST(the_manager_of_the_replicas_is_found) {
    struct arena arena = {0};
    struct error err;
    const char *object =
        "{\"metadata\":{\"managedFields\":["
        "{\"manager\":\"helm\",\"time\":\"2026-01-01T00:00:01Z\",\"fieldsV1\":{\"f:spec\":{\"f:replicas\":{}}}},"
        "{\"manager\":\"flux\",\"time\":\"2026-01-01T00:00:02Z\",\"fieldsV1\":{\"f:spec\":{\"f:replicas\":{}}}},"
        "{\"manager\":\"kcm\",\"time\":\"2026-01-01T00:00:03Z\",\"fieldsV1\":{\"f:status\":{\"f:replicas\":{}}}}]}}";
    assert_string_equal(scale_manager(json_parse(&arena, str_of(object), &err)), "flux");
    assert_string_equal(scale_manager(NULL), "");
    arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_scaler_table), cmocka_unit_test(the_hpa_lifecycle),
                                       cmocka_unit_test(running_follows_the_target),
                                       cmocka_unit_test(replicas_are_restored_three_times_in_ten_minutes),
                                       cmocka_unit_test(the_manager_of_the_replicas_is_found)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
