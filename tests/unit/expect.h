/* cmocka, with assertions on text that show both sides. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"
#include "base/str.h"

#define TEST(name) static void name(UNUSED void **state)

static inline void expect_at(bool holds, struct str actual, const char *relation, const char *wanted, const char *file,
                             int line) {
    if (holds) return;
    print_error("\"%.*s\" %s \"%s\"\n", STR_ARG(actual), relation, wanted);
    _fail(file, line);
}
static inline void expect_part_at(const char *text, const char *part, bool present, const char *file, int line) {
    expect_at((strstr(text_or(text, ""), part) != NULL) == present, str_of(text), present ? "lacks" : "contains", part,
              file, line);
}
static inline void expect_str_at(struct str actual, const char *wanted, const char *file, int line) {
    expect_at(str_is(actual, wanted), actual, "is not", wanted, file, line);
}

#define expect_contains(text, part) expect_part_at(text, part, true, __FILE__, __LINE__)
#define expect_lacks(text, part) expect_part_at(text, part, false, __FILE__, __LINE__)
#define expect_str(slice, text) expect_str_at(slice, text, __FILE__, __LINE__)
/* For a row of a table, named by `row`. */
#define expect_row(row, holds) expect_at(holds, str_of(row), "fails", #holds, __FILE__, __LINE__)
