#include "prometheus/client.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/file.h"
#include "net/http.h"

enum { MAX_TOKEN_BYTES = 64 << 10, MAX_CA_BYTES = 4 << 20, MAX_SHOWN_BODY = 200 };
#define FORM "application/x-www-form-urlencoded"

struct prometheus {
    struct arena arena;
    const char *address, *token_file;
    struct buf headers;
    int64_t timeout;
    bool takes_gzip;

    struct kube *kube; /* for a Service */
    const char *proxy_path;

    struct http_client *http; /* for a URL */
    struct tls_trust *trust;

    pthread_mutex_t lock; /* guards the rest */
    struct buf token_header;
    int64_t token_stale_at;
};

struct prometheus_options prometheus_options_of(const struct settings *settings) {
    return (struct prometheus_options){.address = settings->prometheus_address,
                                       .bearer_token = settings->prometheus_token,
                                       .bearer_token_file = settings->prometheus_token_file,
                                       .username = settings->prometheus_username,
                                       .password = settings->prometheus_password,
                                       .ca_file = settings->prometheus_ca_file,
                                       .headers = settings->prometheus_headers,
                                       .insecure = settings->prometheus_insecure,
                                       .timeout = settings->prometheus_timeout};
}

static bool names_a_service(const char *address) {
    size_t namespace_len = strspn(address, DNS_LABEL_CHARACTERS);
    return namespace_len && address[namespace_len] == '/';
}

static bool open_proxy(struct prometheus *prometheus, const struct prometheus_options *options, struct error *err) {
    struct str namespace, rest, service, path, name, port;
    str_cut(str_of(options->address), '/', &namespace, &rest);
    str_cut(rest, '/', &service, &path);
    str_strip_suffix(&path, "/");
    if (!str_cut(service, ':', &name, &port) || !name.len || !port.len ||
        !str_consists_of(service, DNS_LABEL_CHARACTERS ":") || !str_consists_of(path, DNS_LABEL_CHARACTERS "/_:"))
        return error_set(err, ERROR_USAGE, "the Prometheus address \"%s\" is neither a URL nor NAMESPACE/SERVICE:PORT",
                         options->address);
    if (!prometheus->kube)
        return error_set(err, ERROR_USAGE, "the Prometheus address %s names a Service, which needs a cluster",
                         options->address);
    if (!text_empty(options->bearer_token) || !text_empty(options->bearer_token_file) || !text_empty(options->username))
        return error_set(err, ERROR_USAGE,
                         "the API server's service proxy passes no credentials on to %s; give Prometheus's URL "
                         "instead, through kubectl port-forward if need be",
                         options->address);
    prometheus->address = arena_text(&prometheus->arena, options->address);
    prometheus->proxy_path = arena_printf(&prometheus->arena, "/api/v1/namespaces/%.*s/services/%.*s/proxy%s%.*s",
                                          STR_ARG(namespace), STR_ARG(service), path.len ? "/" : "", STR_ARG(path));
    return true;
}

/* Appends the token file's header. While the file cannot be read, the last token serves. */
static bool add_file_token(struct prometheus *prometheus, struct buf *headers, struct error *err) {
    bool ok = true;
    pthread_mutex_lock(&prometheus->lock);
    if (clock_now() >= prometheus->token_stale_at) {
        struct arena arena = {0};
        struct buf fresh = {0};
        struct str token;
        ok = file_read(&arena, prometheus->token_file, MAX_TOKEN_BYTES, &token, err) &&
             http_add_bearer(&fresh, token, err);
        if (ok) {
            buf_truncate(&prometheus->token_header, 0);
            buf_add_str(&prometheus->token_header, buf_str(&fresh));
            prometheus->token_stale_at = clock_now() + TIME_MINUTE;
        }
        ok = ok || prometheus->token_header.len;
        buf_release(&fresh);
        arena_release(&arena);
    }
    if (headers) buf_add_str(headers, buf_str(&prometheus->token_header));
    pthread_mutex_unlock(&prometheus->lock);
    return ok || error_wrap(err, "Prometheus's token");
}

