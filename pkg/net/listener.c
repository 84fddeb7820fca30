#include "net/listener.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/task.h"
#include "net/http_parser.h"
#include "net/socket.h"
#include "net/url.h"

#define EXCHANGE_TIMEOUT (10 * TIME_SECOND)
#define OUT_OF_DESCRIPTORS_PAUSE (TIME_SECOND / 10)
enum { METHOD_NOT_ALLOWED = 405, HEADERS_TOO_LARGE = 431, READ_SIZE = 1024 };

struct client {
    int fd;
    int64_t deadline;
    struct buf text; /* the request so far, and then the reply or its latest part */
    bool replying, is_chunked;
    size_t sent;
    struct listener_reply reply;
    struct buf place;
};

struct listener {
    int fd;
    listener_handler *handle;
    void *context;
    struct task *task;
    struct client clients[LISTENER_MAX_CONNECTIONS]; /* oldest first */
    size_t client_count;
};

static void drop_client(struct listener *listener, size_t index) {
    struct client *client = &listener->clients[index];
    close(client->fd);
    buf_release(&client->text);
    buf_release(&client->reply.body);
    buf_release(&client->place);
    memmove(client, client + 1, (--listener->client_count - index) * sizeof *client);
}

static void queue_body(struct client *client) {
    struct buf *body = &client->reply.body;
    bool is_chunk = client->is_chunked && body->len;
    if (is_chunk) buf_printf(&client->text, "%zx\r\n", body->len);
    buf_add_str(&client->text, buf_str(body));
    if (is_chunk) buf_add_text(&client->text, "\r\n");
    buf_truncate(body, 0);
}

static void prepare_reply(struct listener *listener, struct client *client) {
    struct listener_reply *reply = &client->reply;
    struct str method, path, version, query;
    str_cut(buf_str(&client->text), ' ', &method, &path);
    str_cut(path, ' ', &path, &version);
    str_cut(path, '?', &path, &query);
    bool head_only = str_is(method, "HEAD");
    int status = client->text.len > LISTENER_MAX_REQUEST_BYTES ? HEADERS_TOO_LARGE
                 : head_only || str_is(method, "GET")          ? listener->handle(listener->context, path, reply)
                                                               : METHOD_NOT_ALLOWED;
    /* Chunks let a scraper tell a page that was cut off from a whole one. */
    client->is_chunked = reply->add_part && str_strip_prefix(&version, "HTTP/1.1");
    buf_truncate(&client->text, 0);
    buf_printf(&client->text, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n", status,
               status == HTTP_OK ? "OK" : "Error");
    if (client->is_chunked) buf_add_text(&client->text, "Transfer-Encoding: chunked\r\n");
    if (!reply->add_part) buf_printf(&client->text, "Content-Length: %zu\r\n", reply->body.len);
    buf_add_text(&client->text, "Connection: close\r\n\r\n");
    if (head_only)
        reply->add_part = NULL;
    else
        queue_body(client);
    client->replying = true;
}

static void prepare_part(struct client *client) {
    struct listener_reply *reply = &client->reply;
    buf_truncate(&client->text, client->sent = 0);
    if (!reply->add_part(&reply->body, &client->place)) reply->add_part = NULL;
    queue_body(client);
    if (client->is_chunked && !reply->add_part) buf_add_text(&client->text, "0\r\n\r\n");
}

/* Returns false once the connection is done with. */
static bool advance(struct listener *listener, struct client *client) {
    struct error ignored;
    if (!client->replying) {
        char bytes[READ_SIZE];
        ptrdiff_t count = socket_try_receive(client->fd, bytes, sizeof bytes, &ignored);
        if (count <= 0) return count == SOCKET_WOULD_BLOCK;
        buf_add(&client->text, bytes, (size_t)count);
        bool complete = strstr(client->text.ptr, "\n\r\n") || strstr(client->text.ptr, "\n\n");
        if (!complete && client->text.len <= LISTENER_MAX_REQUEST_BYTES) return true;
        prepare_reply(listener, client);
    } else if (client->sent == client->text.len) {
        prepare_part(client);
    }
    struct str unsent = {client->text.ptr + client->sent, client->text.len - client->sent};
    ptrdiff_t count = socket_try_send(client->fd, unsent, &ignored);
    if (count < 0) return count == SOCKET_WOULD_BLOCK;
    client->sent += (size_t)count;
    return client->sent < client->text.len || client->reply.add_part;
}

static void accept_client(struct listener *listener) {
    int fd = socket_accept(listener->fd, NULL);
    if (fd < 0) {
        if (errno == EMFILE || errno == ENFILE) task_sleep(OUT_OF_DESCRIPTORS_PAUSE);
        return;
    }
    if (listener->client_count == LISTENER_MAX_CONNECTIONS) drop_client(listener, 0);
    listener->clients[listener->client_count++] = (struct client){.fd = fd, .deadline = clock_now() + EXCHANGE_TIMEOUT};
}

static void serve(void *context) {
    struct listener *listener = context;
    for (struct pollfd fds[LISTENER_MAX_CONNECTIONS + 1 + TASK_POLL_SPARE];;) {
        size_t count = listener->client_count;
        for (size_t i = 0; i < count; i++)
            fds[i] = (struct pollfd){.fd = listener->clients[i].fd,
                                     .events = listener->clients[i].replying ? POLLOUT : POLLIN};
        fds[count] = (struct pollfd){.fd = listener->fd, .events = POLLIN};
        if (task_poll(fds, count + 1, count ? listener->clients[0].deadline : TIME_NEVER, false) == WAIT_STOPPED)
            return;

        for (size_t i = count; i-- > 0;) {
            struct client *client = &listener->clients[i];
            if (clock_now() >= client->deadline || (fds[i].revents && !advance(listener, client)))
                drop_client(listener, i);
        }
        if (fds[count].revents) accept_client(listener);
    }
}

struct listener *listener_open(const char *address, listener_handler *handle, void *context, struct error *err) {
    struct str host;
    int port;
    if (!url_split_authority(str_of(address), &host, &port) || !port) {
        error_fill(err, ERROR_USAGE, "\"%s\" is not HOST:PORT or :PORT", address);
        return NULL;
    }
    struct arena arena = {0};
    int fd = socket_listen(arena_str(&arena, host), port, err);
    arena_release(&arena);
    if (fd < 0) return NULL;
    struct listener *listener = HEAP_NEW(struct listener);
    listener->fd = fd;
    listener->handle = handle;
    listener->context = context;
    listener->task = task_start("listener", serve, listener);
    return listener;
}

void listener_close(struct listener *listener) {
    if (!listener) return;
    task_finish(listener->task);
    while (listener->client_count) drop_client(listener, 0);
    close(listener->fd);
    free(listener);
}
