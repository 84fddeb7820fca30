/* Choosing a proxy, and tunnelling through it. */
#pragma once
#include "net/tls.h"
#include "net/url.h"

/* Whether a NO_PROXY list (*, IP addresses, CIDRs and domains, with optional ports) or being loopback exempts a URL. */
bool proxy_exempts(const char *no_proxy, const struct url *target);
/* The proxy that the environment sets for the URL, or "". */
const char *proxy_from_environment(const struct url *target);

static inline bool proxy_is_socks(const struct url *proxy) { return text_starts(proxy->scheme, "socks"); }
/* Asks the proxy at the other end of the stream for a tunnel, by CONNECT or SOCKS5. The proxy looks up the name. */
bool proxy_tunnel(struct stream *stream, const struct url *proxy, const struct url *target, int64_t deadline,
                  struct error *err);
