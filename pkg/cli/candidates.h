/* The answer to a request for completions, and the parts of it that come from the cluster. */
#pragma once
#include "kube/client.h"

struct candidates {
    const char *typed; /* only what starts with this is offered */
    bool described;
    bool files;      /* the shell should offer file names */
    bool unfinished; /* a candidate ends in = or /, so no space should follow */
    struct buf lines;
    struct arena arena;
};

/* The description may be NULL. */
void candidates_offer(struct candidates *candidates, const char *word, const char *description);
/* Offers the prefix followed by each item of a comma-separated list. */
void candidates_offer_list(struct candidates *candidates, const char *prefix, const char *list);

/* These offer nothing if the cluster does not answer. */
void candidates_offer_objects(struct candidates *candidates, const struct kube_options *options,
                              const struct kube_resource *resource);
/* TYPE/NAME; or NAME alone, after a first argument that is a bare type. That argument may be NULL. */
void candidates_offer_workloads(struct candidates *candidates, const struct kube_options *options,
                                const char *first_argument);
