/* The table of settings, their layers, and files of them. */
#include "fixtures.h"

#include "settings/edit.h"

static const char *failure_of(const char *flag_text, const char *data_text) {
    assignments flags = fixture_assignments(flag_text), data = fixture_assignments(data_text);
    struct error err = {0};
    settings_release(settings_build(&flags, &data, &err));
    return arena_text(&fixtures, err.message);
}

TEST(the_configmap_wins_over_flags_and_flags_over_defaults) {
    assignments flags = fixture_assignments("recommender-interval=90s round-cpu-millicores=5");
    assignments data = fixture_assignments("round-cpu-millicores=7 _note=anything engines=Nodes,,vertical");
    struct error err;
    const struct settings *settings = settings_build(&flags, &data, &err);
    assert_true(settings->margin_fraction == 0.15 && !SETTING_GIVEN(settings, margin_fraction));
    assert_true(settings->recommender_interval == 90 * TIME_SECOND &&
                settings->sources[SETTING_ID_recommender_interval] == FROM_FLAG);
    assert_true(settings->round_cpu == 7 && settings->sources[SETTING_ID_round_cpu] == FROM_CONFIGMAP);
    assert_string_equal(settings->texts[SETTING_ID_recommender_interval], "1m30s");
    assert_string_equal(settings->engines, "nodes,vertical");
    settings_release(settings);
}

TEST(a_bad_value_names_its_key_and_what_is_allowed) {
    static const char *const cases[][3] = {
        {"", "recommendation-margin-fraction=-1",
         "recommendation-margin-fraction: \"-1\" is not a number from 0 to 10"},
        {"", "recommendation-margin-fraction=30%", "write a fraction, such as 0.3 for 30%"},
        {"", "container-recommendation-max-allowed-memory=512m", "is not a memory quantity"},
        {"", "target-cpu-percentile=NaN", "target-cpu-percentile: \"NaN\" is not a number from 0 to 1"},
        {"recommender-interval=60", "",
         "--recommender-interval: \"60\" is not a duration (like 90s or 2h) from 100ms to 24h"},
        {"", "kube-api-qps=0", "above 0"},
        {"", "update-worker-count=1.5", "is not a whole number"},
        {"", "engines=vertical,node", "\"node\" is not a comma-separated list of vertical, horizontal, resize, nodes"},
        {"", "storage=disk", "is not one of checkpoint, prometheus"},
        {"", "container-recommendation-max-allowed-memory=1GB", "is not a memory quantity"},
        {"", "recomender-interval=1m", "unknown setting \"recomender-interval\" (did you mean recommender-interval?)"},
        {"", "nodes=1:2:a", "use `reconfigure --nodes MIN:MAX:NAME`"},
        {"", "prometheus-address=http://elsewhere", "prometheus-address cannot be set in the ConfigMap"},
        {"use-external-metrics", "", "--use-external-metrics: this is not supported"},
        {"", "vmodule=x", "vmodule is not supported: logs go to standard error"},
        {"feature-gates=Nope=true", "", "unknown gate \"Nope\""},
        {"vpa-object-namespace=a", "ignored-vpa-object-namespaces=b", "not both"},
        {"leader-elect-renew-deadline=15s", "", "must be shorter than leader-elect-lease-duration (15s)"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) expect_contains(failure_of(cases[i][0], cases[i][1]), cases[i][2]);
    expect_lacks(failure_of("", "password=hunter2"), "hunter2");
}

TEST(spelling_is_no_change) {
    assert_true(settings_equal(fixture_settings(""),
                               fixture_settings("recommender-interval=60s recommendation-margin-fraction=.150")));
    assert_true(settings_equal(fixture_settings("container-recommendation-max-allowed-cpu=1"),
                               fixture_settings("container-recommendation-max-allowed-cpu=1000m")));
    assert_false(settings_equal(fixture_settings(""), fixture_settings("recommender-interval=61s")));
}

TEST(the_table_is_consistent) {
    for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT; setting++) {
        expect_row(setting->name, setting_find(setting->name) == setting);
        expect_row(setting->name, !text_empty(setting->help));
        expect_row(setting->name, !(setting->traits & SECRET) || setting->traits & FLAG_ONLY);
    }
}

