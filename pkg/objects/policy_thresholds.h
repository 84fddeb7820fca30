/* ScalePolicies as the HPAs that they amount to, for whoever would change a template. A percentage is of the template's
 * request even where no HPA exists: beside other loads, during a pause, or in a file. */
#pragma once
#include "kube/cache.h"

/* Gives a struct hpa with `is_policy` and `pinned_percent` for each policy that has a percentage. */
struct cache_source policy_thresholds_source(const char *namespace);
