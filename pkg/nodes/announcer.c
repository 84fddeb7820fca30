#include "nodes/announcer.h"

#include "base/log.h"
#include "base/metrics.h"

/* Pods of one workload share their fate, and an event for each of thousands would crowd out all others. */
enum { MAX_POD_EVENTS = 20 };

static const struct metric nodes_metric = {
    "nodes", "Nodes, by what the last plan made of them", METRIC_GAUGE, {"state"}};
static const struct metric pods_metric = {
    "unschedulable_pods", "Unschedulable pods, by what the last plan made of them", METRIC_GAUGE, {"state"}};
static const struct metric halted_metric = {
    "nodes_halted", "1 while an unhealthy cluster or another autoscaler stops node scaling", METRIC_GAUGE};

/* Whether the previous pass did not have this to say. */
static bool is_news(struct announcer *announcer, const char *subject, const char *finding) {
    uint64_t id = world_key(subject, finding);
    int now = announcer->current;
    return !id_map_at(&announcer->arenas[now], &announcer->said[now], id)->count++ &&
           !id_map_get(&announcer->said[!now], id).count;
}

static void set_metrics(const struct plan *plan) {
    int64_t nodes[NODE_OUTCOME_COUNT] = {0}, pods[POD_OUTCOME_COUNT] = {0};
    VEC_EACH (node, &plan->nodes) nodes[node->outcome]++;
    VEC_EACH (pod, &plan->pods) pods[pod->outcome]++;
    for (enum node_outcome i = 0; i < NODE_OUTCOME_COUNT; i++)
        metric_set(&nodes_metric, (double)nodes[i], node_outcome_name(i));
    for (enum pod_outcome i = 0; i < POD_OUTCOME_COUNT; i++)
        metric_set(&pods_metric, (double)pods[i], pod_outcome_name(i));
    metric_set(&halted_metric, plan->halted != NULL);
}

static void announce_dry_run(struct announcer *announcer, const struct plan *plan) {
    VEC_EACH (group, &plan->groups)
        if (group->increase && is_news(announcer, group->group->id, group->increase_reason))
            log_info("would grow group %s from %ld to %ld %s", group->group->name, group->group->size,
                     group->group->size + group->increase, group->increase_reason);
    VEC_EACH (node, &plan->nodes)
        if (node->outcome == NODE_REMOVE && is_news(announcer, node->node->meta.uid, ""))
            log_info("would remove node %s: %s", node->node->meta.name, node->reason);
}

static void announce_stuck_pods(struct announcer *announcer, const struct plan *plan) {
    size_t posted = 0;
    VEC_EACH (pod, &plan->pods) {
        const struct record *meta = pod->pod->meta;
        if (pod->outcome == POD_STUCK && is_news(announcer, meta->uid, "") && posted++ < MAX_POD_EVENTS)
            events_post(announcer->events, &kube_pods, meta, EVENT_NORMAL, "NotTriggerScaleUp",
                        "no group grows for it: %s", pod->reason);
    }
}

void announce_plan(struct announcer *announcer, const struct world *world, const struct plan *plan, bool dry_run) {
    announcer->current ^= 1;
    arena_reset(&announcer->arenas[announcer->current]);
    announcer->said[announcer->current] = (struct id_map){0};
    set_metrics(plan);
    VEC_EACH (problem, &world->problems)
        if (is_news(announcer, "", *problem)) log_warning("%s", *problem);
    VEC_EACH (group, &plan->groups)
        if (group->failure)
            log_warning("the scale-up of group %s failed: %s; %s", group->group->name, group->failure,
                        group->cannot_grow);
    if (dry_run)
        announce_dry_run(announcer, plan);
    else if (!plan->halted)
        announce_stuck_pods(announcer, plan);
}

void announce_scale_up(struct announcer *announcer, const struct plan *plan, const struct group_plan *group) {
    int64_t size = group->group->size;
    log_info("grew group %s from %ld to %ld %s", group->group->name, size, size + group->increase,
             group->increase_reason);
    size_t posted = 0;
    VEC_EACH (pod, &plan->pods) {
        const struct record *meta = pod->pod->meta;
        if (pod->outcome != POD_GETS_NODE || pod->group != group || posted++ >= MAX_POD_EVENTS) continue;
        events_post(announcer->events, &kube_pods, meta, EVENT_NORMAL, "TriggeredScaleUp", "%s", pod->reason);
    }
}

void announcer_release(struct announcer *announcer) {
    for (size_t i = 0; i < COUNT(announcer->arenas); i++) arena_release(&announcer->arenas[i]);
}
