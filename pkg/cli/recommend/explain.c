#include "cli/recommend/explain.h"

#include <math.h>

#include "base/timestamp.h"
#include "cli/chart.h"

enum { CHART_WIDTH = 60, CHART_HEIGHT = 6 };

struct explanation {
    const struct report *report;
    const struct container_report *container;
    enum resource r;
};

static struct short_text cpu_text(double value) { return amount_rounded_text(RESOURCE_CPU, amount_clamp(value)); }
static struct short_text memory_text(double value) { return amount_rounded_text(RESOURCE_MEMORY, amount_clamp(value)); }

static int64_t percentile_of(const struct explanation *about, double percentile) {
    return percentile_amount(&about->container->advice.history->aggregate.histograms[about->r], percentile);
}

static struct short_text moment_text(int64_t time) {
    struct short_text text = timestamp_text(time);
    return short_printf("%.10s %.5sZ", text.text, text.text + strlen("2026-01-02T"));
}

/* Usage over time, from its first sample on. Sources that keep no times give their distribution instead. */
static void add_chart(const struct explanation *about, struct buf *out) {
    const struct container_history *history = about->container->advice.history;
    const struct timeline *timeline = history->timeline;
    int64_t first = history->extents[about->r].first;
    double kills[TIMELINE_SLOTS], spread[CHART_WIDTH];
    struct chart_series series[2] = {
        {about->r == RESOURCE_CPU ? "samples, least to most" : "peaks, least to most", spread, CHART_WIDTH}};
    struct chart_level levels[2] = {{"target",
                                     (double)about->container->advice.recommendation.amounts[ESTIMATE_TARGET][about->r],
                                     "─", COLOUR_GREEN},
                                    {"request", (double)about->container->requests[about->r], "┄", COLOUR_YELLOW}};
    struct short_text start = short_printf("0%%"), end = short_printf("100%%");
    size_t series_count = 1;
    for (size_t i = 0; i < CHART_WIDTH; i++) spread[i] = (double)percentile_of(about, (double)(i + 1) / CHART_WIDTH);
    if (timeline) {
        size_t from = timeline_slot(timeline, first), count = TIMELINE_SLOTS - from;
        series[0] = (struct chart_series){"usage of the busiest pod", timeline->slots[about->r] + from, count};
        series[1] = (struct chart_series){"OOM kill", kills + from, count, "✗", COLOUR_RED};
        start = moment_text(MAX(first, timeline->start));
        end = moment_text(timeline->end);
        for (size_t i = 0; i < TIMELINE_SLOTS; i++) kills[i] = NAN;
        for (const struct sample *kill = history->kills; kill < history->kills + history->kill_count; kill++) {
            if (about->r != RESOURCE_MEMORY || kill->time < timeline->start) continue;
            kills[MAX(timeline_slot(timeline, kill->time), from)] =
                (double)(kill->amount ? kill->amount : history_peak(history, RESOURCE_MEMORY));
            series_count = 2;
        }
    }
    series[0].colour = COLOUR_CYAN;
    chart_render(&(struct chart){series, series_count, levels, levels[1].value >= 0 ? 2 : 1, CHART_WIDTH, CHART_HEIGHT,
                                 start.text, end.text, about->r == RESOURCE_CPU ? cpu_text : memory_text},
                 out);
}

static void add_reasons(const struct explanation *about, struct buf *out) {
    const struct container_report *container = about->container;
    const struct recommendation *result = &container->advice.recommendation;
    enum resource r = about->r;
    buf_printf(out, "  %s %s: ", resource_name(r), recommend_amount(r, result->amounts[ESTIMATE_TARGET][r]).text);
    if (container->advice.history->extents[r].samples)
        container->advice.strategy->explain(container->advice.history, r, about->report->query.settings, out);
    else
        buf_add_text(out, "there are no samples");
    if (r == RESOURCE_MEMORY && container->advice.raised_by_oom) buf_add_text(out, "; raised to clear an OOM kill");
    if (container->advice.held_by[r])
        buf_printf(out, "; held higher, since %s", bound_phrase(container->advice.held_by[r]));
    if (result->limited_by[r] == LIMITED_BY_FLOOR)
        buf_printf(out, "; raised to the floor (--pod-recommendation-min-%s)",
                   r == RESOURCE_CPU ? "cpu-millicores" : "memory-mb");
    else if (result->limited_by[r])
        buf_printf(out, "; %s from %s",
                   result->limited_by[r] == LIMITED_BY_MIN_ALLOWED ? "raised to minAllowed" : "capped at maxAllowed",
                   recommend_amount(r, result->amounts[ESTIMATE_UNCAPPED_TARGET][r]).text);
    buf_add_char(out, '\n');
}

static void add_kills(const struct explanation *about, struct buf *out) {
    const struct sample *worst = &about->container->advice.worst_kill;
    if (!worst->time) return;
    buf_printf(out, "  OOM-killed at %s", timestamp_text(worst->time).text);
    if (worst->amount) buf_printf(out, ", when it had %s", recommend_amount(RESOURCE_MEMORY, worst->amount).text);
    buf_add_char(out, '\n');
}

void recommend_explain(const struct report *report, const struct workload_report *workload, struct buf *out) {
    struct arena arena = {0};
    VEC_EACH (container, &workload->containers) {
        if (!container->advice.has_target) continue;
        buf_add_char(out, '\n');
        buf_add_printable(out, str_of(arena_printf(&arena, "%s, container %s",
                                                   recommend_workload_name(&arena, workload), container->name)));
        buf_printf(out, ": %ld sample%s over %s%s\n", history_extent(container->advice.history)->samples,
                   plural(history_extent(container->advice.history)->samples),
                   age_text(extent_length(history_extent(container->advice.history))).text,
                   container->advice.thin ? ", which is thin" : "");
        struct explanation about = {.report = report, .container = container};
        for (about.r = RESOURCE_CPU; about.r < RESOURCE_COUNT; about.r++) {
            if (container->advice.recommendation.amounts[ESTIMATE_TARGET][about.r] == AMOUNT_UNSET) continue;
            add_reasons(&about, out);
            if (container->advice.history->extents[about.r].samples) add_chart(&about, out);
        }
        add_kills(&about, out);
    }
    VEC_EACH (advice, &workload->remarks)
        buf_printf(out, "\n%s: %s\n", recommend_workload_name(&arena, workload), *advice);
    arena_release(&arena);
}
