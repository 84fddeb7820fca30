#include "model/sizing/history.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_SAMPLES = 24 };
/* Nearly any container with a limit is throttled now and then, as at its start. */
enum { THROTTLED_THOUSANDTHS = 100 };
/* A day of hourly samples spans 23 hours. */
static const double nearly_all = 0.95;

bool extent_is_thin(const struct usage_extent *extent, int64_t enough) {
    return enough && (extent->samples < FEWEST_SAMPLES || (double)extent_length(extent) < nearly_all * (double)enough);
}

void extent_add(struct usage_extent *extent, struct usage_extent more) {
    if (!more.samples) return;
    extent->first = extent->samples ? MIN(extent->first, more.first) : more.first;
    extent->last = MAX(extent->last, more.last);
    extent->samples += more.samples;
}

struct container_history *history_find(const struct workload_history *history, const char *name) {
    HISTORY_EACH (container, history)
        if (text_equal(container->name, name)) return container;
    return NULL;
}

struct container_history *history_container(struct workload_history *history, const char *name,
                                            const struct settings *settings) {
    struct container_history **link = &history->containers;
    while (*link && strcmp((*link)->name, name) < 0) link = &(*link)->next;
    if (*link && text_equal((*link)->name, name)) return *link;
    struct container_history *container = HEAP_NEW_NAMED(struct container_history, name, name);
    container->aggregate = aggregate_new(settings);
    container->next = *link;
    return *link = container;
}

void history_mark_present(struct workload_history *history, const struct containers *containers,
                          const struct settings *settings) {
    VEC_EACH (spec, containers) {
        if (spec->role == CONTAINER_INIT) continue;
        struct container_history *container = history_container(history, spec->name, settings);
        container->present = true;
        container->is_sidecar = spec->role == CONTAINER_SIDECAR;
    }
}

struct pod_entry {
    struct sample_cursor cursor; /* First, since the map's values are read as cursors. */
    char name[];
};

struct sample_cursor *history_cursor(struct container_history *container, const char *pod) {
    struct pod_entry *entry = map_get(&container->pods, pod);
    if (!entry) {
        entry = HEAP_NEW_NAMED(struct pod_entry, name, pod);
        map_put(&container->pods, entry->name, entry);
    }
    return &entry->cursor;
}

struct pod_test {
    bool (*is_gone)(const char *pod, const void *context); /* NULL if all are. */
    const void *context;
};

static bool drop_pod(void *value, void *context) {
    const struct pod_test *test = context;
    struct pod_entry *entry = value;
    if (test->is_gone && !test->is_gone(entry->name, test->context)) return false;
    free(entry);
    return true;
}

void history_forget_pods(struct container_history *container, bool (*is_gone)(const char *pod, const void *context),
                         const void *context) {
    map_drop_if(&container->pods, drop_pod, &(struct pod_test){.is_gone = is_gone, .context = context});
    if (!container->pods.len) map_release(&container->pods);
}

void history_drop(struct workload_history *history, struct container_history *container) {
    struct container_history **link = &history->containers;
    while (*link != container) link = &(*link)->next;
    *link = container->next;
    history_forget_pods(container, NULL, NULL);
    aggregate_release(&container->aggregate);
    free(container->peaks);
    free(container->kills);
    free(container->timeline);
    forecast_free(container->forecast);
    free(container->checkpoint.name);
    free(container);
}

void history_release(struct workload_history *history) {
    while (history->containers) history_drop(history, history->containers);
}

static struct daily_peak *peak_of_day(struct container_history *container, int32_t day) {
    uint32_t at = container->peak_count;
    while (at && container->peaks[at - 1].day > day) at--;
    if (at && container->peaks[at - 1].day == day) return &container->peaks[at - 1];
    struct daily_peak *peaks = heap_resize(container->peaks, (container->peak_count + 1) * sizeof *peaks);
    memmove(peaks + at + 1, peaks + at, (container->peak_count++ - at) * sizeof *peaks);
    peaks[at] = (struct daily_peak){.day = day};
    container->peaks = peaks;
    return &peaks[at];
}

