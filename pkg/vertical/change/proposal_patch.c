/* A proposal as a patch to keep in a file. It states the values that stay too, since a file that left them out would
 * take back what its earlier version set. */
#include "vertical/change/proposal.h"
#include "json/merge.h"
#include "json/writer.h"

/* Kustomize replaces a custom kind's lists whole, unless a comment tells it their key. `kubectl patch --type merge`
 * would do so in any case, and lose the images: the directive is a nameless container to it, which the server refuses.
 */
#define MERGE_BY_NAME                                                                                                  \
    "# {\"type\":\"array\",\"x-kubernetes-patch-merge-key\":\"name\",\"x-kubernetes-patch-strategy\":\"merge\"}"

static bool has_advice(const struct workload_report *workload, const struct container *container) {
    const struct container_report *advised = report_find_container(workload, container->name);
    return advised && advised->advice.has_target;
}

static void write_amounts(struct buf *out, const char *part, const int64_t amounts[RESOURCE_COUNT]) {
    if (amounts[RESOURCE_CPU] == AMOUNT_UNSET && amounts[RESOURCE_MEMORY] == AMOUNT_UNSET) return;
    json_write(out, "%s:{", part);
    RESOURCE_EACH (r)
        if (amounts[r] != AMOUNT_UNSET) json_write(out, "%s:%s", resource_name(r), amount_text(r, amounts[r]).text);
    json_write(out, "}");
}

static const char *resources_text(struct arena *arena, const struct container *container) {
    struct buf out = {0};
    json_write(&out, "{");
    write_amounts(&out, "requests", container->requests);
    write_amounts(&out, "limits", container->limits);
    json_write(&out, "}");
    return arena_take(arena, &out);
}

/* It names every container, since kustomize would otherwise move the patched ones to the front. */
static void write_list(struct arena *arena, const struct workload_report *workload, const char *list,
                       enum patch_form form, struct buf *out) {
    const struct containers *containers = &workload->proposal->written.after;
    bool any = false;
    VEC_EACH (container, containers)
        any |= text_equal(patch_list_name(container), list) && has_advice(workload, container);
    if (!any) return;
    json_write(out, "%s:[", list);
    if (form == PATCH_KUSTOMIZE) json_write(out, "{'$patch':'merge'}");
    VEC_EACH (container, containers) {
        if (!text_equal(patch_list_name(container), list)) continue;
        json_write(out, "{'name':%s", container->name);
        if (has_advice(workload, container)) {
            json_write(out, "'resources':");
            json_write_raw(out, resources_text(arena, container));
        }
        json_write(out, "}");
    }
    json_write(out, "]");
}

static void write_object(struct arena *arena, const struct workload_report *workload, enum patch_form form,
                         bool with_namespace, struct buf *out) {
    struct buf members = {0};
    write_list(arena, workload, "initContainers", form, &members);
    write_list(arena, workload, "containers", form, &members);
    json_write(out, "{'apiVersion':%s,'kind':%s,'metadata':{'name':%s", workload->usage.workload->resource->api_version,
               workload->usage.kind, workload->usage.name);
    if (with_namespace) json_write(out, "'namespace':%s", workload->usage.namespace);
    json_write(out, "}");
    patch_write_template(out, workload->usage.kind, arena_take(arena, &members));
    json_write(out, "}");
}

/* A JSON patch finds a container by its place, so it first tests the name. It cannot add a member to an object that
 * may be missing, so it sets `resources` whole, with whatever else that holds. */
static void write_operations(struct arena *arena, const struct workload_report *workload, struct buf *out) {
    struct error written_by_us;
    const struct json *spec =
        template_spec(workload->usage.kind, json_parse(arena, str_of(workload->manifest), &written_by_us));
    json_write(out, "[");
    VEC_EACH (container, &workload->proposal->written.after) {
        if (!has_advice(workload, container)) continue;
        const char *list = patch_list_name(container);
        const struct json *entry = json_first(json_get(spec, list));
        size_t place = 0;
        for (; !text_equal(json_text(entry, "name"), container->name); entry = entry->next) place++;
        const char *path = arena_printf(arena, "/spec/template/spec/%s/%zu", list, place);
        const struct json *resources =
            json_merge(arena, json_get(entry, "resources"), resources_text(arena, container));
        json_write(out, "{'op':'test','path':%s,'value':%s}", arena_printf(arena, "%s/name", path), container->name);
        json_write(out, "{'op':'add','path':%s,'value':%p}", arena_printf(arena, "%s/resources", path),
                   (const void *)resources);
    }
    json_write(out, "]");
}

static void add_merge_keys(struct str yaml, struct buf *out) {
    for (struct str line; str_next(&yaml, '\n', &line) && line.len;) {
        bool opens_list = str_is(str_trim(line), "containers:") || str_is(str_trim(line), "initContainers:");
        buf_printf(out, "%.*s%s\n", STR_ARG(line), opens_list ? " " MERGE_BY_NAME : "");
    }
}

bool proposal_patch(const struct workload_report *workload, enum patch_form form, bool with_namespace,
                    struct buf *out) {
    bool any = false;
    if (workload->proposal)
        VEC_EACH (container, &workload->proposal->written.after) any |= has_advice(workload, container);
    if (!any) return false;
    struct arena arena = {0};
    struct buf json = {0}, yaml = {0};
    struct error written_by_us;
    if (form == PATCH_JSON) {
        buf_add_text(out, "# A JSON patch: give kubectl patch --type json, or kustomize a target.\n");
        write_operations(&arena, workload, &json);
    } else {
        write_object(&arena, workload, form, with_namespace, &json);
    }
    json_render_yaml(form == PATCH_KUSTOMIZE ? &yaml : out, json_parse(&arena, buf_str(&json), &written_by_us));
    if (form == PATCH_KUSTOMIZE) add_merge_keys(buf_str(&yaml), out);
    buf_release(&json);
    buf_release(&yaml);
    arena_release(&arena);
    return true;
}
