/* The HPAs in `status`, whoever made them. */
#include "cli/status/status.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/timestamp.h"
#include "kube/condition.h"
#include "kube/record.h"
#include "json/writer.h"

/* The member that a metric's type names: "Resource" has its details under "resource". */
static const struct json *source_of(const struct json *metric) {
    struct short_text key = short_printf("%s", json_text(metric, "type"));
    key.text[0] = (char)tolower((unsigned char)key.text[0]);
    return json_get(metric, key.text);
}

static const char *metric_name(const struct json *source) {
    return text_or(json_text(source, "name"), json_text(source, "metric.name"));
}

/* A current or target value, of the sort that the target has. */
static void add_value(struct buf *out, const struct json *value, const struct json *target) {
    bool is_share = json_get(target, "averageUtilization") != NULL;
    const char *text = json_text(value, is_share                           ? "averageUtilization"
                                        : json_get(target, "averageValue") ? "averageValue"
                                                                           : "value");
    buf_printf(out, "%s%s", text_or(text, "unknown"), is_share && *text ? "%" : "");
}

static const char *summarise(struct arena *arena, const struct json *spec, const struct json *status) {
    struct buf text = {0};
    buf_printf(&text, "%ld of %ld-%ld replicas", json_int(status, "currentReplicas", 0),
               json_int(spec, "minReplicas", 1), json_int(spec, "maxReplicas", 0));
    JSON_EACH (metric, json_get(spec, "metrics")) {
        const struct json *source = source_of(metric), *target = json_get(source, "target"), *current = NULL;
        JSON_EACH (reading, json_get(status, "currentMetrics"))
            if (text_equal(metric_name(source_of(reading)), metric_name(source)))
                current = json_get(source_of(reading), "current");
        buf_printf(&text, "; %s ", metric_name(source));
        add_value(&text, current, target);
        buf_add_text(&text, ", target ");
        add_value(&text, target, target);
    }
    return arena_take(arena, &text);
}

static void diagnose(struct arena *arena, const struct json *hpa, struct status_item *item) {

    struct condition able = condition_of(hpa, "AbleToScale"), active = condition_of(hpa, "ScalingActive");
    if (!json_count(json_at(hpa, "status.conditions"))) {
        item->state = "Unanswered";
        if (clock_wall() - json_time(hpa, "metadata.creationTimestamp") > TIME_MINUTE)
            item->problem = "Kubernetes' HPA controller has not looked at it; check kube-controller-manager";
    } else if (able.status == CONDITION_FALSE) {
        item->state = "CannotScale";
        item->problem = arena_text(arena, able.message);
    } else if (condition_is(active, CONDITION_FALSE, "ScalingDisabled")) {
        item->state = "Disabled";
        *VEC_PUSH(arena, &item->details) = "an HPA does nothing while its target has no replicas";
    } else if (active.status == CONDITION_FALSE) {
        item->state = text_equal(active.reason, "AmbiguousSelector") ? "Conflict" : "NoMetrics";
        item->problem = arena_text(arena, active.message);
    } else if (condition_is(condition_of(hpa, "ScalingLimited"), CONDITION_TRUE, "TooManyReplicas")) {
        item->state = "AtMaximum";
        item->problem = arena_printf(arena, "the load calls for more than its maximum of %ld replicas; raise that",
                                     json_int(hpa, "spec.maxReplicas", 0));
    } else {
        bool settled = json_int(hpa, "status.desiredReplicas", 0) == json_int(hpa, "status.currentReplicas", 0);
        item->state = settled ? "Steady" : "Scaling";
    }
}

static bool add_hpa(void *context, const struct json *hpa, UNUSED struct error *err) {
    struct status_report *report = context;
    struct arena *arena = report->arena;
    const struct json *spec = json_get(hpa, "spec"), *status = json_get(hpa, "status");
    if (!status_wants(report, json_text(spec, "scaleTargetRef.kind"), json_text(spec, "scaleTargetRef.name")))
        return true;
    struct status_item *item = VEC_PUSH(arena, &report->items);
    *item = (struct status_item){
        .namespace = json_copy(arena, hpa, "metadata.namespace"),
        .kind = kube_hpas.kind,
        .name = json_copy(arena, hpa, "metadata.name"),
        .target_kind = json_copy(arena, spec, "scaleTargetRef.kind"),
        .target_name = json_copy(arena, spec, "scaleTargetRef.name"),
        .summary = summarise(arena, spec, status),
        .json = json_format(arena, "{'minReplicas':%ld,'maxReplicas':%ld,'currentReplicas':%ld,'desiredReplicas':%ld}",
                            json_int(spec, "minReplicas", 1), json_int(spec, "maxReplicas", 0),
                            json_int(status, "currentReplicas", 0), json_int(status, "desiredReplicas", 0))};
    diagnose(arena, hpa, item);
    int64_t scaled = json_time(status, "lastScaleTime");
    if (scaled)
        *VEC_PUSH(arena, &item->details) =
            arena_printf(arena, "last scaled %s ago", age_text(clock_wall() - scaled).text);
    const struct json *owner = controller_of(hpa);
    if (owner)
        *VEC_PUSH(arena, &item->details) =
            arena_printf(arena, "managed by %s %s", json_text(owner, "kind"), json_text(owner, "name"));
    return true;
}

bool status_add_hpas(struct status_report *report, struct error *err) {
    struct kube_query query = status_query(report, &kube_hpas);
    return kube_list(report->kube, &query, add_hpa, report, NULL, err);
}
