#include "expect.h"

#include <math.h>

#include "cli/chart.h"
#include "cli/table.h"

static void expect_table(enum output_format format, bool no_headers, const char *want) {
    static const struct column columns[] = {
        {"HIDDEN", .hidden = true}, {"NAME"}, {"COUNT", .right = true}, {"WIDE", .wide_only = true}, {"NOTE"}};
    static const char *const cells[] = {"x", "café", "7", "w", "a\033[2Jb", "x", "a,b", "", "w", ""};
    struct table table = {columns, COUNT(columns), format, no_headers};
    struct buf out = {0};
    for (size_t i = 0; i < COUNT(cells); i++) table_add(&table, cells[i]);
    table_render(&table, &out);
    assert_string_equal(out.ptr, want);
    buf_release(&out);
}

TEST(test_columns_align_and_escape) {
    expect_table(OUTPUT_TABLE, false, "NAME   COUNT   NOTE\ncafé       7   a\\x1b[2Jb\na,b\n");
    expect_table(OUTPUT_WIDE, true, "café   7   w   a\\x1b[2Jb\na,b    -   w\n");
    expect_table(OUTPUT_CSV, false, "NAME,COUNT,WIDE,NOTE\ncafé,7,w,a\\x1b[2Jb\n\"a,b\",,w,\n");
}

TEST(test_a_chart_keeps_peaks_and_gaps) {
    const double values[] = {1, 8, NAN, NAN, 0, 0, 2, 4};
    struct chart_series series = {"usage", values, COUNT(values)};
    struct chart_level level = {"request", 6, "-"};
    struct buf out = {0};
    chart_render(&(struct chart){&series, 1, &level, 1, 4, 2, "a", "z"}, &out);
    assert_string_equal(out.ptr, "        8 ┤█--- request 6\n"
                                 "          │█ ▁█\n"
                                 "        0 └────\n"
                                 "           a  z\n"
                                 "           █ usage\n");
    buf_release(&out);
}

TEST(test_formats_are_those_offered) {
    enum output_format format;
    struct error err;
    assert_true(output_format_parse("JSON", "wide,json", &format, &err));
    assert_int_equal(format, OUTPUT_JSON);
    assert_false(output_format_parse("csv", "wide,json", &format, &err));
    assert_string_equal(err.message, "unknown output format \"csv\"; -o takes one of wide,json");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_columns_align_and_escape),
        cmocka_unit_test(test_a_chart_keeps_peaks_and_gaps),
        cmocka_unit_test(test_formats_are_those_offered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
