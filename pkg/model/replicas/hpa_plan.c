#include "model/replicas/hpa_plan.h"

enum hpa_action hpa_plan(const struct hpa_facts *facts) {
    if (!facts->wanted && facts->ours > 0) return HPA_DELETE_ALL;
    if (facts->ours > (facts->named_ours ? 1U : 0U)) return HPA_DELETE_STRAYS;
    if (facts->foreign) return HPA_CONFLICT;
    if (!facts->wanted) return HPA_KEEP;
    if (!facts->named_ours) return HPA_CREATE;
    return facts->named_drifts ? HPA_UPDATE : HPA_KEEP;
}

struct running_condition running_condition(enum hpa_action action, const struct replica_counts *target) {
    if (action == HPA_CREATE) return (struct running_condition){CONDITION_UNKNOWN, "HorizontalPodAutoscalerCreated"};
    if (action == HPA_UPDATE) return (struct running_condition){CONDITION_UNKNOWN, "HorizontalPodAutoscalerUpdated"};
    if (target->replicas == 0) return (struct running_condition){CONDITION_TRUE, "ScaledToZero"};
    if (target->ready >= target->replicas) return (struct running_condition){CONDITION_TRUE, "DeploymentReady"};
    if (target->stalled) return (struct running_condition){CONDITION_FALSE, "DeploymentFailed"};
    return (struct running_condition){CONDITION_UNKNOWN,
                                      target->ready == 0 ? "MinReplicasNotAvailable" : "DeploymentWaiting"};
}