static void raise_peak(struct daily_peak *peak, enum resource resource, int64_t amount) {
    if (resource == RESOURCE_CPU)
        peak->cpu = (int32_t)MAX(peak->cpu, MIN(amount, INT32_MAX));
    else
        peak->memory = MAX(peak->memory, amount);
}

void history_set_forecast(struct container_history *container, struct forecast *forecast) {
    forecast_free(container->forecast);
    container->forecast = forecast;
}

void history_add_peak(struct container_history *container, enum resource resource, struct sample peak) {
    raise_peak(peak_of_day(container, (int32_t)(peak.time / TIME_DAY)), resource, peak.amount);
}

void history_add_plateau(struct container_history *container, struct sample cpu) {
    struct daily_peak *peak = peak_of_day(container, (int32_t)(cpu.time / TIME_DAY));
    peak->cpu_plateau = (int32_t)MAX(peak->cpu_plateau, MIN(cpu.amount, INT32_MAX));
}

/* Call it before the cursor moves on to the sample. */
static void follow_plateau(struct container_history *container, struct sample_cursor *cursor, struct sample cpu) {
    if (!cursor->has_cpu || cpu.time - cursor->last_cpu > PLATEAU_TIME / 2) {
        cursor->lowest_cpu = 0;
    } else if (cpu.time / PLATEAU_TIME == cursor->last_cpu / PLATEAU_TIME) {
        cursor->lowest_cpu = (int32_t)MIN(cursor->lowest_cpu, cpu.amount);
    } else {
        history_add_plateau(container, (struct sample){.time = cursor->last_cpu, .amount = cursor->lowest_cpu});
        cursor->lowest_cpu = (int32_t)MIN(cpu.amount, INT32_MAX);
    }
}

bool history_add_kill(struct container_history *container, struct sample kill) {
    struct sample *kills = container->kills;
    for (uint32_t i = 0; i < container->kill_count; i++)
        if (kills[i].time >= kill.time && kills[i].amount >= kill.amount) return false;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < container->kill_count; i++)
        if (kills[i].time > kill.time || kills[i].amount > kill.amount) kills[kept++] = kills[i];
    container->kill_count = kept + 1;
    kills = container->kills = heap_resize(kills, container->kill_count * sizeof *kills);
    for (; kept && kills[kept - 1].time > kill.time; kept--) kills[kept] = kills[kept - 1];
    kills[kept] = kill;
    return container->unsaved = container->has_new_kill = true;
}

static void add_usage(struct container_history *container, struct sample_cursor *cursor, const struct series *series,
                      const struct memory_rules *rules) {
    enum resource resource = (enum resource)series->kind;
    int64_t worth = MAX(series->step / TIME_MINUTE, 1);
    size_t at = 0;
    for (const struct sample *sample = series->samples; sample < series->samples + series->count; sample++) {
        if (resource == RESOURCE_CPU) {
            follow_plateau(container, cursor, *sample);
            aggregate_add_cpu(&container->aggregate, cursor, sample->time, sample->amount, worth);
        } else {
            aggregate_add_memory(&container->aggregate, cursor, rules, sample->time, sample->amount);
        }
        /* Noting a plateau may have moved the peaks, so this is an index. */
        int32_t day = (int32_t)(sample->time / TIME_DAY);
        if (at >= container->peak_count || container->peaks[at].day != day) {
            const struct daily_peak *peak = peak_of_day(container, day);
            at = (size_t)(peak - container->peaks);
        }
        raise_peak(&container->peaks[at], resource, sample->amount);
    }
    extent_add(&container->extents[resource], (struct usage_extent){.first = series->samples[0].time - series->step,
                                                                    .last = series->samples[series->count - 1].time,
                                                                    .samples = (int64_t)series->count * worth});
    if (container->timeline) timeline_add(container->timeline, series);
    if (container->forecast && resource == RESOURCE_CPU) forecast_note(container->forecast, series);
    container->unsaved = true;
}

