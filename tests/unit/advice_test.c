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
    history_trim(app(), fixture_settings(""), advice_policy(NULL, "app"));
    assert_int_equal(history_peak(app(), RESOURCE_MEMORY), 9 * MIB);
}

/* Eight days of one pod, in steps of five minutes. */
static void add_week(int64_t cpu, int64_t (*memory)(int64_t since_start)) {
    struct packed_readings readings = {0};
    for (int64_t time = 0; time < 8 * TIME_DAY; time += 5 * TIME_MINUTE)
        packed_readings_add(&readings, (struct packed_reading){NOW - 8 * TIME_DAY + time, {cpu, memory(time)}});
    add_readings(&readings);
}

static int64_t weekly_peak(int64_t time) { return (time / TIME_HOUR == 30 ? 3000 : 400) * MIB; }
static int64_t tiny(UNUSED int64_t time) { return 14 * MIB; }
static int64_t daily_wave(int64_t time) { return (500 + llabs(time % TIME_DAY / TIME_HOUR - 12) * 30) * MIB; }
static int64_t warming_cache(int64_t time) { return (200 + MIN(time / TIME_HOUR, 60) * 10) * MIB; }
static int64_t noisy_leak(int64_t time) { return (200 + time / TIME_HOUR * 3 + time / TIME_MINUTE * 7 % 50) * MIB; }
static int64_t late_leak(int64_t time) { return (300 + MAX(time / TIME_HOUR - 140, 0) * 4) * MIB; }

TEST(the_default_covers_a_weekly_peak_and_given_settings_win) {
    add_week(250, weekly_peak);
    assert_int_equal(target("", RESOURCE_MEMORY), 3240 * MIB);
    assert_int_equal(target("", RESOURCE_CPU), 267);
    assert_int_equal(target("strategy=vpa", RESOURCE_MEMORY), 511772986);
    assert_int_equal(target("recommendation-margin-fraction=0.5", RESOURCE_MEMORY), 4500 * MIB);
    assert_in_range(target("target-memory-percentile=0.5", RESOURCE_MEMORY), 432 * MIB, 460 * MIB);
    assert_int_equal(target("pod-recommendation-min-cpu-millicores=900", RESOURCE_CPU), 900);
}

TEST(hours_of_high_cpu_count_for_the_whole_week) {
    static const struct {
        const char *row, *flags;
        int64_t days_ago, minutes, level;
        bool is_covered;
        int64_t spike; /* For ten minutes, yesterday. */
    } cases[] = {{"a later spike", "", 6, 240, 1800, true, 1800},
                 {"a later and higher spike", "", 6, 300, 1800, true, 5000},
                 {"two slow starts", "", 6, 15, 1800, false, 1800},
                 {"yesterday", "", 1, 240, 1800, true},
                 {"four days ago", "", 4, 240, 1800, true},
                 {"a week ago", "", 7, 240, 1800, true},
                 {"a slow start", "", 6, 15, 1800},
                 {"an hour and a half", "", 6, 90, 1800},
                 {"a little more than usual", "", 6, 240, 180},
                 {"older than the history", "history-length=3d memory-aggregation-interval-count=3", 6, 240, 1800},
                 {"a given percentile", "target-cpu-percentile=0.98", 6, 240, 1800},
                 {"upstream's rule", "strategy=vpa", 6, 240, 1800}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct packed_readings readings = {0};
        int64_t from = NOW - cases[i].days_ago * TIME_DAY, until = from + cases[i].minutes * TIME_MINUTE;
        for (int64_t time = NOW - 8 * TIME_DAY; time < NOW; time += 5 * TIME_MINUTE) {
            int64_t cpu = time >= from && time < until ? cases[i].level : 100;
            if (time >= NOW - TIME_DAY && time < NOW - TIME_DAY + 10 * TIME_MINUTE) cpu = MAX(cpu, cases[i].spike);
            packed_readings_add(&readings, (struct packed_reading){time, {cpu, 100 * MIB}});
        }
        add_readings(&readings);
        history_trim(app(), fixture_settings(cases[i].flags), advice_policy(NULL, "app"));
        int64_t cpu = target(cases[i].flags, RESOURCE_CPU);
        expect_row(cases[i].row, cases[i].is_covered ? cpu > 1800 && cpu < 2000 : cpu < 130);
        history_release(&history);
    }
}

TEST(a_small_service_gets_a_small_floor) {
    add_week(1, tiny);
    assert_int_equal(target("", RESOURCE_MEMORY), 16 * MIB);
    assert_int_equal(target("", RESOURCE_CPU), 10);
}

TEST(only_a_steady_climb_is_a_likely_leak) {
    static const struct {
        const char *row;
        int64_t (*memory)(int64_t time);
        bool leaks;
    } cases[] = {{"flat", tiny},
                 {"a peak", weekly_peak},
                 {"a wave", daily_wave},
                 {"a cache that has filled", warming_cache},
                 {"a noisy climb", noisy_leak, true},
                 {"a climb of two days", late_leak, true}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        add_week(250, cases[i].memory);
        expect_row(cases[i].row, advise("").evidence.leaking == cases[i].leaks);
        history_release(&history);
    }
}

