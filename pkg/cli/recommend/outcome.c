#include "cli/recommend/outcome.h"

#include "base/log.h"
#include "cli/recommend/apply.h"
#include "cli/recommend/options.h"
#include "cli/recommend/proposals.h"
#include "cli/recommend/resized_pods.h"
#include "cli/recommend/table.h"
#include "vertical/change/rollouts.h"

/* Usage of a pod that has run for this long is missing, rather than yet to come. */
#define TIME_TO_HAVE_USAGE TIME_HOUR

/* Returns whether any workload is refused. The others go on. */
static bool report_not_undone(struct invocation *call, const struct report *report, bool names_the_rest) {
    bool any_refused = false;
    VEC_EACH (workload, &report->workloads) {
        const struct proposal *proposal = (*workload)->proposal;
        const char *name = recommend_workload_name(&call->arena, *workload);
        if (!proposal && names_the_rest) log_info("%s has nothing to undo.", name);
        if (!proposal || !proposal->problem) continue;
        log_error("%s is not restored: %s", name, proposal->problem);
        any_refused = true;
    }
    return any_refused;
}

static bool is_old(int64_t since, int64_t now) { return since && now - since >= TIME_TO_HAVE_USAGE; }

/* A workload that is deployed often has only young pods. */
static bool has_run_long(const struct workload_report *workload, int64_t now) {
    SNAPSHOT_EACH (struct pod, pod, &workload->usage.pods)
        if (pod->phase == POD_RUNNING &&
            (is_old(pod->started, now) ||
             (workload->usage.workload->replicas > 0 && is_old(workload->usage.workload->meta.created, now))))
            return true;
    return false;
}

static bool is_held_by_thin_history(const struct workload_report *workload) {
    VEC_EACH (container, &workload->containers)
        RESOURCE_EACH (r)
            if (container->bounds[r] == BOUND_THIN || container->advice.held_by[r] == BOUND_THIN) return true;
    return false;
}

bool recommend_check_judged(struct invocation *call, const struct report *report, struct error *err) {
    const struct recommend_options *options = call->options;
    const struct usage_source *prometheus = &usage_sources[USAGE_PROMETHEUS], *live = &usage_sources[USAGE_METRICS_API];
    bool names_prometheus = options->sources.prometheus || SETTING_GIVEN(call->settings, prometheus_address);
    names_prometheus &= !options->sources.file && usage_source_named(options->sources.source) != live &&
                        !text_equal(options->sources.source, "checkpoints");
    bool any_from_prometheus = false, any_history = false, any_thin = false;
    text_list unjudged = {0};
    VEC_EACH (each, &report->workloads) {
        const struct usage_source *source = (*each)->usage.source;
        bool is_thin = source == live && is_held_by_thin_history(*each);
        any_from_prometheus |= source == prometheus;
        any_history |= source && source != live;
        any_thin |= is_thin;
        if ((!source || is_thin || (names_prometheus && source != prometheus)) &&
            has_run_long(*each, report->query.now))
            *VEC_PUSH(&call->arena, &unjudged) = recommend_workload_name(&call->arena, *each);
    }
    if (names_prometheus && !any_from_prometheus && report->workloads.len)
        return error_set(
            err, ERROR_FAILED,
            "the check cannot judge, since Prometheus has no usage of these workloads; see to its address, "
            "--prometheus-cadvisor-job-name and --prometheus-selector");
    if (any_thin && !any_history)
        return error_set(
            err, ERROR_FAILED,
            "the check cannot tell from the metrics API alone whether a request is too large; give --prometheus or -f, or --force");
    return !unjudged.len ||
           error_set(
               err, ERROR_FAILED,
               "the check cannot judge %zu running workload%s with no history; mend the source, or choose others: %s",
               unjudged.len, plural((int64_t)unjudged.len), text_list_join(&call->arena, &unjudged, ", "));
}

static bool conclude_undo(struct invocation *call, struct report *report, bool has_names, struct error *err) {
    size_t changed = recommend_count_changed(report), resized = resized_pods_find(&call->arena, report).len;
    bool any_refused = report_not_undone(call, report, changed && !resized && has_names);
    if (any_refused) call->status = EXIT_FAILED;
    if (changed || resized) return recommend_apply(call, report, err);
    if (any_refused) return true;
    if (has_names)
        return error_set(err, ERROR_FAILED,
                         "there is nothing to undo; only the last --apply can be undone, and only once");
    log_info("Nothing to undo.");
    return true;
}

static void print(struct invocation *call, struct report *report, bool has_names) {
    const struct recommend_options *options = call->options;
    if (call->output == OUTPUT_PATCH)
        recommend_print_patches(report, has_names, !options->no_namespace);
    else if (output_is_document(call->output) || call->output == OUTPUT_NAME)
        recommend_print_report(call, report);
    else
        recommend_print_changes(call, report);
    recommend_print_remarks(report);
    text_list warnings = rollouts_check_quotas(report, call->output != OUTPUT_PATCH);
    VEC_EACH (warning, &warnings) log_warning("%s", *warning);
}

bool recommend_conclude(struct invocation *call, struct report *report, double threshold, bool has_names,
                        struct error *err) {
    const struct recommend_options *options = call->options;
    print(call, report, has_names);
    if (options->undo) return conclude_undo(call, report, has_names, err);
    bool has_usage = !report->workloads.len;
    VEC_EACH (workload, &report->workloads) has_usage |= (*workload)->usage.source != NULL;
    if (!has_usage)
        return error_set(err, ERROR_FAILED,
                         "there is no usage to go by; check that the pods run, or give --prometheus or -f");
    size_t changed = recommend_count_changed(report);
    if (options->check && !recommend_check_judged(call, report, err)) {
        if (!changed) return false;
        log_warning("%s", err->message);
    }
    if (!changed) log_info("Nothing to change.");
    if (changed && options->check) {
        log_info("%zu workload%s off by more than %g%%.", changed, changed == 1 ? " is" : "s are", threshold * 100);
        call->status = EXIT_FOUND;
    }
    return !options->apply || recommend_apply(call, report, err);
}
