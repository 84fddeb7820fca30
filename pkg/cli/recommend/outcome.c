#include "cli/recommend/outcome.h"

#include "base/log.h"
#include "cli/recommend/apply.h"
#include "cli/recommend/options.h"
#include "cli/recommend/proposals.h"
#include "cli/recommend/table.h"
#include "vertical/change/proposal.h"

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

bool recommend_conclude(struct invocation *call, struct report *report, double threshold, bool has_names,
                        struct error *err) {
    const struct recommend_options *options = call->options;
    size_t changed = recommend_count_changed(report);
    if (call->output == OUTPUT_PATCH)
        recommend_print_patches(report, !options->no_namespace);
    else if (output_is_document(call->output) || call->output == OUTPUT_NAME)
        recommend_print_report(call, report);
    else
        recommend_print_changes(call, report);
    recommend_print_remarks(report);
    bool has_usage = !report->workloads.len;
    VEC_EACH (workload, &report->workloads) has_usage |= (*workload)->usage.source != NULL;
    if (!has_usage && !options->undo)
        return error_set(err, ERROR_FAILED,
                         "there is no usage to go by; check that the pods run, or give --prometheus or -f");
    if (options->undo && report_not_undone(call, report, changed && has_names)) {
        call->status = EXIT_FAILED;
        if (!changed) return true;
    }
    if (!changed && options->undo && has_names)
        return error_set(err, ERROR_FAILED,
                         "there is nothing to undo; only the last --apply can be undone, and only once");
    if (!changed) log_info("Nothing to %s.", options->undo ? "undo" : "change");
    if (changed && options->check) {
        log_info("%zu workload%s off by more than %g%%.", changed, changed == 1 ? " is" : "s are", threshold * 100);
        call->status = EXIT_FOUND;
    }
    return !(options->apply || options->undo) || recommend_apply(call, report, options->yes || call->dry_run, err);
}
