#include "wake/poller.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/task.h"

enum { EVENTS_AT_ONCE = 64 };

int poller_open(void) { return epoll_create1(EPOLL_CLOEXEC); }

static bool control(int poller, int operation, struct polled *polled, uint32_t interest) {
    struct epoll_event event = {.events = interest ? interest : EPOLLONESHOT, .data.ptr = polled};
    polled->interest = interest;
    return epoll_ctl(poller, operation, polled->fd, &event) == 0;
}

bool poller_add(int poller, struct polled *polled, int fd, uint32_t interest) {
    polled->fd = fd;
    if (control(poller, EPOLL_CTL_ADD, polled, interest)) return true;
    close_with_reset(fd);
    polled->fd = -1;
    return false;
}

void poller_want(int poller, struct polled *polled, uint32_t interest) {
    if (interest != polled->interest) control(poller, EPOLL_CTL_MOD, polled, interest);
}

void close_with_reset(int fd) {
    struct linger at_once = {.l_onoff = 1};
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    close(fd);
}

void poller_close(int poller, struct polled *polled, bool reset) {
    if (polled->fd < 0) return;
    /* Closing alone would leave it registered while a credential plugin that is starting shares the descriptor. */
    epoll_ctl(poller, EPOLL_CTL_DEL, polled->fd, NULL);
    reset ? close_with_reset(polled->fd) : (void)close(polled->fd);
    polled->fd = -1;
}

bool poller_run(int poller, int64_t deadline) {
    struct pollfd fds[1 + TASK_POLL_SPARE] = {{.fd = poller, .events = POLLIN}};
    if (task_poll(fds, 1, deadline, true) == WAIT_STOPPED) return false;
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(poller, events, EVENTS_AT_ONCE, 0);
    for (int i = 0; i < count; i++) {
        struct polled *polled = events[i].data.ptr;
        if (polled->fd >= 0) polled->ready(polled, events[i].events);
    }
    return true;
}
