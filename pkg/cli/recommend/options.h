/* The flags of `recommend`. */
#pragma once
#include "cli/selection.h"

struct recommend_options {
    struct source_options sources;
    const char *order, *tolerance;
    text_list manifests, values;
    const char *chart, *release;
    int64_t parallel, timeout;
    bool write, apply, undo, yes, wait, check, force, requests_only, no_namespace;
};

static inline bool recommend_reads_files(const struct recommend_options *options) {
    return options->manifests.len || options->chart;
}

/* Whether the output is about changes, rather than about targets. */
static inline bool recommend_wants_changes(const struct invocation *call) {
    const struct recommend_options *options = call->options;
    return options->apply || options->undo || options->check || call->output == OUTPUT_PATCH ||
           recommend_reads_files(options);
}
