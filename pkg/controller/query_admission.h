/* Who may write a Prometheus query into a ScalePolicy. A query runs with the controller's credentials and its result
 * shows in the status, so the API server asks for a verb that the roles `edit` and `admin` do not carry. */
#pragma once
#include "kube/client.h"

#define QUERY_ADMISSION_NAME "queries.kubectl-autoscale.dev"
#define QUERY_ROLE_NAME "kubectl-autoscale:query"

extern const struct kube_resource kube_admission_policies, kube_admission_bindings;

/* Whether the server says that it lacks ValidatingAdmissionPolicy, as it does before Kubernetes 1.30. */
bool query_admission_is_unavailable(struct kube *kube, struct arena *arena, int64_t timeout);

/* Each is JSON for what follows the metadata of its object. */
const char *query_admission_policy(struct arena *arena);
const char *query_admission_binding(struct arena *arena);
/* The rules of the role that an administrator binds to allow queries. */
const char *query_admission_role_rules(struct arena *arena);
