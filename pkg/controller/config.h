/* Which settings are in force, given the flags and each state that the ConfigMap is seen in. No I/O. */
#pragma once
#include "engine/published_state.h"

struct config {
    const assignments *flags; /* borrowed */
    const struct settings *settings;

    assignments last_good; /* the data behind those settings, without comments */
    struct arena last_good_arena;

    /* Of the ConfigMap as last seen. */
    struct short_text seen_digest, seen_version;
    struct error rejection; /* of kind ERROR_NONE unless its data was refused */
    bool deleted;           /* it is gone, and some of its data is still in force */
};

enum config_outcome { CONFIG_UNCHANGED, CONFIG_CHANGED, CONFIG_REJECTED, CONFIG_DELETED };

/* `data` is NULL if there is no ConfigMap, and `stored` if no controller has stored its last good data. It fails if
 * the ConfigMap is bad and there is nothing to fall back on. */
bool config_start(struct config *config, const assignments *flags, const assignments *data, const char *version,
                  const assignments *stored, struct error *err);
/* Each outcome but UNCHANGED is given once for one content, however often that is seen. */
enum config_outcome config_observe(struct config *config, const assignments *data, const char *version);
void config_release(struct config *config);

/* Fills the members that concern settings, borrowing from the config and the arena. */
void config_report(const struct config *config, struct arena *arena, struct controller_state *state);
