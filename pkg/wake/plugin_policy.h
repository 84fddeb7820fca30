/* The policies of network plugins, and the administrators' own, as records of struct network_policy. They are read only
 * as far as which pods they may select: any rule about ingress counts as isolation. */
#pragma once
#include "wake/network_policy.h"

struct plugin_policy_kind {
    const char *group; /* With a final slash, as kube_find_kind takes it. */
    const char *kind;
    record_decoder *decode; /* Its context is this row. */
};
enum { PLUGIN_POLICY_KIND_COUNT = 7 };
extern const struct plugin_policy_kind plugin_policy_kinds[PLUGIN_POLICY_KIND_COUNT];

/* Whether a cluster-wide policy may select pods in this namespace. */
bool plugin_policy_reaches(const struct network_policy *policy, const char *namespace);
