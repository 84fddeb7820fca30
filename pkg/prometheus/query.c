#include "prometheus/query.h"

#include <math.h>

#include "net/url.h"

struct reply {
    struct prometheus *prometheus;
    struct prometheus_query *query;
    struct json_splitter splitter;
    struct prometheus_point *points;
    size_t capacity;
    int64_t scalar_time;
};

/* strtod would take a fifth of the time that a long history needs. */
static bool parse_value(const char *text, double *value) {
    if (text_to_plain_decimal(text, value)) return true;
    if (text_equal(text, "NaN"))
        *value = NAN;
    else if (text_equal(text, "+Inf") || text_equal(text, "-Inf"))
        *value = *text == '+' ? INFINITY : -INFINITY;
    else
        return str_to_double(str_of(text), value);
    return true;
}

static bool parse_time(const struct json *number, int64_t *time) {
    double seconds;
    if (!parse_value(number->text, &seconds) || !(fabs(seconds) < 1e12)) return false;
    *time = (int64_t)(seconds * TIME_SECOND + 0.5);
    return true;
}

static bool parse_point(const struct json *pair, struct prometheus_point *point) {
    const struct json *time = json_first(pair);
    return json_count(pair) == 2 && parse_time(time, &point->time) && parse_value(time->next->text, &point->value);
}

static bool not_numbers(struct error *err) {
    return error_set(err, ERROR_INVALID, "the query gives something other than numbers, such as text or a histogram");
}

/* A scalar's time and value arrive as the two elements of the result. */
static bool take_scalar_part(struct reply *reply, const struct json *part, struct error *err) {
    if (part->type == JSON_NUMBER) return parse_time(part, &reply->scalar_time) || not_numbers(err);
    struct prometheus_point point = {.time = reply->scalar_time};
    if (!parse_value(part->text, &point.value)) return not_numbers(err);
    return reply->query->visit(reply->query->context,
                               &(struct prometheus_series){.labels = NULL, .points = &point, .count = 1}, err);
}

static bool take_result(void *context, const struct json *item, struct error *err) {
    struct reply *reply = context;
    if (item->type != JSON_OBJECT) return take_scalar_part(reply, item, err);
    const struct json *values = json_get(item, "values");
    if (json_count(values) >= reply->capacity) {
        reply->capacity = json_count(values) + 1;
        reply->points = heap_resize(reply->points, reply->capacity * sizeof *reply->points);
    }
    struct prometheus_series series = {.labels = json_get(item, "metric"), .points = reply->points};
    if (!values && !parse_point(json_get(item, "value"), &reply->points[series.count++])) return not_numbers(err);
    JSON_EACH (pair, values)
        if (!parse_point(pair, &reply->points[series.count++])) return not_numbers(err);
    return reply->query->visit(reply->query->context, &series, err);
}

static bool take_labels(void *context, const struct json *item, struct error *err) {
    struct reply *reply = context;
    return reply->query->visit(reply->query->context, &(struct prometheus_series){.labels = item}, err);
}

static bool take_bytes(void *context, struct str bytes, struct error *err) {
    return json_splitter_feed(&((struct reply *)context)->splitter, bytes, err);
}

static bool check_envelope(struct reply *reply, const struct json *envelope, struct error *err) {
    const char *address = prometheus_address(reply->prometheus), *status = json_text(envelope, "status");
    if (text_equal(status, "error"))
        return error_set(err, ERROR_FAILED, "Prometheus at %s: %s", address, json_text(envelope, "error"));
    if (!text_equal(status, "success"))
        return error_set(err, ERROR_INVALID, "%s does not answer as Prometheus's API does; check the address", address);
    reply->query->partial = json_bool(envelope, "isPartial");
    JSON_EACH (warning, json_get(envelope, "warnings")) reply->query->partial |= !text_starts(warning->text, "PromQL ");
    return true;
}

static void add_seconds(struct buf *parameters, const char *name, int64_t ms) {
    if (ms) buf_printf(parameters, "&%s=%ld.%03ld", name, ms / TIME_SECOND, ms % TIME_SECOND);
}

