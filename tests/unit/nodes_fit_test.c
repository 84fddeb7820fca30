#include "expect.h"
#include "model/packing/fit.h"
#include "model/packing/search.h"
#include "nodes_fixture.h"

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"
#define NODE_TERMS(terms) "spec: {affinity: {nodeAffinity: {" REQUIRED ": {nodeSelectorTerms: [" terms "]}}}}"
#define TERM(app, key) "{labelSelector: {matchLabels: {app: " app "}}, topologyKey: " key
#define AFFINITY(terms) "spec: {affinity: {podAffinity: {" REQUIRED ": [" terms "]}}}"
#define ANTI(terms) "spec: {affinity: {podAntiAffinity: {" REQUIRED ": [" terms "]}}}"
#define SPREAD(more)                                                                                                   \
    "topologySpreadConstraints: [" TERM("w", "zone") ", maxSkew: 1, whenUnsatisfiable: DoNotSchedule" more "}]"
#define TAINTED(effect) "node a {spec: {taints: [{key: k, value: v, effect: " effect "}]}}\n"
#define ZONES "node a {labels: {zone: east}}\n node b {labels: {zone: west}}\n"
#define CLAIMS(name) "spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: " name "}}]}"
#define CLAIM(name, spec) "PersistentVolumeClaim " name " {metadata: {namespace: default}, spec: {" spec "}}\n"

TEST(resources_and_ports) {
    static const struct scenario cases[] = {
        {"exactly enough", "node a {}\n pod x {node: a, cpu: 3}\n pod p {}", {"p Fits"}},
        {"a millicore short", "node a {}\n pod x {node: a, cpu: 3001m}\n pod p {}", {"too little cpu on 1 node"}},
        {"memory", "node a {}\n pod p {memory: 17Gi}", {"too little memory"}},
        {"no request fits an overfull node", "node a {}\n pod x {node: a, cpu: 9}\n pod p {cpu: 0}", {"p Fits"}},
        {"pod slots", "node a {pods: 1}\n pod x {node: a}\n pod p {}", {"too many pods"}},
        {"finished pods take nothing",
         "node a {}\n pod x {node: a, cpu: 4, status: {phase: Succeeded}}\n pod p {}",
         {"p Fits"}},
        {"an absent resource is 0", "node a {}\n pod p {wants: {x.io/fpga: 1}}", {"too little x.io/fpga"}},
        {"extended resources run out",
         "node a {has: {x.io/fpga: 1}}\n pod p {count: 2, wants: {x.io/fpga: 1}}",
         {"p1 Fits", "p2 Stuck"}},
        {"huge amounts do not wrap",
         "node a {}\n pod x {node: a, count: 3, memory: 7Ei}\n pod p {}",
         {"too little memory"}},
        {"host port",
         "node a {}\n pod x {node: a, port: 80}\n pod p {port: 80}\n pod q {port: 81}",
         {"a host port in use", "q Fits"}},
        {"ports on other addresses or protocols",
         "node a {}\n pod x {node: a, spec: {containers: [{ports: [{hostPort: 80, hostIP: 10.0.0.1}]}]}}\n"
         "pod p {spec: {containers: [{ports: [{hostPort: 80, hostIP: 10.0.0.2}]}]}}\n"
         "pod q {spec: {containers: [{ports: [{hostPort: 80, protocol: UDP}]}]}}\n"
         "pod r {spec: {containers: [{ports: [{hostPort: 80, hostIP: 0.0.0.0}]}]}}",
         {"p Fits", "q Fits", "r Stuck"}},
    };
    check_scenarios(cases, COUNT(cases));
}

