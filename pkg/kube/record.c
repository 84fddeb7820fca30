#include "kube/record.h"

#include "json/json.h"

const char *annotation_of(const struct json *object, const char *key) {
    return json_text(json_get(json_at(object, "metadata.annotations"), key), "");
}

const struct json *controller_of(const struct json *object) {
    return json_find(json_at(object, "metadata.ownerReferences"), "controller", "true");
}

static struct owner decode_owner(struct arena *arena, const struct json *controller) {
    return (struct owner){.api_version = json_intern(arena, controller, "apiVersion"),
                          .kind = json_intern(arena, controller, "kind"),
                          .name = json_copy(arena, controller, "name"),
                          .uid = json_copy(arena, controller, "uid")};
}

void record_decode_kinship(struct arena *arena, const struct json *object, struct record *record) {
    record->labels = labels_decode(arena, json_at(object, "metadata.labels"));
    record->owner = decode_owner(arena, controller_of(object));
}

void record_decode_identity(struct arena *arena, const struct json *object, struct record *record) {
    const struct json *metadata = json_get(object, "metadata");
    const char *name = json_text(metadata, "name");
    record->namespace = json_intern(arena, metadata, "namespace");
    char *key = arena_alloc(arena, strlen(record->namespace) + strlen(name) + sizeof "/");
    char *name_in_key = stpcpy(stpcpy(key, record->namespace), "/");
    stpcpy(name_in_key, name);
    record->key = key;
    record->name = name_in_key;
    record->uid = json_copy(arena, metadata, "uid");
    record->version = json_copy(arena, metadata, "resourceVersion");
    record->generation = json_int(metadata, "generation", 0);
    record->created = json_time(metadata, "creationTimestamp");
    record->deleted = json_time(metadata, "deletionTimestamp");
}

void record_decode(struct arena *arena, const struct json *object, struct record *record) {
    record_decode_kinship(arena, object, record);
    record_decode_identity(arena, object, record);
}
