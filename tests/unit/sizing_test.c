#include "expect.h"

#include "model/sizing/resources.h"

#define NO AMOUNT_UNSET
#define SIZED(cpu_request, cpu_limit, memory_request, memory_limit)                                                    \
    {                                                                                                                  \
        .requests = {cpu_request, memory_request}, .limits = { cpu_limit, memory_limit }                               \
    }

static const struct sizes small_quota = {{300, NO}, {NO, 512 * MIB}};
static const struct node_size unequal_nodes[] = {{{8000, 1 * GIB}}, {{1000, 16 * GIB}}, {{2000, 4 * GIB}}};

static const struct {
    const char *name;
    struct container now;
    struct size_goal size_goal;
    struct sizing_facts rules;
    struct sizes want;
    enum bound bounds[RESOURCE_COUNT];
} cases[] = {
    {"a limit never falls", SIZED(500, 1000, GIB, GIB), {{100, 200 * MIB}}, .want = SIZED(100, 1000, 200 * MIB, GIB)},
    {"a limit that must rise clears the peak",
     SIZED(100, 200, 100 * MIB, 300 * MIB),
     {{250, 432 * MIB}, .evidence.peak = {400, 400 * MIB}},
     .want = SIZED(250, 460, 432 * MIB, 460 * MIB)},
    {"a limit under the peak rises alone",
     SIZED(100, NO, 100 * MIB, 300 * MIB),
     {{0, 100 * MIB}, .evidence.peak = {0, 400 * MIB}},
     .want = SIZED(100, NO, 100 * MIB, 460 * MIB)},
    {"page cache raises no limit",
     SIZED(100, NO, 100 * MIB, 300 * MIB),
     {{0, 100 * MIB}, .evidence.burst = {0, 300 * MIB}},
     .want = SIZED(100, NO, 100 * MIB, 300 * MIB)},
    {"a Guaranteed pod stays above its bursts",
     SIZED(2000, 2000, 512 * MIB, 512 * MIB),
     {{100, 40 * MIB}, .evidence.burst = {1000, 300 * MIB}},
     .want = SIZED(1150, 1150, 345 * MIB, 345 * MIB),
     {BOUND_PEAK, BOUND_PEAK}},
    {"use at the CPU limit and a leak shrink nothing",
     SIZED(500, 1000, GIB, NO),
     {{100, 40 * MIB}, .evidence = {.busy_cpu = 980, .leaking = true}},
     .want = SIZED(500, 1000, GIB, NO),
     {BOUND_THROTTLED, BOUND_LEAK}},
    {"the limit clears a kill under a cap",
     SIZED(NO, NO, 256 * MIB, GIB),
     {{0, 512 * MIB}, .most = {0, 512 * MIB}, .oom_level = GIB, .oom_bump = 1229 * MIB},
     .want = SIZED(NO, NO, 512 * MIB, 1229 * MIB)},
    {"and beside an HPA",
     SIZED(NO, NO, 256 * MIB, GIB),
     {{0, GIB}, .held_by_hpa = {false, true}, .oom_level = GIB, .oom_bump = 1229 * MIB},
     .want = SIZED(NO, NO, 256 * MIB, 1229 * MIB),
     {BOUND_NONE, BOUND_HPA}},
    {"a ratio does not multiply a kill",
     SIZED(NO, NO, 256 * MIB, GIB),
     {{0, 1229 * MIB}, .keeps_ratio = true, .oom_level = GIB, .oom_bump = 1229 * MIB},
     .want = SIZED(NO, NO, 1229 * MIB, 1229 * MIB)},
    {"limits keep their ratio on request",
     SIZED(100, 200, 100 * MIB, 300 * MIB),
     {{250, 200 * MIB}, .keeps_ratio = true},
     .want = SIZED(250, 500, 200 * MIB, 600 * MIB)},
    {"memory is rounded up to MiB", SIZED(NO, NO, NO, NO), {{25, 262144001}}, .want = SIZED(25, NO, 251 * MIB, NO)},
    {"Guaranteed stays so",
     SIZED(500, 500, 1000000000, 1000000000),
     {{120, 300 * MIB}},
     .want = SIZED(120, 120, 300 * MIB, 300 * MIB)},
    {"a fixed limit caps the request",
     SIZED(100, 200, 100 * MIB, NO),
     {{900, 50 * MIB}, .requests_only = true},
     .want = SIZED(200, 200, 50 * MIB, NO),
     {BOUND_LIMIT}},
    {"fixed limits pin a Guaranteed pod",
     SIZED(500, 500, GIB, GIB),
     {{100, 100 * MIB}, .requests_only = true},
     .want = SIZED(500, 500, GIB, GIB),
     {BOUND_QOS, BOUND_QOS}},
    {"a request of zero has no ratio", SIZED(0, 400, NO, NO), {{300}}, .want = SIZED(300, 400, NO, NO)},
    {"an HPA holds its resource alone",
     SIZED(100, NO, GIB, NO),
     {{900, 100 * MIB}, .held_by_hpa = {true}},
     .want = SIZED(100, NO, 100 * MIB, NO),
     {BOUND_HPA}},
    {"thin history grows and never shrinks",
     SIZED(100, NO, GIB, NO),
     {{900, 100 * MIB}, .thin = true},
     .want = SIZED(900, NO, GIB, NO),
     {BOUND_NONE, BOUND_THIN}},
    {"memory stays above an OOM kill",
     SIZED(NO, NO, GIB, GIB),
     {{0, 100 * MIB}, .keeps_ratio = true, .oom_level = 512 * MIB},
     .want = SIZED(NO, NO, 513 * MIB, 513 * MIB),
     {BOUND_NONE, BOUND_OOM}},
    {"memory goes to the figure that clears an OOM kill",
     SIZED(NO, NO, GIB, GIB),
     {{0, GIB}, .oom_level = GIB, .oom_bump = 1229 * MIB},
     .want = SIZED(NO, NO, 1229 * MIB, 1229 * MIB),
     {BOUND_NONE, BOUND_OOM}},
    {"a cap short of that figure still lets memory rise above the kill",
     SIZED(NO, NO, GIB, GIB),
     {{0, 100 * MIB}, .most = {0, 1200 * MIB}, .oom_level = GIB, .oom_bump = 1229 * MIB},
     .want = SIZED(NO, NO, 1200 * MIB, 1229 * MIB),
     {BOUND_NONE, BOUND_OOM}},
    {"growth that cannot clear an OOM kill is not made",
     SIZED(NO, NO, 100 * MIB, 512 * MIB),
     {{0, GIB}, .oom_level = 512 * MIB, .requests_only = true},
     .want = SIZED(NO, NO, 100 * MIB, 512 * MIB),
     {BOUND_NONE, BOUND_LIMIT}},
    {"a limit stays above present use",
     SIZED(NO, NO, GIB, GIB),
     {{0, 100 * MIB}, .keeps_ratio = true, .memory_in_use = 600 * MIB},
     .want = SIZED(NO, NO, 601 * MIB, 601 * MIB),
     {BOUND_NONE, BOUND_IN_USE}},
    {"small changes are skipped",
     SIZED(100, NO, 100 * MIB, NO),
     {{109, 110 * MIB}},
     {.threshold = 0.0999},
     SIZED(100, NO, 110 * MIB, NO),
     {BOUND_THRESHOLD}},
    {"rounding does not pass the policy",
     SIZED(NO, NO, 100 * MIB, NO),
     {{0, 1000000000}, .most = {0, 1000000000}},
     .want = SIZED(NO, NO, 953 * MIB, NO),
     {BOUND_NONE, BOUND_POLICY}},
    {"the LimitRange bounds both ways",
     SIZED(100, 400, GIB, GIB),
     {{900, 10 * MIB}, .keeps_ratio = true},
     {.container_range = {{.max = 1000}, {.min = 64 * MIB}}},
     SIZED(250, 1000, 64 * MIB, 64 * MIB),
     {BOUND_RANGE_MAX, BOUND_RANGE_MIN}},
    {"the LimitRange's ratio holds up a request",
     SIZED(500, 1000, NO, NO),
     {{10}, .requests_only = true},
     {.container_range = {{.ratio = 4000}}},
     SIZED(250, 1000, NO, NO),
     {BOUND_RANGE_RATIO}},
    {"the pod's minimum",
     SIZED(500, NO, NO, NO),
     {{10}},
     {.pod_range = {{.min = 200}}},
     SIZED(200, NO, NO, NO),
     {BOUND_RANGE_MIN}},
    {"the quota counts limits and overhead",
     SIZED(100, NO, 64 * MIB, 128 * MIB),
     {{900, GIB}, .keeps_ratio = true},
     {.quota = &small_quota, .extras.overhead = {50}},
     SIZED(250, NO, 256 * MIB, 512 * MIB),
     {BOUND_QUOTA, BOUND_QUOTA}},
    {"one node must have both resources",
     SIZED(100, NO, 100 * MIB, NO),
     {{4000, 8 * GIB}},
     {.nodes = unequal_nodes, .node_count = 3},
     SIZED(2000, NO, 4 * GIB, NO),
     {BOUND_NODE, BOUND_NODE}},
    {"a running BestEffort pod stays so",
     SIZED(NO, NO, NO, NO),
     {{100, GIB}},
     {.keep_qos = true},
     SIZED(NO, NO, NO, NO),
     {BOUND_QOS, BOUND_QOS}},
    {"a running Burstable pod stays so",
     SIZED(100, 500, GIB, GIB),
     {{900, GIB}, .requests_only = true},
     {.keep_qos = true},
     SIZED(499, 500, GIB, GIB),
     {BOUND_QOS}},
    {"pod-level resources are left alone",
     SIZED(100, NO, NO, NO),
     {{900}},
     {.extras.pod_level = {true}},
     SIZED(100, NO, NO, NO),
     {BOUND_POD_LEVEL}},
};

