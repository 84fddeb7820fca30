#include "wake/poller.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/task.h"

bool poller_add(int poller, struct polled *polled, int fd, uint32_t interest) {
    polled->fd = fd;
    polled->interest = interest;
    if (os_poller_add(poller, fd, interest, polled)) return true;
    close_with_reset(fd);
    polled->fd = -1;
    return false;
}

void poller_want(int poller, struct polled *polled, uint32_t interest) {
    if (interest != polled->interest) os_poller_change(poller, polled->fd, interest, polled);
    polled->interest = interest;
}

void close_with_reset(int fd) {
    struct linger at_once = {.l_onoff = 1};
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    close(fd);
}

void poller_close(int poller, struct polled *polled, bool reset) {
    if (polled->fd < 0) return;
    /* Closing alone would leave it registered while a credential plugin that is starting shares the descriptor. */
    os_poller_remove(poller, polled->fd);
    reset ? close_with_reset(polled->fd) : (void)close(polled->fd);
    polled->fd = -1;
}

static void dispatch(void *owner, unsigned events) {
    struct polled *polled = owner;
    if (polled->fd >= 0) polled->ready(polled, events);
}

bool poller_run(int poller, int64_t deadline) {
    struct pollfd fds[1 + TASK_POLL_SPARE] = {{.fd = poller, .events = POLLIN}};
    if (task_poll(fds, 1, deadline, true) == WAIT_STOPPED) return false;
    os_poller_ready(poller, dispatch);
    return true;
}
