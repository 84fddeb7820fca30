/* Absolute URLs of servers and proxies, and percent-encoding. */
#pragma once
#include "base/arena.h"
#include "base/error.h"

enum { URL_MAX_BYTES = 4096 };

/* No text is NULL. */
struct url {
    const char *scheme;   /* lower case: http, https, socks5 or socks5h */
    const char *userinfo; /* "user:password", decoded, or "" */
    const char *host;     /* lower case; an IPv6 address has no brackets */
    int port;             /* the scheme's own if none was written */
    const char *path;     /* still encoded, with no final slash: "" or "/k8s/clusters/1" */
    const char *query;    /* still encoded, without its "?" */
};

/* Text with no scheme gets `default_scheme`, or is refused if that is NULL. Errors never repeat a password. */
bool url_parse(struct arena *arena, const char *text, const char *default_scheme, struct url *url, struct error *err);
static inline bool url_is_tls(const struct url *url) { return text_equal(url->scheme, "https"); }
/* Scheme, host, port and path: fit to show, since the userinfo is left out. */
const char *url_text(struct arena *arena, const struct url *url);
/* Adds "host:port", with brackets around an IPv6 address. */
void url_add_authority(struct buf *out, const char *host, int port);
/* The same without the port if it is the scheme's own, as in a Host header. */
void url_add_short_authority(struct buf *out, const struct url *url);
/* Splits "host", "host:80", ":80", "[::1]:80" or "::1". *port is 0 if there is none. */
bool url_split_authority(struct str authority, struct str *host, int *port);

/* Escapes all but letters, digits and -._~, so the result is safe as one path segment or query value. */
void url_add_encoded(struct buf *out, struct str text);
const char *url_encode(struct arena *arena, const char *text);
