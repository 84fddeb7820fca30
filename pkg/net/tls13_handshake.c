#include "net/tls13_handshake.h"

#include "net/identity.h"

enum message_type {
    CLIENT_HELLO = 1,
    SERVER_HELLO = 2,
    NEW_SESSION_TICKET = 4,
    ENCRYPTED_EXTENSIONS = 8,
    CERTIFICATE = 11,
    CERTIFICATE_REQUEST = 13,
    CERTIFICATE_VERIFY = 15,
    FINISHED = 20,
    KEY_UPDATE = 24,
    MESSAGE_HASH = 254,
};

/* A message of ours is written straight into the transcript, and sent from there. */
static struct wire_mark begin_message(struct tls13_handshake *handshake, enum message_type type) {
    wire_add_number(&handshake->transcript, type, 1);
    return wire_begin(&handshake->transcript, 3);
}

static void send_message(struct tls13_handshake *handshake, struct wire_mark mark) {
    struct buf *transcript = &handshake->transcript;
    size_t start = mark.at - TLS13_MESSAGE_HEADER_BYTES;
    wire_end(transcript, mark);
    tls13_send(handshake->records, CONTENT_HANDSHAKE,
               (struct str){.ptr = transcript->ptr + start, .len = transcript->len - start});
}

static void send_hello(struct tls13_handshake *handshake, struct str cookie) {
    struct wire_mark mark = begin_message(handshake, CLIENT_HELLO);
    tls13_write_client_hello(&handshake->transcript, &handshake->offer, cookie);
    send_message(handshake, mark);
}

void tls13_handshake_start(struct tls13_handshake *handshake, struct tls13_records *records,
                           const struct tls_client *client) {
    *handshake = (struct tls13_handshake){.records = records, .client = *client};
    br_hmac_drbg_init(&handshake->random, &br_sha256_vtable, client->seed, sizeof client->seed);
    tls13_offer_init(&handshake->offer, client->indicated_name, &handshake->random.vtable);
    send_hello(handshake, str_of(""));
}

/* What is left would give away the keys of past traffic. */
void tls13_handshake_release(struct tls13_handshake *handshake) {
    buf_release(&handshake->transcript);
    struct tls13_handshake kept = {.records = handshake->records, .stage = handshake->stage, .suite = handshake->suite};
    secret_wipe(handshake, sizeof *handshake);
    *handshake = kept;
}

static struct tls13_secret traffic_secret(const struct tls13_handshake *handshake, const struct tls13_secret *stage,
                                          const char *label, const char *logged_as) {
    struct tls13_secret secret = tls13_derive(handshake->suite, stage, label, buf_str(&handshake->transcript));
    if (handshake->client.reveal)
        handshake->client.reveal(logged_as,
                                 (struct str){.ptr = (char *)secret.bytes, .len = hash_size(handshake->suite->hash)});
    return secret;
}

struct message {
    struct wire_reader body;
    struct str whole;
    struct str transcript_before; /* It is valid until the transcript grows. */
};

static bool is_whole(struct tls13_handshake *handshake, const struct wire_reader *body) {
    return wire_is_done(body) || tls13_refuse(handshake->records, BR_ALERT_DECODE_ERROR, "sent a malformed message");
}

/* The first hello gives way to its hash in the transcript (4.4.1). */
static bool retry(struct tls13_handshake *handshake, const struct message *message,
                  const struct tls13_server_hello *hello) {
    if (hello->group && !tls13_offer_regroup(&handshake->offer, hello->group, &handshake->random.vtable))
        return tls13_refuse(handshake->records, BR_ALERT_ILLEGAL_PARAMETER,
                            "asked again for a key that it cannot have");
    unsigned char digest[MAX_HASH_BYTES];
    hash_bytes(hello->suite->hash, message->transcript_before, digest);
    buf_truncate(&handshake->transcript, 0);
    wire_add_number(&handshake->transcript, MESSAGE_HASH, 1);
    wire_add_vector(&handshake->transcript, (struct str){.ptr = (char *)digest, .len = hash_size(hello->suite->hash)},
                    3);
    buf_add_str(&handshake->transcript, message->whole);
    send_hello(handshake, hello->cookie);
    return true;
}

