/* What the two halves of a read share: the listing of pods, and the reading of their usage. */
#pragma once
#include "base/map.h"
#include "prometheus/retry.h"
#include "usage/prometheus_history.h"

struct past_pod {
    const char *namespace, *name;
    size_t series, points; /* Of memory: raw series, and steps with a sample in each container. */
    int64_t first, last;   /* Of those steps. */
    int64_t scrape_interval;
    bool is_brief, was_killed;
    bool is_asked; /* The request under way is about it. */
    bool is_lost;
};

struct history_scan {
    struct prometheus *prometheus;
    struct history_reader *reader;
    struct arena arena;
    struct buf matchers;         /* For every selector: the user's, and those that leave out other clusters. */
    struct map by_name;          /* Of past pods, by "namespace/name". */
    VEC(struct past_pod *) pods; /* Those that are wanted. */
    struct map lost_namespaces;
    struct buf key;
    size_t pods_done;

    struct prometheus_retries retries;
    int timeouts, unreached; /* Requests, and namespaces, that have failed so in a row. */
    bool is_abandoned;       /* No further request is worth making. */
};

/* A query's text stays under this, so that it can go as a GET, which needs only read permission. */
bool scan_fits_request(const char *text);
/* The text is valid until the next call. */
struct str scan_pod_key(struct history_scan *scan, const char *namespace, const char *pod);
/* Sends with retries. A partial answer fails, with query->partial set. */
bool scan_ask(struct history_scan *scan, prometheus_sender *send, struct prometheus_query *query, struct error *err);
/* What may help after scan_ask has failed; never REMEDY_WAIT. */
enum prometheus_remedy scan_remedy(const struct history_scan *scan, const struct error *err);
/* Keeps the first cause for the reader. */
void scan_note_failure(struct history_scan *scan, const struct error *err);
/* Asks no more about the namespace, or about any if the server seems to be gone. */
void scan_give_up(struct history_scan *scan, const char *namespace, const struct error *err);
bool scan_has_given_up(const struct history_scan *scan, const char *namespace);
