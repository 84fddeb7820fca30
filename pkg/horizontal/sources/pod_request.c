#include "horizontal/sources/pod_request.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "net/url.h"

enum { READ_BYTES = 16 << 10, HTTP_REDIRECT_CLASS = 3 };

static void hang_up(struct pod_request *http) {
    if (http->fd >= 0) close(http->fd);
    http->fd = -1;
}

static void fail_to_connect(struct pod_request *http) {
    http->refused = errno == ECONNREFUSED;
    http->state = POD_REQUEST_FAILED;
}

static void dial(struct pod_request *http, struct error *err) {
    hang_up(http);
    http->may_be_stale = false;
    http->sent = 0;
    http->fd = socket_connect_start(&http->address, err);
    http->state = POD_REQUEST_CONNECTING;
    if (http->fd < 0) fail_to_connect(http);
}

void pod_request_start(struct pod_request *http, const struct address *address, int fd, const char *path,
                       const struct series_selector *selector, struct error *err) {
    *http = (struct pod_request){.state = POD_REQUEST_SENDING,
                                 .fd = fd,
                                 .address = *address,
                                 .metric = {.selector = selector},
                                 .may_be_stale = true};
    buf_printf(&http->request, "GET %s HTTP/1.1\r\nHost: ", path);
    url_add_authority(&http->request, address_text(address).text, address_port(address));
    buf_add_text(&http->request, "\r\nUser-Agent: kubectl-autoscale\r\nAccept: text/plain;version=0.0.4\r\n\r\n");
    if (fd < 0) dial(http, err);
}

static bool check_status(const struct pod_request *http, struct error *err) {
    int status = http->parser.status;
    if (!http_parser_has_head(&http->parser) || status == HTTP_OK) return true;
    return error_set(err, ERROR_FAILED, "HTTP status %d%s", status,
                     status / 100 == HTTP_REDIRECT_CLASS ? ", and redirects are not followed" : "");
}

static bool take_body(void *context, struct str bytes, struct error *err) {
    struct pod_request *http = context;
    return check_status(http, err) && exposition_feed(&http->metric, bytes, err);
}

static bool send_request(struct pod_request *http, struct error *err) {
    struct str rest = {http->request.ptr + http->sent, http->request.len - http->sent};
    ptrdiff_t count = socket_try_send(http->fd, rest, err);
    if (count > 0) http->sent += (size_t)count;
    http->state = http->sent == http->request.len ? POD_REQUEST_RECEIVING : POD_REQUEST_SENDING;
    return count != SOCKET_FAILED;
}

static bool receive_reply(struct pod_request *http, struct error *err) {
    char bytes[READ_BYTES];
    ptrdiff_t count = socket_try_receive(http->fd, bytes, sizeof bytes, err);
    if (count < 0) return count == SOCKET_WOULD_BLOCK;
    if (count > 0) http->may_be_stale = false;
    struct str input = {bytes, (size_t)count};
    bool parsed =
        count > 0 ? http_parser_feed(&http->parser, &input, take_body, http, err) : http_parser_eof(&http->parser, err);
    if (!parsed || !check_status(http, err)) return false;
    if (!http_parser_done(&http->parser)) return true;
    if (count == 0 || input.len || !http->parser.keep_alive) hang_up(http);
    http->state = POD_REQUEST_DONE;
    return exposition_finish(&http->metric, err);
}

void pod_request_advance(struct pod_request *http, struct error *err) {
    if (http->state == POD_REQUEST_CONNECTING && !socket_connect_result(http->fd, err)) {
        fail_to_connect(http);
        return;
    }
    if (http->state == POD_REQUEST_RECEIVING ? receive_reply(http, err) : send_request(http, err)) return;
    if (http->may_be_stale)
        dial(http, err);
    else
        http->state = POD_REQUEST_FAILED;
}

short pod_request_events(const struct pod_request *http) {
    return http->state == POD_REQUEST_RECEIVING ? POLLIN : POLLOUT;
}

void pod_request_release(struct pod_request *http) {
    hang_up(http);
    buf_release(&http->request);
    http_parser_release(&http->parser);
    exposition_release(&http->metric);
}
