/* An HTTP/1.1 client for one origin, with kept-alive connections that all threads share. It follows no redirect. */
#pragma once
#include "net/http_message.h"
#include "net/url.h"

struct http_options {
    const char *url;        /* http or https. Its path goes before every request's; its userinfo becomes Basic auth. */
    const char *proxy;      /* http, https or socks5. If empty, HTTPS_PROXY, HTTP_PROXY and NO_PROXY decide. */
    struct tls_options tls; /* its trust must outlive the client */
};

struct http_client;

/* Copies the texts, and makes no connection yet. Returns NULL on failure. */
struct http_client *http_open(const struct http_options *options, struct error *err);
void http_close(struct http_client *client);
/* Fit to show. */
const char *http_url(const struct http_client *client);

enum { HTTP_MAX_BODY_BYTES = 32 << 20, HTTP_MAX_ERROR_BYTES = 64 << 10 };

struct http_request {
    const char *method;  /* GET if NULL */
    const char *path;    /* with its query, already encoded */
    const char *headers; /* from http_add_header, or NULL. Host, User-Agent and Content-Length are added. */
    struct str body;
    int64_t deadline;      /* a clock_now() value for the whole exchange; required */
    int64_t head_deadline; /* an earlier one for the status line and headers, or 0 */
    int64_t patience;      /* if not 0, the deadline moves while the body arrives; see http_extended_deadline */
    bool takes_gzip;
    bool repeatable;               /* may be sent twice if a kept-alive connection proves dead, as a GET always may */
    struct tls_identity *identity; /* a client certificate, or NULL */
    http_sink *sink;               /* takes the body of a 2xx response as it arrives, or NULL */
    void *context;
};

struct http_response {
    int status;
    struct buf head; /* for http_header */
    /* What no sink took. A 2xx body over HTTP_MAX_BODY_BYTES fails; any other is cut at HTTP_MAX_ERROR_BYTES. */
    struct buf body;
};

/* Each byte of a body earns a millisecond, up to `patience` from now. So a reply that comes at 1 kB/s or more goes on,
 * and a trickle does not. It still ends HTTP_MAX_PATIENCES times its patience after its first deadline. */
enum { HTTP_MAX_PATIENCES = 20 };
int64_t http_extended_deadline(const struct http_request *request, int64_t deadline, size_t bytes, int64_t now);

/* True if a whole response arrived, whatever its status. Otherwise the error is the sink's own, or names the server:
 * ERROR_NETWORK, _TIMEOUT, _STOPPED, _INVALID (not HTTP) or _FAILED (TLS refused). Release the response either way. */
bool http_send(struct http_client *client, const struct http_request *request, struct http_response *response,
               struct error *err);
void http_response_release(struct http_response *response);
