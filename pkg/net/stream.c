/* Streams: a socket, and TLS engines stacked on it. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "net/socket.h"
#include "net/tls12.h"
#include "net/tls13.h"
#include "os/os.h"

enum { PLAIN_BUFFER_BYTES = 16 << 10, MAX_NAME_BYTES = 255 };
#define LAST_WORDS_TIME (TIME_SECOND / 10)
#define CLOSING_TIME (TIME_SECOND / 50)

struct layer {
    struct layer *below; /* NULL directly on the socket. */
    struct tls_engine *engine;
    bool has_shaken_hands;
};

struct stream {
    int fd;
    struct layer *top;
    char *plain;       /* The receive buffer while there is no layer. */
    struct str unread; /* Within it. */
    enum tls_version_fault version_fault;
};

struct stream *stream_open(int fd) {
    struct stream *stream = HEAP_NEW(struct stream);
    stream->fd = fd;
    return stream;
}

static bool send_through(int fd, struct layer *layer, struct str bytes, int64_t deadline, struct error *err);

/* A connection that is dropped amid an exchange gets no notice, since a record may have been sent in part. */
static void notify_close(int fd, struct layer *layer) {
    struct tls_engine *engine = layer->engine;
    struct error ignored;
    if (!layer->has_shaken_hands || engine->methods->advance(engine, &ignored) == TLS_FAILED ||
        engine->methods->plaintext(engine).len || engine->methods->outgoing(engine).len)
        return;
    engine->methods->close(engine);
    send_through(fd, layer->below, engine->methods->outgoing(engine), clock_now() + CLOSING_TIME, &ignored);
}

void stream_close(struct stream *stream) {
    if (!stream) return;
    for (struct layer *layer = stream->top, *below; layer; layer = below) {
        below = layer->below;
        notify_close(stream->fd, layer);
        layer->engine->methods->release(layer->engine);
        free(layer);
    }
    close(stream->fd);
    free(stream->plain);
    free(stream);
}

static ptrdiff_t receive_through(int fd, struct layer *layer, void *into, size_t room, int64_t deadline,
                                 struct error *err);

/* Returns TLS_OPEN once more bytes have arrived. */
static enum tls_state receive_records(int fd, struct layer *layer, int64_t deadline, struct error *err) {
    size_t len;
    void *into = layer->engine->methods->room(layer->engine, &len);
    ptrdiff_t got = receive_through(fd, layer->below, into, len, deadline, err);
    if (got < 0) return TLS_FAILED;
    if (!got && (!layer->has_shaken_hands || layer->engine->methods->is_quiet(layer->engine))) return TLS_CLOSED;
    if (!got) {
        error_set(err, ERROR_NETWORK, "the connection closed in the middle of a TLS record");
        return TLS_FAILED;
    }
    layer->engine->methods->received(layer->engine, (size_t)got);
    return TLS_OPEN;
}

/* A server that gives up while we are still writing makes the write fail, with its alert waiting unread. */
static void hear_alert(int fd, struct layer *layer, int64_t deadline, struct error *err) {
    struct tls_engine *engine = layer->engine;
    struct error heard = {0};
    for (struct str lost; (lost = engine->methods->outgoing(engine)).len;) engine->methods->sent(engine, lost.len);
    while (engine->methods->advance(engine, &heard) < TLS_CLOSED && !engine->methods->plaintext(engine).len &&
           receive_records(fd, layer, MIN(deadline, clock_now() + LAST_WORDS_TIME), &heard) == TLS_OPEN)
        continue;
    if (heard.kind == ERROR_FAILED) *err = heard;
}

/* Moves records until the engine is open with nothing left to send and, if that is wanted, has plaintext. */
static enum tls_state run_until(int fd, struct layer *layer, bool wants_plaintext, int64_t deadline,
                                struct error *err) {
    struct tls_engine *engine = layer->engine;
    for (;;) {
        enum tls_state state = engine->methods->advance(engine, err);
        struct str records = engine->methods->outgoing(engine);
        if (state == TLS_FAILED) {
            struct error ignored;
            send_through(fd, layer->below, records, MIN(deadline, clock_now() + LAST_WORDS_TIME), &ignored);
            return state;
        }
        if (records.len) {
            if (!send_through(fd, layer->below, records, deadline, err)) break;
            engine->methods->sent(engine, records.len);
        } else if (state == TLS_CLOSED ||
                   (state == TLS_OPEN && (!wants_plaintext || engine->methods->plaintext(engine).len))) {
            return state;
        } else if ((state = receive_records(fd, layer, deadline, err)) != TLS_OPEN) {
            return state;
        }
    }
    if (err->kind == ERROR_NETWORK) hear_alert(fd, layer, deadline, err);
    return TLS_FAILED;
}

