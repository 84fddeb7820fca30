/* The part of `recommend WORKLOAD -o wide` that shows why. */
#include <math.h>

#include "base/timestamp.h"
#include "cli/chart.h"
#include "cli/recommend/recommend.h"

enum { CHART_WIDTH = 60, CHART_HEIGHT = 6 };

struct explanation {
    const struct study *study;
    const struct subject *subject;
    const struct studied_container *studied;
    enum resource r;
};

static struct short_text cpu_text(double value) { return amount_rounded_text(RESOURCE_CPU, amount_clamp(value)); }
static struct short_text memory_text(double value) { return amount_rounded_text(RESOURCE_MEMORY, amount_clamp(value)); }

static int64_t percentile_of(const struct explanation *about, double percentile) {
    return usage_percentile(&about->studied->usage.histograms[about->r], percentile);
}

static struct short_text moment_text(int64_t time) {
    struct short_text text = timestamp_text(time);
    return short_printf("%.10s %.5sZ", text.text, text.text + strlen("2026-01-02T"));
}

/* Usage over time, from its first sample on. Sources that keep no times give their distribution instead. */
static void add_chart(const struct explanation *about, struct buf *out) {
    const struct evidence *evidence = &about->studied->evidence[about->r];
    const struct timeline *timeline = evidence->timeline;
    double kills[TIMELINE_SLOTS], spread[CHART_WIDTH];
    struct chart_series series[2] = {
        {about->r == RESOURCE_CPU ? "samples, least to most" : "peaks, least to most", spread, CHART_WIDTH}};
    struct chart_level levels[2] = {
        {"target", (double)about->studied->result.amounts[ESTIMATE_TARGET][about->r], "─", COLOUR_GREEN},
        {"request", (double)about->studied->requests[about->r], "┄", COLOUR_YELLOW}};
    struct short_text start = short_printf("0%%"), end = short_printf("100%%");
    size_t series_count = 1;
    for (size_t i = 0; i < CHART_WIDTH; i++) spread[i] = (double)percentile_of(about, (double)(i + 1) / CHART_WIDTH);
    if (timeline) {
        size_t from = timeline_slot(timeline, evidence->first), count = TIMELINE_SLOTS - from;
        series[0] = (struct chart_series){"usage of the busiest pod", timeline->slots + from, count};
        series[1] = (struct chart_series){"OOM kill", kills + from, count, "✗", COLOUR_RED};
        start = moment_text(MAX(evidence->first, timeline->start));
        end = moment_text(timeline->end);
        for (size_t i = 0; i < TIMELINE_SLOTS; i++) kills[i] = NAN;
        VEC_EACH (kill, &about->subject->kills) {
            if (about->r != RESOURCE_MEMORY || kill->time < timeline->start ||
                !text_equal(kill->container, about->studied->name))
                continue;
            kills[MAX(timeline_slot(timeline, kill->time), from)] =
                (double)(kill->level ? kill->level : evidence->peak);
            series_count = 2;
        }
    }
    series[0].colour = COLOUR_CYAN;
    chart_render(&(struct chart){series, series_count, levels, levels[1].value >= 0 ? 2 : 1, CHART_WIDTH, CHART_HEIGHT,
                                 start.text, end.text, about->r == RESOURCE_CPU ? cpu_text : memory_text},
                 out);
}

static void add_rule(const struct explanation *about, struct buf *out) {
    const struct settings *settings = about->study->settings;
    const struct evidence *evidence = &about->studied->evidence[about->r];
    enum resource r = about->r;
    double percentile = r == RESOURCE_CPU ? settings->target_cpu_percentile : settings->target_memory_percentile;
    bool is_peak = about->study->strategy == STRATEGY_PEAK;
    if (!evidence->samples)
        buf_add_text(out, "there are no samples");
    else if (is_peak)
        buf_printf(out, "%s is %s", r == RESOURCE_CPU ? "the busiest pod's 95th percentile" : "the peak",
                   recommend_amount(r, evidence->peak).text);
    else
        buf_printf(out, "%g%% of %s are under %s", percentile * 100, r == RESOURCE_CPU ? "samples" : "the pods' peaks",
                   recommend_amount(r, percentile_of(about, percentile)).text);
    if (evidence->samples && !(is_peak && r == RESOURCE_CPU))
        buf_printf(out, ", plus a margin of %g%%", settings->margin_fraction * 100);
}

static void add_reasons(const struct explanation *about, struct buf *out) {
    const struct studied_container *studied = about->studied;
    const struct recommendation *result = &studied->result;
    enum resource r = about->r;
    buf_printf(out, "  %s %s: ", resource_name(r), recommend_amount(r, result->amounts[ESTIMATE_TARGET][r]).text);
    add_rule(about, out);
    if (r == RESOURCE_MEMORY && studied->raised_by_oom) buf_add_text(out, "; raised to clear an OOM kill");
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
    const struct oom_kill *worst = &about->studied->worst_kill;
    if (!worst->time) return;
    buf_printf(out, "  OOM-killed at %s", timestamp_text(worst->time).text);
    if (worst->level) buf_printf(out, ", when it had %s", recommend_amount(RESOURCE_MEMORY, worst->level).text);
    buf_add_char(out, '\n');
}

void recommend_explain(const struct study *study, const struct subject *subject, struct buf *out) {
    struct arena arena = {0};
    VEC_EACH (studied, &subject->containers) {
        if (!studied->has_result) continue;
        buf_add_char(out, '\n');
        buf_add_printable(out, str_of(arena_printf(&arena, "%s, container %s", recommend_subject_name(&arena, subject),
                                                   studied->name)));
        buf_printf(out, ": %ld sample%s over %s%s\n", studied_samples(studied), plural(studied_samples(studied)),
                   age_text(studied_history(studied)).text, studied->thin ? ", which is thin" : "");
        struct explanation about = {study, subject, studied};
        for (about.r = RESOURCE_CPU; about.r < RESOURCE_COUNT; about.r++) {
            if (studied->result.amounts[ESTIMATE_TARGET][about.r] == AMOUNT_UNSET) continue;
            add_reasons(&about, out);
            if (studied->evidence[about.r].samples) add_chart(&about, out);
        }
        add_kills(&about, out);
    }
    VEC_EACH (advice, &subject->advice) buf_printf(out, "\n%s: %s\n", recommend_subject_name(&arena, subject), *advice);
    arena_release(&arena);
}
