#include "prometheus/client.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/file.h"
#include "net/http.h"

enum { MAX_TOKEN_BYTES = 64 << 10, MAX_CA_BYTES = 4 << 20, MAX_SHOWN_BODY = 200 };
#define FORM "application/x-www-form-urlencoded"

struct header_file {
    const char *name; /* NULL for the bearer token. */
    const char *path;
};

struct prometheus {
    struct arena arena;
    const char *address;
    struct buf headers;
    VEC(struct header_file) files;
    int64_t timeout;
    bool takes_gzip;

    struct kube *kube; /* for a Service */
    const char *proxy_path;

    struct http_client *http; /* for a URL */
    struct tls_trust *trust;

    pthread_mutex_t lock; /* guards the rest */
    struct buf file_headers;
    int64_t files_stale_at;
};

struct prometheus_options prometheus_options_of(const struct settings *settings) {
    return (struct prometheus_options){.address = settings->prometheus_address,
                                       .bearer_token = settings->prometheus_token,
                                       .bearer_token_file = settings->prometheus_token_file,
                                       .username = settings->prometheus_username,
                                       .password = settings->prometheus_password,
                                       .ca_file = settings->prometheus_ca_file,
                                       .headers = settings->prometheus_headers,
                                       .header_files = settings->prometheus_header_files,
                                       .insecure = settings->prometheus_insecure,
                                       .timeout = settings->prometheus_timeout};
}

static bool names_a_service(const char *address) {
    size_t namespace_len = strspn(address, DNS_LABEL_CHARACTERS);
    return namespace_len && address[namespace_len] == '/';
}

static bool parse_service(const char *address, struct str *namespace, struct str *service, struct str *path) {
    struct str rest, name, port;
    str_cut(str_of(address), '/', namespace, &rest);
    str_cut(rest, '/', service, path);
    str_strip_suffix(path, "/");
    return str_cut(*service, ':', &name, &port) && name.len && port.len &&
           str_consists_of(*service, DNS_LABEL_CHARACTERS ":") && str_consists_of(*path, DNS_LABEL_CHARACTERS "/_:");
}

bool prometheus_find_service(const char *address, struct str *namespace, struct str *service) {
    struct str path;
    return names_a_service(address) && parse_service(address, namespace, service, &path);
}

static bool open_proxy(struct prometheus *prometheus, const struct prometheus_options *options, struct error *err) {
    struct str namespace, service, path;
    if (!parse_service(options->address, &namespace, &service, &path))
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

static bool read_header(const struct header_file *file, struct buf *headers, struct error *err) {
    struct arena arena = {0};
    struct str value;
    bool ok = file_read(&arena, file->path, MAX_TOKEN_BYTES, &value, err);
    if (ok) str_strip_prefix(&value, BYTE_ORDER_MARK);
    ok = ok && (file->name ? http_add_header(headers, str_of(file->name), str_trim(value), err)
                           : http_add_bearer(headers, value, err));
    arena_release(&arena);
    return ok || error_wrap(err, "%s", file->name ? "a Prometheus header" : "Prometheus's token");
}

/* Appends the headers that files hold. While one cannot be read, those read last serve. */
static bool add_file_headers(struct prometheus *prometheus, struct buf *headers, struct error *err) {
    bool ok = true;
    pthread_mutex_lock(&prometheus->lock);
    if (clock_now() >= prometheus->files_stale_at) {
        struct buf fresh = {0};
        VEC_EACH (file, &prometheus->files) ok = ok && read_header(file, &fresh, err);
        if (ok) {
            buf_truncate(&prometheus->file_headers, 0);
            buf_add_str(&prometheus->file_headers, buf_str(&fresh));
            prometheus->files_stale_at = clock_now() + TIME_MINUTE;
        }
        ok = ok || prometheus->file_headers.len;
        buf_release(&fresh);
    }
    if (ok && headers) buf_add_str(headers, buf_str(&prometheus->file_headers));
    pthread_mutex_unlock(&prometheus->lock);
    return ok;
}

static bool add_credentials(struct prometheus *prometheus, const struct prometheus_options *options,
                            struct error *err) {
    if (!text_empty(options->bearer_token))
        return http_add_bearer(&prometheus->headers, str_of(options->bearer_token), err) ||
               error_wrap(err, "Prometheus's token");
    if (!text_empty(options->bearer_token_file)) {
        *VEC_PUSH(&prometheus->arena, &prometheus->files) =
            (struct header_file){.path = arena_text(&prometheus->arena, options->bearer_token_file)};
        return true;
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

static bool check_passed_on(struct str name, bool is_proxied, struct error *err) {
    bool is_for_api_server =
        str_is_nocase(name, "Authorization") ||
        str_is_nocase((struct str){name.ptr, MIN(name.len, strlen("Impersonate-"))}, "Impersonate-");
    return !is_proxied || !is_for_api_server ||
           error_set(err, ERROR_USAGE,
                     "the API server's service proxy does not pass on the header %.*s; give Prometheus's URL",
                     STR_ARG(name));
}

static bool add_extra_headers(struct prometheus *prometheus, const struct prometheus_options *options, bool is_proxied,
                              struct error *err) {
    struct arena *arena = &prometheus->arena;
    struct str name, rest;
    VEC_EACH (line, &options->headers) {
        if (!str_cut(str_of(*line), ':', &name, &rest))
            return error_set(err, ERROR_USAGE, "a Prometheus header has no colon; write it as \"Name: value\"");
        if (!check_passed_on(str_trim(name), is_proxied, err)) return false;
        if (!http_add_header(&prometheus->headers, str_trim(name), str_trim(rest), err))
            return error_wrap(err, "a Prometheus header");
    }
    VEC_EACH (line, &options->header_files) {
        if (!str_cut(str_of(*line), '=', &name, &rest))
            return error_set(err, ERROR_USAGE, "--prometheus-header-file takes Name=PATH");
        if (!check_passed_on(name, is_proxied, err)) return false;
        *VEC_PUSH(arena, &prometheus->files) =
            (struct header_file){.name = arena_str(arena, name), .path = arena_str(arena, rest)};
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
    if (add_extra_headers(prometheus, options, is_proxied, err) &&
        (is_proxied ? open_proxy : open_direct)(prometheus, options, err) && add_file_headers(prometheus, NULL, err))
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
    buf_release(&prometheus->file_headers);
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
    prometheus->files_stale_at = 0;
    pthread_mutex_unlock(&prometheus->lock);
    return error_hint(err, "check --prometheus-bearer-token, --prometheus-bearer-token-file or --username");
}

static bool call_direct(struct prometheus *prometheus, const struct kube_request *call, kube_sink *sink, void *context,
                        int64_t *retry_after, struct error *err) {
    struct buf headers = BUF_ON_STACK;
    struct http_response response = {0};
    buf_add_text(&headers, call->headers);
    if (call->body) buf_add_text(&headers, "Content-Type: " FORM "\r\n");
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
    bool ok = http_send(prometheus->http, &request, &response, err) || error_wrap(err, "Prometheus");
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
    struct buf path = BUF_ON_STACK, body = {0}, headers = BUF_ON_STACK;
    *retry_after = 0;
    if (!add_file_headers(prometheus, &headers, err)) return false;
    buf_add_str(&headers, buf_str(&prometheus->headers));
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
                                .headers = buf_text(&headers),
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
    buf_release(&headers);
    return ok;
}