TEST(test_each_rule) {
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct container now = cases[i].now;
        struct sizing_facts sizing = cases[i].rules;
        sizing.containers = (struct containers){&now, 1};
        sizing.goals = &cases[i].size_goal;
        struct sized sized = sizing_decide(&arena, &sizing);
        struct sizes got = sizes_of(&sized.containers.items[0]);
        RESOURCE_EACH (r)
            if (sizes_differ(&got, &cases[i].want, r) || sized.bounds[0][r] != cases[i].bounds[r])
                fail_msg("%s: %s is %ld, limit %ld, bound \"%s\"", cases[i].name, resource_name(r), got.requests[r],
                         got.limits[r], bound_name(sized.bounds[0][r]));
    }
    arena_release(&arena);
}

TEST(test_totals_count_sidecars_beside_later_init_containers) {
    struct container items[] = {{.role = CONTAINER_INIT, .requests = {700}},
                                {.role = CONTAINER_SIDECAR, .requests = {100, 10}},
                                {.role = CONTAINER_INIT, .requests = {650}},
                                {.requests = {200, 20}}};
    struct sizes totals = pod_resources_total(&(struct containers){items, COUNT(items)}, NULL);
    assert_int_equal(totals.requests[RESOURCE_CPU], 750);
    assert_int_equal(totals.requests[RESOURCE_MEMORY], 30);
}

