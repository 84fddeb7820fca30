#include <math.h>
#include <stdio.h>

#include "base/base64.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/intern.h"
#include "base/map.h"
#include "base/metrics.h"
#include "base/quantity.h"
#include "base/task.h"
#include "base/timestamp.h"
#include "base/utf8.h"
#include "expect.h"

TEST(slices_split_and_convert) {
    struct str rest = str_of("a,,b,"), field;
    static const char *const fields[] = {"a", "", "b", ""};
    for (size_t i = 0; i < COUNT(fields); i++) {
        assert_true(str_next(&rest, ',', &field));
        expect_str(field, fields[i]);
    }
    assert_false(str_next(&rest, ',', &field));
    expect_str(str_trim(str_of(" \t a b\r\n")), "a b");
    assert_true(list_contains("a, bc", "bc") && !list_contains("a,bc", "b") && !list_contains("", ""));
    assert_true(str_is_nocase(str_of("Ab"), "aB") && !str_is_nocase(str_of("Ab"), "a"));

    int64_t whole;
    double real;
    assert_true(str_to_int(str_of("-9223372036854775807"), &whole) && whole == -INT64_MAX);
    static const char *const not_whole[] = {"", "-", "1.0", " 1", "9223372036854775808"};
    for (size_t i = 0; i < COUNT(not_whole); i++) expect_row(not_whole[i], !str_to_int(str_of(not_whole[i]), &whole));
    assert_true(str_to_double(str_of("2.5e-1"), &real) && real == 0.25);
    static const char *const not_real[] = {"", "nan", "inf", "1e999", "0x10", "1e"};
    for (size_t i = 0; i < COUNT(not_real); i++) expect_row(not_real[i], !str_to_double(str_of(not_real[i]), &real));
}

TEST(the_nearest_word_is_suggested) {
    struct suggestion near = {.typed = str_of("recomend")}, far = {.typed = str_of("zebra")};
    static const char *const words[] = {"run", "reconfigure", "recommend", "scale"};
    for (size_t i = 0; i < COUNT(words); i++) suggestion_offer(&near, words[i]), suggestion_offer(&far, words[i]);
    assert_string_equal(near.best, "recommend");
    assert_null(far.best);
    struct suggestion brief = {.typed = str_of("ci")};
    suggestion_offer(&brief, "");
    assert_null(brief.best);
}

TEST(text_is_escaped_for_terminals_and_json) {
    struct buf out = {0};
    buf_add_printable(&out, str_of("a\n\x1b[2J\xc2\x9b\xc3\xa9\x9b\xe2\x80\xae\xe2\x80\xac"));
    assert_string_equal(out.ptr, "a\\n\\x1b[2J\\u009b\xc3\xa9\\x9b\\u202e\\u202c");
    buf_truncate(&out, 0);
    buf_add_quoted(&out, str_of("\"\\\t\xff\xe2\x80\xa8\xf0\x9f\x99\x82"));
    assert_string_equal(out.ptr, "\"\\\"\\\\\\u0009\\ufffd\\u2028\xf0\x9f\x99\x82\"");
    buf_release(&out);
}

TEST(errors_gain_context_and_are_cut_between_characters) {
    struct error err;
    error_set(&err, ERROR_GONE, "cause");
    error_wrap(&err, "context");
    error_hint(&err, "next step");
    assert_string_equal(err.message, "context: cause; next step");
    assert_int_equal(err.kind, ERROR_GONE);
    error_set(&err, ERROR_FAILED, "%*s\xc3\xa9", (int)sizeof err.message - 2, "");
    assert_int_equal(strlen(err.message), sizeof err.message - 2);
}

TEST(words_are_shared_until_they_fill_their_room) {
    struct arena arena = {0};
    const char *first = intern_text(&arena, short_printf("word-%d", 0).text);
    assert_int_equal(arena.used, 0);
    for (int i = 1; i < 100000; i++) {
        struct short_text word = short_printf("word-%d", i);
        assert_string_equal(intern_text(&arena, word.text), word.text);
    }
    assert_ptr_equal(intern_text(&arena, "word-0"), first);
    assert_ptr_not_equal(intern_text(&arena, "word-99999"), intern_text(&arena, "word-99999"));
    arena_release(&arena);
}

TEST(plain_decimals_read_as_strtod_reads_them) {
    double value;
    for (int i = 1; i < 20000; i++) {
        struct short_text text = short_printf("%.*f", i % 17, i / 977.0);
        double exact = strtod(text.text, NULL);
        assert_true(text_to_plain_decimal(text.text, &value));
        assert_true(fabs(value - exact) <= (strlen(text.text) <= 16 ? 0 : exact * 4e-16));
    }
    static const char *const others[] = {
        "", ".", "-1", "1e3", "1.2.3", "NaN", "99999999999999999999", "0.00000000000000000000001"};
    for (size_t i = 0; i < COUNT(others); i++) expect_row(others[i], !text_to_plain_decimal(others[i], &value));
}

