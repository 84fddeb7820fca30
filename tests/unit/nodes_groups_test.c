#include "expect.h"
#include "model/packing/size_resets.h"
#include "nodes/timers_json.h"
#include "nodes_fixture.h"
#include "settings/node_groups.h"

#define CAPACITY "capacity." CLUSTER_AUTOSCALER_PREFIX
#define AT_ONCE "set scale-down-unneeded-time 0s\n"
#define MANAGED                                                                                                             \
    "metadata: {namespace: capi, annotations: {cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: '5', " CAPACITY \
    "cpu: '4', " CAPACITY "memory: 16Gi}}"
#define SET_OF_D(name, revision, replicas)                                                                             \
    "MachineSet " name                                                                                                 \
    " {metadata: {namespace: capi, ownerReferences: [{kind: MachineDeployment, name: d}], annotations: "               \
    "{machinedeployment.clusters.x-k8s.io/revision: '" revision "'}}, spec: {replicas: " replicas "}}\n"
#define DEPLOYMENT AT_ONCE "MachineDeployment d {" MANAGED ", spec: {replicas: 1}}\n node a {group: s}\n"
#define MACHINE(owner, id)                                                                                             \
    "Machine m {metadata: {namespace: capi, ownerReferences: [" owner "]}, spec: {providerID: '" id "'}}\n"
#define PAUSED "conditions: [{type: Paused, status: 'True'}]"
#define IN_G "{kind: MachineSet, name: g}"
#define POOL                                                                                                           \
    AT_ONCE "MachinePool pool {" MANAGED                                                                               \
            ", spec: {replicas: 1, providerIDList: ['aws:///i-1']}}\n node a {spec: {providerID: 'aws:///z/i-1'}}\n"

