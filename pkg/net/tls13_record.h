/* The records of a TLS 1.3 connection (RFC 8446, 5), both ways, and the failure that ends it. */
#pragma once
#include "base/error.h"
#include "net/tls13_cipher.h"

enum tls13_content { CONTENT_CHANGE_CIPHER_SPEC = 20, CONTENT_ALERT, CONTENT_HANDSHAKE, CONTENT_DATA };
enum { ALERT_WARNING = 1, ALERT_FATAL = 2 };
enum { TLS13_MAX_PLAINTEXT = 1 << 14, TLS13_MAX_CIPHERTEXT = TLS13_MAX_PLAINTEXT + 256, TLS13_LEGACY_VERSION = 0x0303 };

struct tls13_records {
    struct tls13_cipher reading, writing;
    struct buf outgoing;
    struct error failure; /* The first one sticks. */
    size_t start, end;    /* Of what has arrived and is not yet read. */
    unsigned char arrived[TLS13_HEADER_BYTES + TLS13_MAX_CIPHERTEXT];
};

/* It wipes the keys too. */
void tls13_records_release(struct tls13_records *records);
/* Queues an alert, notes what the server did wrong ("sent a ..."), and returns false. */
bool tls13_refuse(struct tls13_records *records, int alert, const char *misdeed);
void tls13_send(struct tls13_records *records, enum tls13_content type, struct str content);

struct tls13_record {
    enum tls13_content type;
    struct str content; /* It lasts until more bytes are put in. */
};
/* False if no whole record has arrived, or on a failure. */
bool tls13_next_record(struct tls13_records *records, struct tls13_record *record);
