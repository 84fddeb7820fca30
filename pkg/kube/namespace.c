#include "kube/namespace.h"

#include "base/log.h"
#include "json/writer.h"

const struct json *kube_create_with_namespace(struct kube *kube, struct arena *arena, const char *namespace,
                                              const struct kube_request *request, struct error *err) {
    const struct json *created = kube_call(kube, arena, request, err);
    if (created || err->kind != ERROR_NOT_FOUND) return created;

    struct kube_request creation = *request;
    creation.path = kube_path(arena, &kube_namespaces, NULL, NULL, NULL);
    creation.body = json_format(
        arena, "{'metadata':{'name':%s,'labels':{'pod-security.kubernetes.io/enforce':'restricted'}}}", namespace);
    if (kube_call(kube, arena, &creation, err)) {
        log_info("created the namespace %s", namespace);
    } else if (err->kind != ERROR_EXISTS) {
        error_prefix(err, "the namespace %s does not exist", namespace);
        return NULL;
    }
    return kube_call(kube, arena, request, err);
}

bool kube_check_namespace(struct kube *kube, const char *namespace, struct error *err) {
    if (text_empty(namespace)) return true;
    struct arena arena = {0};
    bool missing = !kube_get(kube, &arena, kube_path(&arena, &kube_namespaces, NULL, namespace, NULL), err) &&
                   err->kind == ERROR_NOT_FOUND;
    arena_release(&arena);
    return !missing ||
           error_set(err, ERROR_FAILED, "there is no namespace %s; `kubectl get namespaces` lists them", namespace);
}
