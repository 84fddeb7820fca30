/* Which settings are in force, and who leads. */
#include "fixtures.h"

#include "base/file.h"
#include "controller/candidate.h"
#include "controller/config.h"

static const assignments no_flags;

static enum config_outcome observe(struct config *config, const char *text, const char *version) {
    assignments data = fixture_assignments(text);
    return config_observe(config, text ? &data : NULL, version);
}

TEST(each_edit_has_its_outcome_once) {
    static const struct {
        const char *row, *data;
        enum config_outcome outcome;
        int64_t round_cpu;
        bool rejected, deleted;
    } steps[] = {
        {"one that never existed", NULL, CONFIG_UNCHANGED, 1},
        {"created", "round-cpu-millicores=5", CONFIG_CHANGED, 5},
        {"only a label changed", "round-cpu-millicores=5", CONFIG_UNCHANGED, 5},
        {"only a comment or a spelling", "_why=x round-cpu-millicores=+5 storage=checkpoint", CONFIG_UNCHANGED, 5},
        {"a good key beside a bad one", "round-cpu-millicores=6 engines=all", CONFIG_REJECTED, 5, .rejected = true},
        {"the same bad data again", "engines=all round-cpu-millicores=6", CONFIG_UNCHANGED, 5, .rejected = true},
        {"bad in another way", "nonsense=1", CONFIG_REJECTED, 5, .rejected = true},
        {"put back", "round-cpu-millicores=5", CONFIG_UNCHANGED, 5},
        {"deleted", NULL, CONFIG_DELETED, 5, .deleted = true},
        {"still deleted", NULL, CONFIG_UNCHANGED, 5, .deleted = true},
        {"created empty", "", CONFIG_CHANGED, 1},
    };
    struct config config;
    struct error err;
    assert_true(config_start(&config, &no_flags, NULL, "", NULL, &err));
    for (size_t i = 0; i < COUNT(steps); i++) {
        const struct settings *before = settings_retain(config.settings);
        expect_row(steps[i].row, observe(&config, steps[i].data, short_printf("%zu", i).text) == steps[i].outcome);
        expect_row(steps[i].row, config.settings->round_cpu == steps[i].round_cpu);
        expect_row(steps[i].row, (config.settings != before) == (steps[i].outcome == CONFIG_CHANGED));
        expect_row(steps[i].row,
                   (config.rejection.kind != ERROR_NONE) == steps[i].rejected && config.deleted == steps[i].deleted);
        settings_release(before);
    }
    config_release(&config);
}

TEST(what_a_start_falls_back_on) {
    static const struct {
        const char *row, *data, *stored;
        int64_t round_cpu; /* 0: it does not start */
    } cases[] = {
        {"good data beats what is stored", "round-cpu-millicores=5", "round-cpu-millicores=9", 5},
        {"bad data", "nonsense=1", "round-cpu-millicores=9", 9},
        {"bad data after a run on defaults", "nonsense=1", "", 1},
        {"bad data and nothing stored", "nonsense=1", NULL, 0},
        {"bad data and nothing usable stored", "nonsense=1", "obsolete=1", 0},
        {"deleted", NULL, "round-cpu-millicores=9", 9},
        {"deleted and nothing usable stored", NULL, "obsolete=1", 1},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assignments data = fixture_assignments(cases[i].data), stored = fixture_assignments(cases[i].stored);
        struct config config;
        struct error err;
        bool started =
            config_start(&config, &no_flags, cases[i].data ? &data : NULL, "1", cases[i].stored ? &stored : NULL, &err);
        expect_row(cases[i].row, (started ? config.settings->round_cpu : 0) == cases[i].round_cpu);
        if (!started) expect_contains(err.message, "nonsense");
        config_release(&config);
    }
}

TEST(the_published_state_gives_the_settings_in_force_and_no_secret) {
    assignments flags =
        fixture_assignments("password=hunter2 prometheus-address=http://a:hunter2@b round-cpu-millicores=3");
    struct config config;
    struct error err;
    assert_true(config_start(&config, &flags, NULL, "", NULL, &err));
    assert_int_equal(observe(&config, "storage=prometheus recommender-interval=5s", "1"), CONFIG_CHANGED);
    assert_string_equal(config.settings->storage, "checkpoint");

    struct controller_state published = {.leader = "a",
                                         .version = "1",
                                         .heartbeat = TIME_DAY,
                                         .heartbeat_lasts = TIME_MINUTE},
                            read;
    config_report(&config, &fixtures, &published);
    struct buf text = {0};
    buf_add_text(&text, "{\"data\":");
    controller_state_encode(&published, &text);
    buf_add_text(&text, "}");
    const char *object = arena_take(&fixtures, &text);
    expect_lacks(object, "hunter2");
    controller_state_decode(&fixtures, fixture_json(object), TIME_DAY + TIME_MINUTE, &read);
    assert_int_equal(read.presence, CONTROLLER_ABSENT);
    controller_state_decode(&fixtures, fixture_json(object), TIME_DAY + TIME_MINUTE - 1, &read);
    assert_int_equal(read.presence, CONTROLLER_RUNNING);
    const struct settings *seen = controller_settings_resolve(&read, NULL, NULL, &err);
    assert_true(seen->round_cpu == 3 && seen->recommender_interval == 5 * TIME_SECOND &&
                text_equal(seen->storage, "checkpoint"));
    settings_release(seen);
    config_release(&config);
}

static const struct json *stored_sample(const char *name) {
    struct str text;
    struct error err;
    assert_true(
        file_read(&fixtures, short_printf("tests/cases/stored/%s-configmap.json", name).text, MIB, &text, &err));
    return json_parse(&fixtures, text, &err);
}

