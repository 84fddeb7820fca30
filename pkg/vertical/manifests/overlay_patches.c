#include "vertical/manifests/overlay_patches.h"

#include "objects/workload.h"
#include "vertical/change/patch.h"
#include "vertical/manifests/kustomizations.h"
#include "json/writer.h"

struct site_finder {
    struct size_sites *sites;
    struct manifest_file *file;
};

/* The value stands for the end of the path `written`, such as "resources/requests", which begins at a container. */
static void add_sites(const struct site_finder *finder, const struct yaml_value *value, struct str written) {
    PART_EACH (part) {
        RESOURCE_EACH (r) {
            struct yaml_path whole = size_path((struct yaml_path){.keys = {"resources"}, .len = 1}, part, r),
                             rest = {0};
            struct str keys = written, key;
            size_t matched = 0;
            bool fits = true;
            while (fits && keys.len && str_next(&keys, '/', &key))
                fits = matched < whole.len && str_is(key, whole.keys[matched++]);
            while (matched < whole.len) rest.keys[rest.len++] = whole.keys[matched++];
            if (fits) size_site_at(finder->sites, finder->file, value, &rest, r);
        }
    }
}

/* An operation of a JSON patch, whose path leads to a list of containers or into one. */
static void search_operation(const struct site_finder *finder, const struct yaml_value *operation) {
    const struct yaml_value *value = yaml_get(operation, "value");
    const char *list = strcasestr(yaml_get_text(operation, "path"), "containers");
    if (!value || !list || !list_contains("add,replace", yaml_get_text(operation, "op"))) return;
    struct str name, rest;
    if (!str_cut(str_of(list), '/', &name, &rest)) {
        VEC_EACH (container, &value->members) add_sites(finder, container->value, str_of(""));
        return;
    }
    str_cut(rest, '/', &name, &rest);
    add_sites(finder, value, rest);
}

static void search(const struct site_finder *finder, struct yaml_value *value) {
    struct yaml_value *embedded = strcasestr(value->value.text, "containers")
                                      ? yaml_source_embedded(finder->sites->arena, &finder->file->source, value)
                                      : NULL;
    if (embedded) search(finder, embedded);
    search_operation(finder, value);
    VEC_EACH (member, &value->members) {
        /* The texts in these are data, and no patches. */
        if (list_contains("data,stringData,metadata,configMapGenerator,secretGenerator", member->key)) continue;
        if (!list_contains("containers,initContainers", member->key)) {
            search(finder, member->value);
            continue;
        }
        VEC_EACH (container, &member->value->members)
            if (yaml_get(container->value, "name") && !yaml_get(container->value, "$patch"))
                add_sites(finder, container->value, str_of(""));
    }
}

static void search_file(struct manifests *manifests, struct manifest_file *file, struct size_sites *sites) {
    manifest_file_parse(&manifests->files, file);
    if (file->problem) return;
    VEC_EACH (document, &file->source.documents) search(&(struct site_finder){.sites = sites, .file = file}, *document);
}

static void search_patches(struct manifests *manifests, const struct kustomization *kustomization,
                           struct size_sites *sites) {
    search_file(manifests, kustomization->file, sites);
    VEC_EACH (file, &kustomization->patches) search_file(manifests, *file, sites);
    /* kustomize has built these, so they form no circle. */
    VEC_EACH (base, &kustomization->bases)
        if ((*base)->users.len == 1) search_patches(manifests, *base, sites);
}

void overlay_find_sites(const struct renderer *renderer, struct size_sites *sites) {
    const struct kustomization *overlay = renderer->context;
    VEC_EACH (file, &overlay->resources) search_file(renderer->manifests, *file, sites);
    search_patches(renderer->manifests, overlay, sites);
}

static bool needs_patch(const struct size_edit *edit, enum size_part part) {
    return !edit->sites[part] && size_edit_writes(edit, part);
}

/* A container's edits lie side by side, one for each resource. Returns NULL if none of them needs the patch. */
static const char *amounts_to_patch(struct arena *arena, const struct size_edit *edits, enum size_part part) {
    struct buf out = {0};
    RESOURCE_EACH (r)
        if (needs_patch(&edits[r], part))
            json_write(&out, "%s:%s", resource_name(r), amount_text(r, edits[r].after[part]).text);
    return out.len ? arena_printf(arena, "{%s}", arena_take(arena, &out)) : NULL;
}

static const char *resources_to_patch(struct arena *arena, const struct size_edit *edits) {
    struct buf out = {0};
    PART_EACH (part) {
        const char *amounts = amounts_to_patch(arena, edits, part);
        if (amounts) json_write(&out, "%s:", size_part_key(part));
        if (amounts) json_write_raw(&out, amounts);
    }
    return out.len ? arena_printf(arena, "{%s}", arena_take(arena, &out)) : NULL;
}

