/* What a change of a workload's pod template asks of the ResourceQuotas. */
#pragma once
#include "model/sizing/quota_room.h"
#include "vertical/report/report.h"

/* It holds what the workload's pods take, if they have been read. `object` is the workload. */
struct quota_claim rollout_claim(const struct workload_report *workload, const struct json *object,
                                 const struct pod_extras *extras);
/* Notes that its pods, if it has any, are to be replaced with pods of these containers. */
void rollouts_add(struct report *report, rollout_list *rollouts, const struct workload_report *workload,
                  const struct quota_claim *claim, const struct containers *containers);
void rollouts_warn(struct report *report, const rollout_list *rollouts);
