/* Whole stories, second by second, through the gap filler, the KPA and the rules for zero. */
#include <math.h>
#include <stdlib.h>

#include "expect.h"
#include "model/replicas/load_decision.h"
#include "usual_rules.h"

#define FAILING NAN

struct world {
    struct load_decision_state state;
    struct load_observation seen;
    struct load_decision last;
    int64_t now, room, surge; /* at most `room` pods become ready, and `surge` more are in a rollout */
    double second_load;
    enum reading_extent extent;
    int64_t least, most; /* during the last call of live */
};

static void begin_with(struct world *world, const struct load_rules *rules, const struct load_target *targets,
                       size_t count, int64_t pods, int64_t ready) {
    *world = (struct world){.seen = {pods, ready, .route_age = -1}, .now = TIME_HOUR, .room = INT32_MAX};
    load_decision_init(&world->state, rules, targets, count, &world->seen, world->now);
}

static void begin(struct world *world, const struct load_rules *rules, int64_t pods, int64_t ready) {
    begin_with(world, rules, &(struct load_target){.per_pod = rules->target}, 1, pods, ready);
}

static void set_rules(struct world *world, const struct load_rules *rules) {
    load_decision_set_rules(&world->state, rules, &(struct load_target){.per_pod = rules->target}, &world->seen,
                            world->now);
}