TEST(taints_and_selectors) {
    static const struct scenario cases[] = {
        {"untolerated", TAINTED("NoSchedule") "pod p {}", {"taint k on 1 node"}},
        {"a preference is no obstacle", TAINTED("PreferNoSchedule") "pod p {}", {"p Fits"}},
        {"tolerations",
         TAINTED(
             "NoExecute") "pod p {spec: {tolerations: [{key: k, value: v}]}}\n pod q {spec: {tolerations: [{operator: Exists}]}}\n"
                          "pod r {spec: {tolerations: [{key: k, value: w}]}}\n"
                          "pod s {spec: {tolerations: [{key: k, operator: Exists, effect: NoSchedule}]}}",
         {"p Fits", "q Fits", "r Stuck", "s Stuck"}},
        {"cordon",
         "node a {spec: {unschedulable: true}}\n pod p {}\n pod q {spec: {tolerations: [{operator: Exists}]}}",
         {"a cordon", "q Fits"}},
        {"node selector", ZONES "pod p {spec: {nodeSelector: {zone: west}}}", {"p Fits: fits node b"}},
        {"terms are alternatives",
         ZONES "pod p {" NODE_TERMS(
             "{matchExpressions: [{key: no, operator: Exists}]}, {matchFields: [{key: metadata.name, operator: In, values: [b]}]}") "}",
         {"p Fits: fits node b"}},
        {"an empty term matches nothing", ZONES "pod p {" NODE_TERMS("{}") "}", {"p Stuck"}},
        {"Gt",
         "node a {labels: {n: '5'}}\n node b {labels: {n: '10'}}\n pod p {" NODE_TERMS(
             "{matchExpressions: [{key: n, operator: Gt, values: ['5']}]}") "}",
         {"fits node b"}},
    };
    check_scenarios(cases, COUNT(cases));
}

TEST(other_pods) {
    static const struct scenario cases[] = {
        {"affinity",
         ZONES "pod x {node: b, cpu: 0, memory: 0, labels: {app: db}}\n pod p {" AFFINITY(TERM("db", "zone") "}") "}",
         {"fits node b"}},
        {"affinity to nothing", ZONES "pod p {" AFFINITY(TERM("db", "zone") "}") "}", {"its pod affinity on 2 nodes"}},
        {"the first of a set is admitted, and the rest follow",
         ZONES "pod p {count: 5, labels: {app: db}, " AFFINITY(TERM("db", "zone") "}") "}",
         {"p1 Fits: fits node a", "p4 Fits: fits node a", "p5 Stuck"}},
        {"one pod must match all terms",
         ZONES "pod x {node: a, labels: {app: db}}\n pod y {node: a, labels: {app: mq}}\n pod p {" AFFINITY(
             TERM("db", "zone") "}, " TERM("mq", "zone") "}") "}",
         {"p Stuck"}},
        {"anti-affinity",
         ZONES "pod p {count: 3, labels: {app: w}, " ANTI(TERM("w", "zone") "}") "}",
         {"p2 Fits: fits node b", "p3 Stuck"}},
        {"another pod's",
         ZONES "pod x {node: a, " ANTI(TERM("w", "zone") "}") "}\n pod p {labels: {app: w}}",
         {"fits node b"}},
        {"no key, no anti-affinity",
         "node a {}\n pod p {count: 2, labels: {app: w}, " ANTI(TERM("w", "zone") "}") "}",
         {"p2 Fits"}},
        {"its own namespace only",
         ZONES "pod x {node: a, namespace: other, labels: {app: w}}\n pod p {" ANTI(TERM("w", "zone") "}") "}",
         {"fits node a"}},
        {"namespace selector",
         ZONES "Namespace other {metadata: {labels: {team: t}}}\n pod x {node: a, namespace: other, labels: {app: w}}\n"
               "pod p {" ANTI(TERM("w", "zone") ", namespaceSelector: {matchLabels: {team: t}}}") "}",
         {"fits node b"}},
        {"spread",
         ZONES "pod x {node: a, labels: {app: w}}\n pod p {labels: {app: w}, spec: {" SPREAD("") "}}",
         {"fits node b"}},
        {"a full zone holds the others back",
         ZONES "pod x {node: b, cpu: 4}\n pod p {count: 2, labels: {app: w}, spec: {" SPREAD("") "}}",
         {"p1 Fits", "its topology spread on 1 node"}},
        {"zones that it cannot select do not count",
         ZONES "pod p {count: 2, labels: {app: w}, spec: {nodeSelector: {zone: east}, " SPREAD("") "}}",
         {"p2 Fits"}},
        {"unless its policy says so",
         ZONES "pod p {count: 2, labels: {app: w}, spec: {nodeSelector: {zone: east}, " SPREAD(
             ", nodeAffinityPolicy: Ignore") "}}",
         {"p2 Stuck"}},
        {"minDomains",
         ZONES "pod p {count: 3, labels: {app: w}, spec: {" SPREAD(", minDomains: 3") "}}",
         {"p2 Fits", "p3 Stuck"}},
        {"matchLabelKeys",
         ZONES "pod x {node: a, labels: {app: w, v: old}}\n pod p {labels: {app: w, v: new}, spec: {" SPREAD(
             ", matchLabelKeys: [v]") "}}",
         {"fits node a"}},
        {"spread needs the key", "node a {}\n pod p {spec: {" SPREAD("") "}}", {"p Stuck"}},
    };
    check_scenarios(cases, COUNT(cases));
}

