/* For an engine that goes away during a freeze, and so will not be there to end it. */
#pragma once
#include "kube/client.h"
#include "kube/record.h"

/* Lets the HPAs of these policies scale down again. The namespace is NULL for all. */
bool thaw_hpas(struct kube *kube, const char *namespace, const struct snapshot *policies, struct error *err);
