#include <math.h>

#include "base/id_map.h"
#include "cli/plan/changes.h"
#include "fixtures.h"
#include "model/savings/replicas.h"

enum { PER_DAY = MOMENTS / 8 };
#define STEP (5 * TIME_MINUTE)
static const struct period week = {.start = 100 * TIME_DAY - 1, .end = 108 * TIME_DAY - 1};
static struct sample samples[MOMENTS];

/* `busy` holds from moment `from` up to `to`, and `usual` otherwise. */
static void add_pod(struct usage_log *log, enum series_kind kind, int64_t usual, int64_t busy, int64_t from,
                    int64_t to) {
    for (int64_t i = 0; i < MOMENTS; i++)
        samples[i] = (struct sample){.time = week.start + (i + 1) * STEP, .amount = i >= from && i < to ? busy : usual};
    usage_log_add(log, &(struct series){.kind = kind, .samples = samples, .count = MOMENTS, .step = STEP});
}

TEST(the_share_above_a_request_is_nearly_exact) {
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct usage_log log = {.period = week};
        int64_t most = (int64_t)(seed * seed * 50), request = most * (int64_t)seed / 21, above = 0;
        for (int64_t i = 0; i < MOMENTS; i++) {
            samples[i] =
                (struct sample){week.start + (i + 1) * STEP, (int64_t)(id_mix(seed, (uint64_t)i) % (uint64_t)most)};
            above += samples[i].amount > request;
        }
        usage_log_add(&log, &(struct series){.samples = samples, .count = MOMENTS});
        struct proof proof = proof_replay(&log, &(struct container){.requests = {request}});
        assert_true(fabs(proof_cpu_share(&proof) - (double)above / MOMENTS) < 0.005);
        usage_log_release(&log);
    }
}

TEST(a_backtest_sees_the_day_that_the_replay_cannot) {
    struct usage_log log = {.period = week};
    add_pod(&log, SERIES_CPU, 100, 400, INT64_C(6) * PER_DAY, INT64_C(7) * PER_DAY);
    add_pod(&log, SERIES_MEMORY, 200 * MIB, 600 * MIB, INT64_C(6) * PER_DAY, INT64_C(6) * PER_DAY + 1);
    struct container size = {.name = "app", .requests = {400, GIB}, .limits = {AMOUNT_UNSET, 2 * GIB}};
    struct proof replay = proof_replay(&log, &size);
    assert_true(replay.limit_reached == 0 && replay.cpu_above_request == 0);
    struct proof backtest = proof_backtest(&(struct backtest_facts){
        .log = &log, .today = &size, .is_held = (bool[]){false, false}, .settings = fixture_settings("")});
    assert_int_equal(backtest.trials, 7);
    assert_int_equal(backtest.memory_above_request, 1);
    assert_int_equal(backtest.limit_reached, 0);
    assert_true(backtest.cpu_above_request == PER_DAY);
    size.limits[RESOURCE_MEMORY] = 600 * MIB;
    assert_int_equal(proof_replay(&log, &size).limit_reached, 1);
    usage_log_release(&log);
}

