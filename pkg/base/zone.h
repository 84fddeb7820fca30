/* IANA time zones. Reads no clock and no file. Before 2020 and after 2050 the nearest known offset applies. */
#pragma once
#include "base/str.h"

struct zone {
    struct str name; /* As the database spells it. */
    const struct zone_change *changes;
    size_t count;
};

/* The name may be in any letter case. */
bool zone_find(struct str name, struct zone *zone);

/* The name of the zone whose city is the last part of this name, or an empty slice. */
struct str zone_name_for_city(struct str name);

struct zone_period {
    int64_t offset; /* What to add to an instant to get the local time. */
    int64_t until;  /* When that next changes, or TIME_NEVER. */
};
struct zone_period zone_at(const struct zone *zone, int64_t unix_ms);
