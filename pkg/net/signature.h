/* The signatures of certificates and of TLS 1.3, on BearSSL's arithmetic. SHA-1 is left out, as in kubectl. */
#pragma once
#include <bearssl.h>

#include "base/buf.h"

enum signature_kind { SIGNATURE_UNSUPPORTED, SIGNATURE_ECDSA, SIGNATURE_RSA_PKCS1, SIGNATURE_RSA_PSS };
/* RSA-PSS uses one hash throughout, and a salt as long as that hash. */
struct signature_scheme {
    enum signature_kind kind;
    const br_hash_class *hash;
};

enum { MAX_HASH_BYTES = br_sha512_SIZE, MAX_RSA_BITS = 4096 };
static inline size_t hash_size(const br_hash_class *hash) {
    return (hash->desc >> BR_HASHDESC_OUT_OFF) & BR_HASHDESC_OUT_MASK;
}
void hash_bytes(const br_hash_class *hash, struct str bytes, unsigned char *digest);
/* It takes the same time wherever they differ. */
bool secrets_equal(const void *a, const void *b, size_t len);
/* Writes zeros, even where the compiler sees that nothing will read them. */
void secret_wipe(void *secret, size_t len);

/* False too if the key is not of the scheme's kind. */
bool signature_verify(struct signature_scheme scheme, const br_x509_pkey *key, struct str message,
                      struct str signature);
/* Appends an ECDSA or RSA-PSS signature, whichever suits the key. `salt` is MAX_HASH_BYTES of randomness. */
bool signature_sign(const br_hash_class *hash, const br_skey_decoder_context *key, struct str message,
                    const unsigned char *salt, struct buf *out);
