/* TLS clients, verifying servers as strictly as kubectl does. */
#pragma once
#include "base/error.h"
#include "base/str.h"

/* Certificate authorities, parsed once. Any number of connections and threads may share them. */
struct tls_trust;
/* Takes every certificate that decodes, and fails if there is none. */
struct tls_trust *tls_trust_parse(struct str pem, struct error *err);
void tls_trust_free(struct tls_trust *trust);

/* A client certificate with its chain and key. It is counted, since connections outlive a renewal. */
struct tls_identity;
/* Fails if the key does not belong to the first certificate. */
struct tls_identity *tls_identity_parse(struct str certificate_pem, struct str key_pem, struct error *err);
/* Both ignore NULL. */
struct tls_identity *tls_identity_hold(struct tls_identity *identity);
void tls_identity_drop(struct tls_identity *identity);
/* When the certificate expires, in Unix milliseconds. */
int64_t tls_identity_expiry(const struct tls_identity *identity);

struct tls_options {
    const struct tls_trust *trust; /* if NULL, the system's roots (or SSL_CERT_FILE), loaded at first use */
    const char *server_name;       /* the name or IP address to verify, if it is not the host's */
    bool insecure;                 /* verifies nothing */
    const char *workaround;        /* advice for a server that this TLS library cannot reach, or NULL */
};

/* A connection's bytes, with any number of TLS layers (one for an https proxy, one for the server). */
struct stream;
/* Takes over the descriptor. */
struct stream *stream_open(int fd);
/* Shakes hands, after which all traffic is encrypted. A refused certificate or protocol is ERROR_FAILED, with the cause
 * and the next step. `identity` may be NULL.
 * *lacks_1_3 starts false, and remembers which version the server speaks from one connection to the next. */
bool stream_start_tls(struct stream *stream, const char *host, const struct tls_options *options,
                      _Atomic bool *lacks_1_3, struct tls_identity *identity, int64_t deadline, struct error *err);
/* What a failed handshake shows of the version that it tried. After a doubt or a refusal, a new connection tries the
 * other. */
enum tls_version_fault {
    VERSION_NOT_AT_FAULT,
    VERSION_IN_DOUBT, /* It failed before the server had agreed. Some old servers just hang up on TLS 1.3. */
    VERSION_REFUSED,  /* The server said that it speaks another. */
};
enum tls_version_fault stream_version_fault(const struct stream *stream);
bool stream_send(struct stream *stream, struct str bytes, int64_t deadline, struct error *err);
/* Waits for bytes and lends them until stream_consume. *bytes is empty once the peer has closed. As with kubectl,
 * a close between two records needs no close_notify, since many servers send none. */
bool stream_peek(struct stream *stream, struct str *bytes, int64_t deadline, struct error *err);
void stream_consume(struct stream *stream, size_t count);
/* Whether the peer has neither closed nor sent anything unread. */
bool stream_is_quiet(const struct stream *stream);
/* Ignores NULL. */
void stream_close(struct stream *stream);
