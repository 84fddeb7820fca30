/* Writes proposals a few at a time, follows their rollouts, and takes back the first that fails. */
#pragma once
#include "cli/recommend/phrases.h"

typedef VEC(const struct workload_report *) workload_reports;
/* Rollouts that an earlier run left under way count too. Failures are reported, and set the exit status. */
void recommend_roll_out(struct invocation *call, const struct report *report, const workload_reports *chosen);
