/* The recommendations, in the invocation's format. */
#pragma once
#include "cli/recommend/phrases.h"

void recommend_print_report(const struct invocation *call, const struct report *report);
