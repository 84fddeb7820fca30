/* Reconciles one policy with the cluster, as far as load does not matter: it finds the target, its rivals and its pods,
 * and keeps the HPA right. The engine, `scale` and `status` all run it. It blocks, and is safe from any thread. */
#pragma once
#include "horizontal/reconcile_result.h"

void reconcile_policy(const struct reconciler *reconciler, const struct reconcile_request *request,
                      struct reconcile_result *result);