#define ONE_DISK_ATTACHED                                                                                                                                          \
    "node a {}\n CSINode a {spec: {drivers: [{name: ebs.csi.aws.com, allocatable: {count: 1}}]}}\n PersistentVolume v {spec: {awsElasticBlockStore: {}}}\n" CLAIM( \
        "c", "volumeName: v") "pod x {node: a, " CLAIMS("c") "}\n"

TEST(volumes_and_unknowns) {
    static const struct scenario cases[] = {
        {"a bound volume",
         ZONES CLAIM("c", "volumeName: v") "pod p {" CLAIMS(
             "c") "}\n PersistentVolume v {spec: {nodeAffinity: {required: "
                  "{nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [west]}]}]}}}}",
         {"fits node b"}},
        {"a zone label",
         "node a {}\n node b {labels: {topology.kubernetes.io/zone: z2}}\n" CLAIM("c", "volumeName: v") "pod p {" CLAIMS(
             "c") "}\n"
                  "PersistentVolume v {metadata: {labels: {topology.kubernetes.io/zone: z1__z2}}}",
         {"fits node b"}},
        {"attach limit",
         "node a {}\n CSINode a {spec: {drivers: [{name: disk, allocatable: {count: 1}}]}}\n PersistentVolume v {count: 2, spec: {csi: {driver: disk}}}\n" CLAIM(
             "c", "volumeName: v1")
             CLAIM("d", "volumeName: v2") "pod x {node: a, " CLAIMS("c") "}\n pod p {" CLAIMS("d") "}",
         {"too many volumes of disk"}},
        {"a claim that is yet to be provisioned counts too",
         ONE_DISK_ATTACHED
             CLAIM("d", "storageClassName: s") "StorageClass s {provisioner: ebs.csi.aws.com, volumeBindingMode: WaitForFirstConsumer}\n pod p {" CLAIMS(
                 "d") "}",
         {"too many volumes of ebs.csi.aws.com"}},
        {"a shared one counts once", ONE_DISK_ATTACHED "pod p {count: 2, " CLAIMS("c") "}", {"p1 Fits", "p2 Fits"}},
        {"no claim", "group g {}\n pod p {" CLAIMS("c") "}", {"g +0", "p Stuck: claim c does not exist"}},
        {"an unbound claim",
         "group g {}\n" CLAIM("c", "") "pod p {" CLAIMS("c") "}",
         {"g +0", "claim c has no volume"}},
        {"a claim that waits for its pod",
         ZONES CLAIM("c", "storageClassName: s") "pod p {" CLAIMS(
             "c") "}\n StorageClass s {volumeBindingMode: WaitForFirstConsumer, "
                  "allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [west]}]}]}",
         {"fits node b, apart from what is unknown: the provisioning of claim c"}},
        {"resource claims",
         "node a {}\n pod p {spec: {resourceClaims: [{name: gpu}]}}",
         {"unknown: its resource claims"}},
    };
    check_scenarios(cases, COUNT(cases));
}

