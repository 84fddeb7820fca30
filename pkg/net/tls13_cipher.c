#include "net/tls13_cipher.h"

const struct tls13_suite tls13_suites[TLS13_SUITE_COUNT] = {
    {.code = 0x1301, .hash = &br_sha256_vtable, .key_len = 16},
    {.code = 0x1302, .hash = &br_sha384_vtable, .key_len = 32},
    {.code = 0x1303, .hash = &br_sha256_vtable, .key_len = 32, .is_chacha = true},
};

static const struct tls13_secret zeros;

static struct str bytes_of(const struct tls13_suite *suite, const struct tls13_secret *secret) {
    return (struct str){.ptr = (const char *)secret->bytes, .len = hash_size(suite->hash)};
}

static struct tls13_secret hash_of(const struct tls13_suite *suite, struct str messages) {
    struct tls13_secret digest = {0};
    hash_bytes(suite->hash, messages, digest.bytes);
    return digest;
}

struct tls13_secret tls13_hmac(const struct tls13_suite *suite, const struct tls13_secret *key, struct str data) {
    br_hmac_key_context keyed;
    br_hmac_context hmac;
    struct tls13_secret result = {0};
    br_hmac_key_init(&keyed, suite->hash, key->bytes, hash_size(suite->hash));
    br_hmac_init(&hmac, &keyed, 0);
    br_hmac_update(&hmac, data.ptr, data.len);
    br_hmac_out(&hmac, result.bytes);
    return result;
}

/* HKDF-Expand-Label. Nothing is longer than the hash, so it takes one block. The first `len` bytes are the result. */
static struct tls13_secret expand(const struct tls13_suite *suite, const struct tls13_secret *secret, const char *label,
                                  struct str context, size_t len) {
    struct buf info = {0};
    buf_add(&info, (unsigned char[]){0, (unsigned char)len, (unsigned char)(strlen("tls13 ") + strlen(label))}, 3);
    buf_printf(&info, "tls13 %s", label);
    buf_add_char(&info, (char)context.len);
    buf_add_str(&info, context);
    buf_add_char(&info, 1);
    struct tls13_secret result = tls13_hmac(suite, secret, buf_str(&info));
    buf_release(&info);
    return result;
}

struct tls13_secret tls13_derive(const struct tls13_suite *suite, const struct tls13_secret *secret, const char *label,
                                 struct str messages) {
    struct tls13_secret digest = hash_of(suite, messages);
    return expand(suite, secret, label, bytes_of(suite, &digest), hash_size(suite->hash));
}

static struct tls13_secret next_stage(const struct tls13_suite *suite, const struct tls13_secret *stage,
                                      struct str input) {
    struct tls13_secret salt = tls13_derive(suite, stage, "derived", str_of(""));
    return tls13_hmac(suite, &salt, input);
}

struct tls13_secret tls13_handshake_secret(const struct tls13_suite *suite, struct str shared_key) {
    struct tls13_secret early = tls13_hmac(suite, &zeros, bytes_of(suite, &zeros));
    return next_stage(suite, &early, shared_key);
}

struct tls13_secret tls13_master_secret(const struct tls13_suite *suite, const struct tls13_secret *handshake) {
    return next_stage(suite, handshake, bytes_of(suite, &zeros));
}

struct tls13_secret tls13_finished(const struct tls13_suite *suite, const struct tls13_secret *traffic,
                                   struct str messages) {
    struct tls13_secret key = expand(suite, traffic, "finished", str_of(""), hash_size(suite->hash));
    struct tls13_secret digest = hash_of(suite, messages);
    return tls13_hmac(suite, &key, bytes_of(suite, &digest));
}

void tls13_cipher_init(struct tls13_cipher *cipher, const struct tls13_suite *suite, struct tls13_secret traffic) {
    *cipher = (struct tls13_cipher){.suite = suite, .traffic = traffic};
    struct tls13_secret key = expand(suite, &traffic, "key", str_of(""), suite->key_len);
    struct tls13_secret iv = expand(suite, &traffic, "iv", str_of(""), sizeof cipher->iv);
    memcpy(cipher->key, key.bytes, suite->key_len);
    memcpy(cipher->iv, iv.bytes, sizeof cipher->iv);
    if (suite->is_chacha) return;
    const br_block_ctr_class *in_hardware = br_aes_x86ni_ctr_get_vtable();
    (in_hardware ? in_hardware : &br_aes_ct64_ctr_vtable)->init(&cipher->aes.vtable, cipher->key, suite->key_len);
    br_ghash carryless = br_ghash_pclmul_get();
    br_gcm_init(&cipher->gcm, &cipher->aes.vtable, carryless ? carryless : br_ghash_ctmul64);
}

void tls13_cipher_update(struct tls13_cipher *cipher) {
    const struct tls13_suite *suite = cipher->suite;
    tls13_cipher_init(cipher, suite,
                      expand(suite, &cipher->traffic, "traffic upd", str_of(""), hash_size(suite->hash)));
}

static void run(struct tls13_cipher *cipher, bool encrypts, unsigned char *record, size_t len, unsigned char *tag) {
    unsigned char nonce[TLS13_NONCE_BYTES], *content = record + TLS13_HEADER_BYTES;
    memcpy(nonce, cipher->iv, sizeof nonce);
    for (size_t i = 0; i < sizeof cipher->sequence; i++)
        nonce[sizeof nonce - 1 - i] ^= (unsigned char)(cipher->sequence >> 8 * i);
    cipher->sequence++;
    if (cipher->suite->is_chacha) {
        br_poly1305_ctmul_run(cipher->key, nonce, content, len, record, TLS13_HEADER_BYTES, tag, br_chacha20_ct_run,
                              encrypts);
        return;
    }
    br_gcm_reset(&cipher->gcm, nonce, sizeof nonce);
    br_gcm_aad_inject(&cipher->gcm, record, TLS13_HEADER_BYTES);
    br_gcm_flip(&cipher->gcm);
    br_gcm_run(&cipher->gcm, encrypts, content, len);
    br_gcm_get_tag(&cipher->gcm, tag);
}

void tls13_cipher_seal(struct tls13_cipher *cipher, unsigned char *record, size_t len) {
    run(cipher, true, record, len, record + TLS13_HEADER_BYTES + len);
}

bool tls13_cipher_open(struct tls13_cipher *cipher, unsigned char *record, size_t len) {
    unsigned char tag[TLS13_TAG_BYTES];
    run(cipher, false, record, len, tag);
    return secrets_equal(tag, record + TLS13_HEADER_BYTES + len, sizeof tag);
}
