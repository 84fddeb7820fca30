/* Checks of the settings for waking. */
#include "net/socket.h"
#include "settings/rules.h"

/* The API server refuses the others in an EndpointSlice. */
static bool is_reachable(const struct address *address) {
    static const char ipv4_link_local[] = {(char)169, (char)254};
    if (address_is_loopback(address)) return false;
    if (address->any.sa_family == AF_INET6)
        return !IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr) && !IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr);
    return address->v4.sin_addr.s_addr != INADDR_ANY &&
           memcmp(address_bytes(address).ptr, ipv4_link_local, sizeof ipv4_link_local) != 0;
}

bool check_advertise_address(const char *text, struct error *err) {
    struct str rest = str_of(text), item;
    for (int count = 0, first_family = 0; *text && str_next(&rest, ',', &item); count++) {
        struct address address;
        if (!address_parse(str_trim(item), 0, &address))
            return error_set(err, ERROR_INVALID, "\"%.*s\" is not an IP address", STR_ARG(item));
        if (!is_reachable(&address))
            return error_set(err, ERROR_INVALID,
                             "a Service cannot lead to %.*s; give an address that the nodes can reach", STR_ARG(item));
        if (count > 1 || address.any.sa_family == first_family)
            return error_set(err, ERROR_INVALID, "give at most one IPv4 and one IPv6 address");
        first_family = address.any.sa_family;
    }
    return true;
}
