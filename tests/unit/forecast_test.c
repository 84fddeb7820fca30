/* The strategy `follow`. */
#include "fixtures.h"

#include <math.h>

#include "usage/checkpoint_forecast.h"

#define MIDNIGHT (20000 * TIME_DAY)
enum { NO_CEILING = 1000000 };

/* From 200m at midnight to a core at noon. */
static int64_t wave(int64_t time) { return llround(600 - 400 * cos(2 * M_PI * (double)(time % TIME_DAY) / TIME_DAY)); }

static void note(struct forecast *forecast, int64_t time, int64_t amount) {
    forecast_note(forecast, &(struct series){.samples = &(struct sample){time, amount}, .count = 1});
}

static void feed(struct forecast *forecast, int64_t time, int64_t amount) {
    note(forecast, time, amount);
    forecast_settle(forecast, NO_CEILING);
}

static struct forecast *after_days_of_wave(int64_t days) {
    struct forecast *forecast = forecast_new();
    for (int64_t time = MIDNIGHT - days * TIME_DAY; time < MIDNIGHT; time += TIME_MINUTE)
        feed(forecast, time, wave(time));
    return forecast;
}

TEST(the_request_follows_a_daily_wave_in_few_steps) {
    struct forecast *forecast = after_days_of_wave(3);
    int64_t over = 0, moves = 0, requested = 0, used = 0, last = forecast_request(forecast, NO_CEILING);
    for (int64_t time = MIDNIGHT; time < MIDNIGHT + TIME_DAY; time += TIME_MINUTE) {
        int64_t request = forecast_request(forecast, NO_CEILING);
        over += wave(time) > request;
        moves += request != last;
        expect_row("a move is over 5%", request == last || llabs(request - last) * 20 >= last);
        expect_row("and on the hour", request == last || time % TIME_HOUR == 0);
        requested += last = request;
        used += wave(time);
        feed(forecast, time, wave(time));
    }
    assert_in_range(over, 0, 15);
    assert_in_range(moves, 8, 24);
    assert_in_range(requested * 100 / used, 105, 130);
    forecast_free(forecast);
}

TEST(growth_does_not_wait_for_the_hour) {
    struct forecast *forecast = after_days_of_wave(2);
    for (int64_t minute = 0; minute < 20; minute++) feed(forecast, MIDNIGHT + minute * TIME_MINUTE, 3000);
    assert_true(forecast_request(forecast, NO_CEILING) > 1500);
    forecast_free(forecast);
}

TEST(a_few_minutes_decide_nothing) {
    struct forecast *forecast = forecast_new();
    for (int64_t minute = -5; minute < 5; minute++) feed(forecast, MIDNIGHT + minute * TIME_MINUTE, 100);
    assert_int_equal(forecast_request(forecast, NO_CEILING), 0);
    forecast_free(forecast);
}

TEST(whole_series_give_what_their_busiest_pod_gives_live) {
    enum { MINUTES = 2 * 24 * 60 };
    struct forecast *live = after_days_of_wave(2), *read = forecast_new();
    static struct sample samples[MINUTES];
    for (int64_t pod = 0; pod < 2; pod++) {
        /* The two take turns at being the busier. */
        for (int64_t i = 0, time = MIDNIGHT - 2 * TIME_DAY; i < MINUTES; i++, time += TIME_MINUTE)
            samples[i] = (struct sample){time, i / 100 % 2 == pod ? wave(time) : 5};
        forecast_note(read, &(struct series){.samples = samples, .count = MINUTES});
    }
    forecast_settle(read, NO_CEILING);
    assert_string_equal(forecast_text(&fixtures, read), forecast_text(&fixtures, live));
    forecast_free(live);
    forecast_free(read);
}

TEST(a_restart_changes_no_decision_of_the_next_day) {
    struct forecast *kept = after_days_of_wave(3), *restored = forecast_restore(forecast_text(&fixtures, kept));
    for (int64_t time = MIDNIGHT; time < MIDNIGHT + TIME_DAY; time += TIME_MINUTE) {
        assert_true(llabs(forecast_request(kept, NO_CEILING) - forecast_request(restored, NO_CEILING)) <= 1);
        feed(kept, time, wave(time));
        feed(restored, time, wave(time));
    }
    forecast_free(kept);
    forecast_free(restored);
    assert_null(forecast_restore("{\"last\":\"2026-01-01T00:00:00Z\",\"hours\":[1]}"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_request_follows_a_daily_wave_in_few_steps),
        cmocka_unit_test(growth_does_not_wait_for_the_hour),
        cmocka_unit_test(a_few_minutes_decide_nothing),
        cmocka_unit_test(whole_series_give_what_their_busiest_pod_gives_live),
        cmocka_unit_test(a_restart_changes_no_decision_of_the_next_day),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
