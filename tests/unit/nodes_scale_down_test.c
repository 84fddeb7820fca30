#include "expect.h"
#include "nodes_fixture.h"

#define AT_ONCE "set scale-down-unneeded-time 0s\n"
/* Node a can go to the roomy node outside the group. */
#define PAIR AT_ONCE "group g {}\n node a {group: g}\n node roomy {cpu: 64, memory: 256Gi}\n"
#define SAFE(value) "annotations: {" CLUSTER_AUTOSCALER_PREFIX "safe-to-evict: '" value "'}"
#define UNREADY_UNDER(policy, healthy)                                                                                 \
    "PodDisruptionBudget b {metadata: {namespace: default}, spec: {selector: {}" policy                                \
    "}, status: {desiredHealthy: 2, currentHealthy: " healthy "}}\n pod p {node: a, status: {phase: Running}}"
#define BUDGET(name, namespace, allowed)                                                                                       \
    "PodDisruptionBudget " name                                                                                                \
    " {metadata: {namespace: " namespace "}, spec: {selector: {matchLabels: {app: w}}}, status: {disruptionsAllowed: " allowed \
                                         "}}\n"
#define DRAINING "annotations: {" NODE_REMOVAL_ANNOTATION ": x}"
#define GOES                                                                                                           \
    { "a Removable" }

TEST(utilization) {
    static const struct scenario cases[] = {
        {"at the threshold", PAIR "pod p {node: a, cpu: 2}", GOES},
        {"just over", PAIR "pod p {node: a, cpu: 2001m}", {"a Needed: cpu is 50% requested"}},
        {"by memory", PAIR "pod p {node: a, memory: 12Gi}", {"a Needed: memory is 75%"}},
        {"DaemonSets count", PAIR "pod d {node: a, cpu: 3, owner: DaemonSet}", {"a Needed"}},
        {"unless ignored", "set ignore-daemonsets-utilization true\n" PAIR "pod d {node: a, cpu: 3, owner: DaemonSet}",
         GOES},
        {"in the whole as well",
         "set ignore-daemonsets-utilization true\n" PAIR "pod d {node: a, cpu: 3, owner: DaemonSet}\n pod p {node: a}",
         {"cpu is 100%"}},
        {"only GPUs count",
         PAIR "node b {group: g, has: {nvidia.com/gpu: 2}}\n pod p {node: b, cpu: 4}",
         {"b Removable"}},
        {"the group's own threshold",
         AT_ONCE
         "group g {annotations: {cluster.x-k8s.io/autoscaling-options-scaledownutilizationthreshold: 0.1}}\n node a {group: g}\n pod p {node: a}",
         {"threshold of 10%"}},
    };
    check_scenarios(cases, COUNT(cases));
}

