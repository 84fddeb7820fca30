/* The vertical engine's decisions, beyond what upstream's cases cover. */
#include "fixtures.h"

#include "model/sizing/enrolment.h"
#include "model/sizing/vpa_status.h"
#include "vertical/recommender/oom_watch.h"

#define NOON (INT64_C(1780000000) * TIME_SECOND)

static const struct vpa *vpa_of(const char *text) { return fixture_record(sizeof(struct vpa), vpa_decode, NULL, text); }

static struct container_history *idle_container(struct workload_history *history, const char *name,
                                                const struct settings *settings) {
    struct container_history *container = history_container(history, name, settings);
    struct sample_cursor state = {0};
    struct memory_rules rules = memory_rules_for(settings, advice_policy(NULL, "app"));
    aggregate_add_cpu(&container->aggregate, &state, NOON, 1, 1);
    aggregate_add_memory(&container->aggregate, &state, &rules, NOON, MIB);
    container->present = true;
    container->created_at = 1;
    return container;
}

TEST(sidecars_get_a_floor_share_and_vanished_containers_none) {
    const struct settings *settings = fixture_settings("strategy=vpa");
    struct workload_history *history = ARENA_NEW(&fixtures, struct workload_history);
    idle_container(history, "proxy", settings);
    idle_container(history, "mesh", settings)->is_sidecar = true;
    idle_container(history, "gone", settings)->present = false;
    idle_container(history, "app", settings);
    struct vpa_status status = vpa_status_decide(
        &fixtures, &(struct vpa_facts){{history, vpa_of("{}"), .settings = settings}, .has_pods = true}, NOON);
    static const char *const names[] = {"app", "mesh", "proxy"};
    assert_int_equal(status.containers.len, COUNT(names));
    for (size_t i = 0; i < COUNT(names); i++) {
        assert_string_equal(status.containers.items[i].container, names[i]);
        assert_int_equal(status.containers.items[i].amounts[ESTIMATE_TARGET][RESOURCE_MEMORY], 125 * MIB);
        assert_int_equal(status.containers.items[i].limited_by[RESOURCE_MEMORY], LIMITED_BY_FLOOR);
    }
    history_release(history);
}

