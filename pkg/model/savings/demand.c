#include "model/savings/demand.h"

/* Workloads that select the same nodes. Each such set has a busiest moment of its own, since it may have its nodes to
 * itself. */
struct shared_load {
    double at[MOMENTS], above_now[MOMENTS];
    size_t busiest, quietest;
};

struct varying_workload {
    struct planned_workload *workload;
    struct shared_load *load;
    fleet_pod_list pods;
    const struct fleet_pod *model;
};
typedef VEC(struct varying_workload) varying_list;

void demand_advised_requests(const struct planned_workload *workload, const struct pod *pod,
                             const struct resource_list *today, int64_t advised[RESOURCE_COUNT]) {
    memcpy(advised, today->of, sizeof today->of);
    if (!workload->is_resized) return;
    char memory[2 * KIB] __attribute__((aligned(8)));
    struct arena scratch = arena_over(memory, sizeof memory);
    struct containers resized = pod_resources_copy(&scratch, &pod->containers);
    VEC_EACH (container, &resized) {
        const struct container *wanted = containers_find(&workload->advised, container->name);
        if (wanted) memcpy(container->requests, wanted->requests, sizeof wanted->requests);
    }
    /* What the pod asks for beyond its containers, such as its overhead, stays. */
    struct sizes before = pod_resources_total(&pod->containers, &workload->extras),
                 after = pod_resources_total(&resized, &workload->extras);
    RESOURCE_EACH (r) advised[r] = after.requests[r] + MAX(today->of[r] - before.requests[r], 0);
    arena_release(&scratch);
}

static void advise_pod(struct arena *arena, const struct planned_workload *workload, const struct pod *pod,
                       struct fleet_pod *known) {
    int64_t requests[RESOURCE_COUNT];
    demand_advised_requests(workload, pod, &known->today->requests, requests);
    known->advised = fleet_resized(arena, known->today, requests);
    known->owner_labels = workload->labels;
}

static struct varying_workload advise_pods(struct arena *arena, struct fleet *fleet,
                                           struct planned_workload *workload) {
    struct varying_workload result = {.workload = workload};
    SNAPSHOT_EACH (struct pod, pod, &workload->pods) {
        struct fleet_pod *known = id_map_find(&fleet->pod_by_name, pod->meta.namespace, pod->meta.name);
        if (!known) continue;
        advise_pod(arena, workload, pod, known);
        if (workload->replicas_at && !known->is_resident) result.model = *VEC_PUSH(arena, &result.pods) = known;
    }
    const struct pod *template = workload->template_pod;
    if (result.model || !template || !workload->replicas_at) return result;
    struct fleet_pod *model = ARENA_NEW(arena, struct fleet_pod);
    *model = (struct fleet_pod){.meta = &template->meta, .today = template->details[POD_DETAIL_NODES]};
    advise_pod(arena, workload, template, model);
    result.model = model;
    return result;
}

static void add_load(struct arena *arena, struct id_map *loads, struct varying_workload *varying,
                     const struct replica_facts *facts) {
    struct id_slot *slot = id_map_at(arena, loads, varying->model->today->placement_id);
    if (!slot->value) slot->value = ARENA_NEW(arena, struct shared_load);
    struct shared_load *load = varying->load = slot->value;
    /* The addend keeps pods that request nothing in the count. */
    double weight = unit_prices_apply(&facts->prices, varying->model->advised->requests.of) + 1e-9;
    load->busiest = load->quietest = facts->known.first;
    for (size_t t = facts->known.first; t < facts->known.end; t++) {
        size_t replicas = varying->workload->replicas_at[t];
        load->at[t] += weight * (double)replicas;
        load->above_now[t] += weight * (double)MAX(replicas, varying->pods.len);
        if (load->above_now[t] > load->above_now[load->busiest]) load->busiest = t;
        if (load->at[t] < load->at[load->quietest]) load->quietest = t;
    }
}

static void add_extras(struct arena *arena, struct demand *demand, const struct varying_workload *varying,
                       size_t busiest, size_t quietest) {
    for (size_t i = varying->pods.len; i < busiest; i++) {
        struct record *meta = ARENA_NEW(arena, struct record);
        *meta = *varying->model->meta;
        meta->name = arena_printf(arena, "%s-extra-%zu", varying->workload->name, i - varying->pods.len + 1);
        struct fleet_pod *extra = ARENA_NEW(arena, struct fleet_pod);
        *extra = (struct fleet_pod){.meta = meta,
                                    .today = varying->model->today,
                                    .advised = varying->model->advised,
                                    .is_extra = true,
                                    .owner_labels = varying->workload->labels};
        *VEC_PUSH(arena, &demand->busiest) = extra;
        if (i < quietest) *VEC_PUSH(arena, &demand->quietest) = extra;
    }
}

struct demand demand_of(struct arena *arena, struct fleet *fleet, const planned_workloads *workloads,
                        const struct replica_facts *facts) {
    varying_list all_varying = {0};
    struct id_map loads = {0};
    VEC_EACH (workload, workloads) {
        struct varying_workload varying = advise_pods(arena, fleet, workload);
        if (!varying.model) continue;
        add_load(arena, &loads, &varying, facts);
        *VEC_PUSH(arena, &all_varying) = varying;
    }
    struct demand demand = {0};
    bool *rests = ARENA_ARRAY(arena, bool, fleet->pods.len);
    VEC_EACH (varying, &all_varying)
        for (size_t i = varying->workload->replicas_at[varying->load->quietest]; i < varying->pods.len; i++)
            rests[varying->pods.items[i] - fleet->pods.items] = true;
    VEC_EACH (pod, &fleet->pods) {
        *VEC_PUSH(arena, &demand.busiest) = pod;
        if (!rests[pod - fleet->pods.items]) *VEC_PUSH(arena, &demand.quietest) = pod;
    }
    double spans[STAGE_COUNT] = {0};
    VEC_EACH (varying, &all_varying) {
        struct planned_workload *workload = varying->workload;
        size_t busiest = MAX((size_t)workload->replicas_at[varying->load->busiest], varying->pods.len);
        size_t quietest = MIN((size_t)workload->replicas_at[varying->load->quietest], busiest);
        workload->busiest_replicas = (int64_t)busiest;
        add_extras(arena, &demand, varying, busiest, quietest);
        STAGE_EACH (stage) {
            double weight = unit_prices_apply(&facts->prices, fleet_pod_facts(varying->model, stage)->requests.of);
            spans[stage] += weight * (double)(busiest - quietest);
            demand.busy_share[stage] += weight * (workload->mean_replicas - (double)quietest);
        }
    }
    demand.varies = demand.busiest.len != demand.quietest.len;
    STAGE_EACH (stage)
        demand.busy_share[stage] = spans[stage] > 0 ? MAX(MIN(demand.busy_share[stage] / spans[stage], 1.0), 0.0) : 1;
    return demand;
}
