#include "base/str.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

bool str_equal_nocase(struct str a, struct str b) {
    if (a.len != b.len) return false;
    for (size_t i = 0; i < a.len; i++)
        if (tolower((unsigned char)a.ptr[i]) != tolower((unsigned char)b.ptr[i])) return false;
    return true;
}

static bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

struct str str_trim(struct str s) {
    while (s.len && is_blank(s.ptr[0])) s.ptr++, s.len--;
    while (s.len && is_blank(s.ptr[s.len - 1])) s.len--;
    return s;
}

bool str_strip_prefix(struct str *s, const char *prefix) {
    struct str affix = str_of(prefix);
    if (s->len < affix.len || !str_equal((struct str){s->ptr, affix.len}, affix)) return false;
    *s = (struct str){s->ptr + affix.len, s->len - affix.len};
    return true;
}

bool str_strip_suffix(struct str *s, const char *suffix) {
    struct str affix = str_of(suffix);
    if (s->len < affix.len || !str_equal((struct str){s->ptr + s->len - affix.len, affix.len}, affix)) return false;
    s->len -= affix.len;
    return true;
}

bool str_cut(struct str s, char separator, struct str *before, struct str *after) {
    const char *at = s.len ? memchr(s.ptr, separator, s.len) : NULL;
    *before = at ? (struct str){s.ptr, (size_t)(at - s.ptr)} : s;
    *after = at ? (struct str){at + 1, s.len - before->len - 1} : str_of("");
    return at != NULL;
}

bool str_next(struct str *rest, char separator, struct str *field) {
    if (!rest->ptr) return false;
    if (!str_cut(*rest, separator, field, rest)) *rest = (struct str){0};
    return true;
}

struct str str_take_all_of(struct str *rest, const char *characters) {
    struct str run = {.ptr = rest->ptr};
    while (run.len < rest->len && run.ptr[run.len] && strchr(characters, run.ptr[run.len])) run.len++;
    if (run.len) *rest = (struct str){.ptr = rest->ptr + run.len, .len = rest->len - run.len};
    return run;
}

bool str_consists_of(struct str s, const char *characters) {
    str_take_all_of(&s, characters);
    return !s.len;
}

bool str_to_int(struct str s, int64_t *value) {
    bool negative = s.len && *s.ptr == '-';
    if (negative || (s.len && *s.ptr == '+')) s = (struct str){s.ptr + 1, s.len - 1};
    int64_t sum = 0;
    for (size_t i = 0; i < s.len; i++) {
        if (s.ptr[i] < '0' || s.ptr[i] > '9') return false;
        if (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, s.ptr[i] - '0', &sum)) return false;
    }
    if (s.len) *value = negative ? -sum : sum;
    return s.len > 0;
}

bool text_to_plain_decimal(const char *text, double *value) {
    enum { MOST_PLACES = 22 }; /* A higher power of ten is not exact. */
    int64_t digits = 0;
    const char *point = NULL, *at = text;
    for (; *at; at++) {
        if (*at == '.' && !point && at > text)
            point = at;
        else if (*at >= '0' && *at <= '9' && digits < INT64_MAX / 10)
            digits = digits * 10 + (*at - '0');
        else
            return false;
    }
    if (at == text || (point && at - point > MOST_PLACES)) return false;
    double scale = 1;
    while (point && ++point < at) scale *= 10;
    *value = (double)digits / scale;
    return true;
}

bool str_to_double(struct str s, double *value) {
    char text[400], *end;
    if (s.len == 0 || s.len >= sizeof text) return false;
    memcpy(text, s.ptr, s.len);
    text[s.len] = 0;
    if (strspn(text, "0123456789+-.eE") != s.len) return false;
    double parsed = strtod(text, &end);
    if (*end || !isfinite(parsed)) return false;
    *value = parsed;
    return true;
}

bool str_to_bool(struct str s, bool *value) {
    static const char *const spellings[] = {"false", "true", "f", "t", "0", "1", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT(spellings); i++) {
        if (!str_is_nocase(s, spellings[i])) continue;
        *value = i % 2;
        return true;
    }
    return false;
}

bool text_starts(const char *text, const char *prefix) { return text && strncmp(text, prefix, strlen(prefix)) == 0; }

bool list_contains(const char *list, const char *item) {
    struct str rest = str_of(list), field;
    while (*item && str_next(&rest, ',', &field))
        if (str_is(str_trim(field), item)) return true;
    return false;
}

enum { MAX_WORD = 80 };

static size_t edit_distance(struct str a, struct str b) {
    size_t row[MAX_WORD + 1];
    for (size_t j = 0; j <= b.len; j++) row[j] = j;
    for (size_t i = 1; i <= a.len; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b.len; j++) {
            size_t replace = diagonal + (tolower((unsigned char)a.ptr[i - 1]) != tolower((unsigned char)b.ptr[j - 1]));
            size_t insert = MIN(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = MIN(replace, insert);
        }
    }
    return row[b.len];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate) {
    struct str typed = suggestion->typed, word = str_of(candidate);
    if (!typed.len || !word.len || typed.len > MAX_WORD || word.len > MAX_WORD) return;
    size_t distance = edit_distance(typed, word);
    bool is_part = typed.len >= 4 && memmem(word.ptr, word.len, typed.ptr, typed.len);
    if (!is_part && distance > MAX((size_t)2, typed.len / 4)) return;
    if (suggestion->best && distance >= suggestion->distance) return;
    suggestion->best = candidate;
    suggestion->distance = distance;
}
