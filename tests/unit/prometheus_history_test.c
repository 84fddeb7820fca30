#include "fixtures.h"

#include "base/clock.h"
#include "scripted_server.h"
#include "usage/prometheus_clusters.h"
#include "usage/prometheus_queries.h"
#include "usage/prometheus_scan.h"

#define NOW (100 * TIME_DAY)

TEST(a_selector_is_parsed_and_written_afresh) {
    static const char *const cases[][2] = {
        {" ", ""},
        {"cluster=prod", ",cluster=\"prod\""},
        {"{ a != 'x\"y' , b=~`e\\.u`, }\r\n", ",a!=\"x\\\"y\",b=~\"e\\\\.u\""},
        {"a=\"} or up{\"", ",a=\"} or up{\""},
        {"a=\"\"", ",a=\"\""},
        {"a=\"x\"} or up{", NULL},
        {"a=\"x", NULL},
        {"a=x b=y", NULL},
        {"prod", NULL},
        {"=x", NULL},
        {"a=", NULL},
        {"__name__=up", NULL},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        label_matchers matchers = {0};
        struct error err;
        struct buf out = {0};
        assert_int_equal(label_matchers_parse(&fixtures, cases[i][0], &matchers, &err), cases[i][1] != NULL);
        VEC_EACH (each, &matchers) history_add_matcher(&out, each->label, each->relation, each->value);
        if (cases[i][1]) assert_string_equal(buf_text(&out), cases[i][1]);
        buf_release(&out);
    }
}

TEST(each_servers_refusals_have_their_remedy) {
    static const struct {
        enum error_kind kind;
        short status;
        const char *message;
        enum prometheus_remedy remedy;
    } cases[] = {
        {ERROR_INVALID, 422, "query processing would load too many samples into memory", REMEDY_FEWER_SERIES},
        {ERROR_INVALID, 400, "the number of matching timeseries exceeds 30000", REMEDY_FEWER_SERIES},
        {ERROR_UNAVAILABLE, 500, "the query exceeded the maximum number of chunks", REMEDY_FEWER_SERIES},
        {ERROR_UNAVAILABLE, 503, "query timed out in expression evaluation", REMEDY_FEWER_SERIES},
        {ERROR_INVALID, 400, "the total query time range exceeds the limit", REMEDY_SHORTER_RANGE},
        {ERROR_BUSY, 429, "request rate limit exceeded", REMEDY_WAIT},
        {ERROR_UNAVAILABLE, 503, "", REMEDY_WAIT},
        {ERROR_INVALID, 400, "1:5: parse error: unexpected", REMEDY_NONE},
        {ERROR_FORBIDDEN, 403, "", REMEDY_NONE},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct error err;
        error_fill(&err, cases[i].kind, "%s", cases[i].message);
        err.http_status = cases[i].status;
        assert_int_equal(prometheus_remedy_for(&err), cases[i].remedy);
    }
}

struct listed_series {
    const char *labels;
    bool is_live, is_running;
};

/* The label and the values that are left out, "" if none is, or "refused". */
static const char *left_out(const struct listed_series *all) {
    static const struct pod live = {.meta = {.key = "shop/db-0", .uid = "ours", .created = NOW - TIME_HOUR},
                                    .node = "n1"};
    struct cluster_census census = {0};
    for (int is_recent = 0; is_recent <= 1; is_recent++) {
        for (const struct listed_series *each = all; each->labels; each++) {
            struct census_series series = {.labels = fixture_json(each->labels),
                                           .pod_key = str_of(each->is_live ? "shop/db-0" : "shop/db-1"),
                                           .live = each->is_live ? &live : NULL,
                                           .is_wanted = true};
            if (is_recent)
                cluster_census_add_recent(&census, series, each->is_running ? NOW : NOW - TIME_HOUR);
            else
                cluster_census_add(&census, series);
        }
    }
    struct cluster_choice choice;
    struct error err;
    const char *result = cluster_census_choose(&census, &choice, &err) ? "" : "refused";
    if (*result) expect_contains(err.message, "--prometheus-selector");
    if (!*result && choice.label)
        result = arena_printf(&fixtures, "%s=%s", choice.label, text_list_join(&fixtures, &choice.others, ","));
    cluster_census_release(&census);
    return result;
}

#define LIVE(labels)                                                                                                   \
    { "{" labels "}", .is_live = true, .is_running = true }
#define REPLACED(labels)                                                                                               \
    { "{" labels "}", .is_live = true }
#define STRANGER(labels)                                                                                               \
    { "{" labels "}", .is_running = true }
#define PAST(labels)                                                                                                   \
    { "{" labels "}" }

