#include "model/sizing/strategy.h"

#include <math.h>

/* With one confidence interval of history, the lower bound is 0.2% under its estimate. */
static const double lower_bound_doubt = 0.001;

/* The settings that come in a pair, for one resource. */
struct percentiles {
    double lower, target, upper;
    int64_t confidence_interval;
};

static struct percentiles percentiles_for(enum resource resource, const struct settings *settings) {
    if (resource == RESOURCE_CPU)
        return (struct percentiles){.lower = settings->lower_cpu_percentile,
                                    .target = settings->target_cpu_percentile,
                                    .upper = settings->upper_cpu_percentile,
                                    .confidence_interval = settings->cpu_confidence_interval};
    return (struct percentiles){.lower = settings->lower_memory_percentile,
                                .target = settings->target_memory_percentile,
                                .upper = settings->upper_memory_percentile,
                                .confidence_interval = settings->memory_confidence_interval};
}

static int64_t with_margin(int64_t usage, double margin) { return usage + amount_clamp((double)usage * margin); }

/* How many confidence intervals of history there are, at one sample a minute. */
static double confidence_of(const struct aggregate *aggregate, int64_t interval) {
    double by_length = (double)(aggregate->last - aggregate->first) / (double)interval;
    double by_count = (double)aggregate->count / ((double)interval / TIME_MINUTE);
    return fmax(0, fmin(by_length, by_count));
}

static struct estimate_range estimate_vpa(const struct container_history *history, enum resource resource,
                                          const struct settings *settings) {
    const struct histogram *histogram = &history->aggregate.histograms[resource];
    struct percentiles at = percentiles_for(resource, settings);
    double margin = settings->margin_fraction, confidence = confidence_of(&history->aggregate, at.confidence_interval);
    double lower = (double)with_margin(percentile_amount(histogram, at.lower), margin);
    double upper = (double)with_margin(percentile_amount(histogram, at.upper), margin);
    /* With no confidence these divisions give infinity, and so the widest bounds. */
    double doubt = 1 + lower_bound_doubt / confidence;
    return (struct estimate_range){.lower = amount_clamp(lower * (1 / (doubt * doubt))),
                                   .target = with_margin(percentile_amount(histogram, at.target), margin),
                                   .upper = amount_clamp(upper * (1 + 1 / confidence))};
}

static void explain_vpa(const struct container_history *history, enum resource resource,
                        const struct settings *settings, struct buf *out) {
    double percentile = percentiles_for(resource, settings).target;
    int64_t usage = percentile_amount(&history->aggregate.histograms[resource], percentile);
    buf_printf(out, "%g%% of %s are under %s, plus a margin of %g%%", percentile * PERCENT,
               resource == RESOURCE_CPU ? "samples" : "the pods' peaks", amount_rounded_text(resource, usage).text,
               settings->margin_fraction * PERCENT);
}

/* Samples that came without their pod's whole series are judged together, by the histogram. */
static int64_t busy_cpu(const struct container_history *history) {
    if (!history->has_loose_samples) return history->busiest_cpu;
    int64_t bucket_end = percentile_amount(&history->aggregate.histograms[RESOURCE_CPU], BUSY_PERCENTILE);
    return MIN(bucket_end, history_peak(history, RESOURCE_CPU));
}

static struct estimate_range estimate_peak(const struct container_history *history, enum resource resource,
                                           const struct settings *settings) {
    double memory = (double)history_peak(history, RESOURCE_MEMORY) * (1 + settings->margin_fraction);
    int64_t amount = resource == RESOURCE_CPU ? busy_cpu(history) : amount_clamp(round(memory));
    return (struct estimate_range){.lower = amount, .target = amount, .upper = amount};
}

static void explain_peak(const struct container_history *history, enum resource resource,
                         const struct settings *settings, struct buf *out) {
    if (resource == RESOURCE_CPU)
        buf_printf(out, "the busiest pod's 95th percentile is %s",
                   amount_rounded_text(resource, busy_cpu(history)).text);
    else
        buf_printf(out, "the peak is %s, plus a margin of %g%%",
                   amount_rounded_text(resource, history_peak(history, resource)).text,
                   settings->margin_fraction * PERCENT);
}

#define SMALL_FLOORS                                                                                                   \
    { [RESOURCE_CPU] = 10, [RESOURCE_MEMORY] = 16 * MIB }

static const struct strategy strategies[] = {
    {.name = "vpa", .estimate = estimate_vpa, .explain = explain_vpa},
    {.name = "peak", .estimate = estimate_peak, .explain = explain_peak, .floors = SMALL_FLOORS},
};

const struct strategy *strategy_named(const char *name) {
    for (size_t i = 0; i < COUNT(strategies); i++)
        if (text_equal(strategies[i].name, name)) return &strategies[i];
    return NULL;
}