TEST(which_objects_are_groups) {
    static const struct scenario cases[] = {
        {"no maximum", "MachineSet g {metadata: {namespace: capi}, spec: {replicas: 1}}", {"!g +"}},
        {"a maximum of 0 is shown, and left alone",
         AT_ONCE "group g {max: 0, memory: bad}\n node a {group: g}\n pod p {cpu: 5}",
         {"g +0", "a Unmanaged: its group is skipped: its maximum is 0", "p Stuck", "!problem"}},
        {"a bad one is skipped alone",
         "group g {max: lots}\n group h {}\n pod p {}",
         {"h +1", "problem: group MachineSet/capi/g is skipped", "max-size is \"lots\""}},
        {"crossed bounds", "group g {min: 3, max: 2}", {"(2) is below its min-size (3)"}},
        {"negative", "group g {min: -1}", {"min-size is \"-1\""}},
        {"bad capacity", "group g {memory: 16GB}\n pod p {}", {"g +0", "memory is \"16GB\", not a quantity"}},
        {"bad taints", "group g {annotations: {" CAPACITY "taints: 'a=b:Never'}}", {"not KEY=VALUE:EFFECT"}},
        {"bad option",
         "group g {annotations: {cluster.x-k8s.io/autoscaling-options-scaledownunneededtime: '10'}}",
         {"not a duration"}},
        {"its nodes are left alone",
         AT_ONCE "group g {min: x}\n node a {group: g}",
         {"a Unmanaged: its group is skipped"}},
        {"paused", "group g {annotations: {cluster.x-k8s.io/paused: ''}}\n pod p {}", {"g +0", "!problem"}},
        {"paused by its Cluster",
         AT_ONCE
         "Cluster c {metadata: {namespace: capi}, spec: {paused: true}}\n group g {spec: {clusterName: c}}\n node a {group: g}",
         {"a Unmanaged: its group is skipped: it is paused", "!problem"}},
        {"by its condition",
         "MachineSet g {" MANAGED ", spec: {replicas: 0}, status: {" PAUSED "}}\n pod p {}",
         {"g +0", "it is paused"}},
        {"which v1beta1 keeps apart",
         "MachineSet g {" MANAGED ", spec: {replicas: 0}, status: {v1beta2: {" PAUSED "}}}\n pod p {}",
         {"g +0", "it is paused"}},
        {"blank and incomplete annotations",
         "group g {annotations: {" CAPACITY "gpu-count: '', " CAPACITY "maxPods: ' ', " CAPACITY
         "taints: dedicated, " CAPACITY
         "labels: 'a=b,c', cluster.x-k8s.io/autoscaling-options-scaledownunneededtime: ''}}\n pod p {spec: {nodeSelector: {a: b}}}",
         {"g +1", "!problem"}},
        {"GPUs that are claimed, not requested",
         "group g {annotations: {" CAPACITY "gpu-count: 2, " CAPACITY
         "dra-driver: gpu.example.com}}\n node a {group: g, age: 90, labels: {cluster-api/accelerator: x}}",
         {"g +0 ready 1", "!Starting"}},
        {"a failure as v1beta2 reports it",
         "group g {}\n machine m {group: g, age: 1, status: {phase: Provisioning, deprecated: {v1beta1: {failureReason: CreateError}}}}",
         {"a machine failed", "abandon m"}},
        {"the list beats annotations",
         "set nodes 0:1:g\n group g {max: lots}\n pod p {count: 9}",
         {"g +1", "!problem"}},
        {"and leaves the others",
         "set nodes 0:0:capi/g\n group g {}\n group h {}",
         {"g +0 ready 0 upcoming 0: its maximum is 0", "h +0", "!problem"}},
        {"settings beats --nodes",
         "set nodes 0:1:g\n set settings {nodeGroups: [{name: MachineSet/capi/g, minSize: 0, maxSize: 2}]}\n group g {}\n pod p {count: 20}",
         {"g +2"}},
        {"a kind in any case", "set nodes 0:1:machineset/capi/g\n group g {}\n pod p {count: 9}", {"g +1", "!problem"}},
        {"a misspelt name", "set nodes 0:1:wrokers\n group workers {}", {"did you mean workers?"}},
        {"an ambiguous one",
         "set nodes 0:1:g\n group g {max: 0}\n group g {max: 0, meta: {namespace: other}}",
         {"could be MachineSet/capi/g or MachineSet/other/g", "its maximum is 0"}},
        {"a filter",
         "set node-group-auto-discovery clusterapi:clusterName=x,tier=a\n group g {labels: {tier: a}, spec: {clusterName: x}}\n group h {spec: {clusterName: x}}",
         {"g +0", "!h +"}},
        {"another cluster's",
         "group g {}\n node a {group: g}\n group h {spec: {clusterName: other}}",
         {"g +0", "!h +"}},
        {"no telling whose",
         "group g {}\n group h {spec: {clusterName: other}}\n pod p {}",
         {"g +0", "h +0", "may belong to another cluster"}},
        {"labels that reach the node",
         "group g {spec: {template: {metadata: {labels: {node-role.kubernetes.io/w: '', private: x}}}}}\n"
         "pod p {spec: {nodeSelector: {node-role.kubernetes.io/w: '', kubernetes.io/arch: amd64}}}\n pod q {spec: {nodeSelector: {private: x}}}",
         {"p ScaleUp", "q Stuck"}},
    };
    check_scenarios(cases, COUNT(cases));
}

