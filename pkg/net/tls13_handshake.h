/* The client's handshake of TLS 1.3 (RFC 8446, 4), with no resumption and no early data. It takes whole messages, and
 * any but the one that is due ends the connection. */
#pragma once
#include "net/tls13_hello.h"
#include "net/tls_engine.h"

enum tls13_stage {
    AWAITS_HELLO,
    AWAITS_EXTENSIONS,
    AWAITS_REQUEST_OR_CERTIFICATE,
    AWAITS_CERTIFICATE,
    AWAITS_SIGNATURE,
    AWAITS_FINISHED,
    CONNECTED,
};
enum { TLS13_MESSAGE_HEADER_BYTES = 4, TLS13_MAX_MESSAGE_BYTES = MAX_CHAIN_BYTES + (4 << 10) };

struct tls13_handshake {
    struct tls13_records *records;
    enum tls13_stage stage;
    const struct tls13_suite *suite; /* NULL until the server has answered in TLS 1.3. */

    struct tls_client client;
    br_hmac_drbg_context random;
    struct tls13_offer offer;
    struct buf transcript;
    struct tls13_secret secret; /* The handshake secret. */
    bool is_certificate_wanted;
    const struct tls13_scheme *own_scheme; /* NULL if we have no certificate that the server can check. */
};

/* Sends the ClientHello. */
void tls13_handshake_start(struct tls13_handshake *handshake, struct tls13_records *records,
                           const struct tls_client *client);
void tls13_handshake_release(struct tls13_handshake *handshake);
/* Takes a message with its header. `ends_record` says that no byte came after it, as a change of keys demands. */
bool tls13_handshake_take(struct tls13_handshake *handshake, struct str message, bool ends_record);
/* Tells the server, and goes on to the next key for writing. */
void tls13_update_writing_key(struct tls13_records *records);