static const char *changes_in(const char *file) {
    assignments changes = {0};
    struct error err;
    if (!changes_parse_file(&fixtures, str_of(file), &changes, &err)) return arena_text(&fixtures, err.message);
    struct buf text = {0};
    VEC_EACH (change, &changes) buf_printf(&text, "%s=%s;", change->name, change->value ? change->value : "(removed)");
    return arena_take(&fixtures, &text);
}

TEST(files_as_people_save_them) {
    static const char *const same[] = {
        "engines: vertical,nodes\nrecommender-interval: 30s\n",
        "\xEF\xBB\xBF# Ours\r\n\r\nengines: [vertical, nodes]\r\nrecommender-interval: 30s",
        "{\"engines\": \"vertical,nodes\", \"recommender-interval\": \"30s\"}",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\ndata:\n  engines: vertical,nodes\n  recommender-interval: 30s\n",
        "\xEF\xBB\xBF# Ours\r\nengines = vertical,nodes\r\n\r\nrecommender-interval=30s\r\n",
        "export ENGINES=\"vertical,nodes\"\nRECOMMENDER_INTERVAL='30s'\n",
        "engines='vertical,nodes' # it's ours\nrecommender-interval=30s\t# checked\n",
        "--engines=vertical,nodes\n--recommender-interval=30s\n",
    };
    for (size_t i = 0; i < COUNT(same); i++)
        assert_string_equal(changes_in(same[i]), "engines=vertical,nodes;recommender-interval=30s;");
    static const char *const others[][2] = {
        {"storage: ~\n", "storage=(removed);"},
        {"{\"nodeGroups\":[]}", "settings={\"nodeGroups\":[]};"},
        {"a=1\nb: 2\n", "line 2: expected KEY=VALUE"},
        {"a=1\n\na=2\n", "line 3: a is given twice"},
        {"a: 1\n b: [\n", "line 2: "},
        {"---\na: 1\n---\n# nothing more\n", "a=1;"},
        {"a: 1\n---\nb: 2\n", "line 3: a second YAML document"},
        {"items:\n- {name: a, value: '1', source: configmap}\n- {name: b, value: '2', source: flag}\n", "a=1;"},
        {"kind: Secret\n", "it is a Secret, not a ConfigMap"},
        {"", "it holds no settings"},
        {"a=\"x # y\"\nb=x#y\n", "a=x # y;b=x#y;"},
        {"// ours\n{\n\"a\": 1}\n", "line 1: begin a comment with #"},
        {"# ours\na:\xC2\xA0x\nb: 2\n", "line 2 has a no-break space"},
    };
    for (size_t i = 0; i < COUNT(others); i++) expect_contains(changes_in(others[i][0]), others[i][1]);
}

TEST(changes_round_trip) {
    assignments before = fixture_assignments("a=1 b=2 c=3"), after = fixture_assignments("d= c=3 b=5");
    assignments changes = changes_between(&fixtures, &before, &after),
                result = changes_apply(&fixtures, &before, &changes);
    assert_int_equal(changes.len, 3);
    assert_string_equal(assignments_digest(&result).text, assignments_digest(&after).text);
    assert_string_not_equal(assignments_digest(&before).text, assignments_digest(&after).text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_configmap_wins_over_flags_and_flags_over_defaults),
        cmocka_unit_test(a_bad_value_names_its_key_and_what_is_allowed),
        cmocka_unit_test(spelling_is_no_change),
        cmocka_unit_test(the_table_is_consistent),
        cmocka_unit_test(files_as_people_save_them),
        cmocka_unit_test(changes_round_trip),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
