/* The keys of a chart's values that may hold a size. Rendering then tells which of them do. */
#pragma once
#include "vertical/manifests/renderer.h"

/* The context of a chart's renderer. */
struct helm_inputs {
    const char *chart, *release;
    manifest_file_list values;
};

/* The sites are all in the last file of values, whichever file has the key now. */
void helm_find_sites(const struct renderer *renderer, struct size_sites *sites);
/* "" if it cannot be read. */
const char *helm_chart_name(struct manifests *manifests, const char *chart);
