/* The traces in tests/cases/kpa hold Knative's own answers. */
#include <glob.h>
#include <math.h>

#include "base/file.h"
#include "cli/scale/trace_csv.h"
#include "expect.h"
#include "model/replicas/simulation.h"
#include "usual_rules.h"
#include "json/json.h"

static struct load_rules rules_of(const struct json *policy) {
    return (struct load_rules){.target = json_double(policy, "target", 0),
                               .utilization_percent = json_double(policy, "utilizationPercent", 0),
                               .stable_window = json_int(policy, "stableWindowSeconds", 0) * TIME_SECOND,
                               .panic_window_percent = json_double(policy, "panicWindowPercent", 0),
                               .panic_threshold_percent = json_double(policy, "panicThresholdPercent", 0),
                               .max_up_rate = json_double(policy, "maxScaleUpRate", 0),
                               .max_down_rate = json_double(policy, "maxScaleDownRate", 0),
                               .scale_down_delay = json_int(policy, "scaleDownDelaySeconds", 0) * TIME_SECOND,
                               .activation_scale = json_int(policy, "activationScale", 0)};
}

static void compare_second(void *context, const struct simulated_second *now) {
    struct str *rest = context, line, input;
    assert_true(str_next(rest, '\n', &line));
    for (int i = 0; i < 3; i++) str_next(&line, ',', &input);
    const struct kpa_answer *answer = &now->answer;
    if (!now->ticked)
        expect_str(line, ",,,");
    else if (answer->desired == REPLICAS_UNKNOWN)
        expect_str(line, short_printf(",,%d,nodata", answer->panicking).text);
    else
        expect_str(
            line,
            short_printf("%.6f,%.6f,%d,%ld", answer->stable, answer->panic, answer->panicking, answer->desired).text);
}

TEST(every_trace_matches_tick_for_tick) {
    glob_t found;
    assert_int_equal(glob("tests/cases/kpa/*.json", 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 14);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct arena arena = {0};
        struct error err;
        struct trace trace = {0};
        struct str policy, expected, header, name = str_of(found.gl_pathv[i]);
        str_strip_suffix(&name, ".json");
        const char *path = arena_printf(&arena, "%.*s.csv", STR_ARG(name));
        assert_true(file_read(&arena, found.gl_pathv[i], MIB, &policy, &err));
        assert_true(file_read(&arena, path, MIB, &expected, &err));
        assert_true(trace_read(&trace, path, &err));
        str_next(&expected, '\n', &header);
        simulation_run(&(struct simulation){&trace, rules_of(json_get(json_parse(&arena, policy, &err), "policy")),
                                            .visit = compare_second, .context = &expected});
        assert_int_equal(expected.len, 0);
        trace_release(&trace);
        arena_release(&arena);
    }
    globfree(&found);
}

TEST(each_answer_names_what_bound_it) {
    static const struct {
        const char *name;
        double load, up_rate;
        int64_t ready, activation, desired;
        enum replica_limit limit;
    } cases[] = {
        {"plain", 10, 1000, 1, 1, 1, LIMIT_NONE},
        {"up rate", 100, 3, 1, 1, 3, LIMIT_UP_RATE},
        {"activation overrides the up rate", 1, 2, 0, 5, 5, LIMIT_ACTIVATION_SCALE},
        {"a start with ready pods is a panic", 0, 1000, 8, 1, 8, LIMIT_PANIC},
        {"no count overflows", MAX_LOAD, 1e300, 1, 1, MAX_REPLICAS, LIMIT_NONE},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct load_rules rules = usual;
        rules.max_up_rate = cases[i].up_rate;
        rules.activation_scale = cases[i].activation;
        struct kpa kpa;
        kpa_init(&kpa, &rules, 0, cases[i].ready);
        kpa_record(&kpa, 0, cases[i].load);
        struct kpa_answer answer =
            kpa_tick(&kpa, &rules, &(struct kpa_facts){.ready = cases[i].ready, .current = cases[i].ready});
        expect_row(cases[i].name, answer.desired == cases[i].desired && answer.limit == cases[i].limit);
        kpa_release(&kpa);
    }
}

static void keep_second(void *context, const struct simulated_second *now) {
    ((struct simulated_second *)context)[now->second] = *now;
}

TEST(an_export_with_long_steps_reads_at_its_full_value) {
    enum { STEP = 15, ROWS = 21 };
    struct trace_row rows[ROWS];
    static struct simulated_second seconds[STEP * ROWS];
    for (int i = 0; i < ROWS; i++) rows[i] = (struct trace_row){TIME_SECOND * i * STEP, i < 10 ? 50 : 200, -1};
    struct simulation_summary summary = simulation_run(
        &(struct simulation){&(struct trace){rows, ROWS}, usual, 10 * TIME_SECOND, keep_second, seconds});
    assert_true(seconds[148].answer.stable == 50);
    assert_int_equal(seconds[148].pods, 5);
    assert_int_equal(seconds[156].pods, 20);
    /* The twentieth pod is asked for at 156, and is ready ten seconds later. */
    assert_true(seconds[165].ready < 20);
    assert_int_equal(seconds[166].ready, 20);
    assert_int_equal(summary.short_seconds, 16);
    assert_int_equal(summary.most_pods, 20);
}

TEST(the_recent_maximum_agrees_with_a_search) {
    enum { VALUES = 2000 };
    static int64_t steps[VALUES], values[VALUES];
    unsigned seed = 1;
    for (int64_t span = 1; span <= 30; span++) {
        struct recent_max recent;
        recent_max_init(&recent, span);
        for (int i = 0; i < VALUES; i++) {
            steps[i] = (i ? steps[i - 1] : 0) + (rand_r(&seed) % 100 ? rand_r(&seed) % 2 : rand_r(&seed) % 40);
            /* Long falls fill the ring. */
            int64_t largest = values[i] =
                i && rand_r(&seed) % 80 ? values[i - 1] - rand_r(&seed) % 3 : rand_r(&seed) % 200;
            for (int j = i; j >= 0 && steps[i] - steps[j] < span; j--) largest = MAX(largest, values[j]);
            assert_int_equal(recent_max_add(&recent, steps[i], values[i]), largest);
        }
        recent_max_release(&recent);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_trace_matches_tick_for_tick),
                                       cmocka_unit_test(the_recent_maximum_agrees_with_a_search),
                                       cmocka_unit_test(each_answer_names_what_bound_it),
                                       cmocka_unit_test(an_export_with_long_steps_reads_at_its_full_value)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
