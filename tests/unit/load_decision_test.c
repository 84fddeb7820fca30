/* Whole stories, second by second, through the gap filler, the KPA and the rules for zero. */
#include <math.h>

#include "expect.h"
#include "model/replicas/load_decision.h"
#include "usual_rules.h"

#define FAILING NAN

struct world {
    struct load_decision_state state;
    struct load_observation seen;
    struct load_decision last;
    int64_t now, room, surge; /* at most `room` pods become ready, and `surge` more are in a rollout */
    int64_t least, most;      /* during the last call of live */
};

static void begin(struct world *world, const struct load_rules *rules, int64_t pods, int64_t ready) {
    *world = (struct world){.seen = {pods, ready, .route_age = -1}, .now = TIME_HOUR, .room = INT32_MAX};
    load_decision_init(&world->state, rules, &world->seen, world->now);
}

/* A reading and a tick every two seconds. Pods are ready by the next. */
static int64_t live(struct world *world, int64_t seconds, double load) {
    world->least = world->most = world->seen.current;
    for (int64_t end = world->now + seconds * TIME_SECOND; world->now < end; world->now += TICK_SECONDS * TIME_SECOND) {
        isnan(load) ? load_decision_fail(&world->state) : load_decision_accept(&world->state, load, world->now);
        world->last = load_decision_tick(&world->state, &world->seen, world->now);
        world->seen.current = world->last.replicas;
        world->seen.ready = MIN(world->seen.current, world->room) + world->surge;
        world->seen.connected = false;
        world->least = MIN(world->least, world->seen.current);
        world->most = MAX(world->most, world->seen.current);
    }
    return world->seen.current;
}

static void end(struct world *world) { load_decision_release(&world->state); }

TEST(a_reading_every_other_second_is_not_halved) {
    struct world world;
    begin(&world, &usual, 5, 5);
    assert_int_equal(live(&world, 200, 50), 5);
    assert_true(world.last.answer.stable == 50 && world.last.answer.panic == 50);
    end(&world);
}

TEST(failures_hold_and_then_block_shrinking_for_a_window) {
    struct world world;
    begin(&world, &usual, 5, 5);
    live(&world, 100, 50);
    assert_int_equal(live(&world, 600, FAILING), 5);
    assert_int_equal(world.last.limit, LIMIT_NO_DATA);
    assert_int_equal(live(&world, 60, 10), 5);
    assert_int_equal(world.last.limit, LIMIT_SHORT_HISTORY);
    assert_int_equal(live(&world, 2, 10), 2);
    end(&world);
}

TEST(growth_resumes_with_the_first_good_reading) {
    struct world world;
    begin(&world, &usual, 1, 1);
    live(&world, 10, FAILING);
    assert_int_equal(live(&world, 2, 80), 8);
    end(&world);
}

TEST(the_fallback_raises_even_from_zero_and_never_lowers) {
    struct load_rules rules = usual;
    rules.fallback = 3;
    struct world world;
    begin(&world, &rules, 0, 0);
    assert_int_equal(live(&world, 4, FAILING), 0);
    assert_int_equal(live(&world, 2, FAILING), 3);
    assert_int_equal(world.last.limit, LIMIT_FALLBACK);
    assert_int_equal(live(&world, 60, 70), 7);
    assert_int_equal(live(&world, 60, FAILING), 7);
    end(&world);
}

TEST(a_restart_shrinks_nothing_for_a_window_even_with_no_pod_ready) {
    struct world world;
    begin(&world, &usual, 9, 0);
    assert_int_equal(live(&world, 60, 10), 9);
    assert_int_equal(live(&world, 10, 10), 1);
    end(&world);
}

TEST(a_process_that_stood_still_has_no_history) {
    struct world world;
    begin(&world, &usual, 4, 4);
    live(&world, 100, 40);
    world.now += TIME_HOUR;
    assert_int_equal(live(&world, 56, 0), 4);
    end(&world);
}

TEST(the_end_of_a_panic_keeps_unready_pods_until_the_progress_deadline) {
    struct world world;
    begin(&world, &usual, 2, 2);
    world.room = 2;
    assert_int_equal(live(&world, 10, 200), 20);
    assert_int_equal(live(&world, 600, 20), 20);
    assert_false(world.last.answer.panicking);
    assert_int_equal(world.last.limit, LIMIT_PODS_STARTING);
    assert_int_equal(live(&world, 100, 20), 2);
    end(&world);
}

TEST(surge_pods_do_not_ratchet_the_count) {
    struct load_rules rules = usual;
    rules.max_down_rate = 1.1;
    struct world world;
    begin(&world, &rules, 10, 15);
    world.surge = 5;
    live(&world, 300, 100);
    assert_int_equal(world.most, 10);
    end(&world);
}