TEST(an_arena_that_is_reset_has_room_for_all_that_it_held) {
    struct arena arena = {0};
    for (int round = 0; round < 3; round++) {
        const struct arena_block *kept = arena.blocks;
        for (int i = 0; i < 3; i++) assert_int_equal(((char *)arena_alloc(&arena, 200000))[199999]++, 0);
        assert_true(!round || arena.blocks == kept);
        arena_reset(&arena);
    }
    arena_release(&arena);
}

TEST(a_buffer_moves_from_the_stack_when_it_outgrows_its_room) {
    struct buf text = BUF_ON_STACK;
    for (int i = 0; i < BUF_STACK_ROOM; i++) {
        buf_printf(&text, "%03d", i);
        assert_int_equal(strlen(text.ptr), 3 * (i + 1));
    }
    assert_false(text.is_on_stack);
    assert_true(text_starts(text.ptr, "000001002"));
    buf_release(&text);
}

TEST(arenas_hand_out_zeroed_memory_after_a_reset) {
    struct arena arena = {0};
    for (int round = 0; round < 3; round++) {
        VEC(int64_t) numbers = {0};
        for (int64_t i = 0; i < 1000; i++) {
            int64_t *slot = VEC_PUSH(&arena, &numbers), *other = ARENA_NEW(&arena, int64_t);
            assert_true(*slot == 0 && *other == 0);
            *slot = *other = i;
        }
        for (int64_t i = 0; i < 1000; i++) assert_int_equal(numbers.items[i], i);
        arena_reset(&arena);
    }
    arena_release(&arena);
}

TEST(a_map_agrees_with_an_array_under_churn) {
    enum { KEYS = 300 };
    static struct short_text keys[KEYS];
    bool present[KEYS] = {0};
    struct map map = {0};
    for (int i = 0; i < KEYS; i++) keys[i] = short_printf("key-%d", i);
    unsigned seed = 1;
    for (int step = 0; step < 50000; step++) {
        int i = rand_r(&seed) % KEYS;
        bool adds = rand_r(&seed) % 2;
        void *before = adds ? map_put(&map, keys[i].text, &keys[i]) : map_remove(&map, keys[i].text);
        assert_ptr_equal(before, present[i] ? &keys[i] : NULL);
        present[i] = adds;
    }
    size_t count = 0;
    for (int i = 0; i < KEYS; i++) count += present[i];
    assert_int_equal(map.len, count);
    map_release(&map);
}

