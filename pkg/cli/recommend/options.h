/* The flags of `recommend`. */
#pragma once
#include "cli/command.h"

struct recommend_options {
    const char *prometheus, *file, *source, *order, *tolerance;
    int64_t sample;
    bool apply, undo, yes, check, force, requests_only, no_namespace;
};
