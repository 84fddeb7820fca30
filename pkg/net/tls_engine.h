/* The client's side of one TLS connection, in either version. It takes and gives bytes, and does no I/O. */
#pragma once
#include "net/verify.h"

enum tls_state { TLS_HANDSHAKING, TLS_OPEN, TLS_CLOSED, TLS_FAILED };

/* The first member of an implementation's struct. */
struct tls_engine {
    const struct tls_engine_methods *methods;
    /* The server has agreed to this version. Until then, a failure may only mean that it speaks the other. */
    bool version_agreed;
    /* The server has said that it speaks another version, by an alert or by the mark of a downgrade. */
    bool version_refused;
};

struct tls_engine_methods {
    /* Works through what has arrived. It fills err for TLS_FAILED, which lasts. */
    enum tls_state (*advance)(struct tls_engine *engine, struct error *err);
    /* Records to send, lent until `sent`. After a failure they may hold an alert. */
    struct str (*outgoing)(struct tls_engine *engine);
    void (*sent)(struct tls_engine *engine, size_t count);
    /* Where the next bytes from the server go. Ask only when there is no plaintext, right after `advance`. */
    void *(*room)(struct tls_engine *engine, size_t *len);
    void (*received)(struct tls_engine *engine, size_t count);
    /* Lent until `consume`. */
    struct str (*plaintext)(struct tls_engine *engine);
    void (*consume)(struct tls_engine *engine, size_t count);
    /* Takes the start of the bytes, and returns how many. It must be open, with nothing outgoing. */
    size_t (*write)(struct tls_engine *engine, struct str bytes);
    /* Whether it is open and holds nothing that the server has sent. */
    bool (*is_quiet)(struct tls_engine *engine);
    /* Queues a close_notify. It must be open, with nothing outgoing. */
    void (*close)(struct tls_engine *engine);
    void (*release)(struct tls_engine *engine);
};

enum { TLS_SEED_BYTES = 32 };
/* What it points to is needed until the handshake ends. */
struct tls_client {
    unsigned char seed[TLS_SEED_BYTES]; /* Secret, and fresh for each connection. */
    const char *indicated_name;         /* Under 256 bytes; NULL for an IP address. */
    struct verifier *verifier;
    const struct tls_identity *identity; /* May be NULL. */
    /* For tests: it is told each TLS 1.3 traffic secret, under its label in a key log. May be NULL. */
    void (*reveal)(const char *label, struct str secret);
};

/* Explains a fatal alert from the server, and returns false. `verifier` is NULL once the handshake is over. */
bool tls_take_alert(struct tls_engine *engine, int alert, const struct verifier *verifier, struct error *err);
