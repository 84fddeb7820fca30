/* What `recommend` learns about the chosen workloads: their present requests, their usage, and the advice. */
#pragma once
#include "engine/constraint_reader.h"
#include "engine/owners.h"
#include "usage/sources.h"

struct container_report {
    const char *name;
    const struct container *spec;     /* The template's, else a live pod's; NULL without a cluster. */
    bool in_template, is_injected;    /* Neither holds for a kind whose template we cannot read. */
    bool pods_differ;                 /* Some pod requests otherwise: it was resized, or a rollout is under way. */
    int64_t requests[RESOURCE_COUNT]; /* At present. */
    struct advice advice;
    bool held_by_hpa[RESOURCE_COUNT];
    /* From the workload's proposal; zero without one. */
    int64_t growth[RESOURCE_COUNT]; /* Of the request; negative if it shrinks. */
    enum bound bounds[RESOURCE_COUNT];
};

struct workload_report {
    struct workload_usage usage; /* First, so that a source's pointer to it leads here. */
    struct workload_history history;
    const char *manifest; /* See manifest.h; only if the report keeps them. */
    VEC(struct container_report) containers;
    double mean_pods; /* Its replicas or, for a CronJob, the pods that it runs on average. Set with the advice. */
    int64_t reading_interval; /* Of a CronJob's single readings, if they are over a minute apart; else 0. */
    text_list remarks;
    struct workload_report *namesake; /* An earlier one of another kind, or NULL. */
    struct proposal *proposal;        /* See vertical/change/proposal.h. */
};

static inline bool bound_holds_back(enum bound bound) { return bound != BOUND_NONE && bound != BOUND_THRESHOLD; }

/* Set the query's kube, settings, time and choices, and call report_open. */
struct report {
    struct usage_query query; /* Its warnings are the report's. */
    bool keeps_manifests;
    bool outlines_containers;         /* In those; see manifest.h. Such a report cannot be applied. */
    struct pod_decoders *pod_details; /* May be NULL. */
    VEC(struct workload_report *) workloads;
    const char *origins[USAGE_SOURCE_COUNT];

    struct arena arena;
    struct map by_name;
    struct constraint_reader cluster; /* Its caches and workloads serve the whole report. */
    struct cache *pods, *vpas;
    struct snapshot vpa_snapshot;
    struct owners *owners;
};
void report_open(struct report *report);
void report_close(struct report *report);

/* NULL if there is none. With REPORT_ANY_KIND it gives the last of that name, which leads to its namesakes. */
#define REPORT_ANY_KIND "*"
struct workload_report *report_find(const struct report *report, const char *namespace, const char *kind,
                                    const char *name);
struct workload_report *report_add(struct report *report, const char *namespace, const char *kind, const char *name);
struct container_report *report_find_container(const struct workload_report *workload, const char *name);
/* It may move the workload's other containers. */
struct container_report *report_add_container(struct report *report, struct workload_report *workload,
                                              const char *name);

/* Reads one source or, for NULL, the best that the cluster has for each workload. Then it works out the advice. */
bool report_advise(struct report *report, const struct usage_source *only, struct error *err);

/* How many pods it is meant to have, or else has now. */
int64_t report_replicas(const struct workload_report *workload);
/* The change that the proposal makes in what all the workload's pods request. Unset requests count as zero. */
struct request_totals {
    int64_t freed[RESOURCE_COUNT], added[RESOURCE_COUNT];
    int64_t held[RESOURCE_COUNT]; /* What the targets would free besides, but for the rules. */
};
void report_add_totals(const struct workload_report *workload, struct request_totals *totals);
/* By "name", "cpu" or "memory" (most to free first) or "history" (shortest first). */
void report_sort(struct report *report, const char *order);
