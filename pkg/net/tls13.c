#include "net/tls13.h"

#include <stdlib.h>

#include "net/tls13_handshake.h"

/* AES-GCM is safe for a little more under one key (RFC 8446, 5.5). */
enum { RECORDS_FOR_A_KEY = 1 << 24 };

struct tls13 {
    struct tls_engine engine;
    struct tls13_handshake handshake;
    struct buf message; /* The part of a handshake message that has come so far. */
    struct str plaintext;
    bool is_closed;
    struct tls13_records records; /* Last, since its buffer is not zeroed: pages that stay unused cost no memory. */
};

static struct tls13 *tls13_of(struct tls_engine *engine) { return (struct tls13 *)engine; }

static void take_messages(struct tls13 *tls, struct str fragment) {
    buf_add_str(&tls->message, fragment);
    struct wire_reader pending = {.rest = buf_str(&tls->message)};
    while (pending.rest.len >= TLS13_MESSAGE_HEADER_BYTES && !tls->records.failure.kind) {
        struct wire_reader header = pending;
        wire_number(&header, 1);
        size_t len = TLS13_MESSAGE_HEADER_BYTES + wire_number(&header, 3);
        if (len > TLS13_MAX_MESSAGE_BYTES)
            tls13_refuse(&tls->records, BR_ALERT_DECODE_ERROR, "sent a message that is too long");
        if (len > pending.rest.len) break;
        struct str message = wire_bytes(&pending, len);
        tls13_handshake_take(&tls->handshake, message, !pending.rest.len);
    }
    if (pending.rest.len)
        buf_drop_front(&tls->message, tls->message.len - pending.rest.len);
    else
        buf_release(&tls->message);
}

static void take_alert(struct tls13 *tls, struct str alert) {
    if (alert.len != 2)
        tls13_refuse(&tls->records, BR_ALERT_DECODE_ERROR, "sent a malformed alert");
    else if (alert.ptr[1] == BR_ALERT_CLOSE_NOTIFY)
        tls->is_closed = true;
    else if (alert.ptr[1] != BR_ALERT_USER_CANCELED) /* Java sends this one before an ordinary close_notify. */
        tls_take_alert(&tls->engine, (unsigned char)alert.ptr[1], tls->handshake.client.verifier,
                       &tls->records.failure);
}

static void take_record(struct tls13 *tls, struct tls13_record record) {
    bool is_connected = tls->handshake.stage == CONNECTED, is_between_messages = !tls->message.len;
    /* It means nothing, and is sent for middleboxes. */
    bool is_filler = record.type == CONTENT_CHANGE_CIPHER_SPEC && !is_connected && str_is(record.content, "\x01");
    if (record.type == CONTENT_HANDSHAKE && record.content.len)
        take_messages(tls, record.content);
    else if (record.type == CONTENT_ALERT && record.content.len && is_between_messages)
        take_alert(tls, record.content);
    else if (record.type == CONTENT_DATA && is_connected && is_between_messages)
        tls->plaintext = record.content;
    else if (!is_filler || !is_between_messages)
        tls13_refuse(&tls->records, BR_ALERT_UNEXPECTED_MESSAGE, "sent a record out of order");
}

static enum tls_state advance(struct tls_engine *engine, struct error *err) {
    struct tls13 *tls = tls13_of(engine);
    struct tls13_record record;
    while (!tls->plaintext.len && !tls->is_closed && tls13_next_record(&tls->records, &record))
        take_record(tls, record);
    engine->version_agreed = tls->handshake.suite != NULL;
    if (tls->records.failure.kind) {
        *err = tls->records.failure;
        return TLS_FAILED;
    }
    return tls->is_closed ? TLS_CLOSED : tls->handshake.stage == CONNECTED ? TLS_OPEN : TLS_HANDSHAKING;
}

static struct str outgoing(struct tls_engine *engine) { return buf_str(&tls13_of(engine)->records.outgoing); }

static void sent(struct tls_engine *engine, size_t count) {
    struct buf *queue = &tls13_of(engine)->records.outgoing;
    if (count < queue->len)
        buf_drop_front(queue, count);
    else
        buf_release(queue);
}

static void *room(struct tls_engine *engine, size_t *len) {
    struct tls13_records *records = &tls13_of(engine)->records;
    if (records->start) memmove(records->arrived, records->arrived + records->start, records->end - records->start);
    records->end -= records->start;
    records->start = 0;
    *len = sizeof records->arrived - records->end;
    return records->arrived + records->end;
}

static void received(struct tls_engine *engine, size_t count) { tls13_of(engine)->records.end += count; }
static struct str plaintext(struct tls_engine *engine) { return tls13_of(engine)->plaintext; }

static void consume(struct tls_engine *engine, size_t count) {
    tls13_of(engine)->plaintext.ptr += count;
    tls13_of(engine)->plaintext.len -= count;
}

static size_t write_record(struct tls_engine *engine, struct str bytes) {
    struct tls13_records *records = &tls13_of(engine)->records;
    if (records->writing.sequence >= RECORDS_FOR_A_KEY) tls13_update_writing_key(records);
    bytes.len = MIN(bytes.len, (size_t)TLS13_MAX_PLAINTEXT);
    tls13_send(records, CONTENT_DATA, bytes);
    return bytes.len;
}

static bool is_quiet(struct tls_engine *engine) {
    struct error ignored;
    struct tls13 *tls = tls13_of(engine);
    return advance(engine, &ignored) == TLS_OPEN && !tls->plaintext.len && !tls->message.len &&
           tls->records.start == tls->records.end;
}

static void notify_close(struct tls_engine *engine) {
    static const char alert[] = {ALERT_WARNING, BR_ALERT_CLOSE_NOTIFY};
    tls13_send(&tls13_of(engine)->records, CONTENT_ALERT, (struct str){.ptr = alert, .len = sizeof alert});
}

static void release(struct tls_engine *engine) {
    struct tls13 *tls = tls13_of(engine);
    tls13_handshake_release(&tls->handshake);
    buf_release(&tls->message);
    tls13_records_release(&tls->records);
    free(tls);
}

struct tls_engine *tls13_start(const struct tls_client *client) {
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
    struct tls13 *tls = heap_resize(NULL, sizeof *tls);
    memset(tls, 0, offsetof(struct tls13, records.arrived));
    tls->engine.methods = &methods;
    tls13_handshake_start(&tls->handshake, &tls->records, client);
    return &tls->engine;
}