TEST(only_other_clusters_are_left_out) {
    static const struct {
        const char *want;
        struct listed_series series[4];
    } cases[] = {
        {"site=b", {LIVE("'site':'a'"), STRANGER("'site':'b'")}},
        {"site=b", {LIVE(""), STRANGER("'site':'b'")}},
        {"site=", {STRANGER(""), LIVE("'site':'a'")}},
        {"job=b", {LIVE("'job':'a'"), STRANGER("'job':'b'")}},
        {"job=b,c", {LIVE("'job':'a'"), STRANGER("'job':'b'"), STRANGER("'job':'c'")}},
        {"", {LIVE("'job':'a'"), STRANGER("'job':'a'"), STRANGER("'job':'b'")}},
        {"", {STRANGER("'job':'a'"), STRANGER("'job':'b'")}},
        {"refused", {STRANGER("'site':'a'"), STRANGER("'site':'b'")}},
        {"k8s_cluster=b", {LIVE("'k8s_cluster':'a'"), PAST("'k8s_cluster':'b'")}},
        {"site=b", {LIVE("'site':'a','node':'n1'"), LIVE("'site':'b','node':'n2'")}},
        {"site=b", {LIVE("'site':'a','instance':'n1'"), LIVE("'site':'b','instance':'n2'")}},
        {"site=b", {LIVE("'site':'a','node':'n1','uid':'ours'"), LIVE("'site':'b','node':'n1','uid':'theirs'")}},
        {"refused", {LIVE("'site':'a'"), LIVE("'site':'b'")}},
        {"refused", {PAST("'cluster':'a'"), PAST("'cluster':'b'")}},
        {"refused", {LIVE("'uid':'ours'"), LIVE("'uid':'theirs'")}},
        {"", {LIVE("'job':'a','replica':'0'"), LIVE("'job':'b','replica':'1'")}},
        {"", {LIVE("'cluster':'a','uid':'ours'"), LIVE("'cluster':'renamed','uid':'ours'")}},
        {"", {LIVE("'cluster':'a'"), PAST("")}},
        {"", {LIVE("'tier':'spot'"), PAST("'tier':'reserved'")}},
        {"", {LIVE("'node':'n1','zone':'a'"), STRANGER("'node':'n2','zone':'b'")}},
        {"", {LIVE("'uid':'ours'"), REPLACED("'uid':'earlier'")}},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_string_equal(arena_printf(&fixtures, "%zu: %s", i, left_out(cases[i].series)),
                            arena_printf(&fixtures, "%zu: %s", i, cases[i].want));
}

static bool want_all(UNUSED void *context, UNUSED const char *namespace, UNUSED const char *pod) { return true; }
static bool want_none(UNUSED void *context, UNUSED const char *namespace, UNUSED const char *pod) { return false; }
static void ignore_progress(UNUSED void *context, UNUSED size_t done, UNUSED size_t total) {}
static void print_series(void *context, const struct series *series) {
    buf_printf(context, "%zu of %s;", series->count, series->pod);
}
static void print_loss(void *context, const char *namespace, const char *pod) {
    buf_printf(context, "lost %s/%s;", namespace, text_or(pod, "*"));
}

static const char *read_from(struct scripted_server *server) {
    struct error err;
    struct buf seen = {0};
    server_start(server);
    struct prometheus *prometheus =
        prometheus_open(&(struct prometheus_options){.address = server->url.text}, NULL, &err);
    struct history_reader reader = {.settings = fixture_settings(""),
                                    .namespaces = {.items = (const char *[]){"shop"}, .len = 1},
                                    .now = NOW,
                                    .live_pods = &(struct snapshot){0},
                                    .context = &seen,
                                    .wants = want_all,
                                    .wants_busy_cpu = want_none,
                                    .take = print_series,
                                    .lose = print_loss,
                                    .progress = ignore_progress};
    assert_true(history_read(prometheus, &reader, &err));
    prometheus_close(prometheus);
    server_finish(server);
    return arena_take(&fixtures, &seen);
}

#define LABELS "{\"namespace\":\"shop\",\"pod\":\"p\",\"container\":\"app\"}"
#define SUCCESS(data) "=200 {\"status\":\"success\",\"data\":" data "}"
#define LISTINGS SUCCESS("[" LABELS "]"), SUCCESS("[]"), SUCCESS("[]")
#define POINT_AT(seconds) "{\"result\":[{\"metric\":" LABELS ",\"values\":[[" seconds ",\"1\"]]}]}"
#define NOTHING SUCCESS("{\"result\":[]}")
#define NOTHING_MORE NOTHING, NOTHING, NOTHING, NOTHING, NOTHING
#define PARTIAL ",\"warnings\":[\"a store is unavailable\"]"

TEST(a_partial_answer_loses_its_pods) {
    struct scripted_server usage = {{LISTINGS, SUCCESS(POINT_AT("8640000") PARTIAL)}};
    assert_string_equal(read_from(&usage), "1 of p;lost shop/p;");
    struct scripted_server listing = {{SUCCESS("[]" PARTIAL)}};
    assert_string_equal(read_from(&listing), "lost shop/*;");
}

TEST(a_range_that_is_too_long_is_read_in_parts_and_arrives_whole) {
    struct scripted_server server = {{LISTINGS, "=400 the total query time range exceeds the limit",
                                      SUCCESS(POINT_AT("8294400")), SUCCESS(POINT_AT("8294700")), NOTHING_MORE}};
    assert_string_equal(read_from(&server), "2 of p;");
}

TEST(a_busy_server_is_given_the_time_that_it_asks_for) {
    struct scripted_server server = {
        {LISTINGS, "=429 Retry-After: 1|", "=503 ", SUCCESS(POINT_AT("8640000")), NOTHING_MORE}};
    int64_t began = clock_now();
    assert_string_equal(read_from(&server), "1 of p;");
    assert_true(clock_now() - began >= TIME_SECOND);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_selector_is_parsed_and_written_afresh),
        cmocka_unit_test(each_servers_refusals_have_their_remedy),
        cmocka_unit_test(only_other_clusters_are_left_out),
        cmocka_unit_test(a_partial_answer_loses_its_pods),
        cmocka_unit_test(a_range_that_is_too_long_is_read_in_parts_and_arrives_whole),
        cmocka_unit_test(a_busy_server_is_given_the_time_that_it_asks_for),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
