/* Streams: a socket, and BearSSL's engines stacked on it. */
#include "net/tls.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "net/identity.h"
#include "net/socket.h"
#include "net/verify.h"
#include "os/os.h"

enum { PLAIN_BUFFER_BYTES = 16 << 10, SEED_BYTES = 32 };

struct layer {
    struct layer *below; /* NULL directly on the socket */
    br_ssl_client_context client;
    unsigned char records[BR_SSL_BUFSIZE_BIDI]; /* never zeroed, so the pages that stay unused cost no memory */
};

struct stream {
    int fd;
    struct layer *top;
    char *plain;       /* the receive buffer while there is no layer */
    struct str unread; /* within it */
};

struct stream *stream_open(int fd) {
    struct stream *stream = HEAP_NEW(struct stream);
    stream->fd = fd;
    return stream;
}

/* No close_notify is sent: HTTP's framing has already told the server where everything ends. */
void stream_close(struct stream *stream) {
    if (!stream) return;
    for (struct layer *layer = stream->top, *below; layer; layer = below) {
        below = layer->below;
        free(layer);
    }
    close(stream->fd);
    free(stream->plain);
    free(stream);
}

enum tls_progress { PROGRESS_FAILED, PROGRESS_CLOSED, PROGRESS_READY };

static bool send_through(int fd, struct layer *layer, struct str bytes, int64_t deadline, struct error *err);
static ptrdiff_t receive_through(int fd, struct layer *layer, void *into, size_t room, int64_t deadline,
                                 struct error *err);

/* Moves records until the engine has nothing left to send and is in the wanted state. */
static enum tls_progress run_until(int fd, struct layer *layer, unsigned wanted, int64_t deadline, struct error *err) {
    br_ssl_engine_context *engine = &layer->client.eng;
    for (;;) {
        unsigned state = br_ssl_engine_current_state(engine);
        size_t len;
        if (state & BR_SSL_SENDREC) {
            const char *records = (const char *)br_ssl_engine_sendrec_buf(engine, &len);
            if (!send_through(fd, layer->below, (struct str){records, len}, deadline, err)) return PROGRESS_FAILED;
            br_ssl_engine_sendrec_ack(engine, len);
        } else if (state & wanted) {
            return PROGRESS_READY;
        } else if (state & BR_SSL_RECVREC) {
            unsigned char *into = br_ssl_engine_recvrec_buf(engine, &len);
            ptrdiff_t got = receive_through(fd, layer->below, into, len, deadline, err);
            if (got <= 0) return got ? PROGRESS_FAILED : PROGRESS_CLOSED;
            br_ssl_engine_recvrec_ack(engine, (size_t)got);
        } else {
            int code = br_ssl_engine_last_error(engine);
            if (code == BR_ERR_OK) return PROGRESS_CLOSED;
            error_set(err, ERROR_NETWORK, "the TLS connection broke (BearSSL error %d)", code);
            return PROGRESS_FAILED;
        }
    }
}

static bool run_until_writable(int fd, struct layer *layer, int64_t deadline, struct error *err) {
    enum tls_progress progress = run_until(fd, layer, BR_SSL_SENDAPP, deadline, err);
    return progress == PROGRESS_CLOSED ? error_set(err, ERROR_NETWORK, "the connection closed")
                                       : progress == PROGRESS_READY;
}

static bool send_through(int fd, struct layer *layer, struct str bytes, int64_t deadline, struct error *err) {
    if (!layer) return socket_send(fd, bytes, deadline, err);
    while (run_until_writable(fd, layer, deadline, err)) {
        if (!bytes.len) return true;
        size_t len;
        unsigned char *into = br_ssl_engine_sendapp_buf(&layer->client.eng, &len);
        len = MIN(len, bytes.len);
        memcpy(into, bytes.ptr, len);
        br_ssl_engine_sendapp_ack(&layer->client.eng, len);
        br_ssl_engine_flush(&layer->client.eng, 0);
        bytes = (struct str){bytes.ptr + len, bytes.len - len};
    }
    return false;
}

static bool peek_layer(int fd, struct layer *layer, struct str *bytes, int64_t deadline, struct error *err) {
    enum tls_progress progress = run_until(fd, layer, BR_SSL_RECVAPP, deadline, err);
    *bytes = str_of("");
    if (progress == PROGRESS_READY)
        bytes->ptr = (const char *)br_ssl_engine_recvapp_buf(&layer->client.eng, &bytes->len);
    return progress != PROGRESS_FAILED;
}

static ptrdiff_t receive_through(int fd, struct layer *layer, void *into, size_t room, int64_t deadline,
                                 struct error *err) {
    if (!layer) return socket_receive(fd, into, room, deadline, err);
    struct str bytes;
    if (!peek_layer(fd, layer, &bytes, deadline, err)) return SOCKET_FAILED;
    size_t len = MIN(room, bytes.len);
    memcpy(into, bytes.ptr, len);
    if (len) br_ssl_engine_recvapp_ack(&layer->client.eng, len);
    return (ptrdiff_t)len;
}

bool stream_send(struct stream *stream, struct str bytes, int64_t deadline, struct error *err) {
    return send_through(stream->fd, stream->top, bytes, deadline, err);
}

bool stream_peek(struct stream *stream, struct str *bytes, int64_t deadline, struct error *err) {
    if (stream->top) return peek_layer(stream->fd, stream->top, bytes, deadline, err);
    if (!stream->unread.len) {
        if (!stream->plain) stream->plain = heap_resize(NULL, PLAIN_BUFFER_BYTES);
        ptrdiff_t got = socket_receive(stream->fd, stream->plain, PLAIN_BUFFER_BYTES, deadline, err);
        if (got < 0) return false;
        stream->unread = (struct str){stream->plain, (size_t)got};
    }
    *bytes = stream->unread;
    return true;
}

