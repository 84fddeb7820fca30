/* The IANA time zones from 2020 to 2050. vendor/zones.sh makes this table at build time, so that the binary needs no
 * file in any image or on any system. */
#pragma once
#include <stdint.h>

#define ZONE_EPOCH INT64_C(1577836800000) /* The start of 2020. */

struct zone_change {
    unsigned int at : 24;  /* In minutes since ZONE_EPOCH. */
    signed int offset : 8; /* In quarters of an hour. */
};

/* Zones with the same changes share a line, on which spaces part their names. */
extern const char zone_names[];
/* A run for each line, which begins with an entry at 0 for the earliest offset. One more such entry ends the table. */
extern const struct zone_change zone_changes[];
