/* The calls that differ from one operating system to another, with one source file for each system. Failures are told
 * as the C library tells them, by -1 or false and errno. Every descriptor is closed on exec. */
#pragma once
#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>
#include <time.h>

/* The monotonic clock that goes on while the machine is suspended. */
struct timespec os_uptime(void);
/* Fills at most 256 bytes, fit for keys. */
bool os_random(void *bytes, size_t size);
/* The path by which this program was started, with links unresolved. */
const char *os_executable_path(void);
bool os_pipe(int ends[2]);

/* An event is a descriptor that is readable from when it is set until it is cleared. A signal handler may set it. */
int os_event_open(void);
void os_event_set(int event);
/* Returns whether it was set. */
bool os_event_clear(int event);

/* These sockets do not block, and sending on them raises no SIGPIPE. */
int os_tcp_socket(int family);
int os_accept(int listener, struct sockaddr *peer, socklen_t *size);
ssize_t os_send(int fd, const void *bytes, size_t size);
void os_keep_alive(int fd, int idle_seconds, int interval_seconds, int probes);

/* A poller watches thousands of descriptors, and is itself readable while any of them is ready. Interests and events
 * are those of poll(2). With no interest, POLLERR and POLLHUP are still reported, but only once. */
int os_poller_open(void);
bool os_poller_add(int poller, int fd, unsigned interest, void *owner);
bool os_poller_change(int poller, int fd, unsigned interest, void *owner);
void os_poller_remove(int poller, int fd);
/* Calls `handle` for a batch of those that are ready now, without waiting. */
void os_poller_ready(int poller, void (*handle)(void *owner, unsigned events));
