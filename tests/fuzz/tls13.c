/* The TLS 1.3 client, on raw records and, since a fuzzer cannot encrypt, on the plaintext of the handshake too. */
#include "net/tls13.h"
#include "fuzz.h"
#include "net/tls13_handshake.h"

static void feed_records(const struct tls_client *client, struct str input, struct error *err) {
    struct tls_engine *engine = tls13_start(client);
    for (struct str piece; engine->methods->advance(engine, err) == TLS_HANDSHAKING && input.len;) {
        size_t len;
        void *room = engine->methods->room(engine, &len);
        MUST(len > 0 && next_piece(&input, MIN(len, (size_t)97), &piece));
        memcpy(room, piece.ptr, piece.len);
        engine->methods->received(engine, piece.len);
    }
    MUST(engine->methods->advance(engine, err) != TLS_OPEN);
    engine->methods->release(engine);
}

/* The first byte chooses the stage to start from. No input can sign the transcript, so none may get past the signature.
 */
static void feed_messages(const struct tls_client *client, struct str input) {
    struct tls13_records *records = HEAP_NEW(struct tls13_records);
    struct tls13_handshake handshake;
    struct wire_reader rest = {input};
    tls13_handshake_start(&handshake, records, client);
    /* A hello must echo it, and the seeds have zeros. */
    memset(handshake.offer.session_id, 0, sizeof handshake.offer.session_id);
    enum tls13_stage first = wire_number(&rest, 1) % (CONNECTED + 1);
    handshake.stage = first == AWAITS_SIGNATURE ? AWAITS_CERTIFICATE : first;
    if (first != AWAITS_HELLO) {
        handshake.suite = &tls13_suites[first % TLS13_SUITE_COUNT];
        tls13_cipher_init(&records->reading, handshake.suite, (struct tls13_secret){0});
        tls13_cipher_init(&records->writing, handshake.suite, (struct tls13_secret){0});
    }
    for (bool ok = true; ok && rest.rest.len;) {
        struct wire_reader header = rest;
        wire_number(&header, 1);
        struct str message = wire_bytes(&rest, TLS13_MESSAGE_HEADER_BYTES + wire_number(&header, 3));
        ok = !rest.overran && tls13_handshake_take(&handshake, message, true);
        MUST(ok || rest.overran || records->failure.kind);
        MUST(!ok || first > AWAITS_SIGNATURE || handshake.stage <= AWAITS_SIGNATURE);
    }
    tls13_handshake_release(&handshake);
    tls13_records_release(records);
    free(records);
}

static void fuzz(UNUSED struct arena *arena, struct str input, struct error *err) {
    struct verifier verifier = {&(struct tls_options){.insecure = true}, "a.test"};
    struct tls_client client = {.indicated_name = "a.test", .verifier = &verifier};
    if (input.len && (unsigned char)input.ptr[0] >= CONTENT_CHANGE_CIPHER_SPEC)
        feed_records(&client, input, err);
    else
        feed_messages(&client, input);
    verifier_release(&verifier);
}
