#include "vertical/change/patch.h"

#include "objects/workload.h"
#include "json/writer.h"

enum part { REQUESTS, LIMITS, PART_COUNT };
static const char *const part_names[PART_COUNT] = {"requests", "limits"};

static int64_t *amounts_of(struct container *container, enum part part) {
    return part == REQUESTS ? container->requests : container->limits;
}

const char *patch_list_name(const struct container *container) {
    return container->role == CONTAINER_MAIN ? "containers" : "initContainers";
}

static bool part_changes(const struct resource_change *change, size_t index, enum part part, enum resource r) {
    return amounts_of(&change->before.items[index], part)[r] != amounts_of(&change->after.items[index], part)[r];
}

static bool container_changes(const struct resource_change *change, size_t index) {
    struct sizes before = sizes_of(&change->before.items[index]), after = sizes_of(&change->after.items[index]);
    return sizes_differ(&before, &after, RESOURCE_CPU) || sizes_differ(&before, &after, RESOURCE_MEMORY);
}

/* Writes the values that change: the new ones or, given the container's `old` resources, those, with null for none. */
static void write_resources(struct buf *out, const struct resource_change *change, size_t index,
                            const struct json *const *old) {
    json_write(out, "{");
    for (enum part part = REQUESTS; part < PART_COUNT; part++) {
        if (!part_changes(change, index, part, RESOURCE_CPU) && !part_changes(change, index, part, RESOURCE_MEMORY))
            continue;
        json_write(out, "%s:{", part_names[part]);
        RESOURCE_EACH (r) {
            if (!part_changes(change, index, part, r)) continue;
            if (old)
                json_write(out, "%s:%p", resource_name(r),
                           (const void *)json_get(json_get(*old, part_names[part]), resource_name(r)));
            else
                json_write(out, "%s:%s", resource_name(r),
                           amount_text(r, amounts_of(&change->after.items[index], part)[r]).text);
        }
        json_write(out, "}");
    }
    json_write(out, "}");
}

/* With a note, its old values are written in place of the change's new ones. */
static void write_list(struct buf *out, const struct resource_change *change, const char *list,
                       const struct json *note) {
    bool any = false;
    for (size_t i = 0; i < change->after.len; i++)
        any |= text_equal(patch_list_name(&change->after.items[i]), list) && container_changes(change, i);
    if (!any) return;
    json_write(out, "%s:[", list);
    for (size_t i = 0; i < change->after.len; i++) {
        const struct container *container = &change->after.items[i];
        if (!text_equal(patch_list_name(container), list)) continue;
        json_write(out, "{'name':%s", container->name);
        if (container_changes(change, i)) {
            json_write(out, "'resources':");
            if (note)
                json_write(out, "%p", (const void *)json_get(json_get(note, container->name), "from"));
            else
                write_resources(out, change, i, NULL);
        }
        json_write(out, "}");
    }
    json_write(out, "]");
}

void patch_write_containers(struct buf *out, const struct resource_change *change) {
    write_list(out, change, "initContainers", NULL);
    write_list(out, change, "containers", NULL);
}

const struct json *template_spec(const char *kind, const struct json *object) {
    return json_get(workload_template(kind, object), "spec");
}

void patch_write_template(struct buf *out, const char *kind, const char *pod_spec_members) {
    size_t depth = 0;
    for (struct str rest = str_of(workload_template_path(kind)), key; str_next(&rest, '.', &key); depth++)
        json_write(out, "%.*s:{", STR_ARG(key));
    json_write(out, "'spec':{");
    json_write_raw(out, pod_spec_members);
    do json_write(out, "}");
    while (depth--);
}

const char *undo_note(struct arena *arena, const struct json *pod_spec, const struct resource_change *change) {
    struct buf out = {0};
    json_write(&out, "{");
    for (size_t i = 0; i < change->after.len; i++) {
        const struct container *container = &change->after.items[i];
        const struct json *old =
            json_get(json_find(json_get(pod_spec, patch_list_name(container)), "name", container->name), "resources");
        if (!container_changes(change, i)) continue;
        json_write(&out, "%s:{'from':", container->name);
        write_resources(&out, change, i, &old);
        json_write(&out, "'to':");
        write_resources(&out, change, i, NULL);
        json_write(&out, "}");
    }
    json_write(&out, "}");
    return arena_take(arena, &out);
}

static void restore(struct container *container, const struct json *entry, struct undo *undo) {
    for (enum part part = REQUESTS; part < PART_COUNT; part++) {
        RESOURCE_EACH (r) {
            int64_t applied = json_amount(json_get(json_get(entry, "to"), part_names[part]), r);
            if (applied == AMOUNT_UNSET) continue;
            undo->is_overtaken |= amounts_of(container, part)[r] != applied;
            amounts_of(container, part)[r] = json_amount(json_get(json_get(entry, "from"), part_names[part]), r);
        }
    }
}

bool undo_read(struct arena *arena, const char *kind, const struct json *object, struct undo *undo, struct error *err) {
    const struct json *annotation = json_get(json_at(object, "metadata.annotations"), UNDO_ANNOTATION);
    if (!annotation) return error_set(err, ERROR_NOT_FOUND, "there is no change to undo");
    const struct json *note = json_parse(arena, str_of(annotation->text), err);
    if (!json_is(note, JSON_OBJECT))
        return error_set(err, ERROR_INVALID, "the annotation " UNDO_ANNOTATION " is damaged; use kubectl rollout undo");
    struct containers present = containers_decode(arena, template_spec(kind, object));
    *undo = (struct undo){.change = {.before = present, .after = pod_resources_copy(arena, &present)}};
    VEC_EACH (container, &undo->change.after) restore(container, json_get(note, container->name), undo);
    struct buf members = {0};
    write_list(&members, &undo->change, "initContainers", note);
    write_list(&members, &undo->change, "containers", note);
    undo->pod_spec_members = arena_take(arena, &members);
    return true;
}
