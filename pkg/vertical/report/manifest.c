#include "vertical/report/manifest.h"

#include "json/writer.h"

static bool owns_containers(const struct json *entry) {
    const struct json *spec = json_at(entry, "fieldsV1.f:spec"), *job = json_at(spec, "f:jobTemplate.f:spec");
    return json_at(job ? job : spec, "f:template.f:spec.f:containers") != NULL;
}

static void write_members(struct buf *out, const struct json *object, const char *left_out) {
    JSON_EACH (member, object)
        if (!list_contains(left_out, member->key)) json_write(out, "%s:%p", member->key, (const void *)member);
}

static void write_container_outlines(struct buf *out, const struct json *containers) {
    json_write(out, "%s:[", containers->key);
    JSON_EACH (container, containers) {
        json_write(out, "{");
        JSON_EACH (member, container)
            if (list_contains("name,resources,ports,restartPolicy,resizePolicy", member->key))
                json_write(out, "%s:%p", member->key, (const void *)member);
        json_write(out, "}");
    }
    json_write(out, "]");
}

static void write_outlined(struct buf *out, const struct json *member) {
    if (member->type == JSON_ARRAY && list_contains("containers,initContainers", member->key)) {
        write_container_outlines(out, member);
    } else if (member->type == JSON_OBJECT) {
        json_write(out, "%s:{", member->key);
        JSON_EACH (inner, member) write_outlined(out, inner);
        json_write(out, "}");
    } else {
        json_write(out, "%s:%p", member->key, (const void *)member);
    }
}

const char *report_manifest(struct arena *arena, const struct json *object, bool outlines_containers) {
    const struct json *metadata = json_get(object, "metadata");
    struct buf out = {0};
    json_write(&out, "{'metadata':{'managedFields':[");
    JSON_EACH (entry, json_get(metadata, "managedFields"))
        if (owns_containers(entry)) json_write(&out, "{'manager':%s}", json_text(entry, "manager"));
    json_write(&out, "],'annotations':{");
    write_members(&out, json_get(metadata, "annotations"), "kubectl.kubernetes.io/last-applied-configuration");
    json_write(&out, "}");
    write_members(&out, metadata, "managedFields,annotations");
    json_write(&out, "}");
    const struct json *spec = outlines_containers ? json_get(object, "spec") : NULL;
    if (spec) write_outlined(&out, spec);
    write_members(&out, object, spec ? "metadata,spec" : "metadata");
    json_write(&out, "}");
    return arena_take(arena, &out);
}