TEST(drain_rules) {
    static const struct scenario cases[] = {
        {"no controller", PAIR "pod p {node: a, owner: none}", {"a Held: pod default/p has no controller"}},
        {"but safe", PAIR "pod p {node: a, owner: none, " SAFE("true") "}", GOES},
        {"not safe", PAIR "pod p {node: a, " SAFE("false") "}", {"safe-to-evict=false"}},
        {"static",
         PAIR "pod p {node: a, owner: none, annotations: {kubernetes.io/config.mirror: x}}",
         {"a Removable", "0 pods to move"}},
        {"finished", PAIR "pod p {node: a, owner: none, status: {phase: Failed}}", GOES},
        {"its controller is gone",
         PAIR "pod p {node: a, meta: {ownerReferences: [{apiVersion: batch/v1, kind: Job, uid: x, controller: true}]}}",
         {"has lost its Job"}},
        {"too few replicas", "set min-replica-count 4\n" PAIR "pod p {node: a}", {"min-replica-count"}},
        {"a custom controller", PAIR "pod p {node: a, owner: Workflow}", {"belongs to a Workflow"}},
        {"allowed", "set skip-nodes-with-custom-controller-pods false\n" PAIR "pod p {node: a, owner: Workflow}", GOES},
        {"a young system pod", PAIR "pod p {node: a, namespace: kube-system, age: 3600}", {"is a system pod"}},
        {"an old one", PAIR "pod p {node: a, namespace: kube-system, age: 3601}", GOES},
        {"one with a budget",
         PAIR BUDGET("b", "kube-system", "1") "pod p {node: a, namespace: kube-system, age: 5, labels: {app: w}}",
         GOES},
        {"local storage", PAIR "pod p {node: a, spec: {volumes: [{name: tmp, emptyDir: {}}]}}", {"local volume tmp"}},
        {"in memory", PAIR "pod p {node: a, spec: {volumes: [{name: tmp, emptyDir: {medium: Memory}}]}}", GOES},
        {"declared expendable",
         PAIR "pod p {node: a, annotations: {" CLUSTER_AUTOSCALER_PREFIX
              "safe-to-evict-local-volumes: 'x,tmp'}, spec: {volumes: [{name: tmp, hostPath: {path: /}}]}}",
         GOES},
        {"a long shutdown",
         PAIR "pod p {node: a, spec: {terminationGracePeriodSeconds: 601}}",
         {"a Held", "more than max-graceful-termination-sec"}},
        {"one that gets its time", PAIR "pod p {node: a, spec: {terminationGracePeriodSeconds: 600}}", GOES},
        {"one that may be cut short",
         "set max-graceful-termination-sec 600\n" PAIR "pod p {node: a, spec: {terminationGracePeriodSeconds: 601}}",
         GOES},
        {"a spent budget",
         PAIR BUDGET("b", "default", "0") "pod p {node: a, labels: {app: w}, " SAFE("true") "}",
         {"budget b, which allows no disruption"}},
        {"another namespace's", PAIR BUDGET("b", "other", "0") "pod p {node: a, labels: {app: w}}", GOES},
        {"a pod that has not started needs no allowance",
         PAIR BUDGET("b", "default", "0") "pod p {node: a, labels: {app: w}, status: {phase: Pending}}", GOES},
        {"nor does an unready one, under AlwaysAllow",
         PAIR UNREADY_UNDER(", unhealthyPodEvictionPolicy: AlwaysAllow", "0"), GOES},
        {"or while its budget is met", PAIR UNREADY_UNDER("", "2"), GOES},
        {"but otherwise it does", PAIR UNREADY_UNDER("", "1"), {"allows no disruption"}},
        {"a budget with a set of values",
         PAIR
         "PodDisruptionBudget b {metadata: {namespace: default}, spec: {selector: {matchExpressions: [{key: app, operator: In, values: [v, w, w]}]}}}\n pod p {node: a, labels: {app: w}}",
         {"budget b, which allows no disruption"}},
        {"or with a key alone",
         PAIR
         "PodDisruptionBudget b {metadata: {namespace: default}, spec: {selector: {matchExpressions: [{key: app, operator: Exists}]}}}\n pod p {node: a, labels: {app: w}}",
         {"budget b, which allows no disruption"}},
        {"a freeze", "set freeze true\n" PAIR "machine m {group: g}", {"!abandon", "!Removable"}},
        {"says so", "set freeze true\n" PAIR, {"a Unneeded", "the controller is frozen"}},
        {"and lets groups grow", "set freeze true\n group g {}\n pod p {}", {"g +1"}},
        {"two budgets",
         PAIR BUDGET("b", "default", "1") BUDGET("c", "default", "1") "pod p {node: a, labels: {app: w}}",
         {"under both"}},
        {"an unknown constraint",
         PAIR "pod p {node: a, " SAFE("true") ", spec: {schedulerName: gang}}",
         {"a Held", "unknown: the rules of scheduler gang"}},
        {"a claim that is gone",
         PAIR "pod p {node: a, spec: {volumes: [{persistentVolumeClaim: {claimName: c}}]}}",
         {"claim c does not exist"}},
        {"an expendable pod needs no room", PAIR "pod p {node: a, spec: {priority: -11, nodeSelector: {a: b}}}", GOES},
    };
    check_scenarios(cases, COUNT(cases));
}

