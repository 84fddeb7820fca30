#include "expect.h"

#include "model/sizing/in_place.h"

#define NOW (1000 * TIME_DAY)

static const struct settings *defaults;
static struct arena arena;

/* One container with this CPU request, whose target is 100m within 80m to 150m. */
struct subject {
    struct container container;
    struct container_detail container_detail;
    struct resize_detail detail;
    struct pod pod;
};

static struct subject *running_pod(int64_t request) {
    struct subject *made = ARENA_NEW(&arena, struct subject);
    made->container = (struct container){"app", .requests = {request, GIB}, .limits = {AMOUNT_UNSET, AMOUNT_UNSET}};
    made->container_detail.in_force = sizes_of(&made->container);
    made->detail = (struct resize_detail){&made->container_detail, .message = ""};
    made->pod = (struct pod){.phase = POD_RUNNING, .ready = true, .started = NOW, .containers = {&made->container, 1}};
    made->pod.details[POD_DETAIL_RESIZE] = &made->detail;
    return made;
}

static struct recommendation range = {
    "app", {[ESTIMATE_LOWER_BOUND] = {80}, [ESTIMATE_TARGET] = {100}, [ESTIMATE_UPPER_BOUND] = {150}}};
static const recommendations recommended = {&range, 1};
static const struct size_goal size_goal = {{100}};

TEST(test_when_a_pod_is_due) {
    static const struct {
        const char *name;
        int64_t request, age, killed_after;
        bool held_by_hpa, due;
    } cases[] = {
        {"no request", AMOUNT_UNSET, .due = true},
        {"under the range", 79, .due = true},
        {"at its edge", 80},
        {"over the range", 151, .due = true},
        {"held by an HPA", 900, .held_by_hpa = true},
        {"within it, and young", 140, 12 * TIME_HOUR - 1},
        {"within it, and old", 140, 12 * TIME_HOUR, .due = true},
        {"old, and near the target", 110, 12 * TIME_HOUR},
        {"killed soon", 101, .killed_after = 10 * TIME_MINUTE - 1, .due = true},
        {"killed late", 101, .killed_after = 10 * TIME_MINUTE},
        {"killed soon, at the target", 100, .killed_after = 1},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct subject *subject = running_pod(cases[i].request);
        struct size_goal own = {{100}, .held_by_hpa = {cases[i].held_by_hpa}};
        subject->pod.started = NOW - cases[i].age;
        subject->container.oom_killed = cases[i].killed_after > 0;
        subject->container.run_ended = cases[i].killed_after;
        if ((resize_urgency(&subject->pod, &own, &recommended, defaults, NOW).reason != NULL) != cases[i].due)
            fail_msg("%s", cases[i].name);
    }
}

static struct resize_decision decide(const struct subject *subject) {
    struct resize_urgency urgency = resize_urgency(&subject->pod, &size_goal, &recommended, defaults, NOW);
    return resize_decide(&arena, &subject->pod, urgency, (struct sizing_facts){.goals = &size_goal, .threshold = 0.1},
                         NOW);
}

TEST(test_an_earlier_resize_is_followed) {
    static const struct {
        enum resize_state state;
        int64_t asked, waited;
        enum resize_outcome want;
    } cases[] = {
        {RESIZE_IN_PROGRESS, 900, TIME_HOUR - 1, OUTCOME_WAIT},
        {RESIZE_IN_PROGRESS, 100, TIME_HOUR, OUTCOME_BLOCKED},
        {RESIZE_FAILING, 100, 0, OUTCOME_BLOCKED},
        {RESIZE_DEFERRED, 100, TIME_MINUTE, OUTCOME_WAIT},
        {RESIZE_DEFERRED, 100, 5 * TIME_MINUTE, OUTCOME_BLOCKED},
        {RESIZE_DEFERRED, 900, 0, OUTCOME_RESIZE},
        {RESIZE_INFEASIBLE, 50, 0, OUTCOME_BLOCKED},
        {RESIZE_INFEASIBLE, 105, 0, OUTCOME_BLOCKED},
        {RESIZE_INFEASIBLE, 120, 0, OUTCOME_RESIZE},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct subject *subject = running_pod(10);
        subject->container.requests[RESOURCE_CPU] = cases[i].asked;
        subject->detail.state = cases[i].state;
        subject->detail.since = NOW - cases[i].waited;
        if (decide(subject).outcome != cases[i].want) fail_msg("case %zu: %s", i, decide(subject).reason);
    }
}

