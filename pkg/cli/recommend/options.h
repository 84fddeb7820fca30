/* The flags of `recommend`. */
#pragma once
#include "cli/selection.h"

struct recommend_options {
    struct source_options sources;
    const char *order, *tolerance;
    int64_t parallel, timeout;
    bool apply, undo, yes, wait, check, force, requests_only, no_namespace;
};

/* Whether the output is about changes, rather than about targets. */
static inline bool recommend_wants_changes(const struct invocation *call) {
    const struct recommend_options *options = call->options;
    return options->apply || options->undo || options->check || call->output == OUTPUT_PATCH;
}
