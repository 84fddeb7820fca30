#include "savings/usage_logs.h"

/* A read that fails halfway may be followed by one from elsewhere, which starts the log afresh. */
struct source_log {
    const struct usage_source *source;
    const char *origin;
    struct usage_log log;
};

static uint64_t workload_id(const struct workload_usage *usage) { return id_mix(0, (uintptr_t)usage); }

static void observe(void *context, const struct usage_source *source, const struct workload_usage *usage,
                    const struct series *series) {
    struct usage_logs *logs = context;
    const struct usage_query *query = logs->query;
    if (!query->timeline_end) return; /* Live readings are no history. */
    struct id_slot *slot =
        id_map_at(query->arena, &logs->by_container, id_mix_text(workload_id(usage), series->container));
    if (!slot->value) slot->value = *VEC_PUSH(query->arena, &logs->all) = ARENA_NEW(query->arena, struct source_log);
    struct source_log *entry = slot->value;
    if (entry->source != source || entry->origin != query->origin) {
        const bool *totals = id_map_get(&logs->wishes, workload_id(usage)).value;
        usage_log_release(&entry->log);
        entry->source = source;
        entry->origin = query->origin;
        entry->log.period = logs->period = (struct period){.start = query->timeline_start, .end = query->timeline_end};
        entry->log.counts_pods = totals != NULL;
        if (totals) memcpy(entry->log.keeps_totals, totals, sizeof entry->log.keeps_totals);
    }
    usage_log_add(&entry->log, series);
}

void usage_logs_attach(struct usage_logs *logs) {
    logs->query->observe = observe;
    logs->query->observer = logs;
}

void usage_logs_follow_replicas(struct usage_logs *logs, const struct workload_usage *usage,
                                const bool totals[RESOURCE_COUNT]) {
    struct arena *arena = logs->query->arena;
    id_map_at(arena, &logs->wishes, workload_id(usage))->value =
        memcpy(ARENA_ARRAY(arena, bool, RESOURCE_COUNT), totals, RESOURCE_COUNT * sizeof *totals);
}

const struct usage_log *usage_logs_find(const struct usage_logs *logs, const struct workload_usage *usage,
                                        const char *container) {
    const struct source_log *entry = id_map_get(&logs->by_container, id_mix_text(workload_id(usage), container)).value;
    return entry && entry->source == usage->source && entry->log.day_count ? &entry->log : NULL;
}

void usage_logs_release(struct usage_logs *logs) {
    VEC_EACH (entry, &logs->all) usage_log_release(&(*entry)->log);
}