static bool take_hello(struct tls13_handshake *handshake, struct message *message) {
    struct tls13_records *records = handshake->records;
    struct tls13_server_hello hello;
    if (!tls13_read_server_hello(records, &handshake->offer, message->body.rest, &hello)) return false;
    if (handshake->suite && hello.is_retry)
        return tls13_refuse(records, BR_ALERT_UNEXPECTED_MESSAGE, "asked for a third hello");
    if (handshake->suite && handshake->suite != hello.suite)
        return tls13_refuse(records, BR_ALERT_ILLEGAL_PARAMETER, "changed its choice of cipher");
    handshake->suite = hello.suite;
    if (hello.is_retry) return retry(handshake, message, &hello);
    if (!tls13_agree(&handshake->offer, &hello, &handshake->secret))
        return tls13_refuse(records, BR_ALERT_ILLEGAL_PARAMETER, "shared a key that is not valid");
    /* For middleboxes, before our encrypted flight (D.4). Before a second hello it would upset a stateless server. */
    tls13_send(records, CONTENT_CHANGE_CIPHER_SPEC, str_of("\x01"));
    tls13_cipher_init(&records->reading, hello.suite,
                      traffic_secret(handshake, &handshake->secret, "s hs traffic", "SERVER_HANDSHAKE_TRAFFIC_SECRET"));
    tls13_cipher_init(&records->writing, hello.suite,
                      traffic_secret(handshake, &handshake->secret, "c hs traffic", "CLIENT_HANDSHAKE_TRAFFIC_SECRET"));
    handshake->stage = AWAITS_EXTENSIONS;
    return true;
}

static bool take_extensions(struct tls13_handshake *handshake, struct message *message) {
    enum { GROUPS, NAME };
    static const enum tls13_extension allowed[] = {[GROUPS] = EXTENSION_GROUPS, [NAME] = EXTENSION_SERVER_NAME};
    struct str found[COUNT(allowed)] = {0}, list = wire_vector(&message->body, 2);
    handshake->stage = AWAITS_REQUEST_OR_CERTIFICATE;
    return is_whole(handshake, &message->body) &&
           tls13_read_extensions(handshake->records, list, allowed, COUNT(allowed) - !handshake->offer.server_name,
                                 false, found) &&
           is_whole(handshake, &(struct wire_reader){.rest = found[NAME]});
}

static bool suits_key(const struct tls13_scheme *scheme, int key_type, int curve) {
    return key_type == BR_KEYTYPE_RSA ? scheme->scheme.kind == SIGNATURE_RSA_PSS
                                      : scheme->scheme.kind == SIGNATURE_ECDSA && scheme->curve == curve;
}

static const struct tls13_scheme *choose_scheme(const br_skey_decoder_context *key, struct str accepted) {
    const br_ec_private_key *ec = br_skey_decoder_get_ec(key);
    for (const struct tls13_scheme *scheme = tls13_schemes; scheme < tls13_schemes + TLS13_SCHEME_COUNT; scheme++)
        for (struct wire_reader codes = {.rest = accepted}; codes.rest.len;)
            if (wire_number(&codes, 2) == scheme->code &&
                suits_key(scheme, br_skey_decoder_key_type(key), ec ? ec->curve : 0))
                return scheme;
    return NULL;
}

/* Like kubectl, we offer our certificate whichever authorities the server names. */
static bool take_request(struct tls13_handshake *handshake, struct message *message) {
    struct tls13_records *records = handshake->records;
    struct str context = wire_vector(&message->body, 1), list = wire_vector(&message->body, 2);
    struct wire_reader signatures = {0};
    if (!is_whole(handshake, &message->body) ||
        !tls13_read_extensions(records, list, &(enum tls13_extension){EXTENSION_SIGNATURES}, 1, true, &signatures.rest))
        return false;
    if (context.len)
        return tls13_refuse(records, BR_ALERT_ILLEGAL_PARAMETER, "gave its request for a certificate a context");
    if (!signatures.rest.ptr)
        return tls13_refuse(records, ALERT_MISSING_EXTENSION, "named no signature that it accepts");
    struct str accepted = wire_vector(&signatures, 2);
    signatures.overran |= !accepted.len || accepted.len % 2;
    if (handshake->client.identity)
        handshake->own_scheme = choose_scheme(tls_identity_key(handshake->client.identity), accepted);
    handshake->is_certificate_wanted = true;
    handshake->stage = AWAITS_CERTIFICATE;
    return is_whole(handshake, &signatures);
}

