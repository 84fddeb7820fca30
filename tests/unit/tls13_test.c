/* Our TLS clients against OpenSSL's server: in memory, with the test in between to watch and to tamper, and then on
 * loopback, for the choice of version and the end of a connection. */
// needs: /usr/include/openssl/ssl.h:libssl-dev
#include "fixtures.h"

#include <fcntl.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/task.h"
#include "net/http.h"
#include "net/socket.h"
#include "net/tls12.h"
#include "net/tls13.h"
#include "net/tls13_handshake.h"

enum { MAX_MESSAGES = 8 };

/* The server's encrypted messages of the handshake, each as plaintext. */
struct flight {
    struct str messages[MAX_MESSAGES];
    size_t count;
};

struct session {
    const char *key, *client_key, *suite, *groups; /* NULL for the usual. */
    bool is_stateless, is_old;
    int newest_version;
    size_t piece; /* Bytes that arrive at a time; 0 for all. */
    void (*tamper)(struct flight *flight);

    SSL_CTX *context;
    SSL *server;
    struct tls_options options;
    struct tls_trust *trust;
    struct tls_identity *identity;
    struct verifier verifier;
    struct tls_engine *client;
    struct buf to_client;
    struct error err;
};

static struct buf our_secrets, their_log;
static struct tls13_secret server_handshake_secret;

static void reveal(const char *label, struct str secret) {
    buf_printf(&our_secrets, "%s ", label);
    for (size_t i = 0; i < secret.len; i++) buf_printf(&our_secrets, "%02x", (unsigned char)secret.ptr[i]);
    buf_add_char(&our_secrets, '\n');
}

/* A line is "LABEL CLIENT-RANDOM SECRET". */
static void log_key(UNUSED const SSL *server, const char *line) {
    const char *hex = strrchr(line, ' ') + 1;
    buf_printf(&their_log, "%.*s %s\n", (int)strcspn(line, " "), line, hex);
    if (text_starts(line, "SERVER_HANDSHAKE"))
        OPENSSL_hexstr2buf_ex(server_handshake_secret.bytes, sizeof server_handshake_secret.bytes, NULL, hex, 0);
}

static struct str pem_of(X509 *certificate, EVP_PKEY *key) {
    BIO *out = BIO_new(BIO_s_mem());
    assert_true(key ? PEM_write_bio_PrivateKey(out, key, NULL, NULL, 0, NULL, NULL)
                    : PEM_write_bio_X509(out, certificate));
    char *text;
    size_t len = (size_t)BIO_get_mem_data(out, &text);
    struct str pem = str_of(arena_str(&fixtures, (struct str){text, len}));
    BIO_free(out);
    return pem;
}

/* A curve's name, or a number of bits for RSA. */
static EVP_PKEY *new_key(const char *kind) {
    if (*kind == 'E') return EVP_PKEY_Q_keygen(NULL, NULL, kind);
    return *kind == 'P' ? EVP_PKEY_Q_keygen(NULL, NULL, "EC", kind)
                        : EVP_PKEY_Q_keygen(NULL, NULL, "RSA", (size_t)strtol(kind, NULL, 10));
}

static X509 *self_signed(EVP_PKEY *key) {
    X509 *certificate = X509_new();
    X509_set_version(certificate, 2);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC, (const unsigned char *)"test",
                               -1, -1, 0);
    X509_set_issuer_name(certificate, X509_get_subject_name(certificate));
    X509_set_pubkey(certificate, key);
    X509_EXTENSION *names = X509V3_EXT_conf_nid(NULL, NULL, NID_subject_alt_name, "DNS:server.test");
    X509_add_ext(certificate, names, -1);
    X509_EXTENSION_free(names);
    assert_true(X509_sign(certificate, key, EVP_PKEY_is_a(key, "ED25519") ? NULL : EVP_sha256()));
    return certificate;
}

static int make_cookie(UNUSED SSL *server, unsigned char *cookie, size_t *len) { return *cookie = *len = 1; }
static int take_cookie(UNUSED SSL *server, UNUSED const unsigned char *cookie, size_t len) { return len == 1; }

