#include "vertical/resize/preview.h"

#include "json/writer.h"

/* A ConfigMap holds 1 MiB. This is room for about 600 VPAs. */
enum { MAX_PREVIEW_BYTES = 128 << 10 };

void preview_add(struct buf *preview, const struct resize_plan *plan) {
    const struct resize_pod_plan *first = NULL;
    int64_t pods = 0;
    VEC_EACH (item, &plan->pods)
        if (item->decision.outcome == OUTCOME_RESIZE && !pods++) first = item;
    if (!first || preview->len > MAX_PREVIEW_BYTES) return;
    struct buf line = {0};
    buf_printf(&line, "%s: %s", first->pod->meta.name, first->decision.reason);
    json_write(preview, "%s:{'pods':%ld,'first':%s}", plan->vpa->meta.key, pods, buf_text(&line));
    buf_release(&line);
}

struct preview_entry preview_find(const struct json *preview, const struct vpa *vpa) {
    const struct json *entry = json_get(preview, vpa->meta.key);
    return (struct preview_entry){.pods = json_int(entry, "pods", 0), .first = json_text(entry, "first")};
}