static void add_sign(struct container_history *container, enum series_kind kind, struct sample sample) {
    if (kind == SERIES_OOM_KILLS)
        history_add_kill(container, sample);
    else if (kind == SERIES_BUSY_CPU)
        container->finest_busy_cpu = MAX(container->finest_busy_cpu, sample.amount);
    else if (kind == SERIES_THROTTLING && sample.amount >= THROTTLED_THOUSANDTHS)
        container->throttled_at = MAX(container->throttled_at, sample.time);
    else if (kind != SERIES_THROTTLING) {
        int64_t *burst = &container->bursts[kind == SERIES_CPU_BURSTS ? RESOURCE_CPU : RESOURCE_MEMORY];
        *burst = MAX(*burst, sample.amount);
    }
}

bool history_add(struct container_history *container, struct sample_cursor *cursor, const struct series *series,
                 const struct settings *settings, const struct container_policy *policy) {
    if (series->kind != SERIES_CPU && series->kind != SERIES_MEMORY) {
        for (size_t i = 0; i < series->count; i++) add_sign(container, series->kind, series->samples[i]);
        return series->count > 0;
    }
    bool is_cpu = series->kind == SERIES_CPU, has_begun = is_cpu ? cursor->has_cpu : cursor->has_memory;
    struct series fresh = *series;
    while (fresh.count && has_begun && fresh.samples->time <= (is_cpu ? cursor->last_cpu : cursor->last_memory)) {
        fresh.samples++;
        fresh.count--;
    }
    if (!fresh.count) return false;
    struct memory_rules rules = is_cpu ? (struct memory_rules){0} : memory_rules_for(settings, policy);
    add_usage(container, cursor, &fresh, &rules);
    if (!is_cpu && series_climbs(&fresh)) container->climbed_at = MAX(container->climbed_at, cursor->last_memory);
    if (is_cpu && has_begun)
        container->has_loose_samples = true;
    else if (is_cpu)
        container->busiest_cpu = MAX(container->busiest_cpu, series_percentile(&fresh, BUSY_PERCENTILE));
    return true;
}

static void absorb_container(struct container_history *into, struct container_history *from) {
    aggregate_merge(&into->aggregate, &from->aggregate);
    RESOURCE_EACH (r) extent_add(&into->extents[r], from->extents[r]);
    for (const struct daily_peak *peak = from->peaks; peak < from->peaks + from->peak_count; peak++) {
        raise_peak(peak_of_day(into, peak->day), RESOURCE_CPU, peak->cpu);
        raise_peak(peak_of_day(into, peak->day), RESOURCE_MEMORY, peak->memory);
        history_add_plateau(into, (struct sample){.time = peak->day * TIME_DAY, .amount = peak->cpu_plateau});
    }
    for (uint32_t i = 0; i < from->kill_count; i++) history_add_kill(into, from->kills[i]);
    into->busiest_cpu = MAX(into->busiest_cpu, from->busiest_cpu);
    into->finest_busy_cpu = MAX(into->finest_busy_cpu, from->finest_busy_cpu);
    RESOURCE_EACH (r) into->bursts[r] = MAX(into->bursts[r], from->bursts[r]);
    into->throttled_at = MAX(into->throttled_at, from->throttled_at);
    into->climbed_at = MAX(into->climbed_at, from->climbed_at);
    into->is_glimpsed = from->is_glimpsed;
    into->has_loose_samples |= from->has_loose_samples;
    MAP_EACH (pod, &from->pods)
        if (!map_get(&into->pods, pod->key)) *history_cursor(into, pod->key) = *(struct sample_cursor *)pod->value;
    if (from->forecast) history_set_forecast(into, from->forecast);
    from->forecast = NULL;
    if (into->timeline) return;
    into->timeline = from->timeline;
    from->timeline = NULL;
}

void history_absorb(struct workload_history *into, struct workload_history *from, const struct settings *settings) {
    HISTORY_EACH (container, from) absorb_container(history_container(into, container->name, settings), container);
    history_release(from);
}