TEST(the_configmaps_of_release_0_1_0_open_whole) {
    const struct json *status = stored_sample("status");
    struct controller_state stored;
    controller_state_decode(&fixtures, status, json_time(status, "metadata.creationTimestamp"), &stored);
    expect_contains(controller_state_engine(&stored, "nodes")->problem, "broken is skipped");
    expect_contains(controller_state_memory(&stored, "nodes"), "backoffUntil");
    struct buf members = {0};
    struct error err;
    controller_state_write_members(&stored, &members);
    const char *rewritten = arena_printf(&fixtures, "{%s}", arena_take(&fixtures, &members));
    assert_string_equal(rewritten, json_text(status, "data.state"));

    const struct json *object = stored_sample("settings");
    assignments data = assignments_decode(&fixtures, json_get(object, "data"));
    assert_string_equal(assignments_digest(&data).text, stored.seen_digest);
    const struct settings *settings = controller_settings_resolve(&stored, object, NULL, &err);
    assert_int_equal(err.kind, ERROR_NONE);
    assert_string_equal(settings->texts[SETTING_ID_margin_fraction], "0.3");
    assert_int_equal(settings->round_cpu, 5);
    assert_int_equal(settings->history_length, 8 * TIME_DAY); /* The stored 3d waits for a restart. */
    assert_string_equal(settings->prometheus_ca_file, "");
    assert_string_equal(settings->prometheus_password, "");
    settings_release(settings);
}

TEST(a_command_lays_its_flags_over_the_settings_of_the_controller) {
    static const struct {
        const char *row, *flags, *last_good, *data, *own;
        int64_t round_cpu;
        bool has_problem;
    } cases[] = {
        {"no controller and no ConfigMap", .round_cpu = 1},
        {"a ConfigMap that no controller has read", .data = "'5'", .round_cpu = 5},
        {"a published flag", .flags = "round-cpu-millicores=3", .round_cpu = 3},
        {"the ConfigMap wins over it", .flags = "round-cpu-millicores=3", .data = "'5'", .round_cpu = 5},
        {"our own flag wins over both", .flags = "round-cpu-millicores=3", .data = "'5'",
         .own = "round-cpu-millicores=7", .round_cpu = 7},
        {"a bad ConfigMap", .last_good = "round-cpu-millicores=9", .data = "'x'", .round_cpu = 9, .has_problem = true},
        {"a bad ConfigMap and nothing stored", .data = "'x'", .round_cpu = 1, .has_problem = true},
        {"a deleted ConfigMap", .last_good = "round-cpu-millicores=9", .round_cpu = 9},
        {"settings of a later release", .flags = "novel=1", .last_good = "newer=1 round-cpu-millicores=9",
         .round_cpu = 9},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct controller_state stored = {.flags = fixture_assignments(cases[i].flags),
                                          .last_good = fixture_assignments(cases[i].last_good)};
        const struct json *object =
            cases[i].data ? fixture_json(short_printf("{'data':{'round-cpu-millicores':%s}}", cases[i].data).text)
                          : NULL;
        assignments own = fixture_assignments(cases[i].own);
        struct error problem;
        const struct settings *settings = controller_settings_resolve(&stored, object, &own, &problem);
        expect_row(cases[i].row,
                   settings->round_cpu == cases[i].round_cpu && (problem.kind != ERROR_NONE) == cases[i].has_problem);
        settings_release(settings);
    }
}

TEST(a_lease_is_taken_only_when_its_holder_must_have_stopped) {
    static const struct {
        const char *row;
        int64_t now;
        const char *holder, *version; /* no Lease if the holder is NULL */
        bool leading;
        enum lease_action action;
    } steps[] = {
        {"there is none", 1, NULL, "", false, LEASE_CLAIM},
        {"another holds it", 1000, "other", "1", false, LEASE_WAIT},
        {"and renews it", 10000, "other", "2", false, LEASE_WAIT},
        {"a millisecond before it lapses", 24999, "other", "2", false, LEASE_WAIT},
        {"it has lapsed", 25000, "other", "2", false, LEASE_CLAIM},
        {"renewed late", 26000, "other", "3", false, LEASE_WAIT},
        {"deleted under its holder", 27000, NULL, "", false, LEASE_WAIT},
        {"released", 28000, "", "4", false, LEASE_CLAIM},
        {"our claim landed, though its answer was lost", 29000, "us", "5", false, LEASE_CLAIM},
        {"ours", 30000, "us", "6", true, LEASE_RENEW},
        {"deleted under us", 31000, NULL, "", true, LEASE_RENEW},
        {"taken from us", 32000, "other", "7", true, LEASE_STEP_DOWN},
        {"taken and released while we were away", 33000, "", "8", true, LEASE_STEP_DOWN},
    };
    struct lease_candidate candidate = {0};
    for (size_t i = 0; i < COUNT(steps); i++) {
        struct lease lease = {
            .meta.version = steps[i].version, .holder = steps[i].holder, .duration = 15 * TIME_SECOND};
        int64_t until = 0;
        candidate.leading = steps[i].leading;
        expect_row(steps[i].row, candidate_decide(&candidate, lease.holder ? &lease : NULL, "us", steps[i].now,
                                                  &until) == steps[i].action);
        expect_row(steps[i].row, steps[i].action != LEASE_WAIT || until > steps[i].now);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_edit_has_its_outcome_once),
        cmocka_unit_test(what_a_start_falls_back_on),
        cmocka_unit_test(the_published_state_gives_the_settings_in_force_and_no_secret),
        cmocka_unit_test(the_configmaps_of_release_0_1_0_open_whole),
        cmocka_unit_test(a_command_lays_its_flags_over_the_settings_of_the_controller),
        cmocka_unit_test(a_lease_is_taken_only_when_its_holder_must_have_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
