#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <unistd.h>

#include "os/os.h"

enum { EVENTS_AT_ONCE = 64 };

struct timespec os_uptime(void) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now;
}

bool os_random(void *bytes, size_t size) { return getrandom(bytes, size, 0) == (ssize_t)size; }
const char *os_executable_path(void) { return (const char *)getauxval(AT_EXECFN); }
bool os_pipe(int ends[2]) { return pipe2(ends, O_CLOEXEC) == 0; }

int os_event_open(void) { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }
void os_event_set(int event) { eventfd_write(event, 1); }
bool os_event_clear(int event) { return eventfd_read(event, &(eventfd_t){0}) == 0; }

int os_tcp_socket(int family) { return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); }
ssize_t os_send(int fd, const void *bytes, size_t size) { return send(fd, bytes, size, MSG_NOSIGNAL); }

int os_accept(int listener, struct sockaddr *peer, socklen_t *size) {
    return accept4(listener, peer, size, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

void os_keep_alive(int fd, int idle_seconds, int interval_seconds, int probes) {
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &idle_seconds, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &interval_seconds, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &probes, sizeof(int));
}

/* Linux gives epoll's events the same bits as poll's. */
static bool control(int poller, int operation, int fd, unsigned interest, void *owner) {
    struct epoll_event event = {.events = interest ? interest : EPOLLONESHOT, .data.ptr = owner};
    return epoll_ctl(poller, operation, fd, &event) == 0;
}

int os_poller_open(void) { return epoll_create1(EPOLL_CLOEXEC); }
void os_poller_remove(int poller, int fd) { control(poller, EPOLL_CTL_DEL, fd, 0, NULL); }

bool os_poller_add(int poller, int fd, unsigned interest, void *owner) {
    return control(poller, EPOLL_CTL_ADD, fd, interest, owner);
}

bool os_poller_change(int poller, int fd, unsigned interest, void *owner) {
    return control(poller, EPOLL_CTL_MOD, fd, interest, owner);
}

void os_poller_ready(int poller, void (*handle)(void *owner, unsigned events)) {
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(poller, events, EVENTS_AT_ONCE, 0);
    for (int i = 0; i < count; i++) handle(events[i].data.ptr, events[i].events);
}
