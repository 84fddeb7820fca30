#include "expect.h"
#include "model/replicas/sampling.h"
#include "prometheus/exposition.h"

static bool sum_in_pieces(const char *metric, struct str text, size_t piece, double *sum, struct error *err) {
    struct series_selector selector;
    if (!series_selector_parse(str_of(metric), &selector, err)) return false;
    struct exposition exposition = {.selector = &selector};
    bool ok = true;
    for (size_t at = 0; ok && at < text.len; at += piece)
        ok = exposition_feed(&exposition, (struct str){text.ptr + at, MIN(piece, text.len - at)}, err);
    ok = ok && exposition_finish(&exposition, err);
    *sum = exposition.sum;
    exposition_release(&exposition);
    return ok;
}

TEST(a_metric_is_summed_wherever_the_text_is_cut) {
    static const struct {
        const char *metric, *text;
        double sum;
        const char *error;
    } cases[] = {
        {"busy", "# HELP busy Work.\n# TYPE busy gauge\nbusy 3\n", 3},
        {"busy", "busy_max 9\nnot_busy 9\nbusy.x 9\nbusy 1.5e1", 15},
        {"busy", "  busy\t2 1700000000000\r\n\r\n", 2},
        {"busy", "busy{a=\"1\"} 1\nbusy{a=\"2\",} 2\nbusy {} 4\n", 7},
        {"busy", "busy{a=\"} 9 \\\" \\\\\"} 1 # {trace=\"x\"} 8\n# EOF\n", 1},
        {"busy", "busy{\"http.route\"=\"/\"} 1\n", 1},
        {"busy", "other{ broken\nbusy 1\n", 1},
        {"busy{a=\"2\"}", "busy{a=\"1\"} 1\nbusy{b=\"x\",a=\"2\"} 2\nbusy 4\n", 2},
        {"busy{ a != \"2\", b=\"\" }", "busy{a=\"1\"} 1\nbusy{a=\"2\"} NaN\nbusy 4\nbusy{b=\"x\"} 8\n", 5},
        {"busy{a=\"3\"}", "busy{a=\"1\"} 1\n", 0},
        {"hits_total", "# TYPE hits counter\n", 0},
        {"busy", "", .error = "there is no metric busy"},
        {"busy", "<html>busy 1</html>\n# HELP busy\n", .error = "there is no metric busy"},
        {"busy", "busy NaN\n", .error = "not a finite number"},
        {"busy", "busy +Inf\n", .error = "not a finite number"},
        {"busy", "busy\n", .error = "not a finite number"},
        {"busy", "busy{a=\"1} 1\n", .error = "malformed labels"},
        {"busy", "busy{a=\"1\\", .error = "malformed labels"},
        {"busy", "busy{a=\"1\" b=\"2\"} 1\n", .error = "malformed labels"},
        {"sum(busy)", "", .error = "is not a metric"},
        {"busy{a=~\"x\"}", "", .error = "is not a metric"},
        {"9lives", "", .error = "is not a metric"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        for (size_t piece = 1; piece <= strlen(cases[i].text) + 1; piece++) {
            double sum = -1;
            struct error err = {0};
            bool ok = sum_in_pieces(cases[i].metric, str_of(cases[i].text), piece, &sum, &err);
            expect_row(cases[i].text, cases[i].error ? !ok : ok && sum == cases[i].sum);
            if (cases[i].error) expect_contains(err.message, cases[i].error);
        }
}

TEST(sizes_are_limited) {
    struct buf text = {0};
    struct error err;
    double sum;
    buf_printf(&text, "other{a=\"%*s\"} 1\nbusy 2\n", 2 * EXPOSITION_MAX_LINE_BYTES, "");
    for (size_t piece = KIB; piece <= MIB; piece *= KIB) {
        assert_true(sum_in_pieces("busy", buf_str(&text), piece, &sum, &err) && sum == 2);
        assert_false(sum_in_pieces("other", buf_str(&text), piece, &sum, &err));
        expect_contains(err.message, "is over 16384 bytes");
    }
    buf_printf(&text, "%*s", EXPOSITION_MAX_BYTES, "");
    assert_false(sum_in_pieces("busy", buf_str(&text), MIB, &sum, &err));
    expect_contains(err.message, "over 16 MiB");
    buf_release(&text);
}

static uint64_t always_first(UNUSED uint64_t bound) { return 0; }

TEST(pods_are_sampled_as_knative_samples_them) {
    static const size_t sizes[][2] = {{0, 0}, {1, 1}, {3, 3}, {4, 4}, {5, 4}, {10, 7}, {100, 14}, {100000, 16}};
    for (size_t i = 0; i < COUNT(sizes); i++) assert_int_equal(sample_size(sizes[i][0]), sizes[i][1]);
    size_t order[5];
    sample_order(order, (const bool[]){false, true, false, true, false}, COUNT(order), always_first);
    assert_memory_equal(order, ((const size_t[]){3, 1, 2, 0, 4}), sizeof order);
    assert_true(counter_rate(10, 30, 2) == 10);
    assert_true(counter_rate(500, 6, 2) == 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_metric_is_summed_wherever_the_text_is_cut),
        cmocka_unit_test(sizes_are_limited),
        cmocka_unit_test(pods_are_sampled_as_knative_samples_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