TEST(a_cap_keeps_its_spelling_and_the_maximum_wins) {
    static const char *const cases[][3] = {
        {"'minAllowed':{'memory':'1000M'}", "", "1G"},
        {"'minAllowed':{'memory':'1.5Gi'}", "", "1536Mi"},
        {"'minAllowed':{'memory':'2Gi'},'maxAllowed':{'memory':'512M'}", "", "512M"},
        {"'maxAllowed':{'memory':'0'}", "", "250Mi"},
        {"'mode':'Auto'", "container-recommendation-max-allowed-memory=100M", "100M"},
        {"'maxAllowed':{'memory':'200Mi'}", "container-recommendation-max-allowed-memory=100M", "200Mi"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct vpa *vpa = vpa_of(arena_printf(
            &fixtures, "{'spec':{'resourcePolicy':{'containerPolicies':[{'containerName':'*',%s}]}}}", cases[i][0]));
        struct workload_history history = {0};
        struct advice_facts facts = {
            &history, vpa, .settings = fixture_settings(arena_printf(&fixtures, "strategy=vpa %s", cases[i][1]))};
        struct recommendation result =
            advice_for(&facts, idle_container(&history, "app", facts.settings)).recommendation;
        history_release(&history);
        assert_string_equal(recommendation_text(&result, ESTIMATE_TARGET, RESOURCE_MEMORY).text, cases[i][2]);
        assert_string_equal(recommendation_text(&result, ESTIMATE_UNCAPPED_TARGET, RESOURCE_MEMORY).text, "250Mi");
    }
}

TEST(conditions_keep_their_time_and_their_neighbours) {
    const struct vpa *vpa =
        vpa_of("{'status':{'conditions':["
               "{'type':'Theirs','status':'True','lastTransitionTime':'2020-01-01T00:00:00Z'},"
               "{'type':'ConfigDeprecated','status':'True'},{'type':'NoPodsMatched','status':'True'},"
               "{'type':'RecommendationProvided','status':'False','lastTransitionTime':'2021-01-01T00:00:00Z'}]}}");
    struct workload_history *history = ARENA_NEW(&fixtures, struct workload_history);
    struct vpa_status status = vpa_status_decide(
        &fixtures, &(struct vpa_facts){{history, vpa, .settings = fixture_settings("")}, .has_pods = true}, NOON);
    struct buf text = {0};
    conditions_write(&text, &status.conditions);
    assert_string_equal(
        arena_take(&fixtures, &text),
        "\"conditions\":[{\"type\":\"RecommendationProvided\",\"status\":\"False\",\"lastTransitionTime\":\"2021-01-01T00:00:00Z\"},"
        "{\"type\":\"Theirs\",\"status\":\"True\",\"lastTransitionTime\":\"2020-01-01T00:00:00Z\"}]");
    history_release(history);
}

TEST(only_a_notable_change_is_worth_a_write) {
    static const struct {
        const char *row;
        enum estimate estimate;
        int64_t amount;
        enum status_change change;
        bool only_narrows;
    } cases[] = {
        {"nothing moved", ESTIMATE_TARGET, 1000, STATUS_SAME, true},
        {"any move of the target", ESTIMATE_TARGET, 1001, STATUS_CHANGED},
        {"or of the uncapped one", ESTIMATE_UNCAPPED_TARGET, 999, STATUS_CHANGED},
        {"a bound just under 5%", ESTIMATE_UPPER_BOUND, 951, STATUS_DRIFTED, true},
        {"a bound by 5%", ESTIMATE_LOWER_BOUND, 1050, STATUS_CHANGED, true},
        {"or outwards", ESTIMATE_UPPER_BOUND, 1050, STATUS_CHANGED},
        {"a resource dropped", ESTIMATE_LOWER_BOUND, AMOUNT_UNSET, STATUS_CHANGED},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct recommendation before = {"app", {{1000, 1}, {1000, 1}, {1000, 1}, {1000, 1}}}, after = before;
        after.amounts[cases[i].estimate][RESOURCE_CPU] = cases[i].amount;
        struct vpa_status stored = {{&before, 1}}, wanted = {{&after, 1}};
        expect_row(cases[i].row, vpa_status_compare(&stored, &wanted) == cases[i].change);
        expect_row(cases[i].row, vpa_status_only_narrows(&stored, &wanted) == cases[i].only_narrows);
    }
    assert_int_equal(vpa_status_compare(&(struct vpa_status){0}, &(struct vpa_status){.observed_generation = 1}),
                     STATUS_CHANGED);
}

TEST(which_vpas_are_ours) {
    static const struct {
        const char *recommenders, *flags;
        bool served;
    } cases[] = {
        {"", "", true},
        {"{'name':'default'}", "", true},
        {"{'name':'other'}", "", false},
        {"", "recommender-name=other", false},
        {"{'name':'a'},{'name':'other'}", "recommender-name=other", true},
        {"", "vpa-object-namespace=shop", true},
        {"", "vpa-object-namespace=shops", false},
        {"", "ignored-vpa-object-namespaces=a,shop", false},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *text = arena_printf(&fixtures, "{'metadata':{'namespace':'shop'},'spec':{'recommenders':[%s]}}",
                                        cases[i].recommenders);
        expect_row(text, vpa_is_served(vpa_of(text), fixture_settings(cases[i].flags)) == cases[i].served);
    }
}

TEST(a_policys_memory_rules_need_the_gate) {
    const struct vpa *vpa = vpa_of("{'spec':{'resourcePolicy':{'containerPolicies':[{'containerName':'app',"
                                   "'oomBumpUpRatio':'1.5','memoryAggregationIntervalSeconds':60}]}}}");
    const struct container_policy *policy = container_policy_for(&vpa->policies, "app");
    assert_int_equal(memory_rules_for(fixture_settings(""), policy).interval, TIME_DAY);
    struct memory_rules rules =
        memory_rules_for(fixture_settings("feature-gates=InPlace=true,PerVPAConfig=true"), policy);
    assert_true(rules.interval == TIME_MINUTE && rules.interval_count == 8 && rules.oom_bump_ratio == 1.5 &&
                rules.oom_min_bump == 100 * MIB);
}

TEST(only_a_new_kill_counts) {
    static const struct {
        const char *row;
        struct container before, after;
        bool counts;
    } cases[] = {
        {"killed", {.running = true}, {.terminated = true, .oom_killed = true}, true},
        {"ended otherwise", {.running = true}, {.terminated = true}, false},
        {"still the same kill",
         {.terminated = true, .oom_killed = true},
         {.terminated = true, .oom_killed = true},
         false},
        {"killed again", {.terminated = true}, {.terminated = true, .oom_killed = true, .restarts = 1}, true},
        {"restarted between two updates",
         {.running = true},
         {.running = true, .oom_killed = true, .restarts = 1},
         true},
        {"restart after a kill already seen",
         {.terminated = true},
         {.running = true, .oom_killed = true, .restarts = 1},
         false},
        {"an old kill", {.running = true, .restarts = 1}, {.running = true, .oom_killed = true, .restarts = 1}, false},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        expect_row(cases[i].row, oom_kill_between(&cases[i].before, &cases[i].after) == cases[i].counts);
}

TEST(history_expires_after_its_span) {
    static const struct {
        const char *row;
        bool present, fed;
        int64_t age;
        bool expired;
    } cases[] = {
        {"just within the span", false, true, 8 * TIME_DAY - 1, false},
        {"at its end", false, true, 8 * TIME_DAY, true},
        {"a monthly job between its runs", true, true, 30 * TIME_DAY, false},
        {"stored history of a container still wanted", true, false, 80 * TIME_DAY, false},
        {"of a vanished one, for a while", false, false, TIME_DAY, false},
        {"but not for ever", false, false, 8 * TIME_DAY, true},
    };
    const struct settings *settings = fixture_settings("");
    struct memory_rules rules = memory_rules_for(settings, advice_policy(NULL, "app"));
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct workload_history *history = ARENA_NEW(&fixtures, struct workload_history);
        struct container_history *container = idle_container(history, "app", settings);
        container->present = cases[i].present;
        container->fed_at = cases[i].fed;
        expect_row(cases[i].row, container_history_expired(container, &rules, 1 + cases[i].age) == cases[i].expired);
        history_release(history);
    }
}

TEST(history_follows_the_target_and_outlasts_a_brief_absence) {
    struct history_store store = {0};
    struct vpa_history *history = history_store_open(&store, "shop/web", true, 10);
    assert_false(vpa_history_retarget(history, "web"));
    idle_container(&history->current.usage, "app", fixture_settings(""));
    history_store_forget(&store, 10);
    assert_non_null(history_store_open(&store, "shop/web", true, 20)->current.usage.containers);
    assert_true(vpa_history_retarget(history, "api"));
    assert_null(history->current.usage.containers);
    assert_false(vpa_history_retarget(history, "web"));
    assert_true(history->current.usage.containers->unsaved);
    history_store_forget(&store, 21);
    assert_int_equal(store.vpas.len, 0);
    history_store_release(&store);
}

TEST(enrolment_follows_the_labels_and_yields_to_other_vpas) {
    static const struct {
        const char *row;
        struct enrolment_facts facts;
        enum enrolment_action action;
        const char *mode;
    } cases[] = {
        {"no label", {0}, ENROLMENT_KEEP},
        {"a workload's label alone", {.of_workload = "inplace"}, ENROLMENT_KEEP},
        {"enrolled", {"InPlace"}, ENROLMENT_CREATE, "InPlace"},
        {"as applied", {"off", .applied = "off"}, ENROLMENT_KEEP, "Off"},
        {"the workload's own choice", {"inplace", "off", "inplace"}, ENROLMENT_UPDATE, "Off"},
        {"opted out", {"inplace", "none", "inplace"}, ENROLMENT_DELETE},
        {"the label is gone", {.applied = "off"}, ENROLMENT_DELETE},
        {"another's VPA", {"off", .has_other_vpa = true}, ENROLMENT_KEEP, "Off"},
        {"another's VPA has come", {"off", .applied = "off", .has_other_vpa = true}, ENROLMENT_DELETE, "Off"},
        {"a slip changes nothing", {"in-place", .applied = "inplace"}, ENROLMENT_MISTYPED},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct enrolment got = enrolment_decide(&cases[i].facts);
        expect_row(cases[i].row, got.action == cases[i].action && text_equal(got.update_mode, cases[i].mode));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(enrolment_follows_the_labels_and_yields_to_other_vpas),
        cmocka_unit_test(sidecars_get_a_floor_share_and_vanished_containers_none),
        cmocka_unit_test(a_cap_keeps_its_spelling_and_the_maximum_wins),
        cmocka_unit_test(conditions_keep_their_time_and_their_neighbours),
        cmocka_unit_test(only_a_notable_change_is_worth_a_write),
        cmocka_unit_test(which_vpas_are_ours),
        cmocka_unit_test(a_policys_memory_rules_need_the_gate),
        cmocka_unit_test(only_a_new_kill_counts),
        cmocka_unit_test(history_expires_after_its_span),
        cmocka_unit_test(history_follows_the_target_and_outlasts_a_brief_absence),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
