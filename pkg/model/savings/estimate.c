#include "model/savings/estimate.h"

#include <math.h>

static void prove(struct savings_estimate *estimate, const struct settings *settings,
                  struct planned_workload *workload) {
    VEC_EACH (container, &workload->containers) {
        const struct usage_log *log = container->log;
        if (!log) continue;
        estimate->history.start = estimate->replay.trials ? MIN(estimate->history.start, log->first) : log->first;
        estimate->history.end = MAX(estimate->history.end, log->last);
        struct proof today = proof_replay(log, container->today);
        container->replay = proof_replay(log, container->advised);
        container->backtest = proof_backtest(&(struct backtest_facts){.log = log,
                                                                      .today = container->today,
                                                                      .is_held = container->is_held,
                                                                      .vpa = workload->vpa,
                                                                      .settings = settings});
        proof_add(&estimate->replay_today, &today);
        proof_add(&estimate->replay, &container->replay);
        proof_add(&estimate->backtest, &container->backtest);
    }
}

static struct moment_range moments_within(struct period all, struct period part) {
    struct moment_range range = {.end = all.end > all.start ? MOMENTS : 0};
    while (range.first < range.end && period_moment(all, range.first) <= part.start) range.first++;
    while (range.first < range.end && period_moment(all, range.end - 1) > part.end) range.end--;
    return range;
}

static void add_change(struct arena *arena, struct savings_estimate *estimate, struct worthy_change change) {
    if (change.worth > 0) *VEC_PUSH(arena, &estimate->changes) = change;
}

static void appraise(struct arena *arena, struct savings_estimate *estimate, const struct replica_facts *facts,
                     struct planned_workload *workload) {
    struct sizes today = pod_resources_total(&workload->today, &workload->extras),
                 advised = pod_resources_total(&workload->advised, &workload->extras);
    memcpy(workload->requests_today, today.requests, sizeof today.requests);
    memcpy(workload->requests_advised, advised.requests, sizeof advised.requests);
    workload->busiest_replicas = workload->replicas;
    replicas_replay(arena, facts, workload);
    double cost_after = workload->mean_replicas * unit_prices_apply(&facts->prices, advised.requests);
    workload->cost = workload->mean_replicas * unit_prices_apply(&facts->prices, today.requests);
    workload->resize_worth = workload->cost - cost_after;
    workload->is_idle = replicas_are_idle(workload, facts->min_history);
    workload->sleep_worth = workload->is_idle ? cost_after : 0;
    add_change(arena, estimate,
               (struct worthy_change){.kind = CHANGE_RESIZE, .workload = workload, .worth = workload->resize_worth});
    add_change(arena, estimate,
               (struct worthy_change){.kind = CHANGE_REPLICAS, .workload = workload, .worth = workload->finding.worth});
    add_change(arena, estimate,
               (struct worthy_change){.kind = CHANGE_SLEEP, .workload = workload, .worth = workload->sleep_worth});
}

static int compare_changes(const void *left, const void *right) {
    const struct worthy_change *a = left, *b = right;
    if (a->worth != b->worth) return a->worth > b->worth ? -1 : 1;
    if (a->workload != b->workload) return a->workload < b->workload ? -1 : 1;
    return (int)a->kind - (int)b->kind;
}

/* Between the quietest and the busiest moment, cost is taken to follow the requests in a straight line. */
static void pack_stage(struct arena *arena, struct savings_estimate *estimate, const struct demand *demand,
                       struct pack_request request) {
    double busy_share = demand->varies ? demand->busy_share[request.stage] : 1;
    const struct layout *busiest = &estimate->layouts[request.stage];
    estimate->layouts[request.stage] = repack(arena, &request);
    estimate->quietest_nodes = busiest->nodes.len;
    cost_sheet_add(&estimate->costs, busiest, busy_share);
    if (busy_share == 1) return;
    struct arena scratch = {0};
    request.pods = demand->quietest;
    struct layout quietest = repack(&scratch, &request);
    estimate->quietest_nodes = MIN(quietest.nodes.len, busiest->nodes.len);
    cost_sheet_add(&estimate->costs, &quietest, 1 - busy_share);
    arena_release(&scratch);
}

