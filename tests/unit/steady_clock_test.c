#include "expect.h"

#include "engine/steady_clock.h"

#define START (INT64_C(1800000000) * TIME_SECOND)

/* The clock `elapsed` after its start, with a wall clock that jumped a minute after it. */
static struct steady_clock after(int64_t jump, int64_t elapsed) {
    struct steady_clock clock = {0};
    steady_clock_advance(&clock, START, 1);
    steady_clock_advance(&clock, START + TIME_MINUTE + jump, 1 + TIME_MINUTE);
    steady_clock_advance(&clock, START + elapsed + jump, 1 + elapsed);
    return clock;
}

TEST(samples_are_dated_as_if_no_clock_had_jumped) {
    const int64_t now = START + TIME_HOUR, month = 30 * TIME_DAY;
    const struct {
        const char *name;
        int64_t jump, stamp, wanted;
    } cases[] = {
        {"no jump", 0, now - TIME_MINUTE, now - TIME_MINUTE},
        {"a node slightly ahead", 0, now + TIME_HOUR, now + TIME_HOUR},
        {"a node far ahead", 0, now + TIME_HOUR + 1, 0},
        {"an old reading", 0, now - TIME_DAY, now - TIME_DAY},
        {"a small step is taken as it is", TIME_MINUTE, now + TIME_MINUTE, now + TIME_MINUTE},
        {"ours jumped forward", month, now, now},
        {"ours jumped back", -month, now, now},
        {"both jumped forward", month, now + month, now},
        {"both jumped back", -month, now - month, now},
        {"a node jumped further", month, now + 2 * month, 0},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct steady_clock clock = after(cases[i].jump, TIME_HOUR);
        expect_row(cases[i].name, steady_clock_date(&clock, cases[i].stamp) == cases[i].wanted);
    }
}

TEST(a_jump_is_believed_after_a_day) {
    assert_int_equal(after(7 * TIME_DAY, TIME_DAY).now, START + TIME_DAY);
    assert_int_equal(after(7 * TIME_DAY, TIME_DAY + TIME_MINUTE).now, START + 8 * TIME_DAY + TIME_MINUTE);
    assert_int_equal(after(7 * TIME_DAY, TIME_DAY + TIME_MINUTE).jump, 0);
}

TEST(a_step_is_reported_once_and_drift_never) {
    struct steady_clock clock = {0};
    assert_int_equal(steady_clock_advance(&clock, START, 1), 0);
    assert_int_equal(steady_clock_advance(&clock, START + TIME_SECOND, 1), 0);
    assert_int_equal(steady_clock_advance(&clock, START + TIME_SECOND + TIME_DAY, 1), TIME_DAY);
    assert_int_equal(steady_clock_advance(&clock, START + TIME_SECOND + TIME_DAY, 1), 0);
    assert_int_equal(steady_clock_advance(&clock, START + TIME_SECOND, 1), -TIME_DAY);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_are_dated_as_if_no_clock_had_jumped),
        cmocka_unit_test(a_jump_is_believed_after_a_day),
        cmocka_unit_test(a_step_is_reported_once_and_drift_never),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
