/* The step of reconciling that looks at the target's pods. */
#include "base/program.h"
#include "engine/owners.h"
#include "horizontal/reconcile_steps.h"

/* The target's own pods, which are read only if a check needs them. */
struct pod_view {
    const struct reconciler *reconciler;
    const struct scale_policy *policy;
    struct reconcile_result *result;
    struct arena arena;
    struct snapshot all, selected, own;
    struct owners *owners;
};

static bool read_pods(struct pod_view *view, struct error *err) {
    const struct reconciler *reconciler = view->reconciler;
    const struct workload *target = view->result->target;
    if (view->owners || target->selector.matches_nothing) return true;
    struct cache_source source = pod_source(target->meta.namespace, NULL);
    source.query.label_selector = selector_text(&view->arena, &target->selector);
    struct cache *cache = reconciler->pods ? reconciler->pods : cache_list(reconciler->kube, &source);
    bool ok = cache_ready(cache, err);
    view->all = cache_snapshot(cache, target->meta.namespace);
    if (!reconciler->pods) cache_close(cache);
    if (!ok) return false;
    /* The selector comes first, so that owners are looked up for a few pods and not for the whole namespace. */
    VEC(const struct record *) selected = {0};
    SNAPSHOT_EACH (struct pod, pod, &view->all)
        if (selector_matches(&target->selector, &pod->meta.labels)) *VEC_PUSH(&view->arena, &selected) = &pod->meta;
    view->selected = (struct snapshot){.items = selected.items, .len = selected.len};
    view->owners = owners_open(reconciler->workloads, &view->selected);
    view->own = owners_pods(view->owners, target);
    view->result->counts_pods = true;
    return true;
}

static void pod_view_release(struct pod_view *view) {
    owners_close(view->owners);
    snapshot_release(&view->all);
    arena_release(&view->arena);
}

/* A pod that is full may say so by failing its readiness probe, so one that has been ready still counts. */
static bool may_carry_load(const struct pod *pod) {
    return pod->phase == POD_RUNNING && !pod->meta.deleted && !pod_is_starting(pod);
}

/* A built-in kind whose pods are not read for their load counts the ready ones itself. */
static bool count_ready(struct pod_view *view, bool reads_pods, struct error *err) {
    struct reconcile_result *result = view->result;
    const struct workload *target = result->target;
    if (!reads_pods && workload_builtin(target->resource->api_version, target->resource->kind)) return true;
    if (!read_pods(view, err)) return false;
    result->counts.ready = target->selector.matches_nothing ? target->present_replicas : 0;
    VEC(const struct record *) carriers = {0};
    SNAPSHOT_EACH (struct pod, pod, &view->own) {
        result->counts.ready += pod->ready;
        if (reads_pods && may_carry_load(pod)) *VEC_PUSH(&view->arena, &carriers) = &pod->meta;
    }
    result->pods = snapshot_copy(&(struct snapshot){.items = carriers.items, .len = carriers.len});
    return true;
}

static const struct container *without_request(const struct containers *containers, enum resource resource) {
    VEC_EACH (container, containers) {
        bool has_request = container->requests[resource] == AMOUNT_UNSET ? container->limits[resource] > 0
                                                                         : container->requests[resource] >= 0;
        if (container->role != CONTAINER_INIT && !has_request) return container;
    }
    return NULL;
}

/* A LimitRange or a webhook may give pods the request that their template lacks. */
static bool check_request(struct pod_view *view, enum resource resource, struct error *err) {
    const struct container *lacking = without_request(&view->result->target->containers, resource);
    if (!lacking || view->result->target->own_requests[resource] ||
        !policy_resource_goal(view->policy, resource).percent)
        return true;
    if (!read_pods(view, err)) return false;
    SNAPSHOT_EACH (struct pod, pod, &view->own)
        if (pod->own_requests[resource] || !without_request(&pod->containers, resource)) return true;
    const char *name = resource_name(resource);
    policy_problem_set(
        &view->result->problem, "MissingRequest",
        arena_printf(
            &view->arena,
            "container %s has no %s request to measure a percentage against; set one (%s recommend suggests it), "
            "or give an amount, such as --%s %s",
            lacking->name, name, program_name(), name, resource == RESOURCE_CPU ? "500m" : "1Gi"));
    return true;
}