static bool take_certificate(struct tls13_handshake *handshake, struct message *message) {
    struct verifier *verifier = handshake->client.verifier;
    struct str context = wire_vector(&message->body, 1);
    struct wire_reader list = {.rest = wire_vector(&message->body, 3)};
    message->body.overran |= context.len || !list.rest.len;
    if (!is_whole(handshake, &message->body)) return false;
    while (list.rest.len) {
        verifier_add(verifier, wire_vector(&list, 3));
        if (!tls13_read_extensions(handshake->records, wire_vector(&list, 2), NULL, 0, false, NULL)) return false;
    }
    handshake->stage = AWAITS_SIGNATURE;
    return is_whole(handshake, &list) &&
           (verifier_finish(verifier) ||
            tls13_refuse(handshake->records, BR_ALERT_BAD_CERTIFICATE, "sent a certificate that is refused"));
}

/* What a CertificateVerify signs (4.4.3). */
static struct buf signed_content(const struct tls13_handshake *handshake, const char *side, struct str transcript) {
    struct buf content = {0};
    unsigned char digest[MAX_HASH_BYTES];
    hash_bytes(handshake->suite->hash, transcript, digest);
    buf_printf(&content, "%64sTLS 1.3, %s CertificateVerify", "", side);
    buf_add_char(&content, 0);
    buf_add(&content, digest, hash_size(handshake->suite->hash));
    return content;
}

static bool take_signature(struct tls13_handshake *handshake, struct message *message) {
    const br_x509_pkey *key = handshake->client.verifier->key;
    uint32_t code = wire_number(&message->body, 2);
    struct str signature = wire_vector(&message->body, 2);
    if (!is_whole(handshake, &message->body)) return false;
    const struct tls13_scheme *scheme = tls13_schemes;
    while (scheme < tls13_schemes + TLS13_SCHEME_COUNT && scheme->code != code) scheme++;
    if (scheme == tls13_schemes + TLS13_SCHEME_COUNT || !suits_key(scheme, key->key_type, key->key.ec.curve))
        return tls13_refuse(handshake->records, BR_ALERT_ILLEGAL_PARAMETER,
                            "signed in a way that does not suit its key");
    struct buf content = signed_content(handshake, "server", message->transcript_before);
    bool ok = signature_verify(scheme->scheme, key, buf_str(&content), signature);
    buf_release(&content);
    handshake->stage = AWAITS_FINISHED;
    return ok || tls13_refuse(handshake->records, BR_ALERT_DECRYPT_ERROR,
                              "gave a wrong signature, so it does not hold its certificate's key");
}

static void send_certificate(struct tls13_handshake *handshake) {
    struct buf *out = &handshake->transcript;
    struct wire_mark message = begin_message(handshake, CERTIFICATE);
    wire_add_vector(out, str_of(""), 1);
    struct wire_mark list = wire_begin(out, 3);
    const br_x509_certificate *chain = NULL;
    size_t count = handshake->own_scheme ? tls_identity_chain(handshake->client.identity, &chain) : 0;
    for (size_t i = 0; i < count; i++) {
        wire_add_vector(out, (struct str){.ptr = (const char *)chain[i].data, .len = chain[i].data_len}, 3);
        wire_add_vector(out, str_of(""), 2);
    }
    wire_end(out, list);
    send_message(handshake, message);
}

static bool send_signature(struct tls13_handshake *handshake) {
    struct buf *out = &handshake->transcript, content = signed_content(handshake, "client", buf_str(out));
    unsigned char salt[MAX_HASH_BYTES];
    br_hmac_drbg_generate(&handshake->random, salt, sizeof salt);
    struct wire_mark message = begin_message(handshake, CERTIFICATE_VERIFY);
    wire_add_number(out, handshake->own_scheme->code, 2);
    struct wire_mark signature = wire_begin(out, 2);
    bool ok = signature_sign(handshake->own_scheme->scheme.hash, tls_identity_key(handshake->client.identity),
                             buf_str(&content), salt, out);
    buf_release(&content);
    if (!ok)
        return error_set(&handshake->records->failure, ERROR_FAILED,
                         "the client key cannot sign; it is damaged or too short");
    wire_end(out, signature);
    send_message(handshake, message);
    return true;
}

