/* Whether a workload may sleep behind its Service: the relay must let in no client that the pods would keep out, and
 * must be within reach of those that they would serve. Pure decisions. */
#pragma once
#include "wake/service.h"

/* The snapshots are of the Service's namespace. */
struct sleep_facts {
    const struct service *service;
    bool bypasses_network_policy;
    struct snapshot services, ingresses, network_policies, pods;
    label_sets template_labels; /* of the pods that the workload would start */
};

/* Whether the answer can depend on `template_labels`, which cost a request. */
bool sleep_guards_need_labels(const struct sleep_facts *facts);
/* Fails with ERROR_INVALID, the reason and the next step. */
bool sleep_guards_check(const struct sleep_facts *facts, struct error *err);
