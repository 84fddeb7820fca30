/* The VPA recommender's own answers to series of samples, in tests/cases/vpa. */
#include "fixtures.h"

#include <glob.h>
#include <math.h>

#include "base/file.h"
#include "model/sizing/vpa_status.h"
#include "usage/checkpoint_format.h"
#include "usage/checkpoint_peaks.h"
#include "json/writer.h"

struct replay {
    const struct json *file;
    const struct settings *settings;
    struct workload_history *history;
};

static void feed_container(const struct replay *replay, const char *pod, const struct json *series) {
    struct container_history *container =
        history_container(replay->history, json_text(series, "name"), replay->settings);
    struct sample_cursor *state = history_cursor(container, pod);
    struct memory_rules rules = memory_rules_for(replay->settings, advice_policy(NULL, "app"));
    container->present = true;
    JSON_EACH (event, json_get(series, "events")) {
        const struct json *time = json_first(event), *cores = time->next;
        int64_t at = json_int(time, "", 0) * TIME_SECOND, millicores;
        if (text_equal(cores->text, "oom")) {
            aggregate_add_oom(&container->aggregate, state, &rules, at,
                              json_amount(json_get(series, "requests"), RESOURCE_MEMORY));
            continue;
        }
        assert_true(quantity_parse_milli(str_of(cores->text), &millicores));
        aggregate_add_cpu(&container->aggregate, state, at, millicores, 1);
        aggregate_add_memory(&container->aggregate, state, &rules, at, json_int(cores->next, "", 0));
    }
}

static struct replay replay_file(const char *path) {
    struct error err;
    struct str text;
    assert_true(file_read(&fixtures, path, JSON_MAX_BYTES, &text, &err));
    struct replay replay = {.file = json_parse(&fixtures, text, &err),
                            .history = ARENA_NEW(&fixtures, struct workload_history)};
    struct buf flags = {0};
    buf_add_text(&flags, "strategy=vpa ");
    JSON_EACH (flag, json_get(replay.file, "flags")) buf_printf(&flags, "%s ", flag->text);
    replay.settings = fixture_settings(arena_take(&fixtures, &flags));
    JSON_EACH (pod, json_get(replay.file, "pods"))
        JSON_EACH (series, json_get(pod, "containers")) feed_container(&replay, json_text(pod, "name"), series);
    return replay;
}

static void expect_same(const char *path, const struct json *actual, const struct json *wanted) {
    if (!json_equal(actual, wanted))
        fail_msg("%s:\n%s\nis not\n%s", path, json_format(&fixtures, "%p", actual),
                 json_format(&fixtures, "%p", wanted));
}

static const struct json *recommendation_of(const struct replay *replay) {
    const char *vpa =
        json_format(&fixtures, "{'spec':{'resourcePolicy':%p}}", json_get(replay->file, "resourcePolicy"));
    struct vpa_facts facts = {.usage = {.history = replay->history,
                                        .vpa = fixture_record(sizeof(struct vpa), vpa_decode, NULL, vpa),
                                        .settings = replay->settings},
                              .has_pods = true};
    struct vpa_status status = vpa_status_decide(&fixtures, &facts, 1);
    struct buf text = {0};
    vpa_status_write(&text, &status);
    return json_get(fixture_json(arena_take(&fixtures, &text)), "recommendation");
}

static const struct json *checkpoint_of(const struct container_history *container) {
    struct buf text = {0};
    checkpoint_write_status(&text, container, 1);
    return fixture_json(arena_take(&fixtures, &text));
}

/* Upstream leaves the open peaks out of its checkpoints, and we do not. */
static void take_out_open_peaks(struct container_history *container, int64_t now) {
    MAP_EACH (pod, &container->pods) {
        const struct sample_cursor *state = history_cursor(container, pod->key);
        if (state->has_memory && now < state->window_end)
            histogram_subtract(&container->aggregate.histograms[RESOURCE_MEMORY],
                               (double)MAX(state->peak, state->oom_peak), 1, state->window_end);
    }
}

