#include "nodes/price_expander.h"

#include "base/clock.h"
#include "engine/price_reader.h"

#define PRICES_LIFE (10 * TIME_MINUTE)
#define RETRY_PERIOD TIME_MINUTE
/* Pending pods wait while the query runs. */
#define QUERY_TIMEOUT (5 * TIME_SECOND)

static bool read_opencost(struct arena *arena, struct kube *kube, const struct settings *settings,
                          const struct cluster_snapshot *snapshot, struct price_list *list, struct error *err) {
    struct prometheus_options options = prometheus_options_of(settings);
    options.timeout = QUERY_TIMEOUT;
    struct prometheus *prometheus = prometheus_open(&options, kube, err);
    bool ok = prometheus && prices_read_opencost(arena, prometheus, settings->prometheus_selector,
                                                 snapshot->nodes.items, snapshot->nodes.len, list, err);
    prometheus_close(prometheus);
    return ok;
}

static void refresh(struct node_prices *prices, struct kube *kube, const struct settings *settings,
                    const struct cluster_snapshot *snapshot) {
    struct prometheus_options options = prometheus_options_of(settings);
    struct arena arena = {0};
    struct price_list list = {0};
    bool ok = true;
    if (!text_empty(settings->price_list))
        ok = prices_read_text(&arena, str_of(arena_text(&arena, settings->price_list)), &list, &prices->failure);
    else if (!text_empty(settings->prices_file))
        ok = prices_read_file(&arena, settings->prices_file, &list, &prices->failure);
    else if (!text_empty(options.address))
        ok = read_opencost(&arena, kube, settings, snapshot, &list, &prices->failure);
    prices->expires = clock_now() + (ok ? PRICES_LIFE : RETRY_PERIOD);
    arena_release(ok ? &prices->arena : &arena);
    if (!ok) return;
    prices->arena = arena;
    prices->list = list;
    prices->failure = (struct error){0};
}

void node_prices_apply(struct node_prices *prices, struct arena *arena, struct kube *kube,
                       const struct settings *settings, struct cluster_snapshot *snapshot) {
    uint64_t source_id = id_mix_text(id_mix_text(0, settings->price_list), prometheus_options_of(settings).address);
    if (source_id != prices->source_id || clock_now() >= prices->expires) refresh(prices, kube, settings, snapshot);
    prices->source_id = source_id;
    snapshot->prices = &prices->list;
    if (prices->failure.kind)
        *VEC_PUSH(arena, &snapshot->problems) =
            arena_printf(arena, "the price expander uses %s prices, since it cannot read new ones: %s",
                         prices->list.source == PRICES_ASSUMED ? "assumed" : "its last", prices->failure.message);
}

void node_prices_release(struct node_prices *prices) { arena_release(&prices->arena); }
