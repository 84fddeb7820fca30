/* Reads the objects in files, folders, overlays and a chart. */
#pragma once
#include "vertical/manifests/helm.h"

struct manifest_inputs {
    text_list paths;
    struct helm_release release; /* Its chart may be NULL. */
    const char *namespace;       /* For objects that name none. */
};

/* `manifests` starts zeroed. A file that cannot be understood adds to its problems, and fails nothing. */
bool manifests_read(struct manifests *manifests, const struct manifest_inputs *inputs, struct error *err);
void manifests_release(struct manifests *manifests);
