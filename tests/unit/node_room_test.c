#include "fixtures.h"

#include "model/sizing/node_room.h"

static const struct record *node_with(const char *name, const char *allocatable, const char *taint) {
    return fixture_record(
        sizeof(struct node), node_decode, NULL,
        arena_printf(
            &fixtures,
            "{'metadata':{'name':'%s','labels':{'name':'%s'}},'spec':{'taints':[%s]},'status':{'allocatable':{%s}}}",
            name, name, taint, allocatable));
}

static struct pod_demand demand_of(int64_t cpu, const char *spec) {
    const struct json *template = fixture_json(arena_printf(&fixtures, "{'spec':{%s}}", spec));
    struct pod_demand demand = {.placement = placement_decode(&fixtures, json_get(template, "spec")),
                                .node_name = json_text(template, "spec.nodeName"),
                                .requests = pod_resources_requests(&fixtures, template),
                                .key = spec};
    demand.requests.of[RESOURCE_CPU] = cpu;
    return demand;
}

static int64_t cpu_for(struct node_room *room, const struct pod_demand *pod) {
    struct sizing_facts facts = {0};
    node_room_for_pod(room, pod, &facts);
    assert_int_equal(facts.node_count, 1);
    return facts.nodes[0].allocatable[RESOURCE_CPU];
}

static int64_t cpu_for_daemon(const struct node_room *room, const struct pod_demand *daemon) {
    struct node_size most;
    assert_true(node_room_for_daemon(room, daemon, &most));
    return most.allocatable[RESOURCE_CPU];
}

TEST(only_the_nodes_that_could_run_the_pod_bound_its_size) {
    const struct record *nodes[] = {
        node_with("a", "'cpu':'64','memory':'8Gi'", ""),
        node_with("b", "'cpu':'32','memory':'8Gi','example.com/gpu':'1'", "{'key':'reserved','effect':'NoSchedule'}"),
        node_with("c", "'cpu':'4','memory':'8Gi','example.com/gpu':'1'",
                  "{'key':'node.kubernetes.io/not-ready','effect':'NoSchedule'}"),
    };
    struct node_room room;
    node_room_open(&room, &(struct snapshot){.items = nodes, .len = COUNT(nodes)});
    struct pod_demand pod = demand_of(8000, "'containers':[{'resources':{'requests':{'example.com/gpu':'1'}}}]");
    assert_int_equal(cpu_for(&room, &pod), 4000);
    node_room_close(&room);
}

TEST(nodes_of_different_shapes_are_all_offered) {
    const struct record *nodes[] = {
        node_with("a", "'cpu':'2','memory':'2Gi'", ""), node_with("b", "'cpu':'8','memory':'2Gi'", ""),
        node_with("c", "'cpu':'2','memory':'8Gi'", ""), node_with("d", "'cpu':'8','memory':'2Gi'", "")};
    struct node_room room;
    node_room_open(&room, &(struct snapshot){.items = nodes, .len = COUNT(nodes)});
    struct pod_demand pod = demand_of(1, "");
    struct sizing_facts facts = {0};
    node_room_for_pod(&room, &pod, &facts);
    assert_int_equal(facts.node_count, 2);
    assert_int_equal(facts.nodes[0].allocatable[RESOURCE_CPU], 8000);
    assert_int_equal(facts.nodes[1].allocatable[RESOURCE_MEMORY], 8 * GIB);
    node_room_close(&room);
}

TEST(daemons_and_pods_leave_each_other_room) {
    const struct record *nodes[] = {node_with("a", "'cpu':'4','memory':'8Gi'", ""),
                                    node_with("b", "'cpu':'8','memory':'8Gi'", "")};
    struct node_room room;
    node_room_open(&room, &(struct snapshot){.items = nodes, .len = COUNT(nodes)});
    struct pod_demand everywhere = demand_of(1000, ""), on_b = demand_of(500, "'nodeSelector':{'name':'b'}");
    struct pod_demand pod = demand_of(5000, "");
    node_room_add_daemon(&room, &everywhere);
    node_room_add_daemon(&room, &on_b);
    node_room_add_static_pod(&room, "b", (int64_t[]){250, 0});
    assert_int_equal(cpu_for(&room, &pod), 6250);

    assert_int_equal(cpu_for_daemon(&room, &everywhere), 4000);
    node_room_keep_for(&room, &pod);
    assert_int_equal(cpu_for_daemon(&room, &everywhere), 2250);
    node_room_add_running_pod(&room, "a", (int64_t[]){3900, 0});
    assert_int_equal(cpu_for_daemon(&room, &everywhere), 1100);
    node_room_resize_daemon(&room, &everywhere, (int64_t[]){1100, 0});
    assert_int_equal(cpu_for_daemon(&room, &on_b), 1650);

    node_room_resize_daemon(&room, &on_b, (int64_t[]){100, 0});
    assert_int_equal(cpu_for(&room, &pod), 6550);
    assert_false(node_room_awaits_daemons(&room, &pod, (int64_t[]){6150, 0}));
    assert_true(node_room_awaits_daemons(&room, &pod, (int64_t[]){6151, 0}));
    node_room_close(&room);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_nodes_that_could_run_the_pod_bound_its_size),
        cmocka_unit_test(nodes_of_different_shapes_are_all_offered),
        cmocka_unit_test(daemons_and_pods_leave_each_other_room),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
