#include "net/signature.h"

/* BearSSL 0.6 has this for OAEP, and declares it only in its private header. It masks the data with MGF1. */
void br_mgf1_xor(void *data, size_t len, const br_hash_class *dig, const void *seed, size_t seed_len);

enum { MIN_RSA_BYTES = 128, MAX_RSA_BYTES = MAX_RSA_BITS / 8, PSS_ZEROS = 8, PSS_TRAILER = 0xBC };

void hash_bytes(const br_hash_class *hash, struct str bytes, unsigned char *digest) {
    br_hash_compat_context context;
    hash->init(&context.vtable);
    hash->update(&context.vtable, bytes.ptr, bytes.len);
    hash->out(&context.vtable, digest);
}

bool secrets_equal(const void *a, const void *b, size_t len) {
    volatile unsigned char difference = 0;
    for (size_t i = 0; i < len; i++) difference |= ((const unsigned char *)a)[i] ^ ((const unsigned char *)b)[i];
    return difference == 0;
}

void secret_wipe(void *secret, size_t len) {
    for (size_t i = 0; i < len; i++) ((volatile unsigned char *)secret)[i] = 0;
}

/* The block of EMSA-PSS (RFC 8017, 9.1), which ends a buffer as long as the modulus, and has one bit less. */
struct pss_block {
    unsigned char *padding, *digest; /* The padding ends with the salt. */
    size_t padding_len, hash_len;
    unsigned char first_byte_mask;
};

static bool pss_lay_out(unsigned char *buffer, size_t modulus_bits, const br_hash_class *hash,
                        struct pss_block *block) {
    size_t len = (modulus_bits - 1 + 7) / 8, hash_len = hash_size(hash);
    if (len < 2 * hash_len + 2) return false;
    unsigned char *start = buffer + (modulus_bits + 7) / 8 - len;
    *block = (struct pss_block){.padding = start,
                                .digest = start + len - hash_len - 1,
                                .padding_len = len - hash_len - 1,
                                .hash_len = hash_len,
                                .first_byte_mask = (unsigned char)(0xFF >> (8 * len - (modulus_bits - 1)))};
    return true;
}

/* The buffer starts zeroed. */
static void pss_encode(const struct pss_block *block, const br_hash_class *hash, const unsigned char *digest,
                       const unsigned char *salt) {
    unsigned char salted[PSS_ZEROS + 2 * MAX_HASH_BYTES] = {0}, *salt_at = block->digest - block->hash_len;
    memcpy(salted + PSS_ZEROS, digest, block->hash_len);
    memcpy(salted + PSS_ZEROS + block->hash_len, salt, block->hash_len);
    hash_bytes(hash, (struct str){.ptr = (char *)salted, .len = PSS_ZEROS + 2 * block->hash_len}, block->digest);
    memcpy(salt_at, salt, block->hash_len);
    salt_at[-1] = 1;
    br_mgf1_xor(block->padding, block->padding_len, hash, block->digest, block->hash_len);
    block->padding[0] &= block->first_byte_mask;
    block->digest[block->hash_len] = PSS_TRAILER;
}

/* It takes the salt out and encodes the whole again, so that no byte can go unchecked. */
static bool pss_verify(const br_hash_class *hash, const br_rsa_public_key *key, const unsigned char *digest,
                       struct str signature) {
    unsigned char opened[MAX_RSA_BYTES], unmasked[MAX_RSA_BYTES], expected[MAX_RSA_BYTES] = {0};
    size_t bits = 8 * key->nlen - (size_t)(__builtin_clz(key->n[0]) - 24);
    struct pss_block theirs, ours;
    memcpy(opened, signature.ptr, signature.len);
    if (!br_rsa_public_get_default()(opened, signature.len, key) || !pss_lay_out(unmasked, bits, hash, &theirs) ||
        !pss_lay_out(expected, bits, hash, &ours))
        return false;
    memcpy(unmasked, opened, signature.len);
    br_mgf1_xor(theirs.padding, theirs.padding_len, hash, theirs.digest, theirs.hash_len);
    pss_encode(&ours, hash, digest, theirs.digest - theirs.hash_len);
    return secrets_equal(opened, expected, signature.len);
}

static bool pkcs1_verify(const br_hash_class *hash, const br_rsa_public_key *key, const unsigned char *digest,
                         struct str signature) {
    const unsigned char *oid = hash == &br_sha256_vtable   ? BR_HASH_OID_SHA256
                               : hash == &br_sha384_vtable ? BR_HASH_OID_SHA384
                                                           : BR_HASH_OID_SHA512;
    unsigned char signed_digest[MAX_HASH_BYTES];
    return br_rsa_pkcs1_vrfy_get_default()((const unsigned char *)signature.ptr, signature.len, oid, hash_size(hash),
                                           key, signed_digest) &&
           secrets_equal(signed_digest, digest, hash_size(hash));
}

bool signature_verify(struct signature_scheme scheme, const br_x509_pkey *key, struct str message,
                      struct str signature) {
    if (scheme.kind == SIGNATURE_UNSUPPORTED) return false;
    unsigned char digest[MAX_HASH_BYTES];
    hash_bytes(scheme.hash, message, digest);
    if (scheme.kind == SIGNATURE_ECDSA)
        return key->key_type == BR_KEYTYPE_EC && br_ecdsa_i31_vrfy_asn1(&br_ec_all_m31, digest, hash_size(scheme.hash),
                                                                        &key->key.ec, signature.ptr, signature.len);
    const br_rsa_public_key *rsa = &key->key.rsa;
    if (key->key_type != BR_KEYTYPE_RSA || rsa->nlen < MIN_RSA_BYTES || rsa->nlen > MAX_RSA_BYTES || !rsa->n[0] ||
        signature.len != rsa->nlen)
        return false;
    return (scheme.kind == SIGNATURE_RSA_PSS ? pss_verify : pkcs1_verify)(scheme.hash, rsa, digest, signature);
}

bool signature_sign(const br_hash_class *hash, const br_skey_decoder_context *key, struct str message,
                    const unsigned char *salt, struct buf *out) {
    unsigned char digest[MAX_HASH_BYTES], signature[MAX_RSA_BYTES] = {0};
    const br_rsa_private_key *rsa = br_skey_decoder_get_rsa(key);
    struct pss_block block;
    size_t len = 0;
    hash_bytes(hash, message, digest);
    if (!rsa) {
        len = br_ecdsa_i31_sign_asn1(&br_ec_all_m31, hash, digest, br_skey_decoder_get_ec(key), signature);
    } else if (rsa->n_bitlen && pss_lay_out(signature, rsa->n_bitlen, hash, &block)) {
        pss_encode(&block, hash, digest, salt);
        if (br_rsa_private_get_default()(signature, rsa)) len = (rsa->n_bitlen + 7) / 8;
    }
    buf_add(out, signature, len);
    return len > 0;
}
