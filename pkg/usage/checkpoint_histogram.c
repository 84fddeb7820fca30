#include "usage/checkpoint_histogram.h"

#include <math.h>

#include "base/timestamp.h"
#include "json/writer.h"

bool checkpoint_histogram_read(const struct json *histogram, struct stored_histogram *stored, struct error *err) {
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

void checkpoint_time_write(struct buf *out, const char *key, int64_t time) {
    json_write(out, "%s:%s", key, time > 0 ? timestamp_text(time).text : NULL);
}

void checkpoint_histogram_write(struct buf *out, const char *key, const struct histogram *histogram) {
    struct stored_histogram stored;
    histogram_store(histogram, &stored);
    json_write(out, "%s:{", key);
    checkpoint_time_write(out, "referenceTimestamp", stored.reference);
    if (!histogram_empty(histogram)) {
        json_write(out, "'bucketWeights':{");
        for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
            if (stored.weights[bucket]) json_write(out, "'%d':%ld", bucket, stored.weights[bucket]);
        json_write(out, "}");
    }
    if (stored.total > 0) json_write(out, "'totalWeight':%g", stored.total);
    json_write(out, "}");
}
