/* YAML, and the choice of a connection from it. No file is read, no plugin is run and nothing is contacted. */
#include "fuzz.h"
#include "kube/config/connection.h"

static void fuzz(struct arena *arena, struct str input, struct error *err) {
    struct kubeconfig config = {.searched = "config"};
    struct kube_connection connection = {0};
    if (!kubeconfig_add(arena, &config, "config", input, err)) return;
    /* With this flag the file's certificate authority is left unread. */
    struct kube_options options = {.insecure_skip_tls_verify = true};
    if (!kube_connection_resolve(arena, &config, &options, &connection, err)) return;
    struct str headers = str_of(connection.impersonation), line;
    while (str_next(&headers, '\n', &line)) MUST(!line.len || str_strip_prefix(&line, "Impersonate-"));
}