TEST(a_target_is_held_where_applying_it_would_do_harm) {
    static const struct {
        const char *row, *container, *mode;
        enum resource resource;
        int64_t target;
    } cases[] = {
        {"-Xmx in a shell line", "'command':['sh','-c','java -Xms64m -Xmx1G -jar a.jar']", "Off", RESOURCE_MEMORY,
         1178 * MIB},
        {"GOMEMLIMIT", "'env':[{'name':'GOMEMLIMIT','value':'1000MiB'}]", "Off", RESOURCE_MEMORY, 1150 * MIB},
        {"NODE_OPTIONS", "'env':[{'name':'NODE_OPTIONS','value':'--max-old-space-size=1000'}]", "Off", RESOURCE_MEMORY,
         1150 * MIB},
        {"a value in the next argument", "'args':['--max_old_space_size','1000']", "Off", RESOURCE_MEMORY, 1150 * MIB},
        {"a heap asks for no growth", "'args':['-XX:MaxHeapSize=8g']", "Off", RESOURCE_MEMORY, 2 * GIB},
        {"a heap that follows the limit", "'args':['-XX:MaxRAMPercentage=75']", "Off", RESOURCE_MEMORY, 16 * MIB},
        {"a burst, under upstream's webhook", "'args':[]", "Recreate", RESOURCE_MEMORY, 345 * MIB},
        {"throttling", "'args':[]", "Off", RESOURCE_CPU, 1000},
    };
    add_week(1, tiny);
    app()->bursts[RESOURCE_MEMORY] = 300 * MIB;
    app()->throttled_at = NOW - TIME_HOUR;
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct containers template = containers_decode(
            &fixtures,
            fixture_json(arena_printf(
                &fixtures, "{'containers':[{'name':'app','resources':{'limits':{'cpu':'1','memory':'2Gi'}},%s}]}",
                cases[i].container)));
        const struct vpa *vpa =
            fixture_record(sizeof(struct vpa), vpa_decode, NULL,
                           arena_printf(&fixtures, "{'spec':{'updatePolicy':{'updateMode':'%s'}}}", cases[i].mode));
        struct advice advice =
            advice_for(&(struct advice_facts){&history, vpa, &template, fixture_settings(""), NOW}, app());
        expect_row(cases[i].row, advice.recommendation.amounts[ESTIMATE_TARGET][cases[i].resource] == cases[i].target);
    }
}

TEST(thin_history_lowers_no_target_that_a_webhook_applies) {
    static const struct {
        const char *row, *mode, *flags, *request;
        int64_t target;
    } cases[] = {
        {"held", "Recreate", "", "2Gi", 2 * GIB},
        {"growth goes on", "Initial", "", "50Mi", 110 * MIB},
        {"no webhook applies it", "Off", "", "2Gi", 110 * MIB},
        {"the history is long enough", "Recreate", "min-history=1h", "2Gi", 110 * MIB},
        {"upstream's figures", "Recreate", "strategy=vpa", "2Gi", 250 * MIB},
    };
    add_pod(100, TIME_MINUTE);
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct containers template = containers_decode(
            &fixtures, fixture_json(arena_printf(
                           &fixtures, "{'containers':[{'name':'app','resources':{'requests':{'memory':'%s'}}}]}",
                           cases[i].request)));
        const struct vpa *vpa =
            fixture_record(sizeof(struct vpa), vpa_decode, NULL,
                           arena_printf(&fixtures, "{'spec':{'updatePolicy':{'updateMode':'%s'}}}", cases[i].mode));
        struct advice_facts facts = {.history = &history,
                                     .vpa = vpa,
                                     .template = &template,
                                     .settings = fixture_settings(cases[i].flags),
                                     .now = NOW};
        expect_row(cases[i].row, advice_for(&facts, app()).recommendation.amounts[ESTIMATE_TARGET][RESOURCE_MEMORY] ==
                                     cases[i].target);
    }
}

#define WITH_HISTORY(name) cmocka_unit_test_teardown(name, forget_history)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_HISTORY(the_peak_rule_takes_the_busiest_pod),
        WITH_HISTORY(many_pods_do_not_make_short_history_long),
        WITH_HISTORY(a_resource_without_samples_gets_no_target),
        WITH_HISTORY(only_recent_kills_raise_memory),
        WITH_HISTORY(thin_history_lowers_no_target_that_a_webhook_applies),
        WITH_HISTORY(the_worst_kill_since_any_time_is_kept_whatever_their_order),
        WITH_HISTORY(a_weekly_job_keeps_its_earlier_runs),
        WITH_HISTORY(the_default_covers_a_weekly_peak_and_given_settings_win),
        WITH_HISTORY(hours_of_high_cpu_count_for_the_whole_week),
        WITH_HISTORY(a_small_service_gets_a_small_floor),
        WITH_HISTORY(only_a_steady_climb_is_a_likely_leak),
        WITH_HISTORY(a_target_is_held_where_applying_it_would_do_harm),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
