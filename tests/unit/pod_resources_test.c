#include "objects/pod_resources.h"

#include "expect.h"
#include "kube/cache.h"
#include "objects/node.h"
#include "json/yaml.h"

#define CPU(amount) "resources: {requests: {cpu: " amount "}}"
#define CPU_LIMIT(amount) "resources: {limits: {cpu: " amount "}}"
#define SIDECAR "{restartPolicy: Always, " CPU("100m") "}"
#define INIT "{" CPU("500m") "}"
#define APP "containers: [{" CPU("300m") "}]"

static struct arena arena;

static const struct json *parse(const char *text) {
    struct error err;
    const struct json *json = yaml_parse(&arena, str_of(text), &err);
    assert_non_null(json);
    return json;
}

TEST(sizing_and_packing_count_a_pod_alike) {
    static const struct {
        const char *pod;
        int64_t request, limit;
    } cases[] = {
        {"spec: {initContainers: [" SIDECAR ", " INIT "], " APP ", overhead: {cpu: 50m}}", 650, 0},
        {"spec: {initContainers: [" INIT ", " SIDECAR "], " APP "}", 500, 0},
        {"spec: {containers: [{" CPU_LIMIT("2") "}], overhead: {cpu: 50m}}", 2050, 2050},
        {"spec: {containers: [{resources: {requests: {cpu: 0}, limits: {cpu: 2}}}]}", 0, 2000},
        {"spec: {" CPU("2") ", " APP ", overhead: {cpu: 50m}}", 2050, 0},
        {"spec: {" CPU_LIMIT("2") ", " APP "}", 300, 2000},
        {"spec: {" CPU_LIMIT("2") ", containers: [{name: a}]}", 2000, 2000},
        {"spec: {resources: {requests: {memory: 1Gi}}, " APP "}", 300, 0},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct json *pod = parse(cases[i].pod), *spec = json_get(pod, "spec");
        struct containers containers = containers_decode(&arena, spec);
        containers = pod_resources_admitted(&arena, &containers, (struct size_range[RESOURCE_COUNT]){0});
        struct pod_extras extras = pod_resources_extras(&arena, spec);
        struct sizes total = pod_resources_total(&containers, &extras);
        expect_row(cases[i].pod, total.requests[RESOURCE_CPU] == cases[i].request);
        expect_row(cases[i].pod, total.limits[RESOURCE_CPU] == cases[i].limit);
        expect_row(cases[i].pod, pod_resources_requests(&arena, pod).of[RESOURCE_CPU] == cases[i].request);
    }
    arena_release(&arena);
}

#define RESIZING(wanted, more)                                                                                         \
    "{spec: {containers: [{name: a, " CPU(wanted) "}]}, status: {containerStatuses: [{name: a, " CPU("2") "}], " more  \
                                                                                                          "}}"
TEST(a_resize_counts_at_its_larger_size) {
    static const struct {
        const char *pod;
        int64_t request;
    } cases[] = {
        {RESIZING("1", ""), 2000},
        {RESIZING("3", ""), 3000},
        {RESIZING("3", "conditions: [{type: PodResizePending, reason: Infeasible}]"), 2000},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        expect_row(cases[i].pod,
                   pod_resources_requests(&arena, parse(cases[i].pod)).of[RESOURCE_CPU] == cases[i].request);
    arena_release(&arena);
}

#define NODE(taint, more) "{spec: {taints: [" taint "]}, status: {allocatable: {cpu: 4, memory: 8Gi, " more "}}}"
#define TAINT(key) "{key: " key ", effect: NoSchedule}"
#define GPU_POD "spec: {containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]}"
TEST(which_nodes_could_run_a_pod) {
    static const struct {
        const char *name, *node, *pod;
        bool could;
    } cases[] = {
        {"an exact fit", NODE("", ""), "spec: {containers: [{" CPU("4") "}]}", true},
        {"overhead", NODE("", ""), "spec: {containers: [{" CPU("4") "}], overhead: {cpu: 1m}}", false},
        {"a GPU", NODE("", "nvidia.com/gpu: 1"), GPU_POD, true},
        {"no GPU", NODE("", ""), GPU_POD, false},
        {"a lasting taint", NODE(TAINT("dedicated"), ""), "spec: {" APP "}", false},
        {"a startup taint", NODE(TAINT("node.cilium.io/agent-not-ready"), ""), "spec: {" APP "}", true},
        {"a selector", NODE("", ""), "spec: {nodeSelector: {pool: a}, " APP "}", false},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct json *pod = parse(cases[i].pod);
        const struct node *node = record_decode_whole(&arena, &node_source, parse(cases[i].node));
        struct placement placement = placement_decode(&arena, json_get(pod, "spec"));
        struct resource_list requests = pod_resources_requests(&arena, pod);
        expect_row(cases[i].name, node_could_run(node, &placement, &requests) == cases[i].could);
    }
    arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sizing_and_packing_count_a_pod_alike),
                                       cmocka_unit_test(a_resize_counts_at_its_larger_size),
                                       cmocka_unit_test(which_nodes_could_run_a_pod)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
