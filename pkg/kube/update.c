#include "kube/update.h"

enum { MAX_ATTEMPTS = 8 };

bool kube_update(const struct kube_update *update, struct error *err) {
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        if ((attempt || update->read_first) && !update->read(update->context, err)) return false;
        if (update->write(update->context, err)) return true;
        if (err->kind != ERROR_CONFLICT && err->kind != ERROR_EXISTS) return false;
    }
    return error_set(err, ERROR_BUSY, "the object changed during each of %d attempts to update it", MAX_ATTEMPTS);
}
