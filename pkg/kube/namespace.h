/* Writing an object of our own into a namespace that may not exist yet. */
#pragma once
#include "kube/client.h"

/* Like kube_call, for a POST to a collection in that namespace, which is created if it is missing. */
const struct json *kube_create_with_namespace(struct kube *kube, struct arena *arena, const char *namespace,
                                              const struct kube_request *request, struct error *err);
