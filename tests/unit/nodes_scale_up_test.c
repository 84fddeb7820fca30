#include "expect.h"
#include "nodes/timers_json.h"
#include "nodes_fixture.h"

#define CAPACITY "capacity." CLUSTER_AUTOSCALER_PREFIX
#define TERM(key) "{labelSelector: {matchLabels: {app: w}}, topologyKey: " key
#define DAEMON_SET(spec)                                                                                                           \
    "DaemonSet d {metadata: {namespace: default}, spec: {template: {spec: {containers: [{resources: {requests: {cpu: 1}}}], " spec \
    "}}}}\n"
#define PRIORITIES(text) "ConfigMap cluster-autoscaler-priority-expander {data: {priorities: '" text "'}}\n"
#define TWO_SIZES "group big {cpu: 16, memory: 64Gi}\n group small {cpu: 2, memory: 8Gi}\n"

TEST(how_many_nodes) {
    static const struct scenario cases[] = {
        {"from zero",
         "group g {}\n pod p {count: 9}",
         {"g +3", "for 9 pending pods", "p9 ScaleUp: group g grows from 0 to 3"}},
        {"largest first", "group g {}\n pod a {count: 2}\n pod b {count: 2, cpu: 3}", {"g +2"}},
        {"less what DaemonSets take", "group g {}\n" DAEMON_SET("") "pod p {count: 4}", {"g +2"}},
        {"also on a node that they have yet to reach",
         "group g {}\n node a {group: g, age: 5}\n" DAEMON_SET("") "pod p {count: 4}",
         {"g +1"}},
        {"a DaemonSet for other nodes", "group g {}\n" DAEMON_SET("nodeSelector: {a: b}") "pod p {count: 4}", {"g +1"}},
        {"a real node beats the description",
         "group g {}\n node a {group: g, cpu: 2}\n pod x {node: a, cpu: 2}\n pod p {count: 4}",
         {"g +2"}},
        {"with its DaemonSet pods",
         "group g {cpu: none}\n node a {group: g}\n pod x {node: a, cpu: 2}\n pod d {node: a, cpu: 2, owner: DaemonSet}\n pod p {count: 4}",
         {"g +2"}},
        {"without its passing taints",
         "group g {}\n node a {group: g, spec: {taints: [{key: node.kubernetes.io/disk-pressure, effect: NoSchedule}]}}\n pod p {}",
         {"g +1"}},
        {"or those that the settings name",
         "set status-taint busy\n group g {}\n node a {group: g, spec: {taints: [{key: busy, effect: NoSchedule}]}}\n pod p {}",
         {"g +1"}},
        {"nothing to go by",
         "group g {cpu: none}\n pod p {}",
         {"g +0", "p Stuck: g: no node to copy, and no capacity annotations"}},
        {"too large for any", "group g {}\n pod p {cpu: 5}", {"g +0", "p Stuck: g: too little cpu"}},
        {"one each by anti-affinity",
         "group g {}\n pod p {count: 3, labels: {app: w}, spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [" TERM(
             NODE_HOSTNAME_LABEL) "}]}}}}",
         {"g +3"}},
        {"one each by host port", "group g {}\n pod p {count: 3, port: 80}", {"g +3"}},
        {"a zone each",
         "group e {annotations: {" CAPACITY "labels: zone=e}}\n group w {annotations: {" CAPACITY
         "labels: zone=w}}\n pod p {count: 4, labels: {app: w}, "
         "spec: {topologySpreadConstraints: [" TERM(
             "zone") ", maxSkew: 1, minDomains: 2, whenUnsatisfiable: DoNotSchedule}]}}",
         {"e +1", "w +1", "!Stuck"}},
        {"taints and GPUs",
         "group g {}\n group gpu {annotations: {" CAPACITY "taints: 'gpu:NoSchedule', " CAPACITY
         "gpu-count: 1}}\n pod p {}\n"
         "pod q {count: 2, wants: {nvidia.com/gpu: 1}, spec: {tolerations: [{key: gpu}]}}",
         {"\ng +1", "gpu +2"}},
        {"below the minimum", "group g {min: 2}", {"g +0"}},
        {"and told to mind it",
         "set enforce-node-group-min-size true\n group g {min: 2}",
         {"g +2", "to reach its minimum"}},
    };
    check_scenarios(cases, COUNT(cases));
}

