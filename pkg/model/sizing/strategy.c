#include "model/sizing/strategy.h"

#include <math.h>

/* With one confidence interval of history, the lower bound is 0.2% under its estimate. */
static const double lower_bound_doubt = 0.001;

/* The settings that come in a pair, for one resource. */
struct percentiles {
    double lower, target, upper, margin;
    int64_t confidence_interval;
};

static struct percentiles percentiles_for(enum resource resource, const struct settings *settings) {
    if (resource == RESOURCE_CPU)
        return (struct percentiles){.lower = settings->lower_cpu_percentile,
                                    .target = settings->target_cpu_percentile,
                                    .upper = settings->upper_cpu_percentile,
                                    .margin = settings->margin_fraction,
                                    .confidence_interval = settings->cpu_confidence_interval};
    return (struct percentiles){.lower = settings->lower_memory_percentile,
                                .target = settings->target_memory_percentile,
                                .upper = settings->upper_memory_percentile,
                                .margin = settings->margin_fraction,
                                .confidence_interval = settings->memory_confidence_interval};
}

static int64_t with_margin(int64_t usage, double margin) { return usage + amount_clamp((double)usage * margin); }

/* How many confidence intervals of history there are, at one sample a minute. */
static double confidence_of(const struct aggregate *aggregate, int64_t interval) {
    double by_length = (double)(aggregate->last - aggregate->first) / (double)interval;
    double by_count = (double)aggregate->count / ((double)interval / TIME_MINUTE);
    return fmax(0, fmin(by_length, by_count));
}

/* The bounds widen while history is short. With none, the divisions give infinity, and so the widest. */
static struct estimate_range widen(const struct container_history *history, int64_t confidence_interval,
                                   struct estimate_range range) {
    double confidence = confidence_of(&history->aggregate, confidence_interval),
           doubt = 1 + lower_bound_doubt / confidence;
    range.lower = amount_clamp((double)range.lower * (1 / (doubt * doubt)));
    range.upper = amount_clamp((double)range.upper * (1 + 1 / confidence));
    return range;
}

static struct estimate_range estimate_percentiles(const struct container_history *history, enum resource resource,
                                                  struct percentiles at) {
    const struct histogram *histogram = &history->aggregate.histograms[resource];
    return widen(history, at.confidence_interval,
                 (struct estimate_range){.lower = with_margin(percentile_amount(histogram, at.lower), at.margin),
                                         .target = with_margin(percentile_amount(histogram, at.target), at.margin),
                                         .upper = with_margin(percentile_amount(histogram, at.upper), at.margin)});
}

static void explain_percentile(const struct container_history *history, enum resource resource, struct percentiles at,
                               struct buf *out) {
    int64_t usage = percentile_amount(&history->aggregate.histograms[resource], at.target);
    buf_printf(out, "%g%% of %s are under %s, plus a margin of %g%%", at.target * PERCENT,
               resource == RESOURCE_CPU ? "samples" : "the pods' peaks", amount_rounded_text(resource, usage).text,
               at.margin * PERCENT);
}

static void explain_memory_peak(const struct container_history *history, double margin, struct buf *out) {
    buf_printf(out, "the peak is %s, plus a margin of %g%%",
               amount_rounded_text(RESOURCE_MEMORY, history_peak(history, RESOURCE_MEMORY)).text, margin * PERCENT);
}

static struct estimate_range estimate_vpa(const struct container_history *history, enum resource resource,
                                          const struct settings *settings) {
    return estimate_percentiles(history, resource, percentiles_for(resource, settings));
}

static void explain_vpa(const struct container_history *history, enum resource resource,
                        const struct settings *settings, struct buf *out) {
    explain_percentile(history, resource, percentiles_for(resource, settings), out);
}

/* These were chosen on public traces: see docs/performance.md. A setting that someone has given wins. */
static struct percentiles balanced_percentiles(enum resource resource, const struct settings *settings) {
    static const double cpu_percentile = 0.98,
                        margins[RESOURCE_COUNT] = {[RESOURCE_CPU] = 0.035, [RESOURCE_MEMORY] = 0.08};
    struct percentiles at = percentiles_for(resource, settings);
    if (resource == RESOURCE_CPU && !SETTING_GIVEN(settings, target_cpu_percentile)) at.target = cpu_percentile;
    if (!SETTING_GIVEN(settings, margin_fraction)) at.margin = margins[resource];
    at.lower = fmin(at.lower, at.target);
    at.upper = fmax(at.upper, at.target);
    return at;
}

/* The settings of the memory histogram would mean nothing for the highest peak. */
static bool goes_by_peak(enum resource resource, const struct settings *settings) {
    return resource == RESOURCE_MEMORY && !SETTING_GIVEN(settings, target_memory_percentile) &&
           !SETTING_GIVEN(settings, memory_half_life) && !SETTING_GIVEN(settings, memory_interval);
}

/* A weekly peak fades from the percentile before it comes again. Returns its level, or 0 if the percentile is near
 * enough, or if someone has chosen how to weigh the samples. */
