/* One call to the API server: the rate limit, credentials, dry runs, the fence and retries. */
#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/task.h"
#include "kube/client_state.h"
#include "kube/failure.h"
#include "json/writer.h"

enum { MAX_RETRIES = 10, MAX_RETRY_JITTER_MS = 250, REMEMBERED_WARNINGS = 32 };

static const struct metric requests_total = {.name = "api_requests_total",
                                             .help = "Requests to the API server, by HTTP method and status code.",
                                             .type = METRIC_COUNTER,
                                             .labels = {"method", "code"}};

struct call {
    struct kube *kube;
    const struct kube_request *request;
    const char *method;
    int64_t lasting; /* of a watch */
    kube_sink *sink;
    void *context;

    bool writes;
    struct buf path, body;
    int64_t deadline;
    struct credential credential;
    struct http_response response;
};

const char *kube_server(const struct kube *kube) { return http_url(kube->http); }

bool kube_takes_gzip(const struct kube *kube) { return !kube->connection.disable_compression; }

bool kube_lacks_credentials(const struct kube *kube) { return kube->lacks_credentials; }

void kube_set_rate_limit(struct kube *kube, double per_second, int64_t burst) {
    pthread_mutex_lock(&kube->lock);
    kube->rate = per_second;
    kube->burst = (double)MAX(burst, 1);
    if (kube->refilled_at == 0) kube->tokens = kube->burst;
    pthread_mutex_unlock(&kube->lock);
}

void kube_fence_writes(struct kube *kube, int64_t deadline) { kube->fence = deadline; }
int64_t kube_fence(const struct kube *kube) { return kube->fence; }

void kube_set_dry_run(struct kube *kube, enum dry_run mode) { kube->dry_run = mode; }

/* Takes a token from the bucket, going into debt if need be, and waits until the debt is paid. */
static bool wait_for_turn(struct kube *kube, int64_t deadline, struct error *err) {
    pthread_mutex_lock(&kube->lock);
    double now = clock_seconds(), wait = 0;
    if (kube->rate > 0) {
        kube->tokens = MIN(kube->burst, kube->tokens + (now - kube->refilled_at) * kube->rate);
        wait = ceil((1 - kube->tokens) / kube->rate * (double)TIME_SECOND);
    }
    bool in_time = wait <= 0 || wait < (double)(deadline - clock_now());
    if (in_time && kube->rate > 0) kube->tokens--;
    kube->refilled_at = now;
    pthread_mutex_unlock(&kube->lock);
    if (!in_time) return error_set(err, ERROR_BUSY, "the client's own rate limit leaves no time for this request");
    return wait <= 0 || task_pause((int64_t)wait, TIME_NEVER, err);
}

static void warn_once(struct kube *kube, const char *text) {
    pthread_mutex_lock(&kube->lock);
    if (kube->warnings.present.findings.len >= REMEMBERED_WARNINGS) once_set_sweep(&kube->warnings);
    bool is_news = once_set_is_news(&kube->warnings, "", text);
    pthread_mutex_unlock(&kube->lock);
    if (is_news) log_warning("the API server says: %s", text);
}

/* Warning: 299 - "text with \"escapes\"" */
static void log_server_warnings(struct kube *kube, struct str head) {
    struct str value, before;
    while (http_next_header(&head, "Warning", &value)) {
        if (!str_cut(value, '"', &before, &value)) continue;
        struct buf text = {0};
        for (size_t i = 0; i < value.len && value.ptr[i] != '"'; i++) {
            if (value.ptr[i] == '\\' && i + 1 < value.len) i++;
            buf_add_char(&text, value.ptr[i]);
        }
        warn_once(kube, buf_text(&text));
        buf_release(&text);
    }
}

static bool is_fenced(const struct call *call) { return call->writes && !call->request->unfenced; }

static bool check_fence(const struct call *call, struct error *err) {
    return !is_fenced(call) || clock_now() < call->kube->fence ||
           error_set(err, ERROR_STOPPED, "not writing, since this instance is no longer sure that it leads");
}

static int64_t timeout_of(const struct call *call) {
    return call->request->timeout ? call->request->timeout : call->kube->timeout;
}

static bool is_patient(const struct call *call) {
    return !call->writes && !call->lasting && (call->request->patient || !call->request->timeout);
}

