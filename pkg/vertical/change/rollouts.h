/* What a change of a workload's pod template asks of the ResourceQuotas, and what it does to the pods. */
#pragma once
#include "vertical/change/proposal.h"

/* It holds what the workload's pods take. If no pods have been read, they are taken to have the facts' containers.
 * `object` is the workload. */
struct quota_claim rollout_claim(const struct report *report, const struct workload_report *workload,
                                 const struct json *object, const struct sizing_facts *facts);
struct rollout_state rollout_state_of(const struct workload_report *workload, const struct json *object);
/* Fills in the proposal's stage, outage and deferral, for new pods of these containers. */
void rollout_foresee(struct report *report, struct workload_report *workload, const struct json *object,
                     const struct quota_claim *claim, const struct containers *containers);
/* See quota_room_check_rollouts. */
text_list rollouts_check_quotas(struct report *report, bool take_turns);
