/* PromQL's label matchers as a user writes them: cluster="prod",region=~"eu-.*". */
#pragma once
#include "base/arena.h"
#include "base/error.h"

struct promql_matcher {
    const char *label, *relation, *value;
};
typedef VEC(struct promql_matcher) label_matchers;

enum { LABEL_MATCHERS_MAX_BYTES = 500 };

/* The braces may be left out, and so may the quotes of a plain word, which a shell often removes. */
bool label_matchers_parse(struct arena *arena, const char *text, label_matchers *matchers, struct error *err);
/* For a setting's .check. */
bool check_label_matchers(const char *text, struct error *err);