static bool send_once(struct call *call, struct error *err) {
    struct kube *kube = call->kube;
    const struct kube_request *request = call->request;
    if ((!request->urgent && !wait_for_turn(kube, call->deadline, err)) || !check_fence(call, err)) return false;
    struct buf headers = {0};
    buf_printf(&headers, "Accept: %s\r\n%s%s%s", text_or(request->accept, "application/json"),
               text_or(request->headers, ""), buf_text(&call->credential.header), kube->connection.impersonation);
    if (call->body.len)
        buf_printf(&headers, "Content-Type: %s\r\n", text_or(request->content_type, "application/json"));
    int64_t fence = is_fenced(call) ? kube->fence : TIME_NEVER, deadline = MIN(call->deadline, fence),
            start = clock_now();
    struct http_request http = {.method = call->method,
                                .path = call->path.ptr,
                                .headers = headers.ptr,
                                .body = buf_str(&call->body),
                                .deadline = deadline + call->lasting,
                                .head_deadline = deadline,
                                .patience = is_patient(call) ? timeout_of(call) : 0,
                                .takes_gzip = !call->lasting && kube_takes_gzip(kube),
                                .repeatable = !call->writes,
                                .identity = call->credential.identity,
                                .sink = call->sink,
                                .context = call->context};
    http_response_release(&call->response);
    bool ok = http_send(kube->http, &http, &call->response, err);
    buf_release(&headers);
    struct short_text code = call->response.status ? short_printf("%d", call->response.status) : short_printf("error");
    metric_add(&requests_total, 1, call->method, code.text);
    log_debug("%s %s: %s in %ld ms", call->method, call->path.ptr, code.text, clock_now() - start);
    log_server_warnings(kube, buf_str(&call->response.head));
    if (ok || !check_fence(call, err)) return ok;
    bool unreachable = !call->response.status && (err->kind == ERROR_NETWORK || err->kind == ERROR_TIMEOUT);
    return unreachable ? error_hint(err, "check that the cluster is running and that this is its address") : false;
}

/* The time that a plugin takes, perhaps for someone to log in, counts against an urgent request only. */
static bool fetch_credential(struct call *call, struct error *err) {
    int64_t start = clock_now();
    bool hurried = call->request->urgent && !call->lasting;
    credential_release(&call->credential);
    bool ok = credentials_get(&call->kube->credentials, &call->credential, hurried ? call->deadline : TIME_NEVER, err);
    if (!hurried) call->deadline += clock_now() - start;
    if (ok || err->kind != ERROR_STOPPED) call->kube->lacks_credentials = !ok;
    return ok;
}

/* How long the server asks us to wait before trying again, or -1. After a 5xx a write may have happened. */
static int64_t retry_delay(const struct call *call) {
    int status = call->response.status;
    int64_t seconds;
    bool repeatable = status == HTTP_TOO_MANY_REQUESTS || (status >= HTTP_SERVER_ERROR && !call->writes);
    if (call->request->no_retry || !repeatable ||
        !str_to_int(http_header(buf_str(&call->response.head), "Retry-After"), &seconds) || seconds < 0 ||
        seconds > TIME_DAY / TIME_SECOND)
        return -1;
    int64_t delay = seconds * TIME_SECOND + (int64_t)random_below(MAX_RETRY_JITTER_MS);
    return clock_now() + delay < call->deadline ? delay : -1;
}

static bool explain(const struct call *call, struct error *err) {
    const struct tls_identity *identity = call->credential.identity;
    int64_t expiry = identity ? tls_identity_expiry(identity) : TIME_NEVER;
    struct kube_failure failure = {.method = call->method,
                                   .path = call->path.ptr,
                                   .server = kube_server(call->kube),
                                   .status = call->response.status,
                                   .body = buf_str(&call->response.body),
                                   .had_credentials = identity || call->credential.header.len,
                                   .expired_at = expiry < clock_wall() ? expiry : 0};
    return kube_explain_failure(&failure, err);
}

static bool send_with_retries(struct call *call, struct error *err) {
    bool renewed = false;
    if (!fetch_credential(call, err)) return false;
    for (int retries = 0; send_once(call, err); retries++) {
        if (http_succeeded(call->response.status)) return true;
        if (call->response.status == HTTP_UNAUTHORIZED && !renewed) {
            uint64_t refused = call->credential.fingerprint;
            renewed = true;
            credentials_reject(&call->kube->credentials, &call->credential);
            if (!fetch_credential(call, err)) return false;
            if (call->credential.fingerprint != refused) continue;
        }
        int64_t delay = retries < MAX_RETRIES ? retry_delay(call) : -1;
        if (delay < 0) return explain(call, err);
        if (!task_pause(delay, TIME_NEVER, err)) return false;
    }
    return false;
}