TEST(test_admission_fills_in_defaults) {
    struct arena arena = {0};
    struct container bare = SIZED(NO, 300, NO, NO);
    const struct size_range ranges[] = {{.default_request = 50}, {.default_request = MIB, .default_limit = GIB}};
    struct sizes got = sizes_of(pod_resources_admitted(&arena, &(struct containers){&bare, 1}, ranges).items);
    assert_memory_equal(&got, (&(struct sizes)SIZED(300, 300, MIB, GIB)), sizeof got);
    arena_release(&arena);
}

/* Random pods, each of which its namespace admits as it is. */

enum { MAX_CONTAINERS = 4, MAX_NODES = 3, TRIALS = 40000 };
static uint64_t seed = 7;

static int64_t roll(int64_t below) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(seed >> 16) % below;
}
static bool one_in(int64_t n) { return roll(n) == 0; }
static int64_t some(enum resource r) {
    return r == RESOURCE_CPU ? 1 + roll(2000) : one_in(3) ? MIB + roll(GIB) : (1 + roll(2000)) * MIB;
}
static int64_t above(int64_t amount) { return amount + (one_in(4) ? 0 : roll(amount + 1)); }

struct trial {
    struct container containers[MAX_CONTAINERS];
    struct size_goal goals[MAX_CONTAINERS];
    struct node_size nodes[MAX_NODES];
    struct sizes quota;
    struct sizing_facts sizing;
};

