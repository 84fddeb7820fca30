#include "horizontal/probe.h"

#include <poll.h>
#include <unistd.h>

#include "net/url.h"

enum { READ_BYTES = 16 << 10, HTTP_REDIRECT_CLASS = 3 };

static void hang_up(struct probe *probe) {
    if (probe->fd >= 0) close(probe->fd);
    probe->fd = -1;
}

static void dial(struct probe *probe, struct error *err) {
    hang_up(probe);
    probe->may_be_stale = false;
    probe->sent = 0;
    probe->fd = socket_connect_start(&probe->address, err);
    probe->state = probe->fd < 0 ? PROBE_FAILED : PROBE_CONNECTING;
}

void probe_start(struct probe *probe, const struct address *address, int fd, const char *path,
                 const struct series_selector *selector, struct error *err) {
    *probe = (struct probe){
        .state = PROBE_SENDING, .fd = fd, .address = *address, .metric = {.selector = selector}, .may_be_stale = true};
    buf_printf(&probe->request, "GET %s HTTP/1.1\r\nHost: ", path);
    url_add_authority(&probe->request, address_text(address).text, address_port(address));
    buf_add_text(&probe->request, "\r\nUser-Agent: kubectl-autoscale\r\nAccept: text/plain;version=0.0.4\r\n\r\n");
    if (fd < 0) dial(probe, err);
}

static bool check_status(const struct probe *probe, struct error *err) {
    int status = probe->parser.status;
    if (!http_parser_has_head(&probe->parser) || status == HTTP_OK) return true;
    return error_set(err, ERROR_FAILED, "HTTP status %d%s", status,
                     status / 100 == HTTP_REDIRECT_CLASS ? ", and redirects are not followed" : "");
}

static bool take_body(void *context, struct str bytes, struct error *err) {
    struct probe *probe = context;
    return check_status(probe, err) && exposition_feed(&probe->metric, bytes, err);
}

static bool send_request(struct probe *probe, struct error *err) {
    struct str rest = {probe->request.ptr + probe->sent, probe->request.len - probe->sent};
    ptrdiff_t count = socket_try_send(probe->fd, rest, err);
    if (count > 0) probe->sent += (size_t)count;
    probe->state = probe->sent == probe->request.len ? PROBE_RECEIVING : PROBE_SENDING;
    return count != SOCKET_FAILED;
}

static bool receive_reply(struct probe *probe, struct error *err) {
    char bytes[READ_BYTES];
    ptrdiff_t count = socket_try_receive(probe->fd, bytes, sizeof bytes, err);
    if (count < 0) return count == SOCKET_WOULD_BLOCK;
    if (count > 0) probe->may_be_stale = false;
    struct str input = {bytes, (size_t)count};
    bool parsed = count > 0 ? http_parser_feed(&probe->parser, &input, take_body, probe, err)
                            : http_parser_eof(&probe->parser, err);
    if (!parsed || !check_status(probe, err)) return false;
    if (!http_parser_done(&probe->parser)) return true;
    if (count == 0 || input.len || !probe->parser.keep_alive) hang_up(probe);
    probe->state = PROBE_DONE;
    return exposition_finish(&probe->metric, err);
}

void probe_advance(struct probe *probe, struct error *err) {
    bool ok =
        probe->state == PROBE_RECEIVING
            ? receive_reply(probe, err)
            : (probe->state != PROBE_CONNECTING || socket_connect_result(probe->fd, err)) && send_request(probe, err);
    if (ok) return;
    if (probe->may_be_stale)
        dial(probe, err);
    else
        probe->state = PROBE_FAILED;
}

short probe_events(const struct probe *probe) { return probe->state == PROBE_RECEIVING ? POLLIN : POLLOUT; }

void probe_release(struct probe *probe) {
    hang_up(probe);
    buf_release(&probe->request);
    http_parser_release(&probe->parser);
    exposition_release(&probe->metric);
}
