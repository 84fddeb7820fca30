/* What the client's own files share. */
#pragma once
#include <stdatomic.h>

#include "base/once.h"
#include "kube/client.h"
#include "kube/config/connection.h"
#include "net/http.h"

struct kube {
    struct arena arena;
    struct kube_connection connection;
    struct credentials credentials;
    struct http_client *http;
    int64_t timeout;
    _Atomic int64_t fence;
    _Atomic enum dry_run dry_run;
    struct discovery *discovery;
    atomic_bool lacks_credentials;
    atomic_int restores; /* How often a list has shown that the server went back to an earlier version. */

    pthread_mutex_t lock;                    /* guards the rest */
    double rate, burst, tokens, refilled_at; /* the rate limit's bucket; the time is in seconds */
    struct once_set warnings;
};

/* kube_stream for a reply that may go on for `lasting` after the request's timeout has covered its start. */
bool kube_stream_lasting(struct kube *kube, const struct kube_request *request, int64_t lasting, kube_sink *sink,
                         void *context, struct error *err);
/* kube_stream that leaves the body of a failed reply in *failure. */
bool kube_stream_or_failure(struct kube *kube, const struct kube_request *request, kube_sink *sink, void *context,
                            struct buf *failure, struct error *err);
/* Visits the reply's `items` as they arrive, and returns the rest of it or NULL. */
const struct json *kube_get_items(struct kube *kube, struct arena *arena, const struct kube_request *request,
                                  json_visitor *visit, void *context, struct buf *failure, struct error *err);

struct discovery *discovery_new(void);
void discovery_free(struct discovery *discovery);
