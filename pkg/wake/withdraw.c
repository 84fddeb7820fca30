/* Taking slices away: those whose Service has a ready pod again, and those that no policy wants. */
#include "base/clock.h"
#include "wake/routes.h"
#include "wake/wake_up.h"

#define FIRST_READY_CHECK (TIME_SECOND / 10)
#define LONGEST_READY_CHECK (10 * TIME_SECOND)

bool waker_leads_here(const struct waker *waker, const struct slice *slice) {
    return *slice->address && text_equal(waker->addresses[family_of(slice->address)].text, slice->address);
}

static bool is_wanted_slice(struct sync_pass *pass, const struct wake_route *route, const struct slice *slice) {
    const struct route_spec *spec = &route->followed;
    for (enum ip_family family = IPV4; family < FAMILY_COUNT; family++)
        if (spec->policy && route->families[family] &&
            text_equal(slice->meta.name, slice_name(&pass->arena, spec->service, spec->policy->name, family)))
            return true;
    return false;
}

static bool is_needed(struct sync_pass *pass, struct wake_route *route, const struct slice *slice) {
    if (!is_wanted_slice(pass, route, slice)) return false;
    if (route->followed.route) return true;
    /* One that an earlier process left leads to no listener of ours. */
    if (!waker_leads_here(pass->waker, slice) || !slice->port_count ||
        proxy_find_listener(route->proxy, slice->service, slice->ports[0].name) != slice->ports[0].number)
        return false;
    if (pass->now >= route->ready_check_at) {
        if (slice_is_superseded(pass->waker->env->kube, slice)) return false;
        route->ready_check_at =
            clock_now() + backoff_delay(route->ready_checks++, FIRST_READY_CHECK, LONGEST_READY_CHECK);
    }
    sync_again_at(pass, route->ready_check_at);
    return true;
}

/* A slice that no policy claims may be the last way to its workload, so that is woken first. */
static bool remove_slice(struct kube *kube, const struct slice *slice, bool orphaned, struct error *err) {
    const struct wake_up request = {
        .namespace = slice->meta.namespace, .target = slice->target, .why = "its policy no longer wakes it"};
    bool wakes = orphaned && *slice->target.kind && *slice->target.name;
    return ((!wakes || wake_up(kube, &request, err)) && slice_delete(kube, slice, err)) ||
           error_wrap(err, "cannot withdraw EndpointSlice %s", slice->meta.key);
}

static bool withdraw(struct sync_pass *pass, const struct slice *slice, struct error *err) {
    struct kube *kube = pass->waker->env->kube;
    struct wake_route *route =
        map_get(&pass->routes, arena_printf(&pass->arena, "%s/%s", slice->meta.namespace, slice->policy));
    if (slice->meta.deleted || (route ? is_needed(pass, route, slice) : !pass->may_sweep)) return true;
    if (route) route->must_write = true;
    return remove_slice(kube, slice, !route, err);
}

bool withdraw_slices(struct sync_pass *pass, struct error *err) {
    bool ok = true;
    SNAPSHOT_EACH (struct slice, slice, &pass->slices) {
        struct error failure;
        if (withdraw(pass, slice, &failure)) continue;
        *err = failure;
        ok = false;
    }
    return ok;
}

bool wake_remove_routes(struct kube *kube, const char *namespace, struct error *err) {
    struct cache_source source = slice_source(namespace);
    struct cache *cache = cache_list(kube, &source);
    struct snapshot slices = cache_snapshot(cache, NULL);
    bool ok = cache_ready(cache, err);
    SNAPSHOT_EACH (struct slice, slice, &slices) {
        struct error failure;
        if (remove_slice(kube, slice, true, &failure)) continue;
        *err = failure;
        ok = false;
    }
    snapshot_release(&slices);
    cache_close(cache);
    return ok;
}
