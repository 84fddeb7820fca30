#include "usage/checkpoint_format.h"

#include <math.h>

#include "base/timestamp.h"
#include "usage/checkpoint_peaks.h"
#include "json/writer.h"

#define FORMAT_VERSION "v3"

static const char *const histogram_keys[RESOURCE_COUNT] = {
    [RESOURCE_CPU] = "cpuHistogram", [RESOURCE_MEMORY] = "memoryHistogram"};

static bool read_histogram(const struct json *histogram, struct stored_histogram *stored, struct error *err) {
    int64_t reference = json_time(histogram, "referenceTimestamp");
    *stored = (struct stored_histogram){.total = json_double(histogram, "totalWeight", 0),
                                        .reference = reference > 0 ? reference : REFERENCE_UNSET};
    if (!(stored->total >= 0 && isfinite(stored->total)))
        return error_set(err, ERROR_INVALID, "totalWeight is %s", json_text(histogram, "totalWeight"));
    JSON_EACH (entry, json_get(histogram, "bucketWeights")) {
        int64_t bucket, weight = json_int(entry, "", -1);
        if (!str_to_int(str_of(entry->key), &bucket) || bucket < 0 || bucket >= HISTOGRAM_BUCKETS)
            return error_set(err, ERROR_INVALID, "there is no bucket %s", entry->key);
        if (weight < 0) return error_set(err, ERROR_INVALID, "bucket %s has the weight %s", entry->key, entry->text);
        stored->weights[bucket] = weight;
    }
    return true;
}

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
    into->has_loose_samples = true;
}

bool checkpoint_merge(struct container_history *into, const struct json *object, struct error *err) {
    const struct json *status = json_get(object, "status");
    const char *version = json_text(status, "version");
    if (!text_equal(version, FORMAT_VERSION))
        return error_set(err, ERROR_INVALID, "its version is \"%s\", not " FORMAT_VERSION, version);
    struct stored_histogram stored[RESOURCE_COUNT];
    RESOURCE_EACH (r)
        if (!read_histogram(json_get(status, histogram_keys[r]), &stored[r], err))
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

static void write_time(struct buf *out, const char *key, int64_t time) {
    json_write(out, "%s:%s", key, time > 0 ? timestamp_text(time).text : NULL);
}

static void write_histogram(struct buf *out, const struct histogram *histogram) {
    struct stored_histogram stored;
    histogram_store(histogram, &stored);
    json_write(out, "%s:{", histogram_keys[histogram->resource]);
    write_time(out, "referenceTimestamp", stored.reference);
    if (!histogram_empty(histogram)) {
        json_write(out, "'bucketWeights':{");
        for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
            if (stored.weights[bucket]) json_write(out, "'%d':%ld", bucket, stored.weights[bucket]);
        json_write(out, "}");
    }
    if (stored.total > 0) json_write(out, "'totalWeight':%g", stored.total);
    json_write(out, "}");
}

void checkpoint_write_status(struct buf *out, const struct container_history *container, int64_t now) {
    const struct aggregate *aggregate = &container->aggregate;
    json_write(out, "{'version':%s", FORMAT_VERSION);
    write_time(out, "lastUpdateTime", now);
    write_time(out, "firstSampleStart", aggregate->first);
    write_time(out, "lastSampleStart", aggregate->last);
    if (aggregate->count) json_write(out, "'totalSamplesCount':%ld", aggregate->count);
    RESOURCE_EACH (r) write_histogram(out, &aggregate->histograms[r]);
    json_write(out, "}");
}

void checkpoint_write_annotations(struct buf *out, const struct container_history *container, int64_t now) {
    struct arena arena = {0};
    json_write(out, "{%s:%s,%s:%s}", OPEN_PEAKS_ANNOTATION, open_peaks_text(&arena, container, now),
               DAILY_PEAKS_ANNOTATION, daily_peaks_text(&arena, container, now));
    arena_release(&arena);
}
