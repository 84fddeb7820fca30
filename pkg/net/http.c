#include "net/http.h"

#include <pthread.h>
#include <unistd.h>

#include "base/clock.h"
#include "net/gzip.h"
#include "net/proxy.h"
#include "net/socket.h"

/* Fewer than a work queue has workers would make them connect anew in every round. */
enum { MAX_IDLE_CONNECTIONS = 32 };
/* The API server closes a connection after 90 idle seconds, and a request must not be sent just as it does. */
#define IDLE_LIFETIME (75 * TIME_SECOND)

struct connection {
    struct stream *stream;
    struct tls_identity *identity;
    int64_t idle_since;
};

struct http_client {
    struct arena arena;
    struct url url, proxy; /* proxy.host is NULL without one */
    const char *shown, *route;
    const char *after_path; /* the end of each request's first line, and the headers that all have */
    struct tls_options tls;
    _Atomic bool server_lacks_1_3, proxy_lacks_1_3;
    pthread_mutex_t lock;
    struct connection idle[MAX_IDLE_CONNECTIONS]; /* the most recent last */
    size_t idle_count;
};

static bool configure(struct http_client *client, const struct http_options *options, struct error *err) {
    struct arena *arena = &client->arena;
    if (!url_parse(arena, options->url, NULL, &client->url, err)) return false;
    if (proxy_is_socks(&client->url))
        return error_set(err, ERROR_INVALID, "the URL must start with http:// or https://");
    client->route = client->shown = url_text(arena, &client->url);
    struct buf host = {0};
    url_add_short_authority(&host, &client->url);
    client->after_path =
        arena_printf(arena, " HTTP/1.1\r\nHost: %s\r\nUser-Agent: kubectl-autoscale\r\n", arena_take(arena, &host));
    client->tls = options->tls;
    client->tls.server_name = arena_text(arena, options->tls.server_name);
    client->tls.workaround = options->tls.workaround ? arena_text(arena, options->tls.workaround) : NULL;
    const char *proxy = text_or(options->proxy, proxy_from_environment(&client->url));
    if (!*proxy) return true;
    if (!url_parse(arena, proxy, "http", &client->proxy, err)) return error_wrap(err, "proxy");
    client->route = arena_printf(arena, "%s through the proxy %s", client->shown, url_text(arena, &client->proxy));
    return true;
}

struct http_client *http_open(const struct http_options *options, struct error *err) {
    struct http_client *client = HEAP_NEW(struct http_client);
    pthread_mutex_init(&client->lock, NULL);
    if (configure(client, options, err)) return client;
    http_close(client);
    return NULL;
}

static void disconnect(struct connection *connection) {
    stream_close(connection->stream);
    tls_identity_drop(connection->identity);
    *connection = (struct connection){0};
}

static void close_idle_since(struct http_client *client, int64_t time) {
    pthread_mutex_lock(&client->lock);
    size_t closed = 0;
    while (closed < client->idle_count && client->idle[closed].idle_since < time) disconnect(&client->idle[closed++]);
    client->idle_count -= closed;
    memmove(client->idle, client->idle + closed, client->idle_count * sizeof *client->idle);
    pthread_mutex_unlock(&client->lock);
}

void http_close(struct http_client *client) {
    if (!client) return;
    close_idle_since(client, TIME_NEVER);
    pthread_mutex_destroy(&client->lock);
    arena_release(&client->arena);
    free(client);
}

const char *http_url(const struct http_client *client) { return client->shown; }

static bool take_idle(struct http_client *client, const struct tls_identity *identity, struct connection *connection) {
    close_idle_since(client, clock_now() - IDLE_LIFETIME);
    pthread_mutex_lock(&client->lock);
    while (!connection->stream && client->idle_count) {
        *connection = client->idle[--client->idle_count];
        if (connection->identity != identity || !stream_is_quiet(connection->stream)) disconnect(connection);
    }
    pthread_mutex_unlock(&client->lock);
    return connection->stream != NULL;
}

static void keep_idle(struct http_client *client, struct connection *connection) {
    pthread_mutex_lock(&client->lock);
    if (client->idle_count < MAX_IDLE_CONNECTIONS) {
        connection->idle_since = clock_now();
        client->idle[client->idle_count++] = *connection;
        *connection = (struct connection){0};
    }
    pthread_mutex_unlock(&client->lock);
}

