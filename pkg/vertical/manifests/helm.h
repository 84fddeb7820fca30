/* A Helm chart with its files of values, rendered by the user's own helm. */
#pragma once
#include "vertical/manifests/manifests.h"

struct helm_release {
    const char *chart; /* A folder, or a packaged chart. */
    text_list values;  /* Edits go to the last. Without any, they go to the chart's own values.yaml. */
    const char *name;  /* The chart's name if NULL. */
};

/* Renders the release, and adds its objects. */
bool helm_read(struct manifests *manifests, const struct helm_release *release, struct error *err);
