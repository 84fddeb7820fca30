#include "expect.h"

#include "vertical/recommender/timeline.h"

#define START (INT64_C(1800000000) * TIME_SECOND)

/* The timeline `elapsed` after its start, with a wall clock that jumped a minute after it. */
static struct timeline after(int64_t jump, int64_t elapsed) {
    struct timeline timeline = {0};
    timeline_advance(&timeline, START, 1);
    timeline_advance(&timeline, START + TIME_MINUTE + jump, 1 + TIME_MINUTE);
    timeline_advance(&timeline, START + elapsed + jump, 1 + elapsed);
    return timeline;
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
        struct timeline timeline = after(cases[i].jump, TIME_HOUR);
        expect_row(cases[i].name, timeline_date(&timeline, cases[i].stamp) == cases[i].wanted);
    }
}

TEST(a_jump_is_believed_after_a_day) {
    assert_int_equal(after(7 * TIME_DAY, TIME_DAY).now, START + TIME_DAY);
    assert_int_equal(after(7 * TIME_DAY, TIME_DAY + TIME_MINUTE).now, START + 8 * TIME_DAY + TIME_MINUTE);
    assert_int_equal(after(7 * TIME_DAY, TIME_DAY + TIME_MINUTE).jump, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_are_dated_as_if_no_clock_had_jumped),
        cmocka_unit_test(a_jump_is_believed_after_a_day),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