void stream_consume(struct stream *stream, size_t count) {
    if (!count) return;
    if (stream->top)
        br_ssl_engine_recvapp_ack(&stream->top->client.eng, count);
    else
        stream->unread = (struct str){stream->unread.ptr + count, stream->unread.len - count};
}

bool stream_is_quiet(const struct stream *stream) {
    for (const struct layer *layer = stream->top; layer; layer = layer->below)
        if (br_ssl_engine_current_state(&layer->client.eng) & (BR_SSL_RECVAPP | BR_SSL_CLOSED)) return false;
    return !stream->unread.len && poll(&(struct pollfd){.fd = stream->fd, .events = POLLIN}, 1, 0) == 0;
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

static bool start_engine(struct layer *layer, const char *name, struct error *err) {
    /* BearSSL 0.6 would trust RDRAND alone. */
    unsigned char seed[SEED_BYTES];
    if (!os_random(seed, sizeof seed))
        return error_set(err, ERROR_FAILED, "cannot get random bytes: %s", strerror(errno));
    br_ssl_engine_inject_entropy(&layer->client.eng, seed, sizeof seed);
    /* Servers refuse an IP address or a final dot as the name indicated. */
    struct address address;
    struct str indicated = str_of(name);
    str_strip_suffix(&indicated, ".");
    struct buf copy = {0};
    if (!address_parse(indicated, 0, &address)) buf_add_str(&copy, indicated);
    bool ok = br_ssl_client_reset(&layer->client, copy.ptr, 0);
    buf_release(&copy);
    return ok || error_set(err, ERROR_FAILED, "the server's name is too long");
}

/* A server that gives up while we are still writing makes the write fail, with its alert waiting unread. */
static void hear_alert(int fd, struct layer *layer, int64_t deadline) {
    br_ssl_engine_context *engine = &layer->client.eng;
    struct error ignored;
    for (size_t len; br_ssl_engine_sendrec_buf(engine, &len);) br_ssl_engine_sendrec_ack(engine, len);
    run_until(fd, layer, BR_SSL_SENDAPP, deadline, &ignored);
}

static bool explain_handshake(int code, const struct tls_options *options, struct error *err) {
    switch (code) {
    case BR_ERR_OK: return error_wrap(err, "TLS handshake");
    case BR_ERR_UNSUPPORTED_VERSION:
    case BR_ERR_BAD_VERSION:
    case BR_ERR_UNKNOWN_TYPE:
        return error_set(err, ERROR_FAILED,
                         "it does not speak TLS 1.2; check the port, or use http:// if it has no TLS");
    case BR_ERR_RECV_FATAL_ALERT + BR_ALERT_PROTOCOL_VERSION:
        error_set(err, ERROR_FAILED, "it accepts only TLS 1.3, and this program speaks TLS 1.2");
        break;
    case BR_ERR_RECV_FATAL_ALERT + BR_ALERT_HANDSHAKE_FAILURE:
    case BR_ERR_RECV_FATAL_ALERT + BR_ALERT_INSUFFICIENT_SECURITY:
        error_set(err, ERROR_FAILED,
                  "it refused the TLS handshake: it needs a client certificate, or something this program lacks (the "
                  "extended master secret that FIPS mode demands, or Ed25519)");
        break;
    case BR_ERR_RECV_FATAL_ALERT + BR_ALERT_BAD_CERTIFICATE:
    case BR_ERR_RECV_FATAL_ALERT + BR_ALERT_CERTIFICATE_EXPIRED:
    case BR_ERR_RECV_FATAL_ALERT + BR_ALERT_UNKNOWN_CA:
        return error_set(err, ERROR_FAILED, "it did not accept the client certificate; give one that it trusts");
    default: error_set(err, ERROR_FAILED, "the TLS handshake failed (BearSSL error %d)", code);
    }
    return options->workaround ? error_hint(err, "%s", options->workaround) : false;
}

bool stream_start_tls(struct stream *stream, const char *host, const struct tls_options *options,
                      struct tls_identity *identity, int64_t deadline, struct error *err) {
    if (stream->unread.len) return error_set(err, ERROR_INVALID, "it sent data before the TLS handshake");
    free(stream->plain);
    stream->plain = NULL;
    struct layer *layer = heap_resize(NULL, sizeof *layer);
    layer->below = stream->top;
    stream->top = layer;

    /* With renegotiation off, the engine needs the verifier and the identity during this call only. */
    br_ssl_engine_context *engine = &layer->client.eng;
    struct verifier verifier;
    verifier_init(&verifier, text_or(options->server_name, host), options);
    br_ssl_client_zero(&layer->client);
    choose_algorithms(engine);
    br_ssl_engine_set_x509(engine, &verifier.vtable);
    br_ssl_engine_set_buffer(engine, layer->records, sizeof layer->records, true);
    if (identity) tls_identity_install(identity, &layer->client);
    bool ok = start_engine(layer, verifier.name, err) && run_until_writable(stream->fd, layer, deadline, err);
    if (!ok && err->kind == ERROR_NETWORK) hear_alert(stream->fd, layer, deadline);
    if (!ok && err->kind != ERROR_FAILED) explain_handshake(br_ssl_engine_last_error(engine), options, err);
    if (verifier.problem.kind) *err = verifier.problem;
    br_ssl_engine_set_x509(engine, NULL);
    verifier_release(&verifier);
    return ok;
}
