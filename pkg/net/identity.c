#include "net/identity.h"

#include <stdatomic.h>

#include "net/verify.h"

struct tls_identity {
    atomic_int holders;
    struct arena arena;
    VEC(br_x509_certificate) chain;
    int64_t expiry;
    union {
        br_skey_decoder_context key;
        /* BearSSL 0.6 lets an oversized key run past the buffer that ends this struct, by up to 24 bytes. */
        char room[offsetof(br_skey_decoder_context, key_data) + (size_t)3 * BR_X509_BUFSIZE_KEY];
    };
};

static bool contains(struct str text, const char *part) {
    return text.len && memmem(text.ptr, text.len, part, strlen(part));
}

static bool decode_key(struct tls_identity *identity, struct str pem, struct error *err) {
    if (contains(pem, "BEGIN ENCRYPTED") || contains(pem, "4,ENCRYPTED"))
        return error_set(err, ERROR_INVALID, "the client key is encrypted; decrypt it with `openssl pkey`");
    struct str label, der;
    while (pem_next(&identity->arena, &pem, &label, &der)) {
        if (!str_strip_suffix(&label, "PRIVATE KEY")) continue;
        br_skey_decoder_init(&identity->key);
        br_skey_decoder_push(&identity->key, der.ptr, der.len);
        const br_rsa_private_key *rsa = br_skey_decoder_get_rsa(&identity->key);
        if (rsa ? rsa->n_bitlen <= MAX_RSA_BITS && rsa->plen + rsa->qlen <= BR_X509_BUFSIZE_KEY
                : br_skey_decoder_get_ec(&identity->key) != NULL)
            return true;
        return error_set(err, ERROR_INVALID,
                         "the client key is damaged or of an unsupported kind; use RSA of up to %d bits, P-256, P-384 "
                         "or P-521",
                         MAX_RSA_BITS);
    }
    return error_set(err, ERROR_INVALID, "the client key is not in PEM form (-----BEGIN PRIVATE KEY-----)");
}

/* BearSSL 0.6's own function for this has no room for 4096 bits. */
static bool factors_make_modulus(const br_rsa_private_key *private_key, const br_rsa_public_key *public_key) {
    size_t len = private_key->plen + private_key->qlen;
    unsigned char product[BR_X509_BUFSIZE_KEY] = {0};
    for (size_t i = private_key->plen; i-- > 0;) {
        unsigned carry = 0;
        for (size_t j = private_key->qlen; j-- > 0; carry >>= 8) {
            carry += product[i + j + 1] + (unsigned)private_key->p[i] * private_key->q[j];
            product[i + j + 1] = (unsigned char)carry;
        }
        product[i] = (unsigned char)carry;
    }
    size_t zeros = 0;
    while (zeros < len && !product[zeros]) zeros++;
    return len - zeros == public_key->nlen && memcmp(product + zeros, public_key->n, public_key->nlen) == 0;
}

static bool key_fits(const br_skey_decoder_context *private_key, const br_x509_pkey *public_key) {
    const br_rsa_private_key *rsa = br_skey_decoder_get_rsa(private_key);
    unsigned char derived[BR_X509_BUFSIZE_KEY];
    if (!public_key || public_key->key_type != br_skey_decoder_key_type(private_key)) return false;
    if (rsa) return factors_make_modulus(rsa, &public_key->key.rsa);
    const br_ec_private_key *ec = br_skey_decoder_get_ec(private_key);
    if (ec->curve != public_key->key.ec.curve || ec->xlen > public_key->key.ec.qlen / 2) return false;
    size_t len = br_ec_compute_pub(&br_ec_all_m31, NULL, derived, ec);
    return len == public_key->key.ec.qlen && memcmp(derived, public_key->key.ec.q, len) == 0;
}

static bool load(struct tls_identity *identity, struct str certificate_pem, struct str key_pem, struct error *err) {
    certificate_list certificates = {0};
    certificates_from_pem(&identity->arena, certificate_pem, &certificates);
    if (!certificates.len)
        return error_set(err, ERROR_INVALID, "the client certificate is not in PEM form (-----BEGIN CERTIFICATE-----)");
    if (!decode_key(identity, key_pem, err)) return false;
    if (!key_fits(&identity->key, certificate_key(&identity->arena, certificates.items)))
        return error_set(err, ERROR_INVALID,
                         "the client key does not belong to the client certificate; give the pair issued together");
    identity->expiry = certificates.items[0].not_after;
    VEC_EACH (certificate, &certificates)
        *VEC_PUSH(&identity->arena, &identity->chain) =
            (br_x509_certificate){(unsigned char *)certificate->der.ptr, certificate->der.len};
    return true;
}

struct tls_identity *tls_identity_parse(struct str certificate_pem, struct str key_pem, struct error *err) {
    struct tls_identity *identity = tls_identity_hold(HEAP_NEW(struct tls_identity));
    if (load(identity, certificate_pem, key_pem, err)) return identity;
    tls_identity_drop(identity);
    return NULL;
}

struct tls_identity *tls_identity_hold(struct tls_identity *identity) {
    if (identity) identity->holders++;
    return identity;
}

void tls_identity_drop(struct tls_identity *identity) {
    if (!identity || --identity->holders) return;
    arena_release(&identity->arena);
    free(identity);
}

int64_t tls_identity_expiry(const struct tls_identity *identity) { return identity->expiry; }

void tls_identity_install(const struct tls_identity *identity, br_ssl_client_context *client) {
    const br_rsa_private_key *rsa = br_skey_decoder_get_rsa(&identity->key);
    if (rsa)
        br_ssl_client_set_single_rsa(client, identity->chain.items, identity->chain.len, rsa,
                                     br_rsa_pkcs1_sign_get_default());
    else
        br_ssl_client_set_single_ec(client, identity->chain.items, identity->chain.len,
                                    br_skey_decoder_get_ec(&identity->key), BR_KEYTYPE_SIGN, 0, &br_ec_all_m31,
                                    br_ecdsa_i31_sign_asn1);
}

const br_skey_decoder_context *tls_identity_key(const struct tls_identity *identity) { return &identity->key; }

size_t tls_identity_chain(const struct tls_identity *identity, const br_x509_certificate **chain) {
    *chain = identity->chain.items;
    return identity->chain.len;
}
