/* What a ScalePolicy's spec means under the settings in force. */
#pragma once
#include "model/replicas/timetable.h"
#include "objects/scale_policy.h"
#include "settings/settings.h"

/* The settings that spec.load may override, each under a field of its own. */
struct policy_tunable {
    const char *field;
    enum setting_id setting;
    size_t at; /* in struct load_rules */
};
enum { POLICY_TUNABLE_COUNT = 11 };
extern const struct policy_tunable policy_tunables[POLICY_TUNABLE_COUNT];

/* "2 to 10 replicas on cpu 70%" */
const char *policy_text(struct arena *arena, const struct scale_policy *policy);

/* The rules that the settings give by themselves, with no target and no bounds. */
struct load_rules rules_of_settings(const struct settings *settings);
/* Validates the spec, and fills in the bounds for any mode and the rest for a load policy. Fails with ERROR_INVALID, or
 * with ERROR_FORBIDDEN if the namespace may not do what the policy asks. */
bool policy_resolve(const struct scale_policy *policy, const struct settings *settings, struct load_rules *rules,
                    struct error *err);

/* The policy's bounds at any time. It fails with ERROR_INVALID for a schedule or an override that cannot be read, and
 * then holds all the others. The policy must outlive it. */
bool policy_timetable(const struct scale_policy *policy, const struct settings *settings, struct timetable *timetable,
                      struct error *err);

/* This many cores or more, or fewer bytes than this, most likely lack a percent sign or a unit. */
enum { UNLIKELY_MILLICORES = 10 * MILLICORES, LEAST_LIKELY_BYTES = MIB };
/* As a policy's spec has it, in a spelling that the CRD accepts. */
struct short_text resource_goal_text(enum resource resource, const struct resource_goal *goal);
