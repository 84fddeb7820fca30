#include "wake/poller.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/task.h"

bool poller_add(struct os_poller *poller, struct polled *polled, int fd, uint32_t interest) {
    polled->fd = fd;
    polled->interest = interest;
    if (os_poller_add(poller, fd, interest, polled)) return true;
    close_with_reset(fd);
    polled->fd = -1;
    return false;
}

void poller_want(struct os_poller *poller, struct polled *polled, uint32_t interest) {
    if (interest != polled->interest) os_poller_change(poller, polled->fd, interest, polled);
    polled->interest = interest;
}

void close_with_reset(int fd) {
    struct linger at_once = {.l_onoff = 1};
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    close(fd);
}

void poller_close(struct os_poller *poller, struct polled *polled, bool reset) {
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

bool poller_run(struct os_poller *poller, int64_t deadline) {
    _Static_assert((int)OS_POLLER_SPARE >= (int)TASK_POLL_SPARE, "task_poll adds descriptors");
    size_t count;
    struct pollfd *fds = os_poller_descriptors(poller, &count);
    if (task_poll(fds, count, deadline, true) == WAIT_STOPPED) return false;
    os_poller_ready(poller, dispatch);
    return true;
}
