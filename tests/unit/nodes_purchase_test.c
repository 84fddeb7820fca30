/* What a scale-up costs, by table and over seeded random clusters. */
#include "expect.h"
#include "nodes_fixture.h"

#define CAPACITY "capacity." CLUSTER_AUTOSCALER_PREFIX
#define SELECTS(app, key) "labelSelector: {matchLabels: {app: " app "}}, topologyKey: " key
#define AVOIDS(app)                                                                                                    \
    "labels: {app: " app                                                                                               \
    "}, spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{" SELECTS(               \
        app, NODE_HOSTNAME_LABEL) "}]}}}"
#define SPREADS(app)                                                                                                   \
    "labels: {app: " app                                                                                               \
    "}, spec: {topologySpreadConstraints: [{" SELECTS(app, "zone") ", maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]}"
#define AGENT                                                                                                          \
    "DaemonSet d {metadata: {namespace: default}, spec: {template: {spec: {containers: [{resources: {requests: {cpu: 1, memory: 4Gi}}}]}}}}\n"
/* A group with one node, which is full. */
#define ZONE(name, cpu, memory)                                                                                        \
    "group " name " {max: 50, cpu: " cpu ", memory: " memory "}\n node n" name " {group: " name ", cpu: " cpu          \
    ", memory: " memory ", labels: {zone: " name "}}\n pod x" name " {node: n" name ", cpu: " cpu "}\n"
#define ZONES(cpu, memory) ZONE("a", cpu, memory) ZONE("b", cpu, memory) ZONE("c", cpu, memory)
#define SMALL_AND_LARGE                                                                                                \
    AGENT                                                                                                              \
    "group small {max: 50, cpu: 2, memory: 8Gi}\n group large {cpu: 16, memory: 64Gi}\n pod p {count: 28, cpu: 900m, memory: 3686Mi}"
#define MIXED_IN_ZONES                                                                                                 \
    ZONES("16", "64Gi")                                                                                                \
    "pod big {count: 10, cpu: 14400m}\n pod s {count: 30, cpu: 1400m, " SPREADS(                                       \
        "s") "}\n pod w {count: 10, cpu: 1100m, " AVOIDS("w") "}"
#define CPU_AND_GPU "group cpu {cpu: 8, memory: 32Gi}\n group gpu {annotations: {" CAPACITY "gpu-count: 1}}\n"
#define TYPED(name, rest)                                                                                              \
    "group " name " {" rest "annotations: {" CAPACITY "labels: node.kubernetes.io/instance-type=" name "}}\n"

TEST(the_whole_answer_is_the_cheapest) {
    static const struct scenario cases[] = {
        {"DaemonSets are no useful work", SMALL_AND_LARGE, {"small +0", "large +2"}},
        {"a perfect first round can lead to a dearer whole",
         "group small {}\n group large {cpu: 16, memory: 64Gi}\n pod p {count: 2, cpu: 4, memory: 16Gi}\n pod q {cpu: 5}",
         {"small +0", "large +1"}},
        {"idle GPUs count", CPU_AND_GPU "pod p {cpu: 4, memory: 16Gi}", {"cpu +1", "gpu +0"}},
        {"also those for resource claims",
         "group cpu {cpu: 8}\n group gpu {annotations: {" CAPACITY "gpu-count: 1, " CAPACITY
         "dra-driver: x}}\n pod p {cpu: 4}",
         {"cpu +1", "gpu +0"}},
        {"others fill a GPU node's gaps, and no more",
         CPU_AND_GPU "pod p {count: 11}\n pod q {wants: {nvidia.com/gpu: 1}}",
         {"cpu +1", "gpu +1", "!Stuck"}},
        {"constrained pods go first",
         "group g {cpu: 8, memory: 32Gi}\n pod p {count: 16, cpu: 1950m}\n pod q {count: 6, cpu: 500m, " AVOIDS(
             "q") "}",
         {"g +6"}},
        {"unless they would take the room of large ones",
         "group g {}\n pod p {count: 2, cpu: 3}\n pod q {port: 80}\n pod r {port: 81}",
         {"g +2"}},
        {"spread, avoidance and size together", MIXED_IN_ZONES, {"a +5", "b +4", "c +4", "!Stuck"}},
        {"a spread over unlike groups",
         ZONE("a", "4", "16Gi") ZONE("b", "8", "32Gi") "pod p {count: 80, cpu: 2, " SPREADS("p") "}",
         {"a +20", "b +10"}},
    };
    check_scenarios(cases, COUNT(cases));
}

