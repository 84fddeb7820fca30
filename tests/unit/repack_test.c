#include <math.h>

#include "expect.h"
#include "model/packing/fit.h"
#include "model/savings/estimate.h"
#include "nodes_fixture.h"

#define APART(key)                                                                                                     \
    "labels: {app: a}, spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "           \
    "[{topologyKey: " key ", labelSelector: {matchLabels: {app: a}}}]}}}"
#define SPREAD(key)                                                                                                    \
    "labels: {app: s}, spec: {topologySpreadConstraints: [{maxSkew: 1, whenUnsatisfiable: DoNotSchedule, "             \
    "topologyKey: " key ", labelSelector: {matchLabels: {app: s}}}]}"

static const struct savings_estimate *estimate_of(struct fixture *fixture, const char *cluster) {
    static const struct price_list assumed;
    fixture_load(fixture, cluster);
    return savings_estimate(&fixture->arena, &(struct estimate_request){.snapshot = &fixture->snapshot,
                                                                        .prices = &assumed,
                                                                        .settings = fixture->settings,
                                                                        .max_utilization = 0.85,
                                                                        .now = FIXTURE_NOW});
}

static const char *layout_text(struct arena *arena, const struct layout *layout) {
    struct buf text = {0};
    buf_printf(&text, "[%zu nodes]", layout->nodes.len);
    VEC_EACH (node, &layout->nodes) buf_printf(&text, " <%s>", node->name);
    VEC_EACH (pod, &layout->pods)
        buf_printf(&text, "\n%s on %s %s", pod->pod->meta->name, layout->nodes.items[pod->node].name,
                   text_or(pod->stays, ""));
    VEC_EACH (pod, &layout->unplaced) buf_printf(&text, "\n%s unplaced: %s", pod->pod->meta->name, pod->stays);
    return arena_take(arena, &text);
}

TEST(clusters_pack_as_expected) {
    static const struct scenario rows[] = {
        {"to 85%", "node n {count: 9}\npod p {count: 7, node: n1}", {"[3 nodes]"}},
        {"by pod count", "node n {count: 9, pods: 2}\npod p {count: 7, node: n1, cpu: 1m}", {"[4 nodes]"}},
        {"shapes that complement each other",
         "node n {count: 9}\npod c {count: 3, node: n1, cpu: 3, memory: 1Gi}\npod m {count: 3, node: n1, cpu: 200m, memory: 12Gi}",
         {"[3 nodes]"}},
        {"a daemon takes room",
         "node n {count: 2}\npod d {node: n1, owner: DaemonSet}\npod e {node: n2, owner: DaemonSet}\npod p {count: 3, node: n1}",
         {"[2 nodes]"}},
        {"a daemon goes with its node",
         "node n {count: 2}\npod d {node: n2, owner: DaemonSet}\npod p {node: n1}",
         {"[1 nodes]"}},
        {"the cheaper node", "node big {cpu: 64}\nnode small {}\npod p {node: big}", {"p on small", "!<big>"}},
        {"GPUs",
         "node g {count: 3, has: {example.com/gpu: 2}}\nnode n {}\npod p {count: 3, node: g1, wants: {example.com/gpu: 1}}",
         {"[2 nodes]", "!<n>"}},
        {"a taint",
         "node t {spec: {taints: [{key: k, effect: NoSchedule}]}}\nnode n {cpu: 8}\npod p {node: n}",
         {"p on n"}},
        {"host ports", "node n {count: 5}\npod p {count: 3, node: n1, port: 80}", {"[3 nodes]"}},
        {"anti-affinity",
         "node n {count: 5}\npod p {count: 3, node: n1, " APART(NODE_HOSTNAME_LABEL) "}",
         {"[3 nodes]"}},
        {"a spread keeps its zones",
         "node a {count: 2, labels: {zone: a}}\nnode b {count: 2, labels: {zone: b}}\npod p {node: a1, " SPREAD(
             "zone") "}\npod q {node: b1, " SPREAD("zone") "}",
         {"[2 nodes]", "<a", "<b"}},
        {"a bare pod stays",
         "node n {count: 3}\npod b {node: n3, owner: none}\npod p {node: n1}",
         {"[1 nodes]", "b on n3 has no controller"}},
        {"a large pod stays", "node n {count: 2}\npod p {node: n2, cpu: 3900m}", {"p on n2 fits no node within 85%"}},
        {"a pending pod that nothing holds", "node n {}\npod p {cpu: 9}", {"p unplaced"}},
        {"nodes are added", "node n {}\npod p {count: 4, node: n}", {"[2 nodes]", "<new-node-1>"}},
        {"a group's minimum", "group g {min: 2}\nnode n {count: 4, group: g}", {"[2 nodes]"}},
        {"a group's maximum", "group g {max: 1}\nnode n {group: g}\npod p {count: 4}", {"[1 nodes]", "unplaced"}},
        {"the control plane",
         "node c {labels: {node-role.kubernetes.io/control-plane: ''}}\nnode n {}",
         {"<c>", "!<n>"}},
    };
    for (const struct scenario *row = rows; row < rows + COUNT(rows); row++) {
        struct fixture fixture = {0};
        const char *text = layout_text(&fixture.arena, &estimate_of(&fixture, row->cluster)->layouts[STAGE_REPACKED]);
        for (size_t i = 0; row->expected[i]; i++) check_plan(row->name, text, row->expected[i]);
        fixture_release(&fixture);
    }
}

