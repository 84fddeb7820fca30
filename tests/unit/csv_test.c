#include "expect.h"

#include "base/csv.h"

static const struct csv_column columns[] = {{"time", "second"}, {"name", NULL, true}, {"cpu"}};

static bool print_row(void *context, const struct csv *row, struct error *err) {
    int64_t time, cpu = AMOUNT_UNSET;
    if (!csv_time(row, 0, &time, err) || !(csv_is_missing(row, 2) || csv_amount(row, 2, RESOURCE_CPU, &cpu, err)))
        return false;
    buf_printf(context, "%ld %.*s %ld;", time, STR_ARG(row->cells[1]), cpu);
    return true;
}

/* The rows, or the error, with the text fed in pieces of this size. */
static void read_in_pieces(struct str text, size_t piece, struct buf *out) {
    struct csv csv = {columns, COUNT(columns), print_row, out};
    struct error err;
    bool ok = true;
    for (size_t at = 0; ok && at < text.len; at += piece)
        ok = csv_feed(&csv, (struct str){text.ptr + at, MIN(piece, text.len - at)}, &err);
    if (!ok || !csv_finish(&csv, &err)) {
        buf_truncate(out, 0);
        buf_add_text(out, err.message);
    }
    csv_release(&csv);
}

static void expect(const char *text, const char *want, bool whole) {
    for (size_t piece = 1; piece < 5000; piece *= 7) {
        struct buf got = {0};
        read_in_pieces(str_of(text), piece, &got);
        if (whole ? !text_equal(buf_text(&got), want) : !strstr(buf_text(&got), want))
            fail_msg("in pieces of %zu,\n%.200s\ngives %s", piece, text, buf_text(&got));
        buf_release(&got);
    }
}

TEST(test_files_as_people_save_them) {
    static const char *const files[] = {
        "time,name,cpu\n1767323040,a,250m\n",
        "\xEF\xBB\xBFTime,NAME,Cpu\r\n1767323040,a,0.25\r\n",
        "time,name,cpu\r1767323040,a,250m",
        "Usage report\n\ntime;name;cpu\n;;\n2026-01-02 03:04;a;0,25\n",
        "cpu\textra\tname\tsecond\n250 m\t\ta\t1767323040000\n",
        "# time | name | cpu\n# remark\n2026/01/02 03:04:00 UTC | a | 2.5e-1\n",
        "\"time\",\"name\",\"cpu\",\n\"2026-01-02T04:04:00+01:00\", \"a\" ,\"250m\",\ntime,name,cpu\n",
        "time,name,cpu\n2 Jan 2026 03:04,a,\"0,25\"\nTotal,,0.25\n",
        "time,name,cpu\n\"January 2, 2026 3:04:00 AM\",a,0.25\n",
        "time;name;cpu\r(UTC);;[millicores]\r02.01.2026 03:04:00;a;250\rSumme:\r",
        "time,name,cpu\n,-,cores\n02-Jan-26 4:04 +01:00,a,0.25\n",
        "Time (UTC),name,CPU [millicores]\n2026-01-02 03:04,a,250\nTime (UTC),name,CPU [millicores]\n",
        "time,name,cpu (m)\n1767323040,a,2.5E+02\n",
        "time,name,cpu(m)\n1767323040,a,0.25 cores\n",
        "time,name,cpu (limit),cpu\n1767323040,a,4,250 millicores\n",
    };
    for (size_t i = 0; i < COUNT(files); i++) expect(files[i], "1767323040000 a 250;", true);
}

TEST(test_quotes_gaps_and_absent_columns) {
    expect("time,name,cpu\n1,\"a,\"\"b\"\"\nc\",1\n2,d,NaN\n3,e,\n", "1000 a,\"b\"\nc 1000;2000 d -1;3000 e -1;", true);
    expect("time,cpu\n1,1\n", "1000  1000;", true);
}

