#include "cli/commands.h"

#include "base/log.h"
#include "controller/controller.h"

struct run_options {
    bool once, read_only;
};

static const struct flag flags[] = {
    {.name = "once",
     .type = FLAG_BOOL,
     .at = offsetof(struct run_options, once),
     .help = "do one pass of every engine, save state and exit"},
    {.name = "read-only",
     .type = FLAG_BOOL,
     .at = offsetof(struct run_options, read_only),
     .help = "a dry run that publishes its state, so that `status` shows what it would do"},
    {0},
};

static bool run(struct invocation *call, struct error *err) {
    const struct run_options *own = call->options;
    if (own->read_only && (call->dry_run || own->once))
        return error_set(err, ERROR_USAGE, "--read-only is a lasting dry run; leave out --dry-run and --once");
    if (own->read_only) call->dry_run = DRY_RUN_CLIENT;
    struct controller_options options = {.version = VERSION,
                                         .namespace = call->shared.kube.namespace,
                                         .configmap = call->shared.configmap,
                                         .configmap_given = invocation_has(call, "configmap"),
                                         .flags = &call->setting_flags,
                                         .once = own->once,
                                         .verbose = log_enabled(LOG_DEBUG),
                                         .dry_run = call->dry_run};
    if (text_equal(call->settings->log_format, "json")) log_configure(LOG_JSON, options.verbose ? LOG_DEBUG : LOG_INFO);
    /* Beside the API server bytes are cheap, and inflating them costs a controller more than it saves. */
    call->shared.kube.disable_compression |= !invocation_has(call, "disable-compression");
    struct kube *kube = invocation_kube(call, err);
    struct kube *writer = kube && own->read_only ? kube_open(&call->shared.kube, err) : NULL;
    if (!kube || (own->read_only && !writer)) return false;
    options.home_kube = call->dry_run ? writer : kube;
    bool ok = controller_run(kube, &options, err);
    if (writer) kube_close(writer);
    return ok;
}

const struct command run_command = {
    .name = "run",
    .summary = "Run the controller",
    .usage = "run [--once] [--dry-run | --read-only] [--SETTING=VALUE...]",
    .about = "Run the controller: recommend requests for VerticalPodAutoscalers, serve ScalePolicies and, if\n"
             "those engines are on, resize pods and scale node groups. It works in every namespace unless -n\n"
             "names one. Each setting below is a flag here and a key of the ConfigMap, which wins and is\n"
             "reloaded live.",
    .examples = "# See what it would write; this needs only read access\n"
                "$0 run --once --dry-run\n\n"
                "# Stand in for the VPA recommender, with its own arguments\n"
                "$0 run --engines=vertical --recommendation-margin-fraction=0.2\n\n"
                "# As one of several replicas, with every engine on\n"
                "$0 run --leader-elect --engines=vertical,horizontal,resize,nodes\n",
    .flags = flags,
    .options_size = sizeof(struct run_options),
    .takes = TAKES_CONNECTION | TAKES_DRY_RUN | TAKES_CONFIGMAP,
    .settings = EVERY_SETTING,
    .run = run,
};
