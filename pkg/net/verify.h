/* Verifies a server's certificates. BearSSL checks the signatures; on its own it would ignore IP addresses, name
 * constraints and key usage, and accept a common name, so those rules are here. */
#pragma once
#include <bearssl.h>

#include "net/certificate.h"
#include "net/tls.h"

enum { MAX_CHAIN_CERTIFICATES = 16, MAX_CHAIN_BYTES = 128 << 10 };

/* What the TLS engine calls during one handshake. */
struct verifier {
    const br_x509_class *vtable;
    const struct tls_options *options;
    const char *name;
    struct error problem; /* ERROR_NONE unless the certificates were refused */

    /* Private. */
    struct arena arena;
    struct buf arriving;
    size_t received;
    certificate_list chain;
    const br_x509_pkey *key;
};

void verifier_init(struct verifier *verifier, const char *name, const struct tls_options *options);
void verifier_release(struct verifier *verifier);

/* The key lives in the arena. NULL if BearSSL cannot use it: Ed25519, or RSA over 4096 bits. */
const br_x509_pkey *certificate_key(struct arena *arena, const struct certificate *certificate);
