/* kubectl's connection flags. NULL and 0 mean not given. */
#pragma once
#include "base/arena.h"

struct kube_options {
    const char *kubeconfig, *context, *cluster, *user, *server, *token, *namespace;
    const char *certificate_authority, *client_certificate, *client_key, *tls_server_name;
    const char *as, *as_uid;
    text_list as_groups;
    bool insecure_skip_tls_verify, disable_compression;
    int64_t request_timeout; /* 30 s if 0 */
};
