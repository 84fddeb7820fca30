/* Where usage comes from. Each source fills in the subjects that have no source yet. */
#pragma once
#include "vertical/recommend/study.h"

struct source_choice {
    enum source only;       /* SOURCE_NONE takes the best that there is for each workload */
    const char *prometheus; /* its address; if NULL, one is looked for in the cluster */
    int64_t sample;         /* how long to watch the metrics API */
};
bool study_read_usage(struct study *study, const struct source_choice *choice, struct error *err);

bool study_read_prometheus(struct study *study, const char *address, struct error *err);
/* The same for an address that is a guess: it fails, and keeps nothing, unless containers' usage is there. */
bool study_try_prometheus(struct study *study, const char *address, struct error *err);
/* Tries the Services that look like a Prometheus. It is ERROR_NOT_FOUND if there is none. */
bool study_find_prometheus(struct study *study, struct error *err);
bool study_read_checkpoints(struct study *study, struct error *err);
bool study_read_metrics(struct study *study, int64_t duration, struct error *err);

/* The rows of a usage.csv. With a cluster they go to the study's subjects; without, they make the subjects. */
struct usage_file {
    const char *path;
    const char *namespace; /* for rows that name none */
    /* Without a cluster: whether a workload is wanted. Its kind may be "". */
    bool (*wants)(void *context, const char *namespace, const char *kind, const char *name);
    void *context;
};
/* The kind that a type such as "deploy" or "deployments.apps" stands for, with no cluster to ask; or NULL. */
const char *usage_file_kind(struct str type);
bool study_read_csv(struct study *study, const struct usage_file *file, struct error *err);