static bool run_until_writable(int fd, struct layer *layer, int64_t deadline, struct error *err) {
    enum tls_state state = run_until(fd, layer, false, deadline, err);
    return state == TLS_CLOSED ? error_set(err, ERROR_NETWORK, "the connection closed") : state == TLS_OPEN;
}

static bool send_through(int fd, struct layer *layer, struct str bytes, int64_t deadline, struct error *err) {
    if (!layer) return socket_send(fd, bytes, deadline, err);
    while (run_until_writable(fd, layer, deadline, err)) {
        if (!bytes.len) return true;
        size_t len = layer->engine->methods->write(layer->engine, bytes);
        if (!len) return error_set(err, ERROR_NETWORK, "the connection is closing");
        bytes = (struct str){.ptr = bytes.ptr + len, .len = bytes.len - len};
    }
    return false;
}

static bool peek_layer(int fd, struct layer *layer, struct str *bytes, int64_t deadline, struct error *err) {
    enum tls_state state = run_until(fd, layer, true, deadline, err);
    *bytes = state == TLS_OPEN ? layer->engine->methods->plaintext(layer->engine) : str_of("");
    return state != TLS_FAILED;
}

static ptrdiff_t receive_through(int fd, struct layer *layer, void *into, size_t room, int64_t deadline,
                                 struct error *err) {
    if (!layer) return socket_receive(fd, into, room, deadline, err);
    struct str bytes;
    if (!peek_layer(fd, layer, &bytes, deadline, err)) return SOCKET_FAILED;
    size_t len = MIN(room, bytes.len);
    memcpy(into, bytes.ptr, len);
    if (len) layer->engine->methods->consume(layer->engine, len);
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
        stream->unread = (struct str){.ptr = stream->plain, .len = (size_t)got};
    }
    *bytes = stream->unread;
    return true;
}

void stream_consume(struct stream *stream, size_t count) {
    if (!count) return;
    if (stream->top)
        stream->top->engine->methods->consume(stream->top->engine, count);
    else
        stream->unread = (struct str){.ptr = stream->unread.ptr + count, .len = stream->unread.len - count};
}

bool stream_is_quiet(const struct stream *stream) {
    for (const struct layer *layer = stream->top; layer; layer = layer->below)
        if (!layer->engine->methods->is_quiet(layer->engine)) return false;
    return !stream->unread.len && poll(&(struct pollfd){.fd = stream->fd, .events = POLLIN}, 1, 0) == 0;
}

enum tls_version_fault stream_version_fault(const struct stream *stream) {
    return stream ? stream->version_fault : VERSION_NOT_AT_FAULT;
}

static bool shake_hands(struct stream *stream, const struct tls_client *client, _Atomic bool *lacks_1_3,
                        int64_t deadline, struct error *err) {
    bool is_old = *lacks_1_3;
    struct layer *layer = HEAP_NEW(struct layer);
    *layer = (struct layer){.below = stream->top, .engine = is_old ? tls12_start(client) : tls13_start(client)};
    stream->top = layer;
    layer->has_shaken_hands = run_until_writable(stream->fd, layer, deadline, err);
    if (layer->has_shaken_hands) return true;
    if (client->verifier->problem.kind) *err = client->verifier->problem;
    /* Once a server has agreed to a version, no failure leads to another. */
    bool was_answered = err->kind != ERROR_TIMEOUT && err->kind != ERROR_STOPPED;
    if (!layer->engine->version_agreed && was_answered) {
        *lacks_1_3 = !is_old;
        stream->version_fault = layer->engine->version_refused ? VERSION_REFUSED : VERSION_IN_DOUBT;
    }
    return err->kind != ERROR_FAILED && error_wrap(err, "TLS handshake");
}

bool stream_start_tls(struct stream *stream, const char *host, const struct tls_options *options,
                      _Atomic bool *lacks_1_3, struct tls_identity *identity, int64_t deadline, struct error *err) {
    if (stream->unread.len) return error_set(err, ERROR_INVALID, "it sent data before the TLS handshake");
    free(stream->plain);
    stream->plain = NULL;

    const char *name = text_or(options->server_name, host);
    if (strlen(name) > MAX_NAME_BYTES) return error_set(err, ERROR_FAILED, "the server's name is too long");
    struct verifier verifier = {.options = options, .name = name};
    struct tls_client client = {.verifier = &verifier, .identity = identity};
    if (!os_random(client.seed, sizeof client.seed))
        return error_set(err, ERROR_FAILED, "cannot get random bytes: %s", strerror(errno));
    /* Servers refuse an IP address or a final dot as the name indicated. */
    struct address address;
    struct str indicated = str_of(name);
    str_strip_suffix(&indicated, ".");
    if (!address_parse(indicated, 0, &address)) client.indicated_name = arena_str(&verifier.arena, indicated);
    bool ok = shake_hands(stream, &client, lacks_1_3, deadline, err);
    secret_wipe(client.seed, sizeof client.seed);
    verifier_release(&verifier);
    return ok;
}
