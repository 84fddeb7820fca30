#include "net/tls_engine.h"

enum { ALERT_CERTIFICATE_REQUIRED = 116 };

bool tls_take_alert(struct tls_engine *engine, int alert, const struct verifier *verifier, struct error *err) {
    engine->version_refused = alert == BR_ALERT_PROTOCOL_VERSION;
    switch (alert) {
    case BR_ALERT_PROTOCOL_VERSION: return error_set(err, ERROR_FAILED, "it speaks neither TLS 1.3 nor TLS 1.2");
    case BR_ALERT_HANDSHAKE_FAILURE:
    case BR_ALERT_INSUFFICIENT_SECURITY:
        error_set(
            err, ERROR_FAILED,
            "it refused the TLS handshake: it needs a client certificate, or something that this program lacks, such as Ed25519");
        return verifier && verifier->options->workaround && error_hint(err, "%s", verifier->options->workaround);
    case ALERT_CERTIFICATE_REQUIRED:
        return error_set(err, ERROR_FAILED, "it needs a client certificate; give one that it trusts");
    case BR_ALERT_BAD_CERTIFICATE:
    case BR_ALERT_UNSUPPORTED_CERTIFICATE:
    case BR_ALERT_CERTIFICATE_REVOKED:
    case BR_ALERT_CERTIFICATE_EXPIRED:
    case BR_ALERT_CERTIFICATE_UNKNOWN:
    case BR_ALERT_UNKNOWN_CA:
        return error_set(err, ERROR_FAILED, "it did not accept the client certificate; give one that it trusts");
    default: return error_set(err, ERROR_NETWORK, "it ended the connection with TLS alert %d", alert);
    }
}