TEST(base64_round_trips_and_refuses_damage) {
    static const char *const pairs[][2] = {
        {"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {"\xfb\xff", "+/8="}};
    struct buf out = {0};
    for (size_t i = 0; i < COUNT(pairs); i++) {
        base64_encode(&out, str_of(pairs[i][0]));
        expect_str(buf_str(&out), pairs[i][1]);
        buf_truncate(&out, 0);
        assert_true(base64_decode(&out, str_of(pairs[i][1])));
        expect_str(buf_str(&out), pairs[i][0]);
        buf_truncate(&out, 0);
    }
    assert_true(base64_decode(&out, str_of("Zm\r\n9v\n")));
    expect_str(buf_str(&out), "foo");
    static const char *const damaged[] = {"Zg", "Zg=", "Z===", "Zg==Zg==", "Zm9-"};
    for (size_t i = 0; i < COUNT(damaged); i++) expect_row(damaged[i], !base64_decode(&out, str_of(damaged[i])));
    buf_release(&out);
}

TEST(quantities_are_read_as_the_api_server_reads_them) {
    static const struct {
        const char *text;
        int64_t milli;
    } cases[] = {{"250m", 250},           {".5", 500},       {"5.", 5000},     {"+1", 1000},
                 {"-1.5", -1500},         {"100n", 1},       {"1e3", 1000000}, {"0", 0},
                 {"0.1Gi", 107374182400}, {"1E", INT64_MAX}, {"1e-999999", 1}, {"1k", 1000000}};
    int64_t value;
    for (size_t i = 0; i < COUNT(cases); i++)
        expect_row(cases[i].text, quantity_parse_milli(str_of(cases[i].text), &value) && value == cases[i].milli);
    static const char *const bad[] = {"", "1K", "1ki", "1 Gi", "1e1.5", "m", "1.2.3", "1_"};
    for (size_t i = 0; i < COUNT(bad); i++) expect_row(bad[i], !quantity_parse_milli(str_of(bad[i]), &value));
    assert_true(quantity_parse_whole(str_of("100Ei"), &value) && value == INT64_MAX);
    assert_false(amount_parse(RESOURCE_CPU, str_of("-1"), &value));
    assert_string_equal(amount_text(RESOURCE_CPU, 2000).text, "2");
    assert_string_equal(amount_text(RESOURCE_MEMORY, 262144000).text, "250Mi");
    assert_string_equal(amount_rounded_text(RESOURCE_MEMORY, 12 * GIB + 450 * MIB).text, "12.5Gi");
}

TEST(times_and_durations_round_trip) {
    static const char *const same[] = {"2024-02-29T12:00:00.250Z", "2024-02-29 13:00:00.25+01:00",
                                       "2024-02-29t06:30:00.250999999-0530"};
    int64_t ms;
    for (size_t i = 0; i < COUNT(same); i++)
        expect_row(same[i], timestamp_parse(str_of(same[i]), &ms) && ms == INT64_C(1709208000250));
    assert_string_equal(timestamp_micro_text(ms).text, "2024-02-29T12:00:00.250000Z");
    static const char *const bad[] = {"2023-02-29T00:00:00Z", "2024-01-01T24:00:00Z", "2024-01-01T00:00:00", ""};
    for (size_t i = 0; i < COUNT(bad); i++) expect_row(bad[i], !timestamp_parse(str_of(bad[i]), &ms));
    static const char *const durations[] = {"0s", "0.25s", "1m30s", "192h", "1h0.001s"};
    for (size_t i = 0; i < COUNT(durations); i++) {
        assert_true(duration_parse(str_of(durations[i]), &ms));
        assert_string_equal(duration_text(ms).text, durations[i]);
    }
    assert_true(duration_parse(str_of("1w1d"), &ms) && ms == 8 * TIME_DAY);
    assert_false(duration_parse(str_of("5"), &ms) || duration_parse(str_of("-1s"), &ms));
    assert_string_equal(age_text(3 * TIME_HOUR + 20 * TIME_MINUTE + 5).text, "3h20m");
}

TEST(backoff_doubles_up_to_its_cap_with_jitter) {
    for (int i = 0; i < 100; i++) {
        assert_in_range(backoff_delay(2, 100, 10000), 200, 400);
        assert_in_range(backoff_delay(1000, 100, 10000), 5000, 10000);
    }
}

TEST(files_are_read_within_a_limit) {
    struct arena arena = {0};
    struct str text;
    struct error err;
    assert_false(file_read(&arena, "/dev/zero", MIB, &text, &err));
    expect_contains(err.message, "larger than the limit of 1024 KiB");
    assert_false(file_read(&arena, "tests/no-such-file", MIB, &text, &err));
    assert_int_equal(err.kind, ERROR_NOT_FOUND);
    assert_true(file_read(&arena, "/dev/null", MIB, &text, &err) && !text.len);
    arena_release(&arena);
}

TEST(metrics_are_rendered_for_prometheus) {
    static const struct metric calls = {"calls_total", "Calls.", METRIC_COUNTER, {"who"}};
    static const struct metric waits = {"wait_seconds", "Waits.", METRIC_HISTOGRAM};
    metric_add(&calls, 1, "a\"b");
    metric_add(&calls, 2, "a\"b");
    metric_add(&calls, 1, "gone");
    metric_forget(&calls, "gone");
    metric_observe(&waits, 0.3);
    struct buf out = {0};
    metrics_render(&out);
    expect_contains(out.ptr, "counter\nkubectl_autoscale_calls_total{who=\"a\\\"b\"} 3\n");
    expect_contains(out.ptr, "{le=\"0.1\"} 0\nkubectl_autoscale_wait_seconds_bucket{le=\"0.5\"} 1\n");
    expect_lacks(out.ptr, "gone");
    buf_release(&out);
}

static void idle_until_stopped(void *waiter) {
    while (task_idle(TIME_NEVER)) task_wake(waiter);
}

TEST(tasks_wake_and_stop) {
    struct task *task = task_start("echo", idle_until_stopped, task_current());
    task_wake(task);
    assert_true(task_idle(TIME_NEVER));
    task_finish(task);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slices_split_and_convert),
        cmocka_unit_test(the_nearest_word_is_suggested),
        cmocka_unit_test(text_is_escaped_for_terminals_and_json),
        cmocka_unit_test(errors_gain_context_and_are_cut_between_characters),
        cmocka_unit_test(words_are_shared_until_they_fill_their_room),
        cmocka_unit_test(plain_decimals_read_as_strtod_reads_them),
        cmocka_unit_test(an_arena_that_is_reset_has_room_for_all_that_it_held),
        cmocka_unit_test(a_buffer_moves_from_the_stack_when_it_outgrows_its_room),
        cmocka_unit_test(arenas_hand_out_zeroed_memory_after_a_reset),
        cmocka_unit_test(a_map_agrees_with_an_array_under_churn),
        cmocka_unit_test(base64_round_trips_and_refuses_damage),
        cmocka_unit_test(quantities_are_read_as_the_api_server_reads_them),
        cmocka_unit_test(times_and_durations_round_trip),
        cmocka_unit_test(backoff_doubles_up_to_its_cap_with_jitter),
        cmocka_unit_test(files_are_read_within_a_limit),
        cmocka_unit_test(metrics_are_rendered_for_prometheus),
        cmocka_unit_test(tasks_wake_and_stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
