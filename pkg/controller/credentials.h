/* The credentials that `install` hands to the controller through Secrets, so that none stands in its Deployment. */
#pragma once
#include "base/arena.h"
#include "base/error.h"

#define CLOUD_CONFIG_KEY "kubeconfig"

/* One key of a Secret in the controller's namespace. */
struct secret_credential {
    const char *secret, *key;
    const char *file_flag; /* It is mounted, and this flag of `run` gets its path. */
    const char *header;    /* The header for Prometheus whose value it is, or NULL. */
};
typedef VEC(struct secret_credential) credentials;

/* From SECRET[/KEY] and from HEADER=SECRET/KEY. They fail with ERROR_USAGE, and never repeat the text, which may be
 * the credential itself. */
bool credential_parse_token(struct arena *arena, const char *text, struct secret_credential *credential,
                            struct error *err);
bool credential_parse_header(struct arena *arena, const char *text, struct secret_credential *credential,
                             struct error *err);
/* Whether a header, as 'Name: value', only names a tenant, which is no secret. */
bool credential_is_tenant_header(const char *line);
/* Fails with ERROR_INVALID unless the kubeconfig works by itself, in a container that holds nothing else. */
bool credential_check_kubeconfig(struct arena *arena, struct str text, struct error *err);

/* These append to an open JSON array of a pod's spec: its container's args or volumeMounts, or its volumes. */
void credentials_write_arguments(struct buf *out, struct arena *arena, const credentials *list);
void credentials_write_mounts(struct buf *out, struct arena *arena, const credentials *list);
void credentials_write_volumes(struct buf *out, const credentials *list);
