/* Works out where to connect and as whom, from the flags, the kubeconfig and the pod's own credentials. */
#pragma once
#include "kube/config/credentials.h"
#include "kube/config/options.h"

struct kube_connection {
    const char *server, *proxy, *tls_server_name, *namespace;
    struct tls_trust *trust; /* the caller frees it, after a failure too; NULL for the system's roots */
    bool insecure, disable_compression;
    const char *impersonation; /* header lines */
    struct credential_sources sources;
};

/* The texts are copied into the arena, so the kubeconfig can be released. */
bool kube_connection_resolve(struct arena *arena, const struct kubeconfig *config, const struct kube_options *options,
                             struct kube_connection *connection, struct error *err);
