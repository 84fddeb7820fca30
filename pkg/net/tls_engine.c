#include "net/tls_engine.h"

enum { ALERT_CERTIFICATE_REQUIRED = 116 };

bool tls_explain_alert(int alert, struct error *err) {
    switch (alert) {
    case BR_ALERT_PROTOCOL_VERSION: return error_set(err, ERROR_FAILED, "it speaks neither TLS 1.3 nor TLS 1.2");
    case BR_ALERT_HANDSHAKE_FAILURE:
    case BR_ALERT_INSUFFICIENT_SECURITY:
        return error_set(
            err, ERROR_FAILED,
            "it refused the TLS handshake: it needs a client certificate, or something that this program lacks, such as Ed25519");
    case ALERT_CERTIFICATE_REQUIRED:
        return error_set(err, ERROR_FAILED, "it needs a client certificate; give one that it trusts");
    case BR_ALERT_BAD_CERTIFICATE:
    case BR_ALERT_CERTIFICATE_EXPIRED:
    case BR_ALERT_CERTIFICATE_UNKNOWN:
    case BR_ALERT_UNKNOWN_CA:
        return error_set(err, ERROR_FAILED, "it did not accept the client certificate; give one that it trusts");
    default: return error_set(err, ERROR_NETWORK, "it ended the connection with TLS alert %d", alert);
    }
}
