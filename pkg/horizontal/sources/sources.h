/* The table of the sources of load. */
#pragma once
#include "horizontal/sources/source.h"

enum { LOAD_SOURCE_COUNT = 2 };
extern const struct load_source *const load_sources[LOAD_SOURCE_COUNT];

/* The row of the first source that the spec names, or the last row if it names none. */
size_t load_source_index(const struct load_spec *spec);
static inline const struct load_source *load_source_of(const struct load_spec *spec) {
    return load_sources[load_source_index(spec)];
}
/* Fails with ERROR_INVALID unless the spec names exactly one source, and names it well. */
bool load_source_check(const struct load_spec *spec, struct error *err);
/* A figure that it gives is a number from 0 to MAX_LOAD. */
bool load_source_read(struct load_reading *reading, struct error *err);
void load_clients_close(struct load_clients *clients);
