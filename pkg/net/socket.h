/* TCP over IPv4 and IPv6. Every descriptor is non-blocking and close-on-exec, and no write raises SIGPIPE.
 * Deadlines are clock_now() values, and every wait ends when the task is stopped. */
#pragma once
#include <netinet/in.h>

#include "base/buf.h"
#include "base/error.h"

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
};

/* Reads an IP address without brackets, and never looks up a name. ::ffff:a.b.c.d counts as IPv4. */
bool address_parse(struct str ip, int port, struct address *address);
/* Turns ::ffff:a.b.c.d into a.b.c.d. */
void address_unmap(struct address *address);
/* The 4 or 16 bytes of the IP address. */
struct str address_bytes(const struct address *address);
int address_port(const struct address *address);
bool address_is_loopback(const struct address *address);
/* The IP address alone. */
struct short_text address_text(const struct address *address);

enum { MAX_ADDRESSES = 8 };
struct address_list {
    struct address items[MAX_ADDRESSES];
    size_t len;
};
bool socket_resolve(const char *host, int port, int64_t deadline, struct address_list *found, struct error *err);

/* Lets the process open as many descriptors as it may ask for, and returns how many that is. */
int64_t socket_raise_descriptor_limit(void);

/* These return a descriptor, or -1 with err filled. */

/* Resolves the host and takes the first of its addresses that answers. */
int socket_connect(const char *host, int port, int64_t deadline, struct error *err);
/* Does not wait: poll for POLLOUT, then ask socket_connect_result. Both leave a failure's cause in errno. */
int socket_connect_start(const struct address *address, struct error *err);
bool socket_connect_result(int fd, struct error *err);
/* An empty host means every address of both families. Port 0 takes a free one. */
int socket_listen(const char *host, int port, struct error *err);

/* The next waiting connection, or -1 with errno set. `peer` may be NULL. */
int socket_accept(int listener, struct address *peer);
bool socket_local_address(int fd, struct address *address);

/* Without waiting. They return a count of bytes (0 from a receive is the end of the stream), or one of these. */
enum { SOCKET_FAILED = -1, SOCKET_WOULD_BLOCK = -2 };
ptrdiff_t socket_try_send(int fd, struct str bytes, struct error *err);
ptrdiff_t socket_try_receive(int fd, void *into, size_t room, struct error *err);

/* The same, waiting until all is sent or something has arrived. */
bool socket_send(int fd, struct str bytes, int64_t deadline, struct error *err);
ptrdiff_t socket_receive(int fd, void *into, size_t room, int64_t deadline, struct error *err);