static int roll(uint64_t *dice, int sides) { return (int)((*dice = id_mix(*dice, 1)) % (uint64_t)sides); }

static void write_random_cluster(struct buf *out, uint64_t dice) {
    static const char *const rules[] = {"",
                                        "",
                                        "port: 80",
                                        "owner: none",
                                        "spec: {nodeSelector: {zone: z0}}",
                                        APART(NODE_HOSTNAME_LABEL),
                                        SPREAD("zone"),
                                        SPREAD(NODE_HOSTNAME_LABEL)};
    enum { NODES = 10, WORKLOADS = 8 };
    for (int i = 0; i < NODES; i++) {
        int cores = 4 << roll(&dice, 2);
        buf_printf(out, "node n%d {cpu: %d, labels: {zone: z%d}}\n", i, cores, roll(&dice, 3));
    }
    for (int i = 0; i < WORKLOADS; i++) {
        int cpu = 50 + roll(&dice, 1500), memory = 100 + roll(&dice, 5000), rule = roll(&dice, COUNT(rules));
        for (int replica = roll(&dice, 5); replica >= 0; replica--)
            buf_printf(out, "pod p%d-%d {namespace: t%d, node: n%d, cpu: %dm, memory: %dMi, %s}\n", i, replica, i % 3,
                       roll(&dice, NODES), cpu, memory, rules[rule]);
    }
}

/* On a simulation of its own, which has the kept nodes alone. */
static void check_moves(struct fixture *fixture, const struct layout *layout) {
    struct sim *sim = sim_new(&fixture->arena, &fixture->snapshot);
    sim_pod_list pods = {0};
    VEC_EACH (pod, &layout->pods)
        *VEC_PUSH(&fixture->arena, &pods) =
            sim_declare(sim, (struct known_pod){.meta = pod->pod->meta, .facts = pod->pod->today});
    VEC_EACH (kept, &layout->nodes) {
        struct pack_node *node = ARENA_NEW(&fixture->arena, struct pack_node);
        node->facts = *kept->source->node;
        pack_node_rename(&fixture->arena, node, kept->name);
        RESOURCE_EACH (r) node->facts.allocatable.of[r] = node->facts.allocatable.of[r] * 85 / PERCENT;
        sim_add_node(sim, &node->facts, NULL, true);
    }
    for (size_t i = 0; i < pods.len; i++) {
        const struct layout_pod *pod = &layout->pods.items[i];
        if (pod->stays)
            assert_ptr_equal(layout->nodes.items[pod->node].source, pod->pod->node);
        else
            assert_string_equal(text_or(fit_check(sim, pods.items[i], pod->node).what, "fits"), "fits");
        sim_place(sim, pods.items[i], pod->node);
    }
}

TEST(any_plan_places_every_pod_legally_and_its_costs_add_up) {
    size_t kept = 0;
    for (uint64_t seed = 0; seed < 25; seed++) {
        struct fixture fixture = {0};
        struct buf cluster = {0};
        write_random_cluster(&cluster, seed);
        const struct savings_estimate *estimate = estimate_of(&fixture, buf_text(&cluster));
        const struct layout *layout = &estimate->layouts[STAGE_REPACKED];
        assert_int_equal(layout->pods.len, fixture.snapshot.pods.len);
        check_moves(&fixture, layout);
        assert_string_equal(layout_text(&fixture.arena, layout),
                            layout_text(&fixture.arena, &estimate->layouts[STAGE_AFTER]));
        STAGE_EACH (stage) {
            double sum = estimate->costs.idle.monthly[stage];
            assert_true(sum >= 0);
            VEC_EACH (row, &estimate->costs.rows) sum += (*row)->monthly[stage];
            assert_true(fabs(sum - estimate->costs.total.monthly[stage]) < 1e-6);
        }
        kept += layout->nodes.len;
        buf_release(&cluster);
        fixture_release(&fixture);
    }
    assert_in_range(kept, 25, 200);
}

TEST(a_pod_pays_for_its_share_of_each_resource) {
    struct fixture fixture = {0};
    const struct cost_sheet *costs = &estimate_of(&fixture, "node n {}\npod p {node: n, cpu: 2, memory: 4Gi}")->costs;
    assert_true(costs->total.monthly[STAGE_NOW] == 140.16);
    assert_true(costs->rows.items[0]->monthly[STAGE_NOW] == 58.4);
    fixture_release(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(clusters_pack_as_expected),
                                       cmocka_unit_test(any_plan_places_every_pod_legally_and_its_costs_add_up),
                                       cmocka_unit_test(a_pod_pays_for_its_share_of_each_resource)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