TEST(nothing_is_bought_twice) {
    static const struct scenario cases[] = {
        {"size with no machine yet",
         "group g {size: 2}\n pod p {count: 8}",
         {"g +0 ready 0 upcoming 2", "p8 AwaitingNode"}},
        {"only the rest", "group g {}\n machine m {group: g, age: 5}\n pod p {count: 5}", {"g +1 ready 0 upcoming 1"}},
        {"mixed sizes pack as they were estimated",
         "group g {size: 2}\n pod a {count: 2}\n pod b {count: 2, cpu: 3}",
         {"g +0"}},
        {"a node that is starting",
         "group g {}\n node a {group: g, age: 30, unready: true}\n pod p {}",
         {"g +0", "a Starting"}},
        {"or has a startup taint",
         "group g {}\n node a {group: g, age: 30, spec: {taints: [{key: startup-taint." CLUSTER_AUTOSCALER_PREFIX
         "x, effect: NoSchedule}]}}\n pod p {}",
         {"g +0"}},
        {"or one that the settings name",
         "set startup-taint mesh\n group g {}\n node a {group: g, age: 30, spec: {taints: [{key: mesh, effect: NoSchedule}]}}\n pod p {}",
         {"g +0", "p AwaitingNode"}},
        {"or lacks its GPU so far",
         "group g {annotations: {" CAPACITY
         "gpu-count: 1}}\n node a {group: g, age: 30}\n pod p {wants: {nvidia.com/gpu: 1}}",
         {"g +0", "p AwaitingNode"}},
        {"a broken node is not on its way",
         "group g {}\n node a {group: g, unready: true, changed: 60}\n pod p {}",
         {"g +1"}},
        {"nor is one being drained",
         "group g {}\n node a {group: g, spec: {taints: [{key: " NODE_REMOVAL_TAINT
         ", effect: NoSchedule}]}}\n pod p {}",
         {"g +1 ready 0 upcoming 0"}},
    };
    check_scenarios(cases, COUNT(cases));
}

TEST(pods_that_do_not_count) {
    static const struct scenario cases[] = {
        {"gated", "group g {}\n pod p {spec: {schedulingGates: [{name: x}]}}", {"g +0"}},
        {"not tried yet", "group g {}\n pod p {status: {conditions: []}}", {"g +0"}},
        {"deleted", "group g {}\n pod p {meta: {deletionTimestamp: '2027-01-01T00:00:00Z'}}", {"g +0"}},
        {"expendable", "group g {}\n pod p {spec: {priority: -11}}", {"g +0", "p Ignored"}},
        {"at the cutoff", "group g {}\n pod p {spec: {priority: -10}}", {"g +1"}},
        {"of a DaemonSet", "group g {}\n pod p {owner: DaemonSet}", {"g +0", "p Ignored"}},
        {"preempting",
         "group g {}\n node a {}\n pod x {node: a, cpu: 4}\n pod p {status: {nominatedNodeName: a}}",
         {"g +0", "preempting"}},
        {"a new burst", "group g {}\n pod p {age: 1}", {"g +0", "p Deferred"}},
        {"its oldest is old enough", "group g {}\n pod p {age: 2}\n pod q {age: 0}", {"q ScaleUp"}},
        {"delayed by the setting",
         "set new-pod-scale-up-delay 1m\n group g {}\n pod p {age: 59, annotations: {" CLUSTER_AUTOSCALER_PREFIX
         "pod-scale-up-delay: 1s}}",
         {"g +0"}},
        {"delayed by itself",
         "group g {}\n pod p {age: 59, annotations: {" CLUSTER_AUTOSCALER_PREFIX "pod-scale-up-delay: 1m}}",
         {"scale-up delay of 1m"}},
    };
    check_scenarios(cases, COUNT(cases));
}

