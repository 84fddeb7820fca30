/* For an engine that goes away, and so will not be there to end a freeze, a window or an override. */
#pragma once
#include "kube/client.h"
#include "kube/record.h"

/* Lets the HPAs of these policies scale down again, within their own bounds. The namespace is NULL for all. */
bool thaw_hpas(struct kube *kube, const char *namespace, const struct snapshot *policies, struct error *err);
