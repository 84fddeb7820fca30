/* The part of a client certificate that only the TLS code sees. */
#pragma once
#include <bearssl.h>

#include "net/tls.h"

/* The engine borrows the chain and the key until its handshake ends. */
void tls_identity_install(const struct tls_identity *identity, br_ssl_client_context *client);