static bool add_credentials(struct prometheus *prometheus, const struct prometheus_options *options,
                            struct error *err) {
    if (!text_empty(options->bearer_token))
        return http_add_bearer(&prometheus->headers, str_of(options->bearer_token), err) ||
               error_wrap(err, "Prometheus's token");
    if (!text_empty(options->bearer_token_file)) {
        prometheus->token_file = arena_text(&prometheus->arena, options->bearer_token_file);
        return add_file_token(prometheus, NULL, err);
    }
    const char *username = text_or(options->username, getenv("PROMETHEUS_USERNAME"));
    const char *password = text_or(options->password, text_or(getenv("PROMETHEUS_PASSWORD"), ""));
    if (!text_empty(username))
        http_add_basic(&prometheus->headers, "Authorization",
                       str_of(arena_printf(&prometheus->arena, "%s:%s", username, password)));
    return true;
}

static bool open_direct(struct prometheus *prometheus, const struct prometheus_options *options, struct error *err) {
    struct str pem;
    if (!text_empty(options->ca_file)) {
        if (file_read(&prometheus->arena, options->ca_file, MAX_CA_BYTES, &pem, err))
            prometheus->trust = tls_trust_parse(pem, err);
        if (!prometheus->trust) return error_wrap(err, "Prometheus's CA file");
    }
    const char *url = options->address;
    if (!strstr(url, "://")) url = arena_printf(&prometheus->arena, "http://%s", url);
    struct http_options http = {
        .url = url,
        .tls = {.trust = prometheus->trust,
                .insecure = options->insecure,
                .workaround = "reach it through the API server, as NAMESPACE/https:SERVICE:PORT"}};
    prometheus->http = http_open(&http, err);
    if (!prometheus->http) return error_wrap(err, "the Prometheus address");
    prometheus->address = http_url(prometheus->http);
    return add_credentials(prometheus, options, err);
}

static bool add_extra_headers(struct prometheus *prometheus, const text_list *lines, bool is_proxied,
                              struct error *err) {
    VEC_EACH (line, lines) {
        struct str name, value;
        if (!str_cut(str_of(*line), ':', &name, &value))
            return error_set(err, ERROR_USAGE, "a Prometheus header has no colon; write it as \"Name: value\"");
        name = str_trim(name);
        bool is_for_api_server =
            str_is_nocase(name, "Authorization") ||
            str_is_nocase((struct str){name.ptr, MIN(name.len, strlen("Impersonate-"))}, "Impersonate-");
        if (is_proxied && is_for_api_server)
            return error_set(err, ERROR_USAGE,
                             "the API server's service proxy does not pass on the header %.*s; give Prometheus's URL",
                             STR_ARG(name));
        if (!http_add_header(&prometheus->headers, name, str_trim(value), err))
            return error_wrap(err, "a Prometheus header");
    }
    return true;
}

struct prometheus *prometheus_open(const struct prometheus_options *options, struct kube *kube, struct error *err) {
    if (text_empty(options->address)) {
        error_fill(err, ERROR_USAGE, "no Prometheus address is set");
        return NULL;
    }
    struct prometheus *prometheus = HEAP_NEW(struct prometheus);
    pthread_mutex_init(&prometheus->lock, NULL);
    prometheus->timeout = options->timeout ? options->timeout : 5 * TIME_MINUTE;
    bool is_proxied = names_a_service(options->address);
    prometheus->takes_gzip = !kube || kube_takes_gzip(kube);
    prometheus->kube = is_proxied ? kube : NULL;
    if (add_extra_headers(prometheus, &options->headers, is_proxied, err) &&
        (is_proxied ? open_proxy : open_direct)(prometheus, options, err))
        return prometheus;
    prometheus_close(prometheus);
    return NULL;
}

void prometheus_close(struct prometheus *prometheus) {
    if (!prometheus) return;
    if (prometheus->http) http_close(prometheus->http);
    if (prometheus->trust) tls_trust_free(prometheus->trust);
    pthread_mutex_destroy(&prometheus->lock);
    buf_release(&prometheus->headers);
    buf_release(&prometheus->token_header);
    arena_release(&prometheus->arena);
    free(prometheus);
}

const char *prometheus_address(const struct prometheus *prometheus) { return prometheus->address; }

