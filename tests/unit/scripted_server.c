#include "scripted_server.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/task.h"
#include "net/http_parser.h"
#include "net/socket.h"

static bool is_whole(const struct buf *request) {
    const char *end = strstr(buf_text(request), "\r\n\r\n");
    int64_t length = 0;
    str_to_int(http_header(buf_str(request), "Content-Length"), &length);
    return end && (int64_t)strlen(end + 4) >= length;
}

static bool receive_request(int fd, struct buf *request) {
    struct error err;
    while (!is_whole(request)) {
        char bytes[1024];
        ptrdiff_t got = socket_receive(fd, bytes, sizeof bytes, TIME_NEVER, &err);
        if (got <= 0) return false;
        buf_add(request, bytes, (size_t)got);
    }
    return true;
}

static void frame(struct buf *out, struct str reply) {
    struct str status, header, rest;
    str_cut(reply, ' ', &status, &reply);
    buf_printf(out, "HTTP/1.1 %.*s Scripted\r\n", STR_ARG(status));
    for (; str_cut(reply, '|', &header, &rest); reply = rest) buf_printf(out, "%.*s\r\n", STR_ARG(header));
    buf_printf(out, "Content-Length: %zu\r\n\r\n", reply.len);
    for (size_t i = 0; i < reply.len; i++) buf_add_char(out, (char)(reply.ptr[i] == '\'' ? '"' : reply.ptr[i]));
}

static bool answer(struct scripted_server *server, int fd) {
    struct buf message = {0};
    struct error err;
    bool open = receive_request(fd, &message) && server->request_count < SCRIPT_MAX_STEPS;
    if (open) {
        snprintf(server->requests[server->request_count], sizeof server->requests[0], "%s", buf_text(&message));
        struct str reply = str_of(text_or(server->replies[server->request_count], ""));
        open = server->replies[server->request_count++] && !str_strip_suffix(&reply, THEN_CLOSE);
        buf_truncate(&message, 0);
        str_strip_prefix(&reply, "=") ? frame(&message, reply) : buf_add_str(&message, reply);
        socket_send(fd, buf_str(&message), TIME_NEVER, &err);
    }
    buf_release(&message);
    return open;
}

static void serve(void *context) {
    struct scripted_server *server = context;
    struct error err;
    while (task_wait_fd(server->listener, POLLIN, TIME_NEVER, &err)) {
        int fd = socket_accept(server->listener, NULL);
        if (fd < 0) continue;
        server->connection_count++;
        while (answer(server, fd)) continue;
        close(fd);
    }
}

void server_start(struct scripted_server *server) {
    struct error err;
    struct address address;
    server->listener = socket_listen("127.0.0.1", 0, &err);
    if (server->listener < 0 || !socket_local_address(server->listener, &address)) abort();
    server->url = short_printf("http://127.0.0.1:%d", address_port(&address));
    server->task = task_start("server", serve, server);
}

void server_finish(struct scripted_server *server) {
    task_finish(server->task);
    close(server->listener);
}