TEST(test_a_restart_is_foreseen) {
    struct subject *subject = running_pod(10);
    subject->container_detail.restarts_for[RESOURCE_MEMORY] = true;
    assert_false(decide(subject).restarts);
    subject->container_detail.restarts_for[RESOURCE_CPU] = true;
    assert_true(decide(subject).restarts);
    assert_string_equal(decide(subject).reason,
                        "app cpu from 10m to 100m, since a request is outside the recommended range");
    subject->pod.phase = POD_PENDING;
    assert_int_equal(decide(subject).outcome, OUTCOME_WAIT);
}

TEST(test_the_budget) {
    static const struct {
        const char *pods; /* r: ready, u: running but not ready, p: pending, i: being resized, x: Infeasible */
        int64_t replicas;
        bool restarts;
        int want; /* how many of the ready ones may go */
    } cases[] = {
        {"r", 1, false, 0},    {"rr", 2, false, 1},  {"rrrrr", 5, false, 2}, {"rrri", 4, false, 1},
        {"rrrp", 4, false, 1}, {"rrr", 6, false, 0}, {"rrru", 4, false, 2},  {"rrru", 4, true, 1},
        {"ru", 2, true, 0},    {"rx", 2, false, 1},  {"rrrr", 0, true, 2},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct resize_budget budget = {cases[i].replicas, defaults->resize_min_replicas};
        int allowed = 0;
        for (const char *kind = cases[i].pods; *kind; kind++) {
            struct subject *subject = running_pod(10);
            subject->pod.phase = *kind == 'p' ? POD_PENDING : POD_RUNNING;
            subject->pod.ready = !strchr("up", *kind);
            subject->detail.state = *kind == 'i'   ? RESIZE_IN_PROGRESS
                                    : *kind == 'x' ? RESIZE_INFEASIBLE
                                                   : RESIZE_SETTLED;
            resize_budget_count(&budget, &subject->pod, NOW);
        }
        for (const char *kind = cases[i].pods; *kind == 'r'; kind++) {
            struct resize_decision decision = {OUTCOME_RESIZE, .restarts = cases[i].restarts};
            resize_budget_spend(&arena, &budget, &running_pod(10)->pod, &decision, defaults, NOW);
            allowed += decision.outcome == OUTCOME_RESIZE;
        }
        if (allowed != cases[i].want) fail_msg("%s: %d may go", cases[i].pods, allowed);
    }
}

TEST(test_wide_bounds_mean_thin_history) {
    static const int64_t cases[][3] = {
        {150, 900, false}, {1000, 900, true}, {800, 900, false}, {3000, 9000, true}, {3000, 50, false}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct recommendation wide = {"app", {[ESTIMATE_TARGET] = {100}, [ESTIMATE_UPPER_BOUND] = {cases[i][0]}}};
        assert_int_equal(bounds_suggest_thin(&wide, &running_pod(cases[i][1])->container), cases[i][2]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_when_a_pod_is_due),
        cmocka_unit_test(test_an_earlier_resize_is_followed),
        cmocka_unit_test(test_a_restart_is_foreseen),
        cmocka_unit_test(test_the_budget),
        cmocka_unit_test(test_wide_bounds_mean_thin_history),
    };
    struct error err;
    defaults = settings_build(NULL, NULL, &err);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    settings_release(defaults);
    arena_release(&arena);
    return failures;
}
