/* Schedules, overrides and the time zones beneath them. */
// needs: python3 /usr/share/zoneinfo/UTC:tzdata
#include <stdio.h>

#include "base/timestamp.h"
#include "fixtures.h"
#include "model/replicas/load_decision.h"
#include "model/replicas/timetable.h"
#include "usual_rules.h"

static int64_t at(const char *text) {
    int64_t time = 0;
    assert_true(timestamp_parse(str_of(text), &time));
    return time;
}

/* Semicolons part the schedules. */
static void add_schedules(struct timetable *timetable, const char *schedules) {
    text_list texts = {0};
    for (struct str rest = str_of(schedules), text; str_next(&rest, ';', &text);)
        if (text.len) *VEC_PUSH(&fixtures, &texts) = arena_str(&fixtures, text);
    assert_true(timetable_add(timetable, &texts, &(struct error){0}));
}

TEST(mistakes_are_named) {
    static const char *const cases[][2] = {
        {"Mon-Fri 08:00-18:00 min=5", "needs a time zone"},
        {"Mon-Fri 08:00-18:00 UTC", "needs min=N or max=N"},
        {"Mon-Fri Berlin min=1", "did you mean Europe/Berlin?"},
        {"America/Tokyo min=1", "did you mean Asia/Tokyo?"},
        {"Mo-Fr UTC min=1", "\"Mo-Fr\" is neither day names"},
        {"../../etc/passwd min=1", "nor an IANA time zone"},
        {"UTC Asia/Tokyo min=1", "a second time zone"},
        {"8-18 UTC min=1", "nor hours, such as 08:00-18:00"},
        {"08:00-08:00 UTC min=1", "not two different times"},
        {"08:60-09:00 UTC min=1", "not two different times"},
        {"08:00-24:01 UTC min=1", "not two different times"},
        {"08:00 UTC min=1", "not two different times"},
        {"08:00-09:00 10:00-11:00 UTC min=1", "a second range of hours"},
        {"2027-02-30 UTC min=1", "neither a date"},
        {"2027-03-02..2027-03-01 UTC min=1", "neither a date"},
        {"2027-03-01 2027-03-02 UTC min=1", "a second date"},
        {"UTC min=1 min=2", "each given once"},
        {"UTC min=-1", "is not min=N"},
        {"UTC max=2147483648", "is not min=N"},
        {"UTC replicas=1", "is not min=N"},
        {"UTC min=3 max=2", "minimum above its maximum"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct error err = {0};
        expect_row(cases[i][0], !schedule_parse(cases[i][0], &(struct schedule){0}, &err));
        expect_contains(err.message, cases[i][1]);
    }
    static const char *const overrides[] = {"min=3", "min=3 until=soon", "least=3 until=2027-01-01T00:00:00Z"};
    for (size_t i = 0; i < COUNT(overrides); i++)
        expect_row(overrides[i], !override_parse(overrides[i], &(struct override){0}, &(struct error){0}));
}

TEST(windows_follow_the_local_clock) {
    static const struct {
        const char *schedule, *now;
        bool is_open;
        const char *changes;
    } cases[] = {
        {"Mon-Fri 08:00-18:00 Europe/Berlin", "2027-03-26T16:59:59Z", true, "2027-03-26T17:00:00Z"},
        /* Summer time begins over that weekend. */
        {"Mon-Fri 08:00-18:00 Europe/Berlin", "2027-03-26T17:00:00Z", false, "2027-03-29T06:00:00Z"},
        {"saturday, SUN  8:00-9:00 europe/berlin", "2027-03-27T08:00:00Z", false, "2027-03-28T06:00:00Z"},
        /* A start that the clock skips comes with the skip, and a window that it skips whole does not come. */
        {"02:30-04:00 Europe/Berlin", "2027-03-28T00:00:00Z", false, "2027-03-28T01:00:00Z"},
        {"02:15-02:45 Europe/Berlin", "2027-03-28T00:00:00Z", false, "2027-03-29T00:15:00Z"},
        {"02:15-02:45 Europe/Berlin", "2027-10-31T00:45:00Z", false, "2027-10-31T01:15:00Z"},
        /* A night belongs to the day on which it begins. */
        {"Fri 22:00-06:00 UTC", "2027-01-02T05:00:00Z", true, "2027-01-02T06:00:00Z"},
        {"Fri 22:00-06:00 UTC", "2027-01-01T05:00:00Z", false, "2027-01-01T22:00:00Z"},
        {"Fri-Mon Asia/Kathmandu", "2027-01-02T00:00:00Z", true, "2027-01-04T18:15:00Z"},
        {"2030-12-31 22:00-02:00 UTC", "2027-01-01T00:00:00Z", false, "2030-12-31T22:00:00Z"},
        {"2030-12-31 22:00-02:00 UTC", "2031-01-01T01:00:00Z", true, "2031-01-01T02:00:00Z"},
        {"2030-12-31 22:00-02:00 UTC", "2031-01-01T02:00:00Z", false, NULL},
        {"daily Europe/Berlin", "2027-01-01T00:00:00Z", true, NULL},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct timetable timetable = {.own = {.min = 1, .max = 9}};
        add_schedules(&timetable, arena_printf(&fixtures, "%s min=5", cases[i].schedule));
        int64_t now = at(cases[i].now), changes = cases[i].changes ? at(cases[i].changes) : TIME_NEVER;
        expect_row(cases[i].schedule, timetable_bounds(&timetable, now).min == (cases[i].is_open ? 5 : 1));
        expect_row(cases[i].schedule, timetable_next_change(&timetable, now) == changes);
    }
}

TEST(a_window_that_never_opens_is_recognised) {
    static const struct {
        const char *schedule;
        bool opens;
    } cases[] = {
        {"Sun 02:15-02:45 Europe/Berlin min=1", true},
        {"2026-12-31 22:00-02:00 UTC min=1", true},
        {"Tue 2027-01-05 UTC min=1", true},
        {"9999-12-31 Europe/Berlin min=1", true},
        {"Mon 2027-01-05 UTC min=1", false},
        {"2026-11-27 UTC min=1", false},
        {"2027-03-28 02:15-02:45 Europe/Berlin min=1", false},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct schedule schedule;
        assert_true(schedule_parse(cases[i].schedule, &schedule, &(struct error){0}));
        expect_row(cases[i].schedule, schedule_ever_opens(&schedule, at("2027-01-01T01:00:00Z")) == cases[i].opens);
    }
}

#define LATER " until=2027-06-01T00:00:01Z"

TEST(bounds_are_combined) {
    static const struct {
        const char *schedules, *override, *ranged, *fixed; /* over 2 to 10 replicas, and over a fixed 3 */
    } cases[] = {
        {"", "", "2 to 10 replicas", "3 replicas"},
        {"UTC min=5", "", "5 to 10 replicas", "5 replicas"},
        {"UTC min=0", "", "1 to 10 replicas", "0 replicas"},
        {"UTC min=12", "", "12 replicas", "12 replicas"},
        {"UTC max=1", "", "1 replica", "1 replica"},
        {"UTC max=20", "", "2 to 20 replicas", "3 replicas"},
        {"UTC min=5 max=6;UTC min=4 max=8", "", "5 to 8 replicas", "5 replicas"},
        {"UTC min=5;UTC max=3", "", "5 replicas", "5 replicas"},
        {"UTC max=0", "", "asleep", "asleep"},
        {"UTC max=0;UTC max=4", "", "2 to 4 replicas", "3 replicas"},
        {"UTC max=0;UTC min=4", "", "4 to 10 replicas", "4 replicas"},
        {"UTC max=0", "min=1" LATER, "1 to 10 replicas", "1 replica"},
        {"UTC min=8", "min=6" LATER, "8 to 10 replicas", "8 replicas"},
        {"UTC min=8", "max=4" LATER, "4 replicas", "4 replicas"},
        {"UTC min=8", "max=0" LATER, "asleep", "asleep"},
        {"", "min=30" LATER, "30 replicas", "30 replicas"},
        {"", "min=30 until=2027-06-01T00:00:00Z", "2 to 10 replicas", "3 replicas"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct timetable timetable = {.own = {.min = 2, .max = 10}, .least = 1};
        add_schedules(&timetable, cases[i].schedules);
        assert_true(override_parse(cases[i].override, &timetable.override, &(struct error){0}));
        int64_t now = at("2027-06-01T00:00:00Z");
        assert_string_equal(bounds_text(timetable_bounds(&timetable, now)).text, cases[i].ranged);
        timetable.own = (struct stated_bounds){.min = 3, .max = 3};
        timetable.least = 0;
        timetable.is_fixed = true;
        assert_string_equal(bounds_text(timetable_bounds(&timetable, now)).text, cases[i].fixed);
    }
}

TEST(in_sleep_only_a_connection_gets_a_pod) {
    struct load_rules rules = usual;
    rules.needs_route = true;
    rules.fallback = 3;
    bounds_apply((struct bounds){.sleeps = true}, &rules);
    struct load_observation seen = {.current = 6, .ready = 6, .route_age = -1};
    struct load_decision_state history;
    load_decision_init(&history, &rules, &(struct load_target){.per_pod = rules.target}, 1, &seen, TIME_SECOND);
    for (int64_t second = 2; second < 600; second += TICK_SECONDS) {
        if (second < 500)
            load_track_accept(history.loads.items, 60, READING_WHOLE, second * TIME_SECOND);
        else
            load_track_fail(history.loads.items);
        seen.connected = second == 200;
        struct load_decision decision = load_decision_tick(&history, &seen, second * TIME_SECOND);
        if (second >= 200 && second < 260) assert_int_equal(decision.replicas, 1);
        if ((second >= 120 && second < 200) || second >= 320) assert_int_equal(decision.replicas, 0);
        if (!decision.replicas) assert_true(seen.route_age >= 0 && decision.wants_route);
        seen.current = seen.ready = decision.replicas;
        seen.route_age = decision.wants_route ? MAX(seen.route_age, 0) + TICK_SECONDS * TIME_SECOND : -1;
    }
    load_decision_release(&history);
}

static FILE *ask_python(const char *question) {
    // NOLINTNEXTLINE(cert-env33-c): the command is this file's own.
    FILE *answer = popen(arena_printf(&fixtures, "python3 tests/standins/schedule_oracle.py %s", question), "r");
    assert_non_null(answer);
    return answer;
}

static void compare_a_year(const char *zone) {
    const int64_t start = at("2027-01-01T00:00:00Z"), end = start + 365 * TIME_DAY;
    FILE *oracle =
        ask_python(short_printf("minutes %s %ld %ld", zone, start / TIME_SECOND, (end - start) / TIME_MINUTE).text);
    struct timetable timetable = {.own = {.min = 0, .max = 9}};
    for (char line[100]; fgets(line, sizeof line, oracle) && *line != '\n';) add_schedules(&timetable, line);
    assert_int_equal(timetable.len, 6);

    /* This is the minimum of a controller that looks again only when it expects a change. */
    int64_t held = 0, held_until = start;
    for (int64_t now = start; now < end; now += TIME_MINUTE) {
        if (now >= held_until) {
            held = timetable_bounds(&timetable, now).min;
            held_until = timetable_next_change(&timetable, now);
        }
        int mark = getc(oracle);
        int64_t wanted = 0;
        bool agrees = mark != EOF;
        for (size_t i = 0; agrees && i < timetable.len; i++) {
            bool is_open = (unsigned)mark >> i & 1;
            agrees = schedule_is_open(&timetable.items[i], now) == is_open;
            if (is_open) wanted = (int64_t)i + 1;
        }
        if (!agrees || held != wanted) fail_msg("%s differs at %s", zone, timestamp_text(now).text);
    }
    assert_int_equal(pclose(oracle), 0);
}

/* Their clocks change at 2:00 in the north and in the south, at midnight, by half an hour, and around Ramadan. */
TEST(a_year_in_five_zones_agrees_with_python) {
    static const char *const zones[] = {"Europe/Berlin", "America/New_York", "America/Santiago", "Australia/Lord_Howe",
                                        "Africa/Casablanca"};
    for (size_t i = 0; i < COUNT(zones); i++) compare_a_year(zones[i]);
}

TEST(every_zone_has_the_offsets_that_python_finds) {
    FILE *oracle = ask_python("offsets");
    struct zone zone = {0};
    size_t zones = 0;
    for (char line[100]; fgets(line, sizeof line, oracle);) {
        struct str name, time_text, offset_text;
        int64_t second = 0, offset = 0;
        str_cut(str_trim(str_of(line)), ' ', &name, &time_text);
        str_cut(time_text, ' ', &time_text, &offset_text);
        assert_true(str_to_int(time_text, &second) && str_to_int(offset_text, &offset));
        if (!str_equal(name, zone.name)) {
            expect_row(line, zone_find(name, &zone));
            zones++;
        }
        expect_row(line, zone_at(&zone, second * TIME_SECOND).offset == offset * TIME_SECOND);
    }
    assert_int_equal(pclose(oracle), 0);
    assert_true(zones > 400);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(windows_follow_the_local_clock),
        cmocka_unit_test(a_window_that_never_opens_is_recognised),
        cmocka_unit_test(bounds_are_combined),
        cmocka_unit_test(in_sleep_only_a_connection_gets_a_pod),
        cmocka_unit_test(a_year_in_five_zones_agrees_with_python),
        cmocka_unit_test(every_zone_has_the_offsets_that_python_finds),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
