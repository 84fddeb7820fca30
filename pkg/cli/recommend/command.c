#include "cli/recommend/run.h"

#include "cli/commands.h"

#define AT(field) offsetof(struct recommend_options, field)

static const struct flag flags[] = {
    SOURCE_FLAGS(AT(sources)),
    {"sort-by", .type = FLAG_TEXT, .at = AT(order), .value_name = "KEY", .fallback = "name",
     .choices = "name,cpu,memory,history",
     .help = "cpu and memory put the most to free first, and history the shortest"},
    {"manifests", .type = FLAG_TEXTS, .at = AT(manifests), .value_name = "PATH", .complete = COMPLETE_FILES,
     .help = "take the present values from a file, a folder, an overlay, or standard input with -"},
    {"chart", .type = FLAG_TEXT, .at = AT(chart), .value_name = "DIR", .complete = COMPLETE_FILES,
     .help = "take them from this Helm chart, rendered by helm"},
    {"values", .type = FLAG_TEXTS, .at = AT(values), .value_name = "FILE", .complete = COMPLETE_FILES,
     .help = "the chart's values, in order; changes go to the last"},
    {"release", .type = FLAG_TEXT, .at = AT(release), .value_name = "NAME",
     .help = "the chart's release, if it is not named as the chart is"},
    {"write", .type = FLAG_BOOL, .at = AT(write), .help = "edit the manifests or the values in place"},
    {"apply", .type = FLAG_BOOL, .at = AT(apply), .help = "show the change, ask, and patch the pod templates"},
    {"undo", .type = FLAG_BOOL, .at = AT(undo), .help = "restore the values from before the last --apply"},
    {"yes", 'y', FLAG_BOOL, AT(yes), .help = "do not ask"},
    {"parallel", .type = FLAG_INT, .at = AT(parallel), .value_name = "N", .fallback = "5",
     .help = "roll out at most this many workloads at a time"},
    {"wait", .type = FLAG_BOOL, .at = AT(wait), .help = "wait for the last rollouts too, as on a terminal"},
    {"timeout", .type = FLAG_DURATION, .at = AT(timeout), .value_name = "DURATION", .fallback = "10m",
     .help = "stop when a rollout has made no progress for this long"},
    {"check", .type = FLAG_BOOL, .at = AT(check), .help = "exit with 3 if a request is off by more than the tolerance"},
    {"tolerance", .type = FLAG_TEXT, .at = AT(tolerance), .value_name = "PERCENT", .fallback = "20%",
     .help = "for --check, as a share of the present request"},
    {"force", .type = FLAG_BOOL, .at = AT(force),
     .help = "shrink on thin history, and accept an outage; with --undo, overwrite later changes"},
    {"requests-only", .type = FLAG_BOOL, .at = AT(requests_only),
     .help = "leave limits as they are, and stay within them"},
    {"no-namespace", .type = FLAG_BOOL, .at = AT(no_namespace),
     .help = "leave the namespace out of -o patch, for manifests that have none"},
    {0},
};

const struct command recommend_command = {
    .name = "recommend",
    .summary = "Tell what workloads should request, from their usage",
    .usage = "recommend [WORKLOAD...] [--prometheus URL|NS/SERVICE:PORT] [--strategy NAME]\n"
             "recommend -f usage.csv\n"
             "recommend [WORKLOAD...] -o patch | --apply [--parallel N] [--wait] | --undo | --check\n"
             "recommend --manifests PATH|- [--check | -o diff | -o markdown | --write]\n"
             "recommend --chart DIR --values FILE... [--release NAME] [--check | -o diff | -o markdown | --write]",
    .about = "Show each container's request beside the one that its usage calls for. Nothing need be installed\n"
             "in the cluster. Usage comes from Prometheus if there is one, else from VPA checkpoints, else\n"
             "from the metrics API.",
    .examples = "# Every workload in the cluster, with the most memory to free first\n"
                "$0 recommend -A --sort-by memory\n"
                "# Why: usage against request and target\n"
                "$0 recommend deploy/web -o wide\n"
                "# Edit the manifests or the overlay in git, or a chart's values\n"
                "$0 recommend --manifests overlays/prod --write\n"
                "$0 recommend --chart charts/web --values prod.yaml --write\n"
                "# Change the cluster, after asking\n"
                "$0 recommend deploy/web --apply",
    .flags = flags,
    .options_size = sizeof(struct recommend_options),
    .takes = TAKES_CONNECTION | TAKES_SELECTION | TAKES_DRY_RUN | TAKES_CONFIGMAP,
    .settings = FOR_RECOMMEND,
    .outputs = "wide,json,yaml,name,csv,patch,diff,markdown",
    .takes_arguments = true,
    .complete = COMPLETE_WORKLOADS,
    .run = recommend_run,
};
