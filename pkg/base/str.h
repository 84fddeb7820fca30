/* Borrowed slices of text. A slice need not end in NUL. */
#pragma once
#include <string.h>

#include "base/common.h"

struct str {
    const char *ptr;
    size_t len;
};

/* printf("%.*s", STR_ARG(slice)) */
#define STR_ARG(s) (int)(s).len, (s).ptr

static inline struct str str_of(const char *text) { return (struct str){text ? text : "", text ? strlen(text) : 0}; }
static inline bool str_equal(struct str a, struct str b) {
    return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}
static inline bool str_is(struct str s, const char *text) { return str_equal(s, str_of(text)); }
bool str_equal_nocase(struct str a, struct str b);
static inline bool str_is_nocase(struct str s, const char *text) { return str_equal_nocase(s, str_of(text)); }
struct str str_trim(struct str s);
/* Some editors begin a UTF-8 file with this. */
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
/* Each removes the affix from *s and returns true, if it is there. */
bool str_strip_prefix(struct str *s, const char *prefix);
bool str_strip_suffix(struct str *s, const char *suffix);
/* Splits at the first separator. Without one, *before is all of s, *after is empty and the result is false. */
bool str_cut(struct str s, char separator, struct str *before, struct str *after);
/* Takes the next field off *rest, empty fields too: while (str_next(&rest, ',', &field)). */
bool str_next(struct str *rest, char separator, struct str *field);
#define DIGITS "0123456789"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define LETTERS LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DNS_LABEL_CHARACTERS LOWER_CASE DIGITS "-"
/* Takes the longest run of these characters off the front of *rest. */
struct str str_take_all_of(struct str *rest, const char *characters);
/* True for an empty slice too. */
bool str_consists_of(struct str s, const char *characters);

/* The whole slice must be one decimal number; infinities and NaN are refused. */
bool str_to_int(struct str s, int64_t *value);
bool str_to_double(struct str s, double *value);
/* Fast, for up to 18 digits with no sign or exponent. It is exact up to 15, and then errs only in the last bits. */
bool text_to_plain_decimal(const char *text, double *value);
/* true, t, 1, yes or on, and their opposites, in any letter case. */
bool str_to_bool(struct str s, bool *value);

/* NUL-terminated text. NULL reads as "". */
static inline bool text_empty(const char *text) { return !text || !*text; }
static inline bool text_equal(const char *a, const char *b) { return strcmp(a ? a : "", b ? b : "") == 0; }
static inline const char *text_or(const char *text, const char *fallback) { return text_empty(text) ? fallback : text; }
bool text_starts(const char *text, const char *prefix);
/* Whether a comma-separated list holds the item. */
bool list_contains(const char *list, const char *item);
static inline const char *plural(int64_t count) { return count == 1 ? "" : "s"; }

/* Finds the likely meaning of a mistyped word: offer every candidate, then read .best (NULL if none is close). */
struct suggestion {
    struct str typed;
    const char *best;
    size_t distance;
};
void suggestion_offer(struct suggestion *suggestion, const char *candidate);