static void draw_container(struct container *container, struct size_goal *size_goal, bool guaranteed, bool limited) {
    *size_goal = (struct size_goal){.requests_only = one_in(4),
                                    .keeps_ratio = one_in(2),
                                    .thin = one_in(5),
                                    .oom_level = one_in(5) ? some(RESOURCE_MEMORY) : 0};
    size_goal->oom_bump = size_goal->oom_level * 6 / 5;
    size_goal->memory_in_use = one_in(4) ? some(RESOURCE_MEMORY) : 0;
    RESOURCE_EACH (r) {
        bool has_limit = guaranteed || limited || one_in(2);
        container->requests[r] = has_limit || !one_in(4) ? some(r) : NO;
        container->limits[r] = !has_limit ? NO : guaranteed ? container->requests[r] : above(container->requests[r]);
        size_goal->target[r] = one_in(8) ? 0 : some(r) * (1 + roll(3));
        size_goal->held_by_hpa[r] = one_in(10);
        size_goal->evidence.peak[r] = one_in(2) ? some(r) : 0;
        size_goal->evidence.burst[r] = above(size_goal->evidence.peak[r]);
    }
}

static struct size_range draw_range(int64_t least_request, int64_t most_limit) {
    return (struct size_range){.min = one_in(2) ? roll(least_request + 1) : 0,
                               .max = one_in(2) ? above(most_limit) : 0,
                               .ratio = one_in(2) ? 2000 + roll(2000) : 0};
}

static void draw(struct trial *trial) {
    bool guaranteed = one_in(4), limited = one_in(2);
    size_t count = 1 + (size_t)roll(MAX_CONTAINERS);
    struct sizing_facts *sizing = &trial->sizing;
    *sizing =
        (struct sizing_facts){{trial->containers, count}, trial->goals, .nodes = trial->nodes, .keep_qos = one_in(2)};
    sizing->threshold = (double)roll(3) * 0.1;
    sizing->node_count = (size_t)roll(MAX_NODES + 1);
    sizing->quota = one_in(2) ? &trial->quota : NULL;
    for (size_t i = 0; i < count; i++) {
        trial->containers[i].role = i == count - 1 ? CONTAINER_MAIN : (enum container_role)roll(3);
        draw_container(&trial->containers[i], &trial->goals[i], guaranteed, limited);
    }
    struct sizes totals = pod_resources_total(&sizing->containers, NULL);
    RESOURCE_EACH (r) {
        int64_t overhead = sizing->extras.overhead[r] = one_in(4) ? some(r) / 10 : 0, least = INT64_MAX, most = 0;
        VEC_EACH (container, &sizing->containers)
            least = MIN(least, container->requests[r]), most = MAX(most, container->limits[r]);
        if (limited) sizing->container_range[r] = draw_range(least, most);
        if (limited && one_in(2)) sizing->pod_range[r] = draw_range(totals.requests[r], totals.limits[r]);
        trial->quota.requests[r] = one_in(2) ? above(totals.requests[r] + overhead) : NO;
        trial->quota.limits[r] = limited && one_in(2) ? above(totals.limits[r] + overhead) : NO;
        for (size_t i = 0; i < MAX_NODES; i++)
            trial->nodes[i].allocatable[r] = i ? 4 * some(r) : above(totals.requests[r] + overhead) + 1;
    }
}

static void check(bool holds, int number, const char *rule) {
    if (!holds) fail_msg("trial %d breaks: %s", number, rule);
}
#define HOLDS(condition) check(condition, number, #condition)

static bool is_in_range(const struct size_range *range, int64_t request, int64_t limit) {
    return MAX(request, 0) >= range->min && (!range->max || limit <= range->max) &&
           (!range->ratio || limit * 1000 <= request * range->ratio);
}