TEST(like_groups_are_balanced) {
    static const struct scenario cases[] = {
        {"by default", ZONES("4", "16Gi") "pod p {count: 36, cpu: 1200m}", {"a +4", "b +4", "c +4"}},
        {"unless told not to",
         "set balance-similar-node-groups false\n" ZONES("4", "16Gi") "pod p {count: 36, cpu: 1200m}",
         {"a +12"}},
        {"although their memory differs a little",
         ZONE("a", "4", "16Gi") ZONE("b", "4", "16300Mi") "pod p {count: 16}",
         {"a +2", "b +2"}},
        {"the smaller catches up", "group a {size: 4}\n group b {}\n pod p {count: 12, cpu: 4}", {"a +2", "b +6"}},
        {"up to its maximum", "group a {max: 1}\n group b {}\n pod p {count: 5, cpu: 4}", {"a +1", "b +4"}},
        {"pods that need one zone get it",
         ZONES("4", "16Gi") "pod p {count: 3, cpu: 4}\n pod q {count: 3, cpu: 4, spec: {nodeSelector: {zone: c}}}",
         {"a +2", "b +1", "c +3"}},
    };
    check_scenarios(cases, COUNT(cases));
}

TEST(the_price_expander) {
    static const struct scenario cases[] = {
        {"prefers the cheaper machine to the better fit",
         "set expander price\n prices instance-type,hourly;m,0.3;l,0.2\n" TYPED("m", "")
             TYPED("l", "cpu: 8, ") "pod p {cpu: 4}",
         {"m +0", "l +1"}},
        {"does not balance a dear group with a cheap one",
         "set expander price\n prices instance-type,hourly;m,0.3;l,0.2\n" TYPED("m", "")
             TYPED("l", "") "pod p {count: 4, cpu: 4}",
         {"m +0", "l +4"}},
        {"takes a group with no price last",
         "set expander price\n prices instance-type,hourly;l,9\n" TYPED("m", "")
             TYPED("l", "max: 1, ") "pod p {count: 3, cpu: 4}",
         {"m +2", "l +1"}},
        {"assumes prices if it has none", "set expander price\n" SMALL_AND_LARGE, {"small +0", "large +2"}},
    };
    check_scenarios(cases, COUNT(cases));
}

#define FULL(name, rest) "node " name " {group: g, " rest "}\n pod x" name " {node: " name ", cpu: 4}\n"
#define TWO_USUAL "group g {}\n" FULL("a", "") FULL("b", "")
#define TAINTED "spec: {taints: [{key: repair, effect: NoSchedule}]}"

TEST(new_nodes_are_like_the_usual_ones) {
    static const struct scenario cases[] = {
        {"not like one with a taint", TWO_USUAL FULL("odd", "age: 99, " TAINTED) "pod p {}", {"g +1"}},
        {"even if it is one of two",
         "group g {}\n" FULL("a", "") FULL("odd", "age: 99, " TAINTED) "pod p {}",
         {"g +1"}},
        {"a taint that all have stays",
         "group g {}\n" FULL("a", TAINTED) FULL("b", TAINTED) "pod p {}",
         {"g: taint repair"}},
        {"nor one with a label",
         TWO_USUAL FULL("odd", "age: 99, labels: {x: y}") "pod p {spec: {nodeSelector: {x: y}}}",
         {"g +0"}},
        {"nor one of another size", TWO_USUAL FULL("odd", "age: 99, cpu: 1") "pod p {cpu: 4}", {"g +1"}},
        {"nor one with a static pod",
         TWO_USUAL FULL("odd",
                        "age: 99") "pod s {node: odd, annotations: {kubernetes.io/config.mirror: x}}\n pod p {cpu: 4}",
         {"g +1"}},
        {"DaemonSet pods have their real size",
         "DaemonSet rs {metadata: {namespace: default}, spec: {template: {spec: {containers: [{}]}}}}\n node a {cpu: 1}\n pod d {node: a, owner: DaemonSet}\n"
         "group narrow {}\n group wide {cpu: 6}\n pod p {cpu: 3500m}",
         {"narrow +0", "wide +1"}},
    };
    check_scenarios(cases, COUNT(cases));
}

/* Random clusters. */

enum { SEEDS = 120, MAX_GROUPS = 5 };

static uint64_t seed;
static int64_t roll(int64_t sides) { return (int64_t)((seed = id_mix(seed, 1)) % (uint64_t)sides); }

static void write_group(struct buf *text, int64_t number) {
    static const int64_t cores[] = {2, 4, 4, 8, 8, 16, 32};
    int64_t cpu = cores[roll(COUNT(cores))], memory = cpu * (roll(4) ? 4 : 8), zone = roll(3), gpus = !roll(6);
    buf_printf(text,
               "group g%ld {max: %ld, cpu: %ld, memory: %ldGi, annotations: {" CAPACITY "labels: zone=z%ld, " CAPACITY
               "gpu-count: %ld}}\n",
               number, roll(5) ? 500 : 2 + roll(6), cpu, memory, zone, gpus);
    if (roll(2)) return;
    buf_printf(text,
               "node n%ld {group: g%ld, cpu: %ld, memory: %ldGi, labels: {zone: z%ld}, has: {nvidia.com/gpu: %ld}}\n",
               number, number, cpu, memory, zone, gpus);
    buf_printf(text, "pod x%ld {node: n%ld, cpu: %ld}\n", number, number, 1 + roll(cpu));
}

