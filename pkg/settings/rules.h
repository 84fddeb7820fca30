/* Checks that a range cannot express. */
#pragma once
#include "settings/freeze.h"
#include "settings/label_matchers.h"
#include "settings/node_groups.h"
#include "settings/settings.h"

/* Whether the settings agree with one another. */
bool settings_check_whole(const struct settings *settings, struct error *err);

/* For a setting's .check. */
bool check_advertise_address(const char *text, struct error *err);
bool check_feature_gates(const char *text, struct error *err);
bool check_stays_off(const char *text, struct error *err);
bool check_whole_seconds(const char *text, struct error *err);

/* Why we cannot honour this flag of an upstream autoscaler, or NULL if it is not one of those. */
const char *setting_unsupported_reason(const char *name);

/* Whether the setting feature-gates turns this gate on. */
bool feature_gate_is_on(const struct settings *settings, const char *gate);