TEST(the_simulation_is_cumulative) {
    static const struct scenario cases[] = {
        {"room is used once",
         AT_ONCE
         "group g {}\n node n {count: 2, group: g}\n node r {cpu: 2}\n pod p {node: n1, cpu: 2, spec: {nodeSelector: {" NODE_HOSTNAME_LABEL
         ": r}}}\n"
         "pod q {node: n2, cpu: 2, spec: {nodeSelector: {" NODE_HOSTNAME_LABEL ": r}}}",
         {"n2 Removable", "n1 Held: pod default/p fits no other node (too little cpu on 1 node)"}},
        {"two nodes do not count on each other",
         AT_ONCE "group g {}\n node n {count: 2, group: g}\n pod p {node: n1, cpu: 2}\n pod q {node: n2}",
         {"n2 Removable", "n1 Held: pod default/q is to move here"}},
        {"a budget is spent once",
         PAIR "node b {group: g}\n" BUDGET("pdb", "default",
                                           "1") "pod p {node: a, labels: {app: w}}\n pod q {node: b, labels: {app: w}}",
         {"b Removable", "no further disruption"}},
        {"a failed trial gives its room back",
         AT_ONCE
         "group g {}\n node n {count: 2, group: g, pods: 2}\n node r {pods: 1}\n pod p {count: 2, node: n2, cpu: 100m}\n pod q {node: n1}\n pod d {node: n1, owner: DaemonSet}",
         {"n2 Held", "n1 Removable"}},
        {"a pending pod has first claim",
         AT_ONCE "group g {}\n node a {group: g}\n pod p {}",
         {"a Held: pod default/p is about to start here"}},
        {"so have the pods of a drain",
         AT_ONCE "group g {}\n node a {group: g}\n node b {group: g, " DRAINING "}\n pod p {node: b}",
         {"a Held", "b Leaving: draining, with 1 pod left"}},
        {"a drain that its budget holds up",
         BUDGET("b", "default", "0") "group g {}\n node a {}\n node b {group: g, " DRAINING
                                     "}\n pod p {node: b, labels: {app: w}}",
         {"1 pod left; pod default/p is under budget b, which allows no disruption"}},
        {"a drain that has lost its room",
         "group g {}\n node b {group: g, " DRAINING "}\n pod p {node: b}",
         {"(no room)"}},
        {"no moving to a node on its way",
         AT_ONCE "group g {}\n group h {size: 1}\n node a {group: g}\n pod p {node: a}",
         {"a Held"}},
        {"or to an unready one",
         AT_ONCE "group g {}\n node a {group: g}\n node b {unready: true}\n pod p {node: a}",
         {"a Held"}},
        {"a pod does not repel itself",
         AT_ONCE
         "group g {}\n node a {group: g, labels: {zone: z}}\n node b {labels: {zone: z}}\n pod p {node: a, labels: {app: w}, spec: {affinity: {podAntiAffinity: "
         "{requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: w}}, topologyKey: zone}]}}}}",
         GOES},
    };
    check_scenarios(cases, COUNT(cases));
}

