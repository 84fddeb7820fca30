/* Opening and closing a client. */
#include "kube/client_state.h"

#define DEFAULT_TIMEOUT (30 * TIME_SECOND)
enum { DEFAULT_RATE = 200, DEFAULT_BURST = 400 };

static bool open_client(struct kube *kube, const struct kube_options *options, struct error *err) {
    struct arena files = {0};
    struct kubeconfig config;
    struct kube_connection *connection = &kube->connection;
    bool ok = kubeconfig_load(&files, options->kubeconfig, &config, err) &&
              kube_connection_resolve(&kube->arena, &config, options, connection, err);
    arena_release(&files);
    if (!ok || !credentials_open(&kube->credentials, &connection->sources, err)) return false;
    struct http_options http = {
        .url = connection->server,
        .proxy = connection->proxy,
        .tls = {.trust = connection->trust,
                .server_name = connection->tls_server_name,
                .insecure = connection->insecure,
                .workaround = "run `kubectl proxy` and add --server=http://127.0.0.1:8001"},
    };
    kube->http = http_open(&http, err);
    return kube->http != NULL;
}

struct kube *kube_open(const struct kube_options *options, struct error *err) {
    struct kube *kube = HEAP_NEW(struct kube);
    pthread_mutex_init(&kube->lock, NULL);
    kube->timeout = options->request_timeout > 0 ? options->request_timeout : DEFAULT_TIMEOUT;
    kube->fence = TIME_NEVER;
    kube->discovery = discovery_new();
    kube_set_rate_limit(kube, DEFAULT_RATE, DEFAULT_BURST);
    if (open_client(kube, options, err)) return kube;
    kube_close(kube);
    return NULL;
}

void kube_close(struct kube *kube) {
    if (!kube) return;
    http_close(kube->http);
    credentials_close(&kube->credentials);
    tls_trust_free(kube->connection.trust);
    discovery_free(kube->discovery);
    once_set_release(&kube->warnings);
    arena_release(&kube->arena);
    pthread_mutex_destroy(&kube->lock);
    free(kube);
}

const char *kube_namespace(const struct kube *kube) { return kube->connection.namespace; }
