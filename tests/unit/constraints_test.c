#include "fixtures.h"

#include "model/sizing/constraints.h"

TEST(an_oom_kill_is_cleared_by_the_figure_that_the_settings_give) {
    static const struct {
        const char *flags;
        int64_t level, want;
    } cases[] = {
        {"", GIB, 1229 * MIB},
        {"", 256 * MIB, 356 * MIB},
        {"oom-bump-up-ratio=2", GIB, 2 * GIB},
    };
    const struct recommendation low = {.amounts[ESTIMATE_TARGET][RESOURCE_MEMORY] = 100 * MIB};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct container container = {.requests = {AMOUNT_UNSET, cases[i].level},
                                      .limits = {AMOUNT_UNSET, cases[i].level}};
        struct size_goal goal =
            constraints_goal(&low, container_policy_for(NULL, "app"), cases[i].level, fixture_settings(cases[i].flags));
        struct sizing_facts facts = {.containers = {.items = &container, .len = 1}, .goals = &goal, .threshold = 0.1};
        assert_int_equal(sizing_decide(&fixtures, &facts).containers.items[0].requests[RESOURCE_MEMORY], cases[i].want);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_oom_kill_is_cleared_by_the_figure_that_the_settings_give),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
