/* The calls that differ from one operating system to another, in linux.c and darwin.c. Pipes, sockets and the poller
 * have a portable form, posix_*.c, and a faster one for Linux. Failures are told as the C library tells them, by -1,
 * NULL or false and errno. Every descriptor is closed on exec. */
#pragma once
#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <time.h>

/* The monotonic clock that goes on while the machine is suspended. */
struct timespec os_uptime(void);
/* Fills at most 256 bytes, fit for keys. */
bool os_random(void *bytes, size_t size);
/* The path by which this program was started, with links unresolved. */
const char *os_executable_path(void);
/* In bytes. */
long os_peak_memory(const struct rusage *usage);
/* POSIX leaves this for the program to declare. */
extern char **environ; // NOLINT(readability-redundant-declaration)

bool os_pipe(int ends[2]);

/* An event is a descriptor that is readable from when it is set until it is cleared. A signal handler may set it. */
int os_event_open(void);
void os_event_close(int event);
void os_event_set(int event);
/* Returns whether it was set. */
bool os_event_clear(int event);

/* These sockets do not block, and sending on them raises no SIGPIPE. */
int os_tcp_socket(int family);
int os_accept(int listener, struct sockaddr *peer, socklen_t *size);
ssize_t os_send(int fd, const void *bytes, size_t size);
void os_keep_alive(int fd, int idle_seconds, int interval_seconds, int probes);

/* A poller watches thousands of descriptors. Interests and events are those of poll(2). With no interest, POLLERR and
 * POLLHUP are still reported, but only once. */
struct os_poller;
/* The interest in, and the event of, a peer that sends no more, even while its bytes are unread. */
#ifdef POLLRDHUP
#define OS_POLL_PEER_CLOSED POLLRDHUP
#else
#define OS_POLL_PEER_CLOSED POLLHUP
#endif
enum { OS_POLLER_SPARE = 2 };

struct os_poller *os_poller_open(void);
void os_poller_close(struct os_poller *poller);
bool os_poller_add(struct os_poller *poller, int fd, unsigned interest, void *owner);
bool os_poller_change(struct os_poller *poller, int fd, unsigned interest, void *owner);
void os_poller_remove(struct os_poller *poller, int fd);
/* One thread waits: it gives these to poll(2), with up to OS_POLLER_SPARE of its own after them, and then calls
 * os_poller_ready, which calls `handle` for a batch of those that are ready. */
struct pollfd *os_poller_descriptors(struct os_poller *poller, size_t *count);
void os_poller_ready(struct os_poller *poller, void (*handle)(void *owner, unsigned events));
