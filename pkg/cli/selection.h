/* The choice of workloads and of a source of usage, which `recommend` and `plan` share, and the report that it gives.
 */
#pragma once
#include "cli/command.h"
#include "cli/targets.h"
#include "vertical/report/report.h"

struct source_options {
    const char *prometheus, *file, *source;
    int64_t sample;
};

/* Rows for a command's flags. `base` is the offset of a struct source_options in its options. */
// clang-format off
#define SOURCE_FLAGS(base)                                                                                             \
    {"prometheus", .type = FLAG_TEXT, .at = (base) + offsetof(struct source_options, prometheus),                      \
     .value_name = "URL|NS/SERVICE:PORT",                                                                              \
     .help = "read history here, instead of looking for a Prometheus in the cluster"},                                 \
    {"filename", 'f', FLAG_TEXT, (base) + offsetof(struct source_options, file), "usage.csv",                          \
     .help = "read usage from a file, or from standard input with -", .complete = COMPLETE_FILES},                     \
    {"source", .type = FLAG_TEXT, .at = (base) + offsetof(struct source_options, source), .value_name = "NAME",        \
     .fallback = "best", .choices = "best,prometheus,checkpoints,metrics-api",                                         \
     .help = "use this source of usage alone"},                                                                        \
    {"sample", .type = FLAG_DURATION, .at = (base) + offsetof(struct source_options, sample),                          \
     .value_name = "DURATION", .help = "where there is no history, watch the metrics API this long"}
// clang-format on

/* Set the first two, and call the functions below in their order. Close the report with report_close. */
struct selection {
    struct invocation *call;
    const struct source_options *options;

    struct targets targets;
    bool has_names;                    /* Workloads were named one by one. */
    const struct usage_source *source; /* NULL takes the best for each workload. */
    const char *prometheus;            /* The address that was given, or NULL. */
    struct report report;
};

/* Reads the arguments, and checks the flags against one another. Fails with ERROR_USAGE. */
bool selection_parse(struct selection *selection, struct error *err);
/* With the cluster, the controller's settings replace the call's, and the report keeps manifests. */
bool selection_open(struct selection *selection, bool with_cluster, struct error *err);
/* Adds the cluster's chosen workloads and, if `with_pods`, their pods, VPAs and HPAs. */
bool selection_read_cluster(struct selection *selection, bool with_pods, struct error *err);
/* Reads usage and works out the advice. It leaves the workloads in the order of their names. */
bool selection_advise(struct selection *selection, struct error *err);

/* Whether the arguments and -n choose a workload that a file tells of. Its kind may be "". */
bool selection_wants(const struct selection *selection, const char *namespace, const char *kind, const char *name);
/* For what a file gives no namespace: that of -n or of the context, else "default". */
const char *selection_default_namespace(const struct selection *selection);
