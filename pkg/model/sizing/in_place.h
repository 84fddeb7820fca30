/* What becomes of one running pod: a repair if it needs one, else the size that is wanted for it. Pure. */
#pragma once
#include "model/sizing/resize_due.h"

static inline bool mode_is_in_place(const char *update_mode) {
    return list_contains("InPlace,InPlaceOrRecreate", update_mode);
}

/* Whether the pod's last shrink went wrong, and is still to be undone. */
bool resize_has_done_harm(struct arena *arena, const struct resize_workload *workload, const struct pod *pod);

/* The goals have been through resize_restrain. Sizing starts from what the pod has in force. */
struct resize_decision resize_decide(struct arena *arena, const struct resize_facts *facts,
                                     struct resize_urgency urgency);
