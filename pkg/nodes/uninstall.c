#include "nodes/engine.h"
#include "nodes/removal_set.h"

static void conclude_all(struct removal_set *removals) {
    struct snapshot nodes = cache_snapshot(removals->nodes, NULL);
    SNAPSHOT_EACH (struct node, node, &nodes)
        if (*node->removal) removal_set_take_over(removals, node->removal, node);
    snapshot_release(&nodes);
    removal_set_cancel(removals, "the controller is being removed");
}

static bool check_concluded(const struct removal_set *removals, struct error *err) {
    MAP_EACH (entry, &removals->by_machine) {
        const struct node_removal *removal = entry->value;
        if (removal->stage != REMOVAL_OVER && !removal->shrunk)
            return error_set(err, ERROR_FAILED,
                             "node %s is still marked for removal; `run --once --engines nodes "
                             "--scale-down-enabled=false`, with any --cloud-config, clears that",
                             removal->node);
    }
    return true;
}

bool nodes_uninstall(struct kube *kube, UNUSED const char *namespace, struct error *err) {
    const struct settings *defaults = settings_build(NULL, NULL, err);
    if (!defaults) return false;
    struct node_timers timers = {0};
    struct removal_set removals = {.kube = kube,
                                   .nodes = cache_open(kube, &node_source, false),
                                   .provider = provider_open(kube, defaults, false, err),
                                   .timers = &timers};
    bool ok = removals.provider && cache_ready(removals.nodes, err);
    if (ok) conclude_all(&removals);
    ok = ok && check_concluded(&removals, err);
    removal_set_release(&removals);
    provider_close(removals.provider);
    cache_close(removals.nodes);
    settings_release(defaults);
    return ok;
}
