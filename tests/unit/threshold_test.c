/* When our HPA states a percentage as an amount. */
#include "expect.h"
#include "model/replicas/threshold.h"

TEST(a_threshold_changes_its_form_only_while_both_forms_mean_the_same) {
    static const struct {
        const char *story;
        struct threshold_facts facts;
        int64_t amount;
    } cases[] = {
        {"no VPA", {.present = THRESHOLD_PERCENT}, 0},
        {"a rollout with no VPA", {.present = THRESHOLD_PERCENT, .pods_differ = true}, 0},
        {"a VPA comes", {.present = THRESHOLD_PERCENT, .sized_in_place = true}, 350},
        {"it comes in a rollout", {.present = THRESHOLD_PERCENT, .sized_in_place = true, .pods_differ = true}, 0},
        {"an injected sidecar", {.present = THRESHOLD_PERCENT, .sized_in_place = true, .pods_have_extra = true}, 0},
        {"pods are resized", {.present = THRESHOLD_PINNED, .sized_in_place = true, .pods_differ = true}, 350},
        {"the policy is resumed", {.present = THRESHOLD_ABSENT, .sized_in_place = true, .pods_differ = true}, 350},
        {"the VPA goes", {.present = THRESHOLD_PINNED, .pods_differ = true}, 350},
        {"the pods are restored", {.present = THRESHOLD_PINNED}, 0},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct threshold_facts facts = cases[i].facts;
        facts.percent = 70;
        facts.template_request = 500;
        facts.has_pods = true;
        expect_row(cases[i].story, threshold_pinned_amount(&facts) == cases[i].amount);
    }
}

TEST(a_threshold_is_not_pinned_on_a_guess) {
    struct threshold_facts facts = {.percent = 70, .template_request = 15, .sized_in_place = true};
    assert_int_equal(threshold_pinned_amount(&facts), 0);
    facts.has_pods = true;
    assert_int_equal(threshold_pinned_amount(&facts), 11);
    facts.template_request = 0;
    assert_int_equal(threshold_pinned_amount(&facts), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_threshold_changes_its_form_only_while_both_forms_mean_the_same),
        cmocka_unit_test(a_threshold_is_not_pinned_on_a_guess),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