void history_trim(struct container_history *container, const struct settings *settings,
                  const struct container_policy *policy) {
    struct memory_rules rules = memory_rules_for(settings, policy);
    int64_t length = MAX(settings->history_length, rules.interval * MIN(rules.interval_count, INT32_MAX / TIME_SECOND));
    int64_t since = history_extent(container)->last - length;
    /* The first and the last day are only partly in it. */
    uint32_t old_peaks = (uint32_t)MAX(container->peak_count - (length + TIME_DAY - 1) / TIME_DAY - 1, 0),
             old_kills = 0;
    while (old_kills < container->kill_count && container->kills[old_kills].time < since) old_kills++;
    container->peak_count -= old_peaks;
    container->kill_count -= old_kills;
    if (old_peaks)
        memmove(container->peaks, container->peaks + old_peaks, container->peak_count * sizeof *container->peaks);
    if (old_kills)
        memmove(container->kills, container->kills + old_kills, container->kill_count * sizeof *container->kills);
}

int64_t history_peak(const struct container_history *container, enum resource resource) {
    int64_t most = 0;
    for (uint32_t i = 0; i < container->peak_count; i++)
        most = MAX(most, resource == RESOURCE_CPU ? container->peaks[i].cpu : container->peaks[i].memory);
    return most;
}

int64_t history_cpu_ceiling(const struct container_history *container) {
    return percentile_amount(&container->aggregate.histograms[RESOURCE_CPU], 0.99);
}

/* The end of the last day on which CPU came up to this; 0 if no day that is kept did. A day on which it stayed near
 * goes before any later one with a mere spike, which would make hours of old samples pass for minutes of new ones. */
static int64_t last_reached(const struct container_history *container, int64_t millicores) {
    int64_t spiked = 0;
    for (uint32_t i = container->peak_count; i--;) {
        const struct daily_peak *peak = &container->peaks[i];
        if (peak->cpu < millicores) continue;
        int64_t end = (peak->day + INT64_C(1)) * TIME_DAY;
        if (peak->cpu_plateau >= millicores / 2) return end;
        spiked = MAX(spiked, end);
    }
    return spiked;
}

/* The histogram keeps no times, but the daily peaks tell how old a bucket's samples are at least. That gives them back
 * the weight that they have lost since. */
int64_t history_sustained_cpu(const struct container_history *container, int64_t length) {
    const struct aggregate *aggregate = &container->aggregate;
    const struct histogram *histogram = &aggregate->histograms[RESOURCE_CPU];
    double half_life = (double)histogram->half_life, lasted = 0;
    /* All the weight is that of so much time at the weight of the latest sample. */
    double whole = half_life / M_LN2 * (1 - exp2((double)(aggregate->first - aggregate->last) / half_life));
    for (int i = histogram->high; i >= histogram->low; i--) {
        struct histogram_bucket bucket = histogram_bucket(histogram, i);
        int64_t reached = bucket.share > 0 ? last_reached(container, amount_clamp(bucket.start * MILLICORES)) : 0;
        if (!reached) continue;
        lasted += bucket.share * whole * exp2((double)MAX(aggregate->last - reached, 0) / half_life);
        if (lasted >= (double)length) return amount_clamp(bucket.end * MILLICORES);
    }
    return 0;
}

struct sample history_worst_kill(const struct container_history *container, int64_t since) {
    for (uint32_t i = 0; i < container->kill_count; i++)
        if (container->kills[i].time >= since) return container->kills[i];
    return (struct sample){0};
}

int64_t history_last_kill(const struct container_history *container) {
    return container->kill_count ? container->kills[container->kill_count - 1].time : 0;
}

const struct usage_extent *history_extent(const struct container_history *container) {
    return &container->extents[container->extents[RESOURCE_CPU].samples ? RESOURCE_CPU : RESOURCE_MEMORY];
}

bool history_has_samples(const struct container_history *container) {
    return aggregate_has_samples(&container->aggregate) || container->kill_count;
}
