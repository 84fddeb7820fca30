#include "net/proxy.h"

#include <limits.h>

#include "net/http_message.h"
#include "net/socket.h"

static bool in_network(const struct address *address, struct str network, struct str prefix) {
    struct address base;
    int64_t bits;
    if (!address_parse(network, 0, &base) || !str_to_int(prefix, &bits)) return false;
    struct str a = address_bytes(address), b = address_bytes(&base);
    if (a.len != b.len || bits < 0 || (size_t)bits > a.len * CHAR_BIT) return false;
    for (int64_t bit = 0; bit < bits; bit++)
        if ((a.ptr[bit / CHAR_BIT] ^ b.ptr[bit / CHAR_BIT]) & (0x80 >> bit % CHAR_BIT)) return false;
    return true;
}

static bool in_domain(struct str host, struct str domain) {
    str_strip_prefix(&domain, "*");
    if (!domain.len || domain.len > host.len) return false;
    size_t extra = host.len - domain.len;
    return str_is_nocase(domain, host.ptr + extra) && (!extra || domain.ptr[0] == '.' || host.ptr[extra - 1] == '.');
}

/* `ip` is NULL for a target that has a name. */
static bool entry_exempts(struct str entry, const struct url *target, const struct address *ip) {
    struct str host, prefix;
    struct address listed;
    int port;
    if (str_is(entry, "*")) return true;
    if (str_cut(entry, '/', &host, &prefix)) return ip && in_network(ip, host, prefix);
    if (!url_split_authority(entry, &host, &port) || (port && port != target->port)) return false;
    if (!ip) return in_domain(str_of(target->host), host);
    return address_parse(host, 0, &listed) && str_equal(address_bytes(&listed), address_bytes(ip));
}

bool proxy_exempts(const char *no_proxy, const struct url *target) {
    struct address address;
    const struct address *ip = address_parse(str_of(target->host), 0, &address) ? &address : NULL;
    if (ip ? address_is_loopback(ip) : text_equal(target->host, "localhost")) return true;
    struct str rest = str_of(no_proxy), entry;
    while (str_next(&rest, ',', &entry))
        if (entry_exempts(str_trim(entry), target, ip)) return true;
    return false;
}

static const char *either_variable(const char *upper, const char *lower) {
    return text_or(getenv(upper), text_or(getenv(lower), ""));
}

const char *proxy_from_environment(const struct url *target) {
    if (proxy_exempts(either_variable("NO_PROXY", "no_proxy"), target)) return "";
    return url_is_tls(target) ? either_variable("HTTPS_PROXY", "https_proxy")
                              : either_variable("HTTP_PROXY", "http_proxy");
}

static bool send_and_release(struct stream *stream, struct buf *message, int64_t deadline, struct error *err) {
    bool ok = stream_send(stream, buf_str(message), deadline, err);
    buf_release(message);
    return ok;
}

static bool refused_credentials(struct error *err) {
    return error_set(err, ERROR_FAILED, "the proxy wants a valid user and password; put them in its URL");
}

static bool connect_tunnel(struct stream *stream, const struct url *proxy, const struct url *target, int64_t deadline,
                           struct error *err) {
    struct buf request = {0};
    buf_add_text(&request, "CONNECT ");
    url_add_authority(&request, target->host, target->port);
    buf_add_text(&request, " HTTP/1.1\r\nHost: ");
    url_add_authority(&request, target->host, target->port);
    buf_add_text(&request, "\r\n");
    if (*proxy->userinfo) http_add_basic(&request, "Proxy-Authorization", str_of(proxy->userinfo));
    buf_add_text(&request, "\r\n");
    struct http_parser parser = {.no_body = true};
    bool ok = send_and_release(stream, &request, deadline, err);
    while (ok && !http_parser_done(&parser)) ok = http_receive(stream, &parser, NULL, NULL, deadline, err);
    int status = parser.status;
    http_parser_release(&parser);
    if (!ok || http_succeeded(status)) return ok;
    if (status == HTTP_PROXY_UNAUTHORIZED) return refused_credentials(err);
    return error_set(err, ERROR_NETWORK, "the proxy refused the tunnel with HTTP %d", status);
}

