/* The steps of reconcile_policy that have files of their own. Each fails only if a request does. */
#pragma once
#include "horizontal/reconcile_result.h"
#include "model/replicas/threshold.h"

typedef bool reconcile_step(const struct reconciler *reconciler, const struct reconcile_request *request,
                            struct reconcile_result *result, struct error *err);

/* Lays the schedules and the override over the rules. */
void reconcile_bounds(const struct reconcile_request *request, struct reconcile_result *result);
/* Sets hpa_action, and takes the policy out of force if somebody else's HPA is in the way. */
reconcile_step reconcile_hpas;
/* Counts the ready pods of the target, and checks that its pods have what the policy measures. */
reconcile_step reconcile_pods;

/* Fills in what the template and the pods say of one resource. */
bool reconcile_read_pod_sizes(const struct reconciler *reconciler, struct reconcile_result *result,
                              enum resource resource, struct threshold_facts *facts, struct error *err);
/* How the policy's HPA, which may be NULL, is to depart from the policy now. */
bool reconcile_overrides(const struct reconciler *reconciler, const struct reconcile_request *request,
                         struct reconcile_result *result, const struct hpa *hpa, struct hpa_overrides *overrides,
                         struct error *err);
