/* TLS 1.2, by BearSSL's own engine, for a server that has turned down TLS 1.3. */
#pragma once
#include "net/tls_engine.h"

/* A server that marks its hello as one that could have spoken TLS 1.3 fails it with ERROR_CONFLICT. */
struct tls_engine *tls12_start(const struct tls_client *client);
