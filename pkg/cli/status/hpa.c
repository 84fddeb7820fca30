/* The HPAs in `status`, whoever made them. */
#include "cli/status/status.h"

#include "base/clock.h"
#include "base/timestamp.h"
#include "kube/cache.h"
#include "objects/hpa.h"
#include "json/writer.h"

static const char *summarise(struct arena *arena, const struct hpa *hpa) {
    struct buf text = {0};
    buf_printf(&text, "%ld of %ld-%ld replicas", hpa->status.replicas, hpa->min, hpa->max);
    VEC_EACH (metric, &hpa->metrics)
        buf_printf(&text, "; %s %s%s, target %s", metric->name, text_or(metric->current, "unknown"),
                   metric->percent && *metric->current ? "%" : "",
                   metric->percent ? short_printf("%ld%%", metric->percent).text
                                   : text_or(metric->quantity, "unknown"));
    RESOURCE_EACH (r)
        if (hpa->pinned_percent[r])
            buf_printf(&text, "; %s pinned at %ld%% of the template's request", resource_name(r),
                       hpa->pinned_percent[r]);
    if (hpa->frozen) buf_add_text(&text, "; frozen, so it only scales up");
    return arena_take(arena, &text);
}

static void diagnose(struct arena *arena, const struct hpa *hpa, struct status_item *item) {
    const conditions *list = &hpa->status.conditions;

    struct condition able = conditions_get(list, "AbleToScale"), active = conditions_get(list, "ScalingActive");
    if (!list->len) {
        item->state = "Unanswered";
        if (clock_wall() - hpa->meta.created > TIME_MINUTE)
            item->problem = "Kubernetes' HPA controller has not looked at it; check kube-controller-manager";
    } else if (able.status == CONDITION_FALSE) {
        item->state = "CannotScale";
        item->problem = able.message;
    } else if (condition_is(active, CONDITION_FALSE, "ScalingDisabled")) {
        item->state = "Disabled";
        *VEC_PUSH(arena, &item->details) = "an HPA does nothing while its target has no replicas";
    } else if (active.status == CONDITION_FALSE) {
        item->state = text_equal(active.reason, "AmbiguousSelector") ? "Conflict" : "NoMetrics";
        item->problem = active.message;
    } else if (condition_is(conditions_get(list, "ScalingLimited"), CONDITION_TRUE, "TooManyReplicas")) {
        item->state = "AtMaximum";
        item->problem =
            arena_printf(arena, "the load calls for more than its maximum of %ld replicas; raise that", hpa->max);
    } else {
        item->state = hpa->status.desired == hpa->status.replicas ? "Steady" : "Scaling";
    }
}

static bool add_hpa(void *context, const struct json *object, UNUSED struct error *err) {
    struct status_report *report = context;
    struct arena *arena = report->arena;
    const struct cache_source source = hpa_source(NULL);
    const struct hpa *hpa = record_decode_whole(arena, &source, object);
    if (!status_wants(report, hpa->target.kind, hpa->target.name)) return true;
    struct status_item *item = VEC_PUSH(arena, &report->items);
    *item = (struct status_item){
        .namespace = hpa->meta.namespace,
        .kind = kube_hpas.kind,
        .name = hpa->meta.name,
        .target_kind = hpa->target.kind,
        .target_name = hpa->target.name,
        .summary = summarise(arena, hpa),
        .json = json_format(arena, "{'minReplicas':%ld,'maxReplicas':%ld,'currentReplicas':%ld,'desiredReplicas':%ld}",
                            hpa->min, hpa->max, hpa->status.replicas, hpa->status.desired)};
    diagnose(arena, hpa, item);
    if (hpa->status.last_scaled)
        *VEC_PUSH(arena, &item->details) =
            arena_printf(arena, "last scaled %s ago", age_text(clock_wall() - hpa->status.last_scaled).text);
    if (*hpa->meta.owner.kind)
        *VEC_PUSH(arena, &item->details) =
            arena_printf(arena, "managed by %s %s", hpa->meta.owner.kind, hpa->meta.owner.name);
    return true;
}

bool status_add_hpas(struct status_report *report, struct error *err) {
    struct kube_query query = status_query(report, &kube_hpas);
    return kube_list(report->kube, &query, add_hpa, report, NULL, err);
}