/* A pod requests one core, and the target is half of that. The busy load lasts for one day of the eight. */
TEST(an_hpa_is_replayed_and_its_bounds_are_judged) {
    static const struct {
        const char *name, *metric_type;
        int64_t min, max, usual, busy, budget;
        enum scaler_verdict verdict;
        int64_t new_min, new_max;
        bool shrinks;
        double mean;
    } rows[] = {
        {"it moves", "Resource", 1, 10, 2000, 4000, 0, SCALER_MOVES, 1, 10, false, 4.5},
        {"at its minimum", "Resource", 8, 20, 2000, 3000, 0, SCALER_AT_MIN, 4, 20, false, 8},
        {"never under two", "Resource", 8, 20, 100, 100, 0, SCALER_AT_MIN, 2, 20, true, 8},
        {"nor under its budget", "Resource", 8, 20, 100, 100, 5, SCALER_AT_MIN, 5, 20, true, 8},
        {"one stays one", "Resource", 1, 20, 100, 100, 0, SCALER_AT_MIN, 1, 20, true, 1},
        {"at its maximum", "Resource", 1, 6, 1000, 5000, 0, SCALER_AT_MAX, 1, 10, false, 2.5},
        {"a metric with no history", "External", 8, 20, 100, 100, 0, SCALER_UNKNOWN, 0, 0, false, 8},
    };
    for (__typeof__(*rows) *row = rows; row < rows + COUNT(rows); row++) {
        struct usage_log log = {.period = week, .counts_pods = true, .keeps_totals = {true}};
        add_pod(&log, SERIES_CPU, row->usual, row->busy, 0, PER_DAY);
        struct container size = {.name = "app", .requests = {MILLICORES, GIB}};
        struct hpa_metric metric = {.type = row->metric_type, .container = "", .percent = 50};
        struct planned_workload workload = {
            .containers = {&(struct planned_container){.today = &size, .log = &log}, 1},
            .scaler = &(struct scaler){.min = row->min, .max = row->max, .hpa = &(struct hpa){.metrics = {&metric, 1}}},
            .budget_floor = row->budget,
            .requests_advised = {MILLICORES, GIB}};
        replicas_replay(&fixtures,
                        &(struct replica_facts){
                            .period = week, .known = {0, MOMENTS}, .prices = {{0.02, 3e-9}}, .min_history = TIME_DAY},
                        &workload);
        const struct scaler_finding *finding = &workload.finding;
        expect_row(row->name, finding->verdict == row->verdict && workload.mean_replicas == row->mean);
        expect_row(row->name, finding->min == row->new_min && finding->max == row->new_max);
        expect_row(row->name, (finding->container != NULL) == row->shrinks);
        expect_row(row->name, (finding->worth > 0) == (row->verdict == SCALER_AT_MIN));
        usage_log_release(&log);
    }
}

TEST(a_workload_that_works_now_and_then_is_not_idle) {
    for (int64_t busy = 2; busy <= 200; busy *= 100) {
        struct usage_log log = {.period = week};
        add_pod(&log, SERIES_CPU, 2, busy, 10, 11);
        struct planned_workload workload = {
            .containers = {&(struct planned_container){.log = &log}, 1}, .replicas = 1, .can_sleep = true};
        assert_int_equal(replicas_are_idle(&workload, TIME_DAY), busy == 2);
        assert_false(replicas_are_idle(&workload, 30 * TIME_DAY));
        usage_log_release(&log);
    }
}

TEST(only_a_policy_that_can_idle_is_told_a_minimum_of_zero) {
    struct arena texts = {0};
    struct scaler scaler = {.kind = "ScalePolicy", .name = "web"};
    const struct planned_workload idle = {.namespace = "shop", .kind = "Deployment", .name = "web", .scaler = &scaler};
    const struct plan_view view = {.arena = &texts, .cluster_flags = ""};
    const struct worthy_change change = {.kind = CHANGE_SLEEP, .workload = &idle};
    assert_string_equal(plan_change_command(&view, &change),
                        "kubectl-autoscale scale deployment/web -n shop --pause && "
                        "kubectl-autoscale scale deployment/web -n shop --replicas 0");
    scaler.can_idle = true;
    assert_string_equal(plan_change_command(&view, &change), "kubectl-autoscale scale deployment/web -n shop --min 0");
    arena_release(&texts);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_share_above_a_request_is_nearly_exact),
                                       cmocka_unit_test(a_backtest_sees_the_day_that_the_replay_cannot),
                                       cmocka_unit_test(an_hpa_is_replayed_and_its_bounds_are_judged),
                                       cmocka_unit_test(only_a_policy_that_can_idle_is_told_a_minimum_of_zero),
                                       cmocka_unit_test(a_workload_that_works_now_and_then_is_not_idle)};
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
