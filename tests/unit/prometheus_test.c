#include "fixtures.h"

#include <math.h>
#include <unistd.h>

#include "base/file.h"
#include "scripted_server.h"
#include "usage/prometheus_history.h"
#include "usage/prometheus_queries.h"

#define RESULT(type, result)                                                                                           \
    "=200 {\"status\":\"success\",\"data\":{\"resultType\":\"" type "\",\"result\":" result "}}"

static struct prometheus *open_for(struct scripted_server *server, struct prometheus_options options) {
    struct error err;
    server_start(server);
    options.address = server->url.text;
    struct prometheus *prometheus = prometheus_open(&options, NULL, &err);
    assert_non_null(prometheus);
    return prometheus;
}

TEST(values_add_up_and_unknown_is_not_zero) {
    struct scripted_server server = {{
        RESULT("vector", "[{\"metric\":{},\"value\":[1,\"1.5\"]},{\"metric\":{},\"value\":[1,\"2\"]}]"),
        RESULT("scalar", "[1.5,\"7\"]"),
        RESULT("vector", "[]"),
        RESULT("vector", "[{\"metric\":{},\"value\":[1,\"1\"]},{\"metric\":{},\"value\":[1,\"NaN\"]}]"),
    }};
    const double want[] = {3.5, 7, NAN, NAN};
    struct prometheus *prometheus = open_for(&server, (struct prometheus_options){.bearer_token = "abc\n"});
    for (size_t i = 0; i < COUNT(want); i++) {
        struct prometheus_value value;
        struct error err;
        assert_true(prometheus_query_value(prometheus, (struct prometheus_query){.text = "a+b&c"}, &value, &err));
        assert_true(isnan(want[i]) ? isnan(value.sum) : value.sum == want[i]);
    }
    prometheus_close(prometheus);
    server_finish(&server);
    assert_int_equal(server.connection_count, 1);
    expect_contains(server.requests[0], "GET /api/v1/query?query=a%2Bb%26c HTTP/1.1\r\n");
    expect_contains(server.requests[0], "Authorization: Bearer abc\r\n");
}

