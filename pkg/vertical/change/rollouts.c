#include "vertical/change/rollouts.h"

#include "json/json.h"

static int64_t surge_of(const struct json *object, int64_t pods) {
    const struct json *strategy = json_at(object, "spec.strategy");
    if (!strategy) strategy = json_at(object, "spec.updateStrategy");
    struct str text = str_of(json_text(strategy, "rollingUpdate.maxSurge"));
    bool is_percent = str_strip_suffix(&text, "%");
    int64_t surge = 0;
    str_to_int(text, &surge);
    return MAX(0, MIN(pods, is_percent ? fraction_up(pods, surge, 100) : surge));
}

struct quota_claim rollout_claim(const struct workload_report *workload, const struct json *object,
                                 const struct pod_extras *extras) {
    struct quota_claim claim = {.namespace = workload->usage.namespace, .extras = extras};
    int64_t parallelism =
        json_int(object, "spec.jobTemplate.spec.parallelism", json_int(object, "spec.parallelism", 1));
    claim.pods = MAX(MAX(report_replicas(workload), parallelism), 1);
    claim.surge = surge_of(object, claim.pods);
    SNAPSHOT_EACH (struct pod, pod, &workload->usage.pods)
        if (!pod_finished(pod)) quota_claim_hold(&claim, &pod->containers);
    return claim;
}

void rollouts_add(struct report *report, rollout_list *rollouts, const struct workload_report *workload,
                  const struct quota_claim *claim, const struct containers *containers) {
    if (!report_replicas(workload) || list_contains("Job,CronJob", workload->usage.kind)) return;
    struct arena *arena = &report->arena;
    struct pod_extras *extras = ARENA_NEW(arena, struct pod_extras);
    *extras = *claim->extras;
    extras->priority_class = arena_text(arena, extras->priority_class);
    struct rollout rollout = {
        .name = workload->usage.name, .claim = *claim, .each = pod_resources_total(containers, claim->extras)};
    rollout.claim.extras = extras;
    *VEC_PUSH(arena, rollouts) = rollout;
}

void rollouts_warn(struct report *report, const rollout_list *rollouts) {
    text_list warnings = quota_room_check_rollouts(&report->cluster.constraints, rollouts, &report->arena);
    VEC_EACH (warning, &warnings) usage_warn(&report->query, "%s", *warning);
}
