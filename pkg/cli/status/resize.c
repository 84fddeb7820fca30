/* What becomes of each VPA's recommendation, in `status`. It asks the resize engine's own decision. */
#include "base/clock.h"
#include "cli/status/status.h"
#include "engine/published_state.h"
#include "vertical/resize/review.h"

enum { MAX_PODS_LISTED = 10 };

static void add_to_summary(struct status_report *report, struct status_item *item, const char *text) {
    item->summary = text_empty(item->summary) ? text : arena_printf(report->arena, "%s; %s", item->summary, text);
}

static void add_detail(struct status_report *report, struct status_item *item, const char *line) {
    *VEC_PUSH(report->arena, &item->details) = line;
}

void status_note_update_mode(struct status_report *report, struct status_item *item, const char *mode) {
    if (text_equal(mode, "Off")) return;
    report->has_in_place_vpas |= mode_is_in_place(mode);
    if (!mode_is_in_place(mode)) {
        add_to_summary(report, item,
                       arena_printf(report->arena, "mode %s needs upstream's %s", mode,
                                    text_equal(mode, "Initial") ? "webhook" : "updater and webhook"));
        add_detail(report, item, "the resize engine serves only the modes InPlace and InPlaceOrRecreate");
    } else if (report->controller->presence != CONTROLLER_UNKNOWN &&
               !controller_state_engine(report->controller, "resize")) {
        add_to_summary(report, item, "the resize engine is off");
    }
}

static void describe(struct status_report *report, struct status_item *item, const struct vpa_review *result) {
    static const char *const words[] = {
        [OUTCOME_RESIZE] = "is due", [OUTCOME_WAIT] = "waits", [OUTCOME_BLOCKED] = "cannot be resized"};
    size_t listed = 0;
    const char *first_wait = NULL;
    VEC_EACH (each, &result->pods) {
        enum resize_outcome outcome = each->verdict.outcome;
        if (outcome == OUTCOME_FITS) continue;
        const char *line =
            arena_printf(report->arena, "pod %s %s: %s", each->pod->meta.name, words[outcome], each->verdict.reason);
        if (listed++ < MAX_PODS_LISTED) add_detail(report, item, line);
        if (outcome == OUTCOME_BLOCKED && !item->problem) item->problem = line;
        if (outcome == OUTCOME_WAIT && !first_wait) first_wait = line;
    }
    add_to_summary(report, item, arena_printf(report->arena, "%zu of %zu pods to resize", listed, result->pods.len));
    if (first_wait && !item->problem) add_to_summary(report, item, first_wait);
    if (result->advice.len) add_to_summary(report, item, "what an HPA targets is left alone");
    VEC_EACH (advice, &result->advice) add_detail(report, item, arena_text(report->arena, *advice));
}

static bool review_all(struct status_report *report, struct resize_review *review, struct error *err) {
    if (!review_begin(review, err)) return false;
    struct arena scratch = {0};
    SNAPSHOT_EACH (struct vpa, vpa, &review->vpas) {
        struct status_item *item = status_find(report, kube_vpas.kind, vpa->meta.namespace, vpa->meta.name);
        struct vpa_review result;
        if (item && review_vpa(review, vpa, &scratch, &result)) describe(report, item, &result);
        arena_reset(&scratch);
    }
    arena_release(&scratch);
    return true;
}

bool status_add_resizes(struct status_report *report, struct error *err) {
    if (!report->has_in_place_vpas) return true;
    const struct settings *settings = controller_state_settings(report->controller, err);
    if (!settings) return false;
    struct pod_decoders decoders = {.details[POD_DETAIL_RESIZE] = resize_detail_decode};
    struct cache_source pods = {{&kube_pods, report->namespace}, sizeof(struct pod), pod_decode, &decoders};
    struct resize_reviewer reviewer = {
        report->kube, report->namespace, false, cache_open(report->kube, &pods, false),
        workloads_open(report->kube, report->namespace, report->target_name ? WORKLOADS_GET : WORKLOADS_LIST)};
    struct resize_review review = {&reviewer, settings, clock_wall()};
    reviewer_open(&reviewer);
    bool ok = review_all(report, &review, err);
    review_end(&review);
    reviewer_close(&reviewer);
    workloads_close(reviewer.workloads);
    cache_close(reviewer.pods);
    settings_release(settings);
    return ok;
}
