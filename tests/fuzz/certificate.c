/* Certificates and keys, as DER and as PEM. */
#include "base/base64.h"
#include "fuzz.h"
#include "net/verify.h"

static struct str as_pem(struct arena *arena, const char *label, struct str der) {
    struct buf pem = {0};
    buf_printf(&pem, "-----BEGIN %s-----\n", label);
    base64_encode(&pem, der);
    buf_printf(&pem, "\n-----END %s-----", label);
    return str_of(arena_take(arena, &pem));
}

/* The certificate is its own root, so that every check is reached. */
static void verify(struct str der, struct str pem, const char *name, struct error *err) {
    struct tls_trust *trust = tls_trust_parse(pem, err);
    MUST(trust);
    struct tls_options options = {.trust = trust};
    struct verifier verifier = {.options = &options, .name = name};
    for (int copy = 0; copy < 2; copy++) verifier_add(&verifier, der);
    bool accepted = verifier_finish(&verifier);
    MUST(accepted == (verifier.key != NULL));
    verifier_release(&verifier);
    tls_trust_free(trust);
}

static void fuzz(struct arena *arena, struct str input, struct error *err) {
    struct certificate certificate;
    if (certificate_parse(input, &certificate)) {
        certificate_covers(&certificate, "10.0.0.1");
        certificate_permits(&certificate, &certificate);
        verify(input, as_pem(arena, "CERTIFICATE", input), "b.a.test", err);
    }
    /* An input may be a key followed by its certificate in PEM. */
    tls_identity_drop(tls_identity_parse(input, as_pem(arena, "PRIVATE KEY", input), err));
}