/* A reading of each load and a tick every two seconds. Pods are ready by the next. */
static int64_t live(struct world *world, int64_t seconds, double load) {
    world->least = world->most = world->seen.current;
    for (int64_t end = world->now + seconds * TIME_SECOND; world->now < end; world->now += TICK_SECONDS * TIME_SECOND) {
        for (size_t i = 0; i < world->state.loads.len; i++) {
            struct load_track *track = &world->state.loads.items[i];
            double reading = i ? world->second_load : load;
            isnan(reading) ? load_track_fail(track) : load_track_accept(track, reading, world->extent, world->now);
        }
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
    set_rules(&world, &rules);
    assert_int_equal(live(&world, 2, 40), 2);
    rules.stable_window = 20 * TIME_SECOND;
    set_rules(&world, &rules);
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
    set_rules(&world, &capped);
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

TEST(a_panic_ends_by_the_clock_when_the_readings_stop) {
    struct world world;
    begin(&world, &usual, 1, 0);
    world.room = 0;
    assert_int_equal(live(&world, 10, 70), 7);
    live(&world, 58, FAILING);
    assert_true(world.last.answer.panicking);
    assert_int_equal(live(&world, 4, FAILING), 7);
    assert_false(world.last.answer.panicking);
    end(&world);
}

TEST(a_part_of_the_load_is_enough_to_grow_and_never_to_shrink) {
    struct load_rules rules = usual;
    rules.fallback = 4;
    struct world world;
    begin(&world, &rules, 3, 3);
    live(&world, 100, 30);
    world.extent = READING_EARLY;
    assert_int_equal(live(&world, 200, 10), 3);
    assert_int_equal(world.last.limit, LIMIT_SHORT_HISTORY);
    world.extent = READING_PARTIAL;
    assert_int_equal(live(&world, 200, 10), 4);
    assert_int_equal(world.last.limit, LIMIT_FALLBACK);
    assert_int_equal(live(&world, 8, 100), 10);
    assert_int_equal(live(&world, 200, 10), 10);
    assert_int_equal(world.last.limit, LIMIT_NO_DATA);
    world.extent = READING_WHOLE;
    assert_int_equal(live(&world, 60, 10), 10);
    assert_int_equal(live(&world, 10, 10), 1);
    end(&world);
}

TEST(the_highest_of_several_loads_wins_and_an_unknown_one_stops_only_shrinking) {
    static const struct {
        const char *name;
        double first, second;
        int64_t replicas;
        size_t deciding;
    } steps[] = {
        {"the first is higher", 50, 200, 5, 0},
        {"the second is higher", 50, 800, 8, 1},
        {"a tie changes nothing", 80, 800, 8, 1},
        {"the first is unknown", FAILING, 100, 8, 0},
        {"the second grows meanwhile", FAILING, 900, 9, 0},
        {"the second is unknown", 10, FAILING, 9, 1},
        {"both are unknown", FAILING, FAILING, 9, 1},
        {"both are known again", 10, 300, 3, 1},
        {"one is idle", 0, 1, 1, 1},
        {"both are idle", 0, 0, 0, 1},
        {"either wakes it, though the other is unknown", 5, FAILING, 1, 1},
    };
    struct world world;
    begin_with(&world, &usual, (struct load_target[]){{.per_pod = 10}, {.per_pod = 100}}, 2, 1, 1);
    for (size_t i = 0; i < COUNT(steps); i++) {
        world.second_load = steps[i].second;
        expect_row(steps[i].name, live(&world, 200, steps[i].first) == steps[i].replicas);
        expect_row(steps[i].name, world.last.load == steps[i].deciding);
    }
    end(&world);
}

TEST(cpu_is_held_to_its_full_target_and_does_not_keep_the_last_pod) {
    struct load_rules rules = usual;
    rules.utilization_percent = 70;
    rules.activation_scale = 2;
    struct world world;
    begin_with(&world, &rules, (struct load_target[]){{.per_pod = 10}, {.per_pod = 50, .is_resource = true}}, 2, 1, 1);
    world.second_load = 200;
    assert_int_equal(live(&world, 200, 0), 4);
    world.second_load = 3;
    assert_int_equal(live(&world, 200, 1), 2);
    assert_int_equal(live(&world, 200, 0), 0);
    end(&world);
}

static unsigned seed = 17;
static int64_t roll(int64_t below) { return rand_r(&seed) % below; }

static struct load_rules random_rules(void) {
    static const double rates[] = {1.01, 1.1, 1.5, 2, 10, 1000};
    return (struct load_rules){.target = 10,
                               .utilization_percent = (double)(1 + roll(100)),
                               .stable_window = (6 + roll(40)) * TIME_SECOND,
                               .panic_window_percent = (double)(1 + roll(100)),
                               .panic_threshold_percent = (double)(110 + roll(891)),
                               .max_up_rate = rates[roll(COUNT(rates))],
                               .max_down_rate = rates[roll(COUNT(rates))],
                               .scale_down_delay = roll(2) * roll(90) * TIME_SECOND,
                               .activation_scale = 1 + roll(2) * roll(5),
                               .min = roll(2) * roll(4),
                               .fallback = roll(2) * roll(5),
                               .grace_period = (1 + roll(30)) * TIME_SECOND,
                               .retention = roll(2) * roll(60) * TIME_SECOND,
                               .progress_deadline = (1 + roll(60)) * TIME_SECOND};
}

/* Pods fail, the load jumps, somebody else sets the count, and the maximum moves. */
static void disturb(struct world *world, struct load_rules *rules, double loads[2]) {
    for (int i = 0; i < 2; i++)
        if (roll(12) == 0) loads[i] = roll(8) ? (double)(roll(2) * roll(400)) : FAILING;
    if (roll(10) == 0) world->room = roll(2) ? INT32_MAX : roll(10);
    if (roll(20) == 0) world->surge = roll(2) * roll(10);
    if (roll(30) == 0) world->extent = roll(3) ? READING_WHOLE : (enum reading_extent)(1 + roll(2));
    if (roll(40) == 0) world->seen.current = roll(30);
    if (roll(20) == 0) rules->max = roll(2) * (4 + roll(30));
    world->second_load = loads[1];
}

/* Whatever the other rules say, a count falls no lower than the stable averages need, and rises no higher than some
 * average needs. Only the bounds and the counts that a policy states by name go beyond that. */
TEST(no_limit_on_growth_shrinks_and_no_limit_on_shrinking_grows) {
    static const struct load_target targets[] = {{.per_pod = 10}, {.per_pod = 25}};
    int64_t bound_by[LIMIT_COUNT] = {0};
    for (int trial = 0; trial < 1500; trial++) {
        struct load_rules rules = random_rules();
        struct world world;
        double loads[2] = {0};
        int64_t pods = roll(20);
        begin_with(&world, &rules, targets, 1 + (size_t)roll(2), pods, roll(pods + 1));
        for (int tick = 0; tick < 200; tick++) {
            disturb(&world, &rules, loads);
            load_decision_set_rules(&world.state, &rules, targets, &world.seen, world.now);
            int64_t before = world.seen.current, after = live(&world, TICK_SECONDS, loads[0]);
            int64_t least = 0, most = MAX(rules.activation_scale, rules.fallback);
            for (size_t i = 0; i < world.state.loads.len; i++) {
                const struct load_track *track = &world.state.loads.items[i];
                double goal = rules_goal(&track->rules);
                bool is_known = !isnan(loads[i]) && world.extent == READING_WHOLE;
                least = MAX(least, is_known ? (int64_t)ceil(track->answer.stable / goal) : before);
                most = MAX(most, (int64_t)ceil(fmax(track->answer.stable, track->answer.panic) / goal));
            }
            struct short_text name = short_printf("trial %d, tick %d, %s", trial, tick, limit_name(world.last.limit));
            expect_row(name.text, after >= before || after >= rules_clamp(&rules, least));
            expect_row(name.text, after <= before || after <= rules_clamp(&rules, most));
            bound_by[world.last.limit]++;
        }
        end(&world);
    }
    for (enum replica_limit limit = LIMIT_NONE; limit <= LIMIT_LAST_OF_KPA; limit++)
        expect_row(limit_name(limit), bound_by[limit] > 100);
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
        cmocka_unit_test(a_panic_ends_by_the_clock_when_the_readings_stop),
        cmocka_unit_test(a_part_of_the_load_is_enough_to_grow_and_never_to_shrink),
        cmocka_unit_test(the_highest_of_several_loads_wins_and_an_unknown_one_stops_only_shrinking),
        cmocka_unit_test(cpu_is_held_to_its_full_target_and_does_not_keep_the_last_pod),
        cmocka_unit_test(no_limit_on_growth_shrinks_and_no_limit_on_shrinking_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
