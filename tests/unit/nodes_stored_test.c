/* What the first release stored in clusters. Every later release must read it, so these samples never change. */
#include "expect.h"
#include "nodes/capi/provider.h"
#include "nodes/timers_json.h"
#include "nodes_fixture.h"

static const char published_timers[] =
    "{\"lastAdd\":1799999700000,\"lastRemoval\":1799990000000,\"lastFailure\":1799980000000,"
    "\"groups\":{\"MachineSet/capi/g\":{\"backoffUntil\":1800000240000,\"backoffLength\":300000,"
    "\"failed\":1799999940000,\"newestFailure\":1799999000000,\"shortSince\":1799999900000,"
    "\"cpu\":{\"described\":4000,\"allocatable\":3900},\"memory\":{\"described\":17179869184,"
    "\"allocatable\":16106127360},\"resets\":{\"size\":1,\"last\":1799999800000,\"manager\":\"gitops\","
    "\"restores\":[0,0,1799999700000]}}},\"unneededSince\":{\"a\":1799999760000},\"leaderNode\":\"n1\"}";

TEST(published_timers_are_read_whole) {
    struct fixture fixture = {0};
    fixture_load(&fixture, "group g {}\n node a {group: g}");
    assert_string_equal(timers_decode(&fixture.arena, &fixture.timers, published_timers), "n1");
    struct buf again = {0};
    timers_encode(&fixture.timers, "n1", &again);
    assert_string_equal(buf_text(&again), published_timers);
    const char *plan = fixture_plan(&fixture, 0);
    check_plan("back-off", plan, "backing off for 4m");
    check_plan("unneeded", plan, "a Unneeded: unneeded for 4m");
    buf_release(&again);
    fixture_release(&fixture);
}

TEST(the_marks_of_a_removal_are_recognised) {
    struct fixture fixture = {0};
    fixture_load(&fixture,
                 "group g {annotations: {kubectl-autoscale.dev/removal-cancelled: '2027-01-15T07:50:00.000000Z'}}\n"
                 "node a {annotations: {kubectl-autoscale.dev/removing: MachineSet/capi/g/m, "
                 "kubectl-autoscale.dev/cordoned: 'true'}, spec: {unschedulable: true, "
                 "taints: [{key: ToBeDeletedByClusterAutoscaler, value: '1799999990', effect: NoSchedule}]}}\n"
                 "machine m {group: g, annotations: {cluster.x-k8s.io/delete-machine: kubectl-autoscale}, "
                 "status: {nodeRef: {name: a}}}");
    check_plan("ours", fixture_plan(&fixture, 0), "a Leaving: draining");
    const struct node_group *group = fixture.snapshot.groups.items;
    assert_true(group->machines.items->marked_by_us);
    assert_string_equal(group->machines.items->node->removal,
                        provider_machine_id(&fixture.arena, group, group->machines.items));
    assert_string_equal(NODE_CORDON_ANNOTATION, "kubectl-autoscale.dev/cordoned");
    fixture_release(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(published_timers_are_read_whole),
                                       cmocka_unit_test(the_marks_of_a_removal_are_recognised)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