/* A pod takes its limit for a request that its template leaves out. */
static int64_t request_of(const struct container *container, enum resource resource) {
    return container->requests[resource] == AMOUNT_UNSET ? container->limits[resource] : container->requests[resource];
}

static void compare_with_template(const struct pod *pod, const struct containers *template, enum resource resource,
                                  struct threshold_facts *facts) {
    facts->has_pods = true;
    VEC_EACH (container, &pod->containers) {
        if (container->role == CONTAINER_INIT) continue;
        const struct container *model = containers_find(template, container->name);
        facts->pods_have_extra |= !model;
        facts->pods_differ |= model && (container->requests[resource] != request_of(model, resource) ||
                                        container->granted[resource] != request_of(model, resource));
    }
}

bool reconcile_read_pod_sizes(const struct reconciler *reconciler, struct reconcile_result *result,
                              enum resource resource, struct threshold_facts *facts, struct error *err) {
    const struct containers *template = &result->target->containers;
    /* A percentage is of the request of the pod as a whole, if it has one, and no resize moves that. */
    if (without_request(template, resource) || result->target->own_requests[resource]) return true;
    VEC_EACH (container, template)
        if (container->role != CONTAINER_INIT) facts->template_request += request_of(container, resource);
    struct pod_view view = {.reconciler = reconciler, .result = result};
    bool ok = read_pods(&view, err);
    SNAPSHOT_EACH (struct pod, pod, &view.own)
        if (!pod_finished(pod) && !pod->meta.deleted) compare_with_template(pod, template, resource, facts);
    pod_view_release(&view);
    return ok;
}

static bool has_port(const struct containers *containers, const char *name, struct buf *names) {
    VEC_EACH (container, containers)
        for (size_t i = 0; container->role != CONTAINER_INIT && i < container->port_count; i++) {
            if (text_equal(container->ports[i].name, name)) return true;
            if (list_contains(buf_text(names), container->ports[i].name)) continue;
            buf_separate(names, ",");
            buf_add_text(names, container->ports[i].name);
        }
    return false;
}

/* A webhook may give pods a port that their template lacks, so only pods can show that a name is wrong. */
static void check_port(struct pod_view *view, const char *port) {
    struct reconcile_result *result = view->result;
    if (str_consists_of(str_of(port), DIGITS)) return;
    struct buf names = {0};
    bool found = has_port(&result->target->containers, port, &names);
    SNAPSHOT_EACH (struct pod, pod, &view->own) found = found || has_port(&pod->containers, port, &names);
    if (!found && !view->own.len && result->target->containers.len) result->doubted_port = port;
    if (!found && view->own.len)
        policy_problem_set(&result->problem, "PortNotFound",
                           arena_printf(&view->arena, "the pods have no port named %s to scrape; give its number%s%s",
                                        port, names.len ? ", or one of: " : "", buf_text(&names)));
    buf_release(&names);
}

bool reconcile_pods(const struct reconciler *reconciler, const struct reconcile_request *request,
                    struct reconcile_result *result, struct error *err) {
    struct pod_view view = {.reconciler = reconciler, .policy = request->policy, .result = result};
    bool reads_pods = false;
    VEC_EACH (load, &request->policy->loads)
        reads_pods = reads_pods || (result->mode == POLICY_MODE_LOAD && load_source_of(load)->reads_pods);
    if (reads_pods && result->target->selector.matches_nothing)
        reconcile_refuse(result, "NoSelector", "the target's /scale has no selector, so its pods cannot be found");
    bool ok = count_ready(&view, reads_pods, err);
    VEC_EACH (load, &request->policy->loads)
        if (ok && reads_pods && result->in_force && !text_empty(load->scrape.port))
            check_port(&view, load->scrape.port);
    RESOURCE_EACH (r)
        if (ok && result->in_force && result->mode != POLICY_MODE_FIXED) ok = check_request(&view, r, err);
    pod_view_release(&view);
    return ok;
}
