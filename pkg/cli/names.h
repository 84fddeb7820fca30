/* One binary, several names: what a call means depends on the name of the link through which it came. */
#pragma once
#include "cli/command.h"

#define NAME_OWN "kubectl-autoscale"
#define NAME_PLUGIN "kubectl-autoscaler"
#define NAME_COMPLETER "kubectl_complete-autoscaler"
#define NAME_KUBECTL "kubectl"

struct words {
    char **items;
    size_t len;
};

/* Sets program_name() and returns the words for invocation_parse, reusing argv. It does not return from a call that
 * belongs to the real kubectl, nor from a request for completions. */
struct words names_dispatch(const struct command *const *commands, int argc, char **argv);
