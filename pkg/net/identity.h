/* The part of a client certificate that only the TLS code sees. */
#pragma once
#include <bearssl.h>

#include "net/tls.h"

/* The engine borrows the chain and the key until its handshake ends. */
void tls_identity_install(const struct tls_identity *identity, br_ssl_client_context *client);
const br_skey_decoder_context *tls_identity_key(const struct tls_identity *identity);
/* Returns the number of certificates. */
size_t tls_identity_chain(const struct tls_identity *identity, const br_x509_certificate **chain);