/* An HTTP proxy forwards plain requests itself; everything else needs a tunnel. */
static bool is_forwarded(const struct http_client *client) {
    return client->proxy.host && !proxy_is_socks(&client->proxy) && !url_is_tls(&client->url);
}

static bool try_to_connect(struct http_client *client, struct connection *connection, struct tls_identity *identity,
                           int64_t deadline, struct error *err) {
    const struct url *proxy = &client->proxy, *first = proxy->host ? proxy : &client->url;
    int fd = socket_connect(first->host, first->port, deadline, err);
    if (fd < 0) return false;
    struct stream *stream = stream_open(fd);
    *connection = (struct connection){.stream = stream, .identity = tls_identity_hold(identity)};
    struct tls_options proxy_tls = {.trust = client->tls.trust, .insecure = client->tls.insecure};
    if (url_is_tls(proxy) &&
        !stream_start_tls(stream, proxy->host, &proxy_tls, &client->proxy_lacks_1_3, NULL, deadline, err))
        return error_wrap(err, "the proxy");
    if (proxy->host && !is_forwarded(client) && !proxy_tunnel(stream, proxy, &client->url, deadline, err)) return false;
    return !url_is_tls(&client->url) ||
           stream_start_tls(stream, client->url.host, &client->tls, &client->server_lacks_1_3, identity, deadline, err);
}

/* Each layer of TLS may turn one version down. If the server then refuses the other, the first failure had another
 * cause, such as a load balancer that dropped the connection, and one more try gets past it or names it. */
static bool connect_to_server(struct http_client *client, struct connection *connection, struct tls_identity *identity,
                              int64_t deadline, struct error *err) {
    enum tls_version_fault previous = VERSION_NOT_AT_FAULT;
    for (int turned_down = 0; !try_to_connect(client, connection, identity, deadline, err); turned_down++) {
        enum tls_version_fault fault = stream_version_fault(connection->stream);
        bool was_misjudged = previous == VERSION_IN_DOUBT && fault == VERSION_REFUSED;
        if (fault == VERSION_NOT_AT_FAULT || turned_down > url_is_tls(&client->proxy) + was_misjudged) return false;
        previous = fault;
        disconnect(connection);
    }
    return true;
}

static void render_request(struct buf *out, const struct http_client *client, const struct http_request *request) {
    const struct url *url = &client->url;
    const char *method = text_or(request->method, "GET"), *prefix = is_forwarded(client) ? client->shown : url->path;
    buf_add_text(out, method);
    buf_add_char(out, ' ');
    buf_add_text(out, prefix);
    buf_add_text(out, text_or(request->path, *url->path ? "" : "/"));
    if (*url->query) buf_printf(out, "%c%s", strchr(out->ptr, '?') ? '&' : '?', url->query);
    buf_add_text(out, client->after_path);
    if (request->takes_gzip) buf_add_text(out, "Accept-Encoding: gzip\r\n");
    buf_add_text(out, request->headers);
    if (*url->userinfo && !http_header(str_of(request->headers), "Authorization").len)
        http_add_basic(out, "Authorization", str_of(url->userinfo));
    if (is_forwarded(client) && *client->proxy.userinfo)
        http_add_basic(out, "Proxy-Authorization", str_of(client->proxy.userinfo));
    if (request->body.len || !text_equal(method, "GET")) buf_printf(out, "Content-Length: %zu\r\n", request->body.len);
    buf_add_text(out, "\r\n");
    buf_add_str(out, request->body);
}

struct exchange {
    const struct http_request *request;
    struct http_response *response;
    struct http_parser parser;
    struct gzip_reader *gzip;
    int64_t head_deadline, deadline;
    bool has_body, sent, sink_failed, cut;
};

static bool take_inflated(void *context, struct str bytes, struct error *err) {
    struct exchange *exchange = context;
    struct buf *body = &exchange->response->body;
    if (!http_succeeded(exchange->parser.status)) {
        exchange->cut = bytes.len > HTTP_MAX_ERROR_BYTES - body->len;
        buf_add(body, bytes.ptr, MIN(bytes.len, HTTP_MAX_ERROR_BYTES - body->len));
        return true;
    }
    if (exchange->request->sink) {
        exchange->sink_failed = !exchange->request->sink(exchange->request->context, bytes, err);
        return !exchange->sink_failed;
    }
    if (body->len + bytes.len > HTTP_MAX_BODY_BYTES)
        return error_set(err, ERROR_INVALID, "the reply is larger than the limit of %d MiB", HTTP_MAX_BODY_BYTES >> 20);
    buf_add_str(body, bytes);
    return true;
}

