#include "expect.h"

#include "vertical/recommend/readings.h"

#define START (20000 * TIME_DAY)

static int set_up(void **state) {
    struct error err;
    struct study *study = *state = HEAP_NEW(struct study);
    *study = (struct study){
        .settings = settings_build(NULL, NULL, &err), .strategy = STRATEGY_PEAK, .now = START + 2 * TIME_DAY};
    subject_add(study, study_add(study, "shop", "Deployment", "web"), "app");
    return 0;
}

static int tear_down(void **state) {
    struct study *study = *state;
    settings_release(study->settings);
    study_release(study);
    free(study);
    return 0;
}

static struct studied_container *app_of(const struct study *study) {
    return subject_find(study->subjects.items[0], "app");
}

/* 101 readings, out of order: CPU from `least` to 100 more, and memory from 1 to 101 MiB. */
static void add_pod(struct study *study, int64_t least, int64_t step) {
    struct readings readings = {0};
    for (int64_t i = 0; i <= 100; i++)
        readings_add(&readings,
                     (struct usage_reading){START + i * 37 % 101 * step, {least + i * 53 % 101, (i + 1) * MIB}});
    assert_int_equal(readings_hand_over(&readings, study, app_of(study)), 0);
}

TEST(test_the_peak_rule_takes_the_busiest_pod) {
    add_pod(*state, 1000, TIME_HOUR);
    for (int i = 0; i < 30; i++) add_pod(*state, 0, TIME_HOUR);
    study_conclude(*state);
    assert_int_equal(app_of(*state)->result.amounts[ESTIMATE_TARGET][RESOURCE_CPU], 1095);
    assert_int_equal(app_of(*state)->result.amounts[ESTIMATE_TARGET][RESOURCE_MEMORY], 121792102);
    assert_int_equal(studied_history(app_of(*state)), 100 * TIME_HOUR);
    assert_false(app_of(*state)->thin);
}

TEST(test_many_pods_do_not_make_short_history_long) {
    for (int i = 0; i < 30; i++) add_pod(*state, 0, TIME_MINUTE);
    study_conclude(*state);
    assert_true(app_of(*state)->thin);
}

TEST(test_a_resource_without_samples_gets_no_target) {
    struct readings readings = {0};
    readings_add(&readings, (struct usage_reading){START, {AMOUNT_UNSET, 100 * MIB}});
    readings_add(&readings, (struct usage_reading){START, {AMOUNT_UNSET, 200 * MIB}});
    assert_int_equal(readings_hand_over(&readings, *state, app_of(*state)), 1);
    study_conclude(*state);
    assert_int_equal(app_of(*state)->result.amounts[ESTIMATE_TARGET][RESOURCE_CPU], AMOUNT_UNSET);
    assert_int_equal(app_of(*state)->result.amounts[ESTIMATE_TARGET][RESOURCE_MEMORY], 230 * MIB);
}

TEST(test_only_recent_kills_raise_memory) {
    struct study *study = *state;
    oom_kills *kills = &study->subjects.items[0]->kills;
    *VEC_PUSH(&study->arena, kills) = (struct oom_kill){"app", study->now - 9 * TIME_DAY, 8 * GIB};
    *VEC_PUSH(&study->arena, kills) = (struct oom_kill){"other", study->now, 8 * GIB};
    *VEC_PUSH(&study->arena, kills) = (struct oom_kill){"app", study->now - TIME_DAY, 200 * MIB};
    add_pod(study, 0, TIME_HOUR);
    study_conclude(study);
    assert_int_equal(app_of(study)->result.amounts[ESTIMATE_TARGET][RESOURCE_MEMORY], 300 * MIB);
    assert_int_equal(app_of(study)->result.amounts[ESTIMATE_UPPER_BOUND][RESOURCE_MEMORY], 300 * MIB);
}

#define WITH_STUDY(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_STUDY(test_the_peak_rule_takes_the_busiest_pod),
        WITH_STUDY(test_many_pods_do_not_make_short_history_long),
        WITH_STUDY(test_a_resource_without_samples_gets_no_target),
        WITH_STUDY(test_only_recent_kills_raise_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
