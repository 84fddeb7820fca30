/* The annotations that the first release left on a workload after --apply, and on a pod after a resize. */
#include "fixtures.h"

#include "base/file.h"
#include "objects/workload.h"
#include "vertical/change/patch.h"

static const struct json *stored(const char *name) {
    struct error err;
    struct str text;
    assert_true(file_read(&fixtures, short_printf("tests/cases/stored/%s.json", name).text, MIB, &text, &err));
    return json_parse(&fixtures, text, &err);
}

static void expect_the_kill(const oom_kills *kills) {
    assert_non_null(kills);
    assert_int_equal(kills->len, 1);
    assert_string_equal(oom_kills_text(&fixtures, kills),
                        "[{\"container\":\"app\",\"time\":\"2026-12-30T07:04:23Z\",\"memory\":\"1Gi\"}]");
    assert_int_equal(kills->items[0].level, GIB);
}

TEST(a_stored_change_can_be_undone) {
    struct undo undo;
    struct error err;
    assert_true(undo_read(&fixtures, "Deployment", stored("applied-deployment"), &undo, &err));
    assert_false(undo.is_overtaken);
    struct buf patch = {0};
    buf_printf(&patch, "{%s}", undo.pod_spec_members);
    assert_true(json_equal(
        fixture_json(arena_take(&fixtures, &patch)),
        fixture_json(
            "{'initContainers':[{'name':'proxy','resources':{'requests':{'cpu':null,'memory':null}}}],"
            "'containers':[{'name':'app','resources':{'requests':{'cpu':'500m','memory':'1Gi'},'limits':{'memory':'1Gi'}}}]}")));
}

TEST(a_stored_kill_keeps_the_level_from_before_the_change) {
    const struct cache_source deployments = {
        .record_size = sizeof(struct workload), .decode = workload_decode, .context = (void *)&kube_deployments};
    const struct cache_source pods = pod_source(NULL, NULL);
    const struct workload *workload = record_decode_whole(&fixtures, &deployments, stored("applied-deployment"));
    const struct pod *pod = record_decode_whole(&fixtures, &pods, stored("resized-pod"));
    expect_the_kill(workload->kills);
    expect_the_kill(pod->kills);
    assert_true(pod->kills->items[0].is_noted);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stored_change_can_be_undone),
        cmocka_unit_test(a_stored_kill_keeps_the_level_from_before_the_change),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