static int64_t faded_cpu_peak(const struct container_history *history, enum resource resource, struct percentiles at,
                              const struct settings *settings) {
    enum { FAR_ABOVE = 2, PEAK_MINUTES = 120 };
    if (resource != RESOURCE_CPU || SETTING_GIVEN(settings, target_cpu_percentile) ||
        SETTING_GIVEN(settings, cpu_half_life))
        return 0;
    int64_t far = FAR_ABOVE * percentile_amount(&history->aggregate.histograms[resource], at.target);
    int64_t level =
        history_peak(history, resource) > far ? history_sustained_cpu(history, PEAK_MINUTES * TIME_MINUTE) : 0;
    return level > far ? level : 0;
}

static struct estimate_range estimate_balanced(const struct container_history *history, enum resource resource,
                                               const struct settings *settings) {
    struct percentiles at = balanced_percentiles(resource, settings);
    if (!goes_by_peak(resource, settings)) {
        struct estimate_range range = estimate_percentiles(history, resource, at);
        range.target = MAX(range.target, with_margin(faded_cpu_peak(history, resource, at, settings), at.margin));
        range.upper = MAX(range.upper, range.target);
        return range;
    }
    /* In whole MiB, so that a peak that creeps does not rewrite a status at every pass. */
    int64_t peak = history_peak(history, resource), target = (with_margin(peak, at.margin) + MIB - 1) / MIB * MIB;
    return widen(history, at.confidence_interval,
                 (struct estimate_range){.lower = peak, .target = target, .upper = target});
}

static void explain_balanced(const struct container_history *history, enum resource resource,
                             const struct settings *settings, struct buf *out) {
    struct percentiles at = balanced_percentiles(resource, settings);
    int64_t faded = faded_cpu_peak(history, resource, at, settings);
    if (goes_by_peak(resource, settings))
        explain_memory_peak(history, at.margin, out);
    else if (faded)
        buf_printf(out, "use was near %s for hours on an earlier day, plus a margin of %g%%",
                   amount_rounded_text(resource, faded).text, at.margin * PERCENT);
    else
        explain_percentile(history, resource, at, out);
}

static int64_t coming_hour(const struct container_history *history, enum resource resource) {
    return resource == RESOURCE_CPU && history->forecast
               ? forecast_request(history->forecast, history_cpu_ceiling(history))
               : 0;
}

/* The bounds are so close that every move of the target makes a pod due. */
static struct estimate_range estimate_follow(const struct container_history *history, enum resource resource,
                                             const struct settings *settings) {
    enum { BOUND_PARTS = 40 };
    int64_t request = coming_hour(history, resource), slack = request / BOUND_PARTS;
    if (!request) return estimate_balanced(history, resource, settings);
    return (struct estimate_range){.lower = request - slack, .target = request, .upper = request + slack};
}

static void explain_follow(const struct container_history *history, enum resource resource,
                           const struct settings *settings, struct buf *out) {
    if (coming_hour(history, resource)) {
        buf_printf(
            out,
            "for the coming hour, from a present level of %s, the usual change at this time of day, and past errors",
            amount_rounded_text(resource, llround(history->forecast->level)).text);
        return;
    }
    explain_balanced(history, resource, settings, out);
    if (resource == RESOURCE_CPU) buf_add_text(out, ", since this history does not tell the time of day yet");
}

/* Samples that came without their pod's whole series are judged together, by the histogram. */
static int64_t busy_cpu(const struct container_history *history) {
    int64_t busiest = history->finest_busy_cpu ? history->finest_busy_cpu : history->busiest_cpu;
    if (!history->has_loose_samples) return busiest;
    int64_t bucket_end = percentile_amount(&history->aggregate.histograms[RESOURCE_CPU], BUSY_PERCENTILE);
    return MAX(MIN(bucket_end, history_peak(history, RESOURCE_CPU)), history->finest_busy_cpu);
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
        explain_memory_peak(history, settings->margin_fraction, out);
}

#define SMALL_FLOORS                                                                                                   \
    { [RESOURCE_CPU] = 10, [RESOURCE_MEMORY] = 16 * MIB }

static const struct strategy strategies[] = {
    {.name = "balanced", .estimate = estimate_balanced, .explain = explain_balanced, .floors = SMALL_FLOORS},
    {.name = "follow", .estimate = estimate_follow, .explain = explain_follow, .floors = SMALL_FLOORS, .follows = true},
    {.name = "vpa", .estimate = estimate_vpa, .explain = explain_vpa, .is_exact = true},
    {.name = "peak", .estimate = estimate_peak, .explain = explain_peak, .floors = SMALL_FLOORS},
};

const struct strategy *strategy_named(const char *name) {
    for (size_t i = 0; i < COUNT(strategies); i++)
        if (text_equal(strategies[i].name, name)) return &strategies[i];
    return NULL;
}

const struct strategy *strategy_for(const struct vpa *vpa, const struct settings *settings) {
    const struct strategy *chosen = vpa && *vpa->strategy ? strategy_named(vpa->strategy) : NULL;
    return chosen ? chosen : strategy_named(settings->strategy);
}
