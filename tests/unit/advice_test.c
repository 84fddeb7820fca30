/* From series of usage to advice. */
#include "fixtures.h"

#include "model/sizing/advice.h"
#include "usage/packed_readings.h"

#define START (20000 * TIME_DAY)
#define NOW (START + 2 * TIME_DAY)

static struct workload_history history;

static int forget_history(UNUSED void **state) {
    history_release(&history);
    return 0;
}

static struct container_history *app(void) {
    struct container_history *container = history_container(&history, "app", fixture_settings(""));
    container->present = true;
    return container;
}

/* Returns how many readings clash. */
static size_t add_readings(struct packed_readings *readings) {
    struct series series[RESOURCE_COUNT] = {0};
    struct sample_cursor cursor = {0};
    size_t clashes = packed_readings_unpack(readings, &fixtures, series);
    RESOURCE_EACH (r) history_add(app(), &cursor, &series[r], fixture_settings(""), advice_policy(NULL, "app"));
    return clashes;
}

/* 101 readings, out of order: CPU from `least` to 100 more, and memory from 1 to 101 MiB. */
static void add_pod(int64_t least, int64_t step) {
    struct packed_readings readings = {0};
    for (int64_t i = 0; i <= 100; i++)
        packed_readings_add(
            &readings, (struct packed_reading){START + i * 37 % 101 * step, {least + i * 53 % 101, (i + 1) * MIB}});
    assert_int_equal(add_readings(&readings), 0);
}

static struct advice advise(const char *flags) {
    return advice_for(&(struct advice_facts){.history = &history, .settings = fixture_settings(flags), .now = NOW},
                      app());
}

static int64_t target(const char *flags, enum resource resource) {
    return advise(flags).recommendation.amounts[ESTIMATE_TARGET][resource];
}

TEST(the_peak_rule_takes_the_busiest_pod) {
    add_pod(1000, TIME_HOUR);
    for (int i = 0; i < 30; i++) add_pod(0, TIME_HOUR);
    assert_int_equal(target("strategy=peak", RESOURCE_CPU), 1095);
    assert_int_equal(target("strategy=peak", RESOURCE_MEMORY), 121792102);
    assert_int_equal(extent_length(history_extent(app())), 100 * TIME_HOUR);
    assert_false(advise("").thin);
}

TEST(many_pods_do_not_make_short_history_long) {
    for (int i = 0; i < 30; i++) add_pod(0, TIME_MINUTE);
    assert_true(advise("").thin);
}

TEST(a_resource_without_samples_gets_no_target) {
    struct packed_readings readings = {0};
    packed_readings_add(&readings, (struct packed_reading){START, {AMOUNT_UNSET, 100 * MIB}});
    packed_readings_add(&readings, (struct packed_reading){START, {AMOUNT_UNSET, 200 * MIB}});
    assert_int_equal(add_readings(&readings), 1);
    assert_int_equal(target("strategy=peak", RESOURCE_CPU), AMOUNT_UNSET);
    assert_int_equal(target("strategy=peak", RESOURCE_MEMORY), 230 * MIB);
}

TEST(only_recent_kills_raise_memory) {
    history_add_kill(app(), (struct sample){NOW - 9 * TIME_DAY, 8 * GIB});
    history_add_kill(history_container(&history, "other", fixture_settings("")), (struct sample){NOW, 8 * GIB});
    history_add_kill(app(), (struct sample){NOW - TIME_DAY, 200 * MIB});
    add_pod(0, TIME_HOUR);
    assert_int_equal(target("strategy=peak", RESOURCE_MEMORY), 300 * MIB);
    assert_int_equal(advise("strategy=peak").recommendation.amounts[ESTIMATE_UPPER_BOUND][RESOURCE_MEMORY], 300 * MIB);
}

TEST(the_worst_kill_since_any_time_is_kept_whatever_their_order) {
    for (unsigned seed = 1; seed <= 200; seed++) {
        unsigned random = seed;
        struct sample kills[12];
        for (size_t i = 0; i < COUNT(kills); i++) {
            kills[i] = (struct sample){1 + rand_r(&random) % 20, 1 + rand_r(&random) % 20};
            history_add_kill(app(), kills[i]);
        }
        for (int64_t since = 0; since <= 21; since++) {
            int64_t worst = 0;
            for (size_t i = 0; i < COUNT(kills); i++) worst = MAX(worst, kills[i].time >= since ? kills[i].amount : 0);
            assert_int_equal(history_worst_kill(app(), since).amount, worst);
        }
        history_release(&history);
    }
}

TEST(a_weekly_job_keeps_its_earlier_runs) {
    for (int64_t week = 0; week < 12; week++)
        history_add_peak(app(), RESOURCE_MEMORY, (struct sample){START + week * 7 * TIME_DAY, (12 - week) * MIB});
    history_trim(app(), 8 * TIME_DAY);
    assert_int_equal(history_peak(app(), RESOURCE_MEMORY), 9 * MIB);
}

#define WITH_HISTORY(name) cmocka_unit_test_teardown(name, forget_history)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_HISTORY(the_peak_rule_takes_the_busiest_pod),
        WITH_HISTORY(many_pods_do_not_make_short_history_long),
        WITH_HISTORY(a_resource_without_samples_gets_no_target),
        WITH_HISTORY(only_recent_kills_raise_memory),
        WITH_HISTORY(the_worst_kill_since_any_time_is_kept_whatever_their_order),
        WITH_HISTORY(a_weekly_job_keeps_its_earlier_runs),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
