#include "kube/config/credentials.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/map.h"
#include "base/task.h"
#include "net/certificate.h"
#include "net/http.h"
#include "os/os.h"

#define FILE_LIFETIME TIME_MINUTE
/* Keeps a burst of 401s from running a plugin for each. */
#define REJECTION_INTERVAL TIME_SECOND
enum { MAX_TOKEN_BYTES = 64 << 10 };

bool pem_source_read(struct arena *arena, const struct pem_source *source, struct str *pem, struct error *err) {
    *pem = source->data;
    return text_empty(source->file) || file_read(arena, source->file, PEM_MAX_BYTES, pem, err);
}

void credential_release(struct credential *credential) {
    buf_release(&credential->header);
    tls_identity_drop(credential->identity);
    *credential = (struct credential){0};
}

struct material {
    struct str token, certificate, key;
    int64_t renew_at;
};

static bool ask_plugin(struct arena *arena, const struct exec_plugin *plugin, struct material *material,
                       int64_t deadline, struct error *err) {
    const struct json *status = exec_plugin_run(arena, plugin, deadline, err);
    int64_t expiry = json_time(status, "expirationTimestamp");
    *material = (struct material){.token = str_of(json_text(status, "token")),
                                  .certificate = str_of(json_text(status, "clientCertificateData")),
                                  .key = str_of(json_text(status, "clientKeyData")),
                                  .renew_at = expiry ? expiry : TIME_NEVER};
    return status != NULL;
}

static bool read_sources(struct arena *arena, const struct credential_sources *sources, struct material *material,
                         struct error *err) {
    bool rotates = !text_empty(sources->token_file) || !text_empty(sources->certificate.file);
    *material = (struct material){.token = str_of(sources->token),
                                  .renew_at = rotates ? clock_wall() + FILE_LIFETIME : TIME_NEVER};
    if (!text_empty(sources->token_file)) {
        if (!file_read(arena, sources->token_file, MAX_TOKEN_BYTES, &material->token, err))
            return error_wrap(err, "token file");
        str_strip_prefix(&material->token, BYTE_ORDER_MARK);
        if (!str_trim(material->token).len)
            return error_set(err, ERROR_FAILED, "the token file %s is empty", sources->token_file);
    }
    if (!pem_source_read(arena, &sources->certificate, &material->certificate, err))
        return error_wrap(err, "client certificate");
    return pem_source_read(arena, &sources->key, &material->key, err) || error_wrap(err, "client key");
}

static bool load(const struct credential_sources *sources, struct credential *fresh, int64_t *renew_at,
                 int64_t deadline, struct error *err) {
    struct arena arena = {0};
    struct material material;
    bool ok = sources->plugin ? ask_plugin(&arena, sources->plugin, &material, deadline, err)
                              : read_sources(&arena, sources, &material, err);
    if (ok && material.token.len)
        ok = http_add_bearer(&fresh->header, material.token, err);
    else if (!text_empty(sources->basic))
        http_add_basic(&fresh->header, "Authorization", str_of(sources->basic));
    if (ok && (material.certificate.len || pem_source_is_set(&sources->certificate))) {
        fresh->identity = tls_identity_parse(material.certificate, material.key, err);
        ok = fresh->identity != NULL;
    }
    fresh->fingerprint = str_hash(buf_str(&fresh->header)) + str_hash(material.certificate);
    *renew_at = material.renew_at;
    arena_release(&arena);
    /* A missing token file must not pass for a missing object. */
    if (!ok && err->kind != ERROR_STOPPED) err->kind = ERROR_UNAUTHORIZED;
    return ok;
}

/* Called with the lock held, which it lets go of meanwhile. */
static bool renew(struct credentials *credentials, int64_t deadline, struct error *err) {
    struct credential fresh = {0};
    int64_t renew_at;
    credentials->renewing = true;
    os_event_clear(credentials->renewed);
    pthread_mutex_unlock(&credentials->lock);
    bool ok = load(&credentials->sources, &fresh, &renew_at, deadline, err);
    pthread_mutex_lock(&credentials->lock);
    credentials->renewing = false;
    os_event_set(credentials->renewed);
    /* Connections belong to an identity, so an unchanged one is kept. */
    if (ok && fresh.fingerprint != credentials->current.fingerprint) {
        struct credential outdated = credentials->current;
        credentials->current = fresh;
        fresh = outdated;
    }
    credential_release(&fresh);
    if (!ok && credentials->loaded && !credentials->sources.plugin) {
        log_warning("keeping the credentials read earlier: %s", err->message);
        ok = true;
    }
    if (ok) credentials->renew_at = renew_at, credentials->loaded = true;
    return ok;
}

bool credentials_get(struct credentials *credentials, struct credential *credential, int64_t deadline,
                     struct error *err) {
    pthread_mutex_lock(&credentials->lock);
    while (credentials->renewing) {
        pthread_mutex_unlock(&credentials->lock);
        if (!task_wait_fd(credentials->renewed, POLLIN, deadline, err))
            return error_wrap(err, "wait for fresh credentials");
        pthread_mutex_lock(&credentials->lock);
    }
    bool ok = clock_wall() < credentials->renew_at || renew(credentials, deadline, err);
    const struct credential *current = &credentials->current;
    *credential =
        (struct credential){.identity = tls_identity_hold(current->identity), .fingerprint = current->fingerprint};
    buf_add_str(&credential->header, buf_str(&current->header));
    pthread_mutex_unlock(&credentials->lock);
    return ok;
}

void credentials_reject(struct credentials *credentials, const struct credential *rejected) {
    pthread_mutex_lock(&credentials->lock);
    bool too_soon = credentials->sources.plugin && credentials->rejected_at &&
                    clock_now() < credentials->rejected_at + REJECTION_INTERVAL;
    if (rejected->fingerprint == credentials->current.fingerprint && !too_soon) {
        credentials->renew_at = 0;
        credentials->rejected_at = clock_now();
    }
    pthread_mutex_unlock(&credentials->lock);
}

bool credentials_open(struct credentials *credentials, const struct credential_sources *sources, struct error *err) {
    *credentials =
        (struct credentials){.sources = *sources, .lock = PTHREAD_MUTEX_INITIALIZER, .renewed = task_event_open()};
    credentials->loaded =
        !sources->plugin && load(sources, &credentials->current, &credentials->renew_at, TIME_NEVER, err);
    return credentials->loaded || sources->plugin;
}

void credentials_close(struct credentials *credentials) {
    credential_release(&credentials->current);
    if (credentials->renewed) os_event_close(credentials->renewed);
}
