#include "objects/hpa.h"

#include <ctype.h>

#include "kube/cache.h"
#include "json/writer.h"

/* A metric of type "Resource" has its details under "resource". */
static const struct json *details_of(const struct json *metric) {
    struct short_text key = short_printf("%s", json_text(metric, "type"));
    key.text[0] = (char)tolower((unsigned char)key.text[0]);
    return json_get(metric, key.text);
}

static const char *name_of(const struct json *details) {
    return text_or(json_text(details, "name"), json_text(details, "metric.name"));
}

static struct hpa_metric decode_metric(struct arena *arena, const struct json *item, const struct json *readings) {
    const struct json *details = details_of(item), *target = json_get(details, "target");
    const char *absolute = json_get(target, "averageValue") ? "averageValue" : "value";
    struct hpa_metric metric = {.type = json_copy(arena, item, "type"),
                                .name = arena_text(arena, name_of(details)),
                                .container = json_copy(arena, details, "container"),
                                .resource = RESOURCE_COUNT,
                                .percent = json_int(target, "averageUtilization", 0),
                                .quantity = json_copy(arena, target, absolute),
                                .current = ""};
    RESOURCE_EACH (r)
        if (text_equal(json_text(details, "name"), resource_name(r))) metric.resource = r;
    JSON_EACH (reading, readings) {
        const struct json *read = details_of(reading);
        /* A percentage in the reading of an absolute target is from before the target changed. */
        if (!metric.percent && json_at(read, "current.averageUtilization")) continue;
        if (text_equal(name_of(read), metric.name) && text_equal(json_text(read, "container"), metric.container))
            metric.current =
                json_copy(arena, json_get(read, "current"), metric.percent ? "averageUtilization" : absolute);
    }
    return metric;
}

bool hpa_decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct hpa *hpa = record;
    const struct json *spec = json_get(object, "spec"), *status = json_get(object, "status");
    const struct json *behavior = json_get(spec, "behavior"), *metrics = json_get(spec, "metrics");
    hpa->target = target_ref_decode(arena, json_get(spec, "scaleTargetRef"));
    hpa->min = json_int(spec, "minReplicas", 1);
    hpa->max = json_int(spec, "maxReplicas", 0);
    hpa->metrics.items = ARENA_ARRAY(arena, struct hpa_metric, json_count(metrics));
    JSON_EACH (item, metrics)
        hpa->metrics.items[hpa->metrics.len++] = decode_metric(arena, item, json_get(status, "currentMetrics"));
    hpa->behavior = behavior ? json_format(arena, "%p", (const void *)behavior) : "";
    hpa->frozen = *annotation_of(object, HPA_FROZEN_ANNOTATION);
    RESOURCE_EACH (r)
        str_to_int(str_of(annotation_of(object, short_printf(HPA_PINNED_ANNOTATION "%s", resource_name(r)).text)),
                   &hpa->pinned_percent[r]);
    hpa->status = (struct hpa_status){.replicas = json_int(status, "currentReplicas", 0),
                                      .desired = json_int(status, "desiredReplicas", 0),
                                      .last_scaled = json_time(status, "lastScaleTime"),
                                      .conditions = conditions_decode(arena, json_get(status, "conditions"))};
    return true;
}

struct cache_source hpa_source(const char *namespace) {
    return (struct cache_source){.query = {.resource = &kube_hpas, .namespace = namespace},
                                 .record_size = sizeof(struct hpa),
                                 .decode = hpa_decode};
}
