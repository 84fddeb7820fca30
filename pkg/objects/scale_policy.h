/* The compact record of a ScalePolicy. Absent text is "", and an absent bound is -1. */
#pragma once
#include "objects/scale_policy_status.h"
#include "objects/workload.h"

struct cache_source;
extern const struct kube_resource kube_scale_policies;

/* Where a load is read, and how much of it one pod can carry. */
struct load_spec {
    double target;
    const char *query;
    struct scrape_spec {
        const char *port, *path, *metric;
        bool rate;
    } scrape;
    /* For the pods' own CPU or memory, which has no target: "70%" or a quantity. Otherwise "". */
    const char *goal;
    enum resource resource; /* Means nothing without a goal. */
};

enum { POLICY_MAX_LOADS = 10 };

/* Bounds that expire. They are kept out of the spec, which a deploy tool would put back. */
#define POLICY_OVERRIDE_ANNOTATION "kubectl-autoscale.dev/override"
/* The uid and the manifest of the ScaledObject that the policy took over. The HPA of that one is no rival. */
#define POLICY_ADOPTED_UID_ANNOTATION "kubectl-autoscale.dev/adopted-uid"
#define POLICY_ADOPTED_FROM_ANNOTATION "kubectl-autoscale.dev/adopted-from"

struct scale_policy {
    struct record meta;
    struct target_ref target;
    int64_t min, max;
    bool paused;
    text_list schedules;
    const char *override, *adopted_uid; /* the annotations */

    const char *resources[RESOURCE_COUNT]; /* "70%" or a quantity */
    const char *behavior;                  /* JSON */

    bool has_load;
    struct load_spec load;
    /* Of a policy with spec.load: that one, those of spec.load.additional, then CPU and memory. */
    VEC(struct load_spec) loads;
    int64_t fallback;
    const char *wake_service;
    bool wake_bypasses_network_policy;
    struct labels tuning; /* the other fields of spec.load, which override settings */

    struct policy_status status;
};
/* NULL is every namespace. */
struct cache_source scale_policy_source(const char *namespace);

static inline bool policy_names_a_resource(const struct scale_policy *policy) {
    return !text_empty(policy->resources[RESOURCE_CPU]) || !text_empty(policy->resources[RESOURCE_MEMORY]);
}

/* One of the two is set, and the other is 0. */
struct resource_goal {
    int64_t percent, amount;
};
bool resource_goal_parse(enum resource resource, const char *text, struct resource_goal *goal, struct error *err);
/* Zero for a resource that a valid policy does not scale on. */
struct resource_goal policy_resource_goal(const struct scale_policy *policy, enum resource resource);

/* Whether it has a schedule, or an override, which may have expired. */
static inline bool policy_is_timed(const struct scale_policy *policy) {
    return policy->schedules.len || !text_empty(policy->override);
}

/* Whether two records of one policy ask for the same. Annotations do not count toward the generation. */
static inline bool policy_asks_the_same(const struct scale_policy *a, const struct scale_policy *b) {
    return a->meta.generation == b->meta.generation && text_equal(a->override, b->override) &&
           text_equal(a->adopted_uid, b->adopted_uid);
}

enum policy_mode { POLICY_MODE_FIXED, POLICY_MODE_RESOURCES, POLICY_MODE_LOAD };
enum policy_mode policy_mode(const struct scale_policy *policy);
const char *policy_mode_name(enum policy_mode mode);
/* The version of the target's group does not matter. */
bool policy_targets(const struct scale_policy *policy, const struct target_ref *target);

/* A new spec starts the count afresh. */
static inline struct restores policy_restores(const struct scale_policy *policy) {
    bool is_current = policy->status.observed_generation == policy->meta.generation;
    return is_current ? policy->status.restores : (struct restores){0};
}
