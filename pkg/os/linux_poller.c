#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "os/os.h"

enum { EVENTS_AT_ONCE = 64 };

struct os_poller {
    int fd;
    struct pollfd waited[1 + OS_POLLER_SPARE];
};

struct os_poller *os_poller_open(void) {
    struct os_poller *poller = malloc(sizeof *poller);
    if (!poller || (poller->fd = epoll_create1(EPOLL_CLOEXEC)) >= 0) return poller;
    free(poller);
    return NULL;
}

void os_poller_close(struct os_poller *poller) {
    close(poller->fd);
    free(poller);
}

/* Linux gives epoll's events the same bits as poll's. */
static bool control(struct os_poller *poller, int operation, int fd, unsigned interest, void *owner) {
    struct epoll_event event = {.events = interest ? interest : EPOLLONESHOT, .data.ptr = owner};
    return epoll_ctl(poller->fd, operation, fd, &event) == 0;
}

bool os_poller_add(struct os_poller *poller, int fd, unsigned interest, void *owner) {
    return control(poller, EPOLL_CTL_ADD, fd, interest, owner);
}

bool os_poller_change(struct os_poller *poller, int fd, unsigned interest, void *owner) {
    return control(poller, EPOLL_CTL_MOD, fd, interest, owner);
}

void os_poller_remove(struct os_poller *poller, int fd) { control(poller, EPOLL_CTL_DEL, fd, 0, NULL); }

struct pollfd *os_poller_descriptors(struct os_poller *poller, size_t *count) {
    poller->waited[0] = (struct pollfd){.fd = poller->fd, .events = POLLIN};
    *count = 1;
    return poller->waited;
}

void os_poller_ready(struct os_poller *poller, void (*handle)(void *owner, unsigned events)) {
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(poller->fd, events, EVENTS_AT_ONCE, 0);
    for (int i = 0; i < count; i++) handle(events[i].data.ptr, events[i].events);
}
