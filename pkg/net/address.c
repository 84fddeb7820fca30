/* IP addresses and name lookup. */
#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/task.h"
#include "net/socket.h"
#include "os/os.h"

void address_unmap(struct address *address) {
    if (address->any.sa_family != AF_INET6 || !IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr)) return;
    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = address->v6.sin6_port};
    memcpy(&v4.sin_addr, address->v6.sin6_addr.s6_addr + sizeof(struct in6_addr) - sizeof v4.sin_addr,
           sizeof v4.sin_addr);
    memset(address, 0, sizeof *address);
    address->v4 = v4;
}

bool address_parse(struct str ip, int port, struct address *address) {
    char text[INET6_ADDRSTRLEN] = "";
    if (!ip.len || ip.len >= sizeof text || memchr(ip.ptr, 0, ip.len)) return false;
    memcpy(text, ip.ptr, ip.len);
    memset(address, 0, sizeof *address);
    if (inet_pton(AF_INET, text, &address->v4.sin_addr) == 1) {
        address->v4.sin_family = AF_INET;
        address->v4.sin_port = htons((uint16_t)port);
        return true;
    }
    address->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)};
    if (inet_pton(AF_INET6, text, &address->v6.sin6_addr) != 1) return false;
    address_unmap(address);
    return true;
}

struct str address_bytes(const struct address *address) {
    if (address->any.sa_family == AF_INET)
        return (struct str){(const char *)&address->v4.sin_addr, sizeof address->v4.sin_addr};
    return (struct str){(const char *)&address->v6.sin6_addr, sizeof address->v6.sin6_addr};
}

int address_port(const struct address *address) {
    return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port : address->v6.sin6_port);
}

bool address_is_loopback(const struct address *address) {
    if (address->any.sa_family == AF_INET) return address_bytes(address).ptr[0] == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

struct short_text address_text(const struct address *address) {
    struct short_text result = {""};
    inet_ntop(address->any.sa_family, address_bytes(address).ptr, result.text, sizeof result.text);
    return result;
}

/* getaddrinfo cannot be interrupted, so it runs on a thread that the caller may abandon. The last to let go frees. */
struct lookup {
    atomic_int holders;
    atomic_bool done;
    int done_fd, port, failure;
    char *host;
    struct address_list found;
};

static void lookup_release(struct lookup *lookup) {
    if (--lookup->holders) return;
    if (lookup->done_fd >= 0) os_event_close(lookup->done_fd);
    free(lookup->host);
    free(lookup);
}

static void *look_up(void *argument) {
    struct lookup *lookup = argument;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *results = NULL;
    lookup->failure = getaddrinfo(lookup->host, short_printf("%d", lookup->port).text, &hints, &results);
    for (const struct addrinfo *one = results; one && lookup->found.len < MAX_ADDRESSES; one = one->ai_next)
        memcpy(&lookup->found.items[lookup->found.len++], one->ai_addr, MIN(one->ai_addrlen, sizeof(struct address)));
    if (results) freeaddrinfo(results);
    lookup->done = true;
    os_event_set(lookup->done_fd);
    lookup_release(lookup);
    return NULL;
}

static bool start_lookup(struct lookup *lookup, struct error *err) {
    if (lookup->done_fd < 0) return error_set(err, ERROR_NETWORK, "%s", strerror(errno));
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    lookup->holders++;
    int failure = pthread_create(&thread, NULL, look_up, lookup);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure) return pthread_detach(thread) == 0;
    lookup->holders--;
    return error_set(err, ERROR_NETWORK, "%s", strerror(failure));
}

bool socket_resolve(const char *host, int port, int64_t deadline, struct address_list *found, struct error *err) {
    found->len = 1;
    if (address_parse(str_of(host), port, &found->items[0])) return true;
    struct lookup *lookup = HEAP_NEW(struct lookup);
    *lookup = (struct lookup){.holders = 1, .done_fd = os_event_open(), .port = port, .host = heap_copy(host)};
    bool ok = start_lookup(lookup, err) && task_wait_fd(lookup->done_fd, POLLIN, deadline, err) && lookup->done;
    if (ok && lookup->failure) ok = error_set(err, ERROR_NETWORK, "%s", gai_strerror(lookup->failure));
    if (ok) *found = lookup->found;
    lookup_release(lookup);
    return ok || error_wrap(err, "cannot look up %s", host);
}
