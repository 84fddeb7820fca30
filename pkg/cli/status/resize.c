/* What becomes of each VPA's recommendation, in `status`. It asks the resize engine's own decision. */
#include "base/clock.h"
#include "cli/status/status.h"
#include "engine/published_state.h"
#include "vertical/resize/preview.h"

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

static void describe_pods(struct status_report *report, struct status_item *item, const struct resize_plan *plan) {
    static const char *const words[] = {
        [OUTCOME_RESIZE] = "is due", [OUTCOME_WAIT] = "waits", [OUTCOME_BLOCKED] = "cannot be resized"};
    size_t listed = 0, not_due = 0;
    const char *first_wait = NULL;
    VEC_EACH (each, &plan->pods) {
        enum resize_outcome outcome = each->decision.outcome;
        /* Its target is twice its request or so, which would otherwise look overlooked. */
        if (outcome == OUTCOME_FITS && !each->urgency.reason && each->urgency.grows && each->urgency.distance >= 1)
            not_due++;
        if (outcome == OUTCOME_FITS) continue;
        const char *line =
            arena_printf(report->arena, "pod %s %s: %s", each->pod->meta.name, words[outcome], each->decision.reason);
        if (listed++ < MAX_PODS_LISTED) add_detail(report, item, line);
        /* A pod that is being killed needs attention for as long as it has not been helped. */
        bool is_problem = outcome == OUTCOME_BLOCKED || (each->urgency.is_starved && !each->pod->ready);
        if (is_problem && !item->problem) item->problem = line;
        if (outcome == OUTCOME_WAIT && !first_wait) first_wait = line;
    }
    add_to_summary(report, item, arena_printf(report->arena, "%zu of %zu pods to resize", listed, plan->pods.len));
    if (first_wait && !item->problem) add_to_summary(report, item, first_wait);
    if (not_due)
        add_to_summary(report, item,
                       arena_printf(report->arena, "%zu under the target will grow as the bounds close in", not_due));
    if (plan->held.len) add_to_summary(report, item, "what an HPA targets is left alone");
    VEC_EACH (advice, &plan->held) add_detail(report, item, arena_text(report->arena, *advice));
}

struct resize_section {
    struct status_report *report;
    const struct json *preview; /* NULL unless the controller is a dry run. */
};

static void describe(void *context, const struct resize_plan *plan, UNUSED struct arena *scratch) {
    const struct resize_section *section = context;
    struct status_report *report = section->report;
    struct status_item *item = status_find(report, kube_vpas.kind, plan->vpa->meta.namespace, plan->vpa->meta.name);
    if (!item) return;
    if (plan->acting) {
        item->problem = arena_printf(report->arena,
                                     "VPA %s has the same target and is older, so only it resizes; delete one of them",
                                     plan->acting->meta.name);
        return;
    }
    struct preview_entry previewed = preview_find(section->preview, plan->vpa);
    if (previewed.pods) {
        add_to_summary(
            report, item,
            arena_printf(report->arena, "the dry run would resize %ld pod%s", previewed.pods, plural(previewed.pods)));
        add_detail(report, item, arena_printf(report->arena, "the dry run would resize pod %s", previewed.first));
    } else if (plan->workload.recommended.len || plan->workload.returns) {
        describe_pods(report, item, plan);
    }
}

static bool describe_all(struct status_report *report, struct resize_snapshot *snapshot, struct error *err) {
    if (!resize_snapshot_take(snapshot, err)) return false;
    struct resize_section section = {.report = report};
    struct error unreadable;
    if (controller_state_engine(report->controller, "resize"))
        section.preview =
            json_parse(report->arena, str_of(controller_state_memory(report->controller, "resize")), &unreadable);
    resize_plan_all(snapshot, describe, &section);
    return true;
}

bool status_add_resizes(struct status_report *report, struct error *err) {
    if (!report->has_in_place_vpas) return true;
    struct pod_decoders decoders = {.details[POD_DETAIL_RESIZE] = resize_detail_decode};
    struct cache_source pods = pod_source(report->namespace, &decoders);
    struct caches *caches = caches_open(report->kube, CACHES_LIST);
    struct resize_reader reader = {.kube = report->kube,
                                   .caches = caches,
                                   .pods = caches_acquire(caches, &pods),
                                   .workloads = workloads_open(report->kube, report->namespace, WORKLOADS_LIST),
                                   .namespace = report->namespace};
    struct resize_snapshot snapshot = {.reader = &reader, .settings = report->settings, .now = clock_wall()};
    resize_reader_open(&reader);
    bool ok = describe_all(report, &snapshot, err);
    resize_snapshot_release(&snapshot);
    resize_reader_close(&reader);
    workloads_close(reader.workloads);
    caches_close(caches);
    return ok;
}
