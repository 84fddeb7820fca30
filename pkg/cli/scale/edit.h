/* The change of one workload's policy, on its way from the flags to the cluster. */
#pragma once
#include "cli/scale/session.h"

struct policy_edit {
    struct scale_session *session;
    const struct scale_target *target;
    struct arena arena;
    const char *name;
    const struct policy *before;    /* NULL for a new policy */
    const struct json *stored;      /* the same, whole */
    const struct json *adopted_hpa; /* or NULL */
    const struct json *spec;
    const struct policy *after;
};

static inline const char *policy_edit_path(struct policy_edit *edit, const struct kube_resource *resource,
                                           const char *name) {
    return kube_path(&edit->arena, resource, edit->target->namespace, name, NULL);
}

static inline struct review_request policy_edit_request(const struct policy_edit *edit) {
    return (struct review_request){.policy = edit->after,
                                   .settings = edit->session->settings,
                                   .expected = REPLICAS_UNKNOWN,
                                   .adopted = json_text(edit->adopted_hpa, "metadata.name")};
}

bool policy_edit_reconcile(struct policy_edit *edit, struct error *err);
