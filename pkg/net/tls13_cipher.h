/* The key schedule of TLS 1.3 (RFC 8446, 7) and the protection of its records (5.2). */
#pragma once
#include "net/signature.h"

struct tls13_suite {
    uint16_t code;
    const br_hash_class *hash;
    size_t key_len;
    bool is_chacha;
};
enum {
    TLS13_SUITE_COUNT = 3,
    TLS13_TAG_BYTES = 16,
    TLS13_HEADER_BYTES = 5,
    TLS13_NONCE_BYTES = 12,
    TLS13_MAX_KEY_BYTES = 32
};
extern const struct tls13_suite tls13_suites[TLS13_SUITE_COUNT];

/* As long as the suite's hash. */
struct tls13_secret {
    unsigned char bytes[br_sha384_SIZE];
};

struct tls13_secret tls13_hmac(const struct tls13_suite *suite, const struct tls13_secret *key, struct str data);
/* Derive-Secret. */
struct tls13_secret tls13_derive(const struct tls13_suite *suite, const struct tls13_secret *secret, const char *label,
                                 struct str messages);
/* The handshake secret for a shared key, and the master secret that follows from it. */
struct tls13_secret tls13_handshake_secret(const struct tls13_suite *suite, struct str shared_key);
struct tls13_secret tls13_master_secret(const struct tls13_suite *suite, const struct tls13_secret *handshake);
/* The content of a Finished message. */
struct tls13_secret tls13_finished(const struct tls13_suite *suite, const struct tls13_secret *traffic,
                                   struct str messages);

/* One direction of traffic. It protects nothing while its suite is NULL. */
struct tls13_cipher {
    const struct tls13_suite *suite;
    struct tls13_secret traffic;
    uint64_t sequence;
    unsigned char key[TLS13_MAX_KEY_BYTES], iv[TLS13_NONCE_BYTES];
    br_aes_gen_ctr_keys aes;
    br_gcm_context gcm; /* It points to `aes`, so a cipher is never copied. */
};
void tls13_cipher_init(struct tls13_cipher *cipher, const struct tls13_suite *suite, struct tls13_secret traffic);
/* For a KeyUpdate. */
void tls13_cipher_update(struct tls13_cipher *cipher);
/* These work in place on a record: its header, `len` bytes of content and then the tag. */
void tls13_cipher_seal(struct tls13_cipher *cipher, unsigned char *record, size_t len);
bool tls13_cipher_open(struct tls13_cipher *cipher, unsigned char *record, size_t len);
