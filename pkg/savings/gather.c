#include "savings/gather.h"

#include "engine/price_reader.h"
#include "nodes/watches.h"
#include "usage/prometheus_discovery.h"
#include "vertical/change/proposal.h"
#include "json/writer.h"

static struct pod_decoders for_packing = {.details[POD_DETAIL_NODES] = pod_scheduling_decode};

static bool is_periodic(const struct workload_report *workload) { return text_equal(workload->usage.kind, "CronJob"); }

void savings_prepare(struct savings *savings) {
    savings->report->pod_details = &for_packing;
    savings->report->outlines_containers = true;
}

void savings_begin(struct savings *savings) {
    struct report *report = savings->report;
    savings->logs.query = &report->query;
    savings->scalers.report = report;
    usage_logs_attach(&savings->logs);
    scalers_read(&savings->scalers);
    VEC_EACH (workload, &report->workloads) {
        const struct scaler *scaler = scalers_find(&savings->scalers, *workload);
        bool totals[RESOURCE_COUNT] = {0};
        if (scaler && scaler->hpa)
            VEC_EACH (metric, &scaler->hpa->metrics)
                if (metric->resource < RESOURCE_COUNT) totals[metric->resource] = true;
        if (scaler || is_periodic(*workload)) usage_logs_follow_replicas(&savings->logs, &(*workload)->usage, totals);
    }
}

/* Every pod takes room, whichever workloads were chosen. */
static bool read_nodes(struct savings *savings, struct error *err) {
    struct report *report = savings->report;
    usage_progress(&report->query, "Reading nodes and their pods", 0, 0);
    const struct cache_source pods = pod_source(NULL, &for_packing);
    savings->env = (struct engine_env){.kube = report->query.kube,
                                       .caches = report->cluster.caches,
                                       .pods = caches_acquire(report->cluster.caches, &pods),
                                       .once = true};
    savings->watches = watches_open(&savings->env, report->query.settings, true, err);
    if (!savings->watches ||
        !watches_snapshot(savings->watches, &report->arena, report->query.settings, &savings->snapshot, err))
        return false;
    return savings->snapshot.nodes.len || error_set(err, ERROR_NOT_FOUND, "the cluster has no nodes");
}

/* The one that was named, else the one that gave the history, else the likeliest. NULL if there is none. */
static struct prometheus *open_prometheus(struct savings *savings) {
    struct report *report = savings->report;
    struct prometheus_options options = prometheus_options_of(report->query.settings);
    struct error ignored;
    text_list found = {0};
    options.address = savings->prometheus_address;
    if (!options.address) prometheus_discover(report->query.kube, &report->arena, &found, &ignored);
    VEC_EACH (address, &found)
        if (!options.address || strstr(text_or(report->origins[USAGE_PROMETHEUS], ""), *address))
            options.address = *address;
    struct prometheus *prometheus = options.address ? prometheus_open(&options, report->query.kube, &ignored) : NULL;
    if (prometheus && savings->prometheus_address)
        savings->prometheus_shown = arena_text(&report->arena, prometheus_address(prometheus));
    return prometheus;
}

static void read_from_prometheus(struct savings *savings) {
    struct report *report = savings->report;
    bool needs_prices = savings->prices.source == PRICES_ASSUMED && savings->snapshot.nodes.len;
    if (!needs_prices && !savings->scalers.queries.len && !savings->prometheus_address) return;
    struct prometheus *prometheus = open_prometheus(savings);
    struct error err;
    if (prometheus && needs_prices &&
        !prices_read_opencost(&report->arena, prometheus, report->query.settings->prometheus_selector,
                              savings->snapshot.nodes.items, savings->snapshot.nodes.len, &savings->prices, &err))
        usage_warn(&report->query, "OpenCost's prices could not be read: %s", err.message);
    scalers_read_loads(&savings->scalers, prometheus, savings->logs.period);
    prometheus_close(prometheus);
}

/* The pod that the workload would make, for one that runs none at present. */
static const struct pod *pod_of_template(struct arena *arena, struct arena *scratch, const struct workload_usage *usage,
                                         const struct json *template) {
    struct error ignored;
    const char *text = json_format(scratch, "{'metadata':{'namespace':%s,'name':%s,'labels':%p},'spec':%p}",
                                   usage->namespace, usage->name, (const void *)json_at(template, "metadata.labels"),
                                   (const void *)json_get(template, "spec"));
    const struct cache_source pods = pod_source(NULL, &for_packing);
    return record_decode_whole(arena, &pods, json_parse(scratch, str_of(text), &ignored));
}

