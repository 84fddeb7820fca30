/* The steps of reconcile_policy that have files of their own. Each fails only if a request does. */
#pragma once
#include "horizontal/reconcile_result.h"

typedef bool reconcile_step(const struct reconciler *reconciler, const struct reconcile_request *request,
                            struct reconcile_result *result, struct error *err);

/* Sets hpa_action, and takes the policy out of force if somebody else's HPA is in the way. */
reconcile_step reconcile_hpas;
/* Counts the ready pods of the target, and checks that its pods have what the policy measures. */
reconcile_step reconcile_pods;
