/* Pipes, events and sockets by portable calls. A descriptor is marked close-on-exec just after it is made, so a
 * credential plugin that starts in that instant may inherit it. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "os/os.h"

/* An event is a pipe, known by its reading end. A signal handler looks here, so the table cannot move. */
enum { MAX_EVENT_DESCRIPTOR = 1 << 20 };
static int writing_ends[MAX_EVENT_DESCRIPTOR];

static void stop_blocking(int fd) { fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK); }

bool os_pipe(int ends[2]) {
    if (pipe(ends) != 0) return false;
    for (int i = 0; i < 2; i++) fcntl(ends[i], F_SETFD, FD_CLOEXEC);
    return true;
}

int os_event_open(void) {
    int ends[2];
    if (!os_pipe(ends)) return -1;
    for (int i = 0; i < 2; i++) stop_blocking(ends[i]);
    if (ends[0] < MAX_EVENT_DESCRIPTOR) {
        writing_ends[ends[0]] = ends[1];
        return ends[0];
    }
    for (int i = 0; i < 2; i++) close(ends[i]);
    errno = EMFILE;
    return -1;
}

void os_event_close(int event) {
    close(writing_ends[event]);
    close(event);
}

/* A pipe that is full is as set as it can be. */
void os_event_set(int event) {
    while (write(writing_ends[event], "", 1) < 0 && errno == EINTR) continue;
}

bool os_event_clear(int event) {
    char bytes[256];
    bool was_set = false;
    while (read(event, bytes, sizeof bytes) > 0) was_set = true;
    return was_set;
}

static int adopt_socket(int fd) {
    if (fd < 0) return -1;
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    stop_blocking(fd);
#ifdef SO_NOSIGPIPE
    setsockopt(fd, SOL_SOCKET, SO_NOSIGPIPE, &(int){1}, sizeof(int));
#endif
    return fd;
}

int os_tcp_socket(int family) { return adopt_socket(socket(family, SOCK_STREAM, 0)); }
int os_accept(int listener, struct sockaddr *peer, socklen_t *size) {
    return adopt_socket(accept(listener, peer, size));
}
ssize_t os_send(int fd, const void *bytes, size_t size) { return send(fd, bytes, size, MSG_NOSIGNAL); }
