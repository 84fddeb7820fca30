/* The PromQL that reads history. It means the same to Prometheus and to VictoriaMetrics. */
#pragma once
#include "settings/settings.h"

/* In the order in which they are asked, since the first two answers shape the rest. */
enum history_question {
    ASK_MEMORY,
    ASK_SCRAPE_INTERVAL,
    ASK_CPU,
    ASK_CPU_BURSTS,
    ASK_BUSY_CPU,
    ASK_MEMORY_BURSTS,
    ASK_THROTTLING,
    ASK_KILLS,
    ASK_COUNT,
};

struct history_scope {
    const struct settings *settings;
    const char *matchers;          /* Added to every selector. Each begins with a comma. */
    const char *namespaces, *pods; /* Regular expressions. */
    int64_t step;                  /* Of the query; for ASK_BUSY_CPU, all the time that it covers. */
    int64_t scrape_interval;
    bool is_brief; /* The containers lived for only a few steps each. */
};

/* No subquery may have more steps than this. VictoriaMetrics stops at 30,000. */
enum { HISTORY_MAX_SUBQUERY_STEPS = 25000 };

/* The resolution, widened if the history would have more steps than Prometheus allows. */
int64_t history_step(const struct settings *settings);
const char *history_query(struct arena *arena, enum history_question question, const struct history_scope *scope);

/* What is listed before any usage is read. */
enum history_listing {
    LIST_CONTAINERS,
    LIST_LAST_SEEN, /* An instant query: the time of each container's last sample within the hour. */
    LIST_KILLED_AND_RESTARTED,
    LIST_KILLED,
};
const char *history_listing_query(struct arena *arena, enum history_listing listing, const struct history_scope *scope);

/* Appends a comma and one matcher. */
void history_add_matcher(struct buf *out, const char *label, const char *relation, const char *value);