static void count_groups(struct arena *arena, struct savings_estimate *estimate) {
    const struct fleet *fleet = estimate->fleet;
    struct group_estimate *groups = estimate->groups = ARENA_ARRAY(arena, struct group_estimate, fleet->groups.len);
    VEC_EACH (group, &fleet->groups) groups[(*group)->index].name = (*group)->name;
    STAGE_EACH (stage)
        VEC_EACH (node, &estimate->layouts[stage].nodes) groups[node->source->group->index].nodes[stage]++;
    struct id_map seen = {0}, unpriced = {0};
    VEC_EACH (node, &fleet->nodes) {
        /* A running mean is exact where all nodes cost the same. */
        struct group_estimate *group = &groups[node->group->index];
        group->hourly += (node->hourly - group->hourly) / (double)++id_map_at(arena, &seen, node->group->index)->count;
        if (!isnan(node->hourly)) continue;
        estimate->unpriced_nodes++;
        const char *type = text_or(node->kind.instance_type, "nodes with no instance type");
        if (id_map_at(arena, &unpriced, id_of_name(type, node->kind.capacity_type))->count++) continue;
        bool is_usual = text_equal(node->kind.capacity_type, "on-demand");
        *VEC_PUSH(arena, &estimate->unpriced_types) =
            is_usual ? type : arena_printf(arena, "%s (%s)", type, node->kind.capacity_type);
    }
    estimate->has_prices = estimate->unpriced_nodes < fleet->nodes.len;
}

static int compare_staying(const void *left, const void *right) {
    const struct staying_pod *a = left, *b = right;
    double cost_a = fmax(a->cost, -1), cost_b = fmax(b->cost, -1);
    if (cost_a != cost_b) return cost_a > cost_b ? -1 : 1;
    return a->placed->pod < b->placed->pod ? -1 : 1;
}

static void list_staying(struct arena *arena, struct savings_estimate *estimate, const struct settings *settings) {
    const struct layout *layout = &estimate->layouts[STAGE_AFTER];
    VEC_EACH (pod, &layout->pods) {
        if (!pod->stays) continue;
        bool has_price = !isnan(layout->nodes.items[pod->node].source->hourly);
        *VEC_PUSH(arena, &estimate->staying) =
            (struct staying_pod){.placed = pod, .cost = has_price ? cost_of_pod(settings, layout, pod) : NAN};
    }
    VEC_SORT(&estimate->staying, compare_staying);
}

static void estimate_nodes(struct arena *arena, struct savings_estimate *estimate, struct fleet *fleet,
                           const struct estimate_request *request, const struct replica_facts *facts) {
    struct demand demand = demand_of(arena, fleet, &estimate->workloads, facts);
    estimate->fleet = fleet;
    estimate->replicas_vary = demand.varies;
    estimate->costs =
        (struct cost_sheet){.arena = arena, .fleet = fleet, .settings = request->settings, .key = request->cost_key};
    estimate->layouts[STAGE_NOW] = layout_of_fleet(arena, fleet);
    cost_sheet_add(&estimate->costs, &estimate->layouts[STAGE_NOW], 1);
    struct pack_request packing = {.fleet = fleet, .pods = demand.busiest, .max_utilization = request->max_utilization};
    for (packing.stage = STAGE_REPACKED; packing.stage < STAGE_COUNT; packing.stage++)
        pack_stage(arena, estimate, &demand, packing);
    cost_sheet_finish(&estimate->costs);
    count_groups(arena, estimate);
    list_staying(arena, estimate, request->settings);
    estimate->shapes = shapes_advise(arena, &packing, &estimate->layouts[STAGE_AFTER], request->prices);
}

struct savings_estimate *savings_estimate(struct arena *arena, const struct estimate_request *request) {
    const struct settings *settings = request->settings;
    struct savings_estimate *estimate = ARENA_NEW(arena, struct savings_estimate);
    estimate->workloads = request->workloads;
    struct fleet *fleet =
        request->snapshot ? fleet_make(arena, request->snapshot, request->prices, settings, request->now) : NULL;
    VEC_EACH (workload, &estimate->workloads) prove(estimate, settings, workload);
    struct replica_facts facts = {.period = request->period,
                                  .known = moments_within(request->period, estimate->history),
                                  .prices = cost_of_units(settings, fleet),
                                  .min_history = settings->min_history};
    VEC_EACH (workload, &estimate->workloads) appraise(arena, estimate, &facts, workload);
    VEC_SORT(&estimate->changes, compare_changes);
    if (fleet) estimate_nodes(arena, estimate, fleet, request, &facts);
    return estimate;
}
