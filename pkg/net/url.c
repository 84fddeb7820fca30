#include "net/url.h"

#include <arpa/inet.h>
#include <ctype.h>

static const struct scheme {
    const char *name;
    int port;
} schemes[] = {{"http", 80}, {"https", 443}, {"socks5", 1080}, {"socks5h", 1080}};

enum { MAX_HOST_BYTES = 254 };

static bool is_unreserved(char c) { return isalnum((unsigned char)c) || (c && strchr("-._~", c)); }

static bool is_host(const char *host) {
    struct in6_addr address;
    if (strchr(host, ':')) return inet_pton(AF_INET6, host, &address) == 1;
    size_t len = 0;
    while (is_unreserved(host[len])) len++;
    return len && len <= MAX_HOST_BYTES && !host[len];
}

bool url_split_authority(struct str authority, struct str *host, int *port) {
    struct str rest;
    *port = 0;
    if (str_strip_prefix(&authority, "[")) {
        if (!str_cut(authority, ']', host, &rest) || (rest.len && !str_strip_prefix(&rest, ":"))) return false;
    } else if (str_cut(authority, ':', host, &rest) && memchr(rest.ptr, ':', rest.len)) {
        *host = authority;
        return true;
    }
    if (!rest.len) return true;
    int64_t number;
    if (!isdigit((unsigned char)rest.ptr[0]) || !str_to_int(rest, &number) || number > UINT16_MAX) return false;
    *port = (int)number;
    return true;
}

static const char *decode(struct arena *arena, struct str text) {
    char *decoded = arena_str(arena, text), *to = decoded;
    for (const char *from = decoded; *from; to++) {
        bool escaped = from[0] == '%' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2]);
        *to = (char)(escaped ? strtol((char[]){from[1], from[2], 0}, NULL, 16) : *from);
        from += escaped ? strlen("%00") : 1;
    }
    *to = 0;
    return decoded;
}

static bool take_scheme(struct str *rest, const char *default_scheme, struct url *url, struct error *err) {
    struct str name, after;
    if (str_cut(*rest, ':', &name, &after) && str_strip_prefix(&after, "//"))
        *rest = after;
    else
        name = str_of(default_scheme);
    for (size_t i = 0; i < COUNT(schemes); i++) {
        if (!str_is_nocase(name, schemes[i].name)) continue;
        url->scheme = schemes[i].name;
        url->port = schemes[i].port;
        return true;
    }
    return error_set(err, ERROR_INVALID, "the URL must start with http:// or https://");
}

static bool read_authority(struct arena *arena, struct str authority, struct url *url, struct error *err) {
    size_t skipped = authority.len;
    while (skipped && authority.ptr[skipped - 1] != '@') skipped--;
    url->userinfo = skipped ? decode(arena, (struct str){authority.ptr, skipped - 1}) : "";
    struct str host;
    int port;
    if (!url_split_authority((struct str){authority.ptr + skipped, authority.len - skipped}, &host, &port))
        return error_set(err, ERROR_INVALID, "the URL's port is not a number up to 65535");
    char *lower = arena_str(arena, host);
    for (char *c = lower; *c; c++) *c = (char)tolower((unsigned char)*c);
    url->host = lower;
    if (port) url->port = port;
    return is_host(lower) || error_set(err, ERROR_INVALID, "the URL has no valid host name or IP address");
}

bool url_parse(struct arena *arena, const char *text, const char *default_scheme, struct url *url, struct error *err) {
    struct str rest = str_trim(str_of(text)), fragment, query;
    if (rest.len > URL_MAX_BYTES) return error_set(err, ERROR_INVALID, "the URL is over %d bytes long", URL_MAX_BYTES);
    for (size_t i = 0; i < rest.len; i++)
        if (!isgraph((unsigned char)rest.ptr[i]))
            return error_set(err, ERROR_INVALID, "the URL has a space or a character that needs percent-encoding");
    if (!take_scheme(&rest, default_scheme, url, err)) return false;
    str_cut(rest, '#', &rest, &fragment);
    str_cut(rest, '?', &rest, &query);
    struct str authority, after;
    str_cut(rest, '/', &authority, &after);
    struct str path = {rest.ptr + authority.len, rest.len - authority.len};
    while (path.len && path.ptr[path.len - 1] == '/') path.len--;
    url->path = arena_str(arena, path);
    url->query = arena_str(arena, query);
    return read_authority(arena, authority, url, err);
}

static void add_host(struct buf *out, const char *host) { buf_printf(out, strchr(host, ':') ? "[%s]" : "%s", host); }

void url_add_authority(struct buf *out, const char *host, int port) {
    add_host(out, host);
    buf_printf(out, ":%d", port);
}

void url_add_short_authority(struct buf *out, const struct url *url) {
    add_host(out, url->host);
    for (size_t i = 0; i < COUNT(schemes); i++)
        if (text_equal(url->scheme, schemes[i].name) && url->port != schemes[i].port) buf_printf(out, ":%d", url->port);
}

const char *url_text(struct arena *arena, const struct url *url) {
    struct buf text = {0};
    buf_printf(&text, "%s://", url->scheme);
    url_add_short_authority(&text, url);
    buf_add_text(&text, url->path);
    return arena_take(arena, &text);
}

void url_add_encoded(struct buf *out, struct str text) {
    static const char digits[] = "0123456789ABCDEF";
    for (size_t i = 0; i < text.len; i++) {
        unsigned char c = (unsigned char)text.ptr[i];
        if (is_unreserved(text.ptr[i]))
            buf_add_char(out, text.ptr[i]);
        else
            buf_add(out, (char[]){'%', digits[c >> 4], digits[c & 15]}, 3);
    }
}

const char *url_encode(struct arena *arena, const char *text) {
    struct buf encoded = {0};
    url_add_encoded(&encoded, str_of(text));
    return arena_take(arena, &encoded);
}
