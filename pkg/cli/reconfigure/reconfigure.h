/* Shows and edits a controller's settings. */
#pragma once
#include "cli/command.h"
#include "engine/published_state.h"

/* A controller's ConfigMap and published state, as they are now. */
struct configuration {
    struct invocation *call;
    struct controller_home home;
    struct controller_state controller;
    const char *version; /* of the ConfigMap; NULL if there is none */
    assignments data;    /* the ConfigMap's, or what is still in force from one that was deleted */
};
bool configuration_read(struct configuration *configuration, struct invocation *call, struct error *err);

/* Prints each setting's value in force and its source: all of them, or those named. */
bool configuration_show(const struct configuration *configuration, const text_list *names, struct error *err);

/* Validates the new data, shows the difference, and writes it. An edit that someone makes meanwhile is kept, and is a
 * failure if it touches the same keys. Afterwards the configuration holds what was written. */
bool configuration_write(struct configuration *configuration, const assignments *data, struct error *err);
/* Waits until the controller has accepted or rejected what the configuration holds. */
bool configuration_await(const struct configuration *configuration, int64_t timeout, struct error *err);
