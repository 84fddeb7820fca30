#include "net/tls13_record.h"

#include "net/tls13_wire.h"

void tls13_records_release(struct tls13_records *records) {
    buf_release(&records->outgoing);
    secret_wipe(&records->reading, sizeof records->reading);
    secret_wipe(&records->writing, sizeof records->writing);
}

bool tls13_refuse(struct tls13_records *records, int alert, const char *misdeed) {
    if (records->failure.kind) return false;
    tls13_send(records, CONTENT_ALERT, (struct str){.ptr = (char[]){ALERT_FATAL, (char)alert}, .len = 2});
    /* A damaged record is the network's doing, and worth another connection. */
    return error_set(&records->failure, alert == BR_ALERT_BAD_RECORD_MAC ? ERROR_NETWORK : ERROR_FAILED,
                     "in TLS 1.3 it %s", misdeed);
}

void tls13_send(struct tls13_records *records, enum tls13_content type, struct str content) {
    struct buf *out = &records->outgoing;
    bool is_protected = records->writing.suite && type != CONTENT_CHANGE_CIPHER_SPEC;
    for (struct wire_reader rest = {.rest = content}; rest.rest.len;) {
        struct str fragment = wire_bytes(&rest, MIN(rest.rest.len, (size_t)TLS13_MAX_PLAINTEXT));
        size_t at = out->len;
        wire_add_number(out, is_protected ? CONTENT_DATA : type, 1);
        wire_add_number(out, TLS13_LEGACY_VERSION, 2);
        wire_add_number(out, (uint32_t)fragment.len + (is_protected ? 1 + TLS13_TAG_BYTES : 0), 2);
        buf_add_str(out, fragment);
        if (!is_protected) continue;
        buf_add(out, (char[1 + TLS13_TAG_BYTES]){(char)type}, 1 + TLS13_TAG_BYTES);
        tls13_cipher_seal(&records->writing, (unsigned char *)out->ptr + at, fragment.len + 1);
    }
}

static bool unprotect(struct tls13_records *records, unsigned char *header, struct tls13_record *record) {
    size_t len = record->content.len;
    if (len <= TLS13_TAG_BYTES || !tls13_cipher_open(&records->reading, header, len - TLS13_TAG_BYTES))
        return tls13_refuse(records, BR_ALERT_BAD_RECORD_MAC, "sent a record that does not decrypt");
    len -= TLS13_TAG_BYTES;
    if (len > TLS13_MAX_PLAINTEXT + 1)
        return tls13_refuse(records, BR_ALERT_RECORD_OVERFLOW, "sent a record that is too long");
    while (len && !record->content.ptr[len - 1]) len--;
    int type = len ? (unsigned char)record->content.ptr[len - 1] : 0;
    if (type < CONTENT_ALERT || type > CONTENT_DATA)
        return tls13_refuse(records, BR_ALERT_UNEXPECTED_MESSAGE, "sent a record of an unknown type");
    record->type = (enum tls13_content)type;
    record->content.len = len - 1;
    return true;
}

bool tls13_next_record(struct tls13_records *records, struct tls13_record *record) {
    unsigned char *header = records->arrived + records->start;
    struct wire_reader reader = {.rest = {.ptr = (char *)header, .len = records->end - records->start}};
    uint32_t type = wire_number(&reader, 1);
    wire_number(&reader, 2);
    size_t len = wire_number(&reader, 2);
    if (reader.overran || records->failure.kind) return false;
    bool is_protected = records->reading.suite && type != CONTENT_CHANGE_CIPHER_SPEC;
    if (is_protected ? type != CONTENT_DATA : type < CONTENT_CHANGE_CIPHER_SPEC || type > CONTENT_HANDSHAKE)
        return tls13_refuse(records, BR_ALERT_UNEXPECTED_MESSAGE, "sent a record of the wrong type");
    if (len > (is_protected ? TLS13_MAX_CIPHERTEXT : TLS13_MAX_PLAINTEXT))
        return tls13_refuse(records, BR_ALERT_RECORD_OVERFLOW, "sent a record that is too long");
    *record = (struct tls13_record){.type = (enum tls13_content)type, .content = wire_bytes(&reader, len)};
    if (reader.overran) return false;
    records->start += TLS13_HEADER_BYTES + len;
    return !is_protected || unprotect(records, header, record);
}
