#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "os/os.h"

bool os_pipe(int ends[2]) { return pipe2(ends, O_CLOEXEC) == 0; }

int os_event_open(void) { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }
void os_event_close(int event) { close(event); }
void os_event_set(int event) { eventfd_write(event, 1); }
bool os_event_clear(int event) { return eventfd_read(event, &(eventfd_t){0}) == 0; }

int os_tcp_socket(int family) { return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); }
ssize_t os_send(int fd, const void *bytes, size_t size) { return send(fd, bytes, size, MSG_NOSIGNAL); }

int os_accept(int listener, struct sockaddr *peer, socklen_t *size) {
    return accept4(listener, peer, size, SOCK_NONBLOCK | SOCK_CLOEXEC);
}
