/* The policy that gives the same counts as a KEDA ScaledObject. */
#pragma once
#include "base/arena.h"
#include "base/error.h"

struct json;

struct keda_translation {
    const struct json *scaled_object;
    const char *prometheus_address; /* The controller's. */
    bool has_own_loads;             /* The command line replaces every trigger but cron, cpu and memory. */
    struct arena *arena;
    text_list warnings; /* What is not carried over. */
};

/* Returns the fields of the policy's spec as a JSON object, or NULL with ERROR_INVALID. */
const char *keda_translate(struct keda_translation *translation, struct error *err);
