#include "net/tls12.h"

#include <stdlib.h>

#include "net/identity.h"

/* What BearSSL calls with the server's certificates. */
struct chain_reader {
    const br_x509_class *methods;
    struct tls12 *tls;
    struct verifier *verifier;
    struct buf arriving;
};

struct tls12 {
    struct tls_engine engine;
    struct chain_reader chain;
    bool is_open, is_downgraded;
    br_ssl_client_context client;
    unsigned char records[BR_SSL_BUFSIZE_BIDI]; /* Never zeroed, so the pages that stay unused cost no memory. */
};

static br_ssl_engine_context *context_of(struct tls_engine *engine) { return &((struct tls12 *)engine)->client.eng; }
static struct chain_reader *reader_of(const br_x509_class *const *context) { return (struct chain_reader *)context; }

static void start_chain(UNUSED const br_x509_class **context, UNUSED const char *name) {}
static void start_certificate(const br_x509_class **context, UNUSED uint32_t len) {
    buf_truncate(&reader_of(context)->arriving, 0);
}

/* The verifier refuses one that has passed the limit, so the rest of it need not be kept. */
static void append(const br_x509_class **context, const unsigned char *bytes, size_t len) {
    struct buf *arriving = &reader_of(context)->arriving;
    if (arriving->len <= MAX_CHAIN_BYTES) buf_add(arriving, bytes, len);
}

static void end_certificate(const br_x509_class **context) {
    verifier_add(reader_of(context)->verifier, buf_str(&reader_of(context)->arriving));
}

/* Anyone can forge the refusal of TLS 1.3 that brought us here, but the server signs its random with the mark in it. */
static unsigned end_chain(const br_x509_class **context) {
    static const char mark[] = "DOWNGRD";
    struct chain_reader *reader = reader_of(context);
    const unsigned char *end = reader->tls->client.eng.server_random + sizeof reader->tls->client.eng.server_random;
    reader->tls->is_downgraded = memcmp(end - sizeof mark, mark, strlen(mark)) == 0 && end[-1] <= 1;
    reader->tls->engine.version_refused = reader->tls->is_downgraded;
    reader->tls->engine.version_agreed = !reader->tls->is_downgraded;
    return !reader->tls->is_downgraded && verifier_finish(reader->verifier) ? BR_ERR_OK : BR_ERR_X509_NOT_TRUSTED;
}

static const br_x509_pkey *get_key(const br_x509_class *const *context, unsigned *usages) {
    if (usages) *usages = BR_KEYTYPE_SIGN;
    return reader_of(context)->verifier->key;
}

static void explain(struct tls12 *tls, int code, struct error *err) {
    if (tls->is_downgraded)
        error_set(
            err, ERROR_FAILED,
            "it speaks TLS 1.3, but that was turned down; look for something in between that tampers with the handshake");
    else if (tls->is_open)
        error_set(err, ERROR_NETWORK, "the TLS connection broke (BearSSL error %d)", code);
    else if (code == BR_ERR_UNSUPPORTED_VERSION || code == BR_ERR_BAD_VERSION || code == BR_ERR_UNKNOWN_TYPE)
        error_set(err, ERROR_FAILED,
                  "it does not speak TLS 1.2 or 1.3; check the port, or use http:// if it has no TLS");
    else if (code >= BR_ERR_RECV_FATAL_ALERT && code < BR_ERR_SEND_FATAL_ALERT)
        tls_take_alert(&tls->engine, code - BR_ERR_RECV_FATAL_ALERT, tls->chain.verifier, err);
    else
        error_set(err, ERROR_FAILED, "the TLS handshake failed (BearSSL error %d)", code);
}

static enum tls_state advance(struct tls_engine *engine, struct error *err) {
    struct tls12 *tls = (struct tls12 *)engine;
    unsigned state = br_ssl_engine_current_state(context_of(engine));
    int code = br_ssl_engine_last_error(context_of(engine));
    tls->is_open |= (state & BR_SSL_SENDAPP) != 0;
    if (!(state & BR_SSL_CLOSED)) return tls->is_open ? TLS_OPEN : TLS_HANDSHAKING;
    if (code == BR_ERR_OK) return TLS_CLOSED;
    explain(tls, code, err);
    return TLS_FAILED;
}

static struct str outgoing(struct tls_engine *engine) {
    struct str records;
    records.ptr = (const char *)br_ssl_engine_sendrec_buf(context_of(engine), &records.len);
    return records;
}

static struct str plaintext(struct tls_engine *engine) {
    struct str bytes;
    bytes.ptr = (const char *)br_ssl_engine_recvapp_buf(context_of(engine), &bytes.len);
    return bytes;
}