TEST(machines_and_their_nodes) {
    static const struct scenario cases[] = {
        {"through a deployment",
         DEPLOYMENT SET_OF_D("old", "1", "0") SET_OF_D("s", "2", "1"),
         {"d +0 ready 1", "a Removable"}},
        {"in a rollout",
         DEPLOYMENT SET_OF_D("s", "1", "1") SET_OF_D("new", "2", "0"),
         {"a Held: its group is in a rollout"}},
        {"by the end of the ID",
         "group g {size: 1}\n" MACHINE(IN_G, "aws:///i-1") "node a {spec: {providerID: 'aws:///zone/i-1'}}",
         {"g +0 ready 1"}},
        {"by all of it in a scale set",
         "group g {size: 1}\n" MACHINE(
             IN_G,
             "azure:///virtualMachineScaleSets/x/0") "node a {spec: {providerID: 'azure:///virtualMachineScaleSets/y/0'}}",
         {"a Unmanaged"}},
        {"by annotations",
         "group g {size: 1}\n" MACHINE(
             IN_G, "") "node a {annotations: {cluster.x-k8s.io/machine: m, cluster.x-k8s.io/cluster-namespace: capi}}",
         {"g +0 ready 1"}},
        {"a namesake in another cluster",
         "group g {size: 1}\n node a {spec: {providerID: 'x:///2'}}\n Machine m {metadata: {namespace: capi, ownerReferences: [" IN_G
         "]}, spec: {providerID: 'x:///1'}, status: {nodeRef: {name: a}}}",
         {"a Unmanaged"}},
        {"a pool without Machines grows only", POOL, {"pool +0 ready 1", "a Held: its MachinePool has no Machine"}},
        {"a pool with them", POOL MACHINE("{kind: MachinePool, name: pool}", "aws:///i-1"), {"a Removable"}},
    };
    check_scenarios(cases, COUNT(cases));
}

/* Each pass is a new leader's, and finds the group at zero again. */
static const char *after_a_reset(struct fixture *fixture, int64_t later) {
    struct buf text = {0};
    timers_encode(&fixture->timers, "", &text);
    timers_release(&fixture->timers);
    fixture_load(fixture, "group g {}\n pod p {}");
    timers_decode(&fixture->arena, &fixture->timers, arena_take(&fixture->arena, &text));
    fixture->snapshot.groups.items[0].manager = "gitops";
    size_resets_detect(&fixture->arena, &fixture->timers, &fixture->snapshot, FIXTURE_NOW + later);
    return fixture_plan(fixture, later);
}

TEST(resets_are_counted_across_leaders) {
    struct fixture fixture = {0};
    for (int64_t restores = 0; restores <= SCALE_MAX_RESTORES; restores++) {
        check_plan("written", after_a_reset(&fixture, restores * TIME_MINUTE), "g +1");
        size_resets_note_write(&fixture.timers, "MachineSet/capi/g", 1, FIXTURE_NOW + restores * TIME_MINUTE);
    }
    check_plan("given up", after_a_reset(&fixture, 4 * TIME_MINUTE), "g is skipped: gitops keeps resetting");
    check_plan("still", after_a_reset(&fixture, 11 * TIME_MINUTE - 1), "g +0");
    check_plan("ten minutes after the first restore", after_a_reset(&fixture, 11 * TIME_MINUTE), "g +1");
    fixture_release(&fixture);
}

