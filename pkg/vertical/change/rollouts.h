/* What a change of a workload's pod template asks of the ResourceQuotas. */
#pragma once
#include "vertical/recommend/study.h"

/* It holds what the subject's pods take, if they have been read. `object` is the workload. */
struct quota_claim subject_claim(const struct subject *subject, const struct json *object,
                                 const struct pod_extras *extras);
/* Notes that its pods, if it has any, are to be replaced with pods of these containers. */
void rollouts_add(struct study *study, rollout_list *rollouts, const struct subject *subject,
                  const struct quota_claim *claim, const struct containers *containers);
void rollouts_warn(struct study *study, const rollout_list *rollouts);
