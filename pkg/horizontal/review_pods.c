/* The part of a review that looks at the target's pods. */
#include "base/program.h"
#include "horizontal/review.h"

/* The pods of the target's namespace, or at least the target's own. */
static bool snapshot_pods(const struct reviewer *reviewer, const struct workload *target, struct snapshot *pods,
                          struct error *err) {
    *pods = (struct snapshot){0};
    if (target->selector.matches_nothing) return true;
    struct arena arena = {0};
    const struct cache_source source = {
        {&kube_pods, target->meta.namespace, selector_text(&arena, &target->selector)}, sizeof(struct pod), pod_decode};
    struct cache *cache = reviewer->pods ? reviewer->pods : cache_list(reviewer->kube, &source);
    bool ok = cache_ready(cache, err);
    if (ok) *pods = cache_snapshot(cache, target->meta.namespace);
    if (!reviewer->pods) cache_close(cache);
    arena_release(&arena);
    return ok;
}

static void add_endpoint(const struct policy *policy, const struct pod *pod, struct endpoints *endpoints) {
    struct endpoint endpoint = {.started = pod->started};
    int port = pod_port(pod, policy->scrape.port);
    if (!port || !address_parse(str_of(pod->ips[0]), port, &endpoint.address)) return;
    endpoints->items = heap_resize(endpoints->items, sizeof endpoint * (endpoints->len + 1));
    endpoints->items[endpoints->len++] = endpoint;
}

/* A built-in kind counts its ready pods itself. */
bool review_count_pods(const struct reviewer *reviewer, const struct policy *policy, struct review *review,
                       struct error *err) {
    const struct workload *target = review->target;
    bool scrapes = review->mode == MODE_LOAD && policy_scrapes(policy);
    if (!scrapes && workload_builtin(target->resource->api_version, target->resource->kind)) return true;
    if (target->selector.matches_nothing) {
        review->readiness.ready = target->present_replicas;
        if (scrapes)
            review_refuse(review, "NoSelector", "the target's /scale has no selector, so its pods cannot be scraped");
        return true;
    }
    struct snapshot pods;
    if (!snapshot_pods(reviewer, target, &pods, err)) return false;
    review->counts_pods = true;
    review->readiness.ready = 0;
    SNAPSHOT_EACH (struct pod, pod, &pods) {
        if (!pod->ready || !selector_matches(&target->selector, &pod->meta.labels)) continue;
        review->readiness.ready++;
        if (scrapes) add_endpoint(policy, pod, &review->endpoints);
    }
    snapshot_release(&pods);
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
static bool check_request(const struct reviewer *reviewer, enum resource resource, struct review *review,
                          struct error *err) {
    const struct container *lacking = without_request(&review->target->containers, resource);
    if (!lacking) return true;
    struct snapshot pods;
    if (!snapshot_pods(reviewer, review->target, &pods, err)) return false;
    review->counts_pods = true;
    bool supplied = false;
    SNAPSHOT_EACH (struct pod, pod, &pods)
        supplied = supplied || (selector_matches(&review->target->selector, &pod->meta.labels) &&
                                !without_request(&pod->containers, resource));
    snapshot_release(&pods);
    if (supplied) return true;
    const char *name = resource_name(resource);
    error_fill(err, ERROR_INVALID,
               "container %s has no %s request to measure a percentage against; set one (%s recommend suggests it), "
               "or give an amount, such as --%s %s",
               lacking->name, name, program_name(), name, resource == RESOURCE_CPU ? "500m" : "1Gi");
    problem_set(&review->problem, "MissingRequest", err->message);
    return true;
}

static bool check_requests(const struct reviewer *reviewer, const struct policy *policy, struct review *review,
                           struct error *err) {
    RESOURCE_EACH (r)
        if (review->in_force && review->mode == MODE_RESOURCES && policy_resource_goal(policy, r).percent &&
            !check_request(reviewer, r, review, err))
            return false;
    return true;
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
static bool check_port(const struct reviewer *reviewer, const struct policy *policy, struct review *review,
                       struct error *err) {
    const char *port = policy->scrape.port;
    if (!review->in_force || review->mode != MODE_LOAD || str_consists_of(str_of(port), DIGITS) ||
        review->endpoints.len)
        return true;
    struct buf names = {0};
    struct snapshot pods = {0};
    bool found = has_port(&review->target->containers, port, &names), has_pods = false;
    bool ok = found || snapshot_pods(reviewer, review->target, &pods, err);
    SNAPSHOT_EACH (struct pod, pod, &pods) {
        if (!selector_matches(&review->target->selector, &pod->meta.labels)) continue;
        has_pods = true;
        found = found || has_port(&pod->containers, port, &names);
    }
    review->doubts_port = !found && !has_pods && review->target->containers.len;
    if (!found && has_pods) {
        error_fill(err, ERROR_INVALID, "the pods have no port named %s to scrape; give its number%s%s", port,
                   names.len ? ", or one of: " : "", buf_text(&names));
        problem_set(&review->problem, "PortNotFound", err->message);
    }
    snapshot_release(&pods);
    buf_release(&names);
    return ok;
}

bool review_check_pods(const struct reviewer *reviewer, const struct policy *policy, struct review *review,
                       struct error *err) {
    return check_requests(reviewer, policy, review, err) && check_port(reviewer, policy, review, err);
}
