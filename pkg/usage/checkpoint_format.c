#include "usage/checkpoint_format.h"

#include <stdlib.h>

#include "usage/checkpoint_forecast.h"
#include "usage/checkpoint_histogram.h"
#include "usage/checkpoint_peaks.h"
#include "json/writer.h"

#define FORMAT_VERSION "v3"

static const char *const histogram_keys[RESOURCE_COUNT] = {
    [RESOURCE_CPU] = "cpuHistogram", [RESOURCE_MEMORY] = "memoryHistogram"};

/* Without our annotation, the highest bucket that still has weight stands for the peak. */
static void merge_histories(struct container_history *into, struct aggregate *loaded, const struct json *object) {
    int64_t saved = json_time(object, "status.lastUpdateTime");
    bool has_peaks = daily_peaks_restore(into, annotation_of(object, DAILY_PEAKS_ANNOTATION), saved);
    open_peaks_restore(into, annotation_of(object, OPEN_PEAKS_ANNOTATION), saved);
    RESOURCE_EACH (r) {
        if (histogram_empty(&loaded->histograms[r])) continue;
        extent_add(
            &into->extents[r],
            (struct usage_extent){.first = loaded->first, .last = loaded->last, .samples = MAX(loaded->count, 1)});
        struct sample peak = {.time = loaded->last ? loaded->last : saved,
                              .amount = percentile_amount(&loaded->histograms[r], 1)};
        if (!has_peaks) history_add_peak(into, r, peak);
    }
    aggregate_merge(&into->aggregate, loaded);
    /* One that has missed the last hours is left from a time when the strategy was `follow`. */
    struct forecast *forecast = forecast_restore(annotation_of(object, FORECAST_ANNOTATION));
    if (forecast && llabs(loaded->last - forecast->last) < TIME_HOUR)
        history_set_forecast(into, forecast);
    else
        forecast_free(forecast);
    into->has_loose_samples = true;
}

bool checkpoint_merge(struct container_history *into, const struct json *object, struct error *err) {
    const struct json *status = json_get(object, "status");
    const char *version = json_text(status, "version");
    if (!text_equal(version, FORMAT_VERSION))
        return error_set(err, ERROR_INVALID, "its version is \"%s\", not " FORMAT_VERSION, version);
    struct stored_histogram stored[RESOURCE_COUNT];
    RESOURCE_EACH (r)
        if (!checkpoint_histogram_read(json_get(status, histogram_keys[r]), &stored[r], err))
            return error_wrap(err, "%s", histogram_keys[r]);

    struct aggregate loaded = {.first = MAX(json_time(status, "firstSampleStart"), 0),
                               .last = MAX(json_time(status, "lastSampleStart"), 0),
                               .count = MIN(MAX(json_int(status, "totalSamplesCount", 0), 0), AMOUNT_MAX)};
    RESOURCE_EACH (r) {
        loaded.histograms[r] = histogram_new(r, into->aggregate.histograms[r].half_life);
        histogram_restore(&loaded.histograms[r], &stored[r]);
    }
    bool was_unsaved = into->unsaved, had_new_kill = into->has_new_kill;
    merge_histories(into, &loaded, object);
    aggregate_release(&loaded);
    into->unsaved = was_unsaved;
    into->has_new_kill = had_new_kill;
    into->checkpoint.name = heap_copy(json_text(object, "metadata.name"));
    into->checkpoint.annotated = json_at(object, "metadata.annotations") != NULL;
    return true;
}

void checkpoint_write_status(struct buf *out, const struct container_history *container, int64_t now) {
    const struct aggregate *aggregate = &container->aggregate;
    json_write(out, "{'version':%s", FORMAT_VERSION);
    checkpoint_time_write(out, "lastUpdateTime", now);
    checkpoint_time_write(out, "firstSampleStart", aggregate->first);
    checkpoint_time_write(out, "lastSampleStart", aggregate->last);
    if (aggregate->count) json_write(out, "'totalSamplesCount':%ld", aggregate->count);
    RESOURCE_EACH (r) checkpoint_histogram_write(out, histogram_keys[r], &aggregate->histograms[r]);
    json_write(out, "}");
}

void checkpoint_write_annotations(struct buf *out, const struct container_history *container, int64_t now) {
    struct arena arena = {0};
    json_write(out, "{%s:%s,%s:%s", OPEN_PEAKS_ANNOTATION, open_peaks_text(&arena, container, now),
               DAILY_PEAKS_ANNOTATION, daily_peaks_text(&arena, container, now));
    if (container->forecast) json_write(out, "%s:%s", FORECAST_ANNOTATION, forecast_text(&arena, container->forecast));
    json_write(out, "}");
    arena_release(&arena);
}
