/* Turns the API server's failed replies into errors that people can act on. */
#pragma once
#include "net/http_message.h"
#include "json/json.h"

struct kube_failure {
    const char *method, *path, *server;
    int status;
    struct str body; /* a Status, or any text */
    bool had_credentials;
    int64_t expired_at; /* of the client certificate, if that has passed; else 0 */
};

/* What an HTTP status code and the Status object that came with it stand for. */
enum error_kind kube_failure_kind(int code, const struct json *status);
/* Fills err and returns false. */
bool kube_explain_failure(const struct kube_failure *failure, struct error *err);
