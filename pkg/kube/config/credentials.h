/* The token and client certificate in use, renewed as their sources rotate. Safe from any thread. */
#pragma once
#include <pthread.h>

#include "kube/config/exec.h"
#include "net/tls.h"

/* PEM, given in place or else by path. */
struct pem_source {
    struct str data;
    const char *file;
};
static inline bool pem_source_is_set(const struct pem_source *source) {
    return source->data.len || !text_empty(source->file);
}
bool pem_source_read(struct arena *arena, const struct pem_source *source, struct str *pem, struct error *err);

struct credential_sources {
    const char *token, *token_file; /* the file wins */
    const char *basic;              /* "user:password" */
    struct pem_source certificate, key;
    const struct exec_plugin *plugin; /* NULL if there is any other source */
};

/* What one request presents. Zero is anonymous. */
struct credential {
    struct buf header; /* an Authorization line, or nothing */
    struct tls_identity *identity;
    uint64_t fingerprint; /* changes when either does */
};
void credential_release(struct credential *credential);

struct credentials {
    struct credential_sources sources;

    /* Private. */
    pthread_mutex_t lock;
    struct credential current;
    int64_t renew_at;    /* by the wall clock, which goes on while a laptop sleeps */
    int64_t rejected_at; /* by the monotonic one */
    bool loaded, renewing;
    int renewed; /* An event that is set when a renewal ends. */
};

/* Reads every source but a plugin, so that a broken one is reported at once. The sources' texts are borrowed. */
bool credentials_open(struct credentials *credentials, const struct credential_sources *sources, struct error *err);
void credentials_close(struct credentials *credentials);
/* Fills *credential with a copy, after renewing if that is due. */
bool credentials_get(struct credentials *credentials, struct credential *credential, int64_t deadline,
                     struct error *err);
/* After a 401: makes the next credentials_get renew, unless that has happened since or was tried a moment ago. */
void credentials_reject(struct credentials *credentials, const struct credential *rejected);