static void sent(struct tls_engine *engine, size_t count) { br_ssl_engine_sendrec_ack(context_of(engine), count); }
static void *room(struct tls_engine *engine, size_t *len) { return br_ssl_engine_recvrec_buf(context_of(engine), len); }
static void received(struct tls_engine *engine, size_t count) { br_ssl_engine_recvrec_ack(context_of(engine), count); }
static void consume(struct tls_engine *engine, size_t count) { br_ssl_engine_recvapp_ack(context_of(engine), count); }

static size_t write_record(struct tls_engine *engine, struct str bytes) {
    size_t len;
    unsigned char *into = br_ssl_engine_sendapp_buf(context_of(engine), &len);
    len = MIN(len, bytes.len);
    if (!len) return 0;
    memcpy(into, bytes.ptr, len);
    br_ssl_engine_sendapp_ack(context_of(engine), len);
    br_ssl_engine_flush(context_of(engine), 0);
    return len;
}

/* BearSSL has no call that tells of a record that has come in part, but then `ixa` is past the buffer's start. */
static bool is_quiet(struct tls_engine *engine) {
    return !(br_ssl_engine_current_state(context_of(engine)) & (BR_SSL_RECVAPP | BR_SSL_CLOSED)) &&
           !context_of(engine)->ixa;
}

static void notify_close(struct tls_engine *engine) { br_ssl_engine_close(context_of(engine)); }

static void release(struct tls_engine *engine) {
    buf_release(&((struct tls12 *)engine)->chain.arriving);
    free(engine);
}

static void choose_algorithms(br_ssl_engine_context *engine) {
    static const uint16_t suites[] = {
        BR_TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,       BR_TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
        BR_TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,       BR_TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,
        BR_TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, BR_TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256};
    br_ssl_engine_set_versions(engine, BR_TLS12, BR_TLS12);
    br_ssl_engine_add_flags(engine, BR_OPT_NO_RENEGOTIATION);
    br_ssl_engine_set_suites(engine, suites, COUNT(suites));
    br_ssl_engine_set_hash(engine, br_sha256_ID, &br_sha256_vtable);
    br_ssl_engine_set_hash(engine, br_sha384_ID, &br_sha384_vtable);
    br_ssl_engine_set_hash(engine, br_sha512_ID, &br_sha512_vtable);
    br_ssl_engine_set_prf_sha256(engine, br_tls12_sha256_prf);
    br_ssl_engine_set_prf_sha384(engine, br_tls12_sha384_prf);
    br_ssl_engine_set_default_rsavrfy(engine);
    br_ssl_engine_set_ec(engine, &br_ec_all_m31);
    br_ssl_engine_set_ecdsa(engine, br_ecdsa_i31_vrfy_asn1);
    br_ssl_engine_set_default_aes_gcm(engine);
    br_ssl_engine_set_default_chapol(engine);
}

struct tls_engine *tls12_start(const struct tls_client *client) {
    static const struct tls_engine_methods methods = {.advance = advance,
                                                      .outgoing = outgoing,
                                                      .sent = sent,
                                                      .room = room,
                                                      .received = received,
                                                      .plaintext = plaintext,
                                                      .consume = consume,
                                                      .write = write_record,
                                                      .is_quiet = is_quiet,
                                                      .close = notify_close,
                                                      .release = release};
    static const br_x509_class chain_methods = {.context_size = sizeof(struct chain_reader),
                                                .start_chain = start_chain,
                                                .start_cert = start_certificate,
                                                .append = append,
                                                .end_cert = end_certificate,
                                                .end_chain = end_chain,
                                                .get_pkey = get_key};
    struct tls12 *tls = heap_resize(NULL, sizeof *tls);
    memset(tls, 0, offsetof(struct tls12, client));
    tls->engine.methods = &methods;
    tls->chain = (struct chain_reader){.methods = &chain_methods, .tls = tls, .verifier = client->verifier};
    br_ssl_engine_context *context = &tls->client.eng;
    br_ssl_client_zero(&tls->client);
    choose_algorithms(context);
    /* With renegotiation off, it needs the verifier and the identity during the handshake only. */
    br_ssl_engine_set_x509(context, &tls->chain.methods);
    br_ssl_engine_set_buffer(context, tls->records, sizeof tls->records, true);
    if (client->identity) tls_identity_install(client->identity, &tls->client);
    /* BearSSL 0.6 would trust RDRAND alone. */
    br_ssl_engine_inject_entropy(context, client->seed, sizeof client->seed);
    br_ssl_client_reset(&tls->client, client->indicated_name, 0);
    return &tls->engine;
}
