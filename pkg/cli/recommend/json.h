/* The items of `recommend -o json`. */
#pragma once
#include "cli/recommend/phrases.h"

void recommend_write_item(const struct report *report, const struct workload_report *workload, struct buf *out);