TEST(what_else_keeps_a_node) {
    static const struct scenario cases[] = {
        {"the minimum",
         AT_ONCE "group g {min: 2}\n node n {count: 3, group: g}",
         {"n3 Removable", "n2 Held: its group needs it for its minimum of 2"}},
        {"less the drains under way",
         AT_ONCE "group g {min: 1}\n node a {group: g}\n node b {group: g, " DRAINING "}",
         {"a Held"}},
        {"no way back from zero",
         AT_ONCE "group g {cpu: none}\n node n {count: 2, group: g}",
         {"n2 Removable", "n1 Held: it is the last"}},
        {"least cores", "set cores-total 65:100\n" PAIR, {"minimum in cores-total"}},
        {"the leader", PAIR "node leader {group: g}", {"leader Held: the controller runs on it"}},
        {"its annotation",
         PAIR "node b {group: g, annotations: {" CLUSTER_AUTOSCALER_PREFIX "scale-down-disabled: 'true'}}",
         {"b Held"}},
        {"the setting", "set scale-down-enabled false\n" PAIR, {"a Held"}},
        {"another's mark",
         PAIR "machine m {group: g, annotations: {cluster.x-k8s.io/delete-machine: ''}}",
         {"a Held: Machine m of its group already carries", "!abandon"}},
        {"a change of size",
         AT_ONCE "group g {size: 2}\n node a {group: g}",
         {"a Unneeded", "its group is changing size"}},
        {"a scale-up", PAIR "group h {cpu: 128}\n pod p {cpu: 100}", {"a scale-up is starting"}},
        {"one drain at a time",
         PAIR "node b {group: g}\n node c {group: g}\n pod p {node: a}\n pod q {node: b}",
         {"c Removable", "b Removable", "waiting for other removals"}},
        {"so many removals",
         "set max-scale-down-parallelism 1\n" PAIR "node b {group: g}",
         {"b Removable", "a Unneeded"}},
    };
    check_scenarios(cases, COUNT(cases));
}

TEST(timers_and_cool_downs) {
    struct fixture fixture = {0};
    fixture_load(&fixture, "group g {}\n node a {group: g}\n node u {group: g, unready: true, changed: 5}");
    check_plan("starts", fixture_plan(&fixture, 0),
               "a Unneeded: unneeded for 0s, with cpu at 0% and 0 pods to move; goes in 10m");
    fixture_load(&fixture,
                 "set nodes 0:5:g\n group g {}\n node a {group: g}\n node u {group: g, unready: true, changed: 5}");
    check_plan("a millisecond early", fixture_plan(&fixture, 10 * TIME_MINUTE - 1), "a Unneeded");
    check_plan("across new bounds", fixture_plan(&fixture, 10 * TIME_MINUTE), "a Removable");
    check_plan("unready takes longer", fixture_plan(&fixture, 10 * TIME_MINUTE), "u Unneeded: unready for 10m");
    fixture.timers.last_add = FIXTURE_NOW + 10 * TIME_MINUTE;
    check_plan("after a scale-up", fixture_plan(&fixture, 11 * TIME_MINUTE), "cooling down for 9m after a scale-up");
    check_plan("the timer ran on", fixture_plan(&fixture, 20 * TIME_MINUTE), "u Removable: unready for 20m");
    fixture.timers.last_failure = FIXTURE_NOW + 20 * TIME_MINUTE;
    check_plan("after a failure", fixture_plan(&fixture, 21 * TIME_MINUTE),
               "cooling down for 2m after a failed removal");

    fixture_load(&fixture, "group g {}\n node a {group: g}\n pod p {node: a, cpu: 3}");
    check_plan("busy", fixture_plan(&fixture, 30 * TIME_MINUTE), "a Needed");
    fixture_load(&fixture, "group g {}\n node a {group: g}");
    check_plan("starts over", fixture_plan(&fixture, 31 * TIME_MINUTE), "goes in 10m");
    timers_shift(&fixture.timers, TIME_HOUR);
    check_plan("a step of the clock", fixture_plan(&fixture, TIME_HOUR + 32 * TIME_MINUTE), "goes in 9m");
    fixture_release(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(utilization), cmocka_unit_test(drain_rules), cmocka_unit_test(the_simulation_is_cumulative),
        cmocka_unit_test(what_else_keeps_a_node), cmocka_unit_test(timers_and_cool_downs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
