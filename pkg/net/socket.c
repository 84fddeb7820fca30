#include "net/socket.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/task.h"
#include "os/os.h"

/* A peer that vanishes under a quiet watch is noticed within a minute. */
enum { KEEPALIVE_IDLE_SECONDS = 30, KEEPALIVE_INTERVAL_SECONDS = 10, KEEPALIVE_PROBES = 3 };
/* The wait for one of a host's addresses, while others remain to be tried. */
#define ADDRESS_PATIENCE (3 * TIME_SECOND)

static void set_option(int fd, int level, int name, int value) { setsockopt(fd, level, name, &value, sizeof value); }

static void tune(int fd) {
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    os_keep_alive(fd, KEEPALIVE_IDLE_SECONDS, KEEPALIVE_INTERVAL_SECONDS, KEEPALIVE_PROBES);
}

static socklen_t address_size(const struct address *address) {
    return address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
}

/* Reports errno, and closes the descriptor if there is one. */
static int close_and_fail(int fd, struct error *err) {
    int cause = errno;
    error_set(err, ERROR_NETWORK, "%s", strerror(cause));
    if (fd >= 0) close(fd);
    errno = cause;
    return -1;
}

int socket_connect_start(const struct address *address, struct error *err) {
    int fd = os_tcp_socket(address->any.sa_family);
    if (fd < 0) return close_and_fail(fd, err);
    tune(fd);
    return connect(fd, &address->any, address_size(address)) == 0 || errno == EINPROGRESS ? fd
                                                                                          : close_and_fail(fd, err);
}

int64_t socket_raise_descriptor_limit(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    return (int64_t)MIN(setrlimit(RLIMIT_NOFILE, &raised) == 0 ? limit.rlim_max : limit.rlim_cur, (rlim_t)INT32_MAX);
}

bool socket_connect_result(int fd, struct error *err) {
    int failure = 0;
    socklen_t size = sizeof failure;
    if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &size) != 0) failure = errno;
    if (!failure) return true;
    error_fill(err, ERROR_NETWORK, "%s", strerror(failure));
    errno = failure;
    return false;
}

int socket_connect(const char *host, int port, int64_t deadline, struct error *err) {
    struct address_list found;
    if (!socket_resolve(host, port, deadline, &found, err)) return -1;
    for (size_t i = 0; i < found.len; i++) {
        int fd = socket_connect_start(&found.items[i], err);
        if (fd < 0) continue;
        int64_t until = i + 1 < found.len ? MIN(deadline, clock_now() + ADDRESS_PATIENCE) : deadline;
        if (task_wait_fd(fd, POLLOUT, until, err) && socket_connect_result(fd, err)) return fd;
        close(fd);
        if (err->kind == ERROR_STOPPED) break;
    }
    return -1;
}

static int listen_on(const struct address *address, struct error *err) {
    int fd = os_tcp_socket(address->any.sa_family);
    if (fd < 0) return close_and_fail(fd, err);
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (address->any.sa_family == AF_INET6) set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    tune(fd); /* accepted connections inherit the options */
    /* The kernel lowers the backlog to its own limit, which is above the C library's SOMAXCONN. */
    bool ok = bind(fd, &address->any, address_size(address)) == 0 && listen(fd, UINT16_MAX) == 0;
    return ok ? fd : close_and_fail(fd, err);
}

int socket_listen(const char *host, int port, struct error *err) {
    struct address_list found;
    if (!socket_resolve(text_or(host, "::"), port, clock_now() + TIME_MINUTE, &found, err)) return -1;
    int fd = listen_on(&found.items[0], err);
    /* The kernel may have no IPv6. */
    if (fd < 0 && text_empty(host) && address_parse(str_of("0.0.0.0"), port, &found.items[0]))
        fd = listen_on(&found.items[0], err);
    if (fd < 0) error_wrap(err, "cannot listen on %s:%d", text_or(host, ""), port);
    return fd;
}

int socket_accept(int listener, struct address *peer) {
    struct address from = {0};
    socklen_t size = sizeof from;
    int fd = os_accept(listener, &from.any, &size);
    address_unmap(&from);
    if (peer) *peer = from;
    return fd;
}

bool socket_local_address(int fd, struct address *address) {
    socklen_t size = sizeof *address;
    memset(address, 0, size);
    if (getsockname(fd, &address->any, &size) != 0) return false;
    address_unmap(address);
    return true;
}

static ptrdiff_t outcome(ssize_t count, struct error *err) {
    if (count >= 0) return count;
    if (errno == EAGAIN || errno == EINTR) return SOCKET_WOULD_BLOCK;
    error_set(err, ERROR_NETWORK, "%s", strerror(errno));
    return SOCKET_FAILED;
}

ptrdiff_t socket_try_send(int fd, struct str bytes, struct error *err) {
    return outcome(os_send(fd, bytes.ptr, bytes.len), err);
}

ptrdiff_t socket_try_receive(int fd, void *into, size_t room, struct error *err) {
    return outcome(recv(fd, into, room, 0), err);
}

/* A peer that never makes us wait must outlast neither a stop nor the deadline. */
static bool may_go_on(int64_t deadline, struct error *err) {
    if (task_stopping()) return error_set(err, ERROR_STOPPED, "stopped");
    return clock_now() <= deadline || error_set(err, ERROR_TIMEOUT, "timed out");
}

bool socket_send(int fd, struct str bytes, int64_t deadline, struct error *err) {
    while (bytes.len) {
        ptrdiff_t sent = may_go_on(deadline, err) ? socket_try_send(fd, bytes, err) : SOCKET_FAILED;
        if (sent >= 0)
            bytes = (struct str){bytes.ptr + sent, bytes.len - (size_t)sent};
        else if (sent == SOCKET_FAILED || !task_wait_fd(fd, POLLOUT, deadline, err))
            return false;
    }
    return true;
}

ptrdiff_t socket_receive(int fd, void *into, size_t room, int64_t deadline, struct error *err) {
    while (may_go_on(deadline, err)) {
        ptrdiff_t got = socket_try_receive(fd, into, room, err);
        if (got != SOCKET_WOULD_BLOCK) return got;
        if (!task_wait_fd(fd, POLLIN, deadline, err)) break;
    }
    return SOCKET_FAILED;
}
