/* Taking slices away: those that a ready pod has relieved, and those that no policy wants. */
#include "base/clock.h"
#include "base/log.h"
#include "kube/discovery.h"
#include "kube/scale.h"
#include "wake/waker_state.h"

#define FIRST_RELIEF_CHECK (TIME_SECOND / 10)
#define LONGEST_RELIEF_CHECK (10 * TIME_SECOND)

bool waker_leads_here(const struct waker *waker, const struct slice *slice) {
    return *slice->address && text_equal(waker->addresses[family_of(slice->address)].text, slice->address);
}

static bool is_wanted_slice(struct round *round, const struct route *route, const struct slice *slice) {
    const struct size_goal *size_goal = &route->followed;
    for (enum family family = IPV4; family < FAMILY_COUNT; family++)
        if (size_goal->policy && route->families[family] &&
            text_equal(slice->meta.name,
                       slice_name(&round->arena, size_goal->service, size_goal->policy->name, family)))
            return true;
    return false;
}

static bool is_needed(struct round *round, struct route *route, const struct slice *slice) {
    if (!is_wanted_slice(round, route, slice)) return false;
    if (route->followed.route) return true;
    /* One that an earlier process left leads to no door of ours. */
    if (!waker_leads_here(round->waker, slice) || !slice->port_count ||
        gate_find_door(route->gate, slice->service, slice->ports[0].name) != slice->ports[0].number)
        return false;
    if (round->now >= route->relief_check_at) {
        if (slice_is_relieved(round->waker->env->kube, slice)) return false;
        route->relief_check_at =
            clock_now() + backoff_delay(route->relief_checks++, FIRST_RELIEF_CHECK, LONGEST_RELIEF_CHECK);
    }
    round_again_at(round, route->relief_check_at);
    return true;
}

/* The policy went while no controller ran, so nothing else would wake its workload. */
static bool raise_orphan(struct kube *kube, const struct slice *slice, struct error *err) {
    if (!*slice->target.kind || !*slice->target.name) return true;
    const struct kube_api *api = kube_find_kind(kube, slice->target.api_version, slice->target.kind, err);
    if (!api) return err->kind == ERROR_NOT_FOUND;
    bool raised = false;
    bool ok = scale_up_from_zero(
        kube, &(struct scale_target){&api->resource, slice->meta.namespace, slice->target.name}, 1, &raised, err);
    if (raised)
        log_info("scaled %s %s/%s from 0 to 1: its policy no longer wakes it", slice->target.kind,
                 slice->meta.namespace, slice->target.name);
    return ok;
}

static bool remove_slice(struct kube *kube, const struct slice *slice, bool orphaned, struct error *err) {
    return ((!orphaned || raise_orphan(kube, slice, err)) && slice_delete(kube, slice, err)) ||
           error_wrap(err, "cannot withdraw EndpointSlice %s", slice->meta.key);
}

static bool withdraw(struct round *round, const struct slice *slice, struct error *err) {
    struct kube *kube = round->waker->env->kube;
    struct route *route =
        map_get(&round->routes, arena_printf(&round->arena, "%s/%s", slice->meta.namespace, slice->policy));
    if (slice->meta.deleted || (route ? is_needed(round, route, slice) : !round->may_sweep)) return true;
    if (route) route->must_write = true;
    return remove_slice(kube, slice, !route, err);
}

bool round_withdraw(struct round *round, struct error *err) {
    bool ok = true;
    SNAPSHOT_EACH (struct slice, slice, &round->slices) {
        struct error failure;
        if (withdraw(round, slice, &failure)) continue;
        *err = failure;
        ok = false;
    }
    return ok;
}

bool wake_remove_routes(struct kube *kube, struct error *err) {
    struct cache_source source = slice_source(NULL);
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