static uint64_t seed;
static size_t roll(size_t sides) { return (seed = id_mix(seed, 1)) % sides; }

static void write_random_cluster(struct buf *text) {
    static const char *const rules[] = {"",
                                        "port: 80",
                                        "spec: {nodeSelector: {zone: z1}}",
                                        "spec: {" SPREAD("") "}",
                                        ANTI(TERM("w", NODE_HOSTNAME_LABEL) "}"),
                                        AFFINITY(TERM("db", "zone") "}")};
    for (int i = 0; i < 150; i++)
        buf_printf(text, "node n%d {cpu: %zu, memory: %zuGi, pods: %zu, labels: {zone: z%zu}}\n", i, 1 + roll(4),
                   1 + roll(4), 1 + roll(5), roll(3));
    for (int i = 0; i < 60; i++)
        buf_printf(text, "pod p%d {cpu: %zu, memory: %zuGi, labels: {app: %s}, %s}\n", i, roll(4), roll(4),
                   roll(2) ? "w" : "db", rules[roll(COUNT(rules))]);
}

static bool fits_somewhere(struct sim *sim, struct sim_pod *pod, size_t first) {
    for (size_t node = first; node < sim->nodes.len; node++)
        if (!sim->nodes.items[node].withdrawn && !fit_check(sim, pod, node).what) return true;
    return false;
}

/* The index behind sim_find must agree with trying every node, through any history of changes and undos. */
static void check_random_history(struct fixture *fixture) {
    const struct cluster_snapshot *snapshot = &fixture->snapshot;
    struct sim *sim = sim_new(&fixture->arena, snapshot);
    sim_pod_list pods = {0};
    VEC_EACH (pod, &snapshot->pods) *VEC_PUSH(&fixture->arena, &pods) = sim_declare(sim, *pod);
    for (size_t i = 0; i < 100; i++) sim_add_node(sim, snapshot->nodes.items[i], NULL, true);
    size_t mark = sim_mark(sim);
    for (int step = 0; step < 3000; step++) {
        size_t action = roll(40), node = roll(sim->nodes.len), first = roll(8) ? 0 : node;
        if (action == 0) sim_undo(sim, mark);
        if (action >= 1 && action <= 8) mark = sim_mark(sim);
        if (action == 1 && !sim->nodes.items[node].withdrawn) sim_withdraw(sim, node);
        if (action == 9) sim_add_node(sim, snapshot->nodes.items[roll(snapshot->nodes.len)], NULL, true);
        struct sim_pod *pod = pods.items[roll(pods.len)];
        size_t found = search_find_node(sim, pod, first);
        assert_int_equal(found != NO_NODE, fits_somewhere(sim, pod, first));
        if (found == NO_NODE) continue;
        assert_true(found >= first && !sim->nodes.items[found].withdrawn && !fit_check(sim, pod, found).what);
        if (roll(3) == 0) sim_place(sim, pod, found);
    }
}

TEST(search_agrees_with_trying_every_node) {
    for (uint64_t round = 0; round < 12; round++) {
        seed = round;
        struct buf text = {0};
        write_random_cluster(&text);
        struct fixture fixture = {0};
        fixture_load(&fixture, buf_text(&text));
        check_random_history(&fixture);
        fixture_release(&fixture);
        buf_release(&text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(resources_and_ports), cmocka_unit_test(taints_and_selectors),
                                       cmocka_unit_test(other_pods), cmocka_unit_test(volumes_and_unknowns),
                                       cmocka_unit_test(search_agrees_with_trying_every_node)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