static void read_template(struct arena *arena, const struct workload_report *workload,
                          struct planned_workload *planned) {
    const struct workload_kind *kind = workload_kind_find("", workload->usage.kind);
    struct arena scratch = {0};
    struct error ignored;
    const struct json *template = json_at(json_parse(&scratch, str_of(workload->manifest), &ignored),
                                          kind ? kind->template_path : "spec.template");
    planned->extras = pod_resources_extras(arena, json_get(template, "spec"));
    if (template && (planned->scaler || planned->is_periodic))
        planned->template_pod = pod_of_template(arena, &scratch, &workload->usage, template);
    arena_release(&scratch);
}

/* The template's containers at these sizes, and then those that only the pods have. */
static struct containers whole_pod(struct arena *arena, const struct workload_report *workload,
                                   struct containers template) {
    VEC(struct container) all = {template.items, template.len, template.len};
    VEC_EACH (container, &workload->containers)
        if (container->spec && !containers_find(&template, container->name)) *VEC_PUSH(arena, &all) = *container->spec;
    return (struct containers){all.items, all.len};
}

static void add_containers(struct savings *savings, const struct workload_report *workload,
                           struct planned_workload *planned) {
    struct arena *arena = &savings->report->arena;
    const struct proposal *proposal = workload->proposal;
    planned->is_resized = proposal_changes(workload);
    planned->today =
        whole_pod(arena, workload, proposal ? proposal->change.before : workload->usage.workload->containers);
    planned->advised = planned->is_resized ? whole_pod(arena, workload, proposal->change.after) : planned->today;
    for (size_t i = 0; i < planned->today.len; i++) {
        const struct container_report *report = report_find_container(workload, planned->today.items[i].name);
        if (!report) continue;
        struct planned_container *container = VEC_PUSH(arena, &planned->containers);
        *container = (struct planned_container){.today = &planned->today.items[i],
                                                .advised = &planned->advised.items[i],
                                                .log = usage_logs_find(&savings->logs, &workload->usage, report->name)};
        RESOURCE_EACH (r) container->is_held[r] = report->held_by_hpa[r] || !report->in_template;
    }
}

static struct planned_workload plan_workload(struct savings *savings, const struct workload_report *workload) {
    const struct workload_usage *usage = &workload->usage;
    struct planned_workload planned = {.namespace = usage->namespace,
                                       .kind = usage->kind,
                                       .name = usage->name,
                                       .labels = &usage->workload->meta.labels,
                                       .vpa = usage->vpa,
                                       .pods = usage->pods,
                                       .replicas = report_replicas(workload),
                                       .scaler = scalers_find(&savings->scalers, workload),
                                       .is_periodic = is_periodic(workload),
                                       .can_sleep = usage->workload->replicas > 0 &&
                                                    !text_equal(usage->namespace, "kube-system")};
    read_template(&savings->report->arena, workload, &planned);
    add_containers(savings, workload, &planned);
    const struct record *pod = planned.template_pod ? &planned.template_pod->meta
                               : usage->pods.len    ? usage->pods.items[0]
                                                    : NULL;
    if (planned.scaler)
        planned.budget_floor = scalers_budget_floor(&savings->scalers, usage->namespace, pod ? &pod->labels : NULL);
    return planned;
}

/* Most clusters have no Cluster API, and a plan does not care whether another autoscaler is active. */
static void report_gaps(struct savings *savings) {
    VEC_EACH (gap, &savings->snapshot.gaps)
        if (text_starts(*gap, "you may not list")) usage_warn(&savings->report->query, "%s", *gap);
}

bool savings_finish(struct savings *savings, struct error *err) {
    struct report *report = savings->report;
    bool has_nodes = read_nodes(savings, err);
    if (!has_nodes && (!report->workloads.len || (err->kind != ERROR_FORBIDDEN && err->kind != ERROR_NOT_FOUND)))
        return false;
    if (has_nodes)
        report_gaps(savings);
    else
        usage_warn(&report->query, "nodes and money are left out: %s", err->message);
    read_from_prometheus(savings);
    struct estimate_request request = {.snapshot = has_nodes ? &savings->snapshot : NULL,
                                       .period = savings->logs.period,
                                       .prices = &savings->prices,
                                       .settings = report->query.settings,
                                       .cost_key = savings->cost_key,
                                       .max_utilization = savings->max_utilization,
                                       .now = report->query.now};
    request.workloads.items = ARENA_ARRAY(&report->arena, struct planned_workload, report->workloads.len);
    VEC_EACH (workload, &report->workloads)
        request.workloads.items[request.workloads.len++] = plan_workload(savings, *workload);
    usage_progress(&report->query, "Packing pods", (int64_t)savings->snapshot.pods.len, 0);
    savings->estimate = savings_estimate(&report->arena, &request);
    return true;
}

void savings_close(struct savings *savings) {
    watches_close(savings->watches);
    scalers_release(&savings->scalers);
    usage_logs_release(&savings->logs);
}