static void write_workload(struct buf *text, int64_t number) {
    int64_t count = 1 + roll(14), cpu = 100 + roll(roll(3) ? 1800 : 7000), memory = 100 + roll(6000);
    buf_printf(text, "pod w%ld- {count: %ld, cpu: %ldm, memory: %ldMi, ", number, count, cpu, memory);
    switch (roll(10)) {
    case 0:
    case 1: buf_printf(text, AVOIDS("w%ld"), number, number); break;
    case 2:
    case 3: buf_printf(text, SPREADS("w%ld"), number, number); break;
    case 4: buf_printf(text, "spec: {nodeSelector: {zone: z%ld}}", roll(3)); break;
    case 5: buf_printf(text, "%s", roll(2) ? "port: 80" : "wants: {nvidia.com/gpu: 1}"); break;
    default: buf_add_text(text, "age: 60");
    }
    buf_add_text(text, "}\n");
}

/* The text is in the fixture's arena. */
static const char *load_random_cluster(struct fixture *fixture, uint64_t number) {
    seed = number;
    struct buf text = {0};
    if (roll(2)) buf_add_text(&text, AGENT);
    for (int64_t i = 1 + roll(MAX_GROUPS); i > 0; i--) write_group(&text, i);
    for (int64_t i = 1 + roll(6); i > 0; i--) write_workload(&text, i);
    fixture_load(fixture, buf_text(&text));
    return arena_take(&fixture->arena, &text);
}

static double cost_of(const struct packing_plan *plan) {
    double cost = 0;
    VEC_EACH (group, &plan->groups) cost += (double)group->increase * group->node_cost.size;
    return cost;
}

static bool is_served(const struct pod_plan *pod) { return pod->outcome <= PENDING_FITS; }

/* Returns whether the first pass bought anything. */
static bool check_second_pass(struct fixture *fixture, const char *cluster) {
    const char *first = fixture_plan(fixture, 0);
    bool bought = cost_of(fixture->plan) > 0;
    for (size_t i = 0; i < fixture->plan->groups.len; i++)
        fixture->snapshot.groups.items[i].size += fixture->plan->groups.items[i].increase;
    const char *second = fixture_plan(fixture, 10 * TIME_SECOND);
    if (cost_of(fixture->plan) > 0) fail_msg("%s\nfirst:%s\nsecond:%s", cluster, first, second);
    return bought;
}

TEST(a_second_pass_asks_for_nothing) {
    struct fixture fixture = {0};
    fixture_load(&fixture, MIXED_IN_ZONES);
    assert_true(check_second_pass(&fixture, "three zones"));
    int bought = 0;
    for (uint64_t number = 1; number <= SEEDS; number++) {
        timers_release(&fixture.timers);
        bought += check_second_pass(&fixture, load_random_cluster(&fixture, number));
    }
    assert_true(bought > SEEDS / 2);
    fixture_release(&fixture);
}

static bool serves_all_of(const struct packing_plan *plan, const struct packing_plan *other) {
    for (size_t i = 0; i < plan->pods.len; i++)
        if (is_served(&other->pods.items[i]) && !is_served(&plan->pods.items[i])) return false;
    return true;
}

static const struct packing_plan *plan_with_one_group(struct fixture *fixture, size_t chosen) {
    struct node_group *groups = fixture->snapshot.groups.items;
    int64_t maximums[MAX_GROUPS];
    for (size_t i = 0; i < fixture->snapshot.groups.len; i++) {
        maximums[i] = groups[i].max;
        if (i != chosen) groups[i].max = groups[i].size;
    }
    fixture_plan(fixture, 0);
    for (size_t i = 0; i < fixture->snapshot.groups.len; i++) groups[i].max = maximums[i];
    return fixture->plan;
}

TEST(no_group_alone_would_cost_less) {
    struct fixture fixture = {0};
    int compared = 0;
    for (uint64_t number = 1; number <= SEEDS; number++) {
        timers_release(&fixture.timers);
        const char *cluster = load_random_cluster(&fixture, number), *text = fixture_plan(&fixture, 0);
        const struct packing_plan *whole = fixture.plan;
        for (size_t i = 0; whole->groups.len > 1 && i < whole->groups.len; i++) {
            const struct packing_plan *alone = plan_with_one_group(&fixture, i);
            if (!serves_all_of(alone, whole)) continue;
            compared++;
            if (cost_of(alone) < cost_of(whole) - 1e-9)
                fail_msg("%ld of %s cost less in\n%s%s", alone->groups.items[i].increase,
                         whole->groups.items[i].group->name, cluster, text);
        }
    }
    assert_true(compared > SEEDS / 2);
    fixture_release(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_whole_answer_is_the_cheapest),
                                       cmocka_unit_test(like_groups_are_balanced),
                                       cmocka_unit_test(the_price_expander),
                                       cmocka_unit_test(new_nodes_are_like_the_usual_ones),
                                       cmocka_unit_test(a_second_pass_asks_for_nothing),
                                       cmocka_unit_test(no_group_alone_would_cost_less)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