TEST(expanders) {
    static const struct scenario cases[] = {
        {"least waste", TWO_SIZES "pod p {count: 3}", {"big +0", "small +2"}},
        {"most pods", "set expander most-pods\n" TWO_SIZES "pod p {count: 3}\n pod q {cpu: 3}", {"big +1", "small +0"}},
        {"a chain", "set expander most-pods,least-waste\n" TWO_SIZES "pod p {count: 3}", {"small +2"}},
        {"least nodes", "set expander least-nodes\n" TWO_SIZES "pod p {count: 3}", {"big +1"}},
        {"priority",
         "set expander priority\n" PRIORITIES("{10: [\".*\"], 50: [b.g$]}") TWO_SIZES "pod p {}",
         {"big +1", "small +0"}},
        {"an unlisted group comes last",
         "set expander priority\n" PRIORITIES("{-5: [small]}") TWO_SIZES "pod p {}\n pod q {cpu: 16}",
         {"small +1", "big +1"}},
        {"a bad pattern",
         "set expander priority,least-waste\n" PRIORITIES("{50: [big, \"(\"]}") TWO_SIZES "pod p {}",
         {"small +1", "\"(\" is not a POSIX"}},
        {"a pattern that would explode", PRIORITIES("{1: [\"((a{200}){200}){200}\"]}") TWO_SIZES, {"256 repeats"}},
        {"twins take turns",
         "group a {}\n group b {}\n node n {group: a}\n pod x {node: n, cpu: 4}\n pod p {}",
         {"b +1"}},
        {"the rest goes to the next",
         "group a {max: 1}\n group b {cpu: 8, memory: 128Gi}\n pod p {count: 12}",
         {"a +1", "b +1"}},
    };
    check_scenarios(cases, COUNT(cases));
}

TEST(limits_and_health) {
    static const struct scenario cases[] = {
        {"maximum", "group g {max: 2}\n pod p {count: 9}", {"g +2", "p9 Stuck: g: at its maximum size"}},
        {"nodes in all",
         "set max-nodes-total 3\n node a {cpu: 0}\n group g {size: 1}\n pod p {count: 20}",
         {"g +1", "at max-nodes-total"}},
        {"cores", "set cores-total 0:11\n group g {}\n pod p {count: 20}", {"g +2", "at cores-total"}},
        {"memory", "set memory-total 0:48\n group g {}\n pod p {count: 20}", {"g +3", "at memory-total"}},
        {"at once", "set max-nodes-per-scaleup 2\n group g {}\n pod p {count: 20}", {"g +2"}},
        {"three unready nodes are tolerated", "node n {count: 3, unready: true}\n group g {}\n pod p {}", {"g +1"}},
        {"four of eight are not",
         "node n {count: 4, unready: true}\n node r {count: 4, cpu: 0}\n group g {}\n pod p {}",
         {"g +0", "4 of 8 nodes are unready"}},
        {"four of nine are",
         "node n {count: 4, unready: true}\n node r {count: 5, cpu: 0}\n group g {}\n pod p {}",
         {"g +1"}},
        {"an unhealthy group",
         "node n {count: 4, unready: true, changed: 9, group: g}\n node r {count: 9, cpu: 0}\n group g {}\n pod p {}",
         {"g +0", "unhealthy"}},
        {"another autoscaler", "rival Karpenter\n group g {}\n pod p {}", {"g +0", "Karpenter is active"}},
    };
    check_scenarios(cases, COUNT(cases));
}

TEST(failed_scale_ups) {
    static const struct scenario cases[] = {
        {"just in time", "group g {}\n machine m {group: g, age: 899}\n pod p {}", {"p AwaitingNode", "!abandon"}},
        {"too late",
         "group g {}\n group h {}\n machine m {group: g, age: 900}\n pod p {}",
         {"not ready within 15m", "abandon m", "backing off for 5m", "h +1"}},
        {"the group's own time",
         "group g {annotations: {cluster.x-k8s.io/autoscaling-options-maxnodeprovisiontime: 1m}}\n machine m {group: g, age: 60}",
         {"abandon m"}},
        {"failed",
         "group g {}\n machine m {group: g, age: 1, status: {failureMessage: quota}}",
         {"a machine failed", "abandon m"}},
        {"not below the minimum", "group g {min: 1}\n machine m {count: 2, group: g}", {"abandon m1", "!abandon m2"}},
        {"never one that had a node",
         "group g {}\n machine m {group: g, status: {nodeRef: {name: elsewhere}}}",
         {"!abandon"}},
        {"a node that never became ready",
         "group g {}\n node a {group: g, age: 900, changed: 900, unready: true}",
         {"g failed", "!abandon"}},
    };
    check_scenarios(cases, COUNT(cases));
}

