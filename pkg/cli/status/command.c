#include "cli/commands.h"

#include "cli/status/nodes.h"
#include "cli/status/status.h"
#include "cli/targets.h"

struct status_options {
    bool watch, check;
};

static const struct flag flags[] = {
    {.name = "watch",
     .letter = 'w',
     .type = FLAG_BOOL,
     .at = offsetof(struct status_options, watch),
     .help = "print again whenever something changes"},
    {.name = "check",
     .type = FLAG_BOOL,
     .at = offsetof(struct status_options, check),
     .help = "exit with 3 if something needs attention"},
    {0},
};

/* A mistyped name must not read as "nothing is wrong". */
static bool name_target(void *context, const struct kube_api *api, const struct json *object,
                        UNUSED struct error *err) {
    struct status_report *scope = context;
    scope->target_kind = api->resource.kind;
    scope->target_name = json_copy(&scope->call->arena, object, "metadata.name");
    scope->namespace = json_copy(&scope->call->arena, object, "metadata.namespace");
    /* Naming an autoscaler stands for its target. */
    const struct json *reference = json_at(object, "spec.targetRef");
    if (!reference) reference = json_at(object, "spec.scaleTargetRef");
    if (reference) {
        scope->target_kind = json_copy(&scope->call->arena, reference, "kind");
        scope->target_name = json_copy(&scope->call->arena, reference, "name");
    }
    return true;
}

static bool run(struct invocation *call, struct error *err) {
    const struct status_options *options = call->options;
    if (options->watch && options->check) return error_set(err, ERROR_USAGE, "give --watch or --check, not both");
    if (status_is_about_nodes(&call->arguments)) return status_nodes(call, options->watch, options->check, err);
    struct targets targets = {.selector = call->shared.selector, .all_namespaces = call->shared.all_namespaces};
    if (!targets_parse(&call->arena, &call->arguments, &targets, err)) return false;
    if (targets.given && (targets.list.len != 1 || !*targets.list.items[0].name))
        return error_set(err, ERROR_USAGE,
                         "status explains one workload, given as TYPE/NAME; with none it lists them all");

    struct status_report scope = {.call = call, .kube = invocation_kube(call, err)};
    if (!scope.kube) return false;
    scope.namespace = invocation_namespace(call);
    if (targets.given && !targets_visit(scope.kube, &targets, "", name_target, &scope, err)) return false;
    bool needs_attention;
    if (!status_show(&scope, options->watch, &needs_attention, err)) return false;
    if (options->check && needs_attention) call->status = EXIT_FOUND;
    return true;
}

const struct command status_command = {
    .name = "status",
    .summary = "Show what each autoscaler decides, why, and what is wrong",
    .usage = "status [WORKLOAD | nodes [NAME]] [--watch] [--check]",
    .about = "Show the controller's state, then every VPA, HPA and ScalePolicy in scope, whoever made it, with\n"
             "what it decides now and what is wrong. For one workload it explains each decision.",
    .examples = "# Everything in the cluster\n"
                "$0 status -A\n\n"
                "# Why this Deployment has the replicas and requests that it has\n"
                "$0 status deploy/web\n\n"
                "# Why each node stays, and why each pending pod does or does not get a new one\n"
                "$0 status nodes\n\n"
                "# In a pipeline: exit with 3 if something needs attention\n"
                "$0 status -A --check\n",
    .flags = flags,
    .options_size = sizeof(struct status_options),
    .takes = TAKES_CONNECTION | TAKES_SELECTION | TAKES_CONFIGMAP,
    .settings = FOR_STATUS,
    .outputs = "wide,json,yaml,name,csv",
    .takes_arguments = true,
    .complete = COMPLETE_WORKLOADS,
    .words = "nodes",
    .run = run,
};
