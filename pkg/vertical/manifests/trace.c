#include "vertical/manifests/trace.h"

#include "objects/pod_resources.h"

/* Telltales count up from 61001m and 61001Mi, which nobody writes by hand. */
enum { FIRST_TELLTALE = 61001, MAX_RENDERINGS = 48 };

struct tracer {
    const struct renderer *renderer;
    VEC(struct size_site *) sites; /* Of this round. */
    int renderings;
    bool has_rendered;
    struct error *err;
};

static int64_t telltale(enum resource r, size_t index) { return (FIRST_TELLTALE + (int64_t)index) * whole_unit(r); }

static bool lacks_site(const struct size_edit *edit) {
    PART_EACH (part)
        if (!edit->sites[part] && size_edit_writes(edit, part)) return true;
    return false;
}

static void read_telltales(struct tracer *tracer, struct size_edit *edit, const struct json *resources) {
    enum resource r = edit->resource;
    PART_EACH (part) {
        int64_t amount = json_amount(json_get(resources, size_part_key(part)), r);
        size_t index = (size_t)(amount / whole_unit(r) - FIRST_TELLTALE);
        if (index >= tracer->sites.len || amount != telltale(r, index) || amount == edit->written[part]) continue;
        if (!edit->sites[part] || edit->is_pinned) edit->sites[part] = tracer->sites.items[index];
    }
}

/* A chart's schema or templates may refuse a telltale, so a rendering that fails is tried again in halves. */
static void try_sites(struct tracer *tracer, size_t from, size_t to) {
    if (from == to || tracer->renderings++ >= MAX_RENDERINGS) return;
    struct arena arena = {0};
    struct drafts drafts = {.arena = &arena};
    for (size_t i = from; i < to; i++) {
        const struct size_site *site = tracer->sites.items[i];
        yaml_edit_set(drafts_editor(&drafts, site->file), &site->place,
                      amount_text(site->resource, telltale(site->resource, i)).text);
    }
    json_list objects;
    bool ok = renderer_try(tracer->renderer, &drafts, &objects, tracer->err);
    tracer->has_rendered |= ok;
    VEC_EACH (workload, &tracer->renderer->workloads) {
        const struct json *object = ok ? renderer_counterpart(*workload, &objects) : NULL;
        VEC_EACH (edit, &(*workload)->edits) read_telltales(tracer, edit, manifest_resources(object, edit));
    }
    arena_release(&arena);
    if (ok || to - from == 1 || tracer->err->kind == ERROR_TIMEOUT) return;
    try_sites(tracer, from, (from + to) / 2);
    try_sites(tracer, (from + to) / 2, to);
}

static void try_round(struct tracer *tracer, const struct size_sites *sites, bool of_new_sites) {
    tracer->sites.len = 0;
    VEC_EACH (site, &sites->list)
        if ((*site)->is_new == of_new_sites) *VEC_PUSH(sites->arena, &tracer->sites) = *site;
    try_sites(tracer, 0, tracer->sites.len);
}

/* A chart commonly takes a block of resources whole, from the first of several keys that has one. A container that
 * needs a new key therefore takes all its values from new keys, where those would win. */
static void pin_container(const struct manifest_workload *workload, struct size_edit *needy) {
    VEC_EACH (edit, &workload->edits) {
        if (!text_equal(edit->container, needy->container)) continue;
        edit->is_pinned = true;
        size_edit_join(needy, edit);
    }
}

/* Places that hold a value go first, so that a size is changed where it is set rather than overridden elsewhere. */
bool trace_sites(const struct renderer *renderer, struct size_sites *sites, struct error *err) {
    struct tracer tracer = {.renderer = renderer, .err = err};
    renderer->kind->find_sites(renderer, sites);
    try_round(&tracer, sites, false);
    bool any_lacks = false;
    VEC_EACH (workload, &renderer->workloads) {
        VEC_EACH (edit, &(*workload)->edits) {
            any_lacks |= lacks_site(edit);
            if (lacks_site(edit) && !renderer->kind->add_patch) pin_container(*workload, edit);
        }
    }
    if (any_lacks) try_round(&tracer, sites, true);
    return tracer.has_rendered || !tracer.renderings;
}