static bool take_finished(struct tls13_handshake *handshake, struct message *message) {
    struct tls13_records *records = handshake->records;
    const struct tls13_suite *suite = handshake->suite;
    size_t len = hash_size(suite->hash);
    struct tls13_secret expected = tls13_finished(suite, &records->reading.traffic, message->transcript_before);
    if (message->body.rest.len != len || !secrets_equal(message->body.rest.ptr, expected.bytes, len))
        return tls13_refuse(records, BR_ALERT_DECRYPT_ERROR,
                            "sent a wrong Finished, so the handshake was tampered with");

    struct tls13_secret master = tls13_master_secret(suite, &handshake->secret);
    struct tls13_secret ours = traffic_secret(handshake, &master, "c ap traffic", "CLIENT_TRAFFIC_SECRET_0");
    tls13_cipher_init(&records->reading, suite,
                      traffic_secret(handshake, &master, "s ap traffic", "SERVER_TRAFFIC_SECRET_0"));
    if (handshake->is_certificate_wanted) send_certificate(handshake);
    if (handshake->own_scheme && !send_signature(handshake)) return false;
    struct tls13_secret finished = tls13_finished(suite, &records->writing.traffic, buf_str(&handshake->transcript));
    struct wire_mark mark = begin_message(handshake, FINISHED);
    buf_add(&handshake->transcript, finished.bytes, len);
    send_message(handshake, mark);
    tls13_cipher_init(&records->writing, suite, ours);
    handshake->stage = CONNECTED;
    tls13_handshake_release(handshake);
    return true;
}

/* We never resume, so a ticket is only checked for its form. */
static bool take_ticket(struct tls13_handshake *handshake, struct message *message) {
    wire_bytes(&message->body, 2 * sizeof(uint32_t));
    wire_vector(&message->body, 1);
    struct str ticket = wire_vector(&message->body, 2), extensions = wire_vector(&message->body, 2);
    message->body.overran |= !ticket.len;
    return is_whole(handshake, &message->body) &&
           tls13_read_extensions(handshake->records, extensions, NULL, 0, true, NULL);
}

void tls13_update_writing_key(struct tls13_records *records) {
    static const char not_requested[] = {KEY_UPDATE, 0, 0, 1, 0};
    tls13_send(records, CONTENT_HANDSHAKE, (struct str){.ptr = not_requested, .len = sizeof not_requested});
    tls13_cipher_update(&records->writing);
}

static bool take_key_update(struct tls13_handshake *handshake, struct message *message) {
    uint32_t is_requested = wire_number(&message->body, 1);
    if (!is_whole(handshake, &message->body)) return false;
    if (is_requested > 1)
        return tls13_refuse(handshake->records, BR_ALERT_ILLEGAL_PARAMETER, "sent a malformed KeyUpdate");
    tls13_cipher_update(&handshake->records->reading);
    if (is_requested) tls13_update_writing_key(handshake->records);
    return true;
}

static const struct transition {
    enum tls13_stage stage;
    enum message_type type;
    bool (*take)(struct tls13_handshake *handshake, struct message *message);
    bool changes_keys;
} transitions[] = {
    {.stage = AWAITS_HELLO, .type = SERVER_HELLO, .take = take_hello, .changes_keys = true},
    {.stage = AWAITS_EXTENSIONS, .type = ENCRYPTED_EXTENSIONS, .take = take_extensions},
    {.stage = AWAITS_REQUEST_OR_CERTIFICATE, .type = CERTIFICATE_REQUEST, .take = take_request},
    {.stage = AWAITS_REQUEST_OR_CERTIFICATE, .type = CERTIFICATE, .take = take_certificate},
    {.stage = AWAITS_CERTIFICATE, .type = CERTIFICATE, .take = take_certificate},
    {.stage = AWAITS_SIGNATURE, .type = CERTIFICATE_VERIFY, .take = take_signature},
    {.stage = AWAITS_FINISHED, .type = FINISHED, .take = take_finished, .changes_keys = true},
    {.stage = CONNECTED, .type = NEW_SESSION_TICKET, .take = take_ticket},
    {.stage = CONNECTED, .type = KEY_UPDATE, .take = take_key_update, .changes_keys = true},
};

bool tls13_handshake_take(struct tls13_handshake *handshake, struct str whole, bool ends_record) {
    struct message message = {.whole = whole, .body = {.rest = whole}};
    uint32_t type = wire_number(&message.body, 1);
    wire_number(&message.body, 3);
    if (handshake->records->failure.kind) return false;
    for (const struct transition *next = transitions; next < transitions + COUNT(transitions); next++) {
        if (next->stage != handshake->stage || next->type != type) continue;
        if (next->changes_keys && !ends_record)
            return tls13_refuse(handshake->records, BR_ALERT_UNEXPECTED_MESSAGE, "sent more under keys that had ended");
        if (handshake->stage != CONNECTED) {
            buf_add_str(&handshake->transcript, whole);
            message.transcript_before =
                (struct str){.ptr = handshake->transcript.ptr, .len = handshake->transcript.len - whole.len};
        }
        return next->take(handshake, &message);
    }
    return tls13_refuse(handshake->records, BR_ALERT_UNEXPECTED_MESSAGE, "sent a message out of order");
}