static void expect_checkpoint(const char *path, const struct json *actual, const struct json *wanted) {
    static const char *const members[] = {"version", "firstSampleStart", "lastSampleStart", "totalSamplesCount"};
    static const char *const histograms[] = {"cpuHistogram", "memoryHistogram"};
    for (size_t i = 0; i < COUNT(members); i++)
        expect_same(path, json_get(actual, members[i]), json_get(wanted, members[i]));
    for (size_t i = 0; i < COUNT(histograms); i++) {
        const struct json *ours = json_get(actual, histograms[i]), *theirs = json_get(wanted, histograms[i]);
        expect_same(path, json_get(ours, "bucketWeights"), json_get(theirs, "bucketWeights"));
        /* Upstream keeps one aggregate for each set of labels, and merging them moves the reference time by whole days.
         */
        int64_t moved = json_time(theirs, "referenceTimestamp") - json_time(ours, "referenceTimestamp");
        expect_row(path, moved == 0 || strstr(path, "multi-pod"));
        double total = json_double(theirs, "totalWeight", 0) * exp2((double)moved / TIME_DAY);
        expect_row(path, fabs(json_double(ours, "totalWeight", 0) - total) <= total * 1e-9);
    }
}

static void for_each_series(void (*check)(const char *path, struct replay *replay)) {
    glob_t found;
    assert_int_equal(glob("tests/cases/vpa/series-*.json", 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 16);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct replay replay = replay_file(found.gl_pathv[i]);
        check(found.gl_pathv[i], &replay);
        history_release(replay.history);
    }
    globfree(&found);
}

static void check_recommendation(const char *path, struct replay *replay) {
    /* Upstream offers the floor where there are no samples. */
    bool differs_on_purpose = strstr(path, "no-samples") != NULL;
    expect_same(path, recommendation_of(replay),
                differs_on_purpose ? fixture_json("{}") : json_at(replay->file, "expect.recommendation"));
}

static void check_checkpoints(const char *path, struct replay *replay) {
    JSON_EACH (wanted, json_at(replay->file, "expect.checkpoints")) {
        struct container_history *container = history_container(replay->history, wanted->key, replay->settings);
        take_out_open_peaks(container, json_int(replay->file, "now", 0) * TIME_SECOND);
        expect_checkpoint(path, checkpoint_of(container), wanted);
    }
}

static void check_restart(const char *path, struct replay *replay) {
    const struct json *before = recommendation_of(replay);
    for (struct container_history *each = replay->history->containers; each; each = each->next) {
        const struct json *checkpoint = fixture_json(json_format(&fixtures, "{'status':%p}", checkpoint_of(each)));
        struct error err;
        aggregate_release(&each->aggregate);
        assert_true(checkpoint_merge(each, checkpoint, &err));
    }
    const struct json *after = json_first(json_get(recommendation_of(replay), "containerRecommendations"));
    JSON_EACH (container, json_get(before, "containerRecommendations")) {
        expect_same(path, json_get(after, "target"), json_get(container, "target"));
        after = after->next;
    }
}

TEST(every_series_gives_upstreams_recommendation) { for_each_series(check_recommendation); }
TEST(every_series_gives_upstreams_checkpoints) { for_each_series(check_checkpoints); }
TEST(every_target_survives_a_checkpoint) { for_each_series(check_restart); }

