/* Takes the constraints on sizing from the cluster. For one thread. */
#pragma once
#include "engine/caches.h"
#include "engine/workloads.h"
#include "model/sizing/constraints.h"

/* Set the first group, and the rest to zero. */
struct constraint_reader {
    struct caches *caches;
    struct workloads *workloads; /* needed for HPAs only; without it, owners are not followed */
    const char *namespace;       /* NULL for all */
    bool is_lenient;             /* a kind that cannot be read counts as having no objects */
    /* Records from elsewhere, sorted by key, which replace the cluster's of the same key. Closing releases them. */
    struct snapshot given[CONSTRAINT_COUNT];

    struct constraints constraints; /* as of the last refresh */
    bool nodes_are_hidden, policies_are_hidden;
    struct cache *held[CONSTRAINT_COUNT], *policies;
    struct map hpa_index;
};

/* Starts reading one kind in the background, unless it has. A kind that is never started counts as having no objects.
 */
void constraint_reader_start(struct constraint_reader *reader, enum constraint_kind kind);
/* For a change to templates: ScalePolicies that have a percentage then count among the HPAs. */
void constraint_reader_start_policies(struct constraint_reader *reader);
/* Takes the present state. It fails if any of it is unknown, but for nodes and policies that we may not read. */
bool constraint_reader_refresh(struct constraint_reader *reader, struct error *err);
void constraint_reader_close(struct constraint_reader *reader);

/* The HPAs with a utilisation target that measure pods made from the workload's template: those that target the
 * workload, one of its owners, something that it owns, or a kind that takes its template from it by a workloadRef. */
hpa_list constraint_reader_hpas(struct constraint_reader *reader, const struct workload *workload, struct arena *arena);
