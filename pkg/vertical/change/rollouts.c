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

struct quota_claim subject_claim(const struct subject *subject, const struct json *object,
                                 const struct pod_extras *extras) {
    struct quota_claim claim = {subject->namespace, extras};
    int64_t parallelism =
        json_int(object, "spec.jobTemplate.spec.parallelism", json_int(object, "spec.parallelism", 1));
    claim.pods = MAX(MAX(subject_replicas(subject), parallelism), 1);
    claim.surge = surge_of(object, claim.pods);
    VEC_EACH (pod, &subject->pods)
        if (!pod_finished(*pod)) quota_claim_hold(&claim, &(*pod)->containers);
    return claim;
}

void rollouts_add(struct study *study, rollout_list *rollouts, const struct subject *subject,
                  const struct quota_claim *claim, const struct containers *containers) {
    if (!subject_replicas(subject) || list_contains("Job,CronJob", subject->kind)) return;
    struct arena *arena = &study->arena;
    struct pod_extras *extras = ARENA_NEW(arena, struct pod_extras);
    *extras = *claim->extras;
    extras->priority_class = arena_text(arena, extras->priority_class);
    struct rollout rollout = {subject->name, *claim, quota_claim_each(claim, containers)};
    rollout.claim.extras = extras;
    *VEC_PUSH(arena, rollouts) = rollout;
}

void rollouts_warn(struct study *study, const rollout_list *rollouts) {
    text_list warnings = guards_judge_rollouts(&study->guards, rollouts, &study->arena);
    VEC_EACH (warning, &warnings) study_warn(study, "%s", *warning);
}
