/* The first messages of TLS 1.3 (RFC 8446, 4.1): what we offer, and the key that we come to share with the server. */
#pragma once
#include "net/tls13_record.h"
#include "net/tls13_wire.h"

enum tls13_extension {
    EXTENSION_SERVER_NAME = 0,
    EXTENSION_GROUPS = 10,
    EXTENSION_SIGNATURES = 13,
    EXTENSION_VERSIONS = 43,
    EXTENSION_COOKIE = 44,
    EXTENSION_KEY_SHARE = 51,
};
enum { ALERT_MISSING_EXTENSION = 109 };

struct tls13_scheme {
    uint16_t code;
    struct signature_scheme scheme;
    int curve; /* For ECDSA. */
};
/* Those that may sign a handshake. */
enum { TLS13_SCHEME_COUNT = 6 };
extern const struct tls13_scheme tls13_schemes[TLS13_SCHEME_COUNT];

enum { TLS13_RANDOM_BYTES = 32 };
struct tls13_offer {
    const char *server_name; /* May be NULL. */
    unsigned char random[TLS13_RANDOM_BYTES], session_id[TLS13_RANDOM_BYTES];
    int group; /* Of the key share. BearSSL numbers curves as TLS does. */
    br_ec_private_key key;
    unsigned char key_bytes[BR_EC_KBUF_PRIV_MAX_SIZE];
};
void tls13_offer_init(struct tls13_offer *offer, const char *server_name, const br_prng_class **random);
/* Replaces the key. False if we did not offer that group, or have shared a key of it already. */
bool tls13_offer_regroup(struct tls13_offer *offer, int group, const br_prng_class **random);
/* Appends the body of a ClientHello. The cookie may be empty. */
void tls13_write_client_hello(struct buf *out, const struct tls13_offer *offer, struct str cookie);

struct tls13_server_hello {
    bool is_retry;
    const struct tls13_suite *suite;
    int group; /* 0 if a retry asks for no other. */
    struct str key, cookie;
};
/* Reads a ServerHello or a HelloRetryRequest, and refuses one that picks anything that we did not offer. */
bool tls13_read_server_hello(struct tls13_records *records, const struct tls13_offer *offer, struct str body,
                             struct tls13_server_hello *hello);
/* The handshake secret. False if the server's key is not a proper point of our key's group. */
bool tls13_agree(const struct tls13_offer *offer, const struct tls13_server_hello *hello, struct tls13_secret *secret);

/* Puts the content of each wanted extension at the same index of `found`, with a NULL ptr for one that is absent. It
 * refuses a malformed list, a repeat and one of ours that belongs in another message, and also any that we do not know
 * unless `ignores_others`. */
bool tls13_read_extensions(struct tls13_records *records, struct str list, const enum tls13_extension *wanted,
                           size_t count, bool ignores_others, struct str *found);
