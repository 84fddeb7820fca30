/* Requests to the API server. One client serves all threads. */
#pragma once
#include "kube/config/options.h"
#include "kube/resource.h"
#include "json/splitter.h"

struct kube;

/* Loads the kubeconfig or the in-cluster credentials, and makes no request. Returns NULL on failure. */
struct kube *kube_open(const struct kube_options *options, struct error *err);
void kube_close(struct kube *kube);
/* From the flag, the context or the pod; else "default". */
const char *kube_namespace(const struct kube *kube);
/* The server's URL, fit to show. */
const char *kube_server(const struct kube *kube);
bool kube_takes_gzip(const struct kube *kube);
/* Whether the latest attempt to get credentials failed. Watches that are open already go on regardless. */
bool kube_lacks_credentials(const struct kube *kube);
/* 200 a second with a burst of 400 until this is called. */
void kube_set_rate_limit(struct kube *kube, double per_second, int64_t burst);
/* After this clock_now() value, writes that are not `unfenced` fail with ERROR_STOPPED, and none in flight is waited
 * for. It starts as TIME_NEVER. This is how a leader that cannot renew its Lease stops acting. */
void kube_fence_writes(struct kube *kube, int64_t deadline);
int64_t kube_fence(const struct kube *kube);

enum dry_run { DRY_RUN_NONE, DRY_RUN_CLIENT, DRY_RUN_SERVER };
/* CLIENT logs each write ("would PATCH path: body") and answers it with its own body. SERVER adds dryRun=All. */
void kube_set_dry_run(struct kube *kube, enum dry_run mode);

#define KUBE_MERGE_PATCH "application/merge-patch+json"
#define KUBE_STRATEGIC_PATCH "application/strategic-merge-patch+json"
#define KUBE_JSON_PATCH "application/json-patch+json"
#define KUBE_APPLY_PATCH "application/apply-patch+yaml"

struct kube_request {
    const char *method; /* GET if NULL */
    const char *path;   /* with its query, already encoded; writes get our fieldManager added */
    const char *body;
    const char *content_type, *accept; /* JSON if NULL */
    const char *headers;               /* Any further ones, each a line that ends in CRLF. */
    int64_t timeout;                   /* for the whole call with its retries; the client's if 0 */
    bool patient;                      /* a reply that is still arriving outlasts `timeout`, as it does the client's */
    bool urgent;                       /* bypasses the rate limit */
    bool unfenced;                     /* see kube_fence_writes */
    bool no_retry;                     /* a 429 is an answer, as for an eviction */
    bool read_only;                    /* a POST that changes nothing: sent as it is in a dry run, and safe to repeat */
};

/* A failed status becomes an error of the matching kind, with the server's message. Retry-After is honoured, a 401 is
 * retried once with fresh credentials, and a write that may have reached the server is never repeated.
 * Returns the reply, which lives in the arena, or NULL. */
const struct json *kube_call(struct kube *kube, struct arena *arena, const struct kube_request *request,
                             struct error *err);
const struct json *kube_get(struct kube *kube, struct arena *arena, const char *path, struct error *err);
const struct json *kube_create(struct kube *kube, struct arena *arena, const char *path, const char *body,
                               struct error *err);
const struct json *kube_patch(struct kube *kube, struct arena *arena, const char *path, const char *patch_type,
                              const char *body, struct error *err);
/* With a uid, deletes only that very object. One that is already gone counts as deleted. */
bool kube_delete(struct kube *kube, const char *path, const char *uid, struct error *err);

/* Hands over the body of a successful reply as it arrives. Returning false, with err filled, ends the call. */
typedef bool kube_sink(void *context, struct str bytes, struct error *err);
bool kube_stream(struct kube *kube, const struct kube_request *request, kube_sink *sink, void *context,
                 struct error *err);

/* Visits every item of a collection, page by page, with one item in memory at a time. If a page token expires, the
 * list goes on from the fresh token that the server offers, else it fails with ERROR_GONE. `version`, if not NULL,
 * receives the resourceVersion to watch from (the first page's). */
bool kube_list(struct kube *kube, const struct kube_query *query, json_visitor *visit, void *context,
               struct buf *version, struct error *err);

/* One watch request from `version`, which it moves along (bookmarks too). It lasts a second if `brief`, and else 2 to 4
 * request timeouts. It returns true when the server ends it normally. ERROR_GONE means list again. */
typedef void kube_watcher(void *context, bool deleted, const struct json *object);
bool kube_watch(struct kube *kube, const struct kube_query *query, bool brief, kube_watcher *changed, void *context,
                struct buf *version, struct error *err);