TEST(failures_name_their_cause) {
    static const char *const cases[][2] = {
        {"=400 {\"status\":\"error\",\"error\":\"parse error\"}", "answered HTTP 400: parse error"},
        {"=401 <html>Sign in</html>", "answered HTTP 401; check --prometheus-bearer-token"},
        {"=200 {\"hello\":1}", "does not answer as Prometheus's API does"},
        {"=200 <html>Grafana</html>", "does not answer as Prometheus's API does"},
        {RESULT("matrix", "[{\"metric\":{},\"values\":[[1,\"1\"]]}]"), "a range of values"},
        {RESULT("string", "[1,\"text\"]"), "something other than numbers"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct scripted_server server = {{cases[i][0]}};
        struct prometheus *prometheus = open_for(&server, (struct prometheus_options){0});
        struct prometheus_value value;
        struct error err;
        assert_false(prometheus_query_value(prometheus, (struct prometheus_query){.text = "up"}, &value, &err));
        expect_contains(err.message, cases[i][1]);
        prometheus_close(prometheus);
        server_finish(&server);
    }
}

TEST(text_stays_text_in_a_query) {
    struct buf pattern = {0}, quoted = {0};
    promql_add_literal_pattern(&pattern, str_of("a.b\"}|\n"));
    promql_add_string(&quoted, buf_str(&pattern));
    assert_string_equal(quoted.ptr, "\"a\\\\.b\\\"\\\\}\\\\|\\x0a\"");
    assert_false(promql_is_label_name("pod=\"x\""));
    buf_release(&pattern);
    buf_release(&quoted);
}

static void print_labels(void *context, const char *namespace, const char *pod, const struct json *labels) {
    buf_printf(context, "%s/%s %zu %s;", namespace, pod, json_count(labels), json_text(labels, "app"));
}

#define LABELLED(namespace, app, time)                                                                                 \
    "{\"metric\":{\"kubernetes_namespace\":\"" namespace "\",\"kubernetes_pod_name\":\"p\",\"pod_label_app\":\"" app   \
                                                         "\"},\"values\":[[" time ",\"1\"]]}"

TEST(a_past_pod_has_its_newest_labels) {
    struct scripted_server server = {
        {RESULT("matrix", "[" LABELLED("shop", "old", "1") "," LABELLED("shop", "new", "3") "," LABELLED(
                              "shop", "older", "2") "," LABELLED("other", "x", "9") "]")}};
    struct prometheus *prometheus = open_for(&server, (struct prometheus_options){0});
    struct error err;
    struct buf seen = {0};
    struct history_reader reader = {
        .settings = fixture_settings("metric-for-pod-labels=up{job=\"pods\"} prometheus-selector=site=a"),
        .namespaces = {.items = (const char *[]){"shop"}, .len = 1},
        .now = 100 * TIME_DAY,
        .context = &seen};
    assert_true(history_read_pod_labels(prometheus, &reader, print_labels, &err));
    assert_string_equal(buf_text(&seen), "shop/p 1 new;");
    prometheus_close(prometheus);
    server_finish(&server);
    expect_contains(server.requests[0], "query_range?query=last_over_time%28up%7Bsite%3D%22a%22%2Cjob");
    buf_release(&seen);
}

TEST(a_long_history_gets_wider_steps) {
    assert_int_equal(history_step(fixture_settings("")), 5 * TIME_MINUTE);
    assert_int_equal(history_step(fixture_settings("history-length=90d")), 13 * TIME_MINUTE);
}

static bool discard(UNUSED void *context, UNUSED struct str bytes, UNUSED struct error *err) { return true; }

TEST(headers_go_by_both_routes_and_no_error_shows_one_from_a_file) {
    struct arena arena = {0};
    struct error err;
    const char *path = arena_printf(&arena, "%s/header-%d", text_or(getenv("TMPDIR"), "/tmp"), getpid());
    struct prometheus_options options = {0};
    *VEC_PUSH(&arena, &options.headers) = "X-Scope-OrgID: shop";
    *VEC_PUSH(&arena, &options.header_files) = arena_printf(&arena, "X-Key=%s", path);
    assert_true(file_create(path, str_of(BYTE_ORDER_MARK "hunter2\r\n"), &err));
    for (int proxied = 0; proxied < 2; proxied++) {
        struct scripted_server server = {{"=200 {}"}};
        server_start(&server);
        struct kube *kube =
            kube_open(&(struct kube_options){.kubeconfig = "/dev/null", .server = server.url.text}, &err);
        options.address = proxied ? "monitoring/prometheus:9090" : server.url.text;
        struct prometheus *prometheus = prometheus_open(&options, kube, &err);
        int64_t retry_after;
        assert_true(prometheus_call(prometheus, "query", str_of("query=up"), 0, discard, NULL, &retry_after, &err));
        prometheus_close(prometheus);
        kube_close(kube);
        server_finish(&server);
        expect_contains(server.requests[0], "\r\nX-Key: hunter2\r\nX-Scope-OrgID: shop\r\n");
    }
    unlink(path);

    assert_true(file_create(path, str_of("hunter2\nhunter3"), &err));
    options.address = "http://127.0.0.1:1";
    assert_null(prometheus_open(&options, NULL, &err));
    unlink(path);
    expect_contains(err.message, "X-Key has a line break");
    expect_lacks(err.message, "hunter");
    arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_add_up_and_unknown_is_not_zero),
        cmocka_unit_test(failures_name_their_cause),
        cmocka_unit_test(text_stays_text_in_a_query),
        cmocka_unit_test(headers_go_by_both_routes_and_no_error_shows_one_from_a_file),
        cmocka_unit_test(a_past_pod_has_its_newest_labels),
        cmocka_unit_test(a_long_history_gets_wider_steps),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
