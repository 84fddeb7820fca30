/* Instants (Unix milliseconds) and durations as text. Reads no clock. */
#pragma once
#include "base/buf.h"

/* RFC 3339: 2026-01-02T03:04:05[.fraction](Z|+01:00). Also a space or lower case for T and Z, and +0100 or +01. */
bool timestamp_parse(struct str text, int64_t *unix_ms);
/* 2026-01-02T03:04:05Z */
struct short_text timestamp_text(int64_t unix_ms);
/* With the six fraction digits that Leases and Events insist on. */
struct short_text timestamp_micro_text(int64_t unix_ms);

/* Go's form (1m30s, 1.5h, 250ms, 0) and Prometheus's d, w and y. Never negative. */
bool duration_parse(struct str text, int64_t *ms);
/* Exact, and readable by duration_parse and by Go: 1m30s, 192h. */
struct short_text duration_text(int64_t ms);
/* Rounded down for people: 45s, 12m, 3h20m, 7d. */
struct short_text age_text(int64_t ms);