static void add_parameter(struct buf *path, const char *parameter) {
    if (!strchr("?&", path->ptr[path->len - 1])) buf_add_char(path, strchr(path->ptr, '?') ? '&' : '?');
    buf_add_text(path, parameter);
}

static void compose(struct call *call, enum dry_run dry_run) {
    struct str body = str_trim(str_of(call->request->body));
    bool deletes = text_equal(call->method, "DELETE");
    buf_add_text(&call->path, text_or(call->request->path, "/"));
    if (call->writes && !deletes && !strstr(call->path.ptr, "fieldManager="))
        add_parameter(&call->path, "fieldManager=" KUBE_FIELD_MANAGER);
    if (dry_run == DRY_RUN_SERVER) add_parameter(&call->path, "dryRun=All");
    /* The server ignores the query of a DELETE that has a body. */
    bool extends_body = dry_run == DRY_RUN_SERVER && deletes && str_strip_suffix(&body, "}");
    buf_add_str(&call->body, extends_body ? str_trim(body) : str_of(call->request->body));
    if (extends_body) json_write(&call->body, "'dryRun':['All']}");
}

/* The caller releases call->response. */
static bool perform(struct call *call, struct error *err) {
    const struct kube_request *request = call->request;
    call->method = text_or(request->method, "GET");
    call->writes = !text_equal(call->method, "GET") && !request->read_only;
    call->deadline = clock_now() + timeout_of(call);
    enum dry_run dry_run = call->writes ? call->kube->dry_run : DRY_RUN_NONE;
    if (dry_run == DRY_RUN_CLIENT) {
        log_info("would %s %s%s%s", call->method, request->path, request->body ? ": " : "", text_or(request->body, ""));
        buf_add_text(&call->response.body, request->body);
        return true;
    }
    compose(call, dry_run);
    bool ok = send_with_retries(call, err);
    credential_release(&call->credential);
    buf_release(&call->path);
    buf_release(&call->body);
    return ok;
}

bool kube_stream_lasting(struct kube *kube, const struct kube_request *request, int64_t lasting, kube_sink *sink,
                         void *context, struct error *err) {
    struct call call = {.kube = kube, .request = request, .lasting = lasting, .sink = sink, .context = context};
    bool ok = perform(&call, err);
    http_response_release(&call.response);
    return ok;
}

bool kube_stream(struct kube *kube, const struct kube_request *request, kube_sink *sink, void *context,
                 struct error *err) {
    return kube_stream_lasting(kube, request, 0, sink, context, err);
}

bool kube_stream_or_failure(struct kube *kube, const struct kube_request *request, kube_sink *sink, void *context,
                            struct buf *failure, struct error *err) {
    struct call call = {.kube = kube, .request = request, .sink = sink, .context = context};
    bool ok = perform(&call, err);
    buf_add_str(failure, buf_str(&call.response.body));
    http_response_release(&call.response);
    return ok;
}

const struct json *kube_call(struct kube *kube, struct arena *arena, const struct kube_request *request,
                             struct error *err) {
    struct call call = {.kube = kube, .request = request};
    const struct json *reply = NULL;
    if (perform(&call, err)) {
        reply = json_parse(arena, call.response.body.len ? buf_str(&call.response.body) : str_of("{}"), err);
        if (!reply) error_wrap(err, "the reply of %s is not a Kubernetes API's", kube_server(kube));
    }
    http_response_release(&call.response);
    return reply;
}

const struct json *kube_get(struct kube *kube, struct arena *arena, const char *path, struct error *err) {
    return kube_call(kube, arena, &(struct kube_request){.path = path}, err);
}

const struct json *kube_create(struct kube *kube, struct arena *arena, const char *path, const char *body,
                               struct error *err) {
    return kube_call(kube, arena, &(struct kube_request){.method = "POST", .path = path, .body = body}, err);
}

const struct json *kube_patch(struct kube *kube, struct arena *arena, const char *path, const char *patch_type,
                              const char *body, struct error *err) {
    struct kube_request request = {.method = "PATCH", .path = path, .body = body, .content_type = patch_type};
    return kube_call(kube, arena, &request, err);
}

bool kube_delete(struct kube *kube, const char *path, const char *uid, struct error *err) {
    struct arena arena = {0};
    struct kube_request request = {.method = "DELETE", .path = path};
    if (!text_empty(uid)) request.body = json_format(&arena, "{'preconditions':{'uid':%s}}", uid);
    /* A conflict means that another object has taken the name. */
    bool gone = kube_call(kube, &arena, &request, err) || err->kind == ERROR_NOT_FOUND ||
                (request.body && err->kind == ERROR_CONFLICT);
    arena_release(&arena);
    return gone;
}