static bool send_query(struct reply *reply, const char *endpoint, const char *text_name, bool *is_matrix,
                       struct error *err) {
    const struct prometheus_query *query = reply->query;
    struct buf parameters = BUF_ON_STACK;
    _Alignas(int64_t) char room[KIB];
    struct arena arena = arena_over(room, sizeof room);
    buf_add_text(&parameters, text_name);
    buf_add_char(&parameters, '=');
    url_add_encoded(&parameters, str_of(query->text));
    add_seconds(&parameters, "start", query->start);
    add_seconds(&parameters, text_equal(endpoint, "query") ? "time" : "end", query->end);
    add_seconds(&parameters, "step", query->step);
    if (query->nocache) buf_add_text(&parameters, "&nocache=1");
    reply->splitter.context = reply;
    reply->splitter.outer = BUF_ON_STACK;
    reply->splitter.item = BUF_ON_STACK;
    bool ok = prometheus_call(reply->prometheus, endpoint, buf_str(&parameters), query->timeout, take_bytes, reply,
                              &reply->query->retry_after, err);
    const struct json *envelope = ok ? json_splitter_finish(&reply->splitter, &arena, err) : NULL;
    ok = ok && check_envelope(reply, envelope, err);
    if (is_matrix) *is_matrix = text_equal(json_text(envelope, "data.resultType"), "matrix");
    json_splitter_release(&reply->splitter);
    free(reply->points);
    arena_release(&arena);
    buf_release(&parameters);
    return ok;
}

static bool evaluate(struct prometheus *prometheus, struct prometheus_query *query, bool *is_matrix,
                     struct error *err) {
    struct reply reply = {
        .prometheus = prometheus, .query = query, .splitter = {.key = "result", .key_depth = 2, .visit = take_result}};
    return send_query(&reply, query->step ? "query_range" : "query", "query", is_matrix, err);
}

bool prometheus_query(struct prometheus *prometheus, struct prometheus_query *query, struct error *err) {
    return evaluate(prometheus, query, NULL, err);
}

bool prometheus_find_series(struct prometheus *prometheus, struct prometheus_query *query, struct error *err) {
    struct reply reply = {
        .prometheus = prometheus, .query = query, .splitter = {.key = "data", .key_depth = 1, .visit = take_labels}};
    return send_query(&reply, "series", "match%5B%5D", NULL, err);
}

static bool add_to_sum(void *context, const struct prometheus_series *series, UNUSED struct error *err) {
    struct prometheus_value *value = context;
    if (series->count) value->sum = (value->series++ ? value->sum : 0) + series->points[0].value;
    return true;
}

bool prometheus_query_value(struct prometheus *prometheus, struct prometheus_query query,
                            struct prometheus_value *value, struct error *err) {
    struct prometheus_value found = {.sum = NAN};
    query.visit = add_to_sum;
    query.context = &found;
    bool is_matrix;
    *value = found;
    if (!evaluate(prometheus, &query, &is_matrix, err)) return false;
    if (is_matrix)
        return error_set(err, ERROR_INVALID, "the query gives a range of values; wrap it in rate() or avg_over_time()");
    *value = found;
    value->partial = query.partial;
    return true;
}

void promql_add_string(struct buf *out, struct str text) {
    buf_add_char(out, '"');
    for (size_t i = 0; i < text.len; i++) {
        unsigned char c = (unsigned char)text.ptr[i];
        if (c == '"' || c == '\\') buf_add_char(out, '\\');
        c < ' ' || c == 0x7F ? buf_printf(out, "\\x%02x", c) : buf_add_char(out, (char)c);
    }
    buf_add_char(out, '"');
}

void promql_add_literal_pattern(struct buf *pattern, struct str text) {
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] && strchr("\\.+*?()|[]{}^$", text.ptr[i])) buf_add_char(pattern, '\\');
        buf_add_char(pattern, text.ptr[i]);
    }
}

#define NAME_CHARACTERS LETTERS DIGITS "_"

static bool is_name(const char *text, const char *characters) {
    return !text_empty(text) && !(*text >= '0' && *text <= '9') && !text[strspn(text, characters)];
}

bool promql_is_label_name(const char *text) { return is_name(text, NAME_CHARACTERS); }

bool promql_is_metric_name(const char *text) { return is_name(text, NAME_CHARACTERS ":"); }
