#include "prometheus/exposition.h"

#include <ctype.h>

static bool is_blank(char c) { return c == ' ' || c == '\t'; }

static struct str take(struct str *text, size_t len) {
    struct str taken = {text->ptr, len};
    *text = (struct str){text->ptr + len, text->len - len};
    return taken;
}

static void skip_blanks(struct str *text) {
    while (text->len && is_blank(*text->ptr)) take(text, 1);
}

static bool take_sign(struct str *text, const char *sign) {
    skip_blanks(text);
    return str_strip_prefix(text, sign);
}

static struct str take_name(struct str *text) {
    skip_blanks(text);
    size_t len = 0;
    while (len < text->len &&
           (isalnum((unsigned char)text->ptr[len]) || text->ptr[len] == '_' || text->ptr[len] == ':'))
        len++;
    return take(text, len);
}

static bool take_quoted(struct str *text, struct str *value) {
    if (!take_sign(text, "\"")) return false;
    size_t len = 0;
    while (len < text->len && text->ptr[len] != '"') len += text->ptr[len] == '\\' ? 2 : 1;
    if (len >= text->len) return false;
    *value = take(text, len);
    take(text, 1);
    return true;
}

enum label_step { LABEL_TAKEN, LABELS_ENDED, LABELS_MALFORMED };

/* Takes the next label after an opening brace, or the closing brace. */
static enum label_step take_label(struct str *text, struct label_matcher *label) {
    if (take_sign(text, "}")) return LABELS_ENDED;
    if (!take_quoted(text, &label->label)) label->label = take_name(text);
    label->negated = take_sign(text, "!");
    if (!label->label.len || !take_sign(text, "=") || !take_quoted(text, &label->value)) return LABELS_MALFORMED;
    bool followed = take_sign(text, ",") || (text->len && *text->ptr == '}');
    return followed ? LABEL_TAKEN : LABELS_MALFORMED;
}

bool series_selector_parse(struct str text, struct series_selector *selector, struct error *err) {
    struct str rest = text;
    *selector = (struct series_selector){.name = take_name(&rest)};
    enum label_step step = take_sign(&rest, "{") ? LABEL_TAKEN : LABELS_ENDED;
    struct label_matcher matcher;
    while (step == LABEL_TAKEN && (step = take_label(&rest, &matcher)) == LABEL_TAKEN) {
        if (selector->matcher_count == SERIES_MAX_MATCHERS)
            return error_set(err, ERROR_INVALID, "a metric can have at most %d label matchers", SERIES_MAX_MATCHERS);
        selector->matchers[selector->matcher_count++] = matcher;
    }
    if (step == LABELS_MALFORMED || !selector->name.len || isdigit((unsigned char)*selector->name.ptr) ||
        str_trim(rest).len)
        return error_set(err, ERROR_INVALID,
                         "\"%.*s\" is not a metric; write NAME or NAME{label=\"value\",other!=\"value\"}",
                         STR_ARG(text));
    return true;
}

/* Takes a sample's labels off the line. An absent label reads as empty, as in PromQL. */
static bool match_labels(const struct series_selector *selector, struct str *line, bool *matches) {
    struct str values[SERIES_MAX_MATCHERS] = {0};
    enum label_step step = take_sign(line, "{") ? LABEL_TAKEN : LABELS_ENDED;
    struct label_matcher label;
    while (step == LABEL_TAKEN && (step = take_label(line, &label)) == LABEL_TAKEN) {
        if (label.negated) return false;
        for (size_t i = 0; i < selector->matcher_count; i++)
            if (str_equal(selector->matchers[i].label, label.label)) values[i] = label.value;
    }
    *matches = true;
    for (size_t i = 0; i < selector->matcher_count; i++)
        if (str_equal(values[i], selector->matchers[i].value) == selector->matchers[i].negated) *matches = false;
    return step == LABELS_ENDED;
}

/* OpenMetrics declares a counter without the _total that its samples have. */
static bool declares(struct str comment, struct str name) {
    if (!str_is(take_name(&comment), "TYPE")) return false;
    struct str family = take_name(&comment);
    return str_equal(family, name) || (str_strip_suffix(&name, "_total") && str_equal(family, name));
}

/* Errors never quote the text: it would reach whoever can read the policy. */
static bool read_line(struct exposition *exposition, struct str line, bool overlong, struct error *err) {
    struct str name = exposition->selector->name;
    if (take_sign(&line, "#")) {
        exposition->declared = exposition->declared || declares(line, name);
        return true;
    }
    if (!str_equal(take_name(&line), name) || (line.len && !is_blank(*line.ptr) && *line.ptr != '{')) return true;
    exposition->declared = true;
    if (overlong)
        return error_set(err, ERROR_INVALID, "a line of %.*s is over %d bytes", STR_ARG(name),
                         EXPOSITION_MAX_LINE_BYTES);
    bool matches = false;
    if (!match_labels(exposition->selector, &line, &matches))
        return error_set(err, ERROR_INVALID, "a line of %.*s has malformed labels", STR_ARG(name));
    if (!matches) return true;

    line = str_trim(line);
    size_t len = 0;
    while (len < line.len && !is_blank(line.ptr[len])) len++;
    double value = 0;
    if (!str_to_double(take(&line, len), &value))
        return error_set(err, ERROR_INVALID, "the value of %.*s is not a finite number", STR_ARG(name));
    exposition->sum += value;
    exposition->series++;
    return true;
}

static void keep(struct exposition *exposition, struct str part) {
    size_t room = EXPOSITION_MAX_LINE_BYTES - exposition->line.len;
    if (part.len > room) exposition->overlong = true;
    buf_add(&exposition->line, part.ptr, MIN(part.len, room));
}

static bool read_kept_line(struct exposition *exposition, struct error *err) {
    bool ok = read_line(exposition, buf_str(&exposition->line), exposition->overlong, err);
    buf_truncate(&exposition->line, 0);
    exposition->overlong = false;
    return ok;
}

bool exposition_feed(struct exposition *exposition, struct str bytes, struct error *err) {
    exposition->bytes += bytes.len;
    if (exposition->bytes > EXPOSITION_MAX_BYTES)
        return error_set(err, ERROR_INVALID, "the metrics are over %d MiB", (int)(EXPOSITION_MAX_BYTES / MIB));
    struct str line;
    while (str_cut(bytes, '\n', &line, &bytes)) {
        if (exposition->line.len == 0) {
            if (!read_line(exposition, line, line.len > EXPOSITION_MAX_LINE_BYTES, err)) return false;
            continue;
        }
        keep(exposition, line);
        if (!read_kept_line(exposition, err)) return false;
    }
    if (line.len) keep(exposition, line);
    return true;
}

bool exposition_finish(struct exposition *exposition, struct error *err) {
    if (exposition->line.len && !read_kept_line(exposition, err)) return false;
    if (exposition->declared) return true;
    return error_set(err, ERROR_NOT_FOUND, "there is no metric %.*s", STR_ARG(exposition->selector->name));
}

void exposition_release(struct exposition *exposition) { buf_release(&exposition->line); }
