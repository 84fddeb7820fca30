#include "json/grammar.h"

#include "base/utf8.h"
#include "json/json.h"

/* The closing NUL matches no rule, so only multi-byte characters need to look at `end`. */
struct scan {
    const char *at, *end;
    size_t tokens, keys;
    const char *problem;
};

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool fail(struct scan *scan, const char *problem) {
    scan->problem = scan->at >= scan->end ? "it ends too early" : problem;
    return false;
}

static void skip_blanks(struct scan *scan) {
    while (*scan->at == ' ' || *scan->at == '\n' || *scan->at == '\r' || *scan->at == '\t') scan->at++;
}

static bool take(struct scan *scan, char c) {
    if (*scan->at != c) return false;
    scan->at++;
    return true;
}

static bool code_unit(const char *at, uint32_t *unit) {
    if (at[0] != '\\' || at[1] != 'u') return false;
    *unit = 0;
    for (int i = 2; i < 6; i++) {
        int letter = at[i] | 0x20;
        if (!is_digit(at[i]) && (letter < 'a' || letter > 'f')) return false;
        *unit = *unit << 4 | (uint32_t)(is_digit(at[i]) ? at[i] - '0' : letter - 'a' + 10);
    }
    return true;
}

size_t json_unicode_escape(const char *at, uint32_t *code_point) {
    uint32_t low;
    if (!code_unit(at, code_point)) return 0;
    if (*code_point < 0xD800 || *code_point > 0xDFFF) return 6;
    if (*code_point > 0xDBFF || !code_unit(at + 6, &low) || low < 0xDC00 || low > 0xDFFF) return 0;
    *code_point = 0x10000 + ((*code_point - 0xD800) << 10) + (low - 0xDC00);
    return 12;
}

static bool check_string(struct scan *scan) {
    if (!take(scan, '"')) return fail(scan, "expected a string");
    for (;;) {
        const char *at = scan->at;
        while ((signed char)*at >= ' ' && *at != '"' && *at != '\\') at++;
        scan->at = at;
        if (take(scan, '"')) return true;
        uint32_t code_point;
        size_t len;
        if (*at == '\\')
            len = at[1] && strchr("\"\\/bfnrt", at[1]) ? 2 : json_unicode_escape(at, &code_point);
        else
            len = *at & 0x80 ? utf8_char_len((struct str){at, (size_t)(scan->end - at)}) : 0;
        if (!len) return fail(scan, "a string has a bad escape, a control character or malformed UTF-8");
        scan->at += len;
    }
}

static bool check_digits(struct scan *scan) {
    if (!is_digit(*scan->at)) return fail(scan, "expected a value");
    while (is_digit(*scan->at)) scan->at++;
    return true;
}

static bool check_number(struct scan *scan) {
    take(scan, '-');
    if (!take(scan, '0') && !check_digits(scan)) return false;
    if (take(scan, '.') && !check_digits(scan)) return false;
    if (!take(scan, 'e') && !take(scan, 'E')) return true;
    if (!take(scan, '+')) take(scan, '-');
    return check_digits(scan);
}

static bool check_word(struct scan *scan, const char *word) {
    while (*word && take(scan, *word)) word++;
    return !*word || fail(scan, "expected a value");
}

static bool check_key(struct scan *scan) {
    scan->tokens++;
    scan->keys++;
    skip_blanks(scan);
    if (!check_string(scan)) return false;
    skip_blanks(scan);
    return take(scan, ':') || fail(scan, "expected a colon");
}

static bool check_value(struct scan *scan, int depth);

static bool check_container(struct scan *scan, char closer, int depth) {
    if (depth >= JSON_MAX_DEPTH) return fail(scan, "it is nested more than 128 deep");
    scan->at++;
    skip_blanks(scan);
    if (take(scan, closer)) return true;
    do {
        if ((closer == '}' && !check_key(scan)) || !check_value(scan, depth + 1)) return false;
        skip_blanks(scan);
    } while (take(scan, ','));
    return take(scan, closer) || fail(scan, "expected a comma or a closing bracket");
}

static bool check_value(struct scan *scan, int depth) {
    if (++scan->tokens > JSON_MAX_TOKENS) return fail(scan, "it has more than two million values");
    skip_blanks(scan);
    switch (*scan->at) {
    case '"': return check_string(scan);
    case '{': return check_container(scan, '}', depth);
    case '[': return check_container(scan, ']', depth);
    case 't': return check_word(scan, "true");
    case 'f': return check_word(scan, "false");
    case 'n': return check_word(scan, "null");
    default: return check_number(scan);
    }
}

bool json_check(struct str text, size_t *tokens, size_t *keys, struct error *err) {
    struct scan scan = {.at = text.ptr, .end = text.ptr + text.len};
    if (check_value(&scan, 0)) {
        skip_blanks(&scan);
        if (scan.at != scan.end) fail(&scan, "text follows the value");
    }
    if (scan.problem)
        return error_set(err, ERROR_INVALID, "malformed JSON at byte %td: %s", scan.at - text.ptr + 1, scan.problem);
    *tokens = scan.tokens;
    *keys = scan.keys;
    return true;
}
