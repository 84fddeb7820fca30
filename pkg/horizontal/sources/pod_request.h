/* One scrape of one pod, advanced whenever its socket is ready. It speaks to that address alone: there is no name
 * lookup, no proxy and no redirect. */
#pragma once
#include "net/http_parser.h"
#include "net/socket.h"
#include "prometheus/exposition.h"

enum pod_request_state {
    POD_REQUEST_CONNECTING,
    POD_REQUEST_SENDING,
    POD_REQUEST_RECEIVING,
    POD_REQUEST_DONE,
    POD_REQUEST_FAILED
};

struct pod_request {
    enum pod_request_state state;
    int fd; /* once done, a connection that may be used again, or -1 */
    struct address address;
    struct exposition metric;
    bool refused; /* it failed because nothing listens there */

    /* Private. */
    bool may_be_stale;
    struct buf request;
    size_t sent;
    struct http_parser parser;
};

/* `fd` is a kept connection to that address, or -1. These fill err when the state becomes POD_REQUEST_FAILED. */
void pod_request_start(struct pod_request *http, const struct address *address, int fd, const char *path,
                       const struct series_selector *selector, struct error *err);
void pod_request_advance(struct pod_request *http, struct error *err);
/* What to poll for. */
short pod_request_events(const struct pod_request *http);
/* Closes the connection too, unless the caller has taken it and set fd to -1. */
void pod_request_release(struct pod_request *http);
