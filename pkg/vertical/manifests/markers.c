#include "vertical/manifests/markers.h"

#include <ctype.h>

#include "kube/workload_kinds.h"
#include "vertical/change/patch.h"
#include "json/merge.h"
#include "json/writer.h"

#define MARKER_FORM "# " MARKER_WORD " NAMESPACE/KIND/NAME/CONTAINER"

struct comment {
    size_t at;
    struct str text; /* What follows the word. */
    unsigned line;
    const struct yaml_member *member; /* Whose key is on its line. */
    bool is_quoted;                   /* It is part of a string, and no comment. */
};

struct marker_reader {
    struct manifests *manifests;
    struct manifest_file *file;
    VEC(struct comment) comments;
};

/* libyaml drops comments, so they are looked for in the text, and its marks then tell what they belong to. */
static void find_comments(struct marker_reader *reader) {
    struct str rest = reader->file->source.text;
    for (unsigned number = 1; rest.len; number++) {
        struct str line = {rest.ptr, MIN(strcspn(rest.ptr, "\r\n"), rest.len)};
        size_t taken = MIN(line.len + (text_starts(line.ptr + line.len, "\r\n") ? 2 : 1), rest.len);
        rest = (struct str){rest.ptr + taken, rest.len - taken};
        const char *word = memmem(line.ptr, line.len, MARKER_WORD, strlen(MARKER_WORD));
        if (!word) continue;
        struct str before = str_trim((struct str){line.ptr, (size_t)(word - line.ptr)});
        if (!str_strip_suffix(&before, "#") || str_strip_prefix(&before, "#")) continue;
        const char *after = word + strlen(MARKER_WORD);
        *VEC_PUSH(&reader->manifests->arena, &reader->comments) =
            (struct comment){.at = (size_t)(word - reader->file->source.text.ptr),
                             .line = number,
                             .text = str_trim((struct str){after, (size_t)(line.ptr + line.len - after)})};
    }
}

/* The first comment at or after a position, or NULL. */
static struct comment *comment_from(struct marker_reader *reader, size_t at) {
    size_t low = 0, high = reader->comments.len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (reader->comments.items[middle].at < at)
            low = middle + 1;
        else
            high = middle;
    }
    return low < reader->comments.len ? &reader->comments.items[low] : NULL;
}

static void tie_comments(struct marker_reader *reader, struct yaml_value *value) {
    struct comment *inside = comment_from(reader, value->start);
    if (value->value.type == JSON_STRING && inside && inside->at < value->end) {
        struct yaml_value *embedded = yaml_source_embedded(&reader->manifests->arena, &reader->file->source, value);
        if (embedded) tie_comments(reader, embedded);
        for (; !embedded && inside && inside->at < value->end; inside = comment_from(reader, inside->at + 1))
            inside->is_quoted = value->style != STYLE_LITERAL;
    }
    VEC_EACH (member, &value->members) {
        struct comment *comment = comment_from(reader, member->start);
        if (comment && comment->line == member->line && *member->key &&
            (!comment->member || text_equal(member->key, "resources")))
            comment->member = member;
        if (!member->is_borrowed) tie_comments(reader, member->value);
    }
}

static const char *kind_of(struct arena *arena, struct str type) {
    const struct workload_kind *builtin = workload_kind_typed(type);
    if (builtin) return builtin->resource->kind;
    char *kind = arena_str(arena, type);
    kind[0] = (char)toupper((unsigned char)kind[0]);
    return kind;
}

static bool parse_target(struct arena *arena, struct str text, struct manifest_workload *workload,
                         const char **container) {
    enum { NAMESPACE, KIND, NAME, CONTAINER, FIELD_COUNT };
    struct str fields[FIELD_COUNT];
    text.len = MIN(strcspn(text.ptr, " \t"), text.len);
    for (size_t i = 0; i < FIELD_COUNT; i++)
        if (str_cut(text, '/', &fields[i], &text) == (i == CONTAINER) || !fields[i].len ||
            !str_consists_of(fields[i], LETTERS DIGITS ".-"))
            return false;
    workload->namespace = arena_str(arena, fields[NAMESPACE]);
    workload->kind = kind_of(arena, fields[KIND]);
    workload->name = arena_str(arena, fields[NAME]);
    *container = arena_str(arena, fields[CONTAINER]);
    return true;
}