static void add_identity(struct session *session) {
    EVP_PKEY *key = new_key(session->client_key);
    X509 *certificate = self_signed(key);
    session->identity = tls_identity_parse(pem_of(certificate, NULL), pem_of(NULL, key), &session->err);
    assert_non_null(session->identity);
    X509_STORE_add_cert(SSL_CTX_get_cert_store(session->context), certificate);
    SSL_CTX_set_verify(session->context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    X509_free(certificate);
    EVP_PKEY_free(key);
}

static void open_session(struct session *session) {
    SSL_CTX *context = session->context = SSL_CTX_new(TLS_server_method());
    EVP_PKEY *key = new_key(text_or(session->key, "P-256"));
    X509 *certificate = self_signed(key);
    assert_true(SSL_CTX_use_certificate(context, certificate) && SSL_CTX_use_PrivateKey(context, key));
    session->options.trust = session->trust = tls_trust_parse(pem_of(certificate, NULL), &session->err);
    X509_free(certificate);
    EVP_PKEY_free(key);
    assert_true(SSL_CTX_set_ciphersuites(context, text_or(session->suite, "TLS_AES_128_GCM_SHA256")));
    assert_true(SSL_CTX_set1_groups_list(context, text_or(session->groups, "X25519:P-256")));
    SSL_CTX_set_max_proto_version(context, session->newest_version);
    SSL_CTX_set_keylog_callback(context, log_key);
    SSL_CTX_set_stateless_cookie_generate_cb(context, make_cookie);
    SSL_CTX_set_stateless_cookie_verify_cb(context, take_cookie);
    if (session->client_key) add_identity(session);
    session->server = SSL_new(context);
    SSL_set_bio(session->server, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_accept_state(session->server);
    session->verifier = (struct verifier){&session->options, "server.test"};
    struct tls_client client = {{1, 2, 3}, "server.test", &session->verifier, session->identity, reveal};
    session->client = session->is_old ? tls12_start(&client) : tls13_start(&client);
}

static void close_session(struct session *session) {
    session->client->methods->release(session->client);
    verifier_release(&session->verifier);
    tls_identity_drop(session->identity);
    tls_trust_free(session->trust);
    SSL_free(session->server);
    SSL_CTX_free(session->context);
    buf_release(&session->to_client);
    buf_release(&our_secrets);
    buf_release(&their_log);
}

static void to_server(struct session *session) {
    for (struct str out; (out = session->client->methods->outgoing(session->client)).len;) {
        BIO_write(SSL_get_rbio(session->server), out.ptr, (int)out.len);
        session->client->methods->sent(session->client, out.len);
    }
}

static void from_server(struct session *session) {
    char bytes[4096];
    for (int got; (got = BIO_read(SSL_get_wbio(session->server), bytes, sizeof bytes)) > 0;)
        buf_add(&session->to_client, bytes, (size_t)got);
}

/* Delivers all that the server has sent, and collects the plaintext if `into` is given. */
static enum tls_state to_client(struct session *session, struct buf *into) {
    struct tls_engine *client = session->client;
    for (;;) {
        enum tls_state state = client->methods->advance(client, &session->err);
        struct str plain = client->methods->plaintext(client);
        to_server(session);
        if (plain.len) {
            assert_non_null(into);
            buf_add_str(into, plain);
            client->methods->consume(client, plain.len);
            continue;
        }
        if (state >= TLS_CLOSED || !session->to_client.len) return client->methods->advance(client, &session->err);
        size_t len;
        void *room = client->methods->room(client, &len);
        len = MIN(MIN(len, session->to_client.len), session->piece ? session->piece : SIZE_MAX);
        memcpy(room, session->to_client.ptr, len);
        client->methods->received(client, len);
        buf_drop_front(&session->to_client, len);
    }
}

/* Opens the server's flight with its own key, lets the test change it, and seals it again. */
static void tamper(struct session *session) {
    struct tls13_records *records = HEAP_NEW(struct tls13_records);
    struct tls13_record record;
    struct flight flight = {0};
    memcpy(records->arrived, session->to_client.ptr, records->end = session->to_client.len);
    assert_true(tls13_next_record(records, &record));
    buf_truncate(&session->to_client, records->start);
    tls13_cipher_init(&records->reading, &tls13_suites[0], server_handshake_secret);
    tls13_cipher_init(&records->writing, &tls13_suites[0], server_handshake_secret);
    while (tls13_next_record(records, &record))
        if (record.type == CONTENT_HANDSHAKE) flight.messages[flight.count++] = record.content;
    assert_int_equal(flight.count, 4);
    session->tamper(&flight);
    for (size_t i = 0; i < flight.count; i++) {
        bool is_data = !flight.messages[i].ptr;
        tls13_send(records, is_data ? CONTENT_DATA : CONTENT_HANDSHAKE,
                   is_data ? str_of("HTTP/1.1 200") : flight.messages[i]);
    }
    buf_add_str(&session->to_client, buf_str(&records->outgoing));
    buf_release(&records->outgoing);
    free(records);
}

static enum tls_state shake_hands(struct session *session) {
    enum tls_state state = TLS_HANDSHAKING;
    open_session(session);
    to_server(session);
    for (int round = 0; round < 3 && state < TLS_CLOSED; round++) {
        if (session->is_stateless && round < 2) assert_int_equal(SSL_stateless(session->server), round);
        if (!session->is_stateless || round) SSL_do_handshake(session->server);
        from_server(session);
        if (session->tamper && !round) tamper(session);
        state = to_client(session, NULL);
    }
    return state;
}

/* The server echoes several records' worth. */
static void expect_echo(struct session *session) {
    static char sent[40000], heard[sizeof sent];
    for (size_t i = 0; i < sizeof sent; i++) sent[i] = (char)(i % 251 * (i % 7));
    for (size_t at = 0; at < sizeof sent; to_server(session))
        at += session->client->methods->write(session->client, (struct str){sent + at, sizeof sent - at});
    for (int at = 0, got; at < (int)sizeof heard; at += got)
        assert_true((got = SSL_read(session->server, heard + at, (int)sizeof heard - at)) > 0);
    assert_int_equal(SSL_write(session->server, heard, sizeof heard), sizeof heard);
    struct buf echoed = {0};
    from_server(session);
    assert_int_equal(to_client(session, &echoed), TLS_OPEN);
    assert_int_equal(echoed.len, sizeof sent);
    assert_memory_equal(echoed.ptr, sent, sizeof sent);
    buf_release(&echoed);
}

TEST(every_suite_group_and_key_gives_openssls_secrets) {
    struct session cases[] = {
        {0},
        {.piece = 1},
        {.suite = "TLS_AES_256_GCM_SHA384", .key = "P-384", .client_key = "P-384", .groups = "P-384"},
        {.suite = "TLS_CHACHA20_POLY1305_SHA256", .key = "P-521", .client_key = "P-521", .groups = "P-521"},
        {.key = "2048", .client_key = "P-256", .groups = "P-256", .piece = 100},
        {.key = "2049", .client_key = "2049"},
        {.key = "4096", .client_key = "3072"},
        {.is_stateless = true},
    };
    for (struct session *session = cases; session < cases + COUNT(cases); session++) {
        if (shake_hands(session) != TLS_OPEN) fail_msg("row %td: %s", session - cases, session->err.message);
        int secrets = 0;
        for (struct str rest = str_trim(buf_str(&our_secrets)), line; str_next(&rest, '\n', &line); secrets++)
            expect_contains(buf_text(&their_log), arena_str(&fixtures, line));
        assert_int_equal(secrets, 4);
        assert_true(!session->client_key || SSL_get0_peer_certificate(session->server));
        expect_echo(session);
        close_session(session);
    }
}

TEST(keys_are_updated_both_ways_and_a_close_is_noticed) {
    struct session session = {0};
    assert_int_equal(shake_hands(&session), TLS_OPEN);
    for (int request = SSL_KEY_UPDATE_NOT_REQUESTED; request <= SSL_KEY_UPDATE_REQUESTED; request++) {
        assert_true(SSL_key_update(session.server, request) && SSL_do_handshake(session.server));
        from_server(&session);
        assert_int_equal(to_client(&session, NULL), TLS_OPEN);
        assert_int_equal(BIO_pending(SSL_get_rbio(session.server)) > 0, request == SSL_KEY_UPDATE_REQUESTED);
        expect_echo(&session);
    }
    SSL_shutdown(session.server);
    from_server(&session);
    assert_int_equal(to_client(&session, NULL), TLS_CLOSED);
    close_session(&session);
}

static void flip_last_bit(struct str message) { ((char *)message.ptr)[message.len - 1] ^= 1; }
static void drop(struct flight *flight, size_t index) {
    memmove(flight->messages + index, flight->messages + index + 1,
            (--flight->count - index) * sizeof *flight->messages);
}
static void change_nothing(UNUSED struct flight *flight) {}
static void spoil_signature(struct flight *flight) { flip_last_bit(flight->messages[2]); }
static void spoil_finished(struct flight *flight) { flip_last_bit(flight->messages[3]); }
static void skip_extensions(struct flight *flight) { drop(flight, 0); }
static void skip_signature(struct flight *flight) { drop(flight, 2); }
static void skip_identity(struct flight *flight) { drop(flight, 1), drop(flight, 1); }
static void repeat_certificate(struct flight *flight) { flight->messages[2] = flight->messages[1]; }
static void send_no_certificate(struct flight *flight) {
    flight->messages[1] = (struct str){"\x0B\0\0\x04\0\0\0\0", 8};
}
static void send_data_early(struct flight *flight) { flight->messages[3] = (struct str){0}; }
static void update_keys_early(struct flight *flight) { flight->messages[3] = (struct str){"\x18\0\0\x01\0", 5}; }
static void add_extension(struct flight *flight) {
    flight->messages[0] = (struct str){"\x08\0\0\x06\0\x04\0\x2A\0\0", 10};
}
static void sign_with_pkcs1(struct flight *flight) { memcpy((char *)flight->messages[2].ptr + 4, "\x04\x01", 2); }
/* The byte after it is its record's type. */
static void go_on_after_finished(struct flight *flight) { flight->messages[3].len++; }

TEST(a_wrong_signature_finished_or_order_ends_the_connection) {
    static const struct {
        void (*tamper)(struct flight *flight);
        const char *key, *said;
    } cases[] = {
        {change_nothing},
        {spoil_signature, "P-256", "a wrong signature"},
        {spoil_signature, "2048", "a wrong signature"},
        {sign_with_pkcs1, "2048", "does not suit its key"},
        {spoil_finished, .said = "a wrong Finished"},
        {skip_extensions, .said = "out of order"},
        {skip_signature, .said = "out of order"},
        {skip_identity, .said = "out of order"},
        {repeat_certificate, .said = "out of order"},
        {send_no_certificate, .said = "malformed"},
        {send_data_early, .said = "out of order"},
        {update_keys_early, .said = "out of order"},
        {add_extension, .said = "not asked for"},
        {go_on_after_finished, .said = "keys that had ended"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct session session = {.key = cases[i].key, .tamper = cases[i].tamper};
        assert_int_equal(shake_hands(&session), cases[i].said ? TLS_FAILED : TLS_OPEN);
        if (cases[i].said) expect_contains(session.err.message, cases[i].said);
        /* So no second try with another version follows. */
        assert_true(session.client->version_agreed);
        close_session(&session);
    }
}

TEST(no_changed_byte_of_the_servers_flight_gets_through) {
    for (size_t at = 0, len = 1; at < len; at += 7) {
        struct session session = {0};
        open_session(&session);
        to_server(&session);
        SSL_do_handshake(session.server);
        from_server(&session);
        len = session.to_client.len - 8;
        session.to_client.ptr[at] ^= 0x10;
        /* The version in the header of an unprotected record is to be ignored. */
        bool is_ignored = at == 128 || at == 129;
        if (!is_ignored && to_client(&session, NULL) == TLS_OPEN) fail_msg("byte %zu", at);
        close_session(&session);
    }
}

TEST(a_server_of_1_2_is_reached_but_a_downgrade_is_refused) {
    struct session turned_down = {.newest_version = TLS1_2_VERSION};
    assert_int_equal(shake_hands(&turned_down), TLS_FAILED);
    assert_false(turned_down.client->version_agreed);
    close_session(&turned_down);

    struct session old = {.newest_version = TLS1_2_VERSION, .is_old = true, .client_key = "2048"};
    assert_int_equal(shake_hands(&old), TLS_OPEN);
    expect_echo(&old);
    close_session(&old);

    struct session downgraded = {.is_old = true};
    assert_int_equal(shake_hands(&downgraded), TLS_FAILED);
    expect_contains(downgraded.err.message, "tampers with the handshake");
    close_session(&downgraded);
}

#define BYTES(text)                                                                                                    \
    { text, sizeof(text) - 1 }
#define VERSION_1_3 "\0\x2B\0\x02\x03\x04"
#define SIGNATURES "\0\x0D\0\x04\0\x02\x04\x03"

/* The alert that answers a message at some stage, or 0. No keys are in force, so it can be read. */
static int alert_for(struct tls13_handshake *handshake, int type, struct str body) {
    struct buf message = {0}, *out = &handshake->records->outgoing;
    wire_add_number(&message, (uint32_t)type, 1);
    wire_add_vector(&message, body, 3);
    bool ok = tls13_handshake_take(handshake, buf_str(&message), true);
    buf_release(&message);
    return ok ? 0 : out->ptr[out->len - 1];
}

static int alert_for_hello(struct tls13_handshake *handshake, bool is_retry, int suite, struct str extensions) {
    struct buf body = {0};
    unsigned char random[TLS13_RANDOM_BYTES];
    hash_bytes(&br_sha256_vtable, str_of(is_retry ? "HelloRetryRequest" : ""), random);
    wire_add_number(&body, TLS13_LEGACY_VERSION, 2);
    buf_add(&body, random, sizeof random);
    wire_add_vector(&body, (struct str){(char *)handshake->offer.session_id, TLS13_RANDOM_BYTES}, 1);
    wire_add_number(&body, (uint32_t)suite << 8, 3);
    wire_add_vector(&body, extensions, 2);
    int alert = alert_for(handshake, SSL3_MT_SERVER_HELLO, buf_str(&body));
    buf_release(&body);
    return alert;
}

static struct tls13_handshake *start_alone(enum tls13_stage stage) {
    struct tls13_handshake *handshake = ARENA_NEW(&fixtures, struct tls13_handshake);
    tls13_handshake_start(handshake, ARENA_NEW(&fixtures, struct tls13_records),
                          &(struct tls_client){.indicated_name = "a"});
    handshake->stage = stage;
    return handshake;
}

static void release_alone(struct tls13_handshake *handshake) {
    tls13_records_release(handshake->records);
    tls13_handshake_release(handshake);
}

#define ZEROS_31 "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
#define X25519_SHARE(first) "\0\x33\0\x24\0\x1D\0\x20" first ZEROS_31
#define ASKS_FOR(group) "\0\x33\0\x02\0" group
#define COOKIE "\0\x2C\0\x03\0\x01!"

TEST(a_wrong_hello_gets_the_alert_that_the_rfc_names) {
    enum { ILLEGAL = BR_ALERT_ILLEGAL_PARAMETER };
    static const struct {
        const char *name;
        struct str extensions;
        int alert, suite;
        bool is_retry, follows_retry;
    } cases[] = {
        {"a good hello", BYTES(VERSION_1_3 X25519_SHARE("\x09"))},
        {"a good retry", BYTES(VERSION_1_3 ASKS_FOR("\x17")), .is_retry = true},
        {"a good hello after a cookie", BYTES(VERSION_1_3 X25519_SHARE("\x09")), .follows_retry = true},
        {"no version", BYTES(X25519_SHARE("\x09")), BR_ALERT_PROTOCOL_VERSION},
        {"version 1.2", BYTES("\0\x2B\0\x02\x03\x03" X25519_SHARE("\x09")), ILLEGAL},
        {"a suite not offered", BYTES(VERSION_1_3 X25519_SHARE("\x09")), ILLEGAL, 0x1304},
        {"another suite than the retry's", BYTES(VERSION_1_3 X25519_SHARE("\x09")), ILLEGAL, 0x1302,
         .follows_retry = true},
        {"no key", BYTES(VERSION_1_3), ALERT_MISSING_EXTENSION},
        {"a point of small order", BYTES(VERSION_1_3 X25519_SHARE("\x01")), ILLEGAL},
        {"a cookie outside a retry", BYTES(VERSION_1_3 X25519_SHARE("\x09") COOKIE), ILLEGAL},
        {"a resumption", BYTES(VERSION_1_3 "\0\x29\0\x02\0\0"), BR_ALERT_UNSUPPORTED_EXTENSION},
        {"a repeat", BYTES(VERSION_1_3 VERSION_1_3 X25519_SHARE("\x09")), BR_ALERT_DECODE_ERROR},
        {"a retry that changes nothing", BYTES(VERSION_1_3), ILLEGAL, .is_retry = true},
        {"a retry for the same group", BYTES(VERSION_1_3 ASKS_FOR("\x1D")), ILLEGAL, .is_retry = true},
        {"a retry for a group not offered", BYTES(VERSION_1_3 ASKS_FOR("\x1E")), ILLEGAL, .is_retry = true},
        {"a second retry", BYTES(VERSION_1_3 COOKIE), BR_ALERT_UNEXPECTED_MESSAGE, .is_retry = true,
         .follows_retry = true},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct tls13_handshake *handshake = start_alone(AWAITS_HELLO);
        if (cases[i].follows_retry)
            assert_int_equal(alert_for_hello(handshake, true, 0x1301, (struct str)BYTES(VERSION_1_3 COOKIE)), 0);
        int alert = alert_for_hello(handshake, cases[i].is_retry, cases[i].suite ? cases[i].suite : 0x1301,
                                    cases[i].extensions);
        if (alert != cases[i].alert) fail_msg("%s: alert %d", cases[i].name, alert);
        release_alone(handshake);
    }
}

TEST(a_wrong_later_message_gets_the_alert_that_the_rfc_names) {
    enum {
        EXTENSIONS = SSL3_MT_ENCRYPTED_EXTENSIONS,
        REQUEST = SSL3_MT_CERTIFICATE_REQUEST,
        TICKET = SSL3_MT_NEWSESSION_TICKET
    };
    static const struct {
        enum tls13_stage stage;
        int type;
        struct str body;
        int alert;
    } cases[] = {
        {AWAITS_EXTENSIONS, EXTENSIONS, BYTES("\0\x04\0\0\0\0")},
        {AWAITS_EXTENSIONS, EXTENSIONS, BYTES("\0\x05\0\0\0\x01!"), BR_ALERT_DECODE_ERROR},
        {AWAITS_EXTENSIONS, EXTENSIONS, BYTES("\0\x06" VERSION_1_3), BR_ALERT_ILLEGAL_PARAMETER},
        {AWAITS_REQUEST_OR_CERTIFICATE, REQUEST, BYTES("\0\0\x0C" SIGNATURES "\x7A\x7A\0\0")},
        {AWAITS_REQUEST_OR_CERTIFICATE, REQUEST, BYTES("\0\0\x0E" SIGNATURES VERSION_1_3), BR_ALERT_ILLEGAL_PARAMETER},
        {AWAITS_REQUEST_OR_CERTIFICATE, REQUEST, BYTES("\0\0\x04\x7A\x7A\0\0"), ALERT_MISSING_EXTENSION},
        {AWAITS_CERTIFICATE, REQUEST, BYTES("\0\0\x08" SIGNATURES), BR_ALERT_UNEXPECTED_MESSAGE},
        {CONNECTED, REQUEST, BYTES("\0\0\x08" SIGNATURES), BR_ALERT_UNEXPECTED_MESSAGE},
        {CONNECTED, TICKET, BYTES("lifeage.\0\0\x01t\0\x04\x7A\x7A\0\0")},
        {CONNECTED, TICKET, BYTES("lifeage.\0\0\0\0\0"), BR_ALERT_DECODE_ERROR},
        {CONNECTED, TICKET, BYTES("lifeage.\0\0\x01t\0\x01!"), BR_ALERT_DECODE_ERROR},
        {CONNECTED, SSL3_MT_KEY_UPDATE, BYTES("\x02"), BR_ALERT_ILLEGAL_PARAMETER},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct tls13_handshake *handshake = start_alone(cases[i].stage);
        int alert = alert_for(handshake, cases[i].type, cases[i].body);
        if (alert != cases[i].alert) fail_msg("row %zu: alert %d", i, alert);
        release_alone(handshake);
    }
}

TEST(alerts_and_odd_records_are_told_apart) {
    static const struct {
        struct str records;
        enum tls_state state;
        const char *said;
    } cases[] = {
        {BYTES("\x15\3\3\0\2\1\x5A\x15\3\3\0\2\1\0"), TLS_CLOSED}, /* user_canceled, and then close_notify */
        {BYTES("\x15\3\3\0\2\1\xFA"), TLS_FAILED, "alert 250"},
        {BYTES("\x15\3\3\0\2\2\x2C"), TLS_FAILED, "did not accept the client certificate"},
        {BYTES("\x15\3\3\0\0"), TLS_FAILED, "out of order"},
        {BYTES("\x16\3\3\0\0"), TLS_FAILED, "out of order"},
        {BYTES("\x14\3\3\0\1\1"), TLS_HANDSHAKING},
        {BYTES("\x14\3\3\0\1\2"), TLS_FAILED, "out of order"},
        {BYTES("\x16\3\3\0\1\2\x14\3\3\0\1\1"), TLS_FAILED, "out of order"},
        {BYTES("\x17\3\3\0\1!"), TLS_FAILED, "wrong type"},
        {BYTES("\x16\3\3\x40\1"), TLS_FAILED, "too long"},
        {BYTES("\x16\3\3\0\4\2\xFF\0\0"), TLS_FAILED, "too long"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct session session = {0};
        open_session(&session);
        buf_add_str(&session.to_client, cases[i].records);
        if (to_client(&session, NULL) != cases[i].state) fail_msg("row %zu: %s", i, session.err.message);
        if (cases[i].said) expect_contains(session.err.message, cases[i].said);
        close_session(&session);
    }
}

TEST(keys_are_wiped_when_a_connection_ends) {
    static const struct tls13_cipher wiped;
    struct tls13_records *records = ARENA_NEW(&fixtures, struct tls13_records);
    tls13_cipher_init(&records->reading, &tls13_suites[0], (struct tls13_secret){{1}});
    tls13_cipher_init(&records->writing, &tls13_suites[0], (struct tls13_secret){{2}});
    tls13_records_release(records);
    assert_memory_equal(&records->reading, &wiped, sizeof wiped);
    assert_memory_equal(&records->writing, &wiped, sizeof wiped);
}

/* The names are compared before any signature shows who wrote them. */
TEST(the_work_on_name_constraints_is_bounded) {
    struct buf names = {0}, subtrees = {0};
    for (int count = 1; count <= 501; count++) {
        buf_add_text(&names, "\x82\x01x");
        buf_add_text(&subtrees, "\x30\x03\x82\x01y");
        if (count < 500) continue;
        struct certificate authority = {.excluded = buf_str(&subtrees)}, leaf = {.names = buf_str(&names)};
        assert_int_equal(certificate_permits(&authority, &leaf), count == 500);
    }
    buf_release(&names);
    buf_release(&subtrees);
}

/* Each letter of the script is for one connection:
 *   d  drops it at once;                 v  forges a refusal of the version;
 *   k  answers until the client closes;  e  ends one reply by closing, with no close_notify;
 *   c  does so in the middle of a record. */
struct loopback {
    const char *script, *key;
    int version;      /* The only one that it speaks, or 0 for both. */
    const char *said; /* A part of the client's error, or NULL. */

    struct session session;
    int listener;
    size_t connections;
    bool heard_close;
};

static void answer(struct loopback *server, int fd, char step) {
    static const char kept[] = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok", ended[] = "HTTP/1.0 200 OK\r\n\r\nok";
    char request[4096];
    struct error ignored;
    if (step == 'v' && read(fd, request, sizeof request) > 0)
        socket_send(fd, (struct str)BYTES("\x15\3\3\0\2\2\x46"), TIME_NEVER, &ignored);
    if (step == 'v' || step == 'd') return;
    SSL *tls = SSL_new(server->session.context);
    SSL_set_fd(tls, fd);
    SSL_set_accept_state(tls);
    while (SSL_read(tls, request, sizeof request) > 0) {
        const char *reply = step == 'k' ? kept : ended;
        SSL_write(tls, reply, (int)strlen(reply));
        if (step == 'c') socket_send(fd, (struct str)BYTES("\x17\3\3\0\x40 and more"), TIME_NEVER, &ignored);
        if (step != 'k') break;
    }
    server->heard_close = SSL_get_shutdown(tls) & SSL_RECEIVED_SHUTDOWN;
    SSL_free(tls);
}

static void serve(void *context) {
    struct loopback *server = context;
    struct error ignored;
    while (task_wait_fd(server->listener, POLLIN, TIME_NEVER, &ignored)) {
        int fd = socket_accept(server->listener, NULL);
        if (fd < 0) continue;
        fcntl(fd, F_SETFL, 0);
        size_t step = server->connections++;
        answer(server, fd, step < strlen(server->script) ? server->script[step] : 'd');
        close(fd);
    }
}

/* A client that is answered asks twice, so that it shows whether it keeps its connection. */
static void expect_outcome(struct loopback *server) {
    struct error err = {0};
    struct address address;
    server->session.key = server->key;
    open_session(&server->session);
    SSL_CTX_set_min_proto_version(server->session.context, server->version);
    SSL_CTX_set_max_proto_version(server->session.context, server->version);
    server->listener = socket_listen("127.0.0.1", 0, &err);
    assert_true(socket_local_address(server->listener, &address));
    struct task *task = task_start("server", serve, server);
    struct http_options options = {
        .url = arena_printf(&fixtures, "https://127.0.0.1:%d", address_port(&address)),
        .tls = {.trust = server->session.trust, .server_name = "server.test", .workaround = "use a proxy"}};
    struct http_client *client = http_open(&options, &err);
    bool ok = true;
    for (int i = 0; i < 2 && ok; i++) {
        struct http_response response;
        ok = http_send(client, &(struct http_request){.deadline = clock_now() + TIME_MINUTE}, &response, &err) &&
             str_is(buf_str(&response.body), "ok");
        http_response_release(&response);
    }
    http_close(client);
    task_finish(task);
    close(server->listener);
    close_session(&server->session);
    if (ok == !!server->said) fail_msg("%s: %s", server->script, ok ? "no error" : err.message);
    if (server->said) expect_contains(err.message, server->said);
    assert_int_equal(server->connections, strlen(server->script));
    if (ok) assert_int_equal(server->heard_close, strchr(server->script, 'k') != NULL);
}

TEST(a_dropped_connection_is_not_taken_for_a_downgrade_and_a_forged_refusal_is) {
    struct loopback cases[] = {
        {"kk", .version = TLS1_2_VERSION},
        {"dk", .version = TLS1_2_VERSION},
        {"dkk"},
        {"dkk", .version = TLS1_3_VERSION},
        {"vk", .said = "tampers with the handshake"},
        {"vv", .said = "neither TLS 1.3 nor TLS 1.2"},
        {"dd", .said = "TLS handshake"},
        {"kkk", "ED25519", TLS1_3_VERSION, "such as Ed25519; use a proxy"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) expect_outcome(&cases[i]);
}

TEST(a_close_is_announced_and_one_within_a_record_is_an_error) {
    struct loopback cases[] = {
        {"k"},
        {"ee"},
        {"eee", .version = TLS1_2_VERSION},
        {"c", .said = "in the middle of a TLS record"},
        {"cc", .version = TLS1_2_VERSION, .said = "in the middle of a TLS record"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) expect_outcome(&cases[i]);
}

int main(void) {
    signal(SIGPIPE, SIG_IGN); /* OpenSSL's server writes to clients that have gone. */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_suite_group_and_key_gives_openssls_secrets),
        cmocka_unit_test(keys_are_updated_both_ways_and_a_close_is_noticed),
        cmocka_unit_test(a_wrong_signature_finished_or_order_ends_the_connection),
        cmocka_unit_test(no_changed_byte_of_the_servers_flight_gets_through),
        cmocka_unit_test(a_server_of_1_2_is_reached_but_a_downgrade_is_refused),
        cmocka_unit_test(a_wrong_hello_gets_the_alert_that_the_rfc_names),
        cmocka_unit_test(a_wrong_later_message_gets_the_alert_that_the_rfc_names),
        cmocka_unit_test(alerts_and_odd_records_are_told_apart),
        cmocka_unit_test(keys_are_wiped_when_a_connection_ends),
        cmocka_unit_test(the_work_on_name_constraints_is_bounded),
        cmocka_unit_test(a_dropped_connection_is_not_taken_for_a_downgrade_and_a_forged_refusal_is),
        cmocka_unit_test(a_close_is_announced_and_one_within_a_record_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
