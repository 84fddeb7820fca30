#include "kube/namespace.h"

#include "base/log.h"
#include "json/writer.h"

const struct json *kube_create_with_namespace(struct kube *kube, struct arena *arena, const char *namespace,
                                              const struct kube_request *request, struct error *err) {
    const struct json *created = kube_call(kube, arena, request, err);
    if (created || err->kind != ERROR_NOT_FOUND) return created;

    struct kube_request creation = *request;
    creation.path = kube_path(arena, &kube_namespaces, NULL, NULL, NULL);
    creation.body = json_format(arena, "{'metadata':{'name':%s}}", namespace);
    if (kube_call(kube, arena, &creation, err)) {
        log_info("created the namespace %s", namespace);
    } else if (err->kind != ERROR_EXISTS) {
        error_prefix(err, "the namespace %s does not exist", namespace);
        return NULL;
    }
    return kube_call(kube, arena, request, err);
}