TEST(a_flawed_checkpoint_changes_nothing) {
    static const char *const cases[][2] = {
        {"{'version':'v2'}", "not v3"},
        {"{}", "not v3"},
        {"{'version':'v3','cpuHistogram':{'totalWeight':-1}}", "cpuHistogram: totalWeight is -1"},
        {"{'version':'v3','cpuHistogram':{'totalWeight':1,'bucketWeights':{'3':1}},'memoryHistogram':{'bucketWeights':{'176':1}}}",
         "memoryHistogram: there is no bucket 176"},
        {"{'version':'v3','cpuHistogram':{'bucketWeights':{'x':1}}}", "no bucket x"},
        {"{'version':'v3','cpuHistogram':{'bucketWeights':{'1':'heavy'}}}", "has the weight heavy"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct workload_history history = {0};
        struct container_history *container = history_container(&history, "app", fixture_settings(""));
        struct error err;
        assert_false(
            checkpoint_merge(container, fixture_json(arena_printf(&fixtures, "{'status':%s}", cases[i][0])), &err));
        expect_contains(err.message, cases[i][1]);
        assert_false(history_has_samples(container));
        history_release(&history);
    }
}

static struct container_history *load(struct workload_history *history, const struct json *object) {
    struct container_history *container = history_container(history, "app", fixture_settings(""));
    struct error err;
    assert_true(checkpoint_merge(container, object, &err));
    return container;
}

static const struct json *object_of(const struct container_history *container, int64_t annotated, int64_t saved) {
    struct buf text = {0};
    json_write(&text, "{'metadata':{'annotations':");
    checkpoint_write_annotations(&text, container, annotated);
    json_write(&text, "},'status':");
    checkpoint_write_status(&text, container, saved);
    json_write(&text, "}");
    struct error err;
    return json_parse(&fixtures, str_of(arena_take(&fixtures, &text)), &err);
}

TEST(a_checkpoint_of_the_first_release_opens_whole) {
    struct error err;
    struct str text;
    assert_true(file_read(&fixtures, "tests/cases/stored/checkpoint.json", JSON_MAX_BYTES, &text, &err));
    const struct json *stored = json_parse(&fixtures, text, &err);
    struct workload_history history = {0};
    int64_t saved = json_time(stored, "status.lastUpdateTime");
    const struct container_history *container = load(&history, stored);
    const struct json *again = object_of(container, saved, saved);
    expect_same("status", json_get(again, "status"), json_get(stored, "status"));
    assert_string_equal(annotation_of(again, OPEN_PEAKS_ANNOTATION), annotation_of(stored, OPEN_PEAKS_ANNOTATION));
    assert_in_range(history_peak(container, RESOURCE_MEMORY), 300 * MIB, 320 * MIB);
    history_release(&history);
}

TEST(peaks_and_kills_survive_a_checkpoint_and_what_upstream_adds_counts_too) {
    struct workload_history before = {0}, after = {0};
    const struct settings *settings = fixture_settings("");
    struct container_history *container = history_container(&before, "app", settings);
    struct series series = {.kind = SERIES_MEMORY, .samples = &(struct sample){TIME_DAY, 300 * MIB}, .count = 1};
    history_add(container, &(struct sample_cursor){0}, &series, settings, advice_policy(NULL, "app"));
    history_add_kill(container, (struct sample){TIME_DAY, GIB});
    history_add_plateau(container, (struct sample){TIME_DAY, 700});
    assert_int_equal(history_peak(load(&after, object_of(container, TIME_DAY, TIME_DAY)), RESOURCE_MEMORY), 300 * MIB);
    assert_int_equal(history_worst_kill(after.containers, 0).amount, GIB);
    assert_int_equal(after.containers->peaks[0].cpu_plateau, 700);
    history_release(&after);
    histogram_add(&container->aggregate.histograms[RESOURCE_MEMORY], 900 * MIB, 1, 2 * TIME_DAY);
    assert_in_range(history_peak(load(&after, object_of(container, TIME_DAY, 2 * TIME_DAY)), RESOURCE_MEMORY),
                    900 * MIB, 960 * MIB);
    history_release(&before);
    history_release(&after);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_checkpoint_of_the_first_release_opens_whole),
        cmocka_unit_test(peaks_and_kills_survive_a_checkpoint_and_what_upstream_adds_counts_too),
        cmocka_unit_test(every_series_gives_upstreams_recommendation),
        cmocka_unit_test(every_series_gives_upstreams_checkpoints),
        cmocka_unit_test(every_target_survives_a_checkpoint),
        cmocka_unit_test(a_flawed_checkpoint_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
