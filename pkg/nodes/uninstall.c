#include "nodes/decode.h"
#include "nodes/engine.h"
#include "nodes/removal.h"

static void conclude_all(struct remover *remover) {
    struct snapshot nodes = cache_snapshot(remover->nodes, NULL);
    SNAPSHOT_EACH (struct node, node, &nodes)
        if (*node->removal) remover_take_over(remover, node->removal, node);
    snapshot_release(&nodes);
    remover_cancel(remover, "the controller is being removed");
}

static bool check_concluded(const struct remover *remover, struct error *err) {
    MAP_EACH (entry, &remover->removals) {
        const struct removal *removal = entry->value;
        if (removal->stage != REMOVAL_OVER && !removal->shrunk)
            return error_set(err, ERROR_FAILED,
                             "node %s is still marked for removal; `run --once --engines nodes "
                             "--scale-down-enabled=false`, with any --cloud-config, clears that",
                             removal->node);
    }
    return true;
}

bool nodes_uninstall(struct kube *kube, struct error *err) {
    const struct settings *defaults = settings_build(NULL, NULL, err);
    if (!defaults) return false;
    struct node_memory memory = {0};
    struct remover remover = {kube, cache_open(kube, &node_source, false), provider_open(kube, defaults, false, err),
                              .memory = &memory};
    bool ok = remover.provider && cache_ready(remover.nodes, err);
    if (ok) conclude_all(&remover);
    ok = ok && check_concluded(&remover, err);
    remover_release(&remover);
    provider_close(remover.provider);
    cache_close(remover.nodes);
    settings_release(defaults);
    return ok;
}