int64_t http_extended_deadline(const struct http_request *request, int64_t deadline, size_t bytes, int64_t now) {
    int64_t latest = MIN(now + request->patience, request->deadline + HTTP_MAX_PATIENCES * request->patience);
    return latest > deadline ? MIN(deadline + (int64_t)bytes, latest) : deadline;
}

static bool take_body(void *context, struct str bytes, struct error *err) {
    struct exchange *exchange = context;
    if (!exchange->has_body && str_is_nocase(http_header(buf_str(&exchange->parser.head), "Content-Encoding"), "gzip"))
        exchange->gzip = gzip_open(GZIP_MAX_INFLATED_BYTES);
    exchange->has_body = true;
    if (exchange->request->patience)
        exchange->deadline = http_extended_deadline(exchange->request, exchange->deadline, bytes.len, clock_now());
    return exchange->gzip ? gzip_feed(exchange->gzip, bytes, take_inflated, exchange, err)
                          : take_inflated(exchange, bytes, err);
}

static bool send_and_receive(const struct http_client *client, struct stream *stream, struct exchange *exchange,
                             struct error *err) {
    struct http_parser *parser = &exchange->parser;
    struct buf message = BUF_ON_STACK;
    render_request(&message, client, exchange->request);
    bool ok = exchange->sent = stream_send(stream, buf_str(&message), exchange->head_deadline, err);
    buf_release(&message);
    parser->no_body = text_equal(exchange->request->method, "HEAD");
    while (ok && !http_parser_done(parser) && !exchange->cut)
        ok = http_receive(stream, parser, take_body, exchange,
                          http_parser_has_head(parser) ? exchange->deadline : exchange->head_deadline, err);
    return ok && (!exchange->gzip || exchange->cut || gzip_finish(exchange->gzip, err));
}

/* The server may have closed a kept-alive connection just as the request left. */
static bool deserves_fresh_connection(const struct exchange *exchange, const struct error *err) {
    const struct http_request *request = exchange->request;
    return err->kind == ERROR_NETWORK && !exchange->parser.head.len &&
           (!exchange->sent || request->repeatable || text_equal(text_or(request->method, "GET"), "GET"));
}

static bool is_sendable(const char *path) {
    for (const char *c = text_or(path, ""); *c; c++)
        if ((unsigned char)*c <= ' ') return false;
    return true;
}

bool http_send(struct http_client *client, const struct http_request *request, struct http_response *response,
               struct error *err) {
    *response = (struct http_response){0};
    if (!is_sendable(request->path))
        return error_set(err, ERROR_INVALID, "a request's path has a space or a line break");
    struct exchange exchange = {
        .request = request, .response = response, .head_deadline = request->deadline, .deadline = request->deadline};
    if (request->head_deadline) exchange.head_deadline = MIN(request->head_deadline, request->deadline);
    struct connection connection = {0};
    bool connected = take_idle(client, request->identity, &connection);
    bool ok = connected && send_and_receive(client, connection.stream, &exchange, err);
    if (!connected || (!ok && deserves_fresh_connection(&exchange, err))) {
        disconnect(&connection);
        connected = connect_to_server(client, &connection, request->identity, exchange.head_deadline, err);
        ok = connected && send_and_receive(client, connection.stream, &exchange, err);
    }
    if (ok && http_parser_done(&exchange.parser) && exchange.parser.keep_alive) keep_idle(client, &connection);
    disconnect(&connection);
    response->status = exchange.parser.status;
    response->head = exchange.parser.head;
    exchange.parser.head = (struct buf){0};
    http_parser_release(&exchange.parser);
    gzip_close(exchange.gzip);
    if (ok || exchange.sink_failed) return ok;
    /* Whatever cut this connection off has probably cut off the idle ones too, silently. */
    if (err->kind == ERROR_TIMEOUT) close_idle_since(client, TIME_NEVER);
    return error_wrap(err, connected ? "request to %s" : "cannot connect to %s", client->route);
}

void http_response_release(struct http_response *response) {
    buf_release(&response->head);
    buf_release(&response->body);
    response->status = 0;
}
