/* One scrape of one pod, advanced whenever its socket is ready. It speaks to that address alone: there is no name
 * lookup, no proxy and no redirect. */
#pragma once
#include "net/http_parser.h"
#include "net/socket.h"
#include "prometheus/exposition.h"

enum probe_state { PROBE_CONNECTING, PROBE_SENDING, PROBE_RECEIVING, PROBE_DONE, PROBE_FAILED };

struct probe {
    enum probe_state state;
    int fd; /* once done, a connection that may be used again, or -1 */
    struct address address;
    struct exposition metric;

    /* Private. */
    bool may_be_stale;
    struct buf request;
    size_t sent;
    struct http_parser parser;
};

/* `fd` is a kept connection to that address, or -1. These fill err when the state becomes PROBE_FAILED. */
void probe_start(struct probe *probe, const struct address *address, int fd, const char *path,
                 const struct series_selector *selector, struct error *err);
void probe_advance(struct probe *probe, struct error *err);
/* What to poll for. */
short probe_events(const struct probe *probe);
/* Closes the connection too, unless the caller has taken it and set fd to -1. */
void probe_release(struct probe *probe);
