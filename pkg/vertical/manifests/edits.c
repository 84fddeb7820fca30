#include "vertical/manifests/edits.h"

struct size_site *size_site_at(struct size_sites *sites, struct manifest_file *file, const struct yaml_value *from,
                               const struct yaml_path *path, enum resource resource) {
    struct yaml_place place = yaml_place_of(sites->arena, from, path);
    if (!yaml_place_is_open(&place)) return NULL;
    uint64_t id = id_mix(0, (uintptr_t)place.value);
    for (size_t i = 0; i < place.missing_count; i++) id = id_mix_text(id, place.missing[i]);
    struct id_slot *slot = id_map_at(sites->arena, &sites->by_place, id);
    if (slot->value) return slot->value;
    struct size_site *site = slot->value = ARENA_NEW(sites->arena, struct size_site);
    *site = (struct size_site){.file = file,
                               .place = place,
                               .resource = resource,
                               .is_new = place.missing_count || yaml_is(place.value, JSON_NULL)};
    return *VEC_PUSH(sites->arena, &sites->list) = site;
}

struct yaml_path size_path(struct yaml_path path, enum size_part part, enum resource resource) {
    path.keys[path.len++] = size_part_key(part);
    path.keys[path.len++] = resource_name(resource);
    return path;
}

bool size_edit_writes(const struct size_edit *edit, enum size_part part) {
    if (edit->problem || edit->is_withheld || edit->after[part] == AMOUNT_UNSET) return false;
    if (edit->after[part] != edit->before[part]) return true;
    if (edit->written[part] != AMOUNT_UNSET) return edit->is_pinned && edit->sites[part] && edit->sites[part]->is_new;
    /* A request that is left unwritten would follow the new limit. */
    return part == PART_REQUEST && size_edit_changes(edit) && edit->after[PART_REQUEST] != edit->after[PART_LIMIT];
}

struct size_edit *size_edit_group(struct size_edit *edit) {
    while (edit->group) edit = edit->group;
    return edit;
}

void size_edit_join(struct size_edit *edit, struct size_edit *other) {
    edit = size_edit_group(edit);
    other = size_edit_group(other);
    if (edit != other) other->group = edit;
}

struct yaml_editor *drafts_editor(struct drafts *drafts, struct manifest_file *file) {
    struct id_slot *slot = id_map_at(drafts->arena, &drafts->by_file, id_mix(0, (uintptr_t)file));
    struct draft *draft = slot->value;
    if (draft) return &draft->editor;
    draft = slot->value = ARENA_NEW(drafts->arena, struct draft);
    *draft = (struct draft){.file = file, .editor = {.arena = drafts->arena, .source = &file->source}};
    *VEC_PUSH(drafts->arena, &drafts->list) = draft;
    return &draft->editor;
}

/* A default block of resources is displaced as a whole, so its other members, such as ephemeral-storage, come along. */
static void pin_neighbours(struct drafts *drafts, const struct size_edit *edit, enum size_part part) {
    const struct size_site *site = edit->sites[part];
    if (!site->is_new || !site->place.missing_count || edit->written[part] == AMOUNT_UNSET) return;
    struct yaml_path path = {.len = site->place.missing_count};
    for (size_t i = 0; i < path.len; i++) path.keys[i] = site->place.missing[i];
    JSON_EACH (other, json_get(manifest_resources(edit->workload->object, edit), size_part_key(part))) {
        path.keys[path.len - 1] = other->key;
        struct yaml_place place = yaml_place_of(drafts->arena, site->place.value, &path);
        if (place.missing_count && !list_contains("cpu,memory", other->key))
            yaml_edit_set(drafts_editor(drafts, site->file), &place, other->text);
    }
}

void drafts_add(struct drafts *drafts, const struct manifest_workload *workload) {
    VEC_EACH (edit, &workload->edits) {
        PART_EACH (part) {
            struct size_site *site = edit->sites[part];
            if (!site || !size_edit_writes(edit, part)) continue;
            yaml_edit_set(drafts_editor(drafts, site->file), &site->place,
                          amount_text(edit->resource, edit->after[part]).text);
            if (edit->is_pinned) pin_neighbours(drafts, edit, part);
        }
    }
}

bool drafts_finish(struct drafts *drafts, struct error *err) {
    VEC_EACH (draft, &drafts->list)
        if (!yaml_edit_finish(&(*draft)->editor, err)) return error_wrap(err, "%s", (*draft)->file->path);
    return true;
}
