#include "cli/recommend/apply.h"

#include <stdio.h>

#include "base/log.h"
#include "cli/recommend/options.h"
#include "cli/recommend/resized_pods.h"
#include "cli/recommend/stages.h"
#include "vertical/change/proposal.h"

/* Warns of what the user should know first. Returns whether the proposal is to be written. */
static bool admit(struct invocation *call, const struct workload_report *workload) {
    const struct recommend_options *options = call->options;
    const struct proposal *proposal = workload->proposal;
    const char *name = recommend_workload_name(&call->arena, workload);
    if (workload->usage.workload->resource == &kube_jobs) {
        log_warning("%s is left alone, since a Job cannot be changed; -o patch gives the change for its manifest",
                    name);
        return false;
    }
    if (proposal->outage && !options->force) {
        log_error("%s is left alone, since the change means an outage: %s; add --force at a time when it may be down",
                  name, proposal->outage);
        call->status = EXIT_FAILED;
        return false;
    }
    if (proposal->outage) log_warning("%s will be down for a while: %s", name, proposal->outage);
    if (proposal->manager)
        log_warning("%s is managed by %s, which may set its resources back; change them at their source, with "
                    "--manifests PATH --write, or --chart DIR --values FILE --write for a Helm chart",
                    name, proposal->manager);
    if (workload->usage.vpa && !text_equal(workload->usage.vpa->update_mode, "Off"))
        log_warning("%s has a VPA in the mode %s, which sizes its pods too", name, workload->usage.vpa->update_mode);
    return true;
}

static bool ask(size_t workloads, size_t pods) {
    char answer[16] = "";
    if (pods)
        fprintf(stderr, "Resize %zu running pod%s%s", pods, plural((int64_t)pods), workloads ? ", and " : "? [y/N] ");
    if (workloads)
        fprintf(stderr, "%s %zu workload%s? Their pods will be replaced. [y/N] ", pods ? "change" : "Change", workloads,
                plural((int64_t)workloads));
    struct str word = str_trim(str_of(fgets(answer, sizeof answer, stdin)));
    return str_is_nocase(word, "y") || str_is_nocase(word, "yes");
}

bool recommend_apply(struct invocation *call, struct report *report, struct error *err) {
    const struct recommend_options *options = call->options;
    workload_reports chosen = {0};
    VEC_EACH (workload, &report->workloads)
        if (proposal_changes(*workload) && admit(call, *workload)) *VEC_PUSH(&call->arena, &chosen) = *workload;
    resized_pods resized = options->undo ? resized_pods_find(&call->arena, report) : (resized_pods){0};
    if ((chosen.len || resized.len) && !options->yes && !call->dry_run && !ask(chosen.len, resized.len))
        return error_set(err, ERROR_FAILED, "cancelled; nothing was changed");
    resized_pods_restore(call, &resized);
    recommend_roll_out(call, report, &chosen);
    return true;
}
