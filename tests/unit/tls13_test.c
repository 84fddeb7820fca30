/* Our TLS clients against OpenSSL's server, in memory, with the test in between to watch and to tamper. */
// needs: /usr/include/openssl/ssl.h:libssl-dev
#include "fixtures.h"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "net/tls12.h"
#include "net/tls13.h"
#include "net/tls13_record.h"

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
    assert_true(X509_sign(certificate, key, EVP_sha256()));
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
        {.key = "3072", .client_key = "2048"},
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_suite_group_and_key_gives_openssls_secrets),
        cmocka_unit_test(keys_are_updated_both_ways_and_a_close_is_noticed),
        cmocka_unit_test(a_wrong_signature_finished_or_order_ends_the_connection),
        cmocka_unit_test(no_changed_byte_of_the_servers_flight_gets_through),
        cmocka_unit_test(a_server_of_1_2_is_reached_but_a_downgrade_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