/* kustomize moves the containers of a patch to the front, so those before them are named too. */
static void write_list(struct buf *out, struct arena *arena, const struct manifest_workload *workload,
                       const char *list) {
    size_t before = out->len, needed = before;
    json_write(out, "%s:[", list);
    for (size_t i = 0; i < workload->edits.len; i += RESOURCE_COUNT) {
        const struct size_edit *edits = &workload->edits.items[i];
        if (!text_equal(manifest_list_key(edits->role), list)) continue;
        const char *resources = resources_to_patch(arena, edits);
        json_write(out, "{'name':%s", edits->container);
        if (resources) json_write(out, "'resources':");
        if (resources) json_write_raw(out, resources);
        json_write(out, "}");
        if (resources) needed = out->len;
    }
    buf_truncate(out, needed);
    if (needed > before) json_write(out, "]");
}

static const char *merge_patch(struct arena *arena, const struct manifest_workload *workload, const char *name) {
    struct buf lists = {0}, out = {0};
    write_list(&lists, arena, workload, "initContainers");
    write_list(&lists, arena, workload, "containers");
    json_write(&out, "{'apiVersion':%s,'kind':%s,'metadata':{'name':%s}", json_text(workload->object, "apiVersion"),
               workload->kind, name);
    patch_write_template(&out, workload->kind, arena_take(arena, &lists));
    json_write(&out, "}");
    return arena_take(arena, &out);
}

static void write_operation(struct buf *out, const char *path, const char *value) {
    json_write(out, "{'op':'add','path':%s,'value':", path);
    json_write_raw(out, value);
    json_write(out, "}");
}

/* Each operation adds the shallowest thing that is missing, since "add" needs its parent and replaces what is there. */
static void write_operations(struct buf *out, struct arena *arena, const struct size_edit *edits,
                             const char *container) {
    const struct json *present = manifest_resources(edits->workload->object, edits);
    json_write(out, "{'op':'test','path':%s,'value':%s}", arena_printf(arena, "%s/name", container), edits->container);
    if (!present)
        write_operation(out, arena_printf(arena, "%s/resources", container), resources_to_patch(arena, edits));
    for (enum size_part part = PART_REQUEST; present && part < PART_COUNT; part++) {
        const char *path = arena_printf(arena, "%s/resources/%s", container, size_part_key(part)),
                   *amounts = amounts_to_patch(arena, edits, part);
        bool has_part = json_get(present, size_part_key(part)) != NULL;
        if (amounts && !has_part) write_operation(out, path, amounts);
        RESOURCE_EACH (r)
            if (has_part && needs_patch(&edits[r], part))
                write_operation(out, arena_printf(arena, "%s/%s", path, resource_name(r)),
                                json_format(arena, "%s", amount_text(r, edits[r].after[part]).text));
    }
}

/* kustomize knows no merge key for a custom kind's containers, and a merge patch would replace them all. */
static const char *json_patch(struct arena *arena, const struct manifest_workload *workload) {
    struct buf out = {0};
    size_t counts[2] = {0};
    json_write(&out, "[");
    for (size_t i = 0; i < workload->edits.len; i += RESOURCE_COUNT) {
        const struct size_edit *edits = &workload->edits.items[i];
        size_t index = counts[edits->role == CONTAINER_MAIN]++;
        if (resources_to_patch(arena, edits))
            write_operations(&out, arena, edits,
                             arena_printf(arena, "/spec/template/spec/%s/%zu", manifest_list_key(edits->role), index));
    }
    json_write(&out, "]");
    return arena_take(arena, &out);
}

void overlay_add_patch(const struct renderer *renderer, const struct manifest_workload *workload,
                       struct drafts *drafts) {
    struct arena *arena = drafts->arena;
    const struct yaml_value *root = renderer->file->source.documents.items[0];
    /* An overlay's patches come before its own prefix, suffix and namespace. */
    struct str stem = str_of(workload->name);
    str_strip_prefix(&stem, yaml_get_text(root, "namePrefix"));
    str_strip_suffix(&stem, yaml_get_text(root, "nameSuffix"));
    const char *name = arena_str(arena, stem);
    bool has_namesake = false;
    VEC_EACH (other, &renderer->workloads)
        has_namesake |= *other != workload && text_equal((*other)->kind, workload->kind) &&
                        text_equal((*other)->name, workload->name);

    struct error impossible;
    struct buf text = {0}, entry = {0};
    bool is_builtin = workload_builtin(json_text(workload->object, "apiVersion"), workload->kind) != NULL;
    json_render_yaml(
        &text, json_parse(arena, str_of(is_builtin ? merge_patch(arena, workload, name) : json_patch(arena, workload)),
                          &impossible));
    json_write(&entry, "{'target':{'kind':%s,'name':%s", workload->kind, name);
    if (has_namesake) json_write_nonempty(&entry, "namespace", json_text(workload->object, "metadata.namespace"));
    json_write(&entry, "},'patch':%.*s}", STR_ARG(str_trim(buf_str(&text))));
    struct yaml_place place = yaml_place_of(arena, root, &(struct yaml_path){.keys = {"patches"}, .len = 1});
    yaml_edit_append(drafts_editor(drafts, renderer->file), &place, json_parse(arena, buf_str(&entry), &impossible));
    buf_release(&text);
    buf_release(&entry);
}