TEST(test_a_column_settles_what_its_cells_leave_open) {
    static const char *const files[][2] = {
        {"time,cpu\n02/01/2026,1\n13/01/2026,2\n", "1767312000000  1000;1768262400000  2000;"},
        {"time,cpu\n1/2/2026,1\n# remark\n1/13/2026,2", "1767312000000  1000;1768262400000  2000;"},
        {"time,cpu\n1/13/2026,2\n1/2/2026,1\n", "1768262400000  2000;1767312000000  1000;"},
        {"time,cpu\n01/01/2026,1\n", "1767225600000  1000;"},
        {"time;name;cpu\n1;\"a\"\"\"\"\";1,250\n2;b;0,5\n", "1000 a\"\" 1250;2000 b 500;"},
        {"time;cpu\n1;1,250\n2;0.5\n", "1000  1250000;2000  500;"},
        {"time;cpu\n1;1.250\n2;0,5\n", "1000  1250000;2000  500;"},
        {"time;cpu\n1;1.250\n2;3\n", "1000  1250;2000  3000;"},
        {"time;cpu\n0,5;1,250\n", "500  1250;"},
        {"time,cpu\n1,\"1,250m\"\n2,\"2,000,000m\"\n", "1000  1250;2000  2000000;"},
        {"time;cpu\n1;1\xC2\xA0"
         "250,5 m\n2;1'250m\n",
         "1000  1251;2000  1250;"},
        {"time,cpu\nms,m\n1500,250\n2000,1\n", "1500  250;2000  1;"},
        {"name,time,cpu\ntotal,1,1\nTotal,,1\n", "1000 total 1000;"},
    };
    for (size_t i = 0; i < COUNT(files); i++) expect(files[i][0], files[i][1], true);
}

TEST(test_faults_name_the_line_and_the_cause) {
    static const char *const faults[][2] = {
        {"", "the file is empty"},
        {"title\ntime,name\n", "line 2: the header has no column named \"cpu\""},
        {"time,cpu,CPU\n", "line 1: two columns are named \"cpu\""},
        {"time,cpu\n1,1\n2,lots\n", "line 3: cpu \"lots\" is not a quantity"},
        {"second,cpu\n1,1\n#REF!,1\n", "line 3: second \"#REF!\" is neither"},
        {"time,cpu\n1,-1\n", "line 2: cpu \"-1\" is not a quantity"},
        {"time,name,cpu\n1,\"a\nb\",1\n2,a\n", "line 4: the row has 2 fields and the header 3"},
        {"time,cpu\n1,0,25\n", "put quotes around"},
        {"time;cpu\n1;1,250\n", "no thousands separators"},
        {"time,cpu\n01/02/2026,1\n02/02/2026,1\n", "line 2: time \"01/02/2026\" may begin with its day or its month"},
        {"time,cpu\n01/02/2026,1\n13/02/2026,1\n02/14/2026,1\n", "line 4: time \"02/14/2026\" is spelt otherwise"},
        {"time;cpu\n1;1,250\n2;0,5\n3;0.5\n", "line 4: cpu \"0.5\" is spelt otherwise"},
        {"time,cpu\n13/01/26,1\n", "all four digits of its year"},
        {"time,cpu\n31.02.2026,1\n", "is neither"},
        {"time,cpu\n1,\"1,25,000\"\n", "is not a quantity"},
        {"time,cpu\ns,%\n1,50\n", "gives cpu the unit \"%\"; use cores or millicores"},
        {"time,cpu (%)\n1,50\n", "gives cpu the unit \"%\""},
        {"time,cpu (used),cpu (limit)\n", "two columns are named"},
        {"time,cpu\nCET,cores\n2026-01-02,1\n", "gives time the unit \"cet\""},
        {"time,cpu\n1.76732E+09,1\n", "rounded by a spreadsheet"},
        {"time,cpu\n1,\"1\n", "line 2: a quote is never closed"},
    };
    for (size_t i = 0; i < COUNT(faults); i++) expect(faults[i][0], faults[i][1], false);
}

TEST(test_an_endless_row_is_refused) {
    struct buf text = {0}, got = {0};
    buf_printf(&text, "time,cpu\n\"%*s", 2 * CSV_MAX_ROW_BYTES, "");
    read_in_pieces(buf_str(&text), 4096, &got);
    assert_non_null(strstr(got.ptr, "line 2: the row is longer than the limit"));
    buf_release(&text);
    buf_release(&got);
}

TEST(test_written_cells_stay_text) {
    static const char *const cells[][2] = {
        {"web", "web"}, {"-1.5", "-1.5"}, {"=1+1", "'=1+1"}, {"a,\"b\"", "\"a,\"\"b\"\"\""}};
    for (size_t i = 0; i < COUNT(cells); i++) {
        struct buf out = {0};
        csv_add_cell(&out, str_of(cells[i][0]));
        assert_string_equal(out.ptr, cells[i][1]);
        buf_release(&out);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_files_as_people_save_them),
        cmocka_unit_test(test_quotes_gaps_and_absent_columns),
        cmocka_unit_test(test_a_column_settles_what_its_cells_leave_open),
        cmocka_unit_test(test_faults_name_the_line_and_the_cause),
        cmocka_unit_test(test_an_endless_row_is_refused),
        cmocka_unit_test(test_written_cells_stay_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
