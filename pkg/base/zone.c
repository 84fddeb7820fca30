#include "base/zone.h"

#include "base/zone_table.h"

#define QUARTER_HOUR (15 * TIME_MINUTE)

bool zone_find(struct str name, struct zone *zone) {
    *zone = (struct zone){.changes = zone_changes};
    for (struct str lines = str_of(zone_names), line; str_next(&lines, '\n', &line); zone->changes += zone->count) {
        zone->count = 1;
        while (zone->changes[zone->count].at) zone->count++;
        while (str_next(&line, ' ', &zone->name))
            if (str_equal_nocase(zone->name, name)) return true;
    }
    return false;
}

static struct str city_of(struct str name) {
    struct str city = name;
    while (str_next(&name, '/', &city)) continue;
    return city;
}

struct str zone_name_for_city(struct str name) {
    for (struct str lines = str_of(zone_names), line, known; str_next(&lines, '\n', &line);)
        while (str_next(&line, ' ', &known))
            if (str_equal_nocase(city_of(known), city_of(name))) return known;
    return str_of("");
}

static int64_t time_of(const struct zone_change *change) { return ZONE_EPOCH + change->at * TIME_MINUTE; }

struct zone_period zone_at(const struct zone *zone, int64_t unix_ms) {
    size_t next = 1;
    while (next < zone->count && time_of(&zone->changes[next]) <= unix_ms) next++;
    return (struct zone_period){.offset = zone->changes[next - 1].offset * QUARTER_HOUR,
                                .until = next < zone->count ? time_of(&zone->changes[next]) : TIME_NEVER};
}
