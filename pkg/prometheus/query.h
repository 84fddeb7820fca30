/* PromQL queries, whose replies are parsed one series at a time. Times are Unix milliseconds. */
#pragma once
#include "prometheus/client.h"

struct prometheus_point {
    int64_t time;
    double value; /* may be NaN or infinite */
};

struct prometheus_series {
    const struct json *labels; /* NULL for a scalar */
    const struct prometheus_point *points;
    size_t count;
};

/* The series is valid during the call only. Returning false, with err filled, ends the query. */
typedef bool prometheus_visitor(void *context, const struct prometheus_series *series, struct error *err);

struct prometheus_query {
    const char *text;
    int64_t start, step; /* of a range query; a step of 0 makes it an instant one */
    int64_t end;         /* the instant, or 0 for the server's present */
    int64_t timeout;     /* the client's if 0 */
    bool nocache;        /* asks VictoriaMetrics for the present, where by default it answers for 30 s ago */
    prometheus_visitor *visit;
    void *context;
    bool partial;        /* set if the server warns that some of its data was out of reach */
    int64_t retry_after; /* set if it refuses, and says how long to wait */
};

/* Visits each series of a scalar, vector or matrix result. */
bool prometheus_query(struct prometheus *prometheus, struct prometheus_query *query, struct error *err);
/* Visits, with no points, each series that the selector in query->text matches between start and end. */
bool prometheus_find_series(struct prometheus *prometheus, struct prometheus_query *query, struct error *err);

struct prometheus_value {
    size_t series; /* 0 for an empty result; 1 for a scalar */
    double sum;    /* of the series; NaN if there is none, or if any is NaN */
    bool partial;
};
/* An instant query, whose visitor is ignored. A matrix result is ERROR_INVALID. */
bool prometheus_query_value(struct prometheus *prometheus, struct prometheus_query query,
                            struct prometheus_value *value, struct error *err);

/* Adds the text as a PromQL string, with its quotes. */
void promql_add_string(struct buf *out, struct str text);
/* Adds a regular expression that matches just this text. Put the whole expression through promql_add_string. */
void promql_add_literal_pattern(struct buf *pattern, struct str text);
/* Whether the text can stand in a query as the name of a label, or of a metric. */
bool promql_is_label_name(const char *text);
bool promql_is_metric_name(const char *text);
