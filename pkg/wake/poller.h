/* Waits on thousands of sockets at once. One thread waits; any may add a socket. */
#pragma once
#include "base/common.h"
#include "os/os.h"

/* A socket in the poller. It must stay in place, and allocated until the poller_run in which it was closed returns. */
struct polled {
    int fd; /* -1 if closed */
    uint32_t interest;
    void (*ready)(struct polled *polled, uint32_t events);
    void *owner;
};

/* Takes over the descriptor, and closes it if the kernel is out of room. */
bool poller_add(struct os_poller *poller, struct polled *polled, int fd, uint32_t interest);

/* With no interest, an error or a hang-up is still reported, but only once. */
void poller_want(struct os_poller *poller, struct polled *polled, uint32_t interest);
/* With `reset` the peer sees a failure, not an orderly end. A closed one is ignored. */
void poller_close(struct os_poller *poller, struct polled *polled, bool reset);
/* Waits until a socket is ready, the deadline or a task_wake, and calls the handlers. False if the task is stopping. */
bool poller_run(struct os_poller *poller, int64_t deadline);

void close_with_reset(int fd);
