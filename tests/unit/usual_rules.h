/* Knative's defaults, for a target of 10 that is used in full. */
#pragma once
#include "model/replicas/rules.h"

static const struct load_rules usual = {.target = 10,
                                        .utilization_percent = 100,
                                        .stable_window = 60 * TIME_SECOND,
                                        .panic_window_percent = 10,
                                        .panic_threshold_percent = 200,
                                        .max_up_rate = 1000,
                                        .max_down_rate = 2,
                                        .activation_scale = 1,
                                        .grace_period = 30 * TIME_SECOND,
                                        .progress_deadline = 10 * TIME_MINUTE};
