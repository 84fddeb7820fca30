#include "fixtures.h"

#include "model/sizing/constraints.h"

TEST(an_oom_kill_is_cleared_by_the_figure_that_the_settings_give) {
    static const struct {
        const char *flags;
        int64_t level, want;
    } cases[] = {
        {"", GIB, 1229 * MIB},
        {"", 256 * MIB, 356 * MIB},
        {"oom-bump-up-ratio=2", GIB, 2 * GIB},
    };
    const struct recommendation low = {.amounts[ESTIMATE_TARGET][RESOURCE_MEMORY] = 100 * MIB};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct container container = {.requests = {AMOUNT_UNSET, cases[i].level},
                                      .limits = {AMOUNT_UNSET, cases[i].level}};
        struct size_goal goal =
            constraints_goal(&low, container_policy_for(NULL, "app"), cases[i].level, fixture_settings(cases[i].flags));
        struct sizing_facts facts = {.containers = {.items = &container, .len = 1}, .goals = &goal, .threshold = 0.1};
        assert_int_equal(sizing_decide(&fixtures, &facts).containers.items[0].requests[RESOURCE_MEMORY], cases[i].want);
    }
}

static const struct record *node_with(const char *allocatable, const char *taint) {
    return fixture_record(sizeof(struct node), node_decode, NULL,
                          arena_printf(&fixtures,
                                       "{'spec':{'taints':[%s]},'status':{'allocatable':{'memory':'8Gi',%s}}}", taint,
                                       allocatable));
}

TEST(only_the_nodes_that_could_run_the_pod_bound_its_size) {
    const struct record *nodes[] = {
        node_with("'cpu':'64'", ""),
        node_with("'cpu':'32','example.com/gpu':'1'", "{'key':'reserved','effect':'NoSchedule'}"),
        node_with("'cpu':'4','example.com/gpu':'1'", "{'key':'node.kubernetes.io/not-ready','effect':'NoSchedule'}"),
    };
    const struct constraints constraints = {.records[CONSTRAINT_NODES] = {.items = nodes, .len = COUNT(nodes)}};
    const struct json *template =
        fixture_json("{'spec':{'containers':[{'resources':{'requests':{'cpu':'8','example.com/gpu':'1'}}}]}}");
    struct placement placement = placement_decode(&fixtures, json_get(template, "spec"));
    struct sizing_facts facts = {0};
    constraints_nodes(&constraints, &placement, pod_resources_requests(&fixtures, template), false, &facts, &fixtures);
    assert_int_equal(facts.node_count, 1);
    assert_int_equal(facts.nodes[0].allocatable[RESOURCE_CPU], 4000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_oom_kill_is_cleared_by_the_figure_that_the_settings_give),
        cmocka_unit_test(only_the_nodes_that_could_run_the_pod_bound_its_size),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
