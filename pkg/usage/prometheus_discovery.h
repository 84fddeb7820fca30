/* Looks among the cluster's Services for those that may be a Prometheus. */
#pragma once
#include "kube/client.h"

/* Gives their addresses for the service proxy, the likeliest first. It is ERROR_NOT_FOUND if there is none. */
bool prometheus_discover(struct kube *kube, struct arena *arena, text_list *addresses, struct error *err);