TEST(what_needs_attention) {
    static const struct {
        const char *cluster, *problem;
    } cases[] = {
        {"group g {}\n group off {max: 0}\n pod p {}", "none"},
        {"group g {min: x}", "g is skipped"},
        {"group g {}\n machine m {group: g, age: 1, status: {phase: Failed}}", "g is backing off"},
        {"group g {}\n pod p {cpu: 5}", "no group can grow"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fixture fixture = {0};
        fixture_load(&fixture, cases[i].cluster);
        fixture_plan(&fixture, 0);
        expect_contains(
            text_or(packing_plan_problem(&fixture.arena, &fixture.snapshot, fixture.plan, FIXTURE_NOW), "none"),
            cases[i].problem);
        fixture_release(&fixture);
    }
}

#define CLEAN "{\"nodeGroups\":[{\"name\":\"a\",\"minSize\":0,\"maxSize\":3}]}"
TEST(group_lists) {
    static const struct {
        const char *text, *result;
    } cases[] = {
        {CLEAN, CLEAN},
        {"\xef\xbb\xbf{\r\n\t\"nodeGroups\": [{\"maxSize\": 3, \"name\": \" a\", \"minSize\": \"0\"}]\r\n}\r\n", CLEAN},
        {"# ours\nnodeGroups:\n- name: a\n  minSize: 0\n  maxSize: 3\n", CLEAN},
        {"{\"nodeGroups\":[]}", "{\"nodeGroups\":[]}"},
        {"{}", "nodeGroups is missing"},
        {"[]", "expected an object"},
        {"// ours\n" CLEAN, "line 1: begin a comment with #"},
        {"{\"nodeGroups\":[", "line "},
        {"{\"nodegroups\":[]}", "unknown field \"nodegroups\"; did you mean nodeGroups?"},
        {"nodeGroups: a", "not a list"},
        {"nodeGroups: [{name: a, minSize: 0, maxSize: 1, colour: red}]", "nodeGroups[0]: unknown field \"colour\""},
        {"nodeGroups: [{name: a, minSize: 0}]", "maxSize is missing"},
        {"nodeGroups: [{name: '', minSize: 0, maxSize: 1}]", "the name is empty"},
        {"nodeGroups: [{name: a, minSize: 0.5, maxSize: 1}]", "not a whole number"},
        {"nodeGroups: [{name: a, minSize: -1, maxSize: 1}]", "negative"},
        {"nodeGroups: [{name: a, minSize: 0, maxSize: 9999999999}]", "is above"},
        {"nodeGroups: [{name: a, minSize: 0, maxSize: 1}, {name: b, minSize: 3, maxSize: 2}]",
         "nodeGroups[1]: maxSize 2 is below minSize 3"},
        {"nodeGroups: [{name: a, minSize: 0, maxSize: 1}, {name: a, minSize: 0, maxSize: 2}]", "listed twice"},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct error err;
        group_bounds_list list = {0};
        bool ok = node_group_list_parse(&arena, cases[i].text, &list, &err);
        expect_contains(ok ? node_group_list_text(&arena, &list) : err.message, cases[i].result);
    }
    arena_release(&arena);
}

TEST(list_edits) {
    static const struct {
        const char *edit, *result;
    } cases[] = {
        {"1:2:a", "[{\"name\":\"a\",\"minSize\":1,\"maxSize\":2}]"},
        {"1:2:capi/b.c", "3},{\"name\":\"capi/b.c\",\"minSize\":1,\"maxSize\":2}]"},
        {"1:2:machinepool/capi/b", "\"name\":\"machinepool/capi/b\""},
        {"1:2:a,b", "has a comma"},
        {"1:2:a,0:3:b", "has a comma"},
        {"1:2:machinedeployment/x", "has a kind but no namespace; write x alone"},
        {"1:2:machinesets.cluster.x-k8s.io/x", "has a kind but no namespace"},
        {"1:2:Deployment/capi/x", "no group can be called"},
        {"1:2:MachineSet/a/b/c", "no group can be called"},
        {"1:2:capi/", "no group can be called"},
        {"1:2:Workers", "in lower case"},
        {"1:2:a b", "no group can be called"},
        {"1:2:b:c", "no group can be called"},
        {"a-", "[]"},
        {"b-", "b is not on the list"},
        {"a:1:2", "is not MIN:MAX:NAME"},
        {"1:2", "is not MIN:MAX:NAME"},
        {"3:2:a", "below minSize"},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct error err;
        group_bounds_list list = {0};
        assert_true(node_group_list_parse(&arena, CLEAN, &list, &err));
        const char *edit = cases[i].edit;
        bool ok = node_group_list_edit(&arena, &list, &(text_list){&edit, 1}, &err);
        expect_contains(ok ? node_group_list_text(&arena, &list) : err.message, cases[i].result);
    }
    arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(which_objects_are_groups),
                                       cmocka_unit_test(machines_and_their_nodes),
                                       cmocka_unit_test(group_lists),
                                       cmocka_unit_test(list_edits),
                                       cmocka_unit_test(resets_are_counted_across_leaders),
                                       cmocka_unit_test(what_needs_attention)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
