#include "nodes/telemetry.h"

#include "base/log.h"
#include "base/metrics.h"

/* Pods of one workload have the same outcome, and an event for each of thousands would crowd out all others. */
enum { MAX_POD_EVENTS = 20 };

static const struct metric nodes_metric = {
    .name = "nodes", .help = "Nodes, by what the last plan made of them", .type = METRIC_GAUGE, .labels = {"state"}};
static const struct metric pods_metric = {.name = "unschedulable_pods",
                                          .help = "Unschedulable pods, by what the last plan made of them",
                                          .type = METRIC_GAUGE,
                                          .labels = {"state"}};
static const struct metric halted_metric = {.name = "nodes_halted",
                                            .help =
                                                "1 while an unhealthy cluster or another autoscaler stops node scaling",
                                            .type = METRIC_GAUGE};

static void set_metrics(const struct packing_plan *plan) {
    int64_t nodes[NODE_OUTCOME_COUNT] = {0}, pods[PENDING_OUTCOME_COUNT] = {0};
    VEC_EACH (node, &plan->nodes) nodes[node->outcome]++;
    VEC_EACH (pod, &plan->pods) pods[pod->outcome]++;
    for (enum node_outcome i = 0; i < NODE_OUTCOME_COUNT; i++)
        metric_set(&nodes_metric, (double)nodes[i], node_outcome_name(i));
    for (enum pending_outcome i = 0; i < PENDING_OUTCOME_COUNT; i++)
        metric_set(&pods_metric, (double)pods[i], pending_outcome_name(i));
    metric_set(&halted_metric, plan->halted != NULL);
}

static void report_unmade_scale_up(struct node_telemetry *telemetry, const struct packing_plan *plan,
                                   const struct group_plan *group) {
    const struct short_text sizes =
        short_printf("from %ld to %ld", group->group->size, group->group->size + group->increase);
    VEC_EACH (pod, &plan->pods) {
        if (pod->outcome != PENDING_GETS_NODE || pod->group != group) continue;
        events_post(telemetry->events, &kube_pods, pod->pod->meta, EVENT_NORMAL, "TriggeredScaleUp",
                    "would grow group %s %s %s", group->group->name, sizes.text, group->increase_reason);
        return;
    }
    log_info("would grow group %s %s %s", group->group->name, sizes.text, group->increase_reason);
}

/* A dry run sends no event, but keeps them for `status`. */
static void report_dry_run(struct node_telemetry *telemetry, const struct packing_plan *plan) {
    VEC_EACH (group, &plan->groups)
        if (group->increase && once_set_is_news(&telemetry->reported, group->group->id, group->increase_reason))
            report_unmade_scale_up(telemetry, plan, group);
    VEC_EACH (node, &plan->nodes)
        if (node->outcome == NODE_REMOVE && once_set_is_news(&telemetry->reported, node->node->meta.uid, ""))
            events_post(telemetry->events, &kube_nodes, &node->node->meta, EVENT_NORMAL, "ScaleDown",
                        "would remove node %s: %s", node->node->meta.name, node->reason);
}

static void report_stuck_pods(struct node_telemetry *telemetry, const struct packing_plan *plan) {
    size_t posted = 0;
    VEC_EACH (pod, &plan->pods) {
        const struct record *meta = pod->pod->meta;
        if (pod->outcome == PENDING_STUCK && once_set_is_news(&telemetry->reported, meta->uid, "") &&
            posted++ < MAX_POD_EVENTS)
            events_post(telemetry->events, &kube_pods, meta, EVENT_NORMAL, "NotTriggerScaleUp",
                        "no group grows for it: %s", pod->reason);
    }
}

void telemetry_report_plan(struct node_telemetry *telemetry, const struct cluster_snapshot *snapshot,
                           const struct packing_plan *plan, bool dry_run) {
    set_metrics(plan);
    VEC_EACH (problem, &snapshot->problems)
        if (once_set_is_news(&telemetry->reported, "", *problem)) log_warning("%s", *problem);
    VEC_EACH (group, &plan->groups)
        if (group->failure)
            log_warning("the scale-up of group %s failed: %s; %s", group->group->name, group->failure,
                        group->cannot_grow);
    if (dry_run)
        report_dry_run(telemetry, plan);
    else if (!plan->halted)
        report_stuck_pods(telemetry, plan);
    once_set_sweep(&telemetry->reported);
}

void telemetry_report_scale_up(struct node_telemetry *telemetry, const struct packing_plan *plan,
                               const struct group_plan *group) {
    int64_t size = group->group->size;
    log_info("grew group %s from %ld to %ld %s", group->group->name, size, size + group->increase,
             group->increase_reason);
    size_t posted = 0;
    VEC_EACH (pod, &plan->pods) {
        const struct record *meta = pod->pod->meta;
        if (pod->outcome != PENDING_GETS_NODE || pod->group != group || posted++ >= MAX_POD_EVENTS) continue;
        events_post(telemetry->events, &kube_pods, meta, EVENT_NORMAL, "TriggeredScaleUp", "%s", pod->reason);
    }
}
