/* The part of `recommend WORKLOAD -o wide` that shows why. */
#pragma once
#include "cli/recommend/phrases.h"

/* Appends charts and the reasons for each of a workload's figures. */
void recommend_explain(const struct report *report, const struct workload_report *workload, struct buf *out);
