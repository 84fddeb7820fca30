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

TEST(a_pinned_resource_is_held_until_the_hpa_reads_it_by_its_amount) {
    static const struct {
        const char *reading;
        bool is_held;
    } cases[] = {
        {"{}", true}, {"{'averageValue':'90m','averageUtilization':45}", true}, {"{'averageValue':'90m'}", false}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct hpa *hpa = fixture_record(
            sizeof *hpa, hpa_decode, NULL,
            arena_printf(
                &fixtures,
                "{'metadata':{'name':'web','annotations':{'" HPA_PINNED_ANNOTATION "cpu':'50'}},"
                "'spec':{'metrics':[{'type':'Resource','resource':{'name':'cpu','target':{'averageValue':'100m'}}}]},"
                "'status':{'currentMetrics':[{'type':'Resource','resource':{'name':'cpu','current':%s}}]}}",
                cases[i].reading));
        struct size_goal goal = {0};
        constraints_hold_for_hpas(&(hpa_list){.items = &hpa, .len = 1},
                                  &(struct containers){.items = &(struct container){.name = "app"}, .len = 1}, &goal,
                                  &fixtures);
        assert_int_equal(goal.held_by_hpa[RESOURCE_CPU], cases[i].is_held);
        assert_false(goal.held_by_hpa[RESOURCE_MEMORY]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_oom_kill_is_cleared_by_the_figure_that_the_settings_give),
        cmocka_unit_test(a_pinned_resource_is_held_until_the_hpa_reads_it_by_its_amount),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
