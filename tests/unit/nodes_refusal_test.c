/* Pods that seem to fit, and that the scheduler keeps refusing. */
#include "expect.h"
#include "nodes/timers_json.h"
#include "nodes_fixture.h"

#define BUSY_NODE "node a {group: g}\n pod x {node: a, cpu: 2}\n"
#define REFUSED                                                                                                        \
    "status: {conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: 'A plugin says no. preemption: none'}]}"
#define POD "pod p {" REFUSED "}\n"
/* Created at 60 s. */
#define TRIAL_NODE "node t {group: g, age: -60, changed: -60}\n"

/* Each pass is a new process's, which knows only what was published. A trial is noted as the engine does. */
static const char *pass(struct fixture *fixture, int64_t seconds, const char *cluster) {
    struct buf text = {0};
    timers_encode(&fixture->timers, "", &text);
    timers_release(&fixture->timers);
    fixture_load(fixture, cluster);
    timers_decode(&fixture->arena, &fixture->timers, arena_take(&fixture->arena, &text));
    const char *plan = fixture_plan(fixture, seconds * TIME_SECOND);
    VEC_EACH (group, &fixture->plan->groups)
        if (group->trial) timers_note_trial(&fixture->timers, group->trial, FIXTURE_NOW + seconds * TIME_SECOND);
    return plan;
}

static void buy_a_trial(struct fixture *fixture) {
    check_plan("at first", pass(fixture, 0, "group g {}\n" BUSY_NODE POD), "p Fits");
    check_plan("nearly", pass(fixture, 29, "group g {}\n" BUSY_NODE POD), "g +0");
    const char *plan = pass(fixture, 30, "group g {}\n" BUSY_NODE POD);
    check_plan("believed", plan, "g +1");
    check_plan("and said", plan, "p ScaleUp: seems to fit, but the scheduler keeps refusing it (A plugin says no.);");
    check_plan("once", pass(fixture, 40, "group g {size: 2}\n" BUSY_NODE POD), "g +0 ready 1 upcoming 1");
    check_plan("the scheduler gets its time", pass(fixture, 70, "group g {}\n" BUSY_NODE TRIAL_NODE POD), "p Fits");
}

TEST(a_trial_that_fails_is_not_repeated_for_an_hour) {
    struct fixture fixture = {0};
    buy_a_trial(&fixture);
    const char *plan = pass(&fixture, 90, "group g {}\n" BUSY_NODE TRIAL_NODE POD);
    check_plan("given up", plan, "p Stuck: seems to fit");
    check_plan("its node may go", plan, "t Unneeded");
    expect_contains(packing_plan_problem(&fixture.arena, &fixture.snapshot, fixture.plan, FIXTURE_NOW),
                    "the scheduler refuses");
    for (int64_t seconds = 1000; seconds <= 3700; seconds += 100)
        check_plan("after it went", pass(&fixture, seconds, "group g {}\n" BUSY_NODE POD), "g +0");
    check_plan("an hour later", pass(&fixture, 3800, "group g {}\n" BUSY_NODE POD), "g +1");
    fixture_release(&fixture);
}

TEST(nor_for_a_pod_that_replaces_it) {
    struct fixture fixture = {0};
    buy_a_trial(&fixture);
    const char *cluster = "group g {}\n" BUSY_NODE TRIAL_NODE "pod other {node: t, cpu: 2}\n pod q {" REFUSED "}";
    pass(&fixture, 100, cluster);
    check_plan("given up", pass(&fixture, 130, cluster), "q Stuck");
    fixture_release(&fixture);
}

TEST(a_trial_that_helps_is_followed_by_another) {
    struct fixture fixture = {0};
    buy_a_trial(&fixture);
    check_plan("one more", pass(&fixture, 90, "group g {}\n" BUSY_NODE TRIAL_NODE POD "pod q {node: t}"), "g +1");
    fixture_release(&fixture);
}

TEST(what_buys_one_node_or_none) {
    static const struct {
        const char *name, *before, *after, *expected;
    } cases[] = {
        {.name = "many pods buy one node",
         .before = "group g {}\n node a {group: g, cpu: 64}\n pod x {node: a}\n pod p {count: 9, cpu: 7}",
         .expected = "g +1"},
        {.name = "an empty node shows that another is useless",
         .before = "group g {}\n node a {group: g}\n" POD,
         .expected = "p Stuck"},
        {.name = "a scheduler that is behind is not refusing",
         .before = "group g {}\n" BUSY_NODE POD "pod n {status: {conditions: []}}",
         .expected = "p Fits"},
        {.name = "a queue that moves is not refused",
         .before = "group g {}\n" BUSY_NODE POD,
         .after = "group g {}\n" BUSY_NODE "pod q {}",
         .expected = "q Fits"},
        {.name = "room that has only just appeared",
         .before = "group g {max: 1}\n" BUSY_NODE POD "pod y {node: a, cpu: 2}",
         .after = "group g {}\n" BUSY_NODE POD,
         .expected = "p Fits"},
        {.name = "a group at its maximum",
         .before = "group g {max: 1}\n" BUSY_NODE POD,
         .expected = "no group can grow for it"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fixture fixture = {0};
        pass(&fixture, 0, cases[i].before);
        check_plan(cases[i].name, pass(&fixture, 60, text_or(cases[i].after, cases[i].before)), cases[i].expected);
        fixture_release(&fixture);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_trial_that_fails_is_not_repeated_for_an_hour),
                                       cmocka_unit_test(nor_for_a_pod_that_replaces_it),
                                       cmocka_unit_test(a_trial_that_helps_is_followed_by_another),
                                       cmocka_unit_test(what_buys_one_node_or_none)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