TEST(zero_comes_after_the_window_and_the_grace_period) {
    struct world world;
    begin(&world, &usual, 1, 1);
    live(&world, 100, 5);
    assert_int_equal(live(&world, 90, 0), 1);
    assert_int_equal(world.last.zero_in, 2 * TIME_SECOND);
    assert_int_equal(live(&world, 2, 0), 0);
    assert_int_equal(live(&world, 2, 0.5), 1);
    end(&world);
}

TEST(a_workload_woken_by_hand_stays_for_a_window) {
    struct world world;
    begin(&world, &usual, 0, 0);
    live(&world, 200, 0);
    world.seen.current = 1;
    assert_int_equal(live(&world, 90, 0), 1);
    assert_int_equal(live(&world, 4, 0), 0);
    end(&world);
}

TEST(a_connection_wakes_without_any_reading) {
    struct load_rules rules = usual;
    rules.needs_route = true;
    rules.activation_scale = 2;
    struct world world;
    begin(&world, &rules, 0, 0);
    assert_int_equal(live(&world, 10, FAILING), 0);
    assert_true(world.last.wants_route);
    world.seen.connected = true;
    assert_int_equal(live(&world, 2, FAILING), 2);
    assert_int_equal(world.last.limit, LIMIT_CONNECTION);
    live(&world, 2, 0);
    assert_false(world.last.wants_route);
    end(&world);
}

TEST(a_sleeper_with_a_broken_route_comes_up_and_stays) {
    struct load_rules rules = usual;
    rules.needs_route = true;
    struct world world;
    begin(&world, &rules, 0, 0);
    world.seen.route_broken = true;
    assert_int_equal(live(&world, 2, 0), 1);
    live(&world, 1000, 0);
    assert_int_equal(world.least, 1);
    assert_int_equal(world.last.limit, LIMIT_NO_ROUTE);
    end(&world);
}

TEST(new_rules_keep_the_history_unless_a_window_changes) {
    struct load_rules rules = usual;
    struct world world;
    begin(&world, &rules, 4, 4);
    live(&world, 100, 40);
    rules.target = 20;
    load_decision_set_rules(&world.state, &rules, &world.seen, world.now);
    assert_int_equal(live(&world, 2, 40), 2);
    rules.stable_window = 20 * TIME_SECOND;
    load_decision_set_rules(&world.state, &rules, &world.seen, world.now);
    assert_int_equal(live(&world, 20, 10), 2);
    assert_int_equal(live(&world, 4, 10), 1);
    end(&world);
}

TEST(a_freeze_stops_shrinking_and_sleep_but_not_growth) {
    struct world world;
    begin(&world, &usual, 5, 5);
    world.seen.frozen = true;
    live(&world, 600, 0);
    assert_int_equal(world.least, 5);
    assert_true(world.last.limit == LIMIT_FROZEN && world.last.activity == ACTIVITY_ACTIVE && world.last.zero_in < 0);
    assert_int_equal(live(&world, 200, 80), 8);

    struct load_rules capped = usual;
    capped.max = 3;
    load_decision_set_rules(&world.state, &capped, &world.seen, world.now);
    assert_int_equal(live(&world, 20, 80), 8);
    assert_int_equal(live(&world, 20, FAILING), 8);
    world.seen.frozen = false;
    assert_int_equal(live(&world, 600, 0), 0);

    world.seen.frozen = true;
    assert_int_equal(live(&world, 20, 0), 0);
    world.seen.connected = true;
    assert_int_equal(live(&world, 2, 0), 1);
    end(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reading_every_other_second_is_not_halved),
        cmocka_unit_test(failures_hold_and_then_block_shrinking_for_a_window),
        cmocka_unit_test(growth_resumes_with_the_first_good_reading),
        cmocka_unit_test(the_fallback_raises_even_from_zero_and_never_lowers),
        cmocka_unit_test(a_restart_shrinks_nothing_for_a_window_even_with_no_pod_ready),
        cmocka_unit_test(a_process_that_stood_still_has_no_history),
        cmocka_unit_test(the_end_of_a_panic_keeps_unready_pods_until_the_progress_deadline),
        cmocka_unit_test(surge_pods_do_not_ratchet_the_count),
        cmocka_unit_test(zero_comes_after_the_window_and_the_grace_period),
        cmocka_unit_test(a_workload_woken_by_hand_stays_for_a_window),
        cmocka_unit_test(a_connection_wakes_without_any_reading),
        cmocka_unit_test(a_sleeper_with_a_broken_route_comes_up_and_stays),
        cmocka_unit_test(new_rules_keep_the_history_unless_a_window_changes),
        cmocka_unit_test(a_freeze_stops_shrinking_and_sleep_but_not_growth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
