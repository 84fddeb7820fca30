/* Verifies a server's certificates, by the rules that kubectl has. */
#pragma once
#include "net/certificate.h"
#include "net/tls.h"

enum { MAX_CHAIN_CERTIFICATES = 16, MAX_CHAIN_BYTES = 128 << 10 };

/* For one handshake. Set the first two, and leave the rest zero. */
struct verifier {
    const struct tls_options *options;
    const char *name;

    struct error problem;    /* ERROR_NONE unless the certificates were refused. */
    const br_x509_pkey *key; /* The leaf's, once they are accepted. */
    struct arena arena;
    size_t received;
    certificate_list chain;
};

/* Copies the next certificate that the server has sent, the leaf first. */
void verifier_add(struct verifier *verifier, struct str der);
bool verifier_finish(struct verifier *verifier);
void verifier_release(struct verifier *verifier);

/* The key lives in the arena. NULL if BearSSL cannot use it: Ed25519, or RSA over 4096 bits. */
const br_x509_pkey *certificate_key(struct arena *arena, const struct certificate *certificate);
