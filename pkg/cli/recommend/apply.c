#include "cli/recommend/apply.h"

#include <stdio.h>

#include "base/log.h"
#include "cli/targets.h"
#include "vertical/change/proposal.h"

/* The API server lets nobody change a Job's template. */
static bool is_writable(const struct workload_report *workload) {
    return proposal_changes(workload) && !text_equal(workload->usage.kind, "Job");
}

static size_t warn_before_writing(struct arena *arena, const struct report *report) {
    size_t count = 0;
    VEC_EACH (each, &report->workloads) {
        const struct workload_report *workload = *each;
        if (!proposal_changes(workload)) continue;
        const char *name = recommend_workload_name(arena, workload);
        count += is_writable(workload);
        if (!is_writable(workload))
            log_warning("%s is left alone, since a Job cannot be changed; -o patch gives the change for its manifest",
                        name);
        else if (workload->proposal->manager)
            log_warning(
                "%s is managed by %s, which may set its resources back; change them at their source, with -o patch",
                name, workload->proposal->manager);
        if (workload->usage.vpa && !text_equal(workload->usage.vpa->update_mode, "Off"))
            log_warning("%s has a VPA in the mode %s, which sizes its pods too", name,
                        workload->usage.vpa->update_mode);
    }
    return count;
}

static bool ask(size_t count) {
    char answer[16] = "";
    fprintf(stderr, "Change %zu workload%s? Their pods will be replaced. [y/N] ", count, plural((int64_t)count));
    struct str word = str_trim(str_of(fgets(answer, sizeof answer, stdin)));
    return str_is_nocase(word, "y") || str_is_nocase(word, "yes");
}

static void report_written(struct invocation *call, const struct workload_report *workload) {
    const char *line =
        arena_printf(&call->arena, "%s %s%s",
                     target_full_name(&call->arena, workload->usage.workload->resource->api_version,
                                      workload->usage.kind, workload->usage.name),
                     workload->proposal->undo_note ? "patched" : "restored", invocation_dry_run_note(call));
    if (output_is_for_people(call->output))
        output_printf("%s\n", line);
    else
        log_info("%s", line);
}

bool recommend_apply(struct invocation *call, const struct report *report, bool confirmed, struct error *err) {
    size_t count = warn_before_writing(&call->arena, report);
    if (count && !confirmed && !ask(count)) return error_set(err, ERROR_FAILED, "cancelled; nothing was changed");
    /* All is written before any is reported, so that a closed pipe cannot cut the work short. */
    VEC(const struct workload_report *) written = {0};
    VEC_EACH (workload, &report->workloads) {
        if (!is_writable(*workload)) continue;
        if (proposal_write(report->query.kube, *workload, err)) {
            *VEC_PUSH(&call->arena, &written) = *workload;
            continue;
        }
        log_error("%s: %s", recommend_workload_name(&call->arena, *workload), err->message);
        call->status = EXIT_FAILED;
    }
    VEC_EACH (workload, &written) report_written(call, *workload);
    return true;
}