static bool refused(struct prometheus *prometheus, const struct http_response *response, struct error *err) {
    struct arena arena = {0};
    struct str reason = str_of(json_text(json_parse(&arena, buf_str(&response->body), err), "error")), rest;
    if (!reason.len) {
        str_cut(str_trim(buf_str(&response->body)), '\n', &reason, &rest);
        reason.len = reason.len && reason.ptr[0] == '<' ? 0 : MIN(reason.len, (size_t)MAX_SHOWN_BODY);
    }
    /* VictoriaMetrics and Mimir echo the query before the cause. */
    if (reason.len > 2 * (size_t)MAX_SHOWN_BODY)
        reason = str_of(arena_printf(&arena, "%.*s ... %s", MAX_SHOWN_BODY / 2, reason.ptr,
                                     reason.ptr + reason.len - MAX_SHOWN_BODY * 3 / 2));
    error_fill(err, http_error_kind(response->status), "Prometheus at %s answered HTTP %d%s%.*s", prometheus->address,
               response->status, reason.len ? ": " : "", STR_ARG(reason));
    err->http_status = (short)response->status;
    arena_release(&arena);
    if (response->status == HTTP_NOT_FOUND) return error_hint(err, "give the address up to, but without, /api/v1");
    if (response->status < HTTP_BAD_REQUEST)
        return error_hint(err, "give the address that it redirects to, or its credentials");
    if (response->status != HTTP_UNAUTHORIZED && response->status != HTTP_FORBIDDEN) return false;
    pthread_mutex_lock(&prometheus->lock);
    prometheus->token_stale_at = 0;
    pthread_mutex_unlock(&prometheus->lock);
    return error_hint(err, "check --prometheus-bearer-token, --prometheus-bearer-token-file or --username");
}

static bool call_direct(struct prometheus *prometheus, const struct kube_request *call, kube_sink *sink, void *context,
                        int64_t *retry_after, struct error *err) {
    struct buf headers = {0};
    struct http_response response = {0};
    buf_add_str(&headers, buf_str(&prometheus->headers));
    if (call->body) buf_add_text(&headers, "Content-Type: " FORM "\r\n");
    bool ok = !prometheus->token_file || add_file_token(prometheus, &headers, err);
    struct http_request request = {.method = call->method,
                                   .path = call->path,
                                   .headers = headers.ptr,
                                   .body = str_of(call->body),
                                   .deadline = clock_now() + call->timeout,
                                   .patience = call->patient ? call->timeout : 0,
                                   .takes_gzip = prometheus->takes_gzip,
                                   .repeatable = true,
                                   .sink = sink,
                                   .context = context};
    ok = ok && (http_send(prometheus->http, &request, &response, err) || error_wrap(err, "Prometheus"));
    ok = ok && (http_succeeded(response.status) || refused(prometheus, &response, err));
    int64_t seconds;
    if (!ok && response.head.len && str_to_int(http_header(buf_str(&response.head), "Retry-After"), &seconds))
        *retry_after = MIN(MAX(seconds, 0), TIME_DAY / TIME_SECOND) * TIME_SECOND;
    http_response_release(&response);
    buf_release(&headers);
    return ok;
}

bool prometheus_call(struct prometheus *prometheus, const char *endpoint, struct str parameters, int64_t timeout,
                     kube_sink *sink, void *context, int64_t *retry_after, struct error *err) {
    struct buf path = {0}, body = {0};
    *retry_after = 0;
    buf_printf(&path, "%s/api/v1/%s", text_or(prometheus->proxy_path, ""), endpoint);
    if (parameters.len > PROMETHEUS_LONGEST_GET)
        buf_add_str(&body, parameters);
    else
        buf_printf(&path, "?%.*s", STR_ARG(parameters));
    /* Queries have their own pace, and must not use up the allowance for API requests. */
    struct kube_request call = {.method = body.len ? "POST" : "GET",
                                .path = path.ptr,
                                .body = body.ptr,
                                .content_type = FORM,
                                .timeout = timeout ? timeout : prometheus->timeout,
                                .patient = !timeout,
                                .urgent = true,
                                .unfenced = true,
                                .read_only = true};
    bool ok = prometheus->kube ? kube_stream(prometheus->kube, &call, sink, context, err) ||
                                     error_wrap(err, "Prometheus at %s", prometheus->address)
                               : call_direct(prometheus, &call, sink, context, retry_after, err);
    buf_release(&path);
    buf_release(&body);
    return ok;
}