/* RFC 1928 and 1929. */
enum { SOCKS_VERSION = 5, SOCKS_CONNECT = 1, SOCKS_PASSWORD_VERSION = 1 };
enum socks_method { SOCKS_ANONYMOUS = 0, SOCKS_PASSWORD = 2 };
enum socks_address { SOCKS_IPV4 = 1, SOCKS_NAME = 3, SOCKS_IPV6 = 4 };

static bool receive_exactly(struct stream *stream, unsigned char *into, size_t len, int64_t deadline,
                            struct error *err) {
    for (size_t have = 0; have < len;) {
        struct str bytes;
        if (!stream_peek(stream, &bytes, deadline, err)) return false;
        if (!bytes.len) return error_set(err, ERROR_NETWORK, "the proxy closed the connection");
        size_t count = MIN(len - have, bytes.len);
        memcpy(into + have, bytes.ptr, count);
        stream_consume(stream, count);
        have += count;
    }
    return true;
}

static void add_counted(struct buf *message, struct str text) {
    text.len = MIN(text.len, (size_t)UINT8_MAX);
    buf_add_char(message, (char)text.len);
    buf_add_str(message, text);
}

static bool socks_log_in(struct stream *stream, const char *userinfo, int64_t deadline, struct error *err) {
    const char methods = *userinfo ? 2 : 1, greeting[] = {SOCKS_VERSION, methods, SOCKS_ANONYMOUS, SOCKS_PASSWORD};
    unsigned char reply[2];
    if (!stream_send(stream, (struct str){greeting, 2 + (size_t)methods}, deadline, err) ||
        !receive_exactly(stream, reply, sizeof reply, deadline, err))
        return false;
    if (reply[0] != SOCKS_VERSION) return error_set(err, ERROR_INVALID, "the proxy does not speak SOCKS5");
    if (reply[1] == SOCKS_ANONYMOUS) return true;
    if (reply[1] != SOCKS_PASSWORD) return refused_credentials(err);
    struct str user, password;
    str_cut(str_of(userinfo), ':', &user, &password);
    struct buf message = {0};
    buf_add_char(&message, SOCKS_PASSWORD_VERSION);
    add_counted(&message, user);
    add_counted(&message, password);
    return send_and_release(stream, &message, deadline, err) &&
           receive_exactly(stream, reply, sizeof reply, deadline, err) && (reply[1] == 0 || refused_credentials(err));
}

static bool socks_connect(struct stream *stream, const struct url *target, int64_t deadline, struct error *err) {
    struct buf message = {0};
    struct address ip;
    buf_add(&message, (char[]){SOCKS_VERSION, SOCKS_CONNECT, 0}, 3);
    if (address_parse(str_of(target->host), 0, &ip)) {
        buf_add_char(&message, ip.any.sa_family == AF_INET ? SOCKS_IPV4 : SOCKS_IPV6);
        buf_add_str(&message, address_bytes(&ip));
    } else {
        buf_add_char(&message, SOCKS_NAME);
        add_counted(&message, str_of(target->host));
    }
    uint16_t port = htons((uint16_t)target->port);
    buf_add(&message, &port, sizeof port);

    struct {
        unsigned char version, failure, reserved, address_type, first_byte;
    } reply;
    if (!send_and_release(stream, &message, deadline, err) ||
        !receive_exactly(stream, (unsigned char *)&reply, sizeof reply, deadline, err))
        return false;
    if (reply.failure) return error_set(err, ERROR_NETWORK, "the proxy refused the tunnel with code %d", reply.failure);
    unsigned char bound[UINT8_MAX + sizeof port];
    size_t left = reply.address_type == SOCKS_NAME   ? reply.first_byte
                  : reply.address_type == SOCKS_IPV4 ? sizeof(struct in_addr) - 1
                                                     : sizeof(struct in6_addr) - 1;
    return receive_exactly(stream, bound, left + sizeof port, deadline, err);
}

bool proxy_tunnel(struct stream *stream, const struct url *proxy, const struct url *target, int64_t deadline,
                  struct error *err) {
    if (!proxy_is_socks(proxy)) return connect_tunnel(stream, proxy, target, deadline, err);
    return socks_log_in(stream, proxy->userinfo, deadline, err) && socks_connect(stream, target, deadline, err);
}
