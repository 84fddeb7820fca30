/* Namespaces that may not exist. */
#pragma once
#include "kube/client.h"

/* Like kube_call, for a POST to a collection in that namespace, which is created, as `install` would, if it is missing.
 */
const struct json *kube_create_with_namespace(struct kube *kube, struct arena *arena, const char *namespace,
                                              const struct kube_request *request, struct error *err);

/* For an empty result, so that a mistyped -n does not read as "nothing is wrong". It fails only if the namespace is
 * given and known not to exist. */
bool kube_check_namespace(struct kube *kube, const char *namespace, struct error *err);