static void check_container(int number, const struct sizing_facts *sizing, const struct sized *sized, size_t i,
                            enum resource r) {
    const struct size_goal *size_goal = &sizing->goals[i];
    const struct container *old = &sizing->containers.items[i];
    int64_t request = sized->containers.items[i].requests[r], limit = sized->containers.items[i].limits[r];
    HOLDS(is_in_range(&sizing->container_range[r], request, limit));
    HOLDS((limit == NO) == (old->limits[r] == NO));
    HOLDS(limit == NO || request <= limit);
    if (size_goal->target[r] && old->role != CONTAINER_INIT && request != whole_up(r, size_goal->target[r]))
        HOLDS(sized->bounds[i][r] != BOUND_NONE);
    if (request == old->requests[r] && limit == old->limits[r]) return;
    HOLDS(size_goal->target[r] && old->role != CONTAINER_INIT);
    HOLDS(limit == old->limits[r] || (!size_goal->requests_only && limit % whole_unit(r) == 0));
    bool follows = size_goal->keeps_ratio || pod_resources_qos(&sizing->containers) == QOS_GUARANTEED;
    int64_t oom_level = r == RESOURCE_MEMORY ? size_goal->oom_level : 0;
    if (limit != NO && limit < whole_down(r, old->limits[r])) {
        HOLDS(follows && !size_goal->thin && limit > size_goal->evidence.burst[r] && limit > oom_level);
        HOLDS(r == RESOURCE_CPU || limit > size_goal->memory_in_use);
    }
    bool was_too_low = r == RESOURCE_MEMORY && limit != NO &&
                       (old->limits[r] <= oom_level || old->limits[r] < size_goal->evidence.peak[r]);
    if (request == old->requests[r]) {
        HOLDS(was_too_low && limit > oom_level);
        return;
    }
    HOLDS(!size_goal->held_by_hpa[r] && request > 0 && request % whole_unit(r) == 0);
    HOLDS(!size_goal->thin || request >= old->requests[r]);
    if (!was_too_low) HOLDS((double)llabs(request - old->requests[r]) >= sizing->threshold * (double)old->requests[r]);
    if (limit == NO) HOLDS(request > oom_level);
    if (limit == NO || size_goal->requests_only || was_too_low) return;
    if (!follows) HOLDS(limit == old->limits[r] || request >= old->limits[r]);
    if (!follows || oom_level) return;
    double kept = (double)request * (double)old->limits[r] / (double)old->requests[r];
    HOLDS((double)limit > kept - 2.0 * (double)whole_unit(r) &&
          (double)limit < kept * 1.1 + 3.0 * (double)whole_unit(r));
}

static void check_pod(int number, const struct sizing_facts *sizing, const struct sized *sized) {
    struct sizes totals = pod_resources_total(&sized->containers, NULL);
    enum qos_class qos = pod_resources_qos(&sizing->containers);
    if (sizing->keep_qos || qos == QOS_GUARANTEED) HOLDS(pod_resources_qos(&sized->containers) == qos);
    bool fits = sizing->node_count == 0;
    for (size_t i = 0; i < sizing->node_count; i++)
        fits |= totals.requests[RESOURCE_CPU] + sizing->extras.overhead[RESOURCE_CPU] <=
                    sizing->nodes[i].allocatable[RESOURCE_CPU] &&
                totals.requests[RESOURCE_MEMORY] + sizing->extras.overhead[RESOURCE_MEMORY] <=
                    sizing->nodes[i].allocatable[RESOURCE_MEMORY];
    HOLDS(fits);
    RESOURCE_EACH (r) {
        const struct sizes *quota = sizing->quota;
        HOLDS(is_in_range(&sizing->pod_range[r], totals.requests[r], totals.limits[r]));
        HOLDS(!quota || quota->requests[r] == NO ||
              totals.requests[r] + sizing->extras.overhead[r] <= quota->requests[r]);
        HOLDS(!quota || quota->limits[r] == NO || totals.limits[r] + sizing->extras.overhead[r] <= quota->limits[r]);
        for (size_t i = 0; i < sizing->containers.len; i++) check_container(number, sizing, sized, i, r);
    }
}

TEST(test_rules_hold_over_random_pods) {
    struct arena arena = {0};
    int changed = 0;
    for (int number = 0; number < TRIALS; number++) {
        struct trial trial = {0};
        draw(&trial);
        struct sized sized = sizing_decide(&arena, &trial.sizing);
        check_pod(number, &trial.sizing, &sized);
        changed += sized.changed;
        trial.sizing.containers = sized.containers;
        HOLDS(!sizing_decide(&arena, &trial.sizing).changed);
        arena_reset(&arena);
    }
    assert_true(changed > TRIALS * 2 / 3);
    arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_rule),
        cmocka_unit_test(test_totals_count_sidecars_beside_later_init_containers),
        cmocka_unit_test(test_admission_fills_in_defaults),
        cmocka_unit_test(test_rules_hold_over_random_pods),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