TEST(size_without_machines_is_given_back) {
    struct fixture fixture = {0};
    fixture_load(&fixture, "group g {min: 1, size: 3}\n pod p {}");
    check_plan("at first", fixture_plan(&fixture, 0), "upcoming 3");
    check_plan("nearly", fixture_plan(&fixture, 15 * TIME_MINUTE - 1), "!gives back");
    check_plan("then", fixture_plan(&fixture, 15 * TIME_MINUTE), "no machine was created within 15m\ng gives back 2");
    check_plan("one failure only", fixture_plan(&fixture, 16 * TIME_MINUTE), "backing off for 4m");
    fixture_release(&fixture);
}

TEST(backoff_doubles_and_is_forgotten) {
    static const struct {
        int64_t at, length;
    } failures[] = {{1, 5}, {2, 5}, {7, 10}, {17, 20}, {37, 30}, {67, 30}, {247, 30}, {428, 5}};
    struct fixture fixture = {0};
    fixture_load(&fixture, "");
    struct group_backoff backoff = {0};
    for (size_t i = 0; i < COUNT(failures); i++) {
        group_backoff_fail(&backoff, fixture.settings, failures[i].at * TIME_MINUTE);
        assert_int_equal(backoff.until, (failures[i].at + failures[i].length) * TIME_MINUTE);
    }
    fixture_release(&fixture);
}

TEST(backoff_survives_new_bounds_and_a_new_leader) {
    struct fixture fixture = {0};
    fixture_load(&fixture, "group g {}\n machine m {group: g}");
    check_plan("failure", fixture_plan(&fixture, 0), "backing off for 5m");
    fixture_load(&fixture, "set nodes 0:3:g\n group g {}\n pod p {}");
    check_plan("new bounds", fixture_plan(&fixture, TIME_MINUTE), "backing off for 4m");
    struct buf text = {0};
    timers_encode(&fixture.timers, "n1", &text);
    timers_release(&fixture.timers);
    assert_string_equal(timers_decode(&fixture.arena, &fixture.timers, buf_text(&text)), "n1");
    check_plan("new leader", fixture_plan(&fixture, 2 * TIME_MINUTE), "backing off for 3m");
    check_plan("over", fixture_plan(&fixture, 5 * TIME_MINUTE), "g +1");
    buf_release(&text);
    fixture_release(&fixture);
}

TEST(what_a_real_node_allocated_is_remembered_at_zero) {
    struct fixture fixture = {0};
    fixture_load(&fixture, "group g {}\n node a {group: g, cpu: 3900m}");
    fixture_plan(&fixture, 0);
    fixture_load(&fixture, "group g {}\n pod p {cpu: 4}");
    check_plan("same type", fixture_plan(&fixture, 0), "g: too little cpu");
    fixture_load(&fixture, "group g {cpu: 8}\n pod p {cpu: 4}");
    check_plan("larger type", fixture_plan(&fixture, 0), "g +1");
    fixture_release(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(how_many_nodes),
                                       cmocka_unit_test(nothing_is_bought_twice),
                                       cmocka_unit_test(pods_that_do_not_count),
                                       cmocka_unit_test(expanders),
                                       cmocka_unit_test(limits_and_health),
                                       cmocka_unit_test(failed_scale_ups),
                                       cmocka_unit_test(size_without_machines_is_given_back),
                                       cmocka_unit_test(backoff_doubles_and_is_forgotten),
                                       cmocka_unit_test(backoff_survives_new_bounds_and_a_new_leader),
                                       cmocka_unit_test(what_a_real_node_allocated_is_remembered_at_zero)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
