/* The ScalePolicy resource: its compact record, and what its spec means under the settings in force. */
#pragma once
#include "engine/workloads.h"
#include "horizontal/policy_status.h"
#include "settings/settings.h"

extern const struct kube_resource kube_scale_policies;

/* The settings that spec.load may override, each under a field of its own. */
struct tunable {
    const char *field;
    enum setting_id setting;
    size_t at; /* in struct load_rules */
};
enum { TUNABLE_COUNT = 11, DEFAULT_CPU_PERCENT = 50 };
extern const struct tunable tunables[TUNABLE_COUNT];

/* Absent text is "", and an absent count is -1. */
struct policy {
    struct record meta;
    struct target_ref target;
    int64_t min, max;
    bool paused;

    const char *resources[RESOURCE_COUNT]; /* "70%" or a quantity */
    const char *behavior;                  /* JSON */

    bool has_load;
    double load_target;
    int64_t fallback;
    const char *query, *wake_service;
    struct scrape_spec {
        const char *port, *path, *metric;
        bool rate;
    } scrape;
    const char *tuning[TUNABLE_COUNT];

    struct policy_status status;
};
struct cache_source policy_source(const char *namespace);

enum policy_mode { MODE_FIXED, MODE_RESOURCES, MODE_LOAD };
enum policy_mode policy_mode(const struct policy *policy);
const char *policy_mode_name(enum policy_mode mode);
/* "2 to 10 replicas on cpu 70%" */
const char *policy_text(struct arena *arena, const struct policy *policy);
static inline bool policy_scrapes(const struct policy *policy) { return !text_empty(policy->scrape.port); }
/* The version of the target's group does not matter. */
bool policy_targets(const struct policy *policy, const struct target_ref *target);

/* The rules that the settings give by themselves, with no target and no bounds. */
struct load_rules rules_of_settings(const struct settings *settings);
/* Validates the spec, and fills in the bounds for any mode and the rest for a load policy. Fails with ERROR_INVALID, or
 * with ERROR_FORBIDDEN if the namespace may not do what the policy asks. */
bool policy_resolve(const struct policy *policy, const struct settings *settings, struct load_rules *rules,
                    struct error *err);

/* One of the two is set, and the other is 0. */
struct resource_goal {
    int64_t percent, amount;
};
bool resource_goal_parse(enum resource resource, const char *text, struct resource_goal *goal, struct error *err);
/* An amount of so many cores without a unit, or of so few bytes, is a percentage or a unit mistyped. */
enum { UNLIKELY_MILLICORES = 10 * MILLICORES, LEAST_LIKELY_BYTES = MIB };
/* As a policy's spec has it, in a spelling that the CRD accepts. */
struct short_text resource_goal_text(enum resource resource, const struct resource_goal *goal);
/* Zero for a resource that a valid policy does not scale on. */
struct resource_goal policy_resource_goal(const struct policy *policy, enum resource resource);

/* A new spec starts the count afresh. */
static inline struct restores policy_restores(const struct policy *policy) {
    return policy->status.observed_generation == policy->meta.generation ? policy->status.restores
                                                                         : (struct restores){0};
}
