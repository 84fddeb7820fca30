/* How many pods of one controller may be resized at once. Pure. The figures are the VPA updater's. */
#pragma once
#include "model/sizing/resize_facts.h"

struct resize_budget {
    int64_t replicas; /* that it should have; 0 to go by those that live */
    int64_t min_live;
    bool is_preview;              /* Each resize counts as done at once, so one pass shows all the rounds. */
    int64_t live, running, ready; /* the last two without those being resized */
    int64_t resizing;
};
void resize_budget_count(struct resize_budget *budget, const struct pod *pod, int64_t now);
/* Lets a resize go ahead and counts it, or changes the decision to waiting or blocked. A repair does not wait, unless
 * it would restart a pod that is serving. */
void resize_budget_spend(struct arena *arena, struct resize_budget *budget, const struct pod *pod,
                         struct resize_decision *decision, const struct settings *settings, int64_t now);
