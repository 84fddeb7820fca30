#include "base/once.h"
#include "expect.h"

TEST(a_problem_is_news_when_it_begins_changes_or_comes_back) {
    static const struct {
        const char *text;
        bool is_news;
    } steps[] = {{"a", true}, {"a", false}, {"b", true}, {NULL, false}, {"b", true}, {"", false}, {"", false}};
    struct once once = {0};
    for (size_t i = 0; i < COUNT(steps); i++) assert_int_equal(once_is_news(&once, steps[i].text), steps[i].is_news);
}

TEST(a_finding_is_forgotten_after_a_pass_without_it) {
    struct once_set set = {0};
    assert_true(once_set_is_news(&set, "a", "bc"));
    assert_false(once_set_is_news(&set, "a", "bc"));
    assert_true(once_set_is_news(&set, "ab", "c"));
    for (int pass = 0; pass < 2; pass++) {
        once_set_sweep(&set);
        assert_false(once_set_is_news(&set, "a", "bc"));
    }
    assert_true(once_set_is_news(&set, "ab", "c"));
    once_set_release(&set);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_problem_is_news_when_it_begins_changes_or_comes_back),
        cmocka_unit_test(a_finding_is_forgotten_after_a_pass_without_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