static void add_marker(struct manifests *manifests, const struct manifest_workload *named,
                       const struct marker *marker) {
    struct manifest_workload *workload = manifests_find(manifests, named->namespace, named->kind, named->name);
    /* A marker is not needed in a manifest that is read anyway, nor in what a renderer reads. */
    if (workload && (workload->renderer || (workload->written && workload->file == marker->file))) return;
    bool is_new = !workload || !workload->markers.len;
    if (!is_new)
        VEC_EACH (other, &workload->markers) is_new |= text_equal(other->container, marker->container);
    if (is_new) workload = manifests_add_workload(manifests, named);
    *VEC_PUSH(&manifests->arena, &workload->markers) = *marker;
}

void markers_read(struct manifests *manifests, struct manifest_file *file) {
    struct marker_reader reader = {.manifests = manifests, .file = file};
    find_comments(&reader);
    VEC_EACH (document, &file->source.documents) tie_comments(&reader, *document);
    VEC_EACH (comment, &reader.comments) {
        if (comment->is_quoted) continue;
        const char *position = manifest_file_position(&manifests->arena, file, comment->line);
        struct manifest_workload named = {.file = file, .line = comment->line};
        struct marker marker = {
            .file = file, .line = comment->line, .resources = comment->member ? comment->member->value : NULL};
        if (!parse_target(&manifests->arena, comment->text, &named, &marker.container))
            manifests_add_problem(manifests, "%s: the marker names no container; write it as " MARKER_FORM, position);
        else if ((!yaml_is(marker.resources, JSON_OBJECT) && !yaml_is(marker.resources, JSON_NULL)) ||
                 (marker.resources->members.len && !yaml_get(marker.resources, "requests") &&
                  !yaml_get(marker.resources, "limits") && !text_equal(comment->member->key, "resources")) ||
                 yaml_get(marker.resources, "cpu") || yaml_get(marker.resources, "memory"))
            manifests_add_problem(
                manifests,
                "%s: the marker is not on a mapping of requests and limits; put it at the end of the line \"resources:\"",
                position);
        else
            add_marker(manifests, &named, &marker);
    }
}

static void write_container(struct buf *out, struct arena *arena, const struct marker *marker,
                            const struct json *live) {
    const void *resources = yaml_is(marker->resources, JSON_OBJECT) ? yaml_tree(arena, marker->resources) : NULL;
    const char *patch = resources ? json_format(arena, "{'name':%s,'resources':%p}", marker->container, resources)
                                  : json_format(arena, "{'name':%s}", marker->container);
    json_write(out, "%p", (const void *)json_merge(arena, live, patch));
}

static void write_list(struct buf *out, struct arena *arena, const struct manifest_workload *workload,
                       const struct json *live_list) {
    JSON_EACH (container, live_list) {
        const struct marker *marker = NULL;
        VEC_EACH (each, &workload->markers)
            if (text_equal(each->container, json_text(container, "name"))) marker = each;
        if (marker)
            write_container(out, arena, marker, container);
        else
            json_write(out, "%p", (const void *)container);
    }
}

const struct json *markers_object(struct arena *arena, const struct manifest_workload *workload,
                                  const struct json *live) {
    const struct json *pod = manifest_pod_spec(live), *inits = json_get(pod, "initContainers"),
                      *mains = json_get(pod, "containers");
    struct buf lists = {0}, patch = {0};
    json_write(&lists, "'initContainers':[");
    write_list(&lists, arena, workload, inits);
    json_write(&lists, "],'containers':[");
    write_list(&lists, arena, workload, mains);
    VEC_EACH (marker, &workload->markers)
        if (!json_find(inits, "name", marker->container) && !json_find(mains, "name", marker->container))
            write_container(&lists, arena, marker, NULL);
    json_write(&lists, "]");

    const struct workload_kind *builtin = workload_kind_find("", workload->kind);
    json_write(&patch, "{");
    if (!live)
        json_write(&patch, "'apiVersion':%s,'kind':%s,'metadata':{'name':%s}",
                   builtin ? builtin->resource->api_version : "", workload->kind, workload->name);
    patch_write_template(&patch, workload->kind, arena_take(arena, &lists));
    json_write(&patch, "}");
    return json_merge(arena, live, arena_take(arena, &patch));
}
