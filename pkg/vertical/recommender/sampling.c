#include "vertical/recommender/sampling.h"

/* One of the served VPAs that claim a pod. */
struct pod_claim {
    const struct served_vpa *served;
    struct pod_claim *next;
};

struct sampler {
    const struct survey *survey;
    struct map claims;       /* by the pod's key */
    const struct pod *ahead; /* one whose reading is dated in the future */
};

static void feed(const struct survey *survey, const struct served_vpa *served, const struct pod *pod, const char *name,
                 int64_t time, const struct json *usage) {
    int64_t cpu = json_amount(usage, RESOURCE_CPU), memory = json_amount(usage, RESOURCE_MEMORY);
    if (cpu == AMOUNT_UNSET || memory == AMOUNT_UNSET) return;
    struct container_history *container = served_container(survey, served, name);
    struct usage_state *state = container_history_pod(container, pod->meta.name);
    if (state->has_cpu && time <= state->last_cpu) return;
    struct memory_rules rules = served_memory_rules(survey, served, name);
    usage_add_cpu(&container->aggregate, state, time, cpu, 1);
    usage_add_memory(&container->aggregate, state, &rules, time, memory);
    container_history_note_sample(container, survey->now);
}

static bool take_reading(void *context, const struct json *item, UNUSED struct error *err) {
    struct sampler *sampler = context;
    const struct survey *survey = sampler->survey;
    const struct pod *pod =
        snapshot_find(&survey->pods, json_text(item, "metadata.namespace"), json_text(item, "metadata.name"));
    int64_t stamp = json_time(item, "timestamp");
    if (!pod || pod->phase == POD_PENDING || stamp <= 0 || !map_get(&sampler->claims, pod->meta.key)) return true;
    int64_t time = timeline_date(&survey->timeline, stamp);
    if (!time) {
        sampler->ahead = pod;
        return true;
    }
    JSON_EACH (reading, json_get(item, "containers")) {
        const struct container *container = containers_find(&pod->containers, json_text(reading, "name"));
        if (!container || container->role == CONTAINER_INIT) continue;
        for (const struct pod_claim *claim = map_get(&sampler->claims, pod->meta.key); claim; claim = claim->next)
            feed(survey, claim->served, pod, container->name, time, json_get(reading, "usage"));
    }
    return true;
}

static bool has_pods(const struct served_vpa *served) { return served->pods.len > 0; }

static bool is_new(const struct served_vpa *served) { return has_pods(served) && !served->history->sampled; }

bool sample_usage(struct survey *survey, bool only_new, struct error *err) {
    bool (*wanted)(const struct served_vpa *) = only_new ? is_new : has_pods;
    struct kube_query query = {.resource = &kube_pod_metrics};
    if (!survey_scope(survey, wanted, &query.namespace)) return false;

    struct sampler sampler = {.survey = survey};
    VEC_EACH (served, &survey->served) {
        if (!wanted(served)) continue;
        served->history->sampled = true;
        SNAPSHOT_EACH (struct pod, pod, &served->pods) {
            struct pod_claim *claim = ARENA_NEW(&survey->arena, struct pod_claim);
            *claim = (struct pod_claim){served, map_put(&sampler.claims, pod->meta.key, claim)};
        }
    }
    if (kube_list(survey->env->kube, &query, take_reading, &sampler, NULL, err))
        *err = (struct error){0};
    else if (err->kind == ERROR_NOT_FOUND)
        error_fill(
            err, ERROR_NOT_FOUND,
            "the cluster has no metrics API (metrics.k8s.io), so no usage is being sampled; install metrics-server");
    else
        error_prefix(err, "no usage is being sampled");
    if (!err->kind && sampler.ahead)
        error_fill(
            err, ERROR_FAILED,
            "the usage of pod %s is dated over an hour ahead, and is not sampled; correct its node's clock, or ours",
            sampler.ahead->meta.key);
    map_release(&sampler.claims);
    return true;
}
